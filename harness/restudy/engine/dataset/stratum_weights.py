"""Sample weights that undo a resampler's change to the frequencies of the outcome."""

from collections.abc import Sequence

import numpy as np

from restudy.core.folds import ScoredFold
from restudy.engine.dataset.analysis_dataset import AnalysisDataset
from restudy.stats.arrays import Floats


def compute_stratum_weights(folds: Sequence[ScoredFold], dataset: AnalysisDataset) -> list[Floats]:
    """Return weights of shape (1, rows) per fold, which give each stratum its cohort's frequency.

    The frequencies are those of all `folds` together.
    """
    sample_indices = np.concatenate([fold.sample_indices for fold in folds])
    strata, stratum_count = dataset.target.strata, len(dataset.target.stratum_names)
    is_in_cohort = np.isin(dataset.cohort_indices, dataset.cohort_indices[sample_indices])
    cohort_counts = np.bincount(strata[is_in_cohort], minlength=stratum_count)
    scored_counts = np.bincount(strata[sample_indices], minlength=stratum_count)
    weights = cohort_counts / np.maximum(scored_counts, 1)
    return [weights[None, strata[fold.sample_indices]] for fold in folds]
