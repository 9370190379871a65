"""Hierarchical and consensus clustering of samples. A `tree` is a SciPy linkage matrix."""

import hashlib

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from restudy.stats.arrays import Floats, Ints
from restudy.stats.inference.classification import divide_or_fill
from restudy.stats.kernels.reductions import compute_gram_matrix, multiply_matrices

SUBSAMPLE_BATCH_SIZE = 100
AMBIGUOUS_CONSENSUS_RANGE = (0.1, 0.9)


def hash_rows(values: Floats) -> list[bytes]:
    """Return each row's digest, as a sort key that breaks ties independently of the row order."""
    return [hashlib.sha256(row.tobytes()).digest() for row in values]


def compute_distances(values: Floats, others: Floats, metric: str) -> Floats:
    """Return the distances between rows, shape (len(values), len(others)).

    They are Euclidean if `metric` is "euclidean", and otherwise 1 - Pearson's r, where r is 0 for
    a constant row. If `others is values`, the diagonal is exactly 0.
    """
    is_euclidean, is_symmetric = metric == "euclidean", others is values

    def transform_rows(rows: Floats) -> Floats:
        # Subtracting one of the rows avoids cancellation if the mean is large.
        return np.asarray(rows - others[0]) if is_euclidean else _standardize_rows(rows)

    left = transform_rows(values)
    right = left if is_symmetric else transform_rows(others)
    products = compute_gram_matrix(left) if is_symmetric else multiply_matrices(left, right.T)
    if is_euclidean:
        squares = np.einsum("ij,ij->i", left, left)[:, None] + np.einsum("ij,ij->i", right, right)
        distances = np.sqrt(np.maximum(squares - 2 * products, 0))
    else:
        distances = np.maximum(1 - products, 0)
    if is_symmetric:
        np.fill_diagonal(distances, 0)
    return np.asarray(distances)


def _standardize_rows(rows: Floats) -> Floats:
    """Give each row mean 0 and norm 1. A constant row becomes exactly 0."""
    centered = rows - rows[:, :1]
    centered -= centered.mean(axis=1, keepdims=True)
    norms = np.sqrt(np.einsum("ij,ij->i", centered, centered))[:, None]
    return np.asarray(np.divide(centered, norms, out=centered, where=norms > 0))


def compute_linkage(distances: Floats, method: str) -> Floats:
    """Return SciPy's linkage matrix for a square matrix of `distances`."""
    tree: Floats = linkage(squareform(distances, checks=False), method)
    return tree


def cut_linkage(tree: Floats, cluster_counts: Ints) -> Ints:
    """Return cluster codes from 0, shape (len(cluster_counts), samples).

    Each cut undoes the last merges, so it has exactly its count of clusters even if heights tie.
    """
    leaf_count = len(tree) + 1
    nodes = np.arange(2 * leaf_count - 1)
    parents = nodes.copy()
    parents[tree[:, :2].astype(np.int64)] = nodes[leaf_count:, None]
    ancestors = np.where(parents < 2 * leaf_count - cluster_counts[:, None], parents, nodes)
    cut_indices = np.arange(len(cluster_counts))[:, None]
    for _ in range(leaf_count.bit_length()):  # Pointer jumping, up to the root of each cluster.
        ancestors = ancestors[cut_indices, ancestors]
    roots = ancestors[:, :leaf_count]
    is_root = np.zeros(ancestors.shape, np.int64)
    is_root[cut_indices, roots] = 1
    return np.asarray(is_root.cumsum(axis=1)[cut_indices, roots] - 1)


def assign_clusters_by_size(tree: Floats, cluster_count: int) -> Ints:
    """Return each sample's cluster code, by descending size. Ties go to the earlier tree node."""
    codes = cut_linkage(tree, np.array([cluster_count]))[0]
    return np.asarray(np.argsort(np.argsort(-np.bincount(codes), kind="stable"))[codes])


def compute_mojena_height(tree: Floats, constant: float) -> float:
    """Return Mojena's (1977) cut height: the mean merge height + `constant` standard deviations."""
    heights = tree[:, 2]
    return float(heights.mean() + constant * heights.std(ddof=1))


def compute_consensus_matrices(
    distances: Floats, subsamples: Ints, cluster_counts: Ints, method: str
) -> Floats:
    """Return how often two samples are in one cluster when both are drawn (Monti et al. 2003).

    `subsamples` holds row indices, shape (subsamples, subsample size). The result has shape
    (len(cluster_counts), samples, samples), and is 0 for a pair that was never drawn.
    """
    sample_count = len(distances)
    clustered_counts = np.zeros((len(cluster_counts), sample_count, sample_count))
    drawn_counts = np.zeros((sample_count, sample_count))
    for start in range(0, len(subsamples), SUBSAMPLE_BATCH_SIZE):
        batch = subsamples[start : start + SUBSAMPLE_BATCH_SIZE]
        trees = (compute_linkage(distances[rows].take(rows, axis=1), method) for rows in batch)
        codes = np.stack([cut_linkage(tree, cluster_counts) for tree in trees])
        drawn_counts += _count_cooccurrences(batch, np.zeros_like(batch), sample_count)
        for cut_index, counts in enumerate(clustered_counts):
            counts += _count_cooccurrences(batch, codes[:, cut_index], sample_count)
    return divide_or_fill(clustered_counts, drawn_counts, fill_value=0.0)


def _count_cooccurrences(subsamples: Ints, codes: Ints, sample_count: int) -> Floats:
    """Count, for each pair of samples, the `subsamples` in which both have the same code."""
    indicators = np.zeros((len(subsamples), codes.max() + 1, sample_count), np.float32)
    indicators[np.arange(len(subsamples))[:, None], codes, subsamples] = 1
    cluster_indicators = indicators.reshape(-1, sample_count)
    return np.asarray(cluster_indicators.T @ cluster_indicators, dtype=np.float64)


def compute_consensus_cdf(consensus: Floats, thresholds: Floats) -> Floats:
    """Return the fraction of pairs whose consensus is at most each of `thresholds`."""
    pair_values = np.sort(squareform(consensus, checks=False))
    return np.asarray(pair_values.searchsorted(thresholds, "right") / len(pair_values))


def compute_cdf_area(consensus: Floats) -> float:
    """Return the area under the CDF of the pairs' consensus, from 0 to 1."""
    return float(1 - squareform(consensus, checks=False).mean())


def compute_pac_score(consensus: Floats) -> float:
    """Return the proportion of ambiguously clustered pairs (Senbabaoglu et al. 2014)."""
    low, high = compute_consensus_cdf(consensus, np.array(AMBIGUOUS_CONSENSUS_RANGE))
    return float(high - low)
