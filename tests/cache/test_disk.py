"""Entries: round trips, damage, and directories that cannot be written."""

import errno
import io
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from restudy.cache.atomic import write_atomically
from restudy.cache.disk import Cache
from restudy.core.seeds import derive_seed

JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda values: st.lists(values) | st.dictionaries(st.text(), values),
)
DTYPES = st.sampled_from(["<f8", ">f8", "<f4", "<i8", "u1", "?", "<U3"])


@given(JSON_VALUES)
def test_json_round_trips(tmp_path, value):
    Cache(tmp_path).set("key", value)
    assert json.dumps(Cache(tmp_path).get("key", "miss")) == json.dumps(value)


@given(st.lists(arrays(DTYPES, array_shapes(min_dims=0, min_side=0)), max_size=3))
def test_arrays_round_trip(tmp_path, values):
    Cache(tmp_path).set("key", {"arrays": values})
    for actual, expected in zip(Cache(tmp_path).get("key")["arrays"], values, strict=True):
        np.testing.assert_array_equal(actual, expected, strict=True)


@pytest.mark.parametrize(
    "array",
    [
        np.arange(3000.0).reshape(30, 100).T,
        np.arange(3000.0)[::2],
        np.arange(2.0**21 + 1),
        np.arange(3000.0).reshape(30, 100)[:, 5],
        np.array([["a", "≥"], ["b", None]], dtype=object).T,
        np.empty((0, 3), dtype=object),
    ],
)
def test_views_and_object_arrays_round_trip_in_their_memory_order(tmp_path, array):
    Cache(tmp_path).set("key", array)
    actual = Cache(tmp_path).get("key")
    np.testing.assert_array_equal(actual, array, strict=True)
    assert actual.flags.fnc == array.flags.fnc


@pytest.mark.parametrize("value", [object(), np.array([object()]), np.zeros(1, "i4,f8")])
def test_other_types_are_rejected(tmp_path, value):
    with pytest.raises(TypeError, match="JSON types and arrays"):
        Cache(tmp_path).set("key", value)


def test_none_is_a_hit(tmp_path):
    Cache(tmp_path).get_or_compute("key", lambda: None)
    assert Cache(tmp_path).get_or_compute("key", lambda: "recomputed") is None


def test_should_store_can_reject_a_value(tmp_path):
    assert Cache(tmp_path).get_or_compute("key", lambda: 1, lambda value: value > 1) == 1
    assert list(tmp_path.iterdir()) == []


def test_any_changed_byte_or_truncation_is_a_miss(tmp_path):
    cache = Cache(tmp_path)
    cache.set("key", {"name": "A", "values": np.arange(8200.0)})
    (path,) = tmp_path.iterdir()
    content = path.read_bytes()
    for index in [*range(200), *range(200, len(content), 601), len(content) - 1]:
        path.write_bytes(content[:index] + bytes([content[index] ^ 0x80]) + content[index + 1 :])
        assert cache.get("key") is None
        path.write_bytes(content[:index])
        assert cache.get("key") is None


def test_an_entry_under_another_name_is_a_miss(tmp_path):
    cache = Cache(tmp_path)
    cache.set("first", 1)
    cache.set("second", 2)
    first, second = tmp_path.iterdir()
    first.write_bytes(second.read_bytes())
    assert (cache.get("first"), cache.get("second")) in [(1, None), (None, 2)]


def test_a_full_disk_returns_the_result_and_leaves_no_file(tmp_path, monkeypatch):
    class FullFile(io.FileIO):
        def write(self, content):
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", lambda path, mode: FullFile(path, mode))
        assert Cache(tmp_path).get_or_compute("key", lambda: 1) == 1
    assert list(tmp_path.iterdir()) == []


def test_an_interrupted_write_preserves_the_target(tmp_path):
    (target := tmp_path / "file").write_text("old")
    with pytest.raises(KeyboardInterrupt), write_atomically(target) as temporary_path:
        temporary_path.write_text("new")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_seeds_are_those_of_the_first_release():
    assert [derive_seed(0, "price"), derive_seed(7, "split", 2)] == [1724998823, 457047095]
