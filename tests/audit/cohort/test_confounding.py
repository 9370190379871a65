from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import fisher_exact
from scipy.stats.contingency import association

from benchmarks.planted_data import inject_confounding, make_cohort, make_string_array
from restudy.audit.cohort.confounding import find_confounders
from restudy.data.cohorts.cohort_loader import load_metadata
from restudy.data.download.file_locator import FileLocator
from restudy.errors import SpecError
from restudy.spec.schema.cohort_spec import CohortSpec
from restudy.stats.inference.contingency import compute_permutation_p_value

LABELS = np.repeat([0, 1], 30)
CONFOUNDED_GROUPS = ["x"] * 27 + ["y"] * 3 + ["x"] * 6 + ["y"] * 24


def make_metadata(columns, labels=LABELS):
    return make_cohort(np.zeros((len(labels), 0)), labels, columns=columns).metadata


def test_confounder_has_the_group_counts_and_cramers_v():
    (confounder,) = find_confounders(make_metadata({"batch": CONFOUNDED_GROUPS}))
    assert confounder.cramers_v == pytest.approx(association([[27, 6], [3, 24]]))
    assert "x: 27 class0, 6 class1; y: 3 class0, 24 class1" in confounder.message
    assert len(confounder.patients) == 60


def test_permutation_p_value_of_a_sparse_table_matches_fishers_exact_test():
    table = np.array([[5, 1], [1, 5]])
    assert compute_permutation_p_value(table) == pytest.approx(
        fisher_exact(table).pvalue, abs=0.006
    )


@pytest.mark.parametrize(
    "name", ["scanDate", "tissue_source_site", "Timepoint", "timing biopsies", "Scanner Model"]
)
def test_technical_column_is_tested_without_being_declared(name):
    assert [
        confounder.column
        for confounder in find_confounders(make_metadata({name: CONFOUNDED_GROUPS}))
    ] == [name]


@pytest.mark.parametrize(
    "name", ["er status", "tumor site", "date of relapse", "parasite", "RUNX1"]
)
def test_biological_column_is_tested_only_when_declared(name):
    assert not find_confounders(make_metadata({name: CONFOUNDED_GROUPS}))
    assert find_confounders(make_metadata({name: CONFOUNDED_GROUPS}), [name])


def test_columns_that_restate_the_outcome_are_not_confounders():
    with_class_names = np.where(LABELS, "class1 biopsy", "class0 biopsy")
    tissue = np.where(LABELS, "breast tumor", "breast")
    columns = {
        "time point": with_class_names,
        "source name": tissue,
        "site": CONFOUNDED_GROUPS,
        "batch": LABELS,
    }
    confounders = find_confounders(make_metadata(columns), outcome_column="site")
    assert [(confounder.column, confounder.cramers_v) for confounder in confounders] == [
        ("batch", 1)
    ]


def test_distinct_dates_are_grouped_into_periods():
    dates = np.datetime64("2010-01-01") + 9 * np.arange(60)
    (confounder,) = find_confounders(make_metadata({"scan date": dates}))
    assert "2010-01-01 to 2010-05-07: 15 class0, 0 class1" in confounder.message


def test_weak_but_significant_association_is_not_reported():
    sites = np.repeat([0, 1, 0, 1], [1150, 850, 850, 1150])
    assert not find_confounders(make_metadata({"site": sites}, np.repeat([0, 1], 2000)))


def test_samples_of_one_patient_count_as_one_observation():
    metadata = replace(
        make_metadata({"batch": LABELS}), patients=make_string_array(np.arange(60) // 15)
    )
    assert not find_confounders(metadata)


def test_false_positive_rate_is_low_with_many_sparse_columns():
    rng = np.random.default_rng(0)
    trials = [{f"run {n}": rng.integers(20, size=60) for n in range(5)} for _ in range(20)]
    assert sum(bool(find_confounders(make_metadata(columns))) for columns in trials) <= 1


def test_confounding_is_detected_with_three_classes():
    cohort = make_cohort(np.zeros((90, 0)), np.arange(90) % 3)
    assert find_confounders(inject_confounding(cohort, np.random.default_rng(0), 0.7).metadata)


def test_unknown_batch_column_raises_with_a_suggestion():
    with pytest.raises(SpecError, match="Did you mean 'batch'"):
        find_confounders(make_metadata({"batch": CONFOUNDED_GROUPS}), ["bacth"])


@pytest.mark.parametrize(
    ("geo", "outcome", "expected"),
    [
        (["GSE25055", "GSE25065"], ("pathologic_response_pcr_rd", "pCR", "RD"), []),
        (
            "GSE240671",
            ("rcb category", "no residual disease", "extensive residual disease"),
            ["timing biopsies", "sequencing batch"],
        ),
    ],
)
def test_confounders_of_real_cohorts(real_data, geo, outcome, expected):
    outcome = dict(zip(("column", "positive", "negative"), outcome, strict=True))
    spec = CohortSpec.model_validate({"geo": geo, "outcome": outcome})
    metadata = load_metadata("real", {"real": spec}, FileLocator((real_data,), offline=True))
    assert [confounder.column for confounder in find_confounders(metadata)] == expected
