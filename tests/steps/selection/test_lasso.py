"""The LASSO, against glmnet."""

import numpy as np
import pytest

from restudy.errors import StepError
from restudy.steps.selection.lasso import Lasso
from tests.steps.classifier_inputs import (
    LABELS_BY_CLASS_COUNT,
    NARROW_VALUES,
    R_REFERENCE,
    WIDE_VALUES,
    fit_step,
)


@pytest.mark.parametrize("path_index", [0, 5, 30, 59])
def test_lasso_selects_the_same_genes_as_glmnet_at_the_same_lambda(path_index):
    oracle = R_REFERENCE["lasso"][0]
    selection = fit_step(
        Lasso(strength=oracle["lambda"][path_index] * (1 + 1e-9)),
        WIDE_VALUES,
        LABELS_BY_CLASS_COUNT[2],
    )
    assert sorted(selection.ranking[: selection.count]) == oracle["kept"][path_index]
    assert sorted(selection.ranking) == list(range(WIDE_VALUES.shape[1]))


def test_lasso_ranks_by_order_of_entry():
    ranking = fit_step(Lasso(strength=10), WIDE_VALUES, LABELS_BY_CLASS_COUNT[2]).ranking
    entered = set()
    for support in R_REFERENCE["lasso"][0]["kept"]:
        entered |= set(support)
        assert set(ranking[: len(entered)]) == entered


def test_one_standard_error_selects_fewer_and_both_rules_are_plotted():
    at_minimum, at_one_error = (
        fit_step(Lasso(strength=rule), WIDE_VALUES, LABELS_BY_CLASS_COUNT[2])
        for rule in ("min", "1se")
    )
    assert 0 < at_one_error.count < at_minimum.count
    assert at_one_error.learned().values["strength"] == at_minimum.learned().values["strength_1se"]
    assert set(at_minimum.learned().exhibits[0].series[0].point_labels.values()) == {"min", "1se"}


def test_constant_features_are_never_selected():
    assert fit_step(Lasso(), np.full((20, 3), 0.1), np.arange(20) % 2).count == 0


def test_lasso_rejects_a_class_of_one_sample():
    with pytest.raises(StepError, match="2 samples in every class, and one has 1"):
        fit_step(Lasso(), NARROW_VALUES[:10], [0] * 9 + [1])
