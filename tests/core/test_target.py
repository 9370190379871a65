"""`ClassTarget` and its `Prediction`."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from restudy.core.target import BINARY, MULTICLASS, ClassTarget, draw_patient_permutation
from restudy.errors import SpecError


def build_target(labels, classes=("no", "yes"), **fields):
    return ClassTarget(np.array(labels, dtype=np.int64), tuple(classes), **fields)


@given(st.integers(0, 1000))
def test_a_permutation_moves_labels_between_the_patients_of_one_cohort(seed):
    rng = np.random.default_rng(seed)
    patients = rng.permutation(np.r_[np.arange(80), rng.integers(80, size=40)])
    patient_labels = rng.integers(3, size=80)
    target = build_target(patient_labels[patients], "abc")
    permuted = target.take(draw_patient_permutation(patients, patients // 50, rng))
    permuted_labels = permuted.values[np.unique(patients, return_index=True)[1]]
    assert permuted.values.tolist() == permuted_labels[patients].tolist()
    assert target.values.tolist() == patient_labels[patients].tolist() != permuted.values.tolist()
    for cohort in (slice(50), slice(50, None)):
        assert sorted(permuted_labels[cohort]) == sorted(patient_labels[cohort])


@given(st.integers(0, 1000))
def test_each_patient_receives_the_outcomes_of_one_other_patient(seed):
    rng = np.random.default_rng(seed)
    patients, cohort_indices = rng.integers(30, size=70), np.arange(70) // 45
    source_indices = draw_patient_permutation(patients, cohort_indices, rng)
    pairs = set(zip(patients, patients[source_indices], strict=True))
    assert sorted(donor for _, donor in pairs) == sorted(set(patients))
    assert not cohort_indices[source_indices[:45]].any()


def test_paired_samples_of_two_classes_are_permuted_within_the_pair():
    labels, patients = np.array([0, 1] * 20), np.arange(40) // 2
    rng = np.random.default_rng(0)
    permuted = labels[draw_patient_permutation(patients, np.zeros(40, dtype=int), rng)]
    assert set(map(tuple, permuted.reshape(20, 2).tolist())) == {(0, 1), (1, 0)}


def test_the_kind_follows_the_classes_and_not_the_rows():
    assert build_target([0]).kind == BINARY
    assert build_target([0, 1], "abc").kind == MULTICLASS


def test_source_columns_survive_subsets_and_concatenation():
    first = build_target([0, 1], source_columns=("response", "pcr"))
    second = build_target([1], source_columns=("pcr", "rcb"))
    joined = first.take(np.array([1, 0, 0])).concatenate([second])
    assert joined.to_texts().tolist() == ["yes", "no", "no", "yes"]
    assert joined.source_columns == ("response", "pcr", "rcb")


def test_the_featureless_prediction_is_the_prevalence():
    assert build_target([0, 2, 2, 2], "abc").predict_without_features().tolist() == [0.25, 0, 0.75]
    assert build_target([]).predict_without_features().tolist() == [0, 0]


@pytest.mark.parametrize(("labels", "expected"), [([], False), ([2, 2], False), ([0, 2], True)])
def test_learning_needs_two_observed_classes(labels, expected):
    assert build_target(labels, "abc").is_learnable is expected


def test_restriction_to_observed_classes_recodes_the_labels():
    restricted, output_indices = build_target([2, 0, 2], "abc").restrict_to_observed_outputs()
    assert (restricted.values.tolist(), restricted.classes) == ([1, 0, 1], ("a", "c"))
    assert output_indices.tolist() == [0, 2]


@pytest.mark.parametrize(
    ("classes", "reference_classes", "expected"),
    [
        (("RD", "pCR"), ("no", "yes"), ["no", "yes", "yes"]),
        (("1", "0"), ("0", "1"), ["0", "1", "1"]),
        ("ca", "abc", ["c", "a", "a"]),
    ],
)
def test_two_classes_align_by_side_and_more_by_name(classes, reference_classes, expected):
    reference = build_target([], reference_classes)
    aligned = build_target([0, 1, 1], classes).align_to(reference, "external", "training")
    assert (aligned.to_texts().tolist(), aligned.classes) == (expected, reference.classes)


@pytest.mark.parametrize(
    ("classes", "message"),
    [(("Yes", "No"), "the same `positive`"), (("no", "yes", "maybe"), "has the class 'maybe'")],
)
def test_contradictory_classes_do_not_align(classes, message):
    with pytest.raises(SpecError, match=message):
        build_target([0], classes).align_to(build_target([]), "external", "training")


@pytest.mark.parametrize("classes", [("1", "0"), ("1.0", "0")])
def test_swapped_numeric_codes_align_only_in_different_columns(classes):
    reference = build_target([], ("0", "1"), source_columns=("response",))
    build_target([0], classes, source_columns=("residual",)).align_to(reference, "external", "own")
    with pytest.raises(SpecError, match="the same `positive`"):
        external = build_target([0], classes, source_columns=("Response",))
        external.align_to(reference, "external", "own")


def test_a_binary_prediction_calls_a_tie_negative_and_has_one_feature():
    prediction = build_target([]).create_prediction(np.array([[0.5, 0.5], [1 / 3, 2 / 3]]))
    assert prediction.to_column("predicted").tolist() == ["no", "yes"]
    assert [float(text) for text in prediction.to_column("score")] == [0.5, 2 / 3]
    assert prediction.to_features().tolist() == [[0.5], [2 / 3]]
    assert prediction.get_feature_names("knn") == ["knn"]


def test_a_multiclass_prediction_concatenates_and_has_a_feature_per_class():
    prediction = build_target([], "abc").create_prediction(np.eye(3))
    joined = prediction.take(np.array([2])).concatenate([prediction])
    assert joined.calls.tolist() == [2, 0, 1, 2]
    assert joined.to_features().shape == (4, 3)
    assert joined.get_feature_names("knn") == ["knn:a", "knn:b", "knn:c"]
