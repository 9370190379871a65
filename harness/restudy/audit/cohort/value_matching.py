"""Finds the rows of one or two cohorts whose values are so similar that they are one patient."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import combinations

import numpy as np

from restudy.audit.cohort.clinical_agreement import ClinicalAgreement
from restudy.audit.cohort.column_names import find_identifier_columns, normalize_name
from restudy.audit.cohort.compared_values import ComparedValues
from restudy.data.cohorts.cohort import SampleMetadata
from restudy.stats.arrays import Floats
from restudy.stats.linkage import distance_tests, replicate_detection, standardization
from restudy.stats.linkage.distance_tests import RowPair
from restudy.stats.linkage.replicate_detection import PairSimilarities

MIN_SIMILARITY_SAME_FILE = 0.7
"""A tumour and its adjacent normal tissue stay below this."""
MIN_SIMILARITY_ACROSS_FILES = 0.5
"""Lower, because another platform or normalisation adds noise."""
_MAX_UNRELATED_SIMILARITY = 0.65
"""Two different patients can reach this, so a pair below it needs further evidence."""
_COMPARABLE_SIMILARITY_RANGE = 0.15
_DECISIVE_CLINICAL_WEIGHT = 3.0
"""The logarithm of a likelihood ratio of 20."""
_MAX_SAMPLES_PER_SUFFIX = 4
"""A more frequent suffix, such as a lane number, identifies no patient."""
_MAX_DISTANCE_FEATURES = 500
_MAX_COPYING_TEST_FEATURES = 100
"""With more continuous features, the tests of single pairs are more powerful."""
_MIN_EXPLAINED_FRACTION = 0.84
"""Radiomic features reach about 0.9, and gene expression at most about 0.8."""
_MIN_RAW_SIMILARITY = 0.8
"""Whitening gives any two rows with a common peculiarity a component of their own."""
_MIN_DISTANCE = 1e-4


def find_matching_rows(compared: ComparedValues) -> PairSimilarities:
    """Return the similarity of each matching pair of row indices; 1 for identical rows.

    With two cohorts, a pair has an index into each.
    """
    identical_pairs = (
        pair
        for row_indices in replicate_detection.find_identical_rows(compared.values)
        for pair in combinations(row_indices, 2)
    )
    identical = _select_pairs(compared, dict.fromkeys(identical_pairs, 1.0))
    if len(compared.values) < standardization.MIN_ROWS:
        return identical
    matches: PairSimilarities = {}
    if compared.continuous_count < _MAX_COPYING_TEST_FEATURES:
        matches |= _select_pairs(compared, _match_by_distance(compared))
    if compared.continuous_count >= replicate_detection.MIN_FEATURES:
        matches |= _select_pairs(compared, _match_by_leading_components(compared))
        matches |= _match_by_residual_correlation(compared)
    return matches | identical


def _select_pairs(compared: ComparedValues, matches: PairSimilarities) -> PairSimilarities:
    """Convert indices of stacked rows to indices in each cohort, without pairs in one of two."""
    offset = compared.row_offset
    return {
        (i, j - offset): similarity
        for (i, j), similarity in matches.items()
        if compared.is_within or i < offset <= j
    }


def _compute_similarities(scores: Floats, pairs: Iterable[RowPair]) -> PairSimilarities:
    """Return 1 minus each pair's squared distance as a fraction of that of an average pair."""
    mean_distance = 2 * scores.var(axis=0).sum()
    return {
        (i, j): float(1 - np.sum((scores[i] - scores[j]) ** 2) / mean_distance) for i, j in pairs
    }


def _match_by_distance(compared: ComparedValues) -> PairSimilarities:
    """Match rows with few features. Two cohorts are compared as given, and each standardized."""
    values = compared.values[:, :_MAX_DISTANCE_FEATURES]
    tables = [np.where(np.isfinite(values), values, np.nan)]
    min_distance = _MIN_DISTANCE + standardization.compute_tie_probability(tables[0])
    if not compared.is_within:
        tables.append(
            compared.standardize_values(standardization.compute_z_scores, values.shape[1])
        )
    matches: PairSimilarities = {}
    for scores in map(standardization.compute_normal_scores, tables):
        pairs = distance_tests.find_isolated_pairs(scores, min_distance)
        if not compared.is_within:
            pairs |= distance_tests.find_copied_pairs(scores, compared.row_offset)
        matches |= _compute_similarities(scores, pairs)
    return matches


def _match_by_leading_components(compared: ComparedValues) -> PairSimilarities:
    """Match rows whose features are redundant, as in radiomics, so that residuals are noise."""
    scores = compared.standardize_values(
        standardization.compute_robust_scores, _MAX_DISTANCE_FEATURES
    )
    basis = replicate_detection.subsample_rows_evenly(scores, _MAX_DISTANCE_FEATURES)
    coordinates, explained_fraction = standardization.whiten_leading_components(scores, basis)
    if explained_fraction < _MIN_EXPLAINED_FRACTION:
        return {}
    pairs = distance_tests.find_isolated_pairs(coordinates, _MIN_DISTANCE)
    # Rows that are mostly missing are close to each other.
    is_measured = np.count_nonzero(scores, axis=1) >= scores.shape[1] / 2
    similarities = _compute_similarities(scores, (p for p in pairs if is_measured[[*p]].all()))
    return {pair: value for pair, value in similarities.items() if value >= _MIN_RAW_SIMILARITY}


def _match_by_residual_correlation(compared: ComparedValues) -> PairSimilarities:
    """Match rows with many features, taking their ids and clinical columns as further evidence."""
    first, last = compared.cohorts[0].metadata, compared.cohorts[-1].metadata
    embeddings = replicate_detection.compute_row_embeddings(
        compared.standardize_values(standardization.compute_normal_scores)
    )
    checksums = [{file.sha256 for file in metadata.files} for metadata in (first, last)]
    is_same_file = compared.is_within or (bool(checksums[0]) and checksums[0] == checksums[1])
    suffixes = [_get_identifier_suffixes(cohort.metadata) for cohort in compared.cohorts]
    agreement = ClinicalAgreement(first, last)

    def is_suspected(i: int, j: int) -> bool:
        has_same_suffix = bool(suffixes[0][i] & suffixes[-1][j])
        return has_same_suffix or agreement.compute_weight(i, j) >= _DECISIVE_CLINICAL_WEIGHT

    # Only a threshold that admits a pair without corroboration depends on the feature count.
    decisive_similarity = replicate_detection.adjust_similarity_threshold(
        MIN_SIMILARITY_SAME_FILE if is_same_file else _MAX_UNRELATED_SIMILARITY,
        embeddings.shape[1],
    )
    matches = replicate_detection.find_replicate_pairs(
        embeddings if compared.is_within else embeddings[: compared.row_offset],
        embeddings if compared.is_within else embeddings[compared.row_offset :],
        decisive_similarity if is_same_file else MIN_SIMILARITY_ACROSS_FILES,
        is_suspected,
    )
    if is_same_file:
        return matches
    similarities = np.array(list(matches.values()))

    def is_corroborated(pair: RowPair, similarity: float) -> bool:
        # Patients shared across platforms have comparable similarities. A coincidence is alone.
        is_comparable = np.abs(similarities - similarity) <= _COMPARABLE_SIMILARITY_RANGE
        is_contradicted = agreement.compute_weight(*pair) <= -_DECISIVE_CLINICAL_WEIGHT
        return (int(is_comparable.sum()) > 1 and not is_contradicted) or is_suspected(*pair)

    return {
        pair: similarity
        for pair, similarity in matches.items()
        if similarity > decisive_similarity or is_corroborated(pair, similarity)
    }


def _get_identifier_suffixes(metadata: SampleMetadata) -> list[set[str]]:
    """Return each sample's identifiers, and their suffixes from each number: "M157" gives "157"."""
    columns = [metadata.columns[name] for name in find_identifier_columns(metadata.columns)]
    suffixes_by_sample = [
        {
            text[start:]
            for text in (normalize_name(str(identifier)) for identifier in identifiers)
            for start in (0, *(number.start() for number in re.finditer(r"\d+", text)))
        }
        for identifiers in zip(metadata.ids, *columns, strict=True)
    ]
    counts = Counter(suffix for suffixes in suffixes_by_sample for suffix in suffixes)
    return [
        {suffix for suffix in suffixes if suffix and counts[suffix] <= _MAX_SAMPLES_PER_SUFFIX}
        for suffixes in suffixes_by_sample
    ]
