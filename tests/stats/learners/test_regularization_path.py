"""The LASSO path and its cross-validation, against glmnet."""

import numpy as np
import pytest

from restudy.stats.learners.regularization_path import ElasticNetProblem, cross_validate_lasso
from tests.steps.classifier_inputs import (
    LABELS_BY_CLASS_COUNT,
    R_REFERENCE,
    WIDE_VALUES,
)


@pytest.mark.parametrize("class_count", [2, 3])
def test_lasso_path_and_cross_validation_match_glmnet(class_count, monkeypatch):
    # The oracle was generated with this tolerance.
    monkeypatch.setattr("restudy.stats.learners.regularization_path.FOLD_TOLERANCE", 1e-12)
    oracle, labels = R_REFERENCE["lasso"][class_count - 2], LABELS_BY_CLASS_COUNT[class_count]
    path = ElasticNetProblem(WIDE_VALUES, labels, class_count).fit_path(1.0)
    assert path.strengths == pytest.approx(oracle["lambda"])
    selected_indices = [np.flatnonzero(support).tolist() for support in path.get_support()[:60]]
    assert selected_indices == oracle["kept"]
    curve = cross_validate_lasso(
        WIDE_VALUES, labels, class_count, path.strengths, np.array(R_REFERENCE["folds"])
    )
    assert curve.deviance == pytest.approx(oracle["deviance"], rel=1e-4)
    assert curve.standard_error == pytest.approx(oracle["error"], rel=1e-4)
    assert path.strengths[curve.min_deviance_index] == pytest.approx(oracle["min"])
    assert path.strengths[curve.one_standard_error_index] == pytest.approx(oracle["one_se"])


def test_the_default_tolerance_moves_the_deviance_by_under_one_percent():
    oracle = R_REFERENCE["lasso"][0]
    curve = cross_validate_lasso(
        WIDE_VALUES,
        LABELS_BY_CLASS_COUNT[2],
        2,
        np.array(oracle["lambda"]),
        np.array(R_REFERENCE["folds"]),
    )
    assert curve.deviance == pytest.approx(oracle["deviance"], rel=0.01)
