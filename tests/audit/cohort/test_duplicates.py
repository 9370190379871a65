from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.stats import pearsonr

from benchmarks.planted_data import (
    DUKE_DUPLICATE_PAIR,
    add_column,
    find_duplicate_id_pairs,
    inject_overlap,
    inject_replicates,
    load_real_cohort,
    make_cohort,
    make_string_array,
    select_rows,
    simulate_cohort,
    simulate_replicate_values,
)
from restudy.audit.cohort.duplicates import DuplicatePair, find_duplicates, suggest_patient_columns
from restudy.stats.linkage.replicate_detection import adjust_similarity_threshold


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def set_patients(cohort, patients):
    return replace(cohort, metadata=replace(cohort.metadata, patients=make_string_array(patients)))


def test_equal_patient_ids_match_within_and_between_cohorts():
    a = set_patients(make_cohort(np.zeros((3, 0)), name="a"), ["p", "q", "p"]).metadata
    b = set_patients(make_cohort(np.zeros((2, 0)), name="b"), ["q", "r"]).metadata
    assert find_duplicates([a, b]) == [
        DuplicatePair(("a", a.ids[0]), ("a", a.ids[2]), "id", None),
        DuplicatePair(("a", a.ids[1]), ("b", b.ids[0]), "id", None),
    ]


def test_pair_with_both_kinds_of_evidence_is_listed_once(rng):
    row_indices = [*range(40), 3]
    (pair,) = find_duplicates(
        [set_patients(select_rows(simulate_cohort(rng), row_indices), row_indices)]
    )
    assert (pair.evidence, pair.similarity) == ("id", 1)


@pytest.mark.parametrize("kind", ["array", "counts", "radiomic"])
def test_replicates_are_detected_without_false_positives(rng, kind):
    cohort = simulate_cohort(rng, kind, feature_count=200 if kind == "radiomic" else 1000)
    with_replicates, pairs = inject_replicates(cohort, rng, patient_count=5, noise=0.15)
    assert find_duplicate_id_pairs(with_replicates) == pairs
    assert not find_duplicate_id_pairs(cohort)


@pytest.mark.parametrize("kind", ["array", "counts"])
def test_shared_patients_are_detected_across_platforms(rng, kind):
    first, second, pairs = inject_overlap(
        simulate_cohort(rng, kind), rng, patient_count=10, noise=0.5
    )
    second.values[rng.random(second.values.shape) < 0.05] = np.nan
    assert find_duplicate_id_pairs(first, second) == pairs
    assert find_duplicate_id_pairs(second, first) == {pair[::-1] for pair in pairs}


def test_five_measurements_of_one_patient_make_ten_pairs(rng):
    row_indices = [*range(100), 0, 0, 0, 0]
    cohort = simulate_cohort(rng)
    values = simulate_replicate_values(cohort, row_indices, 0.15, rng)
    assert (
        len(find_duplicate_id_pairs(replace(select_rows(cohort, row_indices), values=values))) == 10
    )


@pytest.mark.parametrize("has_series_column", [True, False])
def test_replicates_are_detected_across_the_batches_of_a_pooled_cohort(rng, has_series_column):
    row_indices = [*range(120), 0, 1, 2]
    cohort, is_second_batch = select_rows(simulate_cohort(rng), row_indices), np.arange(123) >= 60
    cohort.values[is_second_batch] += rng.normal(0, 1, 1000) + rng.normal(0, 0.1, (63, 1000))
    if has_series_column:
        cohort.values[is_second_batch] = cohort.values[is_second_batch] * 0.3 - 5
        cohort = add_column(cohort, "series", is_second_batch)
    ids = cohort.metadata.ids
    assert find_duplicate_id_pairs(cohort) == set(zip(ids[:3], ids[120:], strict=True))


def test_duplicate_is_detected_between_a_tiny_and_a_large_cohort(rng):
    cohort = simulate_cohort(rng)
    large = select_rows(cohort, range(100), "large")
    tiny = select_rows(cohort, [7, 110, 111], "tiny")
    tiny.values[:] += rng.normal(0, 0.1, tiny.values.shape)
    assert find_duplicate_id_pairs(tiny, large) == {(tiny.metadata.ids[0], large.metadata.ids[7])}


def test_matching_identifier_suffix_lowers_the_similarity_threshold(rng):
    first, second, pairs = inject_overlap(
        simulate_cohort(rng, feature_count=2000), rng, 1, noise=1.3
    )
    assert not find_duplicate_id_pairs(first, second)
    first = add_column(first, "title", [f"A{row + 500}_L001" for row in range(60)])
    second = add_column(second, "title", [f"B{row + 700}_L001" for row in range(61)])
    assert not find_duplicate_id_pairs(first, second)
    first = add_column(first, "title", [f"M{row + 900}" for row in range(60)])
    second = add_column(second, "title", [f"BR_FNA_M{row + 900}" for row in range(61)])
    assert find_duplicate_id_pairs(first, second) == pairs


@pytest.mark.parametrize("shape", [(4, 1000), (13, 1000), (400, 3), (400, 35), (15, 35)])
def test_few_samples_or_features_give_no_false_pairs(rng, shape):
    assert not any(find_duplicate_id_pairs(simulate_cohort(rng, "array", *shape)) for _ in range(5))


def test_small_panels_separate_replicates_from_similar_patients(rng):
    """Rows 0 and 1 correlate at 0.68, below the threshold; rows 2 and 3 at 0.96."""
    false_alarm_count = 0
    for _ in range(20):
        values = rng.normal(size=(100, 120))
        for row, correlation in ((0, 0.68), (2, 0.96)):
            values[row + 1] = (
                correlation * values[row] + (1 - correlation**2) ** 0.5 * values[row + 1]
            )
        cohort = make_cohort(values)
        detected, replicates = find_duplicate_id_pairs(cohort), tuple(cohort.metadata.ids[2:4])
        assert replicates in detected
        false_alarm_count += len(detected) > 1
    assert false_alarm_count == 0


def test_adjusted_threshold_bounds_the_sampling_error_of_a_correlation(rng):
    first, noise = rng.normal(size=(2, 5000, 60))
    correlations = pearsonr(first, 0.7 * first + 0.51**0.5 * noise, axis=1).statistic
    assert 0 < (correlations > adjust_similarity_threshold(0.7, 60)).mean() < 0.005
    assert adjust_similarity_threshold(0.7, 1000) == adjust_similarity_threshold(0.7, 2000) == 0.7


def test_rows_that_are_equal_by_chance_are_not_copies(rng):
    assert not find_duplicate_id_pairs(make_cohort((rng.random((200, 500)) < 0.003).astype(float)))


@given(
    arrays(
        float,
        st.tuples(st.integers(0, 30), st.integers(0, 40)),
        elements=st.sampled_from([0, 1, 5, 1e9, np.nan, np.inf]),
    ),
    st.sampled_from(["counts", "log2", "unknown"]),
)
def test_degenerate_tables_give_well_formed_pairs(values, scale):
    pairs = find_duplicates([make_cohort(values, name=name, scale=scale) for name in "ab"])
    assert all(pair.first < pair.second and pair.similarity <= 1 for pair in pairs)


@pytest.mark.parametrize(
    ("column", "values", "setting"),
    [
        ("Patient_ID", ["a", "b", "c", "a"], "Patient_ID"),
        ("title", ["1: a", "2: b", "3: c", "4: a"], '{column: title, after: ":"}'),
        ("title", ["M1", "M2", "M3", "M1R1"], '{column: title, strip_suffix: ["R1"]}'),
    ],
)
def test_duplicate_identifiers_are_noted_unless_declared_as_patients(column, values, setting):
    cohort = make_cohort(np.zeros((4, 0)), columns={column: values})
    (note,) = suggest_patient_columns(cohort.metadata)
    assert "2 samples share 1" in note
    assert f"`patient: {setting}`" in note
    assert not suggest_patient_columns(set_patients(cohort, "abca").metadata)


def test_group_titles_and_blanks_are_not_identifiers():
    columns = {"title": ["tumour", "normal"] * 10, "patient": [*"abcdefghij", *[""] * 10]}
    assert not suggest_patient_columns(make_cohort(np.zeros((20, 0)), columns=columns).metadata)


def test_shared_patients_of_two_real_series_are_detected_from_expression_only(real_data):
    cohorts = [load_real_cohort(name, real_data) for name in ("GSE25066", "GSE20194")]
    titles = {
        sample: title.removeprefix("BR_FNA_").replace("-", "_")
        for cohort in cohorts
        for sample, title in zip(cohort.metadata.ids, cohort.metadata.columns["title"], strict=True)
    }
    pairs = find_duplicates(
        [
            replace(cohort, metadata=replace(cohort.metadata, columns={}, clinical_columns=()))
            for cohort in cohorts
        ]
    )
    true_positive_count = sum(titles[pair.first[1]] == titles[pair.second[1]] for pair in pairs)
    assert true_positive_count >= 180
    assert len(pairs) - true_positive_count <= 2
    assert all(pair.first[0] != pair.second[0] for pair in pairs)


def test_tcga_has_no_duplicates_and_duke_has_one_pair(real_data):
    assert not find_duplicate_id_pairs(load_real_cohort("TCGA-BRCA", real_data))
    assert find_duplicate_id_pairs(load_real_cohort("Duke", real_data)) == {DUKE_DUPLICATE_PAIR}
