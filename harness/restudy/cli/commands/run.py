"""`restudy run`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from restudy import limits
from restudy.cli.failures import StudyFailures
from restudy.cli.options import DataOption, FailOnOption, OfflineOption, StudiesArgument


def run_studies(
    studies: StudiesArgument,
    output_directory: Annotated[
        Path, typer.Option("--out", metavar="DIR", help="Each report goes to DIR/ID.")
    ] = Path("reports"),
    seeds: Annotated[
        int | None,
        typer.Option(min=1, max=limits.MAX_SEEDS, help="Replaces the study's number of seeds."),
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, help="Workers; by default one per core.")
    ] = None,
    effort: Annotated[
        Literal["default", "paper"],
        typer.Option(help="`paper` runs every published repeat, tree and trial."),
    ] = "default",
    audit: Annotated[bool, typer.Option(help="Audit for leakage.")] = True,
    fail_on: FailOnOption = None,
    data_directories: DataOption = None,
    offline: OfflineOption = False,
    allow_missing: Annotated[
        bool, typer.Option("--allow-missing", help="Skip analyses that lack a file or a package.")
    ] = False,
    scheduler: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler.")
    ] = "",
) -> None:
    """Reproduce, audit and report."""
    from joblib import cpu_count
    from rich.console import Console

    from restudy import api
    from restudy.cli.gates import enforce_gates, parse_gates
    from restudy.cli.preflight import load_runnable_studies
    from restudy.report.terminal import print_summary

    gates = parse_gates(fail_on or (), runs_audit=audit)
    failures = StudyFailures(len(studies))
    study_results = []
    for study in load_runnable_studies(studies, output_directory, failures):
        with failures.catch_errors(study.id):
            report = api.run(
                study,
                data=data_directories or (),
                offline=offline,
                seeds=seeds,
                jobs=jobs or cpu_count(),
                effort=effort,
                audit=audit,
                allow_missing=allow_missing,
                scheduler=scheduler,
            )
            report_path = report.write(output_directory)
            print_summary(report.results, Console())
            typer.echo(f"Report: {report_path}")
            study_results.append(report.results)
    enforce_gates(gates, study_results, failures)
