"""Checks of a feature matrix's values and names, whatever its source."""

from dataclasses import replace

import numpy as np

from restudy.data.feature_matrix import (
    FeatureMatrix,
    find_repeated_names,
    format_examples,
    make_names_unique,
)
from restudy.data.genes.gene_index import is_date_like
from restudy.errors import DataError


def validate_finite_values(name: str, matrix: FeatureMatrix) -> None:
    """Raise DataError for the first infinite value of the matrix called `name`. NaN is allowed."""
    is_infinite = np.isinf(matrix.values)
    if is_infinite.any():
        sample_index, feature_index = np.unravel_index(is_infinite.argmax(), is_infinite.shape)
        raise DataError(
            f"{name}: '{matrix.features[feature_index]}' is infinite for sample "
            f"{matrix.sample_ids[sample_index]}, as the log of 0 is. "
            "Give it a number or leave it empty."
        )


def make_feature_names_unique(name: str, matrix: FeatureMatrix) -> FeatureMatrix:
    """Number the repeated features, and add notes on them and on names that resemble dates."""
    notes = list(matrix.notes)
    if date_names := list(filter(is_date_like, matrix.features)):
        notes.append(
            f"{name}: these look like gene symbols that a spreadsheet turned into dates: "
            f"{format_examples(date_names)}. Only an Ensembl or Entrez column with "
            "`genes: symbols` repairs them."
        )
    if duplicates := find_repeated_names(matrix.features):
        notes.append(
            f"{name}: repeated features are numbered, as NAME#2: {format_examples(duplicates)}."
        )
    return replace(matrix, features=make_names_unique(matrix.features), notes=notes)
