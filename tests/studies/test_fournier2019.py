"""The shipped study, on generated series from a loopback server and on the real ones."""

from dataclasses import replace

from restudy.data.cohorts.cohort_loader import load_metadata
from restudy.data.download.file_locator import FileLocator
from restudy.runner.static_check import check_study
from restudy.runner.study_runner import RunSettings, run_study
from restudy.spec.loader import load_study
from restudy.spec.shipped import find_study
from tests.helpers import geo_files
from tests.studies.breast_series import write_series
from tests.studies.reduced_study import load_reduced_study

# Six patients of GSE20194 and six of GSE20271 are in the discovery series, and two more
# samples repeat a patient of GSE20194.
SAMPLE_NAMES = {
    "GSE25055": [f"M{100 + i}" for i in range(96)],
    "GSE25065": [f"Spain{i:02d}" for i in range(1, 49)],
    "GSE20194": [*(f"M{190 + i}" for i in range(24)), "M211R1"],
    "GSE20271": [*(f"SPAIN{i}" for i in (1, 2, 3)), "103", "104", "105", "211"]
    + [str(700 + i) for i in range(17)],
    "GSE32646": [f"OU-{i}" for i in range(24)],
}


def test_the_full_study_runs_on_downloaded_files(tmp_path):
    write_series(tmp_path / "ncbi", SAMPLE_NAMES)
    study = load_reduced_study("fournier2019", tmp_path, {"rounds: 250": "rounds: 10"})
    with geo_files.serve_geo_directory(tmp_path / "ncbi"):
        results = run_study(study, FileLocator(), RunSettings(seeds=1, audit=False))

    sample_counts = {name: cohort.samples for name, cohort in results.cohorts.items()}
    assert (
        sample_counts["discovery"],
        sample_counts["with_shared"],
        sample_counts["validation"],
    ) == (144, 71, 59)
    obtained = {claim.id: claim.obtained for claim in results.claims}
    assert obtained["accuracy"] > 0.9
    assert obtained["validation-accuracy"] > 0.8
    assert obtained["dlda30-accuracy"] == 1
    assert obtained["response-hazard-ratio"] > 1
    assert obtained["class-1-rcb-0-i"] > 0.9
    assert obtained["ki67-class-1-median"] is not None
    assert "with_shared.auc" in results.analyses["shared_kept"].scores


def test_check_finds_that_training_patients_are_scored():
    audit = check_study(load_study(find_study("fournier2019")), FileLocator(offline=True)).audit
    assert {(finding.kind, finding.step) for finding in audit["ba100"].findings} == {
        ("no_holdout", "cascade"),
        ("preprocessing", "combat"),
        ("preprocessing", "quantile_normalize"),
    }
    assert audit["dlda30"].findings == []


def test_the_real_series_share_patients(real_data):
    cohorts = load_study(find_study("fournier2019")).cohorts
    locator = FileLocator((real_data,), offline=True)
    discovery, with_shared, validation = (
        set(load_metadata(name, cohorts, locator).patients)
        for name in ("discovery", "with_shared", "validation")
    )
    assert (len(discovery), len(with_shared), len(validation)) == (488, 502, 265)
    assert validation == with_shared - discovery


def test_the_deposited_dlda30_calls_reproduce_the_published_values(real_data):
    study = load_study(find_study("fournier2019"))
    study = replace(
        study,
        main="dlda30",
        cohorts={"with_dlda30": study.cohorts["with_dlda30"]},
        analyses={"dlda30": study.analyses["dlda30"]},
        claims=tuple(claim for claim in study.claims if claim.of.startswith("dlda30.")),
        sums=(),
    )
    results = run_study(study, FileLocator((real_data,), offline=True), RunSettings(audit=False))
    # The cohort's rule was inferred from the last claim, its size.
    assert [claim.verdict for claim in results.claims] == ["reproduced"] * 12 + ["not_checked"]
