import math
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import norm

from restudy.spec.schema.claims import Claim
from restudy.verdicts.reproduction.caveats import Caveat
from restudy.verdicts.reproduction.seed_distribution import summarize_seeds
from restudy.verdicts.reproduction.verdict import RerunEvidence, evaluate_claim

PARTIAL = Caveat("partial", "12,634 of the genes")


def build_seed_values(count, mean=0.70, sd=0.05):
    """Return evenly spaced quantiles of a normal distribution."""
    return list(norm.ppf((np.arange(count) + 0.5) / count, mean, sd))


def evaluate_values(
    published, values, of="m.test.auc", caveats=(), depends_on_fit=True, genes=None, **options
):
    claim = Claim(id="a", of=of, published=published, **options)
    evidence = RerunEvidence(
        values, is_random=len(values) > 1, depends_on_fit=depends_on_fit, caveats=caveats
    )
    return evaluate_claim(claim, evidence, genes)


@pytest.mark.parametrize(
    ("published", "caveats", "verdict", "is_qualified"),
    [
        ("0.715", (), "reproduced", False),
        ("71.5%", [PARTIAL], "reproduced", True),
        ("0.756", (), "compatible", False),
        ("0.756", [PARTIAL], "compatible", True),
        ("0.85", (), "differs", False),
        ("0.85", [PARTIAL], "inconclusive", False),
        (">0.68", (), "reproduced", False),
        (">0.75", (), "compatible", False),
        (">0.85", (), "differs", False),
        ("1", (), "differs", False),
    ],
)
def test_verdicts_on_a_random_score(published, caveats, verdict, is_qualified):
    result = evaluate_values(published, build_seed_values(100), caveats=caveats)
    assert (result.verdict, result.qualified) == (verdict, is_qualified)
    assert result.obtained == pytest.approx(0.70)
    assert result.doubts == [caveat.text for caveat in caveats]


@pytest.mark.parametrize(
    ("of", "published", "value", "depends_on_fit", "verdict"),
    [
        ("m.test.auc", "0.70", 0.72, True, "reproduced"),
        ("m.test.auc", "0.70", 0.721, True, "differs"),
        ("m.test.auc", "0.8", 0.88, True, "differs"),
        ("m.all.ppv", "56.3%", 9 / 16, False, "reproduced"),
        ("m.all.ppv", "56.2%", 9 / 16, False, "reproduced"),
        ("m.all.ppv", "56.4%", 9 / 16, False, "differs"),
        ("m.all.tp", "79", 79, True, "reproduced"),
        ("m.all.tp", "79", 80, True, "differs"),
        ("cohorts.c.median.age", "49", 49.5, False, "reproduced"),
        ("m.cox.p", "6.5e-06", 6.53e-06, True, "reproduced"),
        ("m.cox.p", "6.5e-06", 0.01, True, "differs"),
        ("m.cox.p", "<0.0001", 1e-9, True, "reproduced"),
        ("m.cox.p", "<0.0001", 0.01, True, "differs"),
        ("m.all.ppv", "NA", math.nan, True, "reproduced"),
        ("m.all.ppv", "0.5", None, True, "differs"),
        ("m.tune.kernel", "RBF", "rbf", True, "reproduced"),
        ("m.tune.kernel", "RBF", "linear", True, "differs"),
    ],
)
def test_tolerance_depends_on_the_kind_of_value(of, published, value, depends_on_fit, verdict):
    assert evaluate_values(published, [value], of, depends_on_fit=depends_on_fit).verdict == verdict


@pytest.mark.parametrize(
    ("kind", "match_verdict", "is_qualified", "miss_verdict"),
    [
        ("assumed", "reproduced", True, "inconclusive"),
        ("absent_samples", "reproduced", True, "inconclusive"),
        ("unmapped_names", "reproduced", True, "inconclusive"),
        ("effort", "reproduced", True, "inconclusive"),
        ("absent_features", "reproduced", True, "inconclusive"),
        ("substituted", "inconclusive", False, "inconclusive"),
        ("empty_selection", "inconclusive", False, "differs"),
    ],
)
def test_the_effect_of_a_caveat_follows_its_kind(kind, match_verdict, is_qualified, miss_verdict):
    match, miss = (
        evaluate_values(published, build_seed_values(40), caveats=[Caveat(kind, "text")])
        for published in ("0.70", "0.95")
    )
    assert (match.verdict, match.qualified) == (match_verdict, is_qualified)
    assert miss.verdict == miss_verdict
    assert match.inconclusive_causes == [kind]
    assert miss.inconclusive_causes == [kind] * (miss_verdict == "inconclusive")


def test_a_miss_on_few_seeds_lists_every_cause():
    result = evaluate_values("0.10", build_seed_values(5), caveats=[Caveat("effort", "text")])
    assert result.inconclusive_causes == ["seeds", "effort"]


@pytest.mark.parametrize(
    ("of", "published", "low", "high", "verdict"),
    [
        ("m.test.auc", "0.10", 0, 1, "inconclusive"),
        ("m.test.auc", "0.50", 0, 1, "inconclusive"),
        ("m.test.auc", "0.05", 0.4, 1, "differs"),
        ("m.test.auc", "0.90", 0.6, 1, "compatible"),
        ("m.cox.p", "0.04", 0, 0.9, "inconclusive"),
        ("m.groups.p.low.high", ">=0.05", 0, 0.9, "inconclusive"),
        ("m.cox.p", ">=0.05", 0.2, 0.9, "reproduced"),
        ("m.cox.hazard_ratio", "1.9", 1, 2, "compatible"),
    ],
)
def test_seeds_that_cover_most_answers_confirm_nothing(of, published, low, high, verdict):
    assert evaluate_values(published, list(np.linspace(low, high, 40)), of).verdict == verdict


def test_a_tolerance_that_accepts_every_value_confirms_nothing():
    result = evaluate_values("0.5", [0.9], tolerance=0.5, tolerance_reason="wide")
    assert result.inconclusive_causes == ["spread"]


def test_a_percentile_needs_forty_seeds():
    too_few, enough = (
        evaluate_values("0.75", build_seed_values(39)),
        evaluate_values("0.75", build_seed_values(40)),
    )
    assert (too_few.verdict, too_few.percentile) == ("inconclusive", None)
    assert enough.verdict == "compatible"
    assert enough.percentile == pytest.approx(100 * norm.cdf(1), abs=2)


def test_mean_is_compared_with_the_distribution_of_means():
    assert evaluate_values("0.75", build_seed_values(100), mean_of=2).verdict == "compatible"
    assert evaluate_values("0.75", build_seed_values(100), mean_of=50).verdict == "differs"


def test_best_is_compared_with_the_distribution_of_bests():
    result = evaluate_values("0.74", build_seed_values(400), best_of=3)
    assert result.obtained == pytest.approx(0.70 + 0.05 * 3 / (2 * math.sqrt(math.pi)), abs=0.001)
    assert (result.verdict, result.statistic) == ("reproduced", "best of 3")
    assert (
        evaluate_values("0.26", build_seed_values(400, 0.3), "m.test.error", best_of=3).verdict
        == "reproduced"
    )
    assert evaluate_values("0.95", build_seed_values(400), best_of=3).verdict == "differs"
    assert evaluate_values("0.95", build_seed_values(100), best_of=20).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("of", "sign"), [("m.cox.p", -1), ("m.test.brier", -1), ("m.test.fn", -1), ("m.cox.z", 1)]
)
def test_best_follows_the_direction_of_the_quantity(of, sign):
    result = evaluate_values("0.30", build_seed_values(400, 0.3), of, best_of=3)
    assert result.obtained == pytest.approx(0.3 + sign * 0.0423, abs=0.001)


def test_undefined_seeds_are_counted_and_shown():
    result = evaluate_values("0.70", [*build_seed_values(40), *[None] * 60])
    assert (result.verdict, result.inconclusive_causes) == ("inconclusive", ["undefined"])
    assert "undefined on 60 of 100 seeds" in result.reason
    assert result.spread.values.count(None) == 60


def test_gene_lists_are_compared_by_overlap():
    panel = ["A", "B", "C", "D", "E"]

    def evaluate_lists(values, **options):
        return evaluate_values(panel, values, "m.s.features", **options)

    assert evaluate_lists([["A", "B", "C", "D", "X"]]).verdict == "reproduced"
    assert evaluate_lists([["A", "B", "X"]]).overlap == 0.4
    all_genes = panel + [f"G{i}" for i in range(500)]
    assert evaluate_lists([all_genes]).verdict == "differs"
    assert evaluate_lists([all_genes], among=True).verdict == "reproduced"
    assert evaluate_lists([panel] * 5 + [[]] * 45).verdict == "inconclusive"
    assert evaluate_lists([panel] * 45 + [[]] * 5).verdict == "reproduced"
    assert (
        evaluate_lists([[*panel[:4], "X"]] * 5 + [[*panel[:3], "X"]] * 45).verdict == "compatible"
    )
    assert evaluate_values(["HLA-A"], [["hla.a"]], "m.s.features").verdict == "reproduced"
    genes = SimpleNamespace(get_official_symbol={"OLD": "NEW"}.get)
    assert evaluate_lists([["NEW", *panel[1:]]], read_as={"A": "OLD"}, genes=genes).overlap == 1


def test_explicit_tolerance_is_applied_and_reported():
    result = evaluate_values("0.75", [0.70], tolerance=0.05, tolerance_reason="read from a plot")
    assert (result.verdict, result.tolerance) == ("reproduced", "±0.05")
    assert result.tolerance_reason == "read from a plot"


def test_claim_without_a_rerun_is_not_checked():
    private = evaluate_values("0.70", [0.70], not_checked="private")
    assert (private.verdict, private.reason, private.obtained) == ("not_checked", "private", None)
    claim = Claim(id="a", of="m.test.auc", published="0.7")
    assert evaluate_claim(claim, RerunEvidence(skip_reason="no file")).reason == "no file"


def test_summarize_seeds_returns_the_standard_error():
    result = summarize_seeds([1, 3, None, math.nan])
    assert (result.mean, result.error, result.values) == (2, 1, [1, 3, None, None])
    assert summarize_seeds([0.5]).error is None
