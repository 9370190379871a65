"""Collects a report's figures, and draws one only if its data or the drawing code changed."""

import hashlib
import re
from collections.abc import Callable
from functools import cache
from itertools import chain, count
from pathlib import Path

from matplotlib.figure import Figure

from restudy.cache.source_hash import compute_source_hash
from restudy.core import metrics
from restudy.report import markup
from restudy.report.figures.style import render_png
from restudy.report.output.report_directory import FIGURES_DIRECTORY, ReportDirectory

MAX_NAME_LENGTH = 70


class FigureCache:
    """The figures of one report, reusing the unchanged ones that are in `directory`."""

    def __init__(self, directory: ReportDirectory) -> None:
        self._directory = directory
        self.files: dict[str, bytes] = {}
        """PNG content, by path relative to the report directory."""
        self.fingerprints: dict[str, str] = {}
        """A digest of each figure's data and drawing code, by the same paths."""

    def add_figure(
        self, name: str, description: str, plot: Callable[..., Figure], *data: object
    ) -> markup.Markdown:
        """Add `plot(*data)`, and return the markdown image. Identical figures share one file."""
        inputs = f"{_hash_drawing_code()} {plot.__name__} {data!r}"
        fingerprint = hashlib.sha256(inputs.encode()).hexdigest()[:16]
        matches = (path for path, other in self.fingerprints.items() if other == fingerprint)
        path = next(matches, None)
        if path is None:
            path = self._choose_unused_path(name)
            cached_png = self._directory.get_cached_figure(path, fingerprint)
            self.files[path] = cached_png or render_png(plot(*data))
            self.fingerprints[path] = fingerprint
        return markup.format_image(description, path)

    def _choose_unused_path(self, name: str) -> str:
        stem = "-".join(re.findall("[a-z0-9]+", name.lower()))[:MAX_NAME_LENGTH] or "figure"
        suffixes = chain([""], (f"-{number}" for number in count(2)))
        paths = (f"{FIGURES_DIRECTORY}/{stem}{suffix}.png" for suffix in suffixes)
        return next(path for path in paths if path not in self.files)


@cache
def _hash_drawing_code() -> str:
    """Hash the plotting modules, the report modules that they use, and the metric definitions."""
    figures_directory = Path(__file__).parent
    directories = [figures_directory, figures_directory.parent, Path(metrics.__file__).parent]
    paths = (path for directory in directories for path in sorted(directory.glob("*.py")))
    return compute_source_hash(paths)
