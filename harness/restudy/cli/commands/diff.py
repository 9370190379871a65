"""`restudy diff`."""

from pathlib import Path
from typing import Annotated

import typer

from restudy.cli.failures import BAD_INPUT, GATE_FAILED, print_error
from restudy.errors import RestudyError


def diff_results(
    baseline: Annotated[
        Path,
        typer.Argument(
            metavar="A", help="The baseline: a results.json, a report, or a directory of reports."
        ),
    ],
    rerun: Annotated[Path, typer.Argument(metavar="B", help="The rerun, in any of those forms.")],
    save_baseline: Annotated[
        bool,
        typer.Option("--save-baseline", help="Save B in A if A has no baseline for its inputs."),
    ] = False,
) -> None:
    """Compare results by tolerance, in markdown. Exits with 1 on drift, 2 if not compared."""
    from restudy.report.diff.baseline_lookup import compare_directories

    comparisons = compare_directories(baseline, rerun, save_baseline)
    typer.echo("\n".join(comparison.render_markdown() for comparison in comparisons), nl=False)
    if any(comparison.has_drift for comparison in comparisons):
        raise typer.Exit(GATE_FAILED)
    if unchecked := [c for c in comparisons if c.unchecked_reason and not c.is_baseline_saved]:
        for comparison in unchecked:  # Standard output is often redirected to a file.
            print_error(RestudyError(comparison.unchecked_reason), comparison.study_id)
        raise typer.Exit(BAD_INPUT)
