"""Loads candidate cohorts as a run would, and finds the settings with which one loads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from restudy.cli.scaffolding.outcome_inference import (
    MIN_CLASS_SIZE,
    ValueCountsByColumn,
)
from restudy.cli.scaffolding.text_classes import build_derivation
from restudy.data.cohorts.cohort_loader import load_cohort, load_metadata
from restudy.data.download.file_locator import FileLocator
from restudy.data.geo.value_sources import rank_value_name
from restudy.data.joins.label_join import AmbiguousLabelsError
from restudy.errors import DataError, MissingDataError, SpecError
from restudy.spec.schema.cohort_spec import CohortSpec, OutcomeSpec

DEFAULT_COHORT_NAME = "patients"
SUFFICIENT_FRACTION = 0.9
"""A source with values for this fraction of the samples ends the search."""

type GeoEntry = dict[str, Any]


@dataclass(frozen=True)
class DataSummary:
    """What the spec template needs to know of one cohort. Either `series` or `table` is set."""

    title: str
    characteristics: ValueCountsByColumn
    outcome: OutcomeSpec
    series: Sequence[GeoEntry] = ()
    """The entries of the spec's `geo` key."""
    table: Mapping[str, Any] = field(default_factory=dict)
    """The spec's `table` key."""
    load_settings: Mapping[str, Any] = field(default_factory=dict)
    """Further keys of the cohort, without which it does not load."""
    comments: Sequence[str] = ()
    """Choices that the user should check."""
    sample_count: int = 0
    scale: str = "unknown"
    has_missing_values: bool = False
    has_negative_values: bool = False
    unavailable_reason: str = ""
    """Why the feature values could not be loaded."""

    def build_cohort_settings(self) -> dict[str, Any]:
        """Return the cohort's keys in the spec, except `outcome`."""
        settings: dict[str, Any] = (
            {"table": self.table} if self.table else {"geo": list(self.series)}
        )
        if self.series and (derive := build_derivation(self.outcome.column, self.characteristics)):
            settings["derive"] = derive
        return settings | dict(self.load_settings)


def choose_loadable_summary(summaries: Sequence[DataSummary], locator: FileLocator) -> DataSummary:
    """Return the one of `summaries` that has values for the most samples, with their properties.

    They differ only in the source of the values. If none loads, the first whose files are merely
    unavailable is returned with the reason; without one, the errors are raised.
    """
    specs = _build_specs(summaries[0])
    listed_count = len(load_metadata(DEFAULT_COHORT_NAME, specs, locator).ids)
    loaded, unavailable = [], []
    errors: list[SpecError | DataError] = []
    for summary in summaries:
        try:
            loaded.append(_load_with_remedies(summary, locator))
        except MissingDataError as error:
            scale = "counts" if any("counts" in entry for entry in summary.series) else "unknown"
            unavailable.append(
                replace(
                    summary, sample_count=listed_count, scale=scale, unavailable_reason=str(error)
                )
            )
        except (SpecError, DataError) as error:
            errors.append(error)
        if loaded and loaded[-1].sample_count >= SUFFICIENT_FRACTION * listed_count:
            break
    if loaded:
        best = max(loaded, key=lambda summary: summary.sample_count)
        if best.sample_count == listed_count:
            return best
        comment = f"Only {best.sample_count:,} of {listed_count:,} samples have values."
        return replace(best, comments=(*best.comments, comment))
    if unavailable:
        return replace(unavailable[0], comments=(*unavailable[0].comments, *map(str, errors)))
    raise type(errors[0])("\n".join(dict.fromkeys(map(str, errors))))


def _build_specs(summary: DataSummary) -> dict[str, CohortSpec]:
    settings = summary.build_cohort_settings() | {"outcome": summary.outcome}
    return {DEFAULT_COHORT_NAME: CohortSpec.model_validate(settings)}


def _load_with_remedies(summary: DataSummary, locator: FileLocator) -> DataSummary:
    """Load `summary`, adding settings that resolve its errors. Otherwise raise the first error."""
    try:
        return _add_value_properties(summary, locator)
    except DataError as error:
        if (remedied := _apply_remedy(summary, error)) is None:
            raise
        try:
            return _load_with_remedies(remedied, locator)
        except DataError:
            raise error from None


def _apply_remedy(summary: DataSummary, error: DataError) -> DataSummary | None:
    """Return `summary` with a setting that it lacks and that may resolve `error`, or None."""
    cause = error.__cause__
    if isinstance(cause, AmbiguousLabelsError):
        return _add_sample_pattern(summary, cause.patterns)
    value: str | list[str]
    if isinstance(error, MissingDataError):
        if not summary.series:
            return None
        key, value = "genes", "probes"
        comment = "The genes' annotation is unavailable. Remove `genes: probes` once it is."
    else:
        key, value = "missing", ["-Inf", "Inf"]
        comment = "Some values are infinite, and count as missing."
    if key in summary.load_settings:
        return None
    settings = {**summary.load_settings, key: value}
    return replace(summary, load_settings=settings, comments=(*summary.comments, comment))


def _add_sample_pattern(summary: DataSummary, patterns: Sequence[str]) -> DataSummary | None:
    """Return `summary` with the best of `patterns` for its value files, unless they have one."""
    if not patterns:
        return None
    # On a tie, TCGA's primary tumour (01) precedes its other sample types.
    pattern = min(patterns, key=lambda each: (rank_value_name(each), each))

    def add_pattern(settings: Mapping[str, Any], key: str) -> dict[str, Any]:
        if not isinstance(settings.get(key), str):
            return dict(settings)
        return {**settings, key: {"file": settings[key], "sample_pattern": pattern}}

    series = [add_pattern(entry, "supplement") for entry in summary.series]
    table = add_pattern(summary.table, "features")
    if series == list(summary.series) and table == summary.table:
        return None
    comment = f"A sample has several sets of values. `sample_pattern` may be {', '.join(patterns)}."
    return replace(summary, series=series, table=table, comments=(*summary.comments, comment))


def _add_value_properties(summary: DataSummary, locator: FileLocator) -> DataSummary:
    """Load the cohort, and return `summary` with the size, scale and range of its values."""
    cohort = load_cohort(DEFAULT_COHORT_NAME, _build_specs(summary), locator)
    class_sizes = cohort.metadata.target.count_strata()
    if min(class_sizes.values()) < MIN_CLASS_SIZE:
        details = ", ".join(f"{size} {name}" for name, size in class_sizes.items())
        raise SpecError(
            f"Expected at least {MIN_CLASS_SIZE} samples with values in each class of "
            f"'{summary.outcome.column}', got {details}. Name another --outcome or --positive."
        )
    return replace(
        summary,
        sample_count=len(cohort.values),
        scale=cohort.scale,
        has_missing_values=bool(np.isnan(cohort.values).any()),
        has_negative_values=bool((cohort.values < 0).any()),
    )
