"""Removal of the genes that have too few reads."""

import numpy as np
from pydantic import Field

from restudy.steps.base import Context, Samples, Selection, Selector
from restudy.steps.counts import compute_library_sizes, get_count_matrix


class FilterCounts(Selector):
    """Keeps the genes that are expressed in enough samples, without reading labels."""

    name = "filter_counts"
    leak = "preprocessing"
    scales = ("counts",)
    reads_counts = True

    min_cpm: float = Field(default=1, ge=0)
    """A gene is expressed in a sample that has at least this many counts per million."""
    min_count: float = Field(default=0, ge=0)
    """To be expressed, a gene must also have at least this many reads."""
    min_fraction: float = Field(default=0.1, ge=0, le=1)
    """The minimum fraction of samples in which a gene is expressed."""
    min_samples: int | None = Field(default=None, ge=1)
    """The minimum number of such samples; it replaces `min_fraction`."""

    def fit(self, samples: Samples, context: Context) -> Selection:
        counts, gene_indices = get_count_matrix(samples)
        thresholds = np.maximum(self.min_cpm * compute_library_sizes(counts) / 1e6, self.min_count)
        expressed_counts = (counts >= thresholds[:, None]).sum(axis=0)[gene_indices]
        if self.min_samples is None:
            is_selected = expressed_counts / len(counts) >= self.min_fraction
        else:
            is_selected = expressed_counts >= self.min_samples
        return Selection(np.argsort(-expressed_counts, kind="stable"), int(is_selected.sum()))
