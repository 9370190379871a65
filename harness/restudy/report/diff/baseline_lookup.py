"""Pairs each rerun with the baseline that was made from the same inputs."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from restudy.cache.atomic import write_atomically
from restudy.errors import RestudyError
from restudy.report.diff.comparison import ResultsDiff, compare_results
from restudy.report.diff.input_changes import compute_input_fingerprint
from restudy.report.formatting import format_list
from restudy.report.store import RESULTS_FILE, get_results_path, read_results, serialize_results
from restudy.results import Results

BASELINES_DIRECTORY = "baselines"
"""In a report directory. It holds FINGERPRINT.json for each other set of inputs."""


class _StoredRun(NamedTuple):
    path: Path
    """A report directory or a results file."""
    results: Results


def compare_directories(
    baseline_path: Path, rerun_path: Path, save: bool = False
) -> list[ResultsDiff]:
    """Compare every study of either side, or only the study of a side that is a single report.

    `save` is passed to `compare_with_baseline`. Raise RestudyError if no study is on both sides.
    """
    baselines, baseline_errors = _read_runs(baseline_path)
    reruns, rerun_errors = _read_runs(rerun_path)
    errors = baseline_errors | rerun_errors
    if not (baselines.keys() & reruns.keys() or errors):
        raise RestudyError(
            f"Expected a study that both have, but {baseline_path} has {format_list(baselines)} "
            f"and {rerun_path} has {format_list(reruns)}. Name two runs of one study."
        )
    study_ids = list(baselines | reruns | errors)
    for path, runs in ((baseline_path, baselines), (rerun_path, reruns)):
        if not _list_report_directories(path):
            study_ids = list(runs)

    def compare_study(study_id: str) -> ResultsDiff:
        if study_id in baselines and study_id in reruns:
            return _compare_stored_runs(baselines[study_id], reruns[study_id], save)
        if study_id in errors:
            reason = errors[study_id]
        elif study_id in baselines:
            reason = _describe_unpaired_study(baseline_path, rerun_path)
        else:
            reason = _describe_unpaired_study(rerun_path, baseline_path)
        return ResultsDiff(study_id, incomparable_reason=reason)

    return [compare_study(study_id) for study_id in study_ids]


def compare_with_baseline(baseline_path: Path, rerun: Results, save: bool = False) -> ResultsDiff:
    """Compare `rerun` with the first baseline at `baseline_path` that has the same inputs.

    `baseline_path` is a report directory, or a results file, which is then the only baseline.
    With `save`, `rerun` becomes a baseline in that directory if none matches.
    """
    comparison = compare_results(read_results(baseline_path), rerun)
    if not comparison.has_different_inputs:
        return comparison
    saved_directory = baseline_path / BASELINES_DIRECTORY
    expected_path = saved_directory / f"{compute_input_fingerprint(rerun)}.json"
    notes = []
    # Runs that used different characteristics have different fingerprints, but can be comparable.
    for path in sorted(saved_directory.glob("*.json"), key=lambda p: (p != expected_path, p)):
        try:
            candidate = compare_results(read_results(path), rerun)
        except RestudyError as error:
            notes.append(f"A saved baseline is unreadable. {error}")
            continue
        if not candidate.has_different_inputs:
            return replace(candidate, notes=[f"The baseline is {path}.", *candidate.notes])
    if save and baseline_path.is_dir():
        _save_baseline(rerun, expected_path)
        notes.append(
            f"Nothing was compared. This rerun is now the baseline {expected_path}: commit it."
        )
        return replace(comparison, notes=notes, is_baseline_saved=True)
    report_directory = baseline_path if baseline_path.is_dir() else "REPORT_DIRECTORY"
    notes.append(
        "No baseline matches these inputs. To accept them, run the study with `--out RERUN`, then "
        f"`restudy diff {report_directory} RERUN --save-baseline`. To replace the report instead, "
        "run the study with the report's own `--out`."
    )
    return replace(comparison, notes=notes)


def _compare_stored_runs(baseline: _StoredRun, rerun: _StoredRun, save: bool) -> ResultsDiff:
    try:
        _validate_distinct_results(baseline.path, rerun.path)
        return compare_with_baseline(baseline.path, rerun.results, save)
    except (RestudyError, OSError) as error:
        return ResultsDiff(baseline.results.id, incomparable_reason=str(error))


def _describe_unpaired_study(path_with_study: Path, path_without_study: Path) -> str:
    return (
        f"It is only in {path_with_study}. Run it with `--out {path_without_study}`, or name one "
        "report's directory to compare that study alone."
    )


def _validate_distinct_results(baseline_path: Path, rerun_path: Path) -> None:
    """Raise RestudyError if both paths lead to one results file, which could never drift."""
    results_path = get_results_path(baseline_path)
    if results_path.samefile(get_results_path(rerun_path)):
        raise RestudyError(
            f"Expected two runs, but both sides are {results_path}. Run the study with another "
            "`--out`, and compare with that directory."
        )


def _save_baseline(rerun: Results, path: Path) -> None:
    if path.exists(follow_symlinks=False):
        raise RestudyError(f"{path} exists and is no usable baseline. Delete it, then retry.")
    try:
        with write_atomically(path) as temporary_path:
            temporary_path.write_bytes(serialize_results(rerun).encode())
    except OSError as error:
        raise RestudyError(f"Cannot write the baseline {path}: {error.strerror}.") from error


def _list_report_directories(path: Path) -> list[Path]:
    """Return the report directories in `path`, or none if it is itself a report."""
    files = [] if (path / RESULTS_FILE).is_file() else sorted(path.glob(f"*/{RESULTS_FILE}"))
    return [file.parent for file in files]


def _read_runs(path: Path) -> tuple[dict[str, _StoredRun], dict[str, str]]:
    """Return the runs by study id, and the errors of unreadable reports by directory name."""
    runs: dict[str, _StoredRun] = {}
    errors: dict[str, str] = {}
    for report_path in _list_report_directories(path) or [path]:
        try:
            results = read_results(report_path)
        except RestudyError as error:
            if report_path == path:
                raise
            errors[report_path.name] = str(error)
            continue
        if results.id in runs:
            raise RestudyError(
                f"{runs[results.id].path} and {report_path} both hold the study '{results.id}'. "
                "Name one of them, or move the other away."
            )
        runs[results.id] = _StoredRun(report_path, results)
    return runs, errors
