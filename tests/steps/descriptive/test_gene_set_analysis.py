"""Over-representation and gene set enrichment analysis."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import fisher_exact
from statsmodels.stats.multitest import multipletests

from restudy.errors import StepError
from restudy.steps.base import GENE_INFO, Context
from restudy.steps.descriptive.gene_set_analysis import Enrichment, Gsea
from tests.helpers.descriptive_inputs import make_samples


def list_genes(*range_arguments):
    return [f"G{index}" for index in range(*range_arguments)]


SETS = {
    "Rising (GO:0000001)": list_genes(20),
    "Falling R-HSA-2": list_genes(20, 40),
    "Mixed": list_genes(5, 200, 10),
    "Flat": list_genes(100, 120),
}
GENE_ALIASES = SimpleNamespace(
    match_names=lambda names, available: {"OLD": "G0"} if "OLD" in names else {}
)
CONTEXT = Context(references={"sets": SETS, "again": SETS, GENE_INFO: GENE_ALIASES})
SHIFT = np.repeat([3, -3, 0], [20, 20, 160])
VALUES = np.random.default_rng(0).normal(size=(30, 200)) + np.outer(np.arange(30) % 2, SHIFT)
SAMPLES = make_samples(VALUES, site="ab" * 15)


def run_enrichment(samples=SAMPLES, **settings):
    return Enrichment(**{"gene_sets": "sets"} | settings).describe(samples, CONTEXT).values


def test_over_representation_is_fishers_test_adjusted_over_overlapping_sets():
    values = run_enrichment(
        genes=["OLD", *list_genes(1, 8), "UNKNOWN"],
        terms={"a": "rising", "b": "Mixed", "c": "Flat"},
    )
    tests = [fisher_exact([[k, 9 - k], [20 - k, 19971 + k]], "greater") for k in (8, 1)]
    adjusted = multipletests([test.pvalue for test in tests], method="fdr_bh")[1]
    for label, (odds, p), fdr in zip("ab", tests, adjusted, strict=True):
        actual = [values[f"{key}.{label}"] for key in ("p", "fdr", "odds_ratio", "combined_score")]
        np.testing.assert_allclose(actual, [p, fdr, odds, -np.log(p) * odds])
    assert (values["p.c"], values["combined_score.c"]) == (1, 0)
    assert values["significant"] == ["Rising (GO:0000001)", "Mixed"]
    assert [values[f"enriched_terms.{gene}"] for gene in ("G5", "OLD", "UNKNOWN")] == [2, 1, 0]


def test_direction_follows_the_named_group():
    shifted = make_samples(VALUES[:, :40], site="ab" * 15)
    assert run_enrichment(shifted, direction="up")["significant"][0].startswith("Rising")
    assert run_enrichment(shifted, direction="down")["significant"][0].startswith("Falling")
    assert run_enrichment(shifted, direction="up", by="site", level="a") == run_enrichment(
        shifted, direction="down"
    )
    assert run_enrichment(direction="up", genes=["OLD", "G20"])["genes"] == 1


def test_no_genes_give_no_p_value():
    values = run_enrichment(make_samples(VALUES[:, :0]), terms={"a": "Flat"}, direction="up")
    assert (values["p.a"], values["significant"]) == (None, [])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"terms": {"a": "Flatt"}}, "Did you mean 'Flat'"),
        ({"terms": {"a": "Flat"}, "gene_sets": ["sets", "again"]}, "'again/Flat' or 'sets/Flat'"),
        ({"background": 100}, "background of 100"),
        ({"direction": "up", "by": "site"}, "Set `level` to one of: a, b"),
    ],
)
def test_ambiguous_settings_raise_an_error(settings, message):
    with pytest.raises(StepError, match=message):
        run_enrichment(**settings)


def test_gsea_detects_planted_sets_deterministically_without_printing(capfd):
    samples = make_samples(np.c_[VALUES, np.ones((30, 2)), np.full(30, np.nan)])
    step = Gsea(gene_sets="sets", permutations=200)
    values = step.describe(samples, CONTEXT).values
    assert (values["up"], values["down"]) == (["Rising (GO:0000001)"], ["Falling R-HSA-2"])
    assert step.describe(samples, CONTEXT).values == values
    assert capfd.readouterr() == ("", "")

    differences = np.r_[VALUES[1::2].mean(axis=0) - VALUES[::2].mean(axis=0), 0, 0]
    order = np.argsort(-differences)
    is_member = np.isin(order, range(5, 200, 10))
    increments = np.abs(differences[order]) * is_member
    running_sum = np.cumsum(increments / increments.sum() - ~is_member / (~is_member).sum())
    assert values["es.Mixed"] == pytest.approx(running_sum[np.abs(running_sum).argmax()])


@pytest.mark.parametrize(
    "samples",
    [
        make_samples(VALUES[:, :0]),
        make_samples(np.ones((30, 200))),
        make_samples(VALUES, labels=[0] * 30),
    ],
)
def test_gsea_without_a_ranking_gives_no_values(samples):
    report = Gsea(gene_sets="sets", terms={"a": "Flat"}).describe(samples, CONTEXT)
    assert (report.values["up"], report.values["nes.a"]) == (None, None)
    assert report.notes
