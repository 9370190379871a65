"""Inputs for the tests of descriptive steps."""

import json
from pathlib import Path

import numpy as np

from restudy.steps.base import Samples

R_REFERENCE = json.loads((Path(__file__).parents[1] / "oracles" / "descriptive.json").read_text())


def make_samples(values=None, features=None, labels=None, **columns):
    """Return read-only samples with an `outcome` column. By default the labels alternate."""
    columns = {
        name: np.array(list(map(str, cells)), dtype=object) for name, cells in columns.items()
    }
    if values is None:
        values = np.empty((len(next(iter(columns.values()))), 0))
    values = np.array(values, dtype=float)
    values.flags.writeable = False
    labels = np.arange(len(values)) % 2 if labels is None else np.array(labels)
    classes = ("no", "yes", "maybe")[: max(2, labels.max(initial=0) + 1)]
    features = features or [f"G{index}" for index in range(values.shape[1])]
    columns["outcome"] = np.array(classes, dtype=object)[labels]
    return Samples(values, np.array(features, dtype=object), classes, labels, columns)
