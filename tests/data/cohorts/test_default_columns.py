"""What a cohort infers when its spec names no `patient` and no `clinical` columns."""

import pandas as pd
import pytest

from restudy.data.cohorts.cohort_loader import load_metadata
from restudy.data.download.file_locator import FileLocator
from restudy.spec.schema.cohort_spec import CohortSpec


def load_table(directory, ids, columns=(), **settings):
    table = {"sample": ids, "y": [index % 2 for index in range(len(ids))], **dict(columns)}
    pd.DataFrame(table).to_csv(directory / "samples.csv", index=False)
    outcome = {"column": "y", "positive": 1}
    spec = CohortSpec(table={"samples": "samples.csv"}, values=False, outcome=outcome, **settings)
    return load_metadata("c", {"c": spec}, FileLocator((), directory, True))


@pytest.mark.parametrize("settings", [{}, {"patient": "sample"}])
def test_barcodes_of_one_participant_are_one_patient(tmp_path, settings):
    patient_by_id = {
        "TCGA-ZZ-A001-01A": "first",
        "TCGA.ZZ.A001.11B.21R": "first",
        "TCGA-ZZ-A002": "second",
        "TCGA-ZZ-A0021": "no barcode",
        "TARGET-99-ZZZAAA-03A": "third",
        "TARGET-99-ZZZAAA-09A": "third",
    }
    metadata = load_table(tmp_path, list(patient_by_id), **settings)
    expected = pd.factorize(pd.Series(metadata.ids).map(patient_by_id))[0]
    assert list(pd.factorize(metadata.patients)[0]) == list(expected)


def test_patient_ids_with_decimals_stay_distinct(tmp_path):
    metadata = load_table(tmp_path, list("abcd"), {"p": ["3.1", "3.10", "4", "4.0"]}, patient="p")
    assert len(set(metadata.patients)) == 3


def test_a_clinical_column_with_stray_text_is_named(tmp_path):
    metadata = load_table(tmp_path, [f"s{n}" for n in range(20)], {"age": [*range(40, 59), ">89"]})
    assert metadata.clinical_columns == ()
    assert "The clinical baseline omits 'age'" in metadata.notes[-1]
