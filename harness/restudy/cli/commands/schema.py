"""`restudy schema`."""

import typer


def print_schema() -> None:
    """Print the JSON Schema of a spec, for editors."""
    from restudy.manual.json_schema import serialize_study_schema

    typer.echo(serialize_study_schema(), nl=False)
