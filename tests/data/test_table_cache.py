import os

import numpy as np
import pytest

from restudy.cache.directory import get_cache_directory
from restudy.errors import DataError
from tests.data.small_series import PROBES, SAMPLES, VALUES, load_test_cohort


def list_entries():
    return list((get_cache_directory() / "parsed").iterdir())


def test_a_hit_parses_nothing_and_touches_its_entry(geo, monkeypatch):
    first = load_test_cohort(geo.root, genes="probes")
    (entry,) = list_entries()
    os.utime(entry, (0, 0))
    monkeypatch.delattr("restudy.data.geo.series_values.read_series_values")
    second = load_test_cohort(geo.root, genes="probes")
    np.testing.assert_array_equal(second.values, first.values)
    assert (second.key, second.metadata.notes) == (first.key, first.metadata.notes)
    assert entry.stat().st_mtime > 0


@pytest.mark.parametrize(
    "corrupt",
    [
        lambda data: b"",
        lambda data: data[:-8],
        lambda data: data[:-2] + b"\x55" + data[-1:],
        lambda data: data.replace(b'"A"', b'"Z"'),
    ],
)
def test_a_corrupt_entry_is_recomputed(geo, corrupt):
    first = load_test_cohort(geo.root)
    for entry in list_entries():
        entry.write_bytes(corrupt(entry.read_bytes()))
    second = load_test_cohort(geo.root)
    np.testing.assert_array_equal(second.values, first.values)
    assert list(second.features) == list(first.features)


def test_a_changed_file_or_rule_invalidates_the_entry(geo):
    first = load_test_cohort(geo.root)
    assert load_test_cohort(geo.root, genes={"combine": "max"}).values[0, 0] == VALUES[1, 0]
    geo.write_series("GSE1", SAMPLES, PROBES, VALUES + 1)
    second = load_test_cohort(geo.root)
    np.testing.assert_array_equal(second.values, first.values + 1)
    geo.write_platform("GPL96", PROBES | {"3_at": ("Z", "2")})
    third = load_test_cohort(geo.root)
    assert "Z" in third.features
    assert len({first.key, second.key, third.key}) == 3


def test_loading_succeeds_with_an_unwritable_cache(geo, monkeypatch):
    monkeypatch.setenv("RESTUDY_CACHE", str(geo.write_file("a file", "")))
    assert load_test_cohort(geo.root).values.shape == (6, 3)


@pytest.mark.parametrize("content", ["[]", "{", '{"a": {"fidelity": "half"}}'])
def test_invalid_provenance_is_an_error(geo, content):
    geo.write_file("provenance.json", content)
    with pytest.raises(DataError, match=r"provenance\.json"):
        load_test_cohort(geo.root)
