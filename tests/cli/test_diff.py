from pathlib import Path

import pytest

from restudy.report.store import read_results, serialize_results
from restudy.results import ClaimResult, CohortResult, FileRecord, Paper, Results


def write_results(output_directory, study="one", obtained=0.8, checksum="a"):
    claim = ClaimResult(id="auc", published="0.80", obtained=obtained, tolerance="±0.02")
    cohort = CohortResult(samples=9, files=[FileRecord(path="expr.csv", sha256=checksum)])
    results = Results(id=study, paper=Paper(title="T"), claims=[claim], cohorts={"c": cohort})
    Path(output_directory, study).mkdir(parents=True, exist_ok=True)
    Path(output_directory, study, "results.json").write_text(serialize_results(results))


@pytest.mark.parametrize("suffix", ["", "/one", "/one/results.json"])
def test_drift_exits_with_1(run_cli, suffix):
    write_results("a")
    write_results("same")
    write_results("drifted", obtained=0.7)
    assert run_cli("diff", f"a{suffix}", f"same{suffix}").status == 0
    status, stdout, _ = run_cli("diff", f"a{suffix}", "drifted")
    assert status == 1
    assert "| claim | auc |" in stdout


@pytest.mark.parametrize("rerun", ["a", "a/one/results.json", "link"])
def test_a_report_is_not_compared_with_itself(run_cli, rerun):
    write_results("a")
    Path("link").symlink_to("a")
    status, _, stderr = run_cli("diff", "a", rerun)
    assert status == 2
    assert "Expected two runs" in stderr


def test_directories_are_paired_by_study_id(run_cli):
    write_results("a")
    write_results("a", "two")
    write_results("a", "three")
    write_results("b")
    write_results("b", "two", obtained=0.5)
    status, stdout, _ = run_cli("diff", "a", "b")
    headings = {line for line in stdout.splitlines() if line.startswith("#")}
    assert headings == {"### one: no drift", "### two: drift", "### three: not comparable"}
    assert status == 1


def test_different_inputs_fail_until_their_baseline_is_saved(run_cli):
    write_results("a")
    write_results("b", obtained=0.5, checksum="b")
    write_results("c", obtained=0.7, checksum="b")
    committed = Path("a/one/results.json").read_bytes()
    status, stdout, _ = run_cli("diff", "a", "b")
    assert (status, "not comparable" in stdout) == (2, True)
    assert not Path("a/one/baselines").exists()
    assert run_cli("diff", "a", "b", "--save-baseline").status == 0
    assert run_cli("diff", "a", "c", "--save-baseline").status == 1
    assert "no drift" in run_cli("diff", "a", "b").stdout
    assert Path("a/one/results.json").read_bytes() == committed


def test_a_study_on_one_side_fails_unless_one_report_is_named(run_cli):
    write_results("a")
    write_results("a", "two")
    write_results("b")
    for arguments in (("a", "b"), ("b", "a")):
        status, _, stderr = run_cli("diff", *arguments)
        assert status == 2
        assert "two: It is only in a" in stderr
    assert run_cli("diff", "a", "b/one").status == run_cli("diff", "b/one", "a").status == 0


def test_an_unreadable_report_does_not_abort_other_comparisons(run_cli):
    write_results("a")
    write_results("a", "two")
    write_results("b")
    write_results("b", "two")
    Path("b/one/results.json").write_text("{")
    status, stdout, stderr = run_cli("diff", "a", "b")
    assert status == 2
    assert "two: no drift" in stdout
    assert "one: Expected JSON" in stderr


def test_a_failed_write_leaves_no_baseline(run_cli, monkeypatch):
    def write_partially(path, content):
        with path.open("wb") as file:
            file.write(content[:10])
        raise OSError(28, "No space left on device")

    write_results("a")
    write_results("b", checksum="b")
    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", write_partially)
        assert run_cli("diff", "a", "b", "--save-baseline").status == 2
    assert not list(Path("a/one/baselines").iterdir())
    assert run_cli("diff", "a", "b", "--save-baseline").status == 0
    assert run_cli("diff", "a", "b").status == 0


def test_save_baseline_requires_a_directory(run_cli):
    write_results("a")
    write_results("b", checksum="b")
    assert run_cli("diff", "a/one/results.json", "b", "--save-baseline").status == 2


def test_results_without_fingerprints_compare_with_a_new_run(run_cli):
    stored_path = Path(__file__).with_name("results_without_fingerprints.json")
    results = read_results(stored_path)
    assert results.provenance.cohort_fingerprints is None
    results.provenance.cohort_fingerprints = {"noise": {"simulation": "0" * 16}}
    Path("rerun.json").write_text(serialize_results(results))
    assert run_cli("diff", stored_path, "rerun.json").status == 0
    results.claims[0].obtained += 0.3
    Path("rerun.json").write_text(serialize_results(results))
    assert run_cli("diff", stored_path, "rerun.json").status == 1


@pytest.mark.parametrize("rerun", ["absent", "empty", "text.json", "b"])
def test_no_common_study_exits_with_2(run_cli, rerun):
    write_results("a")
    write_results("b", "two")
    Path("empty").mkdir()
    Path("text.json").write_text("words")
    status, stdout, stderr = run_cli("diff", "a", rerun)
    assert (status, stdout) == (2, "")
    assert rerun in stderr
