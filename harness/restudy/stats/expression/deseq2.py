"""DESeq2 for two groups: pydeseq2, with its per-gene work compiled or vectorised."""

import warnings

import numpy as np
import pandas as pd

from restudy.stats.arrays import Floats, Ints
from restudy.stats.expression.count_test_result import CountTestResult, argsort_rows_by_group
from restudy.stats.expression.pydeseq2_backend import TwoGroupInference, to_gene_major
from restudy.stats.kernels.negative_binomial import compute_cooks_distances

with warnings.catch_warnings():  # Importing pydeseq2.dds disables FutureWarning process-wide.
    from pydeseq2.dds import DeseqDataSet
    from pydeseq2.ds import DeseqStats

MIN_ROBUST_DISPERSION = 0.04
MAX_TREND_ITERATIONS = 11
LOCAL_TREND_SPAN = 0.7
"""The fraction of genes in each neighbourhood of the local regression, as in locfit."""
TREND_NOTES = {
    "local": "The parametric dispersion trend does not fit, so a local regression replaces it.",
    "mean": "No trend fits the dispersions, so they are shrunk towards their mean.",
}


def run_deseq2(counts: Floats, labels: Ints, fdr: float) -> CountTestResult:
    """Run Wald tests of class 1 against class 0, on integer `counts` of shape (samples, genes).

    Each class needs three samples. `fdr` is the target of independent filtering.
    """
    row_order, is_expressed = argsort_rows_by_group(counts, labels), counts.sum(axis=0) > 0
    integer_counts = to_gene_major(counts.astype(np.int64)[row_order])[is_expressed].T
    has_gene_without_zeros = integer_counts.all(axis=0).any()
    inference = TwoGroupInference(reference_sample_count=int((labels == 0).sum()))
    design = pd.DataFrame(
        {"intercept": 1.0, "group": labels[row_order].astype(float)}, index=row_order.astype(str)
    )
    gene_names = np.flatnonzero(is_expressed).astype(str)
    # Counts with no overdispersed gene give NaN p-values, which the step reports as an error.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        data = _TwoGroupDataSet(
            counts=pd.DataFrame(integer_counts, design.index, gene_names, copy=False),
            metadata=design[[]],
            design=design,
            size_factors_fit_type="ratio" if has_gene_without_zeros else "poscounts",
            inference=inference,
            quiet=True,
            low_memory=True,
        )
        data.deseq2()
        tests = DeseqStats(data, np.array([0.0, 1.0]), alpha=fdr, inference=inference, quiet=True)
        tests.summary()

    statistics = tests.results_df[["log2FoldChange", "pvalue", "padj"]].to_numpy().T
    notes = []
    if not has_gene_without_zeros:
        notes.append("Every gene has a zero, so size factors come from the positive counts.")
    if data.fit_type in TREND_NOTES:
        notes.append(TREND_NOTES[data.fit_type])
    return CountTestResult.from_tested_genes(is_expressed, statistics, tuple(notes))


class _TwoGroupDataSet(DeseqDataSet):  # type: ignore[misc]
    """Overrides the slow stages that `Inference` does not cover. No gene may be all zero."""

    def fit_dispersion_trend(self, vst: bool = False) -> None:
        """Fit the parametric trend, or else a local regression as R does, or else the mean."""
        all_means = self.layers["normed_counts"].mean(axis=0)
        dispersions = self.var["genewise_dispersions"].to_numpy()
        is_usable = dispersions > 100 * self.min_disp
        means = all_means[is_usable]
        coefficients = self._fit_trend_coefficients(means, dispersions[is_usable])
        if coefficients is None:
            self.fit_type = "local" if _supports_local_regression(means) else "mean"
            super().fit_dispersion_trend(vst)
            return
        self.uns["disp_function_type"] = "parametric"
        self.uns["trend_coeffs"] = {"a0": coefficients[0], "a1": coefficients[1]}
        self.var["fitted_dispersions"] = self.disp_function(all_means)

    def _fit_trend_coefficients(self, means: Floats, dispersions: Floats) -> Floats | None:
        """Return a0 and a1 of the gamma regression `a0 + a1 / mean`; None where R's fit fails."""
        previous = np.array([0.1, 1.0])
        for _ in range(MAX_TREND_ITERATIONS):
            ratios = dispersions / (previous[0] + previous[1] / means)
            is_inlier = (ratios > 1e-4) & (ratios < 15)
            if is_inlier.sum() < len(previous):
                return None
            coefficients, _, has_converged = self.inference.dispersion_trend_gamma_glm(
                pd.Series(1 / means[is_inlier]), pd.Series(dispersions[is_inlier])
            )
            if not (coefficients > 1e-10).all():
                return None
            if has_converged and (np.log(coefficients / previous) ** 2).sum() < 1e-6:
                return np.asarray(coefficients)
            previous = coefficients
        return None

    def fit_LFC(self) -> None:
        """Fit the coefficients, and compute Cook's distances from the means and leverages."""
        coefficients, means, leverages, _ = self.inference.irls(
            self.X,
            self.obs["size_factors"].to_numpy(),
            self.var["dispersions"].to_numpy(),
            self.min_mu,
        )
        self.varm["LFC"] = pd.DataFrame(coefficients, self.var_names, self.design.columns)
        normalized = self.layers["normed_counts"].T
        group_counts = [normalized[:, group] for group in self.inference.group_slices]
        variance = np.maximum(*map(_compute_trimmed_variances, group_counts))
        mean = normalized.mean(axis=1)
        self.layers["cooks"] = compute_cooks_distances(
            to_gene_major(self.X),
            to_gene_major(means),
            to_gene_major(leverages),
            np.maximum((variance - mean) / mean**2, MIN_ROBUST_DISPERSION),
        ).T

    def calculate_cooks(self) -> None:
        """Do nothing: `fit_LFC` has computed the distances."""


def _supports_local_regression(means: Floats) -> bool:
    """Return whether every neighbourhood has the three distinct `means` that a quadratic needs."""
    tie_counts = np.sort(np.unique_counts(means).counts)
    # The farthest neighbours have weight 0, so three distinct values must not fill a neighbourhood.
    return bool(int(LOCAL_TREND_SPAN * len(means)) > tie_counts[-3:].sum())


def _compute_trimmed_variances(values: Floats) -> Floats:
    """Return DESeq2's trimmed variance of each row of `values`, shape (genes, samples)."""
    sample_count = values.shape[1]
    if sample_count >= 24:
        trim_count, consistency_factor = sample_count // 8, 1.51
    elif sample_count >= 4:
        trim_count, consistency_factor = sample_count // 4, 1.86
    else:
        trim_count, consistency_factor = sample_count // 3, 2.04
    untrimmed = slice(trim_count, sample_count - trim_count)
    deviations = np.sort(values, axis=1)
    deviations -= deviations[:, untrimmed].mean(axis=1, keepdims=True)
    squares = np.square(deviations, out=deviations)
    squares.sort(axis=1)
    variances: Floats = consistency_factor * squares[:, untrimmed].mean(axis=1)
    return variances
