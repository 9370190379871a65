"""Shipped studies, edited to run quickly on generated files."""

import re

from restudy.spec.loader import load_study
from restudy.spec.shipped import find_study


def load_reduced_study(study_id, directory, replacements):
    """Copy a shipped spec to `directory` with `replacements` applied, and load it.

    Every `url` is removed, so that the study can download only from the loopback server.
    """
    text = re.sub(r"(?m)^ +url: .*\n", "", find_study(study_id).read_text(encoding="utf-8"))
    for original, replacement in replacements.items():
        assert original in text
        text = text.replace(original, replacement)
    (directory / "study.yaml").write_text(text, encoding="utf-8")
    return load_study(directory / "study.yaml")
