"""The `restudy` executable: registers the commands, and turns an exception into an exit status."""

import sys
from typing import Annotated

import typer

import restudy
from restudy.cli.commands.check import check_studies
from restudy.cli.commands.diff import diff_results
from restudy.cli.commands.fetch import fetch_files
from restudy.cli.commands.inspect import inspect_data
from restudy.cli.commands.list import list_studies
from restudy.cli.commands.new import create_spec
from restudy.cli.commands.run import run_studies
from restudy.cli.commands.schema import print_schema
from restudy.cli.failures import print_error

app = typer.Typer(
    help=restudy.__doc__,
    epilog="Exit status: 0 ran, 1 a requested gate failed, 2 bad input or missing data.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command("list")(list_studies)
app.command("inspect")(inspect_data)
app.command("new")(create_spec)
app.command("fetch")(fetch_files)
app.command("check")(check_studies)
app.command("run")(run_studies)
app.command("diff")(diff_results)
app.command("schema")(print_schema)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        typer.echo(f"restudy {restudy.__version__}")
        raise typer.Exit


@app.callback()
def _declare_global_options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


def main(arguments: list[str] | None = None) -> None:
    """Run the command in `arguments`, by default the process's, and exit with its status."""
    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(errors="backslashreplace")  # A pipe on Windows cannot encode every name.
    try:
        app(arguments, prog_name="restudy")
    except Exception as error:
        sys.exit(print_error(error))
