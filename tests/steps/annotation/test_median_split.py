"""Groups split at a fitted median."""

import pytest

from restudy.errors import StepError
from restudy.steps.annotation.median_split import MedianSplit
from tests.steps.microarray_inputs import (
    fit_step,
    make_samples,
)


def test_new_samples_are_split_at_the_fitted_median():
    fitted = fit_step(MedianSplit(feature="g1"), make_samples([[0, 1], [0, 2], [0, 9]]))
    assert fitted.apply(make_samples([[9, 2], [0, 3], [0, 4]])).tolist() == ["low", "high", "high"]
    with pytest.raises(StepError, match="Did you mean 'g0'"):
        fit_step(MedianSplit(feature="G0"), make_samples([[1]]))
