"""The steps for RNA-seq counts, against edgeR, DESeq2 and sva."""

import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from restudy.errors import MissingPackageError, StepError
from restudy.stats.expression.tmm import fit_tmm
from restudy.steps.base import Context, Samples
from restudy.steps.preprocessing.count_batch_correction import CombatSeq
from restudy.steps.preprocessing.count_normalization import LogCpm
from restudy.steps.preprocessing.logarithm import Log
from restudy.steps.selection.count_filter import FilterCounts
from restudy.steps.selection.count_tests import Deseq2, Edger
from tests.helpers.required_packages import skip_without_packages
from tests.helpers.simulated_counts import simulate_counts

R_REFERENCE = json.loads((Path(__file__).parents[2] / "oracles" / "counts.json").read_text())
R_COUNTS = np.array(R_REFERENCE["counts"], dtype=float)


def make_count_samples(counts, labels=None, batch=()):
    values = np.array(counts, dtype=float)
    values.flags.writeable = False
    genes = np.array([f"g{index}" for index in range(values.shape[1])], dtype=object)
    columns = {"batch": np.array([str(name) for name in batch], dtype=object)}
    samples = Samples(values, genes, ("no", "yes"), labels, columns, "counts")
    return replace(samples, counts=samples)


def take_genes(samples, genes):
    return replace(samples, values=samples.values[:, genes], features=samples.features[genes])


def select_genes(step, samples):
    selection = step.fit(samples, Context())
    return list(samples.features[selection.ranking[: selection.count]])


def fit_and_transform(step, samples):
    return step.fit(samples, Context()).apply(samples)


@pytest.fixture(scope="module")
def tumours(real_data):
    samples = pd.read_table(real_data / "tcga-brca" / "samples.tsv", index_col=0)
    samples = samples[samples.sample_type == "Primary Tumor"]
    counts = pd.read_table(real_data / "tcga-brca" / "counts.tsv.gz", index_col=0)
    return counts[samples.index].T.astype(float), samples.er_status_by_ihc


@pytest.fixture
def inmoose():
    skip_without_packages(Edger)


@pytest.fixture
def pydeseq2():
    skip_without_packages(Deseq2)


@pytest.mark.parametrize("counts, factors", [("counts", "factors"), ("sparse", "sparse_factors")])
def test_tmm_factors_match_edger(counts, factors):
    assert_allclose(
        fit_tmm(np.array(R_REFERENCE[counts], dtype=float))[1], R_REFERENCE[factors], atol=1e-9
    )


def test_tmm_factors_of_real_tumours_match_edger(tumours):
    assert_allclose(
        fit_tmm(tumours[0].to_numpy())[1], R_REFERENCE["tcga_factors"], rtol=0, atol=1e-6
    )


def test_log_cpm_matches_edger():
    values = fit_and_transform(LogCpm(prior_count=1), make_count_samples(R_COUNTS))
    assert_allclose(values[:, :30], R_REFERENCE["log_cpm"], rtol=0, atol=1e-6)


@given(st.integers(2, 9), st.integers(0, 1000))
def test_log_cpm_ignores_row_order_and_other_applied_samples(row_count, seed):
    counts, _ = simulate_counts(row_count + 3, 40, seed)
    fitted = LogCpm().fit(make_count_samples(counts[:row_count]), Context())
    reversed_fit = LogCpm().fit(make_count_samples(counts[:row_count][::-1]), Context())
    expected = fitted.apply(make_count_samples(counts))
    assert_allclose(reversed_fit.apply(make_count_samples(counts[-1:])), expected[-1:], rtol=1e-12)


def test_selection_and_log_cpm_commute(pydeseq2):
    samples = make_count_samples(*simulate_counts(40, 300))
    logs = replace(samples, values=fit_and_transform(LogCpm(), samples), scale="log2")
    genes = select_genes(Deseq2(), samples)
    assert genes and select_genes(Deseq2(), logs) == genes
    gene_indices = [int(gene[1:]) for gene in genes]
    assert_array_equal(
        fit_and_transform(LogCpm(), take_genes(samples, gene_indices)), logs.values[:, gene_indices]
    )
    assert select_genes(Deseq2(), take_genes(samples, gene_indices[::2])) == genes[::2]


@pytest.mark.parametrize(
    "settings, genes",
    [
        ({"min_fraction": 0.5}, ["g3", "g1"]),
        ({"min_samples": 1}, ["g3", "g1", "g2"]),
        ({"min_samples": 1, "min_cpm": 0, "min_count": 2}, ["g3", "g1", "g2"]),
        ({"min_samples": 1, "min_count": 5}, ["g3", "g2"]),
    ],
)
def test_filter_counts_applies_each_threshold(settings, genes):
    counts = [[1, 2, 0, 1_999_997], [0, 1, 0, 999_999], [0, 0, 9, 999_991]]
    assert select_genes(FilterCounts(**settings), make_count_samples(counts)) == genes


def test_log_raises_low_values_to_the_floor():
    samples = make_count_samples([[-40, 0.5, 7, np.nan]])
    assert_array_equal(fit_and_transform(Log(floor=1), samples), [[1, 1, 3, np.nan]])


def test_log_keeps_missing_values():
    assert_array_equal(
        fit_and_transform(Log(), make_count_samples([[0, 7, np.nan]])), [[0, 3, np.nan]]
    )


def test_deseq2_selects_the_same_genes_as_r_in_real_tumours(pydeseq2, tumours):
    counts, status = tumours
    has_status = status.isin(["Negative", "Positive"])
    samples = make_count_samples(
        counts[has_status], (status[has_status] == "Positive").to_numpy(dtype=np.int64)
    )
    ids = [gene.partition(".")[0] for gene in counts.columns]
    actual = {ids[int(gene[1:])] for gene in select_genes(Deseq2(min_log2_fold_change=1), samples)}
    expected = {f"ENSG{number:011}" for number in R_REFERENCE["tcga_er_genes"]}
    assert len(actual & expected) / len(actual | expected) >= 0.97


def test_deseq2_reports_direction_and_named_genes(pydeseq2):
    counts, labels = simulate_counts(30, 60)
    counts[:, 0], counts[:, 1] = np.where(labels, 8000, 100) + 7 * np.arange(30), 0
    step = Deseq2(min_log2_fold_change=4, report_genes=["g0", "g1", "absent"])
    selection = step.fit(make_count_samples(counts, labels), Context())
    values = selection.learned().values
    assert (values["up"], values["down"], values["top_up"]) == (1, 0, ["g0"])
    assert 4 < values["log2_fold_change.g0"] < 7
    assert values["fdr.g1"] is values["fdr.absent"] is None
    assert sorted(selection.ranking) == list(range(60))
    assert (values["higher"], values["lower"]) == (["g0"], [])
    values = step.fit(make_count_samples(counts, 1 - labels), Context()).learned().values
    assert (values["higher"], values["lower"]) == ([], ["g0"])


def test_deseq2_keeps_at_most_the_top_genes_that_pass(pydeseq2):
    samples = make_count_samples(*simulate_counts(30, 200))
    passing = select_genes(Deseq2(), samples)
    assert len(passing) > 2
    assert select_genes(Deseq2(top=2), samples) == passing[:2]
    assert select_genes(Deseq2(top=200), samples) == passing


@pytest.mark.parametrize(
    "step, modify_samples, message",
    [
        (Deseq2(), lambda s: make_count_samples(s.values + 0.5, s.labels), "integer counts"),
        (Deseq2(), lambda s: make_count_samples(s.values, np.arange(12) // 10), "one has 2"),
        (Deseq2(), lambda s: make_count_samples(s.values * 0 + 5, s.labels), "Poisson"),
        (Deseq2(), lambda s: replace(s, features=s.features + "x"), "got 'g0x'"),
        (LogCpm(), lambda s: make_count_samples(s.values * np.arange(12)[:, None]), "1 of 12"),
        (LogCpm(), lambda s: make_count_samples(-s.values), "raw counts"),
        (LogCpm(), lambda s: replace(s, values=s.values / 2), "would undo"),
        (Log(offset=0), lambda s: make_count_samples([[0.0]]), "raise `offset`"),
    ],
)
def test_invalid_input_raises_an_error(step, modify_samples, message):
    skip_without_packages(step)
    with pytest.raises(StepError, match=message):
        fit_and_transform(step, modify_samples(make_count_samples(*simulate_counts(12, 30))))


@pytest.mark.parametrize(
    "step, package, instructions",
    [
        (Edger(), "inmoose", r"\.\[inmoose\]"),
        (CombatSeq(batch="batch"), "inmoose", r"\.\[inmoose\]"),
        (Deseq2(), "pydeseq2", "Python 3.14"),
    ],
)
def test_error_names_the_missing_package(step, package, instructions, monkeypatch):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(MissingPackageError, match=f"'{step.name}'.*{package}.*{instructions}"):
        step.fit(make_count_samples(*simulate_counts(12, 30)), Context())


def test_edger_matches_r(inmoose):
    from restudy.stats.expression.edger import run_edger

    result, has_reads = (
        run_edger(R_COUNTS, np.array(R_REFERENCE["batch"]) - 1),
        R_COUNTS.any(axis=0),
    )
    changes, p = np.array(R_REFERENCE["edger_log2_fold_change"]), np.array(R_REFERENCE["edger_p"])
    assert_allclose(result.log2_fold_change[has_reads], changes[has_reads], atol=1e-3)
    # inmoose departs further from R on a gene that has no reads in one group.
    has_reads_in_both = R_COUNTS[:5].any(axis=0) & R_COUNTS[5:].any(axis=0)
    assert_allclose(result.p_values[has_reads_in_both], p[has_reads_in_both], rtol=0.01)
    assert_allclose(result.p_values[has_reads], p[has_reads], rtol=0.05)


def test_combat_seq_matches_sva(inmoose):
    adjusted = fit_and_transform(
        CombatSeq(batch="batch"), make_count_samples(R_COUNTS, batch=R_REFERENCE["batch"])
    )
    assert_allclose(adjusted, R_REFERENCE["combat_seq"], atol=1)
    assert (adjusted == R_REFERENCE["combat_seq"]).mean() > 0.99


def test_combat_seq_adjusts_known_batches_per_sample_and_estimates_new_ones(inmoose):
    counts, _ = simulate_counts(30, 60)
    counts[20:, :10] *= 8
    train, new = (
        make_count_samples(counts[:20], batch="ab" * 10),
        make_count_samples(counts[20:], batch="c" * 10),
    )
    step = CombatSeq(unseen="estimate")
    fitted = step.fit(train, Context())
    assert_array_equal(
        fitted.apply(make_count_samples(counts[:1], batch="a")), fitted.apply(train)[:1]
    )
    assert_array_equal(step.one_at_a_time().fit(train, Context()).apply(new), new.values)

    def compute_read_fraction(values):
        return values[:, :10].sum() / values.sum()

    assert compute_read_fraction(new.values) > 2 * compute_read_fraction(train.values)
    assert compute_read_fraction(fitted.apply(new)) == pytest.approx(
        compute_read_fraction(train.values), rel=0.25
    )
