"""Row numbers, summary rows, diagnostics and follow-up times are not features."""

import numpy as np
import pandas as pd
import pytest

from restudy.data.non_features import find_non_features
from tests.data.tables.test_local_tables import load_table_cohort
from tests.helpers.table_files import FORMAT_ENCODERS

SAMPLE_COUNT = 24
RNG = np.random.default_rng(0)
COUNTS = RNG.poisson(900, (SAMPLE_COUNT, 3)).astype(float)
MEASUREMENTS = RNG.poisson(700, SAMPLE_COUNT)
ROW_NUMBERS = np.arange(SAMPLE_COUNT) + 1


def is_excluded(name, column):
    mask, notes = find_non_features(["A", "B", "C", name], np.c_[COUNTS, column], [])
    assert not mask[:3].any()
    assert [f"'{name}'" in note for note in notes] == [True] * int(mask[3])
    return mask[3]


@pytest.mark.parametrize("name", ["", "...1", "V1", "X", "X.1", "Unnamed: 0.1", "index", "No."])
def test_row_numbers_are_excluded_and_measurements_stay(name):
    assert is_excluded(name, ROW_NUMBERS)
    assert is_excluded(name, ROW_NUMBERS * 3)
    assert is_excluded(name, np.roll(ROW_NUMBERS - 1, 5))
    assert not is_excluded(name, MEASUREMENTS)
    assert not is_excluded(name, ROW_NUMBERS + 0.5)
    assert not is_excluded(name, ROW_NUMBERS % 2)


def test_consecutive_integers_are_row_numbers_under_any_name():
    assert is_excluded("record", ROW_NUMBERS + 100)
    assert not is_excluded("age", np.sort(ROW_NUMBERS % 15 + 40))
    assert not is_excluded("rank", np.roll(ROW_NUMBERS, 5))


@pytest.mark.parametrize(
    "name",
    [
        *("no_feature", "too_low_aQual", "__ambiguous", "X__no_feature", "N_noFeature"),
        *("diagnostics_Mask-original_VoxelNum", "T2_diagnostics_Image.original_Mean"),
        *("futime", "OS.time", "OS_MONTHS", "t.dmfs", "days_to_last_follow_up", "time"),
        *("Overall Survival (Months)", "Follow-up time (years)", "time to relapse", "PFI.time"),
        *("Disease Free (Months)", "death_days_to", "last_contact_days_to", "lrfs_months"),
        *("t.tdm", "followup_duration", "Length of follow-up", "Survival_from_surgery_days"),
    ],
)
def test_a_name_that_is_no_feature_is_excluded(name):
    assert is_excluded(name, MEASUREMENTS)


@pytest.mark.parametrize(
    "name",
    [
        "EFS",
        "OS9",
        "FUT1",
        "BCR",
        "TIMELESS",
        "OST",
        "Time_to_Peak",
        "age_years",
        "days_to_birth",
        "prothrombin time",
        "Mean",
        "Total",
    ],
)
def test_a_measurement_with_a_similar_name_stays(name):
    assert not is_excluded(name, MEASUREMENTS)


def test_sums_and_means_of_the_features_are_excluded():
    assert is_excluded("Library size", COUNTS.sum(axis=1))
    assert is_excluded("Mean", COUNTS.mean(axis=1).round(2))


@pytest.mark.parametrize("is_transposed", [False, True])
@pytest.mark.parametrize("file_format", ["csv", "parquet"])
def test_the_rule_applies_in_any_orientation(tmp_path, file_format, is_transposed):
    ids = [f"S-{number}" for number in ROW_NUMBERS]
    frame = pd.DataFrame(COUNTS, ids, ["A", "B", "C"])
    frame.insert(0, "Total", COUNTS.sum(axis=1) + MEASUREMENTS)
    frame.insert(2, "V1", ROW_NUMBERS)
    frame = frame.assign(no_feature=MEASUREMENTS, futime=MEASUREMENTS / 7)
    samples = [["id", "response"], *zip(ids, ["RD", "pCR"] * 12, strict=True)]
    content = FORMAT_ENCODERS[file_format](frame.T if is_transposed else frame)
    cohort = load_table_cohort(tmp_path, content, samples)
    values = dict(zip(cohort.metadata.ids, cohort.values.tolist(), strict=True))
    assert list(cohort.features) == ["A", "B", "C"]
    assert [values[sample_id] for sample_id in ids] == COUNTS.tolist()


def test_columns_overrides_the_rule(tmp_path):
    table = {"samples": "s", "groups": {"g": {"features": "x", "columns": ["time"]}}}
    cohort = load_table_cohort(tmp_path, b"id,time,a\nS-1,3,1\nS-2,5,2\n", table=table)
    assert cohort.values.tolist() == [[3], [5]]


@pytest.mark.parametrize("name", ["", "Unnamed: 0", "...1"])
def test_the_index_of_a_shuffled_subset_is_excluded(name):
    index = np.random.default_rng(1).choice(5000, SAMPLE_COUNT, replace=False)
    assert is_excluded(name, index)
    assert not is_excluded("Unnamed: 7", index)
