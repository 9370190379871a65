"""`restudy inspect`."""

from pathlib import Path
from typing import Annotated

import typer

from restudy.cli.options import DataOption, JsonOption, OfflineOption, PlatformOption


def inspect_data(
    source: Annotated[str, typer.Argument(metavar="GSE|FILE", help="An accession or a file.")],
    platform: PlatformOption = None,
    data_directories: DataOption = None,
    offline: OfflineOption = False,
    as_json: JsonOption = False,
) -> None:
    """Show the samples and characteristics of a series or a table."""
    from restudy.cli.inspection_text import format_inspection
    from restudy.data.download.file_locator import FileLocator
    from restudy.data.inspection import inspect_source

    locator = FileLocator(tuple(data_directories or ()), Path(), offline)
    inspection = inspect_source(source, locator, platform)
    typer.echo(inspection.model_dump_json(indent=1) if as_json else format_inspection(inspection))
