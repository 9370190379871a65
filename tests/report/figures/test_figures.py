"""The content of the figures."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy.cluster.hierarchy import dendrogram, linkage

from restudy import exhibits as ex
from restudy.errors import RestudyError
from restudy.report.figures import figures_of
from restudy.report.figures.audit_figures import plot_null_distribution
from restudy.report.figures.step_figures import plot_figure_data
from restudy.report.figures.style import render_png
from tests.report.example_results import make_results, make_spread, rename_metric


def test_scores_figure_has_one_row_per_variant():
    results = make_results()
    results.claims[0].published = "75.6%"
    axes = figures_of(results)["scores"].axes[0]
    names = [text.get_text() for text in axes.get_yticklabels()]
    dots = {names[line.get_ydata()[0]]: line.get_xdata()[0] for line in axes.lines}
    assert dots == pytest.approx(
        {
            "Published": 0.756,
            "Rerun as published": 0.847,
            "Leak-free": 0.617,
            "Permuted labels": 0.777,
            "Always the majority class": 0.5,
        },
        abs=1e-3,
    )


def test_the_waterfall_runs_from_the_published_score_to_the_leak_free_one():
    results = make_results()
    first, second = figures_of(results)["waterfall"].axes[0].patches
    audit = results.audit["main"]
    assert first.get_x() == pytest.approx(audit.as_published["test.auc"])
    assert first.get_x() + first.get_width() == pytest.approx(second.get_x())
    assert second.get_x() + second.get_width() == pytest.approx(audit.leak_free["test.auc"])


def test_null_histogram_counts_every_defined_seed():
    results = make_results()
    results.audit["main"].spreads["shuffled"].values[0] = None
    (histogram,) = figures_of(results)["null"].axes[0].patches
    assert histogram.get_data().values.sum() == 39


def test_stand_in_figures_have_a_notice():
    results = make_results()
    results.cohorts["tnbc"].stand_in = True
    titles = [figure.get_suptitle() for figure in figures_of(results).values()]
    assert ["not the paper's data" in title for title in titles] == [True] * 3


def test_unknown_analysis_suggests_a_name():
    with pytest.raises(RestudyError, match="Did you mean 'main'"):
        figures_of(make_results(), "mian")


def test_dendrogram_layout_matches_scipy():
    tree = linkage(np.random.default_rng(0).normal(size=(25, 3)), "average")
    figure = plot_figure_data(ex.Dendrogram(title="", linkage=tree.tolist(), cut=1))
    actual = sorted(link.T.tolist() for link in figure.axes[0].collections[0].get_segments())
    reference = dendrogram(tree, no_plot=True)
    expected = zip(
        ((np.array(reference["icoord"]) - 5) / 10).tolist(), reference["dcoord"], strict=True
    )
    np.testing.assert_allclose(actual, sorted(expected))


@pytest.mark.parametrize(
    "figure_data",
    [
        ex.TableData(title="", header=[], rows=[]),
        ex.Plot(title="", x_label="", y_label="", series=[]),
        ex.BarChart(title="", label="", bars={}),
        ex.BoxPlot(title="", label="", groups={}),
        ex.Heatmap(title="", row_label="", column_label="", rows=[], columns=[], counts=[]),
        ex.Dendrogram(title="", linkage=[], cut=0),
        ex.NomogramScales(title="", scales={"empty": []}),
        ex.BarChart(
            title="W" * 500, label="W" * 500, bars={"W" * 99 + str(n): n for n in range(3)}
        ),
    ],
    ids=lambda figure_data: figure_data.kind,
)
def test_empty_or_oversized_figure_data_is_drawn(figure_data):
    assert render_png(plot_figure_data(figure_data)).startswith(b"\x89PNG")


@given(st.lists(st.floats(0, 1), min_size=2, max_size=50))
@example([0.5, 0.5])
@settings(max_examples=10)
def test_null_histogram_bins_cover_every_value(values):
    results = make_results()
    results.audit["main"].spreads["shuffled"].values = values
    (histogram,) = plot_null_distribution(results.audit["main"]).axes[0].patches
    assert histogram.get_data().values.sum() == len(values)


@pytest.mark.parametrize(
    ("metric_name", "axis_label", "chance_levels"),
    [
        ("auc", "Test AUC (higher is better)", [0.5]),
        ("brier", "Test Brier score (lower is better)", []),
        ("net_benefit", "Test net benefit", []),
    ],
)
def test_label_direction_and_chance_level_follow_the_metric(metric_name, axis_label, chance_levels):
    figures = figures_of(rename_metric(make_results(), metric_name))
    scores, waterfall, null = (figure.axes[0] for figure in figures.values())
    assert {axes.get_xlabel().splitlines()[0] for axes in (scores, waterfall, null)} == {axis_label}
    assert [text.xy[0] for text in scores.texts if text.get_text() == "chance"] == chance_levels
    chance_lines = [line for line in null.lines if line.get_label() == "Chance"]
    assert [line.get_xdata()[0] for line in chance_lines] == chance_levels


@pytest.mark.parametrize(
    ("metric_name", "upper_limit"), [("accuracy", 1.03), ("net_benefit", 1.13)]
)
def test_score_axis_ends_at_the_range_of_the_metric(metric_name, upper_limit):
    results = make_results().model_copy(update={"audit": {}, "claims": []})
    results.analyses["main"].scores = {f"test.{metric_name}": make_spread(0.98, sd=0.001)}
    axes = figures_of(results)["scores"].axes[0]
    assert axes.get_xlim() == pytest.approx((0.83, upper_limit), abs=0.002)
