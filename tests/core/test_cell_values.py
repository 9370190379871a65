import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from restudy.core.cell_values import (
    MISSING_CODES,
    find_stray_text,
    is_missing,
    parse_cell_numbers,
    replace_missing_numbers,
    to_comparison_key,
)


@given(st.integers(-(10**6), 10**6), st.integers(0, 4))
def test_every_spelling_of_a_number_has_one_key(digits, decimal_count):
    number = digits / 10**decimal_count
    spellings = [repr(number), f" {number:+.6f}", f"{number:015.5f}", f"{number:.8E}"]
    keys = {to_comparison_key(text) for text in [*spellings, spellings[0].replace("-", "−")]}
    assert len(keys) == 1
    assert to_comparison_key(repr((digits + 1) / 10**decimal_count)) not in keys


@pytest.mark.parametrize(
    ("first", "second"), [("1E3", "10E2"), ("9" * 20, "9" * 19 + "8"), ("1.0e999", "2.0e999")]
)
def test_distinct_labels_keep_distinct_keys(first, second):
    assert to_comparison_key(first) != to_comparison_key(second)


def test_missing_codes_exclude_negative_results():
    assert all(map(is_missing, [*MISSING_CODES, " [Not  Available]", "#DIV/0!", "'--"]))
    assert not any(map(is_missing, ["-", "none", "0", "negative"]))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["30,5", "41", "", "0,125"], [30.5, 41, np.nan, 0.125]),
        (["1,234", "1_0", "inf"], [np.nan] * 3),
        (["1", "2", "1,2"], [1, 2, np.nan]),
    ],
)
def test_parse_cell_numbers(cells, expected):
    numbers, is_text = parse_cell_numbers(cells)
    np.testing.assert_array_equal(numbers, expected)
    assert is_text.sum() == np.isnan(expected).sum() - cells.count("")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["40", "55", ">89", ""], [">89"]),
        (["1", "2", "2a"], []),
        (["1", "2", "3=Other"], []),
        (["low", "high", "0"], []),
    ],
)
def test_find_stray_text(cells, expected):
    column = np.array(cells, dtype=object)
    assert list(column[find_stray_text(column)]) == expected


def test_numeric_codes_are_replaced_by_value():
    values = np.array([[-99.0, 1], [-np.inf, -99]])
    assert replace_missing_numbers(values, ["-99", "-Inf", "7", "NP"]) == {"-99": 2, "-Inf": 1}
    np.testing.assert_array_equal(values, [[np.nan, 1], [np.nan, np.nan]])


def test_a_numeric_code_matches_its_float32_value():
    values = np.array([-99.9, -99.8, 2.5], dtype=np.float32).astype(float)
    assert replace_missing_numbers(values, ["-99.9"]) == {"-99.9": 1}
    assert np.isnan(values).tolist() == [True, False, False]
