"""Renders and writes the commented spec of `restudy new`."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from restudy.cache.atomic import write_atomically
from restudy.cli.inspection_text import format_value_counts
from restudy.cli.scaffolding.trial_load import DEFAULT_COHORT_NAME, DataSummary
from restudy.errors import RestudyError
from restudy.paths import get_relative_path
from restudy.report.formatting import sanitize_text
from restudy.spec.schema.cohort_spec import OutcomeSpec

MAX_LISTED_CHARACTERISTICS = 80
MAX_ID_LENGTH = 60


def derive_study_id(names: Sequence[str]) -> str:
    """Return a valid study id made of the words in these accessions or file names."""
    stems = " ".join(Path(name).name.partition(".")[0] for name in names).lower()
    return "-".join(re.findall(r"[^\W_]+", stems))[:MAX_ID_LENGTH].rstrip("-") or "study"


def validate_new_path(path: Path) -> None:
    """Raise RestudyError if `path` exists, even as a broken link."""
    if os.path.lexists(path):
        raise RestudyError(f"{path} exists, and was not changed. Name a new file with --out.")


def create_spec_file(path: Path, text: str) -> None:
    """Write `text` to `path` atomically. Raise RestudyError if it exists or cannot be written."""
    try:
        with write_atomically(path) as temporary_path:
            temporary_path.write_text(text, encoding="utf-8")
            validate_new_path(path)  # It may have appeared while the data were loading.
    except OSError as error:
        raise RestudyError(
            f"Cannot write {path}: {error.strerror}. Name another file with --out."
        ) from error


def format_next_steps(summary: DataSummary, path: Path) -> str:
    """Return the message that follows the creation of the spec at `path`."""
    lines = [f"Wrote {path}, with the outcome {_format_outcome(summary.outcome)}."]
    lines += summary.comments
    if summary.unavailable_reason:
        lines.append(
            "Its feature values are unavailable, so their source and the steps are not verified. "
            f"{summary.unavailable_reason}"
        )
    lines.append(
        f"Make the outcome and the steps the paper's, then: restudy run {shlex.quote(str(path))}"
    )
    return "\n".join(map(sanitize_text, lines))


def render_spec_template(summary: DataSummary, path: Path) -> str:
    """Return the text of the spec. Its id and its relative paths derive from `path`."""
    lines = [
        "# A starting point that runs. Make it say what the paper did, mistakes included.",
        f"id: {_format_scalar(derive_study_id([path.name]))}",
        "paper:",
        f"  title: {_format_scalar(summary.title)}",
        "",
        *_generate_cohort_lines(summary, path.parent),
        "",
        *_generate_analysis_lines(summary),
        "",
        *_generate_claim_lines(summary),
    ]
    return "".join(f"{line}\n" for line in lines)


def _generate_cohort_lines(summary: DataSummary, spec_directory: Path) -> Iterator[str]:
    yield "cohorts:"
    yield f"  {DEFAULT_COHORT_NAME}:"
    for comment in summary.comments:
        yield f"    # {_sanitize_comment(comment)}"
    for key, value in _rebase_paths(summary, spec_directory).build_cohort_settings().items():
        yield f"    {key}: {_format_value(value)}"
    yield "    # Check the outcome. Samples with any other value are left out."
    yield f"    outcome: {_format_outcome(summary.outcome)}"
    yield "    # keep: {COLUMN: VALUE}    # the paper's inclusion rules"
    yield "    # patient: COLUMN          # if a patient can have several samples"
    yield "    #"
    pooling_note = ", summed over the series" if len(summary.series) > 1 else ""
    yield f"    # The columns, with their values{pooling_note}:"
    for name, counts in list(summary.characteristics.items())[:MAX_LISTED_CHARACTERISTICS]:
        yield f"    #   {_sanitize_comment(f'{name}: {format_value_counts(counts)}')}"
    if (omitted_count := len(summary.characteristics) - MAX_LISTED_CHARACTERISTICS) > 0:
        yield f"    #   and {omitted_count:,} more"


def _generate_analysis_lines(summary: DataSummary) -> Iterator[str]:
    yield "analyses:"
    yield "  main:"
    yield f"    cohort: {DEFAULT_COHORT_NAME}"
    yield "    steps:    # in the paper's order: a step before `split` is fitted on every sample"
    yield "      - split: {test: 0.3}    # or {folds: 5}"
    for step_name in _choose_preprocessing_steps(summary):
        yield f"      - {step_name}"
    yield "      - top_features: {by: anova, k: 20}"
    yield "      - standardize"
    yield "      - logistic"


def _generate_claim_lines(summary: DataSummary) -> Iterator[str]:
    metric = "accuracy" if summary.outcome.classes else "auc"
    yield "# Copy each number as the paper prints it:"
    yield "# claims:"
    yield f"#   - {{id: {metric}, of: main.test.{metric}, published: 0.80, source: Table 2}}"


def _choose_preprocessing_steps(summary: DataSummary) -> list[str]:
    if summary.scale == "counts" and not summary.has_missing_values:
        return ["filter_counts", "log_cpm"]
    steps = []
    # A table's linear values may be any measurements; a series' are skewed expression values.
    if summary.scale == "counts" or (summary.scale == "linear" and summary.series):
        steps.append("log: {floor: 1}" if summary.has_negative_values else "log")
    if summary.has_missing_values or (summary.unavailable_reason and not steps):
        steps.append("impute")
    return steps


def _rebase_paths(summary: DataSummary, spec_directory: Path) -> DataSummary:
    """Return `summary` with its local paths relative to `spec_directory`."""

    def rebase_paths(settings: Mapping[str, Any]) -> dict[str, Any]:
        rebased = dict(settings)
        for key in settings.keys() & {"file", "features", "samples"}:
            if not isinstance(path := settings[key], str):
                rebased[key] = rebase_paths(path)
            elif Path(path).is_file():  # Any other path is relative to a data directory.
                rebased[key] = get_relative_path(spec_directory, Path(path))
        return rebased

    series = list(map(rebase_paths, summary.series))
    return replace(summary, series=series, table=rebase_paths(summary.table))


def _format_outcome(outcome: OutcomeSpec) -> str:
    if outcome.classes:
        classes = ", ".join(map(_format_scalar, outcome.classes))
        return f"{{column: {_format_scalar(outcome.column)}, classes: [{classes}]}}"
    labels = zip(("positive", "negative"), (*outcome.positive, *outcome.negative), strict=False)
    return _format_value({"column": outcome.column, **dict(labels)})


def _format_value(value: str | Sequence[Any] | Mapping[str, Any]) -> str:
    """Return `value` in YAML's flow style. A series with no settings is its accession."""
    if isinstance(value, str):
        return _format_scalar(value)
    if not isinstance(value, Mapping):
        return f"[{', '.join(map(_format_value, value))}]"
    if list(value) == ["series"]:
        return _format_value(value["series"])
    items = (f"{_format_scalar(key)}: {_format_value(item)}" for key, item in value.items())
    return "{" + ", ".join(items) + "}"


def _format_scalar(text: str) -> str:
    """Return `text` as a YAML scalar, quoted and escaped unless it is safe in a flow mapping."""
    if re.fullmatch(r"\w[\w./-]*( [\w./-]+)*", text, re.ASCII) and text.lower() != "null":
        return text
    escaped = (c if c.isprintable() and c not in '"\\' else f"\\U{ord(c):08x}" for c in text)
    return '"' + "".join(escaped) + '"'


def _sanitize_comment(text: str) -> str:
    return "".join(filter(str.isprintable, sanitize_text(text)))
