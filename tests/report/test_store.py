"""Serialization and reading of results.json."""

import json
import math
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from restudy.errors import DataError, MissingDataError
from restudy.report.store import normalize_results, read_results, serialize_results
from restudy.results import Price, Spread
from tests.report.example_results import make_results


def test_round_trip_preserves_bytes(tmp_path):
    text = serialize_results(make_results(include_figures=True, text='é "quoted"\n'))
    (tmp_path / "results.json").write_text(text)
    assert serialize_results(read_results(tmp_path)) == text
    assert read_results(tmp_path / "results.json").paper.title == 'é "quoted"\n'


def test_non_finite_numbers_serialize_to_valid_results(tmp_path):
    results = make_results()
    audit = results.audit["main"]
    results.claims[0].obtained = math.nan
    results.claims[0].spread = Spread(mean=math.nan, low=math.nan, high=math.nan)
    audit.leak_free["test.ppv"] = math.inf
    audit.spreads["shuffled"].values[1] = math.nan
    audit.price = {"a": Price(total=math.nan), "b": Price(total=1, interval=(0, math.nan))}
    (tmp_path / "results.json").write_text(serialize_results(results))
    json.loads(serialize_results(results), parse_constant=pytest.fail)
    restored = read_results(tmp_path)
    assert (restored.claims[0].obtained, restored.claims[0].spread) == (None, None)
    assert list(restored.audit["main"].leak_free) == ["test.auc"]
    assert restored.audit["main"].spreads["shuffled"].values[1] is None
    assert restored.audit["main"].price == {"b": Price(total=1)}


@given(st.floats(allow_nan=False, allow_infinity=False) | st.integers())
def test_rounding_preserves_six_digits_and_every_integer_digit(value):
    results = make_results(seed_count=2)
    results.claims[0].obtained = value
    stored = normalize_results(results).claims[0].obtained
    assert type(stored) is type(value)
    assert abs(stored - value) <= min(0.5, 5.1e-6 * abs(value))


def test_each_claim_has_one_line():
    lines = [
        line for line in serialize_results(make_results()).splitlines() if '"published"' in line
    ]
    assert [json.loads(line.rstrip(","))["id"] for line in lines[:3]] == ["auc", "samples", "genes"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "Expected JSON"),
        (b"\xff\xfe\xfd", "Expected JSON"),
        (b"[" * 100_000, "Expected JSON"),
        (b"[]", "at the top level"),
        (b'{"format": 2}', "found format 2"),
        (b'{"id": "a", "paper": {}}', "at paper.title"),
    ],
    ids=["empty", "binary", "deep", "list", "newer", "incomplete"],
)
def test_invalid_file_raises_data_error(tmp_path, content, message):
    (tmp_path / "results.json").write_bytes(content)
    with pytest.raises(DataError, match=message):
        read_results(tmp_path)


def test_directory_without_results_raises_missing_data_error(tmp_path):
    with pytest.raises(MissingDataError, match="restudy run"):
        read_results(tmp_path)


def test_check_and_diff_import_no_heavy_library():
    code = (
        "import sys, restudy.report.store, restudy.report.terminal, restudy.report.diff.comparison;"
        "restudy.report.metric_lookup.get_score_metric('test.auc');"
        "print(sorted({'matplotlib', 'pandas', 'numba', 'jinja2', 'scipy'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
