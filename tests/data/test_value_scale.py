import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from restudy.data.feature_matrix import FeatureMatrix
from restudy.data.value_scale import infer_scale, resolve_scale
from restudy.errors import DataError
from restudy.spec.schema.cohort_spec import LoadSettings

RNG = np.random.default_rng(0)
LOG2 = RNG.uniform(5, 12, 300) + RNG.normal(0, 0.5, (12, 300))
COUNTS = RNG.poisson(2 ** (LOG2 - 6)).astype(float)


def resolve_values(values, is_microarray=False, **options):
    sample_ids = [f"S{index:02}" for index in range(len(values))]
    matrix = FeatureMatrix(values, sample_ids, [f"g{index}" for index in range(values.shape[1])])
    parsed = LoadSettings.model_validate(options)
    return resolve_scale("file", matrix, parsed.scale, parsed.convert_to, is_microarray)


@pytest.mark.parametrize(
    ("majority", "minority", "expected"),
    [
        (2**LOG2, LOG2, "logarithmic"),
        (2**LOG2, np.log10(2**LOG2), "logarithmic"),
        (LOG2, 2**LOG2, "linear"),
        (COUNTS * 20, np.log2(COUNTS * 20 + 1), "logarithmic"),
        (LOG2, np.log10(2**LOG2), "log10"),
        (LOG2, LOG2 - LOG2.mean(axis=0), "centred"),
    ],
)
@pytest.mark.parametrize("options", [{}, {"convert_to": "log2"}, {"scale": "linear"}])
def test_samples_on_another_scale_are_named(majority, minority, expected, options):
    values = majority.copy()
    values[[3, 7]] = minority[[3, 7]]
    with pytest.raises(DataError, match=rf"2 look {expected} \(.*\): 'S03', 'S07'\."):
        resolve_values(values, **options)
    assert resolve_values(values, scale="unknown").scale == "unknown"


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.lists(st.floats(1e-4, 30), min_size=12, max_size=12))
def test_sequencing_depth_is_not_a_scale(depths):
    counts = np.random.default_rng(1).poisson(2**LOG2 * np.array(depths)[:, None]).astype(float)
    assert resolve_values(counts, scale="counts").scale == "counts"
    counts[:, ::5] *= 1.37
    assert resolve_values(counts, scale="linear").scale == "linear"


@pytest.mark.parametrize("options", [{}, {"scale": "log2"}])
def test_an_isolated_high_value_leaves_logs_unchanged(options):
    values = LOG2.copy()
    values[4, 9] = 71
    matrix = resolve_values(values, True, convert_to="log2", **options)
    np.testing.assert_array_equal(matrix.values, values)
    assert matrix.scale == "log2"
    assert "71 for 'g9' in sample S04" in matrix.notes[0]


def test_a_long_tail_and_one_large_feature_are_linear():
    assert infer_scale(RNG.lognormal(0.5, 1, (50, 2000))) == "linear"
    assert infer_scale(np.c_[np.tile(LOG2, 5), np.full(12, 900.5)]) == "linear"


def test_linear_values_contradict_a_declared_logarithm():
    with pytest.raises(DataError, match="they look linear"):
        resolve_values(2**LOG2, scale="log2")


@pytest.mark.parametrize(("scale", "logarithm"), [("log2", np.log2), ("log10", np.log10)])
@pytest.mark.parametrize("offset", [1, 0.5])
def test_counts_are_restored_from_printed_logarithms(scale, logarithm, offset):
    values = logarithm(COUNTS + offset).round(4)
    values[0, 0] = np.nan
    matrix = resolve_values(values, scale=scale, convert_to={"scale": "counts", "offset": offset})
    np.testing.assert_array_equal(matrix.values, np.where(np.isnan(values), np.nan, COUNTS))
    assert matrix.scale == "counts"
    assert f"^x - {offset} and rounded" in matrix.notes[0]


def test_a_logarithm_is_inverted_without_rounding():
    matrix = resolve_values(LOG2, convert_to={"scale": "linear", "offset": 0})
    np.testing.assert_allclose(matrix.values, 2**LOG2, rtol=1e-12)
    assert matrix.scale == "linear"


@pytest.mark.parametrize("scale", [None, "counts", "linear"])
def test_estimated_counts_are_rounded_on_request(scale):
    matrix = resolve_values(COUNTS * 9 + 0.3, scale=scale, convert_to="counts")
    np.testing.assert_array_equal(matrix.values, COUNTS * 9)
    assert "rounded to integer counts" in matrix.notes[0]


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        (COUNTS + 0.3, {"scale": "counts"}, "`convert_to: counts` rounds"),
        (COUNTS / COUNTS.sum(axis=1)[:, None] * 1e6, {"convert_to": "counts"}, "one million"),
        (np.log2(COUNTS + 0.001), {"scale": "log2", "convert_to": "linear"}, "State the offset"),
        (COUNTS - 5, {"scale": "linear", "convert_to": "counts"}, "negative values"),
        (COUNTS - 5, {"scale": "linear", "convert_to": "log2"}, "floor"),
    ],
)
def test_an_impossible_conversion_is_rejected(values, options, message):
    with pytest.raises(DataError, match=message):
        resolve_values(values, **options)


def test_samples_with_proportionally_higher_values_are_on_one_scale():
    rng = np.random.default_rng(0)
    values = rng.lognormal(1.5, 0.7, 40) * rng.lognormal(0, 0.1, (30, 40))
    values[:3] *= 20
    ids, features = [f"S{n}" for n in range(30)], [f"F{n}" for n in range(40)]
    assert resolve_scale("x", FeatureMatrix(values, ids, features), None, None).scale == "linear"
    values[3:] = np.log2(20 * values[3:])
    with pytest.raises(DataError, match="one scale"):
        resolve_scale("x", FeatureMatrix(values, ids, features), None, None)
