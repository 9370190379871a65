"""The result type and the row order that the tests of counts, DESeq2 and edgeR, have in common."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from restudy.stats.arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class CountTestResult:
    """A test of each gene between two groups. Arrays have shape (genes,), with NaN if untested."""

    log2_fold_change: Floats
    p_values: Floats
    adjusted_p_values: Floats
    notes: tuple[str, ...] = ()

    @classmethod
    def from_tested_genes(
        cls, is_tested: Bools, statistics: ArrayLike, notes: tuple[str, ...] = ()
    ) -> CountTestResult:
        """Expand `statistics`, the three array fields, shape (3, tested genes), to all genes."""
        expanded = np.full((3, len(is_tested)), np.nan)
        expanded[:, is_tested] = statistics
        log2_fold_change, p_values, adjusted_p_values = expanded
        return cls(log2_fold_change, p_values, adjusted_p_values, notes)


def argsort_rows_by_group(counts: Floats, groups: Ints) -> Ints:
    """Return the row indices by group, total and maximum, so rounding ignores the input order."""
    return np.lexsort((counts.max(axis=1), counts.sum(axis=1), groups))
