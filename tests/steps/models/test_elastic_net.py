"""The elastic net, against glmnet and caret."""

import numpy as np
import pytest
from pydantic import ValidationError

from restudy.steps.models.elastic_net import ElasticNet
from tests.steps.classifier_inputs import (
    LABELS_BY_CLASS_COUNT,
    NARROW_VALUES,
    R_REFERENCE,
    WIDE_VALUES,
    fit_and_predict,
    fit_step,
)


@pytest.mark.parametrize(
    "oracle", R_REFERENCE["elastic_net"], ids=lambda oracle: str(oracle["alpha"])
)
def test_elastic_net_matches_glmnet(oracle):
    step = ElasticNet(alpha=oracle["alpha"], strength=0.03)
    model = fit_step(step, WIDE_VALUES, LABELS_BY_CLASS_COUNT[2])
    assert [*model.intercepts, *model.weights[0]] == pytest.approx(oracle["coefficients"], abs=2e-4)
    multiclass_scores = fit_and_predict(
        step, NARROW_VALUES, LABELS_BY_CLASS_COUNT[3], NARROW_VALUES[:8]
    )
    assert multiclass_scores == pytest.approx(np.array(oracle["scores3"]), abs=1e-4)


def test_path_positions_match_the_grid_of_caret():
    fits = [
        fit_step(ElasticNet(path_position=fraction), NARROW_VALUES, LABELS_BY_CLASS_COUNT[2])
        for fraction in (0.25, 0.5, 0.75)
    ]
    assert [model.learned().values["strength"] for model in fits] == pytest.approx(
        R_REFERENCE["caret_lambda"]
    )


def test_a_strength_and_a_position_cannot_both_be_given():
    with pytest.raises(ValidationError, match="got both"):
        ElasticNet(strength=0.1, path_position=0.25)
