"""`restudy fetch`."""

from pathlib import Path
from typing import Annotated

import typer

from restudy.cli.failures import StudyFailures
from restudy.cli.options import DataOption, OfflineOption, StudiesArgument


def fetch_files(
    studies: StudiesArgument,
    output_directory: Annotated[
        Path | None,
        typer.Option(
            "--out", metavar="DIR", help="A directory to fill, for --data. Default: the cache."
        ),
    ] = None,
    data_directories: DataOption = None,
    offline: OfflineOption = False,
) -> None:
    """Get the files that studies read, for a machine with no network."""
    from restudy.cli.preflight import load_studies, validate_writable_directory
    from restudy.data.download.file_locator import FileLocator
    from restudy.data.download.prefetch import fetch_study_files

    if output_directory:
        validate_writable_directory(output_directory)
    failures = StudyFailures(len(studies))
    for study in load_studies(studies, failures):
        skip_reasons: list[str] = []
        locator = FileLocator(tuple(data_directories or ()), study.base_directory, offline)
        with failures.catch_errors(study.id):
            for path in fetch_study_files(
                study.all_cohorts, study.references, locator, output_directory, skip_reasons
            ):
                typer.echo(path)
        for reason in dict.fromkeys(skip_reasons):
            typer.echo(f"{study.id}: skipped an optional file: {reason}", err=True)
    failures.exit_on_failure()
