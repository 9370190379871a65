"""A series of six samples and four probes, and helpers that load a cohort from settings."""

import numpy as np

from restudy.data.cohorts.cohort_loader import load_cohort, load_metadata
from restudy.data.download.file_locator import FileLocator
from restudy.spec.schema.cohort_spec import CohortSpec
from tests.helpers.geo_files import make_accessions

IDS = make_accessions(6)
SAMPLES = {
    sample: {"er": "NNNNPP"[i], "age": 40 + 5 * i, "response": ["RD", "pCR"][i % 2]}
    for i, sample in enumerate(IDS)
}
PROBES = {"1_at": ("A", "1"), "2_at": ("A", "1"), "3_at": ("B", "2"), "4_at": ("NA", "3")}
VALUES = 6.25 + np.arange(24).reshape(4, 6) / 4
OUTCOME = {"column": "response", "positive": "pCR", "negative": "RD"}


def make_cohort_specs(**settings):
    source = {} if {"table", "private"} & set(settings) else {"geo": "GSE1"}
    return {"study": CohortSpec.model_validate({**source, "outcome": OUTCOME, **settings})}


def load_test_cohort(directory, **settings):
    return load_cohort(
        "study", make_cohort_specs(**settings), FileLocator((directory,), directory, offline=True)
    )


def load_test_metadata(directory, **settings):
    return load_metadata(
        "study", make_cohort_specs(**settings), FileLocator((directory,), directory, offline=True)
    )


def make_samples_with_columns(**columns):
    return {
        sample: SAMPLES[sample] | {key: cells[i] for key, cells in columns.items()}
        for i, sample in enumerate(IDS)
    }
