from fractions import Fraction

import pytest

from restudy.spec.published_numbers import parse_number
from restudy.spec.schema.claim_groups import ClaimTable, Sum, expand_claims
from restudy.spec.schema.claims import Claim


@pytest.mark.parametrize(
    ("text", "value", "unit"),
    [
        ("0.70", "0.7", "0.01"),
        (".5", "0.5", "0.1"),
        ("80.7 %", "0.807", "0.001"),
        ("22,283", "22283", "1"),
        ("6.5e-06", "0.0000065", "0.0000001"),
        ("−0.30", "-0.3", "0.01"),
        ("≤ 0.05", "0.05", "0.01"),
    ],
)
def test_parse_number_preserves_precision(text, value, unit):
    number = parse_number(text)
    assert (number.value, number.unit) == (Fraction(value), Fraction(unit))


@pytest.mark.parametrize(
    "text",
    ["", "%", "1,2,3", "P53", "10-12", "grade 2", "7:3", "80/20", "nan", "1e999999999", "9" * 5000],
)
def test_parse_number_returns_none_for_other_text(text):
    assert parse_number(text) is None


@pytest.mark.parametrize(
    ("text", "inside", "outside"),
    [
        ("0.70", ["0.695", "0.7099"], ["0.6949", "0.71"]),
        ("-0.70", ["-0.695", "-0.7099"], ["-0.6949", "-0.71"]),
        ("<0.05", ["0", "0.0499"], ["0.05"]),
        (">=0.05", ["0.05", "1"], ["0.0499"]),
    ],
)
def test_value_range_contains_values_that_round_or_truncate_to_the_number(text, inside, outside):
    allowed = parse_number(text).get_value_range()
    assert all(Fraction(value) in allowed for value in inside)
    assert not any(Fraction(value) in allowed for value in outside)


def test_padding_and_omitted_zeros_change_the_precision():
    def get_unit(published, **options):
        return Claim(id="a", of="m.test.ppv", published=published, **options).number.unit

    assert get_unit("70.50%", padding=1) == Fraction("0.001")
    assert get_unit("0.8", decimals=3) == Fraction("0.001")
    assert get_unit("1") == Fraction("0.01")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"of": ""}, "needs 'of'"),
        ({"tolerance": 0.1}, "tolerance_reason"),
        ({"mean_of": 5, "best_of": 5}, "not both"),
        ({"published": "75.6"}, "write 75.6%"),
        ({"published": "0.7 or 0.8"}, "Expected one number"),
        ({"published": "0.75", "padding": 1}, "trailing zeros"),
        ({"fraction": "3/0"}, "79/112"),
        ({"interval": ["0.6", "high"]}, "got 'high'"),
        ({"of": "m.s.features", "published": ["TP53"], "read_as": {"TP35": "X"}}, "mean 'TP53'"),
    ],
)
def test_invalid_claim_raises_with_a_remedy(options, message):
    with pytest.raises(ValueError, match=message):
        Claim(**{"id": "a", "of": "m.test.auc", "published": "0.7"} | options)


def test_expand_claims_returns_one_claim_per_published_value():
    claim = Claim(id="a", of="m.test.auc", published="0.7", interval=("0.6", "0.8"))
    table = ClaimTable(
        id="t",
        source="Table 2",
        of="{row}.cv.{column}",
        stand_in="other-{row}.cv.{column}",
        columns=["auc", "f1"],
        rows={"svm": ["0.60 ± 0.04", "-"]},
        labels={"svm": "SVM"},
    )
    published_sum = Sum(id="s", total="10", parts={"x": "3 (30%)"}, of="cohorts.c.outcome.{part}")
    claims = {item.id: item for item in expand_claims([claim], [table], [published_sum])}
    assert {item.id: (item.of, item.published) for item in claims.values()} == {
        "a": ("m.test.auc", "0.7"),
        "a-low": ("m.test.auc.low", "0.6"),
        "a-high": ("m.test.auc.high", "0.8"),
        "t-svm-auc": ("svm.cv.auc", "0.60"),
        "t-svm-auc-sd": ("svm.cv.auc.sd", "0.04"),
        "s-total": ("", "10"),
        "s-x": ("cohorts.c.outcome.x", "3"),
        "s-x-percent": ("", "30%"),
    }
    assert claims["t-svm-auc"].source == "Table 2, SVM, auc"
    assert claims["t-svm-auc"].stand_in == "other-svm.cv.auc"
    assert claims["s-total"].not_checked


def test_invalid_tables_and_sums_raise():
    claim = Claim(id="patients", of="cohorts.c.samples", published="10")
    with pytest.raises(ValueError, match="1 cells for 2 columns"):
        ClaimTable(id="t", of="m.test.{column}", columns=["auc", "f1"], rows={"a": ["0.7"]})
    with pytest.raises(ValueError, match="the same address"):
        ClaimTable(id="t", of="m.test.auc", columns=["a", "b"], rows={"a": ["0.7", "0.8"]})
    with pytest.raises(ValueError, match="2 claims have the id"):
        expand_claims([claim, claim])
    with pytest.raises(ValueError, match="Did you mean 'patients'"):
        expand_claims([claim], [], [Sum(id="s", total="patient", parts={"a": "1"})])
    with pytest.raises(ValueError, match="adds counts"):
        expand_claims([], [], [Sum(id="s", total="1.5", parts={"a": "1"})])
