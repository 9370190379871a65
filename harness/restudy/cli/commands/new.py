"""`restudy new`."""

from pathlib import Path
from typing import Annotated

import typer

from restudy.cli.options import DataOption, OfflineOption, PlatformOption

STANDARD_OUTPUT = Path("-")


def create_spec(
    sources: Annotated[
        list[str],
        typer.Argument(
            metavar="GSE...|TABLE...",
            help="Series to pool, or a table of features; either with a table of samples.",
        ),
    ],
    output_path: Annotated[
        Path | None,
        typer.Option(
            "--out", metavar="FILE", help="The spec's path; - prints it. Default: ID.yaml."
        ),
    ] = None,
    outcome: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="The outcome's column; by default it is inferred."),
    ] = None,
    positive: Annotated[
        str | None, typer.Option(metavar="VALUE", help="The outcome's positive class.")
    ] = None,
    platform: PlatformOption = None,
    data_directories: DataOption = None,
    offline: OfflineOption = False,
) -> None:
    """Write a commented spec to start from. Never overwrites."""
    from restudy.cli.scaffolding import spec_template
    from restudy.cli.scaffolding.data_summary import summarize_data
    from restudy.data.download.file_locator import FileLocator

    is_printed = output_path == STANDARD_OUTPUT
    if output_path is None or is_printed:
        output_path = Path(f"{spec_template.derive_study_id(sources)}.yaml")
    if not is_printed:
        spec_template.validate_new_path(output_path)
    locator = FileLocator(tuple(data_directories or ()), Path(), offline)
    summary = summarize_data(sources, locator, platform, outcome, positive)
    text = spec_template.render_spec_template(summary, output_path)
    if is_printed:
        typer.echo(text, nl=False)
    else:
        spec_template.create_spec_file(output_path, text)
        typer.echo(spec_template.format_next_steps(summary, output_path))
