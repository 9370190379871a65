"""Summarizes the data for `restudy new`: its sources, characteristics and outcome."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice, product
from pathlib import Path

from restudy.cli.scaffolding.outcome_inference import (
    ValueCountsByColumn,
    infer_outcome,
    rank_outcome_columns,
)
from restudy.cli.scaffolding.text_classes import find_text_classes
from restudy.cli.scaffolding.trial_load import DataSummary, GeoEntry, choose_loadable_summary
from restudy.data.download.file_locator import FileLocator
from restudy.data.geo.accessions import PlatformChoiceError
from restudy.data.inspection import (
    Inspection,
    count_column_values,
    inspect_source,
    list_multi_valued_columns,
)
from restudy.data.tables.sample_table import read_sample_table
from restudy.errors import DataError, MissingDataError, RestudyError, SpecError
from restudy.spec.schema.file_specs import TableLayout

MAX_TRIED_OUTCOMES = 4
MAX_TRIED_SOURCES = 6


def summarize_data(
    sources: Sequence[str],
    locator: FileLocator,
    platform: str | None = None,
    outcome_column: str | None = None,
    positive: str | None = None,
) -> DataSummary:
    """Summarize `sources`: GEO series to pool, or a feature table and a sample table.

    The two tables may come in either order, or be one file. One table beside series is their
    sample sheet. Without `platform`, a series' largest platform with a usable outcome is chosen.
    """
    try:
        inspections = {source: inspect_source(source, locator, platform) for source in sources}
    except PlatformChoiceError as error:
        return _choose_platform(error, sources, locator, outcome_column, positive)
    tables = {source: each for source, each in inspections.items() if not each.series}
    series = {source: each for source, each in inspections.items() if each.series}
    if not series and len(tables) <= 2:
        return _summarize_tables(tables, locator, outcome_column, positive)
    if not series or len(tables) > 1:
        raise SpecError(
            "Expected GEO series with at most one table of samples, or a table of features and a "
            f"table of samples, but got {', '.join(sources)}. Add other cohorts to the spec."
        )
    sheets: list[str | None] = [*tables] or [None]
    if not tables and len(series) == 1:
        sheets += next(iter(series.values())).sample_sheets
    errors: list[RestudyError] = []
    for sheet in sheets:
        try:
            if sheet:
                series = {s: inspect_source(s, locator, platform, sheet) for s in series}
            return _summarize_series(series, sheet, platform, locator, outcome_column, positive)
        except (SpecError, DataError) as error:
            errors.append(error)
    sheet_errors = [f"With {n}: {error}" for n, error in zip(sheets[1:], errors[1:], strict=True)]
    raise type(errors[0])("\n".join([str(errors[0]), *sheet_errors]))


def _choose_platform(
    choice: PlatformChoiceError,
    sources: Sequence[str],
    locator: FileLocator,
    outcome_column: str | None,
    positive: str | None,
) -> DataSummary:
    """Return the summary of the platform with the most samples, preferring one that has values."""
    summaries, problems = [], []
    for platform in choice.platforms:
        try:
            summaries.append(summarize_data(sources, locator, platform, outcome_column, positive))
        except (SpecError, DataError) as error:
            problems.append(f"On {platform}: {error}")
    if not summaries:
        raise SpecError("\n".join(problems))
    summary = max(summaries, key=lambda each: (not each.unavailable_reason, each.sample_count))
    comment = f"Of the platforms {', '.join(choice.platforms)}, this is the largest usable one."
    return replace(summary, comments=(comment, *summary.comments))


def _summarize_series(
    inspections: Mapping[str, Inspection],
    sheet: str | None,
    platform: str | None,
    locator: FileLocator,
    outcome_column: str | None,
    positive: str | None,
) -> DataSummary:
    characteristics = _pool_characteristics([each.characteristics for each in inspections.values()])
    multi_valued = [name for each in inspections.values() for name in each.multi_valued]
    characteristics |= find_text_classes(
        {name: counts for name, counts in characteristics.items() if name not in multi_valued}
    )
    columns = (
        [outcome_column] if outcome_column else rank_outcome_columns(characteristics, multi_valued)
    )
    title = "; ".join(inspection.title for inspection in inspections.values())
    choices_by_series = [
        _list_geo_entries(source, inspection, sheet, bool(platform))
        for source, inspection in inspections.items()
    ]
    entry_lists = [
        [entry for entries in choice for entry in entries]
        for choice in islice(product(*choices_by_series), MAX_TRIED_SOURCES)
    ]
    comments = tuple(
        f"{each.series} has no table of values. Its supplements: {', '.join(each.supplements)}."
        for each in inspections.values()
        if not each.features and each.supplements
    )
    errors: list[SpecError] = []
    for column in columns[:MAX_TRIED_OUTCOMES]:
        outcome = infer_outcome(characteristics, column, positive)
        summary = DataSummary(title, characteristics, outcome, comments=comments)
        try:
            return choose_loadable_summary(
                [replace(summary, series=entries) for entries in entry_lists], locator
            )
        except SpecError as error:
            errors.append(error)
    raise errors[0]


def _list_geo_entries(
    source: str, inspection: Inspection, sheet: str | None, names_platform: bool
) -> list[list[GeoEntry]]:
    """Return the `geo` entries of each candidate source of the series' values, the best first."""
    settings = {
        "series": inspection.series,
        "platform": inspection.platform if names_platform else "",
        "file": "" if source.upper() == inspection.series else source,
        "samples": sheet,
    }
    entry: GeoEntry = {key: value for key, value in settings.items() if value}
    if inspection.features:
        return [[entry]]
    choices = [[entry | {"counts": "ncbi"}]] if inspection.has_ncbi_counts else []
    choices += [
        [entry | {"supplement": name} for name in names] for names in inspection.value_supplements
    ]
    if not choices:
        raise MissingDataError(
            f"{inspection.series} has no values that restudy can read: its table is empty, NCBI "
            "has counts for human RNA-seq only, and no supplement is a table of values "
            f"({', '.join(inspection.supplements) or 'it has none'}). "
            "Process its raw files into a table, and give that with a table of samples."
        )
    return choices


def _pool_characteristics(by_series: Sequence[ValueCountsByColumn]) -> dict[str, dict[str, int]]:
    """Return the summed value counts of the characteristics that every series has."""
    return {
        name: dict(sum((Counter(columns[name]) for columns in by_series), Counter()).most_common())
        for name in by_series[0]
        if all(name in columns for columns in by_series)
    }


def _summarize_tables(
    inspections: Mapping[str, Inspection],
    locator: FileLocator,
    outcome_column: str | None,
    positive: str | None,
) -> DataSummary:
    """Take the table with the most features, or else rows, for the features."""
    paths = sorted(inspections, key=lambda p: (-inspections[p].features, -inspections[p].samples))
    listing = read_sample_table(locator.locate_spec_file((paths[-1],)), TableLayout())
    characteristics = count_column_values(listing)
    multi_valued = list_multi_valued_columns(listing)
    try:
        column = outcome_column or rank_outcome_columns(characteristics, multi_valued)[0]
    except SpecError as error:
        if not inspections[paths[-1]].features:
            raise
        raise SpecError(
            f"{paths[-1]} has measurements, and no column that can be an outcome. "
            "Add a table with each sample's id and outcome as a further argument."
        ) from error
    summary = DataSummary(
        f"A classifier on {Path(paths[0]).name}",
        characteristics,
        infer_outcome(characteristics, column, positive),
        table={"features": paths[0], "samples": paths[-1]},
    )
    return choose_loadable_summary([summary], locator)
