"""Draws an analysis's primary metric: by protocol variant, by leak and on permuted labels."""

import math
import textwrap
from collections.abc import Collection, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from restudy.report import formatting
from restudy.report.figures.style import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    RED,
    TEXT_COLOUR,
    create_figure,
    disable_math_text,
    set_row_labels,
    truncate_label,
)
from restudy.report.metric_lookup import get_score_metric, is_step_output
from restudy.report.summary import (
    PrimaryMetricSummary,
    get_displayed_variants,
    get_repaired_variant_key,
)
from restudy.results import Audit, Spread

STAND_IN_NOTICE = "Stand-in cohort, not the paper's data."
BIN_COUNT = 16
MIN_BIN_WIDTH = 0.005
MAX_SCORE_STEP = 0.04
MIN_AXIS_WIDTH = 0.3
"""A narrower score axis would make a negligible difference look large."""
AXIS_MARGIN = 0.03
CAVEAT_LINE_WIDTH = 75
VARIANT_COLOURS = {
    "as_published": BLUE,
    "leak_free": GREEN,
    "partly_repaired": GREEN,
    "shuffled": RED,
    "shuffled_same_size": ORANGE,
}


def has_waterfall_data(audit: Audit) -> bool:
    """Return whether a repairable finding has a Shapley value, and both end scores exist."""
    has_shapley_value = any(f.repairable and f.share is not None for f in audit.findings)
    has_scores = audit.headline in audit.as_published and audit.headline in audit.leak_free
    return has_shapley_value and has_scores


def has_null_distribution(audit: Audit) -> bool:
    """Return whether the score on permuted labels is defined on at least two seeds."""
    spread = get_displayed_variants(audit).get("shuffled")
    return spread is not None and len(_list_finite_values(spread)) > 1


@disable_math_text()
def plot_scores(primary: PrimaryMetricSummary) -> Figure:
    """Plot the published value and each protocol variant on one axis, a row for each."""
    printed = primary.claim.published if primary.claim else ""
    published = formatting.parse_published_number(printed)
    row_count = len(primary.variants) + (published is not None)
    title = _format_title("The same score, measured in different ways", primary.is_stand_in)
    figure, axes = create_figure(title, height=1.2 + 0.42 * row_count)
    row_labels = []
    if published is not None:
        value = float(published.value)
        row_labels.append("Published, on other patients" if primary.is_stand_in else "Published")
        axes.vlines(value, 0, row_count - 0.4, TEXT_COLOUR, ":", linewidth=0.8)
        axes.plot(value, 0, "D", color=TEXT_COLOUR)
        _annotate_above(axes, formatting.format_value(printed), (value, 0), TEXT_COLOUR)
    for row, (variant, spread) in enumerate(primary.variants.items(), start=len(row_labels)):
        colour = VARIANT_COLOURS.get(variant, GREY)
        row_labels.append(formatting.format_variant_name(variant, primary.is_stand_in))
        axes.hlines(row, spread.low, spread.high, colour, linewidth=5, alpha=0.3)
        axes.plot(spread.mean, row, "o", color=colour, markersize=7)
        _annotate_above(
            axes, formatting.format_score(spread.mean, primary.address), (spread.mean, row), colour
        )
    metric = get_score_metric(primary.address)
    if (chance_level := metric.chance_level) is not None:
        axes.vlines(chance_level, -0.8, row_count - 0.4, GREY, "--", linewidth=0.8, zorder=1)
        _annotate_above(axes, "chance", (chance_level, -0.8), GREY, offset=3)
    set_row_labels(axes, row_labels)
    axes.set_ylim(top=-0.8)
    _widen_score_axis(axes, metric.value_range)
    notes = [_describe_bars(primary.variants.values()), *primary.caveats]
    axes.set_xlabel(_format_axis_label(primary.address, notes))
    return figure


@disable_math_text()
def plot_waterfall(audit: Audit, is_stand_in: bool = False, caveats: Sequence[str] = ()) -> Figure:
    """Plot the change from the score as published to the leak-free one, by Shapley value."""
    leaks = [(finding, finding.share) for finding in audit.findings if finding.share is not None]
    as_published, leak_free = audit.as_published[audit.headline], audit.leak_free[audit.headline]
    metric = get_score_metric(audit.headline)
    title = _format_title("What repairing each leak does to the score", is_stand_in)
    figure, axes = create_figure(title, height=1.1 + 0.42 * (len(leaks) + 2))
    scores = [as_published]
    for row, (finding, shapley_value) in enumerate(leaks, start=1):
        start, end = scores[-1], scores[-1] - shapley_value
        is_optimistic = metric.direction is not None and shapley_value * metric.sign > 0
        axes.barh(row, -shapley_value, 0.55, left=start, color=RED if is_optimistic else GREY)
        axes.vlines(start, row - 1, row, GREY, linewidth=0.8)
        if finding.share_error:
            axes.errorbar(end, row, xerr=finding.share_error, color=TEXT_COLOUR, linewidth=1)
        right_edge = max(start, end + (finding.share_error or 0))
        _annotate_right(axes, formatting.format_signed(-shapley_value), (right_edge, row), offset=5)
        scores.append(end)
    last_row = len(leaks) + 1
    axes.vlines(scores[-1], last_row - 1, last_row, GREY, linewidth=0.8)
    for row, score, colour in [(0, as_published, BLUE), (last_row, leak_free, GREEN)]:
        axes.plot(score, row, "o", color=colour, markersize=7)
        _annotate_right(
            axes, formatting.format_score(score, audit.headline), (score, row), offset=8
        )
    repair_labels = [f"Repair {formatting.format_finding_name(finding)}" for finding, _ in leaks]
    last_label = formatting.format_variant_name(get_repaired_variant_key(audit))
    set_row_labels(axes, ["Protocol as published", *repair_labels, last_label])
    max_error = max((finding.share_error or 0 for finding, _ in leaks), default=0)
    low, high = min(*scores, leak_free) - max_error, max(*scores, leak_free) + max_error
    margin = max(0.18 * (high - low), 0.05)
    axes.set_xlim(low - margin, high + margin)
    axes.set_xlabel(_format_axis_label(audit.headline, caveats))
    return figure


@disable_math_text()
def plot_null_distribution(
    audit: Audit, is_stand_in: bool = False, caveats: Sequence[str] = ()
) -> Figure:
    """Plot a histogram of the scores on permuted labels, with the means on the real labels."""
    spreads = get_displayed_variants(audit)
    permuted_scores = {
        variant: _list_finite_values(spread)
        for variant, spread in spreads.items()
        if variant.startswith("shuffled")
    }
    edges = _compute_bin_edges([score for scores in permuted_scores.values() for score in scores])
    title = _format_title("What the protocol scores when there is nothing to find", is_stand_in)
    figure, axes = create_figure(title, height=3.1)
    for variant, scores in permuted_scores.items():
        seed_counts = np.histogram(scores, edges)[0]
        colour, label = VARIANT_COLOURS.get(variant), formatting.format_variant_name(variant)
        axes.stairs(seed_counts, edges, fill=True, alpha=0.6, color=colour, label=label)
    for variant, line_style in [("as_published", "-"), (get_repaired_variant_key(audit), "--")]:
        if spread := spreads.get(variant):
            label = f"Real labels, {formatting.format_variant_name(variant, is_stand_in).lower()}"
            colour = VARIANT_COLOURS[variant]
            axes.axvline(spread.mean, color=colour, linewidth=2, linestyle=line_style, label=label)
    if (chance_level := get_score_metric(audit.headline).chance_level) is not None:
        axes.axvline(chance_level, color=GREY, linewidth=0.8, linestyle="--", label="Chance")
    axes.locator_params(axis="y", integer=True)
    axes.set(xlabel=_format_axis_label(audit.headline, caveats), ylabel="Seeds")
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure


def _format_title(title: str, is_stand_in: bool) -> str:
    return f"{STAND_IN_NOTICE} {title}" if is_stand_in else title


def _list_finite_values(spread: Spread) -> list[float]:
    return [value for value in spread.values if value is not None and math.isfinite(value)]


def _format_axis_label(address: str, notes: Sequence[str]) -> str:
    """Return the score's name and direction, above the first sentence of each of `notes`."""
    label = truncate_label(formatting.capitalize_first(formatting.format_score_name(address)))
    direction = get_score_metric(address).direction
    if direction:
        label += f" ({direction} is {'stronger' if is_step_output(address) else 'better'})"
    sentences = (
        formatting.truncate_text(formatting.get_first_sentence(n), 150) for n in notes if n
    )
    return "\n".join([label, *(textwrap.fill(text, CAVEAT_LINE_WIDTH) for text in sentences)])


def _describe_bars(spreads: Collection[Spread]) -> str:
    if not any(spread.low < spread.high for spread in spreads):
        return ""
    seed_counts = {len(spread.values) for spread in spreads}
    qualifier = "" if seed_counts <= {0, 1, max(seed_counts)} else "up to "
    return f"Dots are means over {qualifier}{max(seed_counts)} seeds; bars hold the central 95%"


def _widen_score_axis(axes: Axes, value_range: tuple[float, float]) -> None:
    """Pad the x axis towards `MIN_AXIS_WIDTH`, but no further than just past `value_range`."""
    low, high = axes.get_xlim()
    padding = max(AXIS_MARGIN * (high - low), (MIN_AXIS_WIDTH - (high - low)) / 2)
    lower_limit = min(low, value_range[0] - AXIS_MARGIN)
    upper_limit = max(high, value_range[1] + AXIS_MARGIN)
    axes.set_xlim(max(low - padding, lower_limit), min(high + padding, upper_limit))


def _annotate_above(
    axes: Axes, text: str, point: tuple[float, float], colour: str, offset: float = 7
) -> None:
    annotation = axes.annotate(text, point, (0, offset), textcoords="offset points")
    annotation.set(ha="center", color=colour, bbox={"fc": "white", "ec": "none", "pad": 0.5})


def _annotate_right(axes: Axes, text: str, point: tuple[float, float], offset: float) -> None:
    axes.annotate(text, point, (offset, 0), textcoords="offset points", va="center")


def _compute_bin_edges(scores: list[float]) -> list[float]:
    """Return edges whose width is a multiple of the least step between `scores`.

    A small test set allows few distinct scores, and any other width would leave false gaps.
    """
    distinct_scores = np.unique(np.round(scores, 5))
    low, span = distinct_scores[0], np.ptp(distinct_scores)
    step = np.diff(distinct_scores).min(initial=MAX_SCORE_STEP)
    width = step * math.ceil(round(max(span / BIN_COUNT, MIN_BIN_WIDTH) / step, 3))
    return [low - step / 2 + width * index for index in range(int((span + step) / width) + 2)]
