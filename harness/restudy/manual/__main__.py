"""`python -m restudy.manual docs` writes the generated pages into the directory docs."""

from pathlib import Path

import typer

from restudy.manual.json_schema import serialize_study_schema
from restudy.manual.reference_page import render_reference_page


def write_pages(output_directory: Path) -> None:
    """Write reference.md and study.schema.json into the existing OUTPUT_DIRECTORY."""
    (output_directory / "reference.md").write_bytes(render_reference_page().encode())
    (output_directory / "study.schema.json").write_bytes(serialize_study_schema().encode())


if __name__ == "__main__":
    typer.run(write_pages)
