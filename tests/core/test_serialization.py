"""Fitted state as JSON and arrays: the round trip, and the rejection of invalid documents."""

import json
import math
import sys
from dataclasses import dataclass
from types import ModuleType
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from restudy.core.serialization import decode_state, encode_state
from restudy.core.target import ClassTarget
from restudy.errors import DataError, StepError
from restudy.steps.composite.splitters import Split
from restudy.steps.protocol import SearchSpace

SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.binary()
STATES = st.recursive(
    SCALARS,
    lambda items: (
        st.lists(items)
        | st.lists(items).map(tuple)
        | st.dictionaries(st.integers() | st.sampled_from(["array", "type", "items"]), items)
    ),
)


@dataclass(frozen=True)
class PluginFit:
    weight: float

    def __post_init__(self):
        self.constructor_calls.append(self.weight)


class PluginPair(NamedTuple):
    first: int
    second: PluginFit


@pytest.fixture
def plugin_state(monkeypatch):
    """Return records whose types belong to the imported package `plugin`."""
    monkeypatch.setitem(sys.modules, "plugin", module := ModuleType("plugin"))
    monkeypatch.setattr(PluginFit, "constructor_calls", [], raising=False)
    for record_type in (PluginFit, PluginPair):
        monkeypatch.setattr(record_type, "__module__", "plugin")
        setattr(module, record_type.__name__, record_type)
    return PluginPair(1, PluginFit(0.5))


def encode_and_decode(state, step_packages=()):
    document, arrays = encode_state(state)
    return decode_state(json.loads(json.dumps(document, allow_nan=False)), arrays, step_packages)


@given(STATES)
def test_scalars_and_containers_round_trip(state):
    assert repr(encode_and_decode(state)) == repr(state)


@pytest.mark.parametrize(
    "array",
    [
        np.array([[0.1, math.nan]], dtype=np.float32),
        np.array([["a", "b"], ["", "d"]], dtype=object),
        np.empty(0, dtype=object),
        np.array([(True, 2.5)], dtype=[("event", bool), ("time", float)]),
    ],
)
def test_an_array_keeps_its_values_shape_and_dtype(array):
    np.testing.assert_array_equal(encode_and_decode(array), array, strict=True)


def test_records_round_trip():
    settings = [Split(test=(0.2, 0.3), keep="best"), SearchSpace(**{"from": 1, "to": 2})]
    assert encode_and_decode(settings) == settings
    target = encode_and_decode(ClassTarget(np.array([1, 0]), ("a", "b"), source_columns=("c",)))
    assert (target.to_texts().tolist(), target.source_columns) == (["b", "a"], ("c",))


def test_a_third_party_record_is_decoded_only_if_its_package_is_named(plugin_state):
    decoded = encode_and_decode(plugin_state, ["plugin"])
    assert (decoded, type(decoded)) == (plugin_state, PluginPair)
    assert PluginFit.constructor_calls == [0.5]
    with pytest.raises(DataError, match="belongs to no installed step"):
        encode_and_decode(plugin_state)


@pytest.mark.parametrize("state", [lambda: 0, {1}, object(), ClassTarget])
def test_state_that_is_not_plain_data_cannot_be_encoded(state):
    with pytest.raises(StepError, match="cannot be serialized"):
        encode_state([state])


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ({"type": "fractions:Fraction", "fields": {}}, "belongs to no installed step"),
        ({"type": "restudy.cache.disk:Cache", "fields": {}}, "belongs to no installed step"),
        ({"type": "restudy.core_extra:Fit", "fields": {}}, "belongs to no installed step"),
        ({"type": "restudy.core.absent:Fit", "fields": {}}, "No module named"),
        ({"type": "restudy.core.target:ABC", "fields": {}}, "defines no type"),
        ({"type": "restudy.core.target:describe_targets", "fields": {}}, "defines no type"),
        ({"type": "restudy.steps.base:Fitted", "fields": {}}, "is not a record"),
        ({"type": "restudy.core.target:ClassTarget", "fields": {}}, "has the fields values"),
        ({"type": "restudy.core.target:ClassTarget", "settings": {}}, "unexpected entry"),
        ({"type": "restudy.steps.composite.splitters:Split", "settings": {"test": 2}}, "Split"),
        ({"array": "absent"}, "absent"),
        ({"float": "text"}, "could not convert"),
        ({"items": [[[], 1]]}, "unhashable"),
        ({}, "unexpected entry"),
    ],
)
def test_a_malformed_document_or_a_foreign_type_is_rejected(document, message):
    with pytest.raises(DataError, match=message):
        decode_state(document, {})
