"""Identifies a report's spec, so that another spec with the same id cannot replace the report."""

import hashlib
import shlex
from dataclasses import dataclass, field
from pathlib import Path

from restudy.errors import RestudyError
from restudy.paths import get_relative_path
from restudy.report.diff.input_changes import list_changed_files, list_input_files
from restudy.report.output.report_directory import ReportDirectory, compute_checksum
from restudy.report.store import RESULTS_FILE, read_results
from restudy.results import Results
from restudy.spec.loader import load_study
from restudy.spec.shipped import find_study, list_shipped_studies
from restudy.spec.study import Study

SHIPPED_SPEC_KEY = "shipped"


@dataclass(frozen=True)
class SpecOrigin:
    """The spec file that a study was loaded from. Paths are absolute, and are never stored."""

    path: Path
    data_directory: Path
    """The base of the spec's relative paths."""
    sha256: str
    title: str

    def compute_key(self, report_directory: Path) -> str:
        """Identify the file by its path from the report, which is the same in every clone.

        The path is hashed because, from a distant directory, it would spell out an absolute one.
        """
        if self.path in (path.resolve() for path in list_shipped_studies().values()):
            return SHIPPED_SPEC_KEY
        return compute_checksum(
            get_relative_path(report_directory, self.path).encode(errors="surrogateescape")
        )


@dataclass(frozen=True)
class LoadedStudy(Study):
    """A study with the spec file that it came from."""

    origin: SpecOrigin = field(kw_only=True)


def load_with_origin(name: str | Path) -> LoadedStudy:
    """Load the study `name`, which is the id of a shipped study or a path."""
    study, path = load_study(name), find_study(name).resolve()
    origin = SpecOrigin(path, study.base_directory.resolve(), study.sha256, study.paper.title)
    return LoadedStudy(**vars(study), origin=origin)


def validate_owner(directory: ReportDirectory, writer: SpecOrigin | Results) -> None:
    """Raise RestudyError if `directory` holds the report of another spec than `writer`'s.

    `writer` is the results themselves if their spec file is unknown, as after `restudy.read`.
    """
    try:
        existing = read_results(directory.path / RESULTS_FILE)
    except RestudyError:
        return  # No report. `ReportDirectory` backs up a file that it did not generate.
    if not _is_owner(writer, existing, directory):
        raise RestudyError(
            f"{directory.path} holds the report of another spec with the id '{existing.id}' "
            f"({existing.paper.title!r}, from `{existing.provenance.command or 'restudy check'}`). "
            "Give this spec its own id, or choose another --out. To replace that report, for "
            f"example after moving its spec, delete {directory.path / RESULTS_FILE}."
        )


def _is_owner(writer: SpecOrigin | Results, existing: Results, directory: ReportDirectory) -> bool:
    if isinstance(writer, SpecOrigin):
        key, sha256, title = writer.compute_key(directory.path), writer.sha256, writer.title
        file_name = writer.path.name
    else:
        key, sha256, title = "", writer.provenance.spec_sha256, writer.paper.title
        file_name = _parse_spec_name(writer)
    is_same_text = sha256 == existing.provenance.spec_sha256
    if directory.spec_key:
        # A moved or copied spec is the same study if neither its text nor its files changed.
        return key == directory.spec_key or (is_same_text and _has_same_files(writer, existing))
    # With no key in the manifest, the results are the only evidence of their spec.
    existing_name = _parse_spec_name(existing)
    is_same_name = Path(file_name).stem == Path(existing_name).stem
    is_shipped = key == SHIPPED_SPEC_KEY and existing_name == existing.id
    return is_same_text or is_shipped or (is_same_name and title == existing.paper.title)


def _parse_spec_name(results: Results) -> str:
    """Return STUDY from the stored command `restudy run STUDY ...`, or "" for another command."""
    try:
        arguments = shlex.split(results.provenance.command)
    except ValueError:
        return ""
    return arguments[2] if arguments[:2] == ["restudy", "run"] and arguments[2:] else ""


def _has_same_files(writer: SpecOrigin | Results, existing: Results) -> bool:
    if isinstance(writer, Results):
        return not list_changed_files(existing, writer)
    for record in list_input_files(existing):
        if (path := writer.data_directory / record.path).is_file():
            with path.open("rb") as file:
                if hashlib.file_digest(file, "sha256").hexdigest() != record.sha256:
                    return False
    return True
