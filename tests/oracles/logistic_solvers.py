"""Writes logistic_solvers.json: the probabilities that each `solver` gives for a value of `C`.

Run `python -m tests.oracles.logistic_solvers` with scikit-learn 1.9, the last release in which
`C` and liblinear are not deprecated.
"""

import json
from itertools import product
from pathlib import Path

import sklearn
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier

from tests.steps.classifier_inputs import LABELS_BY_CLASS_COUNT, NARROW_VALUES, UNSEEN_VALUES

SOLVERS = ["lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag", "saga"]
SHIFT = 1.0
"""Added to each feature, so that the intercept is large and a penalty on it changes the fit."""


def compute_case(solver, class_count, c):
    model = LogisticRegression(C=c, solver=solver, max_iter=100_000, random_state=0)
    model = OneVsRestClassifier(model) if solver == "liblinear" else model
    model.fit(NARROW_VALUES + SHIFT, LABELS_BY_CLASS_COUNT[class_count])
    probabilities = model.predict_proba(UNSEEN_VALUES[:5] + SHIFT)
    return {
        "solver": solver,
        "class_count": class_count,
        "c": c,
        "probabilities": probabilities.round(6).tolist(),
    }


if __name__ == "__main__":
    cases = [compute_case(*arguments) for arguments in product(SOLVERS, (2, 3), (0.05, 30))]
    output = {"version": sklearn.__version__, "shift": SHIFT, "cases": cases}
    Path(__file__).with_suffix(".json").write_text(json.dumps(output) + "\n", "utf-8")
