"""Validates specs and output directories before any slow work starts."""

from collections import defaultdict
from collections.abc import Iterable
from os.path import lexists
from pathlib import Path
from tempfile import TemporaryFile

from restudy import limits
from restudy.cli.failures import StudyFailures
from restudy.errors import RestudyError, SpecError
from restudy.report.output.ownership import LoadedStudy, load_with_origin, validate_owner
from restudy.report.output.report_directory import ReportDirectory
from restudy.spec.parsing.yaml_tree import find_top_level_text
from restudy.spec.shipped import find_study
from restudy.text import decode_text


def load_studies(names: Iterable[str], failures: StudyFailures) -> list[LoadedStudy]:
    """Return the studies that load. The errors of the others go to `failures`."""
    studies = []
    for name in names:
        try:
            studies.append(load_with_origin(name))
        except Exception as error:
            failures.record_error(_read_study_id(name), error)
    return studies


def load_runnable_studies(
    names: Iterable[str], output_directory: Path, failures: StudyFailures
) -> list[LoadedStudy]:
    """Return the studies that load and whose report can be written. The rest go to `failures`."""
    validate_writable_directory(output_directory)
    runnable = []
    for study in _drop_conflicting_ids(load_studies(names, failures), failures):
        with failures.catch_errors(study.id):
            validate_writable_directory(output_directory / study.id)
            validate_owner(ReportDirectory(output_directory / study.id), study.origin)
            runnable.append(study)
    return runnable


def _read_study_id(name: str) -> str:
    """Return the id in a spec that does not load, or `name` if even that is unreadable."""
    try:
        with find_study(name).open("rb") as file:
            study_id = find_top_level_text(decode_text(file.read(limits.MAX_SPEC_BYTES)), "id")
    except Exception:  # The caller reports the original error.
        return name
    return study_id or name


def _drop_conflicting_ids(
    studies: Iterable[LoadedStudy], failures: StudyFailures
) -> list[LoadedStudy]:
    """Return each study once. Different specs that share an id all go to `failures`."""
    by_id: dict[str, dict[object, LoadedStudy]] = defaultdict(dict)
    for study in studies:
        # Some file systems ignore letter case.
        by_id[study.id.casefold()].setdefault((study.sha256, study.origin.data_directory), study)
    distinct = []
    for first, *others in (group.values() for group in by_id.values()):
        if others:
            message = (
                f"{first.origin.path} and {others[0].origin.path} both have the id '{first.id}', "
                "so one report would replace the other. Give each its own id."
            )
            failures.record_error(first.id, SpecError(message))
        else:
            distinct.append(first)
    return distinct


def validate_writable_directory(directory: Path) -> None:
    """Raise RestudyError unless `directory` is writable or can be created. Create nothing."""
    try:
        ancestors = (directory, *directory.absolute().parents)
        TemporaryFile(dir=next(filter(lexists, ancestors))).close()
    except OSError as error:
        raise RestudyError(
            f"Cannot write to {directory}: {error.strerror}. Name a writable directory with --out."
        ) from error
