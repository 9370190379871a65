"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

StudiesArgument = Annotated[
    list[str], typer.Argument(metavar="STUDY...", help="Shipped ids or paths.")
]
DataOption = Annotated[
    list[Path] | None,
    typer.Option(
        "--data",
        envvar="RESTUDY_DATA",
        exists=True,
        file_okay=False,
        metavar="DIR",
        help="A read-only directory to search before the cache.",
    ),
]
OfflineOption = Annotated[
    bool, typer.Option("--offline", envvar="RESTUDY_OFFLINE", help="Never use the network.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
PlatformOption = Annotated[
    str | None,
    typer.Option("--platform", metavar="GPL", help="The platform, if a series has several."),
]
FailOnOption = Annotated[
    list[str] | None,
    typer.Option(
        "--fail-on", metavar="GATES", help="Exit with 1 on any of: leak,differs,contradiction."
    ),
]
