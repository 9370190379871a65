"""Locates the studies that are shipped with the package."""

from pathlib import Path

from restudy.errors import SpecError, suggest_name
from restudy.spec.parsing.yaml_tree import parse_yaml


def list_shipped_studies() -> dict[str, Path]:
    """Return the path of each shipped study, by id in alphabetical order."""
    package_directory = Path(__file__).parents[1]
    # A wheel has the directory inside the package, and a checkout has it at its root.
    studies_directory = package_directory / "studies"
    if not studies_directory.is_dir():
        studies_directory = package_directory.parents[1] / "studies"
    return {path.stem: path for path in sorted(studies_directory.glob("*.yaml"))}


def find_study(study: str | Path) -> Path:
    """Return `study` if it is a file, or else the shipped study with that id."""
    if Path(study).is_file():
        return Path(study)
    paths_by_id = list_shipped_studies()
    if str(study) not in paths_by_id:
        hint = suggest_name(str(study), paths_by_id)
        raise SpecError(f"'{study}' is neither a file nor a shipped study. {hint}")
    return paths_by_id[str(study)]


def read_shipped_titles() -> dict[str, str]:
    """Return the title of each shipped study's paper, by id."""
    return {study_id: _read_title(path) for study_id, path in list_shipped_studies().items()}


def _read_title(path: Path) -> str:
    # Parsing only the text before `cohorts` is much faster than loading the study.
    header = path.read_text(encoding="utf-8").partition("\ncohorts:")[0]
    return str(parse_yaml(header)["paper"]["title"])
