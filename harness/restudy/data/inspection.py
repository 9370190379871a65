"""Summarizes a GEO series or a data file, for `restudy inspect`."""

import re
from collections import Counter
from pathlib import Path

import numpy as np
from pydantic import Field, ValidationError

from restudy.data.download.file_locator import FileLocator, LocatedFile
from restudy.data.feature_matrix import SampleListing
from restudy.data.formats.table_reader import read_cell_grid
from restudy.data.geo.parsers import (
    is_series_matrix,
    is_soft_file,
    read_series_record,
    read_series_values,
)
from restudy.data.geo.series import GeoSeries, add_sample_sheet, build_series, load_series
from restudy.data.geo.value_sources import has_ncbi_counts, list_sheet_names, list_value_supplements
from restudy.data.joins.sample_archive import is_tar_archive
from restudy.data.tables.sample_columns import MULTI_VALUE_SEPARATOR, split_cell_values
from restudy.data.tables.sample_table import read_sample_table
from restudy.data.value_scale import infer_scale
from restudy.errors import DataError, MissingDataError, SpecError
from restudy.results import Fidelity, Record
from restudy.spec.schema.cohort_spec import SeriesSpec
from restudy.spec.schema.file_specs import TableFile, TableLayout

MAX_SUGGESTED_SUPPLEMENTS = 3
MIN_NUMERIC_FRACTION = 0.9
"""The minimum fraction of numeric columns in a feature table, excluding the id column."""


class Inspection(Record):
    """The size, scale and sample characteristics of a series or table."""

    samples: int
    features: int
    """Rows of the file's own table, before probes become genes."""
    characteristics: dict[str, dict[str, int]] = Field(default_factory=dict)
    """By key, each value as the file writes it with its count, the most common first."""
    series: str = ""
    platform: str = ""
    title: str = ""
    scale: str = "unknown"
    supplements: list[str] = Field(default_factory=list)
    organisms: list[str] = Field(default_factory=list)
    multi_valued: list[str] = Field(default_factory=list)
    """The characteristics for which some sample has several values."""
    has_ncbi_counts: bool = False
    """The series is of a kind for which NCBI generates counts."""
    value_supplements: list[list[str]] = Field(default_factory=list)
    """The sets of supplements that may hold the values, the most likely first."""
    sample_sheets: list[str] = Field(default_factory=list)
    """The supplements that may hold further characteristics."""
    fidelity: Fidelity = "original"
    notes: list[str] = Field(default_factory=list)


def inspect_source(
    source: str, locator: FileLocator, platform: str | None = None, sample_sheet: str | None = None
) -> Inspection:
    """Summarize `source`: an accession, or the path of a series matrix, SOFT file or table.

    A series also gets the characteristics in the table `sample_sheet`.
    """
    if re.fullmatch("GSE[0-9]+", source.upper()) and not Path(source).is_file():
        series = load_series(_build_series_spec(source.upper(), platform), locator)
        return _inspect_series(series, sample_sheet, locator)
    try:
        file = locator.locate_spec_file((source,))
    except MissingDataError as error:
        raise MissingDataError(
            f"Expected a series such as GSE25055, or a file, and '{source}' is neither. "
            "Correct the path, or pass its directory with --data."
        ) from error
    if is_tar_archive(file.path):
        raise DataError(
            f"{file.path.name} is a tar archive, which needs the samples' ids to be read. "
            "In a spec, give it as a series' `supplement` or as a table's `features`."
        )
    if not (is_soft_file(file.path) or is_series_matrix(file.path)):
        return _inspect_table(file)
    record = read_series_record(file.path)
    spec = _build_series_spec(record.get_series_field("geo_accession"), platform)
    return _inspect_series(build_series(spec, file, record), sample_sheet, locator)


def _build_series_spec(series: str, platform: str | None) -> SeriesSpec:
    try:
        return SeriesSpec(series=series, platform=platform and platform.upper())
    except ValidationError as error:
        raise SpecError(
            "Expected a series such as GSE25055 and, if any, a platform such as GPL96; "
            f"got '{error.errors()[0]['input']}'."
        ) from error


def list_multi_valued_columns(listing: SampleListing) -> list[str]:
    """Return the columns in which some sample has several values."""
    return [
        name
        for name, cells in listing.columns.items()
        if any(MULTI_VALUE_SEPARATOR in cell for cell in cells)
    ]


def count_column_values(listing: SampleListing) -> dict[str, dict[str, int]]:
    """Return, by column, each non-empty value with its count, the most common first."""
    return {
        name: dict(Counter(filter(None, split_cell_values(cells))).most_common())
        for name, cells in listing.columns.items()
    }


def _describe_value_sources(series: GeoSeries) -> str:
    settings = ["counts: ncbi"] if has_ncbi_counts(series) else []
    for names in list_value_supplements(series)[:MAX_SUGGESTED_SUPPLEMENTS]:
        settings.append(f"supplement: {names[0] if len(names) == 1 else f'[{", ".join(names)}]'}")
    if not settings:
        return "The table of values is empty, and no supplement is a table of values."
    return f"The table of values is empty: use {' or '.join(f'`{each}`' for each in settings)}."


def _inspect_series(
    series: GeoSeries, sample_sheet: str | None, locator: FileLocator
) -> Inspection:
    if sample_sheet:
        series = add_sample_sheet(series, TableFile(file=(sample_sheet,)), locator)
    listing, record = series.listing, series.file.record
    matrix = read_series_values(series.file.path, listing.ids)
    notes = [record.note] if record.note else []
    notes += listing.notes
    multi_valued = list_multi_valued_columns(listing)
    notes += [
        f"Some samples give '{name}' more than once, with different values."
        for name in multi_valued
    ]
    if not matrix.features:
        notes.append(_describe_value_sources(series))
    elif empty_sample_count := len(listing.ids) - int((~np.isnan(matrix.values).all(axis=1)).sum()):
        notes.append(f"{empty_sample_count} samples have no values.")
    characteristics = count_column_values(listing)
    for name in ("series", "platform", "geo_accession"):
        characteristics.pop(name, None)
    return Inspection(
        samples=len(listing.ids),
        features=len(matrix.features),
        characteristics=characteristics,
        series=series.spec.series,
        platform=series.platform,
        title=series.record.get_series_field("title"),
        scale=infer_scale(matrix.values, is_microarray=True),
        supplements=series.record.get_supplement_names(),
        organisms=series.organisms,
        multi_valued=multi_valued,
        has_ncbi_counts=has_ncbi_counts(series),
        value_supplements=list_value_supplements(series),
        sample_sheets=list_sheet_names(series),
        fidelity=record.fidelity,
        notes=notes,
    )


def _inspect_table(file: LocatedFile) -> Inspection:
    """Summarize a sample table, or a feature table, whose longer axis is taken as features."""
    grid = read_cell_grid(file.path, TableLayout())
    shape = len(grid.line_numbers), len(grid.header) - 1
    values, is_invalid = grid.parse_cells(range(shape[0]), range(1, len(grid.header)))
    is_numeric = np.asarray(~is_invalid.any(axis=0) & ~np.isnan(values).all(axis=0))
    values = values[:, is_numeric]
    has_coded_column = (
        any(len(np.unique(column)) <= 2 for column in values.T[:50]) and shape[1] < 50
    )
    notes = [file.record.note] if file.record.note else []
    inspection = Inspection(samples=0, features=0, title=grid.name, fidelity=file.record.fidelity)
    if (
        is_numeric.sum() < MIN_NUMERIC_FRACTION * shape[1]
        or has_coded_column
        or not is_numeric.any()
    ):
        listing = read_sample_table(file, TableLayout())
        inspection.samples = len(listing.ids)
        inspection.characteristics = count_column_values(listing)
        notes += listing.notes
    else:
        inspection.samples, inspection.features = sorted(values.shape)
        inspection.scale = infer_scale(values)
        notes.append(
            f"It has {values.shape[0]:,} rows and {values.shape[1]:,} columns of numbers. The "
            "fewer are shown as samples; in a study, the sample table's ids decide."
        )
    inspection.notes = notes
    return inspection
