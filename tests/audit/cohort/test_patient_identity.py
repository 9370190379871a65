"""Patients that repeat under other spellings, undeclared ids, or no common id at all."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks.planted_data import (
    add_column,
    find_duplicate_id_pairs,
    inject_overlap,
    make_cohort,
    make_string_array,
    simulate_cohort,
)
from restudy.audit.cohort.clinical_agreement import ClinicalAgreement
from restudy.audit.cohort.duplicates import find_duplicates
from restudy.data.tables.patient_ids import normalize_id
from tests.helpers.in_memory_studies import run_spec_text

TRAINING_AND_EXTERNAL_SPEC = """
id: identity
paper: {{title: Identity}}
cohorts:
  training:
    table: {{features: training-x.csv, samples: training.csv}}
    outcome: {{column: response, positive: pCR}}
    {training}
  validation:
    table: {{features: validation-x.csv, samples: validation.csv}}
    outcome: {{column: response, positive: pCR}}
    {validation}
analyses:
  main: {{cohort: training, external: [validation], steps: [knn], audit: {{price: false}}}}
"""


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def format_ids(template, numbers=range(1, 61)):
    return [template.format(number) for number in numbers]


def make_table_cohort(name, values, ids, labels=None, **columns):
    """Return a cohort like that of a table whose spec has no `patient`."""
    cohort = make_cohort(values, labels, name=name, columns=columns)
    patients = make_string_array(f"{name}.csv:{sample_id}" for sample_id in ids)
    metadata = replace(cohort.metadata, ids=make_string_array(ids), patients=patients)
    return replace(cohort, metadata=metadata)


def write_cohort(directory, name, values, ids, **columns):
    index = pd.Index(ids, name="sample")
    response = np.resize(["pCR", "RD"], len(ids))
    pd.DataFrame({"response": response, **columns}, index).to_csv(directory / f"{name}.csv")
    pd.DataFrame(values, index).add_prefix("gene").to_csv(directory / f"{name}-x.csv")


def run_two_cohorts(directory, training="", validation=""):
    text = TRAINING_AND_EXTERNAL_SPEC.format(training=training, validation=validation)
    return run_spec_text(text, directory, seeds=1, audit=True)


@pytest.mark.parametrize(
    "spellings",
    [
        ("007", "7", "7.0", "X7", " 7 "),
        ("P001", "p001", "P-1", "p_01", "P 1"),
        ("TCGA-A1-A0SB", "tcga.a1.a0sb"),
    ],
)
def test_spellings_of_an_id_are_equal(spellings):
    assert len(set(map(normalize_id, spellings))) == 1


def test_different_ids_stay_different():
    ids = ["1-11", "11-1", "111", "10", "1", "100", "P1", "Q1", "P1a", "甲1", "乙1"]
    assert len(set(map(normalize_id, ids))) == len(ids)


@pytest.mark.parametrize(("first", "second"), [("{:03}", "{}"), ("P{:03}", "p{:03}")])
def test_declared_patients_match_in_any_spelling(tmp_path, rng, first, second):
    for name, template in (("training", first), ("validation", second)):
        patients = format_ids(template, range(1, 61) if name == "training" else range(51, 111))
        write_cohort(
            tmp_path, name, rng.normal(size=(60, 4)), format_ids(name + "{}"), who=patients
        )
    (finding,) = run_two_cohorts(tmp_path, *["patient: who"] * 2).audit["main"].findings
    assert (finding.kind, finding.patients) == ("duplicates", 10)


def test_patient_spelled_in_two_ways_is_counted_once(tmp_path, rng):
    patients = [*format_ids("{:03}", range(30)), *format_ids("{}", range(30))]
    for name in ("training", "validation"):
        write_cohort(
            tmp_path, name, rng.normal(size=(60, 4)), format_ids(name + "{}"), who=patients
        )
    assert run_two_cohorts(tmp_path, "patient: who").cohorts["training"].patients == 30


@pytest.mark.parametrize(
    ("patient_setting", "template", "expected_count"),
    [("", "s{:03}", 40), ("patient: who", "s{:03}", 60), ("patient: who", "BIOPSY-{}", 40)],
)
def test_without_patients_of_uses_sample_ids_unless_they_are_generic_beside_patient_ids(
    tmp_path, rng, patient_setting, template, expected_count
):
    training_ids = format_ids(template.upper().replace(":03", ""))
    validation_ids = format_ids(template, range(41, 101))
    for name, ids in (("training", training_ids), ("validation", validation_ids)):
        write_cohort(tmp_path, name, rng.normal(size=(60, 4)), ids, who=format_ids(name + "{}"))
    exclusion = f"{patient_setting}\n    without_patients_of: training"
    results = run_two_cohorts(tmp_path, patient_setting, exclusion)
    assert results.cohorts["validation"].samples == expected_count
    assert not results.audit["main"].findings


def test_same_patients_accepts_any_spelling_of_a_sample_id(tmp_path, rng):
    for name, template in (("training", "T{:03}"), ("validation", "{:03}")):
        write_cohort(tmp_path, name, rng.normal(size=(60, 4)), format_ids(template))
    links = "\nsame_patients: [[training/t7, validation/9]]"
    (finding,) = run_two_cohorts(tmp_path, validation=links).audit["main"].findings
    assert (finding.kind, finding.patient_ids) == ("duplicates", ["009"])


def test_external_cohort_that_repeats_the_training_table_is_a_finding(tmp_path, rng):
    values = rng.normal(size=(60, 6))
    write_cohort(tmp_path, "training", values, format_ids("S{}"))
    write_cohort(
        tmp_path, "validation", values + rng.normal(0, 0.05, (60, 6)), format_ids("s{:02}")
    )
    (finding,) = run_two_cohorts(tmp_path).audit["main"].findings
    assert (finding.kind, finding.patients) == ("duplicates", 60)


@pytest.mark.parametrize(
    ("template", "noise", "expected_count"),
    [("{}", None, 0), ("Sample_{}", None, 0), ("S{}", 1.0, 60), ("MDACC-{}", None, 60)],
)
def test_shared_sample_ids_match_if_specific_or_if_values_are_related(
    rng, template, noise, expected_count
):
    """Both tables are sorted by an outcome that dominates the features."""
    labels, ids = np.repeat([0, 1], 30), format_ids(template)
    values = rng.normal(size=(60, 15))
    other = values + rng.normal(0, noise, (60, 15)) if noise else rng.normal(size=(60, 15))
    cohorts = [
        make_table_cohort(name, table + 3 * labels[:, None], ids, labels)
        for name, table in (("a", values), ("b", other))
    ]
    assert find_duplicate_id_pairs(*cohorts) == set(zip(ids[:expected_count], ids, strict=False))


def test_undeclared_id_column_matches_between_cohorts(rng):
    first = make_table_cohort(
        "a", rng.normal(size=(60, 4)), format_ids("{}"), MRN=range(800000, 800060)
    )
    second = make_table_cohort(
        "b", rng.normal(size=(60, 4)), format_ids("{}", range(800055, 800115))
    )
    assert len(find_duplicate_id_pairs(first, second)) == 5


@pytest.mark.parametrize(
    ("feature_count", "noise", "scale"),
    [(1, 0, 1), (2, 0.02, 1), (4, 0.1, 1), (4, 0.05, 30), (15, 0.4, 1), (40, 0.7, 2)],
)
def test_repeated_cohort_with_other_ids_and_few_features_is_detected(
    rng, feature_count, noise, scale
):
    values, order = rng.normal(size=(100, feature_count)), rng.permutation(100)
    first = make_cohort(values, name="a")
    second = make_cohort((values + rng.normal(0, noise, values.shape))[order] * scale, name="b")
    expected = set(zip(first.metadata.ids[order], second.metadata.ids, strict=True))
    detected = find_duplicate_id_pairs(first, second)
    assert len(detected & expected) >= 60
    assert len(detected - expected) <= 10


def simulate_clinical_table(rng, row_count=100):
    levels = [rng.integers(count, size=row_count) for count in (2, 2, 3, 4)]
    size = np.round(rng.lognormal(3, 0.5, row_count)) * (rng.random(row_count) < 0.6)
    return np.column_stack([*levels, rng.integers(30, 80, row_count), size]).astype(float)


def test_discrete_table_matches_its_copy_and_no_independent_table(rng):
    for _ in range(5):
        first, second = (make_cohort(simulate_clinical_table(rng), name=name) for name in "ab")
        assert not find_duplicate_id_pairs(first, second)
    assert len(find_duplicate_id_pairs(first, make_cohort(first.values[::-1], name="b"))) >= 90


def make_repeated_cohort(rng, column, template, noise=1.0):
    """Return 30 patients with three samples each, too noisy to match by their values alone."""
    patients = np.repeat(np.arange(30), 3)
    values = rng.normal(size=(30, 12))[patients] + rng.normal(0, noise, (90, 12))
    return make_cohort(values, patients % 2, columns={column: format_ids(template, patients)})


@pytest.mark.parametrize(
    "column",
    ["bcr_patient_barcode", "MRN", "subject id", "PatientID", "USUBJID", "pt_no", "case", "donor"],
)
def test_repeating_id_column_is_detected_by_its_name(rng, column):
    cohort = make_repeated_cohort(rng, column, "{}", noise=100)
    shuffled = replace(cohort.metadata, target=cohort.metadata.target.take(rng.permutation(90)))
    assert [pair.evidence for pair in find_duplicates([shuffled])] == ["id"] * 90


@pytest.mark.parametrize(("template", "noise"), [("K{:03}", 100), ("{}", 1.0)])
def test_repeating_id_column_with_an_unknown_name_is_detected_by_its_content(rng, template, noise):
    assert len(find_duplicates([make_repeated_cohort(rng, "kennung", template, noise)])) == 90


@pytest.mark.parametrize("column", ["site_id", "batch", "Sentrix barcode", "patient age", "grade"])
def test_column_that_patients_share_is_no_id_even_if_it_is_confounded(rng, column):
    assert not find_duplicates([make_repeated_cohort(rng, column, "B{}")])


def test_columns_with_unknown_names_are_no_ids_without_evidence(rng):
    batches, size = np.repeat(np.arange(30), 4), rng.integers(5, 45, 120)
    values = rng.normal(size=(30, 12))[batches] + rng.normal(size=(120, 12))
    columns = {
        "charge": format_ids("B{}", batches),
        "durchmesser": size,
        "alter": rng.integers(30, 80, 120),
        "case": np.where(size > 25, "case", "control"),
    }
    assert not find_duplicates([make_cohort(values, size > 25, columns=columns)])


def set_clinical_columns(cohort, **columns):
    for name, values in columns.items():
        cohort = add_column(cohort, name, values)
    return replace(cohort, metadata=replace(cohort.metadata, clinical_columns=tuple(columns)))


def test_clinical_weight_is_the_log_likelihood_ratio_of_the_comparable_columns():
    cohort = make_cohort(np.zeros((4, 0)))
    first = set_clinical_columns(cohort, grade=[1, 2, 3, 4], er=["P", "N", "P", "N"])
    second = set_clinical_columns(cohort, Grade=["1.0", 2, 3, 4], er=["pos", "neg", "pos", ""])
    agreement = ClinicalAgreement(first.metadata, second.metadata)
    assert agreement.compute_weight(0, 0) == pytest.approx(np.log(0.9 / 0.25))
    assert agreement.compute_weight(0, 1) == pytest.approx(np.log(0.1 / 0.75))


def test_clinical_columns_decide_on_moderately_similar_pairs(rng):
    cohort = simulate_cohort(rng, feature_count=2000)
    columns = {"age": rng.integers(30, 80, 120), "grade": rng.integers(4, size=120)}
    columns["stage"] = rng.integers(6, size=120)
    first, second, pairs = inject_overlap(cohort, rng, 1, noise=1.0)
    assert not find_duplicate_id_pairs(first, second)
    first = set_clinical_columns(first, **{name: each[:60] for name, each in columns.items()})
    agreeing = {name: np.append(each[0], each[60:]) for name, each in columns.items()}
    assert find_duplicate_id_pairs(first, set_clinical_columns(second, **agreeing)) == pairs
    differing = {name: each[59:] for name, each in columns.items()}
    assert not find_duplicate_id_pairs(first, set_clinical_columns(second, **differing))


def test_noisy_replicates_are_detected_in_redundant_features(rng):
    values = rng.normal(size=(120, 20)) @ rng.normal(size=(20, 200)) / np.sqrt(20)
    replicates = values[:3] + rng.normal(0, 0.4, (3, 200))
    cohort = make_cohort(np.vstack([values, replicates]))
    ids = cohort.metadata.ids
    assert find_duplicate_id_pairs(cohort) == set(zip(ids[:3], ids[120:], strict=True))


def make_named_cohort(rng, names, labels, source="ids", name="a"):
    """Return a cohort of unrelated values, with `names` as its sample ids or its titles."""
    values = rng.normal(size=(len(names), 12))
    if source == "ids":
        return make_table_cohort(name, values, names, labels)
    return make_cohort(values, labels, columns={source: names})


@pytest.mark.parametrize("source", ["ids", "title"])
@pytest.mark.parametrize(
    ("first", "second", "repeat_count", "has_one_outcome"),
    [
        ("P{:03}_visit1", "P{:03}_visit2", 30, False),
        ("P{:03}", "P{:03}_visit2", 2, True),
        ("pt{} pre", "pt{} post", 30, False),
        ("pre_K{}", "post_K{}", 30, True),
        ("site2-K{}-baseline", "site2-K{}-week12", 3, True),
        ("tumor, patient {}, left", "tumor, patient {}, right", 2, True),
        ("K{}a", "K{}b", 30, True),
        ("TCGA-B6-A{:03}-01A-11R", "TCGA.B6.A{:03}.11B.21R", 2, False),
    ],
)
def test_patient_id_inside_a_sample_id_or_title_is_detected(
    rng, source, first, second, repeat_count, has_one_outcome
):
    names = [*format_ids(first, range(30)), *format_ids(second, range(repeat_count))]
    labels = np.arange(len(names)) % 2 if has_one_outcome else np.arange(len(names)) >= 30
    cohort = make_named_cohort(rng, names, labels, source)
    ids = cohort.metadata.ids
    assert find_duplicate_id_pairs(cohort) == set(zip(ids, ids[30:], strict=False))


@pytest.mark.parametrize("source", ["ids", "title"])
@pytest.mark.parametrize(
    "template",
    [
        "sample_{row}",
        "{label}_{rank}",
        "tumor {row}",
        "{label} patient {rank}",
        "patient {rank} {label}",
        "{visit}_{rank}",
        "batch{batch}_{position}",
        "plate{batch}_{visit}_{position}",
        "B{batch}_{row}",
        "{label}_day{batch}_rep{position}",
        "C{label_index}_{rank}",
        "cohort{parity}_S{pair}",
        "TCGA-A{batch}-A{row:03}-01A",
    ],
)
def test_numbering_and_batch_or_class_prefixes_are_no_patient_ids(rng, source, template):
    """Each batch of four samples has one class and a strong batch effect."""
    names = [
        template.format(
            row=row,
            rank=row % 32,
            label=("case", "control")[row // 32],
            label_index=row // 32,
            visit=("pre", "post")[row // 32],
            batch=row // 4 % 10 if "TCGA" in template else row // 4,
            position=row % 4,
            parity=row % 2,
            pair=row // 2,
        )
        for row in range(64)
    ]
    cohort = make_named_cohort(rng, names, np.arange(64) // 32, source)
    cohort.values[:] += np.repeat(rng.normal(size=(16, 12)), 4, axis=0)
    assert not find_duplicates([cohort])


def test_tcga_participant_matches_between_cohorts(rng):
    first = make_named_cohort(rng, format_ids("TCGA-B6-A{:03}-01A"), None)
    second = make_named_cohort(rng, format_ids("TCGA-B6-A{:03}-06A", range(58, 90)), None, name="b")
    expected = zip(first.metadata.ids[57:], second.metadata.ids, strict=False)
    assert find_duplicate_id_pairs(first, second) == set(expected)


def test_visits_without_a_declared_patient_are_a_finding(tmp_path, rng):
    for name, visit in (("training", "visit1"), ("validation", "visit2")):
        write_cohort(tmp_path, name, rng.normal(size=(60, 4)), format_ids("MDA{:03}_" + visit))
    (finding,) = run_two_cohorts(tmp_path).audit["main"].findings
    assert (finding.kind, finding.patients) == ("duplicates", 60)
