"""Inputs for the tests of classifiers."""

import json
from pathlib import Path

import numpy as np

from restudy.steps.base import Context, Samples

R_REFERENCE = json.loads(
    (Path(__file__).parents[1] / "oracles" / "learners.json").read_text("utf-8")
)
WIDE_VALUES = np.array(R_REFERENCE["x"])
NARROW_VALUES = WIDE_VALUES[:, :6]
UNSEEN_VALUES = WIDE_VALUES[:20, 6:12]
LABELS_BY_CLASS_COUNT = {2: np.array(R_REFERENCE["y"]), 3: np.array(R_REFERENCE["y3"])}


def make_samples(values, labels=None):
    """Return read-only samples with the features g0, g1, ... and the classes c0, c1, ..."""
    values = np.array(values, dtype=float)
    values.flags.writeable = False
    features = np.array([f"g{index}" for index in range(values.shape[1])], dtype=object)
    if labels is None:
        return Samples(values, features)
    classes = tuple(f"c{label}" for label in range(max(labels) + 1))
    return Samples(values, features, classes, np.array(labels))


def simulate_classification(sample_count, feature_count, class_count=2, seed=0):
    """Return values and labels. The first three features increase with the label."""
    labels = np.arange(sample_count) % class_count
    values = np.random.default_rng(seed).normal(size=(sample_count, feature_count))
    values[:, :3] += labels[:, None]
    return values, labels


def fit_step(step, values, labels, seed=0):
    return step.fit(make_samples(values, labels), Context(seed))


def fit_and_predict(step, values, labels, new_values, seed=0):
    """Return the scores for `new_values`, shape (samples, classes)."""
    return fit_step(step, values, labels, seed).apply(make_samples(new_values))
