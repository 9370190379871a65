"""Writing a report directory and the index."""

import json
import re
from pathlib import Path

import pytest

from restudy.errors import RestudyError
from restudy.report.figures import figure_cache
from restudy.report.output.report_directory import MANIFEST_FILE, compute_checksum
from restudy.report.output.report_writer import write_index, write_report
from restudy.report.store import read_results
from tests.report.example_results import make_results


@pytest.fixture
def rendered_titles(monkeypatch):
    """Stub `render_png`, which is slow, and record the title of each figure."""
    titles = []

    def record_title(figure):
        titles.append(figure.get_suptitle())
        return f"image {len(titles)}".encode()

    monkeypatch.setattr(figure_cache, "render_png", record_title)
    return titles


def read_files(directory):
    return {p.relative_to(directory): p.read_bytes() for p in directory.rglob("*") if p.is_file()}


def make_unaudited_results():
    return make_results().model_copy(update={"audit": {}, "leak_free_spec": ""})


def test_results_json_alone_gives_the_same_report(tmp_path):
    page = write_report(make_results(), tmp_path / "a")
    write_report(read_results(page.parent), tmp_path / "b")
    assert page == tmp_path / "a" / "six-genes" / "report.md"
    assert read_files(tmp_path / "a") == read_files(tmp_path / "b")
    link_targets = re.findall(r"\]\(([^#)]+)\)", page.read_text())
    assert {"figures/scores.png", "figures/null.png", "leak_free.yaml"} < set(link_targets)
    assert all((page.parent / target).is_file() for target in link_targets)
    assert (page.parent / "figures/scores.png").read_bytes().startswith(b"\x89PNG")


def test_only_figures_whose_data_changed_are_redrawn(tmp_path, rendered_titles):
    results = make_results()
    write_report(results, tmp_path)
    assert len(rendered_titles) == 3
    write_report(results, tmp_path)
    assert len(rendered_titles) == 3
    results.claims[0].published = "0.9"
    (tmp_path / "six-genes/figures/null.png").unlink()
    write_report(results, tmp_path)
    assert rendered_titles[3:] == [rendered_titles[0], rendered_titles[2]]


def test_stale_files_are_deleted_and_user_files_are_preserved(tmp_path, rendered_titles):
    directory = write_report(make_results(), tmp_path).parent
    (directory / "notes.md").write_text("user-file")
    (directory / "figures/copy.png").write_bytes((directory / "figures/null.png").read_bytes())
    (directory / "figures/waterfall.png").write_text("annotated")
    write_report(make_unaudited_results(), tmp_path)
    assert {str(path) for path in read_files(directory)} == {
        MANIFEST_FILE,
        "report.md",
        "results.json",
        "notes.md",
        "figures/scores.png",
        "figures/copy.png",
        "figures/waterfall.png",
    }


def test_edited_file_is_backed_up(tmp_path, rendered_titles, caplog):
    directory = write_report(make_results(), tmp_path).parent
    for edit in ["first edit", "second edit"]:
        (directory / "leak_free.yaml").write_text(edit)
        write_report(make_results(), tmp_path)
    assert (directory / "leak_free.yaml").read_text() == make_results().leak_free_spec
    assert [p.read_text() for p in sorted(directory.glob("*.kept-*"))] == [
        "first edit",
        "second edit",
    ]
    assert "leak_free.kept-2.yaml" in caplog.text


@pytest.mark.parametrize("successful_rename_count", range(5))
@pytest.mark.parametrize("failure", [OSError, KeyboardInterrupt])
def test_failed_write_restores_the_previous_report(
    tmp_path, rendered_titles, monkeypatch, successful_rename_count, failure
):
    write_report(make_unaudited_results(), tmp_path)
    before, replace, calls = read_files(tmp_path), Path.replace, []

    def replace_or_fail(source, target):
        calls.append(target)
        if len(calls) == successful_rename_count + 1:
            raise failure
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", replace_or_fail)
    with pytest.raises(RestudyError if failure is OSError else failure):
        write_report(make_results(), tmp_path)
    assert read_files(tmp_path) == before


@pytest.mark.parametrize("study_id", ["", "..", "../up", "a/b", "a\\b", "C:x", "a\n", "x" * 300])
def test_id_cannot_escape_the_output_directory(tmp_path, study_id):
    with pytest.raises(RestudyError, match="id names its report directory"):
        write_report(make_results().model_copy(update={"id": study_id}), tmp_path / "out")
    assert read_files(tmp_path) == {}


def test_symlinks_and_manifest_paths_are_not_followed(tmp_path, rendered_titles):
    directory = write_report(make_results(), tmp_path / "out").parent
    (tmp_path / "user-file").write_bytes(b"user-file")
    (directory / MANIFEST_FILE).write_text(
        json.dumps({"../../user-file": {"sha256": compute_checksum(b"user-file")}})
    )
    (directory / "report.md").unlink()
    (directory / "report.md").symlink_to(tmp_path / "user-file")
    write_report(make_results(), tmp_path / "out")
    assert (tmp_path / "user-file").read_bytes() == b"user-file"
    (tmp_path / "out/symlink").symlink_to(tmp_path)
    with pytest.raises(RestudyError, match="found a link"):
        write_report(make_results().model_copy(update={"id": "symlink"}), tmp_path / "out")


def test_output_directory_that_is_a_file_is_an_error(tmp_path, rendered_titles):
    (tmp_path / "out").touch()
    with pytest.raises(RestudyError, match="--out"):
        write_report(make_results(), tmp_path / "out")


def test_index_lists_every_report_including_a_corrupt_one(tmp_path, rendered_titles):
    write_report(make_results(), tmp_path)
    write_index(tmp_path)
    damaged = write_report(make_unaudited_results().model_copy(update={"id": "other"}), tmp_path)
    damaged.with_name("results.json").write_text("{")
    index = write_index(tmp_path)
    assert index == tmp_path / "README.md"
    assert "(./six-genes/report.md) | test AUC | 0.756 | 0.847 | 0.617 |" in index.read_text()
    assert "(./other/report.md) | Its results.json cannot be read" in index.read_text()


def test_index_does_not_replace_an_edited_readme(tmp_path):
    edited = "My words\n" + write_index(tmp_path).read_text()
    (tmp_path / "README.md").write_text(edited)
    assert write_index(tmp_path) == tmp_path / "restudy-index.md"
    assert (tmp_path / "README.md").read_text() == edited


@pytest.mark.parametrize("has_previous_report", [False, True])
def test_full_disk_changes_no_file(tmp_path, rendered_titles, monkeypatch, has_previous_report):
    if has_previous_report:
        write_report(make_unaudited_results(), tmp_path)
    paths_before, files_before = set(tmp_path.rglob("*")), read_files(tmp_path)
    write_bytes = Path.write_bytes

    def write_or_fail(path, content):
        write_bytes(path, content)
        if content == b"image 2":
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", write_or_fail)
    with pytest.raises(RestudyError, match="No space left"):
        write_report(make_results(), tmp_path)
    assert (set(tmp_path.rglob("*")), read_files(tmp_path)) == (paths_before, files_before)
