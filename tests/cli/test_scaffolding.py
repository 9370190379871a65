import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from restudy.cli.scaffolding.outcome_inference import infer_outcome
from restudy.cli.scaffolding.spec_template import render_spec_template
from restudy.cli.scaffolding.trial_load import DataSummary
from restudy.spec.loader import parse_study
from restudy.spec.schema.cohort_spec import OutcomeSpec
from tests.helpers.geo_files import (
    GeoDirectory,
    make_accessions,
    make_array_design,
    serve_geo_directory,
)
from tests.helpers.small_study import replace_in_file

TUTORIAL_PATH = Path(__file__).parents[2] / "docs" / "tutorial.md"


@pytest.fixture
def geo_directory(tmp_path):
    """A GEO mirror with random values under a real series' accession and keys."""
    samples = {
        sample: {
            "source": "MDACC",
            "age_years": 30 + n * 7 % 40,
            "grade": 1 + n % 3,
            "dlda30_prediction": ["RD", "pCR"][n % 2],
            "clinical_nodal_status": ["N0", "N1", "N0", "N2", "N3"][n % 5],
            "pathologic_response_pcr_rd": ["RD", "pCR", "RD"][n % 3] if n else "NA",
        }
        for n, sample in enumerate(make_accessions(45))
    }
    probes = make_array_design([f"GENE{n}" for n in range(100)], 120)
    directory = GeoDirectory(tmp_path / "geo")
    directory.write_series(
        "GSE25055", samples, list(probes), np.random.default_rng(0).normal(8, 1, (120, 45))
    )
    directory.write_platform("GPL96", probes)
    return directory


def test_inspect_describes_a_series_and_a_table(run_cli, geo_directory, spec_path):
    inspection = json.loads(
        run_cli("inspect", "GSE25055", "--data", geo_directory.root, "--json").stdout
    )
    assert (inspection["samples"], inspection["features"]) == (45, 120)
    assert inspection["characteristics"]["source"] == {"MDACC": 45}
    assert "pCR (20), RD (20)" in run_cli("inspect", spec_path.parent / "clinical.csv").stdout
    for absent in ("GSE1", "absent.csv", "."):
        assert run_cli("inspect", absent).status == 2


def test_new_from_a_series_runs_and_never_overwrites(run_cli, geo_directory):
    assert run_cli("new", "gse25055", "--data", geo_directory.root).status == 0
    path = Path("gse25055.yaml")
    assert "{column: pathologic_response_pcr_rd, positive: pCR, negative: RD}" in path.read_text()
    assert "#   clinical_nodal_status: N0 (18)," in path.read_text()
    replace_in_file(path, "# claims:\n#  ", "claims:\n  ")
    edited_bytes = path.read_bytes()
    assert (
        run_cli("run", path, "--data", geo_directory.root, "--seeds", 1, "--no-audit").status == 0
    )
    assert run_cli("new", "GSE25055", "--data", geo_directory.root).status == 2
    assert path.read_bytes() == edited_bytes


def test_new_from_tables_in_either_order_with_a_missing_value(run_cli, spec_path):
    table = spec_path.parent / "expr.csv"
    table.write_text(re.sub(r"(?m)^G1,[^,]*", "G1,NA", table.read_text()))
    status, _, _ = run_cli("new", "study/clinical.csv", "study/expr.csv", "--out", "specs/a.yaml")
    assert status == 0
    assert "column: response" in Path("specs/a.yaml").read_text()
    assert run_cli("run", "specs/a.yaml", "--seeds", 1, "--no-audit").status == 0


def test_new_from_counts_normalizes_them(run_cli, geo_directory):
    samples = {
        s: {"disease": ["healthy", "cancer"][n % 2]} for n, s in enumerate(make_accessions(20))
    }
    geo_directory.write_series("GSE7", samples, platform="GPL24676")
    counts = np.random.default_rng(0).poisson(200, (50, 20))
    geo_directory.write_ncbi_counts("GSE7", range(1, 51), list(samples), counts)
    assert run_cli("new", "GSE7", "--data", geo_directory.root).status == 0
    assert "log_cpm" in Path("gse7.yaml").read_text()
    assert (
        run_cli("run", "gse7.yaml", "--data", geo_directory.root, "--seeds", 1, "--no-audit").status
        == 0
    )


@pytest.mark.parametrize(
    "options", ["--outcome respons", "--outcome biopsy", "--positive maybe", "GSE25055"]
)
def test_new_writes_nothing_for_invalid_options(run_cli, spec_path, geo_directory, options):
    tables = "study/expr.csv", "study/clinical.csv"
    assert run_cli("new", *tables, *options.split(), "--data", geo_directory.root).status == 2
    assert not list(Path().glob("*.yaml"))


@pytest.mark.parametrize(
    ("counts", "positive"),
    [
        ({"no": 5, "Yes": 30}, "Yes"),
        ({"non-responder": 9, "good": 20, "NA": 40}, "good"),
        ({"A": 20, "B": 9, "unknown": 1}, "B"),
    ],
)
def test_the_positive_class_is_inferred_from_names_then_sizes(counts, positive):
    assert infer_outcome({"group": counts}, None, None).positive == (positive,)


YAML_SPECIAL_STRINGS = [
    "N",
    "null",
    "7:3",
    "a, b}",
    "#x",
    "!tag",
    "*a",
    "x\nid: y",
    "\x85\ufffe\U0001f600",
    '"\\',
]


@given(st.sampled_from(YAML_SPECIAL_STRINGS) | st.text(min_size=1))
def test_any_text_round_trips_through_a_new_spec(text):
    outcome = OutcomeSpec(column=text, positive=(text,))
    summary = DataSummary(text, {text: {text: 3}}, outcome, [{"series": "GSE1"}])
    study = parse_study(render_spec_template(summary, Path("a.yaml")))
    assert (study.paper.title, study.cohorts["patients"].outcome) == (text, outcome)


def test_fetch_fills_a_directory_that_an_offline_run_can_use(
    run_cli, geo_directory, monkeypatch, tmp_path
):
    run_cli("new", "GSE25055", "--data", geo_directory.root)
    assert run_cli("fetch", "gse25055.yaml", "--out", "data").status == 2
    with serve_geo_directory(geo_directory.root), monkeypatch.context() as patch:
        patch.delenv("RESTUDY_OFFLINE")
        status, stdout, stderr = run_cli("fetch", "gse25055.yaml", "--out", "data")
    assert status == 0
    assert "GSE25055_series_matrix" in stdout
    assert "optional" in stderr
    monkeypatch.setenv("RESTUDY_CACHE", str(tmp_path / "empty"))
    assert run_cli("run", "gse25055.yaml", "--data", "data", "--seeds", 1, "--no-audit").status == 0


@pytest.mark.parametrize("fixture_name", ["geo_directory", "real_data"])
def test_every_command_of_the_tutorial_runs(run_cli, fixture_name, request, monkeypatch):
    directory = request.getfixturevalue(fixture_name)
    monkeypatch.setenv(
        "RESTUDY_DATA", str(directory.root if fixture_name == "geo_directory" else directory)
    )
    for language, code in re.findall(r"(?ms)^```(sh|yaml)\n(.*?)^```", TUTORIAL_PATH.read_text()):
        if language == "yaml":
            assert len(code.splitlines()) < 30
            assert Path("nodes.yaml").is_file()
            Path("nodes.yaml").write_text(code)
        for line in code.splitlines() if language == "sh" else ():
            program, *arguments = shlex.split(line, comments=True)
            seed_options = ["--seeds", 2] if arguments[0] == "run" else []
            status, _, stderr = run_cli(*arguments, *seed_options)
            assert (program, status) == ("restudy", "# exits with 1" in line), stderr
    audit = json.loads(Path("reports/nodes/results.json").read_text())["audit"]["main"]
    assert [finding["step"] for finding in audit["findings"] if finding["kind"] == "selection"]
    assert audit["as_published"]["test.auc"] > audit["leak_free"]["test.auc"]
    assert Path("reports/nodes/report.md").is_file()


def test_a_failed_write_leaves_no_spec(run_cli, spec_path, monkeypatch):
    def write_partially(path, *_, **__):
        path.touch()
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_text", write_partially)
    status, _, stderr = run_cli(
        "new", "study/expr.csv", "study/clinical.csv", "--out", "new/a.yaml"
    )
    assert (status, "No space left" in stderr) == (2, True)
    assert not list(Path("new").iterdir())
