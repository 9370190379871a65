"""Differential expression between two classes, on RNA-seq counts."""

from abc import abstractmethod
from dataclasses import replace

import numpy as np
from pydantic import Field

from restudy.core.tags import StepTags
from restudy.core.target import BINARY_TARGETS
from restudy.errors import StepError
from restudy.stats.arrays import Floats, Ints
from restudy.stats.expression.count_test_result import CountTestResult
from restudy.steps.base import Context, Samples, Selection, Selector
from restudy.steps.counts import compute_library_sizes, get_count_matrix, validate_integer_counts
from restudy.steps.selection.differential_selection import GeneStatistics, select_differential_genes

MIN_CLASS_SIZE = 3
PYDESEQ2_REQUIREMENT = {
    "pydeseq2": "It is installed with restudy on Python 3.14 only, because its dependency h5py has "
    "no build for 3.15. Install restudy in a Python 3.14 environment: uv venv --python 3.14."
}
INMOOSE_REQUIREMENT = {
    "inmoose": "It is optional (GPL). In a clone, on Python 3.14, run: pip install '.[inmoose]'."
}


class _CountTest(Selector):
    scales = ("counts",)
    reads_counts = True

    fdr: float = Field(default=0.05, gt=0, le=1)
    """Keep genes whose Benjamini-Hochberg adjusted p-value is below this."""
    min_log2_fold_change: float = Field(default=0, ge=0)
    """Their absolute log2 fold change, unshrunk, must also be at least this."""
    top: int | None = Field(default=None, ge=1)
    """Keep at most this many of the genes that pass, by p-value. `up` and `down` count all."""
    report_genes: tuple[str, ...] = ()
    """Genes to report as `log2_fold_change.GENE` and `fdr.GENE`, and to list as `higher` or `lower`
    in the positive class, whether or not they are selected."""

    @property
    def uses_labels(self) -> bool:
        return True

    def get_tags(self) -> StepTags:
        return replace(super().get_tags(), targets=BINARY_TARGETS)

    @abstractmethod
    def _test_genes(self, counts: Floats, labels: Ints) -> CountTestResult:
        """Test every gene of `counts`, shape (samples, genes), between the labels 0 and 1."""

    def fit(self, samples: Samples, context: Context) -> Selection:
        self.check_required_packages()
        labels = samples.binary_labels()
        if (class_size := np.bincount(labels, minlength=2).min()) < MIN_CLASS_SIZE:
            raise StepError(
                f"it needs {MIN_CLASS_SIZE} samples of each class, and one has {class_size}. "
                "Fit it on more samples."
            )
        counts, gene_indices = get_count_matrix(samples)
        validate_integer_counts(counts)
        compute_library_sizes(counts)  # Raises for a sample without reads.
        result = self._test_genes(counts, labels)
        statistics = GeneStatistics(
            genes=samples.features,
            log2_fold_changes=result.log2_fold_change[gene_indices],
            p_values=result.p_values[gene_indices],
            adjusted_p_values=result.adjusted_p_values[gene_indices],
        )
        return select_differential_genes(
            statistics,
            fdr=self.fdr,
            min_log2_fold_change=self.min_log2_fold_change,
            max_count=self.top,
            report_genes=self.report_genes,
            notes=result.notes,
        )


class Deseq2(_CountTest):
    """Keeps the genes that differ between two classes by DESeq2's Wald test.

    It tests the counts of every gene that passed the filters, before or after `log_cpm`. It
    requires pydeseq2, which is installed on Python 3.14 and not on 3.15.
    """

    name = "deseq2"
    required_packages = PYDESEQ2_REQUIREMENT
    departure = (
        "DESeq2 runs as pydeseq2 with a compiled back end, not in R; genes close to a "
        "threshold can differ. Independent filtering is optimized for the step's FDR."
    )

    def _test_genes(self, counts: Floats, labels: Ints) -> CountTestResult:
        from restudy.stats.expression.deseq2 import run_deseq2

        result = run_deseq2(counts, labels, self.fdr)
        if np.isnan(result.p_values).all():
            raise StepError(
                "it needs counts that vary more than Poisson noise, and no gene does. "
                "Give raw counts of biological replicates."
            )
        return result


class Edger(_CountTest):
    """Keeps the genes that differ between two classes by edgeR's likelihood ratio test.

    It requires inmoose.
    """

    name = "edger"
    required_packages = INMOOSE_REQUIREMENT
    departure = (
        "edgeR runs as inmoose's port: TMM, Cox-Reid dispersions shrunk towards their common "
        "value with no trend, and a likelihood ratio test, not the quasi-likelihood F-test."
    )

    def _test_genes(self, counts: Floats, labels: Ints) -> CountTestResult:
        from restudy.stats.expression.edger import run_edger

        return run_edger(counts, labels)
