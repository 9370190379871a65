import json
import subprocess
import sys
from xml.etree import ElementTree

import pytest

import restudy
from restudy.integrations import pytest_plugin
from restudy.report.diff.baseline_lookup import compare_with_baseline
from restudy.report.store import serialize_results
from tests.helpers.small_study import permute_labels, replace_in_file, write_small_study

OTHER_RESULTS = "(findings, scores and cohorts)"


@pytest.fixture
def results_path(tmp_path):
    """The path of the small study's committed results.json."""
    spec_path = write_small_study(tmp_path)
    replace_in_file(
        spec_path, "claims:\n", "claims:\n  - {id: screened, published: 60, not_checked: No log.}\n"
    )
    path = tmp_path / "reports" / "small" / "results.json"
    path.parent.mkdir(parents=True)
    path.write_text(serialize_results(restudy.run(spec_path, offline=True, audit=False).results))
    return path


@pytest.fixture(autouse=True)
def isolate_nested_pytest(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.delenv("PYTEST_ADDOPTS", raising=False)


def run_plugin(directory, *options):
    """Return pytest's exit status, and the outcome of each test by name."""
    arguments = "--restudy small.yaml --restudy-offline -m restudy --junitxml junit.xml"
    status = pytest.main([*arguments.split(), *options], [pytest_plugin])
    cases = ElementTree.parse(directory / "junit.xml").iter("testcase")
    return status, {case.get("name"): case[0].tag if len(case) else "passed" for case in cases}


def test_each_claim_is_a_test_and_only_what_drifted_fails(tmp_path, results_path):
    results = json.loads(results_path.read_text())
    results["claims"][1]["obtained"] = 39
    results_path.write_text(json.dumps(results))
    expected = {
        "screened": "skipped",
        "patients": "failure",
        "auc": "passed",
        OTHER_RESULTS: "passed",
    }
    assert run_plugin(tmp_path) == (1, expected)


def test_permuted_labels_fail_every_test_until_a_baseline_is_saved(tmp_path, results_path, capsys):
    permute_labels(tmp_path)
    status, outcomes = run_plugin(tmp_path)
    assert (status, set(outcomes.values())) == (1, {"failure"})
    stdout = capsys.readouterr().out
    assert "cohort 'patients': outcome" in stdout
    assert "--save-baseline" in stdout
    rerun = restudy.run("small.yaml", offline=True, audit=False).results
    compare_with_baseline(results_path.parent, rerun, save=True)
    assert run_plugin(tmp_path)[0] == 0
    # A claim that only the saved baseline has belongs to no claim's test.
    (baseline,) = results_path.parent.glob("baselines/*.json")
    rerun.claims.append(rerun.claims[1].model_copy(update={"id": "removed"}))
    baseline.write_text(serialize_results(rerun))
    assert run_plugin(tmp_path)[1][OTHER_RESULTS] == "failure"


def test_different_line_endings_remain_comparable(tmp_path, results_path):
    path = tmp_path / "expr.csv"
    path.write_text(path.read_text(), newline="\r\n")
    status, outcomes = run_plugin(tmp_path)
    assert (status, outcomes["auc"]) == (0, "passed")


def test_a_load_error_does_not_abort_other_studies(tmp_path, results_path):
    status, outcomes = run_plugin(tmp_path, "--restudy=absent")
    assert (status, outcomes["auc"]) == (1, "passed")
    assert list(outcomes.values()).count("failure") == 1


def test_a_rerun_with_no_data_fails(tmp_path, results_path):
    (tmp_path / "clinical.csv").unlink()
    results = restudy.run("small.yaml", offline=True, audit=False, allow_missing=True).results
    results_path.write_text(serialize_results(results))
    status, outcomes = run_plugin(tmp_path)
    assert (status, outcomes[OTHER_RESULTS]) == (1, "failure")


def test_a_study_with_no_committed_results_is_a_usage_error(capsys):
    status = pytest.main(["--restudy", "hastie2009", "--restudy-offline"], [pytest_plugin])
    assert status == pytest.ExitCode.USAGE_ERROR
    assert "restudy run" in capsys.readouterr().err


def test_the_plugin_imports_no_heavy_library_without_a_study(tmp_path):
    test = "import sys\ndef test_imports(): assert not {'numpy', 'pydantic'} & set(sys.modules)"
    (tmp_path / "test_imports.py").write_text(test)
    command = [sys.executable, "-m", "pytest", "-p", "restudy.integrations.pytest_plugin"]
    assert "1 passed" in subprocess.run(command, capture_output=True, text=True).stdout
