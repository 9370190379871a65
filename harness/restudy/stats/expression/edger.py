"""edgeR's negative binomial models, through the optional package inmoose."""

import warnings

import numpy as np
import pandas as pd
from patsy import dmatrix  # type: ignore[import-untyped]
from scipy.stats import false_discovery_control

from restudy.errors import StepError
from restudy.stats.arrays import Floats, Ints
from restudy.stats.expression.count_test_result import CountTestResult, argsort_rows_by_group
from restudy.stats.expression.tmm import fit_tmm

# inmoose's source has invalid escape sequences.
with warnings.catch_warnings(action="ignore", category=SyntaxWarning):
    from inmoose import edgepy

__all__ = ["edgepy", "estimate_genewise_dispersions", "run_edger"]

MIN_READ_COUNT = 5


def run_edger(counts: Floats, labels: Ints) -> CountTestResult:
    """Run likelihood ratio tests of class 1 against class 0, on `counts` (samples, genes)."""
    row_order, is_expressed = argsort_rows_by_group(counts, labels), counts.sum(axis=0) > 0
    counts = counts[row_order][:, is_expressed]
    _, normalization_factors = fit_tmm(counts)
    offsets = np.log(counts.sum(axis=1) * normalization_factors)
    design = dmatrix("~group", {"group": labels[row_order]})
    dispersions = estimate_genewise_dispersions(counts, design, offsets, prior_df=10)
    table = edgepy.glmLRT(edgepy.glmFit(pd.DataFrame(counts.T), design, dispersions, offsets))
    p_values = np.asarray(table["pvalue"])
    statistics = np.asarray(table["log2FoldChange"]), p_values, false_discovery_control(p_values)
    return CountTestResult.from_tested_genes(is_expressed, statistics)


def estimate_genewise_dispersions(
    counts: Floats, design: Floats, offsets: Floats, prior_df: float
) -> Floats:
    """Return Cox-Reid estimates, shrunk towards the common dispersion with the weight `prior_df`.

    `counts` has shape (samples, genes), and `offsets` are the natural logs of the library sizes.
    """
    if (max_read_count := counts.sum(axis=0).max()) < MIN_READ_COUNT:
        raise StepError(
            f"estimating dispersions needs a gene with {MIN_READ_COUNT} reads, and the maximum is "
            f"{max_read_count:g}. Use the complete count table."
        )
    # Without this argument, inmoose would interpret `offsets` as library sizes.
    abundances = edgepy.aveLogCPM(counts.T, offset=offsets)
    model = {"design": design, "offset": offsets, "AveLogCPM": abundances}
    common_dispersion = edgepy.estimateGLMCommonDisp(counts.T, **model)
    dispersions = edgepy.estimateGLMTagwiseDisp(
        counts.T, common_dispersion, prior_df=prior_df, trend=False, **model
    )
    return np.asarray(dispersions)
