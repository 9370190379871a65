"""The moderated t and F tests, against limma."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from restudy.errors import StepError
from restudy.stats.expression.variance_moderation import run_moderated_test
from restudy.stats.group_moments import compute_group_moments
from restudy.steps.base import Context
from restudy.steps.descriptive.differential_expression import DifferentialExpression
from restudy.steps.selection.moderated_t import ModeratedT
from tests.steps.microarray_inputs import (
    R_REFERENCE,
    fit_step,
    load_reference_samples,
    make_samples,
)

LIMMA = R_REFERENCE["moderated"]
FIELD_BY_KEY = {
    "f": "f_statistics",
    "p": "p_values",
    "adjusted_p": "adjusted_p_values",
    "difference": "mean_differences",
}
STAGE_INDICES = np.unique(R_REFERENCE["columns"]["stage"], return_inverse=True)[1]


def get_expected_genes(case, fdr, min_change=0.0):
    p, adjusted, change = (np.array(LIMMA[case][key]) for key in ("p", "adjusted_p", "difference"))
    genes = [
        gene for gene in np.argsort(p) if adjusted[gene] < fdr and abs(change[gene]) >= min_change
    ]
    assert 0 < len(genes) < len(p)
    return genes


def get_selected_indices(selection):
    return selection.ranking[: selection.count].tolist()


@pytest.mark.parametrize(
    ("case", "matrix", "groups"),
    [
        ("plain", "x", R_REFERENCE["label"]),
        ("constant", "flat", R_REFERENCE["label"]),
        ("even", "even", R_REFERENCE["label"]),
        ("stage", "x", STAGE_INDICES),
        ("even_stage", "even", STAGE_INDICES),
    ],
)
def test_statistics_agree_with_limma(case, matrix, groups):
    actual = run_moderated_test(
        compute_group_moments(np.array(R_REFERENCE[matrix]), np.array(groups))
    )
    for key in ("f", "p", "adjusted_p", *(["difference"] if max(groups) == 1 else [])):
        assert_allclose(getattr(actual, FIELD_BY_KEY[key]), LIMMA[case][key], rtol=1e-8, atol=1e-12)


def test_the_oracle_covers_finite_and_infinite_priors():
    finite = [LIMMA[case]["finite_prior"] for case in ("plain", "stage", "even", "even_stage")]
    assert finite == [True, True, False, False]


def test_thresholds_and_top_select_the_same_genes_as_limma():
    expected = get_expected_genes("plain", 0.5, 2)
    assert (
        get_selected_indices(
            fit_step(ModeratedT(fdr=0.5, min_log2_fold_change=2), load_reference_samples())
        )
        == expected
    )
    assert (
        get_selected_indices(
            fit_step(ModeratedT(fdr=0.5, min_log2_fold_change=2, top=2), load_reference_samples())
        )
        == expected[:2]
    )
    assert fit_step(ModeratedT(fdr=1e-12, top=2), load_reference_samples()).count == 0


def test_a_column_gives_the_groups_without_labels():
    step = ModeratedT(by="stage", group="II", fdr=0.9, report_genes=["g3"])
    assert (step.uses_labels, list(step.columns())) == (False, ["stage"])
    selection = fit_step(
        step, make_samples(R_REFERENCE["x"], stage=R_REFERENCE["columns"]["stage"])
    )
    assert get_selected_indices(selection) == get_expected_genes("one_stage", 0.9)
    change = selection.report.values["log2_fold_change.g3"]
    assert change == pytest.approx(LIMMA["one_stage"]["difference"][3])


def test_many_groups_report_the_one_furthest_from_the_rest():
    samples = make_samples([[1], [2], [2], [3], [-5], [-7], [99]], cluster=[*"aabbcc", ""])
    report = fit_step(ModeratedT(by="cluster", report_genes=["g0"]), samples).report
    assert report.values["log2_fold_change.g0"] == pytest.approx(-8)
    assert "moderated F" in report.notes[0]


def test_the_describer_reports_what_the_selector_keeps():
    values = DifferentialExpression(fdr=0.5).describe(load_reference_samples(), Context()).values
    assert values["features"] == [f"g{gene}" for gene in get_expected_genes("plain", 0.5)]
    assert values["count"] == values["up"] + values["down"]


@pytest.mark.parametrize("feature_count", [0, 1, 5])
def test_constants_are_never_selected(feature_count):
    assert (
        fit_step(
            ModeratedT(fdr=1), make_samples(np.full((7, feature_count), 0.1), [0, 1] * 3 + [1])
        ).count
        == 0
    )


@pytest.mark.parametrize(
    ("step", "message"),
    [(ModeratedT(by="stage", group="ii"), "Did you mean 'II'"), (ModeratedT(by="no"), "has 0 in")],
)
def test_absent_contrast_raises_an_error(step, message):
    with pytest.raises(StepError, match=message):
        fit_step(step, load_reference_samples(no=[""] * len(STAGE_INDICES)))


def test_single_cluster_gives_no_genes_and_a_note():
    selection = fit_step(
        ModeratedT(by="one", group="b"), load_reference_samples(one=["a"] * len(STAGE_INDICES))
    )
    assert selection.count == 0
    assert "Every sample has 'a'" in selection.report.notes[0]
