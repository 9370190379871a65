"""RNA-seq steps on 218 samples x 20,000 genes. The DESeq2 peers take a minute or so each."""

import numpy as np
import pytest

from benchmarks.peers import compare_with_peers, measure_cpu_seconds, measure_r_seconds
from restudy.stats.expression.tmm import fit_tmm
from restudy.steps.base import Context, Samples
from restudy.steps.selection.count_tests import Deseq2
from tests.helpers.pydeseq2_reference import run_pydeseq2
from tests.helpers.simulated_counts import simulate_counts


@pytest.fixture(scope="module")
def samples():
    counts, labels = simulate_counts(218, 20_000)
    genes = np.arange(counts.shape[1]).astype(str).astype(object)
    return Samples(counts, genes, ("no", "yes"), labels, scale="counts")


def select_genes(samples):
    selection = Deseq2(min_log2_fold_change=1).fit(samples, Context())
    return set(selection.ranking[: selection.count])


def test_tmm_against_rnanorm(benchmark, samples):
    tmm = pytest.importorskip("rnanorm").TMM()
    peer_seconds = {"rnanorm": measure_cpu_seconds(lambda: tmm.fit(samples.values))}
    compare_with_peers(benchmark, lambda: fit_tmm(samples.values), peer_seconds)


def test_tmm_against_edger(benchmark, samples):
    peer_seconds = {
        "edgeR": measure_r_seconds("calcNormFactors(x)", packages=["edgeR"], x=samples.values.T)
    }
    compare_with_peers(benchmark, lambda: fit_tmm(samples.values), peer_seconds)


def test_deseq2_against_pydeseq2(benchmark, samples):
    tables = []
    seconds = measure_cpu_seconds(
        lambda: tables.append(run_pydeseq2(samples.values, samples.labels)), 1
    )
    compare_with_peers(benchmark, lambda: select_genes(samples), {"pydeseq2": seconds})
    expected = set(np.flatnonzero(tables[0].eval("padj < 0.05 and abs(log2FoldChange) >= 1")))
    selected = select_genes(samples)
    assert len(selected & expected) / len(selected | expected) >= 0.99


def test_deseq2_against_r(benchmark, samples):
    code = "results(DESeq(DESeqDataSetFromMatrix(x, data.frame(g = factor(y)), ~g)))"
    seconds = measure_r_seconds(
        code, packages=["DESeq2"], round_count=1, x=samples.values.T, y=samples.labels
    )
    compare_with_peers(benchmark, lambda: select_genes(samples), {"DESeq2": seconds})
