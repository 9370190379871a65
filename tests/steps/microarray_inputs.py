"""Inputs for the steps that normalize and select, with the reference output of limma and sva."""

import json
from pathlib import Path

import numpy as np

from restudy.steps.base import Context, Samples

R_REFERENCE = json.loads((Path(__file__).parents[1] / "oracles" / "microarray.json").read_bytes())


def make_samples(values, labels=None, **columns):
    """Return read-only samples with the features g0, g1, ... and the classes x, y, z."""
    values = np.array(values, dtype=float)
    values.flags.writeable = False
    return Samples(
        values,
        np.array([f"g{index}" for index in range(values.shape[1])], dtype=object),
        () if labels is None else tuple("xyz"[: max(2, max(labels) + 1)]),
        None if labels is None else np.array(labels),
        {name: np.array(column, dtype=object) for name, column in columns.items()},
    )


def load_reference_samples(matrix="x", rows=slice(None), **overrides):
    """Return the input of the R reference. `overrides` add or replace columns."""
    columns = {name: np.array(texts)[rows] for name, texts in R_REFERENCE["columns"].items()}
    labels = np.array(R_REFERENCE["label"])[rows]
    return make_samples(np.array(R_REFERENCE[matrix])[rows], labels, **columns | overrides)


def simulate_microarray(seed=0, sample_count=40, feature_count=25, class_count=2):
    """Return values and unbalanced labels. Only the first three features are informative."""
    rng = np.random.default_rng(seed)
    labels = np.minimum(rng.permutation(sample_count) % (class_count + 1), class_count - 1)
    values = rng.normal(size=(sample_count, feature_count)) + rng.normal(size=(sample_count, 1)) / 2
    values[:, :3] += np.outer(labels, [2, -2, 1.5])
    return values * rng.uniform(0.5, 3, feature_count) + 8, labels


def fit_step(step, samples):
    return step.fit(samples, Context())


def fit_and_transform(step, samples):
    return fit_step(step, samples).apply(samples)
