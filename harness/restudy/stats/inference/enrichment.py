"""Tests of gene sets: over-representation in a list, and enrichment along a ranking."""

import warnings
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.stats import false_discovery_control, hypergeom

from restudy.stats.arrays import Floats, Ints

GSEAPY_KEYS = {"es": "es", "nes": "nes", "p": "pval", "fdr": "fdr"}
"""gseapy's name for each result key."""


def compute_over_representation(
    overlap_counts: Ints, set_sizes: Ints, list_size: int, background_size: int
) -> dict[str, Floats]:
    """Return Enrichr's `p`, `fdr`, `odds_ratio` and `combined_score`, each of shape (gene sets,).

    As in Enrichr, p is adjusted over the sets that overlap the list, and the denominator of an odds
    ratio is at least 1.
    """
    has_overlap = overlap_counts > 0
    p_values, fdr = np.ones((2, len(set_sizes)))
    if has_overlap.any():
        # `hypergeom.sf` is slow, and many sets have the same overlap and size.
        (overlaps, sizes), pair_indices = np.unique(
            [overlap_counts[has_overlap], set_sizes[has_overlap]], axis=1, return_inverse=True
        )
        tails = hypergeom.sf(overlaps - 1, background_size, sizes, list_size)
        p_values[has_overlap] = np.clip(tails, np.finfo(np.float64).tiny, 1)[pair_indices.ravel()]
        fdr[has_overlap] = false_discovery_control(p_values[has_overlap])
    set_only_counts, list_only_counts = set_sizes - overlap_counts, list_size - overlap_counts
    neither_counts = background_size - set_sizes - list_only_counts
    denominators = np.maximum(set_only_counts * list_only_counts, 1)
    odds_ratios = overlap_counts * neither_counts / denominators
    combined_scores = np.abs(np.log(p_values)) * odds_ratios
    return {"p": p_values, "fdr": fdr, "odds_ratio": odds_ratios, "combined_score": combined_scores}


def run_preranked_gsea(
    scores: Floats, gene_sets: Mapping[str, Sequence[int]], permutation_count: int, seed: int
) -> dict[str, dict[str, float]]:
    """Return GSEA's `es`, `nes`, `p` and `fdr` for each of `gene_sets`.

    A gene set holds indices into `scores`, which must descend. Tied scores retain their order.
    """
    import gseapy
    import pandas as pd

    # gseapy logs a warning for ties and changes the case of names, so it receives neither.
    distinct_scores = scores - np.arange(len(scores)) * np.abs(scores).max() * 1e-14
    # gseapy makes deprecated pandas calls, which users cannot fix.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        result = gseapy.prerank(
            pd.Series(distinct_scores, index=[f"G{index}" for index in range(len(scores))]),
            {name: [f"G{index}" for index in indices] for name, indices in gene_sets.items()},
            min_size=1,
            max_size=len(scores),
            permutation_num=permutation_count,
            threads=1,
            seed=seed,
            no_plot=True,
        )
    return {
        name: {key: float(result.results[name][source]) for key, source in GSEAPY_KEYS.items()}
        for name in gene_sets
    }
