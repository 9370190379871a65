"""`restudy list`."""

import typer


def list_studies() -> None:
    """List the shipped studies."""
    from restudy.spec.shipped import read_shipped_titles

    for study_id, title in read_shipped_titles().items():
        typer.echo(f"{study_id:<14}{title}")
