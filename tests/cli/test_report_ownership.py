"""A report is replaced only by the spec that produced it."""

import json
import shutil
from pathlib import Path

import pytest

from restudy import api
from restudy.errors import RestudyError
from restudy.report.output import ownership, report_writer
from restudy.runner import study_runner
from restudy.spec import shipped
from tests.helpers.small_study import read_directory_contents, replace_in_file, write_small_study
from tests.report.example_results import render_page_without_figures

pytestmark = pytest.mark.usefixtures("run_cli")  # It changes to a temporary directory.


@pytest.fixture(autouse=True)
def skip_figures(monkeypatch):
    monkeypatch.setattr(
        report_writer, "render_report_page", lambda results, _: render_page_without_figures(results)
    )


def remove_spec_key():
    path = Path("reports/small/restudy-manifest.json")
    manifest = json.loads(path.read_text())
    del manifest["results.json"]["spec"]
    path.write_text(json.dumps(manifest))


@pytest.mark.parametrize("difference", ["text", "data"])
def test_another_spec_is_rejected_before_it_runs(
    run_cli, spec_path, tmp_path, monkeypatch, difference
):
    assert run_cli("run", spec_path, "--no-audit").status == 0
    other_path = write_small_study(tmp_path / "other", seed=int(difference == "data"))
    if difference == "text":
        replace_in_file(other_path, "k: 5", "k: 6")
    original_files = read_directory_contents(Path("reports"))
    with monkeypatch.context() as patch:
        patch.setattr(study_runner, "run_study", lambda *_: pytest.fail("The run started."))
        status, _, stderr = run_cli("run", other_path)
    assert status == 2
    assert "another spec with the id 'small'" in stderr
    report = api.run(other_path, audit=False)
    for unrelated_report in (report, api.Report(report.results), api.check(other_path)):
        with pytest.raises(RestudyError, match="another spec"):
            unrelated_report.write()
    assert read_directory_contents(Path("reports")) == original_files
    Path("reports/small/results.json").unlink()
    assert run_cli("run", other_path, "--no-audit").status == 0


def test_specs_that_share_a_data_directory_are_distinct(spec_path, tmp_path):
    paths = [tmp_path / name / "small.yaml" for name in ("a", "b")]
    for path in paths:
        path.parent.mkdir()
        path.write_text(f"{spec_path.read_text()}folder: ../study\n# {path.parent.name}\n")
    api.check(paths[0]).write()
    with pytest.raises(RestudyError, match="another spec"):
        api.check(paths[1]).write()


def test_an_edited_spec_replaces_its_report_in_a_clone(run_cli, tmp_path):
    spec_path = write_small_study(tmp_path / "project" / "study")
    assert run_cli("run", spec_path, "--no-audit", "--out", "project/reports").status == 0
    stored = b"".join(read_directory_contents(Path("project/reports")).values())
    assert tmp_path.name.encode() not in stored
    clone = Path(shutil.copytree("project", "elsewhere/clone"))
    replace_in_file(clone / "study/small.yaml", "Five genes", "Another title")
    api.run(api.load(clone / "study/small.yaml"), audit=False).write(clone / "reports")
    assert api.read(clone / "reports/small").results.paper.title == "Another title"


def test_a_moved_spec_still_owns_its_report(run_cli, spec_path):
    assert run_cli("run", spec_path, "--no-audit").status == 0
    moved = Path(shutil.move(spec_path.parent, "moved"), spec_path.name)
    assert run_cli("run", moved, "--no-audit").status == 0
    replace_in_file(moved, "k: 5", "k: 6")
    assert run_cli("run", moved, "--no-audit").status == 0


def test_a_shipped_study_owns_its_report_in_another_installation(run_cli, tmp_path, monkeypatch):
    for version in ("1", "2"):
        spec_path = write_small_study(tmp_path / version)
        replace_in_file(spec_path, "Five genes", f"Version {version}")
        for module in (shipped, ownership):
            monkeypatch.setattr(
                module, "list_shipped_studies", lambda path=spec_path: {"small": path}
            )
        assert run_cli("run", "small", "--no-audit").status == 0
    remove_spec_key()
    replace_in_file(spec_path, "Version 2", "Version 3")
    assert run_cli("run", "small", "--no-audit").status == 0
    assert run_cli("run", tmp_path / "1" / "small.yaml", "--no-audit").status == 2


def test_a_report_without_a_spec_key_is_matched_by_file_name_and_title(
    run_cli, spec_path, tmp_path
):
    assert run_cli("run", spec_path, "--no-audit").status == 0
    remove_spec_key()
    replace_in_file(spec_path, "k: 5", "k: 6")
    retitled = write_small_study(tmp_path / "other")
    replace_in_file(retitled, "Five genes", "Another paper")
    for other_path in (retitled, shutil.copy(spec_path, spec_path.with_name("renamed.yaml"))):
        assert run_cli("run", other_path, "--no-audit").status == 2
    assert run_cli("run", spec_path, "--no-audit").status == 0
