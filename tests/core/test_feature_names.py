import pytest

from restudy.core.feature_names import match_feature_names


@pytest.mark.parametrize(
    ("requested", "available", "expected"),
    [
        (["NKX2-1", "1007_s_at"], ["X1007_s_at", "NKX2.1"], ["NKX2.1", "X1007_s_at"]),
        (["NKX2.1", "Esr1"], ["NKX2-1", "ESR1"], ["NKX2-1", "ESR1"]),
        (["a", "A"], ["A", "b"], [None, "A"]),
        (["CD4+"], ["CD4-"], [None]),
        (["CD4."], ["CD4+", "CD4-"], [None]),
        (["CD4+", "CD4-"], ["CD4."], [None, None]),
    ],
)
def test_names_match_across_spellings_unless_ambiguous(requested, available, expected):
    assert list(map(match_feature_names(requested, available).get, requested)) == expected


JOINED_NAMES = [
    "NKX2-1|7080",
    "7080|NKX2-1",
    "NKX2-1 (7080)",
    "ENSG00000136352.7_NKX2-1",
    "ENSG00000136352.15_6|NKX2-1",
    "NKX2-1_ENSG00000136352",
    "NKX2-1 (ENSG00000136352.7)",
    "ENSG00000136352:NKX2-1",
]


@pytest.mark.parametrize("joined_name", JOINED_NAMES)
@pytest.mark.parametrize("symbol", ["NKX2-1", "Nkx2-1", "NKX2.1"])
def test_a_joined_name_matches_its_symbol(joined_name, symbol):
    assert match_feature_names([symbol], ["NKX2-2|4821", joined_name]) == {symbol: joined_name}
    assert match_feature_names([joined_name], ["NKX2-2", symbol]) == {joined_name: symbol}


@pytest.mark.parametrize(
    ("requested", "available"),
    [
        ("ENSG00000136352", "ENSG00000136352.15_6"),
        ("ENSG00000136352.3", "ENSG00000136352.7_NKX2-1"),
        ("ENSG00000136352", "ENSG00000136352_at"),
        ("TITF1|7080", "NKX2-1|7080"),
        ("7080", "?|7080"),
    ],
)
def test_names_match_by_a_common_id(requested, available):
    assert match_feature_names([requested], [available, "x"]) == {requested: available}


@pytest.mark.parametrize(
    ("requested", "available"),
    [("A|1", ["A|2"]), ("A", ["A|1", "A|2"]), ("?|1", ["?|2"]), ("1053", ["1053_at"])],
)
def test_conflicting_or_competing_ids_do_not_match(requested, available):
    assert match_feature_names([requested], available) == {}
