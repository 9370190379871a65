"""`restudy check`."""

import typer

from restudy.cli.failures import StudyFailures
from restudy.cli.options import (
    DataOption,
    FailOnOption,
    JsonOption,
    OfflineOption,
    StudiesArgument,
)


def check_studies(
    studies: StudiesArgument,
    fail_on: FailOnOption = None,
    data_directories: DataOption = None,
    offline: OfflineOption = False,  # Accepted, as by `run`; a check never uses the network.
    as_json: JsonOption = False,
) -> None:
    """Check a spec, its arithmetic and its leaks, without data."""
    from rich.console import Console

    from restudy import api
    from restudy.cli.gates import enforce_gates, parse_gates
    from restudy.cli.preflight import load_studies
    from restudy.report.store import serialize_results
    from restudy.report.terminal import print_summary
    from restudy.spec.parsing.workload import estimate_analysis_fit_count

    gates = parse_gates(fail_on or (), runs_analyses=False)
    failures = StudyFailures(len(studies))
    study_results = []
    for study in load_studies(studies, failures):
        with failures.catch_errors(study.id):
            results = api.check(study, data=data_directories or ()).results
            if not as_json:
                print_summary(results, Console())
                fit_count = sum(map(estimate_analysis_fit_count, study.analyses.values()))
                typer.echo(f"Estimated fits per seed, without the audit: {fit_count:,}.")
            study_results.append(results)
    if as_json:
        documents = ",".join(map(serialize_results, study_results))
        typer.echo(documents if len(studies) == 1 else f"[{documents}]\n", nl=False)
    enforce_gates(gates, study_results, failures)
