"""Reference fits from other libraries."""

import numpy as np
from statsmodels.discrete.discrete_model import Logit


def fit_with_statsmodels(values, labels):
    """Return the slope and the p-value of one logistic regression per feature."""
    fits = [Logit(labels, np.c_[np.ones_like(x), x]).fit(disp=0, tol=1e-12) for x in values.T]
    return np.array([(result.params[1], result.pvalues[1]) for result in fits]).T
