"""Replaces the outcomes and the features of some samples by other valid values."""

from collections import ChainMap
from collections.abc import Sequence, Set
from dataclasses import dataclass, field, replace
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from restudy.cache.keys import compute_key
from restudy.data.cohorts.cohort import SampleMetadata
from restudy.engine.dataset.analysis_dataset import AnalysisDataset
from restudy.engine.state.matrix import LazyMatrix, MatrixSource
from restudy.stats.arrays import Bools, Floats, Ints

EXTREME_FRACTION = 0.7
"""The probability that a replaced value becomes its feature's minimum or maximum."""


@dataclass(frozen=True, eq=False)
class PatchedMatrix(LazyMatrix):
    """`original` with other values in some rows.

    A selection without those rows has the key that it has in `original`, so its fits are reused.
    """

    original: LazyMatrix = field(kw_only=True)
    is_replaced: Bools = field(kw_only=True)
    """Shape (rows,)."""

    def take_rows(self, indices: Ints) -> LazyMatrix:
        original, is_replaced = self.original.take_rows(indices), self.is_replaced[indices]
        if not is_replaced.any():
            return original
        row_indices = super().take_rows(indices).row_indices
        return replace(self, row_indices=row_indices, original=original, is_replaced=is_replaced)

    def take_columns(self, indices: Ints) -> LazyMatrix:
        column_indices = super().take_columns(indices).column_indices
        original = self.original.take_columns(indices)
        return replace(self, column_indices=column_indices, original=original)


def patch_rows(original: LazyMatrix, is_replaced: Bools, rows: NDArray[Any]) -> LazyMatrix:
    """Return `original` with `rows` where `is_replaced`, which has one entry per row, is true."""
    if not is_replaced.any():
        return original

    def compute_values() -> NDArray[Any]:
        values = original.get_values().astype(np.result_type(original.source.array, rows))
        values[is_replaced] = rows
        return values

    key = compute_key(original.key, is_replaced, rows)
    source = MatrixSource(key, original.features, compute_values, original.scale)
    return PatchedMatrix(source, original=original, is_replaced=is_replaced)


def replace_outcomes(
    dataset: AnalysisDataset, is_replaced: Bools, rng: np.random.Generator
) -> AnalysisDataset:
    """Give each replaced sample the outcome of a sample in another stratum, if there is one.

    That sample is from its own cohort if possible. `is_replaced` has shape (samples,).
    """
    strata, source_indices = dataset.target.strata, np.arange(len(is_replaced))
    for index in np.flatnonzero(is_replaced):
        is_donor = strata != strata[index]
        in_cohort = is_donor & (dataset.cohort_indices == dataset.cohort_indices[index])
        if len(donors := np.flatnonzero(in_cohort if in_cohort.any() else is_donor)):
            source_indices[index] = rng.choice(donors)
    return dataset.reassign_outcomes(source_indices)


def replace_predictors(
    dataset: AnalysisDataset, is_replaced: Bools, column_names: Set[str], rng: np.random.Generator
) -> AnalysisDataset:
    """Replace these samples' features, and those of `column_names` that hold no outcome.

    Every new value occurs in the same feature or column of the same cohort, so it suits the scale.
    `is_replaced` has shape (samples,).
    """
    predictor_names = [n for n in sorted(column_names) if not dataset.is_outcome_column(n)]
    matrices, cohort_metadata = [], []
    for index, metadata in enumerate(dataset.cohort_metadata):
        matrix, mask = dataset.matrices[index], is_replaced[dataset.cohort_indices == index]
        if mask.any():
            matrix = patch_rows(matrix, mask, draw_feature_rows(matrix.get_values(), mask, rng))
            metadata = _replace_columns(metadata, mask, predictor_names, rng)
        matrices.append(matrix)
        cohort_metadata.append(metadata)
    return replace(dataset, matrices=tuple(matrices), cohort_metadata=tuple(cohort_metadata))


def _replace_columns(
    metadata: SampleMetadata, is_replaced: Bools, names: Sequence[str], rng: np.random.Generator
) -> SampleMetadata:
    columns = {}
    for name in filter(metadata.columns.__contains__, names):
        column = metadata.columns[name]
        columns[name] = np.where(is_replaced, rng.choice(column, len(column)), column)
    if not columns:
        return metadata
    # Unlike a copy, this reads no other column, and an ambiguous one raises an error when read.
    return replace(metadata, columns=ChainMap(columns, cast(Any, metadata.columns)))


def draw_feature_rows(values: Floats, is_replaced: Bools, rng: np.random.Generator) -> Floats:
    """Return new values for the replaced rows of `values`, shape (replaced rows, features).

    Most take the extreme of their feature that is further from the first replaced row, which
    moves means, variances and ranks. The rest take a random row's value, which may be missing.
    """
    shape = (int(is_replaced.sum()), values.shape[1])
    first_row = values[is_replaced.argmax()]
    minima, maxima = np.fmin.reduce(values), np.fmax.reduce(values)
    extremes = np.where(first_row - minima > maxima - first_row, minima, maxima)
    is_extreme = rng.random(shape) < EXTREME_FRACTION
    is_extreme[0] = True
    random_values = np.take_along_axis(values, rng.integers(len(values), size=shape), axis=0)
    return np.where(is_extreme, extremes, random_values)
