from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from benchmarks.planted_data import (
    TARGET_LEAKAGE_ENCODINGS,
    add_column,
    add_feature,
    inject_target_leakage,
    load_real_cohort,
    make_cohort,
    simulate_cohort,
)
from restudy.audit.cohort.target_leakage import (
    detect_feature_derived_outcome,
    detect_target_leakage,
)
from restudy.errors import SpecError


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def detect_leaky_features(cohort, columns=()):
    return [leakage.feature for leakage in detect_target_leakage(cohort, columns)]


@pytest.mark.parametrize("class_count", [2, 4])
@pytest.mark.parametrize("encoding", TARGET_LEAKAGE_ENCODINGS)
def test_each_encoding_of_the_outcome_is_detected_and_its_control_is_not(
    rng, encoding, class_count
):
    cohort = simulate_cohort(rng, class_count=class_count)
    columns = ["planted"] if encoding == "characteristic" else []
    assert detect_leaky_features(inject_target_leakage(cohort, rng, encoding), columns) == [
        "planted"
    ]
    assert not detect_leaky_features(
        inject_target_leakage(cohort, rng, encoding, is_control=True), columns
    )


def test_auc_is_that_of_the_better_direction(rng):
    cohort = simulate_cohort(rng)
    copy = np.round(rng.normal(cohort.metadata.target.values, 0.3), 1)
    (leakage,) = detect_target_leakage(add_feature(cohort, "copy", -copy))
    assert leakage.auc == pytest.approx(roc_auc_score(cohort.metadata.target.values, copy))


def test_only_the_copy_is_detected_among_hundreds_of_perfect_markers(rng):
    labels = np.arange(100) % 2
    cohort = make_cohort(rng.normal(size=(100, 500)) + labels[:, None] * rng.uniform(0, 6, 500))
    assert not detect_leaky_features(cohort)
    assert detect_leaky_features(add_feature(cohort, "copy", rng.normal(labels, 0.02))) == ["copy"]


def test_no_false_positives_with_many_features_and_few_samples(rng):
    assert not any(
        detect_leaky_features(make_cohort(rng.normal(size=(size, 20_000))))
        for size in range(6, 30, 2)
    )


def test_two_copies_do_not_mask_each_other(rng):
    cohort = inject_target_leakage(simulate_cohort(rng), rng, "copy", "a")
    cohort = inject_target_leakage(cohort, rng, "recoded", "b")
    assert sorted(detect_leaky_features(cohort)) == ["a", "b"]


def test_characteristics_are_tested_only_when_passed_in_columns(rng):
    cohort = simulate_cohort(rng)
    labels = cohort.metadata.target.values
    cohort = add_column(cohort, "residual size", labels * rng.uniform(1, 5, 120))
    cohort = add_column(cohort, "relapse day", np.where(labels, np.arange(120).astype(str), ""))
    cohort = add_column(cohort, "record", [f"r{row // 3}" for row in range(120)])
    assert not detect_leaky_features(cohort)
    leakages = detect_target_leakage(cohort, list(cohort.metadata.columns))
    assert [leakage.feature for leakage in leakages] == ["residual size", "relapse day"]
    assert "is missing" in leakages[1].message
    with pytest.raises(SpecError, match="Did you mean 'record'"):
        detect_target_leakage(cohort, ["recrod"])


@pytest.mark.parametrize("values", [np.zeros((20, 0)), np.ones((20, 3)), np.full((20, 3), np.nan)])
def test_empty_constant_and_missing_tables_have_no_leakage(values):
    assert not detect_leaky_features(make_cohort(values))


@pytest.mark.parametrize(
    ("column", "classes", "is_derived"),
    [
        ("PAM50_class", ("a", "b"), True),
        ("dlda30 pred (1=pcr, 0=rd)", ("0", "1"), True),
        ("subtype", ("Basal", "Her2", "LumA", "LumB"), True),
        ("molecular category", ("Luminal A", "Luminal B", "TNBC"), False),
        ("histology", ("basal cell carcinoma", "normal"), False),
        ("pathologic_response_pcr_rd", ("RD", "pCR"), False),
        ("er_status_ihc", ("N", "P"), False),
    ],
)
def test_derived_outcome_is_detected_from_its_name_or_classes(column, classes, is_derived):
    metadata = make_cohort(np.zeros((4, 0))).metadata
    metadata = replace(metadata, target=replace(metadata.target, classes=classes))
    assert (detect_feature_derived_outcome(metadata, column) is not None) == is_derived


def test_real_markers_of_er_status_are_not_reported(real_data):
    assert not detect_leaky_features(load_real_cohort("GSE20194", real_data))


@pytest.mark.parametrize("noise", [0, 0.02])
@pytest.mark.parametrize("copy_count", [4, 12])
def test_many_copies_do_not_mask_each_other(rng, copy_count, noise):
    labels = np.arange(80) % 2
    copies = rng.normal(labels[:, None] * rng.choice([-1, 2], copy_count), noise)
    cohort = make_cohort(np.hstack([copies, rng.normal(size=(80, 40))]), labels)
    assert set(detect_leaky_features(cohort)) == set(cohort.features[:copy_count])


def test_groups_of_strong_markers_are_not_reported(rng):
    labels = np.arange(200) % 2
    markers = rng.normal(6 * labels[:, None], 1, (200, 6))
    is_amplified = np.tile((labels ^ (np.arange(200) < 12))[:, None], 8)
    values = np.hstack([markers, is_amplified, rng.normal(size=(200, 40))])
    assert not detect_leaky_features(make_cohort(values, labels))


def test_the_samples_of_one_patient_are_one_observation(rng):
    patients = np.arange(60) % 6
    cohort = make_cohort(rng.normal(size=(60, 5)), patients % 2)
    cohort = add_feature(cohort, "sex", patients % 2)
    assert detect_leaky_features(cohort) == ["sex"]
    metadata = replace(cohort.metadata, patients=patients.astype(str).astype(object))
    assert not detect_leaky_features(replace(cohort, metadata=metadata))
