import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from restudy import __version__
from restudy.runner import static_check, study_runner
from tests.helpers.small_study import read_directory_contents, replace_in_file, write_small_study

INVALID_EDITS = [
    ("keep:", "kep:", "line 7: in cohorts.patients: unknown key 'kep'. Did you mean 'keep'?"),
    ("{biopsy: core}", "{biopsi: core}", "Did you mean 'biopsy'?"),
    ("{biopsy: core}", "{biopsy: {not: core}}", "no samples are left"),
    ("{biopsy: core}", "{response: RD}", "only one class is left"),
    ("expr.csv", "exprs.csv", "exprs.csv was not found"),
]


@pytest.fixture
def fail_if_run(monkeypatch):
    monkeypatch.setattr(study_runner, "run_study", lambda *_: pytest.fail("The run started."))


def test_an_invalid_spec_prints_one_line_and_preserves_the_report(run_cli, spec_path):
    assert run_cli("run", spec_path, "--no-audit").status == 0
    original_files, text = read_directory_contents(Path("reports")), spec_path.read_text()
    for old, new, message in INVALID_EDITS:
        spec_path.write_text(text.replace(old, new))
        status, stdout, stderr = run_cli("run", spec_path)
        assert (status, stdout, stderr.count("\n")) == (2, "", 1)
        assert message in stderr
        assert read_directory_contents(Path("reports")) == original_files


def test_the_installed_command_exits_with_2_and_no_traceback(tmp_path):
    command = [sys.executable, "-m", "restudy", "check", "hastie2008", "--offline"]
    process = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert process.returncode == 2
    assert process.stderr.count("\n") == 1
    assert "Did you mean 'hastie2009'?" in process.stderr


@pytest.mark.parametrize(
    ("command", "forbidden"),
    [("--help", "numpy"), ("list", "numpy"), ("check hastie2009", "pandas scipy matplotlib")],
)
def test_quick_commands_import_no_slow_library(command, forbidden):
    arguments = [sys.executable, "-X", "importtime", "-m", "restudy", *command.split()]
    process = subprocess.run(arguments, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in process.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & set(forbidden.split())


def test_version_option_prints_the_version(run_cli):
    assert run_cli("--version") == (0, f"restudy {__version__}\n", "")


@pytest.mark.parametrize("command", ["run", "check", "fetch"])
def test_a_load_error_does_not_abort_other_studies(run_cli, spec_path, command):
    Path("bad.yaml").write_text("id: incomplete\n")
    options = ["--no-audit"] if command == "run" else []
    status, stdout, stderr = run_cli(command, "bad.yaml", "absent.yaml", spec_path, *options)
    assert status == 2
    assert "Error: incomplete: bad.yaml" in stderr
    assert stderr.endswith("these studies failed: incomplete, absent.yaml.\n")
    assert ("expr.csv" if command == "fetch" else "Five genes") in stdout


def test_missing_data_fails_one_study_and_takes_precedence_over_a_gate(run_cli, spec_path):
    other_path = spec_path.with_name("other.yaml")
    other_path.write_text(
        spec_path.read_text().replace("id: small", "id: no-file").replace("expr", "gone")
    )
    replace_in_file(spec_path, "published: 40", "published: 41")
    status, _, stderr = run_cli("run", other_path, spec_path, "--no-audit", "--fail-on", "differs")
    assert status == 2
    assert "Error: no-file: " in stderr
    assert "small: the gate 'differs' failed" in stderr
    assert [path.parent.name for path in Path("reports").glob("*/report.md")] == ["small"]


def test_an_internal_error_does_not_abort_other_studies(run_cli, spec_path, monkeypatch):
    check_study = static_check.check_study
    monkeypatch.setattr(
        static_check,
        "check_study",
        lambda study, locator: check_study(study, locator) if study.id == "small" else 1 / 0,
    )
    status, stdout, stderr = run_cli("check", "hastie2009", spec_path, "--json")
    assert (status, [results["id"] for results in json.loads(stdout)]) == (3, ["small"])
    assert "Error: hastie2009: an internal error" in stderr


def test_two_studies_cannot_share_a_report(run_cli, spec_path, fail_if_run, tmp_path):
    status, _, stderr = run_cli("run", spec_path, write_small_study(tmp_path / "other"))
    assert status == 2
    assert "both have the id 'small'" in stderr


@pytest.mark.parametrize("output_path", ["file", "file/child", "occupied"])
def test_an_unwritable_output_directory_is_rejected_before_the_run(
    run_cli, spec_path, fail_if_run, output_path
):
    Path("occupied").mkdir()
    for file in ("file", "occupied/small"):
        Path(file).write_text("a user's file")
    status, _, stderr = run_cli("run", spec_path, "--out", output_path)
    assert status == 2
    assert "--out" in stderr


def test_an_internal_error_exits_with_3(run_cli, spec_path, monkeypatch):
    monkeypatch.setattr(study_runner, "run_study", lambda *_: 1 / 0)
    status, _, stderr = run_cli("run", spec_path)
    assert status == 3
    assert "ZeroDivisionError" in stderr
    assert "Traceback" not in stderr


def test_the_leak_free_spec_runs_after_its_project_is_moved(run_cli, tmp_path):
    spec_path = write_small_study(tmp_path / "project" / "my study")
    (spec_path.parent / "provenance.json").write_text('{"expr.csv": {"fidelity": "partial"}}')
    assert run_cli("run", spec_path, "--out", "project/out").status == 0
    shutil.move("project", "moved")
    assert run_cli("run", "moved/out/small/leak_free.yaml", "--fail-on", "leak").status == 0
    original = json.loads(Path("moved/out/small/results.json").read_text())
    leak_free = json.loads(Path("reports/small-leak-free/results.json").read_text())
    assert leak_free["audit"]["main"]["as_published"] == original["audit"]["main"]["leak_free"]
    assert leak_free["cohorts"]["patients"]["fidelity"] == "partial"


def test_a_failed_gate_exits_with_1_after_the_report(run_cli, spec_path):
    replace_in_file(spec_path, "published: 40", "published: 41")
    status, _, stderr = run_cli(
        "run", spec_path, "--no-audit", "--fail-on", "differs,contradiction"
    )
    assert status == 1
    assert "'differs' failed: patients" in stderr
    assert "'contradiction' passed" in stderr
    assert Path("reports/small/report.md").is_file()


def test_check_evaluates_gates(run_cli, spec_path):
    status, stdout, stderr = run_cli("check", spec_path, "--json", "--fail-on", "leak")
    assert (status, json.loads(stdout)["id"]) == (1, "small")
    assert "top_features" in stderr
    assert run_cli("check", spec_path, "--fail-on", "contradiction").status == 0
    replace_in_file(spec_path, 'published: ">0.6"', "published: 0.90, interval: [0.5, 0.7]")
    assert run_cli("check", spec_path, "--fail-on", "contradiction").status == 1


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run --fail-on leak --no-audit", "needs the audit"),
        ("check --fail-on differs", "needs a rerun"),
        ("run --fail-on leaks", "Did you mean 'leak'?"),
        ("run --fail-on=", "has no gate ''"),
    ],
)
def test_an_invalid_gate_is_rejected_before_the_run(
    run_cli, spec_path, fail_if_run, command, message
):
    status, _, stderr = run_cli(*command.split(), spec_path)
    assert status == 2
    assert message in stderr


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [('">0.6"', "0.10", "too few seeds"), ("expr.csv", "gone.csv", "are unavailable")],
)
def test_an_unevaluable_gate_exits_with_2(run_cli, spec_path, old, new, message):
    replace_in_file(spec_path, old, new)
    status, _, stderr = run_cli(
        "run", spec_path, "--no-audit", "--allow-missing", "--fail-on", "differs"
    )
    assert status == 2
    assert message in stderr
