from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from restudy.core.target import ClassTarget
from restudy.data.cohorts.cohort import Cohort, SampleMetadata
from restudy.data.content_digest import compute_values_digest, normalize_cells
from restudy.data.tables.sample_columns import to_text_array


def build_cohort(values):
    ids = to_text_array(f"s{i}" for i in range(len(values)))
    metadata = SampleMetadata("c", ids, ids, ClassTarget(np.arange(len(ids)) % 2, ("0", "1")), {})
    return Cohort(metadata, to_text_array(f"g{i}" for i in range(values.shape[1])), values)


@given(st.integers(0, 1000))
def test_the_digest_ignores_order_layout_and_last_bits(seed):
    rng = np.random.default_rng(seed)
    values = np.log2(rng.integers(1, 5000, (60, 3000)))
    values[rng.random(values.shape) < 0.01] = np.nan
    values[:, 0], values[:, 1] = 0, np.nan
    cohort = build_cohort(values)
    rows, columns = rng.permutation(60), rng.permutation(3000)
    perturbed = values * (1 + rng.integers(-2, 3, values.shape) * 2.0**-52)
    other = Cohort(
        replace(cohort.metadata, ids=cohort.metadata.ids[rows]),
        cohort.features[columns],
        np.asfortranarray(perturbed[rows][:, columns]),
    )
    assert compute_values_digest(other) == compute_values_digest(cohort)


@pytest.mark.parametrize("column", [0, 1, 2])
def test_the_digest_detects_small_changes_at_any_magnitude(column):
    values = np.random.default_rng(0).normal(8, 1, (50, 3)) * [1e-9, 1, 1e12]
    variants = [values.copy() for _ in range(7)]
    variants[1][7, column] *= 1.0001
    variants[2][7, column] = np.nan
    variants[3][7, column] = 0
    variants[4][[3, 4], column] = values[[4, 3], column]
    variants[5][:, column] *= 2
    variants[6][:, column] *= -1
    assert len({compute_values_digest(build_cohort(v)) for v in variants}) == 7


def test_the_digest_of_stored_results_is_stable():
    cohort = build_cohort(np.log2(np.arange(1.0, 13)).reshape(4, 3))
    assert compute_values_digest(cohort) == "f3fce66a7679505c"


def test_equivalent_cells_are_normalized_alike():
    assert normalize_cells(["1.50", "2.0", "Yes", ""]) == normalize_cells(["1.5", "2", "yes", ""])
    assert len(set(normalize_cells(["1.5", "1.51", "yes", "no", ""]))) == 5
