"""Figures and tables as plain data, which steps create and reports render.

Every field name and `kind` is stored in results.json. A figure's title determines its file name.
"""

from typing import Annotated, Literal

from pydantic import Field

from restudy.frozen import FrozenModel


class TableData(FrozenModel):
    """A table. Each row has one cell per entry of `header`; None is an undefined value."""

    kind: Literal["table"] = "table"
    title: str
    header: list[str]
    rows: list[list[str | int | float | None]]


class PlotSeries(FrozenModel):
    """The points of one series. The style `guide` is a reference line."""

    name: str = ""
    x: list[float]
    y: list[float]
    style: Literal["line", "steps", "points", "guide"] = "line"
    point_labels: dict[int, str] = Field(default_factory=dict)
    """Text beside the points at these indices."""


class Plot(FrozenModel):
    """Series of points or lines on shared axes."""

    kind: Literal["plot"] = "plot"
    title: str
    x_label: str
    y_label: str
    series: list[PlotSeries]
    y_range: tuple[float, float] | None = None


class BarChart(FrozenModel):
    """One bar per name, in the order of `bars`. `label` names the value axis."""

    kind: Literal["bars"] = "bars"
    title: str
    label: str
    bars: dict[str, float]


class BoxPlot(FrozenModel):
    """One box per group. `label` names the value axis."""

    kind: Literal["boxes"] = "boxes"
    title: str
    label: str
    groups: dict[str, list[float]]
    """Minimum, lower quartile, median, upper quartile and maximum of each group."""


class Heatmap(FrozenModel):
    """A contingency table: `counts` has one list per row, with one number per column."""

    kind: Literal["heatmap"] = "heatmap"
    title: str
    row_label: str
    column_label: str
    rows: list[str]
    columns: list[str]
    counts: list[list[float]]


class Dendrogram(FrozenModel):
    """A tree of hierarchical clusters, with the height `cut` at which it was cut."""

    kind: Literal["dendrogram"] = "dendrogram"
    title: str
    linkage: list[list[float]]
    """SciPy's linkage matrix."""
    cut: float


class NomogramScales(FrozenModel):
    """The parallel axes of a nomogram."""

    kind: Literal["scales"] = "scales"
    title: str
    scales: dict[str, list[tuple[float, str]]]
    """Each axis's ticks: a coordinate from 0 to 1, and its label."""


Exhibit = Annotated[
    TableData | Plot | BarChart | BoxPlot | Heatmap | Dendrogram | NomogramScales,
    Field(discriminator="kind"),
]
"""The data of any figure or table."""
