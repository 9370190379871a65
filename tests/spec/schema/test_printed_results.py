from fractions import Fraction

import pytest

from restudy.spec.published_numbers import parse_number
from restudy.spec.schema.claim_groups import ClaimTable, Sum, expand_claims
from restudy.spec.schema.claims import Claim


@pytest.mark.parametrize(
    ("texts", "relation", "value", "unit"),
    [
        (
            ["2.4 × 10−7", "2.4x10^-7", "2·4×10⁻⁷", "P = 2.4E–07", "2.4·10-7", "2,4 * 10^(-7)"],
            "", "2.4e-7", "1e-8",
        ),
        (
            ["P<0.001", "p < .001***", "<0·001", "＜0.001", "adj. p-value < 0,001", "P < 10−3"],
            "<", "0.001", "0.001",
        ),
        (["FDR ⩽ 0.05", "q≤0.05†"], "<=", "0.05", "0.01"),
        (["n = 22 283", "22\u2009283", "N=22,283"], "", "22283", "1"),
        (["HR 1.50", "HR, 1·50", "1,50"], "", "1.5", "0.01"),
        (["10⁻⁵", "10^-5", "1·10⁻⁵"], "", "1e-5", "1e-5"),
        (["0.10", "0·10"], "", "0.1", "0.01"),
        (["about 30%", "≈30 %"], "~", "0.3", "0.01"),
    ],
)  # fmt: skip
def test_journal_notations_give_one_number(texts, relation, value, unit):
    for text in texts:
        number = parse_number(text)
        assert number, text
        expected = (relation, Fraction(value), Fraction(unit))
        assert (number.relation, number.value, number.unit) == expected, text


@pytest.mark.parametrize("text", ["0.10-5", "0.10²", "4²", "2 x 100", "N1", "12 34"])
def test_ambiguous_text_is_no_number(text):
    assert parse_number(text) is None


def test_a_labelled_negative_number_is_truncated_towards_zero():
    assert Fraction("-0.309") in parse_number("r = –0.30").get_value_range()


def expand_claim(address, published):
    claims = expand_claims([Claim(id="a", of=address, published=published)])
    return {claim.of.removeprefix(address): claim.published for claim in claims}


@pytest.mark.parametrize(
    "text",
    [
        "0.84 (95% CI 0.71-0.93)",
        "0.84 (95%CI: 0.71–0.93)",
        "0.84 [0.71, 0.93]",
        "0.84 (0.71,0.93)",
        "0.84; 95% CI, 0.71 to 0.93",
        "0.84, 95% CI [0.71; 0.93]",
    ],
)
def test_a_printed_interval_becomes_claims(text):
    assert expand_claim("m.test.auc", text) == {"": "0.84", ".low": "0.71", ".high": "0.93"}


@pytest.mark.parametrize(
    ("address", "text", "expected"),
    [
        ("cohorts.c.outcome.pCR", "31 (26%)", {"": "31"}),
        ("cohorts.c.outcome.pCR", "31/120 (26%)", {"": "31"}),
        ("cohorts.c.share.er.N", "31 (25.8%)", {"": "25.8%"}),
        ("cohorts.c.count.share.N", "31 (25.8%)", {"": "31"}),
        ("cohorts.c.young.prevalence", "26% (n = 31)", {"": "26%"}),
        ("m.test.tp", "31 (26%)", {"": "31"}),
        ("m.test.ppv", "81% (72–90)", {"": "81%", ".low": "72%", ".high": "90%"}),
        ("m.test.ppv", "81% (0.72–0.90)", {"": "81%", ".low": "0.72", ".high": "0.90"}),
        ("m.test.ppv", "81.2 ± 1.4%", {"": "81.2%", ".sd": "1.4%"}),
        ("m.s.difference", "-0.1 (CI -0.3--0.05)", {"": "-0.1", ".low": "-0.3", ".high": "-0.05"}),
        ("cohorts.c.median.age", "52 (29–80)", {"": "52"}),
        ("cohorts.c.mean.age", "52.1 (SD 9.8)", {"": "52.1", "cohorts.c.sd.age": "9.8"}),
        (
            "m.s.hazard_ratio.high",
            "2.1 (1.2–3.6)",
            {"": "2.1", "m.s.hazard_ratio_low.high": "1.2", "m.s.hazard_ratio_high.high": "3.6"},
        ),
    ],
)
def test_the_address_selects_the_number(address, text, expected):
    assert expand_claim(address, text) == expected


def test_a_printed_fraction_is_kept_for_arithmetic():
    for text in ("79/112 (70.5%)", "70.5% (79/112)"):
        claim = Claim(id="a", of="m.test.sensitivity", published=text)
        assert (claim.published, claim.fraction_counts) == ("70.5%", (79, 112))


def test_tables_and_sums_use_the_same_parser():
    table = ClaimTable(id="t", of="m.test.auc", columns=["c"], rows={"r": ["0·8 (0·7–0·9)"]})
    published_sum = Sum(id="s", total="n = 8", parts={"x": "2 (25·0%)"})
    values = [claim.number.value for claim in expand_claims([], [table], [published_sum])]
    assert values == list(map(Fraction, ["0.8", "0.7", "0.9", "8", "2", "0.25"]))


@pytest.mark.parametrize(
    ("address", "text"),
    [
        ("m.compare.p.A.B", "NS"),
        ("cohorts.c.samples", "forty"),
        ("cohorts.c.mean.age", "52 (10)"),
        ("m.test.auc", "0.8 (90% CI 0.7-0.9)"),
    ],
)
def test_unparsed_text_for_a_number_is_an_error(address, text):
    with pytest.raises(ValueError, match=r"Expected (a|one) number"):
        Claim(id="a", of=address, published=text)


def test_an_interval_given_twice_is_an_error():
    with pytest.raises(ValueError, match="already gives the 'interval'"):
        Claim(id="a", of="m.test.auc", published="0.8 (0.7-0.9)", interval=("0.6", "0.9"))
