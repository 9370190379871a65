"""The validated count matrix that the steps for RNA-seq read."""

import numpy as np

from restudy.errors import StepError
from restudy.stats.arrays import Floats, Ints
from restudy.steps.base import Samples


def get_count_matrix(samples: Samples) -> tuple[Floats, Ints]:
    """Return every gene's counts, (samples, genes), and the column index of each feature."""
    source = samples.counts or samples
    if source.values.min(initial=0) < 0:
        raise StepError(f"it needs counts, and got {source.values.min():g}. Give raw counts.")
    if np.array_equal(source.features, samples.features):
        return source.values, np.arange(len(samples.features))
    index_by_gene = {gene: index for index, gene in enumerate(source.features)}
    if derived_features := [name for name in samples.features if name not in index_by_gene]:
        raise StepError(
            f"it needs genes of the count table, and got '{derived_features[0]}'. "
            "Move it before the step that creates new features."
        )
    gene_indices = np.array([index_by_gene[gene] for gene in samples.features], dtype=np.int64)
    return source.values, gene_indices


def compute_library_sizes(counts: Floats) -> Floats:
    """Return each sample's total reads, shape (samples,). Raise StepError if any is 0."""
    library_sizes: Floats = counts.sum(axis=1)
    if empty_count := int((library_sizes == 0).sum()):
        raise StepError(
            f"it needs reads in every sample, and {empty_count} of {len(library_sizes)} have none. "
            "Drop those samples, or filter fewer genes."
        )
    return library_sizes


def validate_integer_counts(counts: Floats) -> None:
    """Raise StepError if any of `counts` is not an integer."""
    if len(non_integers := counts[counts != np.rint(counts)]):
        raise StepError(
            f"it needs integer counts, and got {non_integers[0]:g}. "
            "Give raw counts, not TPM; round estimated counts first."
        )
