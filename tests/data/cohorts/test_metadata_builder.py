import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from restudy.data.cohorts.cohort_loader import load_cohort, load_metadata
from restudy.data.cohorts.simulation import simulate_cohort
from restudy.data.download.file_locator import FileLocator
from restudy.data.tables.patient_ids import parse_patient_id
from restudy.errors import DataError, MissingDataError, SpecError
from restudy.spec.schema.cohort_spec import CohortSpec, PatientRule
from tests.data.small_series import (
    IDS,
    OUTCOME,
    PROBES,
    VALUES,
    load_test_cohort,
    load_test_metadata,
    make_cohort_specs,
    make_samples_with_columns,
)


def get_sample_indices(metadata):
    return [IDS.index(sample) for sample in metadata.ids]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"keep": {"ER": " n"}}, [0, 1, 2, 3]),
        ({"keep": {"grade": ["1", "3.0"]}}, [0, 1, 4]),
        ({"keep": {"grade": {"not": "2"}}}, [0, 1, 4, 5]),
        ({"keep": {"grade": {"not": "2"}}, "missing": "NP"}, [0, 1, 4]),
        ({"keep": {"grade": {"present": "true"}}}, [0, 1, 2, 4, 5]),
        ({"keep": {"age": {"min": "45", "below": "60"}}}, [1, 2, 3]),
        ({"keep": {"age": {"above": "45", "max": "60"}}}, [2, 3, 4]),
        ({"drop": [{"er": "P", "age": "60"}, {"title": {"contains": "1001"}}]}, [1, 2, 3, 5]),
        ({"rename": {"er": "x"}, "recode": {"x": {"N": "no"}}, "keep": {"x": "no"}}, [0, 1, 2, 3]),
    ],
)
def test_rules_select_the_expected_samples(geo, settings, expected):
    geo.write_series("GSE1", make_samples_with_columns(grade=[1, 3, 2, "NA", 3, "NP"]))
    assert get_sample_indices(load_test_metadata(geo.root, **settings)) == expected


@given(st.lists(st.sampled_from(["RD", "pCR", "NA", "other"]), min_size=4, max_size=4))
def test_the_flow_accounts_for_every_sample(geo, responses):
    geo.write_series(
        "GSE1", make_samples_with_columns(response=["RD", "pCR", *responses]), PROBES, VALUES
    )
    cohort = load_test_cohort(geo.root, keep={"age": {"max": 60}}, genes="probes")
    remaining = 6
    for row in cohort.metadata.flow:
        remaining -= row.removed
        assert row.remaining == remaining
    assert remaining == 2 + sum(response in ("RD", "pCR") for response in responses[:3])
    np.testing.assert_array_equal(cohort.values, VALUES.T[get_sample_indices(cohort.metadata)])
    class_names = [cohort.metadata.target.classes[label] for label in cohort.metadata.target.values]
    assert class_names == list(cohort.metadata.columns["response"])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"keep": {"respons": "RD"}}, "Did you mean 'response'"),
        ({"keep": {"er": "negative"}}, "Choose from: N, P"),
        ({"keep": {"er": {"not": "Q"}}}, "Choose from: N, P"),
        ({"keep": {"er": "NA"}}, "present: false"),
        ({"keep": {"er": "P", "age": {"max": 50}}}, "no samples are left.*age is at most 50"),
        ({"keep": {"response": "RD"}}, "only one class"),
        ({"outcome": OUTCOME | {"positive": "CR"}}, "Did you mean 'pCR'"),
        ({"outcome": {"column": "response"}}, "which is `positive`"),
        ({"patient": "titel"}, "Did you mean 'title'"),
        ({"batches": "sight"}, "batches"),
        ({"clinical": "ages"}, "Did you mean 'age'"),
        ({"after_outcome": "nothing"}, "after_outcome"),
        ({"subgroups": {"old": {"agee": "1"}}}, "Did you mean 'age'"),
        ({"without_patients_of": "study"}, "cycle"),
    ],
)
def test_errors_name_the_cohort_and_the_remedy(geo, settings, message):
    with pytest.raises(SpecError, match=f"Cohort 'study'.*{message}"):
        load_test_cohort(geo.root, **settings)


def test_a_bound_on_text_names_the_sample(geo):
    with pytest.raises(DataError, match="GSM1001 has 'N'"):
        load_test_metadata(geo.root, keep={"er": {"min": 1}})


def test_a_series_with_other_column_names_or_codes_is_an_error(geo):
    geo.write_series("GSE2", {"GSM1": {"pcr": "pCR"}, "GSM2": {"pcr": "nCR"}})
    with pytest.raises(SpecError, match="GSE2 has no values for 'response'"):
        load_test_metadata(geo.root, geo=["GSE1", "GSE2"])
    second = {"series": "GSE2", "rename": {"pcr": "response"}}
    with pytest.raises(SpecError, match="nCR"):
        load_test_metadata(geo.root, geo=["GSE1", second])
    second["recode"] = {"response": {"nCR": "RD"}}
    metadata = load_test_metadata(geo.root, geo=["GSE1", second])
    assert dict(zip(metadata.ids, metadata.target.values, strict=True))["GSM2"] == 0


def test_a_sample_of_a_superseries_counts_once(geo):
    geo.write_series("GSE2", make_samples_with_columns(), PROBES, VALUES)
    cohort = load_test_cohort(geo.root, geo=["GSE1", "GSE2"])
    assert (len(cohort.values), cohort.metadata.flow[1].removed) == (6, 6)


def test_otherwise_is_not_given_to_undecided_samples(geo):
    geo.write_series("GSE1", make_samples_with_columns(pr=["N", "P", "NA", "N", "NA", "P"]))
    subtype = {"cases": {"negative": {"er": "N", "pr": "N"}}, "otherwise": "other"}
    metadata = load_test_metadata(
        geo.root, derive={"subtype": subtype}, subgroups={"tn": {"subtype": "negative"}}
    )
    assert list(metadata.columns["subtype"]) == [
        "negative",
        "other",
        "",
        "negative",
        "other",
        "other",
    ]
    assert list(np.flatnonzero(metadata.subgroups["tn"])) == [0, 3]


def test_an_outcome_at_a_horizon_excludes_short_follow_up(geo):
    relapse, follow_up = [100, 300, 900, "NP", "NP", "NP"], [999, 999, 999, 100, 300, "NP"]
    geo.write_series(
        "GSE1",
        make_samples_with_columns(event=[1, 1, 1, 0, 0, 0], relapse=relapse, follow_up=follow_up),
    )
    metadata = load_test_metadata(
        geo.root,
        missing="NP",
        derive={"time": {"smallest_of": ["relapse", "follow_up"], "divide_by": 100}},
        outcome={"column": "event", "positive": 1, "time": "time", "horizon": 3},
    )
    assert (get_sample_indices(metadata), list(metadata.target.values)) == (
        [0, 1, 2, 4],
        [1, 1, 0, 0],
    )


def test_a_multiclass_outcome_accepts_several_codes_per_class(geo):
    geo.write_series("GSE1", make_samples_with_columns(rcb=["0", "I", "II", "III", "III", "x"]))
    classes = {"low": ["0", "I"], "middle": "II", "high": "III"}
    metadata = load_test_metadata(geo.root, outcome={"column": "rcb", "classes": classes})
    assert (metadata.target.classes, list(metadata.target.values)) == (
        tuple(classes),
        [0, 0, 1, 2, 2],
    )


@pytest.mark.parametrize(
    ("text", "rule", "expected"),
    [
        ("BR_M230R1", {"strip_prefix": ["B", "BR_"], "strip_suffix": ["R1", "R2"]}, "m-230"),
        ("case 338", {"strip_prefix": "case", "number_prefix": "M"}, "m-338"),
        ("BA1: CS16(A1)", {"after": ":", "before": "("}, "cs-16"),
        ("MDA12", {"replace_prefix": {"MDA": "M"}}, "m-12"),
        ("Peru14_16", {"loose": True}, "peru-14-16"),
    ],
)
def test_patient_rules_parse_ids(text, rule, expected):
    assert parse_patient_id(text, PatientRule(column="title", **rule)) == expected


def test_repeated_and_shared_patients_can_be_excluded(geo):
    geo.write_series("GSE1", make_samples_with_columns(donor=["a", "b", "a", "c", "NA", "NA"]))
    assert list(load_test_metadata(geo.root, patient="donor").patients) == [*"abac", *IDS[4:]]
    for policy, expected in {"first": [0, 1, 3, 4, 5], "drop": [1, 3, 4, 5]}.items():
        metadata = load_test_metadata(geo.root, patient="donor", repeated_patients=policy)
        assert get_sample_indices(metadata) == expected
    cohorts = make_cohort_specs(patient="donor", without_patients_of="young")
    cohorts["young"] = make_cohort_specs(patient="donor", keep={"age": {"max": 45}})["study"]
    metadata = load_metadata("study", cohorts, FileLocator((geo.root,), offline=True))
    assert get_sample_indices(metadata) == [3, 4, 5]


def test_inferred_clinical_columns_exclude_post_treatment_variables(geo):
    post_treatment_names = [
        "pathologic stage",
        "post chemo grade",
        "ypT",
        "age at death",
        "er prediction",
    ]
    names = ["clinical_t_stage", "her 2 status", "grade", *post_treatment_names]
    geo.write_series("GSE1", make_samples_with_columns(**dict.fromkeys(names, (1, 2, 3, 1, 2, 3))))
    metadata = load_test_metadata(geo.root, after_outcome="grade")
    assert metadata.clinical_columns == ("er", "age", "clinical_t_stage", "her 2 status")


def test_a_private_cohort_is_missing_data(tmp_path):
    with pytest.raises(MissingDataError, match="held by the hospital"):
        load_test_cohort(tmp_path, private="held by the hospital")


def test_simulations_differ_by_seed_and_by_name():
    spec = CohortSpec(simulate={"samples": "50", "features": "400"})
    cohort = load_cohort("a", {"a": spec}, FileLocator(offline=True))
    np.testing.assert_array_equal(cohort.values, simulate_cohort("a", spec, 0).values)
    assert list(np.bincount(cohort.metadata.target.values)) == [25, 25]
    assert (cohort.values.mean(), cohort.values.std()) == pytest.approx((0, 1), abs=0.03)
    for other in (simulate_cohort("a", spec, 1), simulate_cohort("b", spec, 0)):
        assert other.key != cohort.key
        assert not np.isin(other.values, cohort.values).any()


def test_a_spec_survives_a_round_trip():
    spec = make_cohort_specs(
        geo=["GSE1", {"series": "GSE2", "supplement": "a.csv", "patient": "title"}],
        keep={"a": "N", "b": {"not": ["x"], "min": "0"}},
        drop={"c": {"present": "false"}},
        recode={"a": {"?": None}},
        genes={},
        clinical=[],
        outcome={"column": "d", "classes": ["x", "y", "z"]},
    )["study"]
    assert CohortSpec(**spec.model_dump(exclude_defaults=True, by_alias=True, mode="json")) == spec
    assert "geo" in CohortSpec.model_json_schema()["properties"]


@pytest.mark.parametrize(
    "settings",
    [
        {"geo": "../GSE1"},
        {"geo": {"series": "GSE1", "supplement": "../x"}},
        {"geo": "GSE1", "private": "yes"},
        {"outcome": None},
        {"outcome": OUTCOME | {"negative": "PCR"}},
        {"outcome": OUTCOME | {"horizon": "3"}},
        {"keep": {"er": None}},
        {"keep": {"er": []}},
    ],
)
def test_invalid_specs_are_rejected(settings):
    with pytest.raises(ValidationError):
        make_cohort_specs(**settings)


def test_implicitly_negative_values_are_listed(geo):
    geo.write_series(
        "GSE1", make_samples_with_columns(response=["RD", "pCR", "stable", "ｐＣＲ", "RD", "NA"])
    )
    metadata = load_test_metadata(geo.root, outcome={"column": "response", "positive": "pCR"})
    assert (metadata.target.classes, list(metadata.target.values)) == (
        ("not pCR", "pCR"),
        [0, 1, 0, 1, 0],
    )
    assert "negative: 'RD', 'stable'" in metadata.notes[-1]
