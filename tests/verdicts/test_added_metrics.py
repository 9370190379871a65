"""A metric that one new file registers gets claim validation, range checks and verdicts."""

import math
import sys

import numpy as np
import pytest

from restudy.core import metrics
from restudy.core.metrics.registry import get_metrics
from restudy.errors import SpecError
from restudy.manual.reference_page import render_reference_page
from restudy.spec.loader import parse_study
from restudy.spec.schema.claims import Claim
from restudy.verdicts.reproduction.verdict import RerunEvidence, evaluate_claim
from tests.helpers.in_memory_studies import build_spec_text
from tests.helpers.published_values import check_values

MODULE_SOURCE = """
import math
from functools import partial

from restudy.core.metrics.base import Metric

define_metric = partial(Metric, description="For a test.", function=None)
ODDS_RATIO = define_metric(
    name="test_dor", label="odds ratio", value_range=(0, math.inf), scale="log", tolerance=0.2
)
CORRELATION = define_metric(name="test_mcc", label="MCC", value_range=(-1, 1), tolerance=0.05)
LOSS = define_metric(name="test_loss", label="loss", value_range=(0, math.inf), direction="lower")
"""


@pytest.fixture(autouse=True)
def register_metrics(tmp_path, monkeypatch):
    (tmp_path / "added_in_test.py").write_text(MODULE_SOURCE)
    monkeypatch.setattr(metrics, "__path__", [*metrics.__path__, str(tmp_path)])
    get_metrics.cache_clear()
    yield
    sys.modules.pop(f"{metrics.__name__}.added_in_test", None)
    vars(metrics).pop("added_in_test", None)
    get_metrics.cache_clear()


def build_claim(metric_name, published, **options):
    return Claim(id="a", of=f"a.test.test_{metric_name}", published=published, **options)


def evaluate_value(claim, value, depends_on_fit=True):
    return evaluate_claim(claim, RerunEvidence([value], depends_on_fit=depends_on_fit))


def test_spec_can_claim_an_added_metric():
    claims = "claims: [{id: ratio, of: a.test.test_dor, published: 35.2, interval: [8.1, 153]}]"
    text = build_spec_text("[{split: {test: 0.3}}, logistic]", extra_yaml=claims)
    assert [claim.published for claim in parse_study(text).claims] == ["35.2", "8.1", "153"]
    with pytest.raises(SpecError, match="Expected one number for test_dor"):
        parse_study(text.replace("35.2, interval: [8.1, 153]", "high"))


@pytest.mark.parametrize("published", ["45.3", "-45.3"])
def test_value_far_outside_the_range_is_a_spec_error(published):
    with pytest.raises(ValueError, match=f"lies between -1 and 1.*write {published}%"):
        build_claim("mcc", published)


@pytest.mark.parametrize(
    ("metric_name", "published", "expected"),
    [
        ("mcc", "-0.40", None),
        ("mcc", "-1", None),
        ("mcc", "-1.20", "Any MCC lies between -1 and 1, but it is printed as -1.20 (a)."),
        ("mcc", "1.20", "Any MCC lies between -1 and 1, but it is printed as 1.20 (a)."),
        ("dor", "3500", None),
        ("dor", ">100", None),
        ("dor", "-3.5", "Any odds ratio is at least 0, but it is printed as -3.5 (a)."),
    ],
)
def test_range_check_uses_the_value_range(metric_name, published, expected):
    contradictions = check_values(claims=[build_claim(metric_name, published)]).contradictions
    assert [item.message for item in contradictions] == ([expected] if expected else [])


@pytest.mark.parametrize(
    ("metric_name", "published", "value", "expected"),
    [
        ("mcc", "-0.40", -0.45, "reproduced"),
        ("mcc", "-0.40", -0.451, "differs"),
        ("mcc", "-1", -0.6, "differs"),
        ("loss", "2.50", 2.52, "reproduced"),
        ("loss", "2.50", 2.53, "differs"),
        # exp(0.2) = 1.2214, so 100 accepts 81.87 to 122.14.
        ("dor", "100", 122.0, "reproduced"),
        ("dor", "100", 122.2, "differs"),
        ("dor", "100", 81.9, "reproduced"),
        ("dor", "100", 81.8, "differs"),
        ("dor", "0.10", 0.13, "differs"),
        ("dor", "0.10", 0.0, "differs"),
        ("dor", "1", 1.4, "reproduced"),
        ("dor", ">10", 9.9, "differs"),
    ],
)
def test_verdict_uses_the_tolerance_and_scale(metric_name, published, value, expected):
    assert evaluate_value(build_claim(metric_name, published), value).verdict == expected


def test_explicit_tolerance_is_on_the_scale_of_the_metric():
    claim = build_claim("dor", ">10", tolerance=0.5, tolerance_reason="read from a plot")
    verdicts = [evaluate_value(claim, value).verdict for value in (6.0, 6.1, 1000.0)]
    assert verdicts == ["differs", "reproduced", "reproduced"]
    assert evaluate_value(claim, 6.0).tolerance == "±0.5 on the natural log scale"


def test_closed_form_value_must_match_the_printed_digits():
    result = evaluate_value(build_claim("dor", "100"), 102.0, depends_on_fit=False)
    assert (result.verdict, result.margin) == ("differs", pytest.approx(math.log(1.01)))


@pytest.mark.parametrize(("metric_name", "expected"), [("loss", 0.25), ("mcc", 0.75)])
def test_best_of_uses_the_direction(metric_name, expected):
    evidence = RerunEvidence(np.linspace(0, 1, 401).tolist(), is_random=True, depends_on_fit=True)
    result = evaluate_claim(build_claim(metric_name, str(expected), best_of=3), evidence)
    assert (result.verdict, result.obtained) == ("reproduced", pytest.approx(expected, abs=0.002))


def test_reference_lists_an_added_metric():
    row = "| `test_dor` | For a test. | any | higher | ±0.2 on the natural log scale |"
    assert row in render_reference_page()
