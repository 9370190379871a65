"""Draws each kind of figure data that a step can produce."""

from collections.abc import Mapping
from itertools import cycle, islice

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from restudy.exhibits import (
    BarChart,
    BoxPlot,
    Dendrogram,
    Exhibit,
    Heatmap,
    NomogramScales,
    Plot,
    TableData,
)
from restudy.report import formatting
from restudy.report.figures.style import (
    BLUE,
    GREY,
    PALETTE,
    RED,
    TEXT_COLOUR,
    create_figure,
    disable_math_text,
    set_row_labels,
    truncate_label,
)

MAX_ROWS = 40
CHARACTER_WIDTH, LINE_HEIGHT = 0.015, 0.04
"""Of a point's label, as fractions of the axes."""
MAX_LEGEND_ENTRIES = 16
MAX_ANNOTATED_CELLS = 200
AXIS_LABEL_WIDTH = 70


@disable_math_text()
def plot_figure_data(data: Exhibit) -> Figure:
    """Return the figure for `data`. One with rows shows the first `MAX_ROWS` of them."""
    match data:
        case Plot():
            return _plot_series(data)
        case BarChart():
            return _plot_bar_chart(data)
        case BoxPlot():
            return _plot_boxes(data)
        case Heatmap():
            return _plot_heatmap(data)
        case Dendrogram():
            return _plot_dendrogram(data)
        case NomogramScales():
            return _plot_nomogram(data)
        case TableData():
            return _plot_table(data)


def _limit_rows[T](rows: Mapping[str, T]) -> dict[str, T]:
    return dict(islice(rows.items(), MAX_ROWS))


def _format_title(title: str, row_count: int) -> str:
    return title if row_count <= MAX_ROWS else f"{title} (first {MAX_ROWS} of {row_count})"


def _plot_series(plot: Plot) -> Figure:
    names = [truncate_label(series.name, 34) for series in plot.series if series.name]
    has_legend = 0 < len(names) <= MAX_LEGEND_ENTRIES
    figure, axes = create_figure(plot.title, height=3.8, width=7.0 if has_legend else 5.2)
    colours, named_lines = cycle(PALETTE), []
    for series in plot.series:
        colour = GREY if series.style == "guide" else next(colours)
        (line,) = axes.plot(series.x, series.y, color=colour, linewidth=1.5)
        if series.style == "points":
            size = 4 if len(series.x) < 300 else 2.5
            line.set(linestyle="", marker="o", markersize=size, markeredgewidth=0, alpha=0.75)
        elif series.style == "steps":
            line.set(drawstyle="steps-post")
        elif series.style == "guide":
            line.set(linestyle="--", linewidth=0.9)
        if series.name:
            named_lines.append(line)
    axes.set_xlabel(truncate_label(plot.x_label, AXIS_LABEL_WIDTH))
    axes.set_ylabel(truncate_label(plot.y_label))
    if plot.y_range:
        low, high = plot.y_range
        margin = (high - low) / 50
        axes.set_ylim(low - margin, high + margin)
    _label_points(axes, plot)
    if has_legend:
        axes.legend(named_lines, names, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return figure


def _label_points(axes: Axes, plot: Plot) -> None:
    """Write labels towards the centre, and omit one that would overlap an earlier one."""
    axes.autoscale_view()
    label_extents: list[tuple[float, float, float]] = []
    for series in plot.series:
        for index, text in series.point_labels.items():
            point, label = (series.x[index], series.y[index]), truncate_label(text, 20)
            x, y = axes.transLimits.transform(point)
            direction = -1 if x > 0.75 else 1
            left, right = sorted((x, x + direction * (CHARACTER_WIDTH * len(label))))
            if all(
                right < other_left or left > other_right or abs(y - other_y) > LINE_HEIGHT
                for other_left, other_right, other_y in label_extents
            ):
                label_extents.append((left, right, y))
                offset = (3 * direction, 3)
                annotation = axes.annotate(label, point, offset, textcoords="offset points")
                annotation.set(fontsize=7.5, ha="left" if direction > 0 else "right")


def _plot_bar_chart(chart: BarChart) -> Figure:
    bars, title = _limit_rows(chart.bars), _format_title(chart.title, len(chart.bars))
    figure, axes = create_figure(title, height=1.2 + 0.21 * len(bars), width=6.4)
    colours = [BLUE if value >= 0 else RED for value in bars.values()]
    axes.barh(range(len(bars)), list(bars.values()), 0.7, color=colours)
    set_row_labels(axes, list(bars))
    axes.set_xlabel(truncate_label(chart.label, AXIS_LABEL_WIDTH))
    return figure


def _plot_boxes(box_plot: BoxPlot) -> Figure:
    groups = _limit_rows(box_plot.groups)
    title = _format_title(box_plot.title, len(box_plot.groups))
    figure, axes = create_figure(title, height=1.2 + 0.28 * len(groups), width=6.4)
    minimum, lower, median, upper, maximum = np.reshape(list(groups.values()), (-1, 5)).T
    rows = np.arange(len(groups))
    axes.hlines(rows, minimum, maximum, GREY, linewidth=1, zorder=1)
    axes.barh(rows, upper - lower, 0.6, left=lower, color="#BBDDF0", edgecolor=BLUE, zorder=2)
    axes.vlines(median, rows - 0.3, rows + 0.3, TEXT_COLOUR, zorder=3)
    axes.use_sticky_edges = False
    set_row_labels(axes, list(groups))
    axes.set_xlabel(truncate_label(box_plot.label, AXIS_LABEL_WIDTH))
    return figure


def _plot_heatmap(heatmap: Heatmap) -> Figure:
    rows, columns = heatmap.rows, heatmap.columns
    height, width = min(2.0 + 0.38 * len(rows), 7), min(3.4 + 0.55 * len(columns), 8)
    figure, axes = create_figure(heatmap.title, height, width)
    counts = np.reshape(heatmap.counts, (len(rows), len(columns)))
    axes.set(xlabel=truncate_label(heatmap.column_label), ylabel=truncate_label(heatmap.row_label))
    if not counts.size:
        return figure
    image = axes.imshow(counts, cmap="Blues", aspect="auto", interpolation="nearest")
    if counts.size <= MAX_ANNOTATED_CELLS:
        is_dark = counts > counts.min() + 0.6 * np.ptp(counts)
        for (row, column), value in np.ndenumerate(counts):
            text = f"{value:.0f}" if value == int(value) else f"{value:.2f}"
            colour = "white" if is_dark[row, column] else TEXT_COLOUR
            axes.text(column, row, text, ha="center", va="center", color=colour)
    else:
        figure.colorbar(image)
    for axis, names in [(axes.xaxis, columns), (axes.yaxis, rows)]:
        labels = [truncate_label(name, 20) for name in names] if len(names) <= MAX_ROWS else []
        axis.set_ticks(range(len(labels)), labels)
    has_overlapping_labels = len(columns) * min(max(map(len, columns)), 20) > 8 * width
    axes.tick_params(axis="x", labelrotation=90 if has_overlapping_labels else 0)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return figure


def _plot_dendrogram(tree: Dendrogram) -> Figure:
    # SciPy's `dendrogram` recurses, which a long chain of merges overflows, and it imports pyplot.
    leaf_count = len(tree.linkage) + 1
    children = {
        node: (int(merge[0]), int(merge[1]))
        for node, merge in enumerate(tree.linkage, start=leaf_count)
    }
    heights = [0.0] * leaf_count + [merge[2] for merge in tree.linkage]
    x, colours = _traverse_dendrogram(children, heights, tree.cut)
    links = []
    for node, (left, right) in children.items():
        x[node], top = (x[left] + x[right]) / 2, heights[node]
        links.append(
            [(x[left], heights[left]), (x[left], top), (x[right], top), (x[right], heights[right])]
        )
    figure, axes = create_figure(tree.title, height=3.6)
    link_colours = [colours[node] for node in children]
    axes.add_collection(LineCollection(links, colors=link_colours, linewidths=0.8))
    axes.axhline(tree.cut, color=TEXT_COLOUR, linestyle="--", linewidth=0.9)
    axes.set(xlim=(-1, leaf_count), ylim=(0, 1.05 * max(*heights, tree.cut) or 1), xticks=[])
    axes.set(xlabel=f"{leaf_count} samples; the dashed line is the cut", ylabel="Height")
    return figure


def _traverse_dendrogram(
    children: Mapping[int, tuple[int, int]], heights: list[float], cut: float
) -> tuple[dict[int, float], dict[int, str]]:
    """Return each leaf's x coordinate, and each node's colour: grey, or that of its cluster."""
    leaf_x: dict[int, float] = {}
    colours: dict[int, str] = {}
    cluster_colours = cycle(PALETTE[:6])
    stack = [(len(heights) - 1, GREY)]
    while stack:
        node, parent_colour = stack.pop()
        is_cluster_root = parent_colour == GREY and node in children and heights[node] <= cut
        colours[node] = next(cluster_colours) if is_cluster_root else parent_colour
        if node in children:
            stack += [(child, colours[node]) for child in reversed(children[node])]
        else:
            leaf_x[node] = len(leaf_x)
    return leaf_x, colours


def _plot_nomogram(nomogram: NomogramScales) -> Figure:
    scales = _limit_rows(nomogram.scales)
    title = _format_title(nomogram.title, len(nomogram.scales))
    figure, axes = create_figure(title, height=0.9 + 0.42 * len(scales))
    for row, ticks in enumerate(scales.values()):
        tick_x = [x for x, _ in ticks]
        axes.plot(tick_x, [row] * len(ticks), color=TEXT_COLOUR, marker="|", linewidth=1)
        previous_label_end = -1.0
        for x, text in sorted(ticks):
            label = truncate_label(text, 14)
            half_width = CHARACTER_WIDTH / 2 * len(label)
            if x - half_width >= previous_label_end:  # On a short scale, labels would overlap.
                axes.text(x, row - 0.14, label, ha="center", fontsize=8)
                previous_label_end = x + half_width + 0.006
    set_row_labels(axes, list(scales))
    axes.set(xlim=(-0.05, 1.05), xticks=[])
    axes.spines["bottom"].set_visible(False)
    return figure


def _plot_table(table: TableData) -> Figure:
    body = [[formatting.format_value(cell) for cell in row] for row in table.rows[:MAX_ROWS]]
    rows, title = [table.header, *body], _format_title(table.title, len(table.rows))
    figure, axes = create_figure(title, height=0.6 + 0.25 * len(rows))
    axes.set_axis_off()
    if table.header:
        cell_width = 90 // len(table.header) + 2
        cells = [[truncate_label(cell, cell_width) for cell in row] for row in rows]
        axes.table(cells, cellLoc="left", edges="horizontal", loc="center")
    return figure
