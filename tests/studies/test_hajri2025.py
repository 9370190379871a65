"""The shipped study, on generated workbooks in TCIA's layout and on the real Duke cohort."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from restudy.data.download.file_locator import FileLocator
from restudy.runner.inputs import StudyInputs
from restudy.runner.study_runner import RunSettings, run_study
from restudy.spec.loader import load_study
from restudy.spec.shipped import find_study
from tests.studies.reduced_study import load_reduced_study

PATIENT_COUNT = 140
REPLACEMENTS = {
    "trees: {try: [100, 500]}": "trees: 5",
    "forest: [random_forest]": "forest: [{random_forest: {trees: 5}}]",
    "{try: [0.01, 1, 100]}": "1",
    "- tune:\n": "- tune:\n        folds: 2\n",
    "claims:\n": "claims:\n  - {id: called, of: duke-imaging-response.all.tp, published: 1}\n",
}


def write_workbooks(directory, column_renames):
    """Write both workbooks. Return the number of true positives of the response on imaging."""
    rng = np.random.default_rng(0)

    def draw_codes(*codes):
        return rng.choice(codes, PATIENT_COUNT)

    ids = [f"Breast_MRI_{number:03}" for number in range(PATIENT_COUNT)]
    response, recurrence = draw_codes(1, 2, 2), draw_codes(0, 1)
    # Few enough for most of those called on imaging to have residual disease.
    imaging = np.where(rng.random(PATIENT_COUNT) < np.where(response == 1, 0.5, 0.3), 1, 2)
    recurrence_day = np.where(
        recurrence == 1, rng.integers(100, 1500, PATIENT_COUNT).astype(object), "NP"
    )
    columns = {name: draw_codes(0, 1) for name in (*column_renames.values(), "ER", "PR", "HER2")}
    columns |= {name: draw_codes(1, 2, 3) for name in ("t_stage", "n_stage", "grade", "histology")}
    columns |= dict.fromkeys(
        ("metastatic", "radiotherapy_first"), 1 * (np.arange(PATIENT_COUNT) == 0)
    )
    columns |= dict.fromkeys(("local_free_day", "distant_free_day"), 2500)
    columns |= {
        "scanner": np.arange(PATIENT_COUNT) % 7,
        "birth_day": -rng.integers(10_000, 25_000, PATIENT_COUNT),
        "subtype": draw_codes(0, 1, 2, 3),
        "imaging_response": imaging,
        "response": response,
        "recurrence": recurrence,
        "local_day": "NP",
        "distant_day": recurrence_day,
    }
    clinical = pd.DataFrame({"Patient ID": ids, **columns})
    clinical = clinical.rename(columns={new: old for old, new in column_renames.items()})
    empty_cells = [None] * (clinical.shape[1] - 1)
    sections = [
        "Patient Information",
        "MRI Technical Information",
        "Demographics",
        *empty_cells[2:],
    ]
    header = [sections, list(clinical), [*empty_cells, "{0 = neg, 1 = pos}"]]
    directory.mkdir()
    pd.DataFrame([*header, *clinical.to_numpy().tolist()]).to_excel(
        directory / "Clinical_and_Other_Features.xlsx", header=False, index=False
    )
    radiomics = pd.DataFrame(rng.normal(size=(PATIENT_COUNT, 25)), pd.Index(ids, name="Patient ID"))
    radiomics[0] += 2 * (response == 1)
    radiomics.iloc[3, 4] = np.nan
    radiomics.add_prefix("texture_").to_excel(directory / "Imaging_Features.xlsx")
    return int(((imaging == 1) & (response == 1))[1:].sum())


def test_the_full_study_runs_on_workbooks_and_gives_no_verdict(tmp_path):
    study = load_reduced_study("hajri2025", tmp_path, REPLACEMENTS)
    true_positive_count = write_workbooks(tmp_path / "duke", study.cohorts["duke"].rename)

    results = run_study(study, FileLocator((tmp_path,), offline=True), RunSettings(seeds=1))

    assert {claim.verdict for claim in results.claims} == {"not_checked"}
    assert all(
        bool(analysis.not_run) != analysis.stand_in for analysis in results.analyses.values()
    )
    stand_ins = {claim.id: claim.stand_in for claim in results.claims}
    assert stand_ins["table3-radiomic-auc"] > 0.8 > stand_ins["table3-clinical-auc"]
    assert stand_ins["called"] == true_positive_count
    assert stand_ins["best-auc"] >= stand_ins["mean-auc"] > 0.8
    assert 0 <= stand_ins["log-rank-p"] <= 1
    assert results.analyses["duke-pcr"].learned["importances.features"][0] == "radiomic:texture_0"

    attributed_steps = {
        name: {finding.step for finding in audit.findings if finding.share is not None}
        for name, audit in results.audit.items()
    }
    assert attributed_steps["duke-pcr"] == {"split"}
    assert attributed_steps["duke-with-imaging-response"] == {"imaging_response"}


def test_the_real_cohorts_exclude_short_follow_up(real_data):
    study = load_study(find_study("hajri2025"))
    cohorts = {name: study.cohorts[name] for name in ("duke", "duke_5_years")}
    analyses = {
        name: analysis for name, analysis in study.analyses.items() if analysis.cohort in cohorts
    }
    inputs = StudyInputs(replace(study, cohorts=cohorts, analyses=analyses, claims=()))
    inputs.load_cohorts(FileLocator((real_data,), offline=True), allow_missing=False)
    counts = {
        name: Counter(cohort.metadata.target.values) for name, cohort in inputs.cohorts.items()
    }
    assert counts["duke"] == {0: 235, 1: 64}
    assert counts["duke_5_years"] == {0: 73, 1: 40}
