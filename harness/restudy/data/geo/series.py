"""Loads the samples of one GEO series, and locates the files that contain its values."""

import re
from dataclasses import dataclass, replace

from restudy.data.download.file_locator import FileLocator, LocatedFile
from restudy.data.feature_matrix import (
    SampleListing,
)
from restudy.data.geo import accessions
from restudy.data.geo.characteristics import build_characteristic_columns
from restudy.data.geo.parsers import (
    SeriesRecord,
    is_soft_file,
    read_series_record,
)
from restudy.data.geo.sample_names import build_name_mappings
from restudy.data.joins.sample_sheet import join_sample_sheet
from restudy.data.tables.sample_table import read_sample_table
from restudy.errors import DataError, MissingDataError, SpecError, suggest_name
from restudy.spec.schema.cohort_spec import SeriesSpec
from restudy.spec.schema.file_specs import TableFile


@dataclass(frozen=True, eq=False)
class GeoSeries:
    """The samples of a series on one platform, and the file that they were read from."""

    spec: SeriesSpec
    file: LocatedFile
    record: SeriesRecord
    listing: SampleListing
    platform: str
    sample_sheet: LocatedFile | None = None
    """The file of `spec.samples`."""

    @property
    def organisms(self) -> list[str]:
        """The distinct species of the samples' first channel, sorted."""
        return sorted(set(self.record.get_sample_field("organism_ch1")) - {""})

    @property
    def is_microarray(self) -> bool:
        """Whether the samples are of a type that GEO gives to arrays, and not to sequencing."""
        return bool(set(self.record.get_sample_field("type")) - {"", "SRA"})


def load_series(spec: SeriesSpec, locator: FileLocator) -> GeoSeries:
    """Find or download the series, and read its metadata but not its values."""
    file = accessions.locate_series_file(spec, locator)
    record = read_series_record(file.path)
    if record.get_series_field("geo_accession") not in ("", spec.series):
        raise DataError(
            f"{file.path} should contain {spec.series}, but contains "
            f"{record.get_series_field('geo_accession')}."
        )
    series = build_series(spec, file, record)
    return add_sample_sheet(series, spec.samples, locator) if spec.samples else series


def add_sample_sheet(series: GeoSeries, table: TableFile, locator: FileLocator) -> GeoSeries:
    """Return `series` with the columns of `table`, which is a supplement or a local file."""
    if table.file[0] in series.record.get_supplement_names() and table.url is None:
        file = accessions.locate_supplement_file(series.spec.series, table.file[0], locator)
    else:
        file = locator.locate_spec_file(table.file, table.url)
    mappings = build_name_mappings(series.listing, series.record)
    sheet = read_sample_table(file, table)
    listing = join_sample_sheet(series.listing, sheet, mappings, table.sample_pattern)
    return replace(series, listing=listing, sample_sheet=file)


def build_series(spec: SeriesSpec, file: LocatedFile, record: SeriesRecord) -> GeoSeries:
    """Restrict `record` to the platform of `spec`, which is optional if there is only one."""
    sample_platforms = record.get_sample_field("platform_id")
    platforms = sorted(set(sample_platforms))
    if spec.platform not in platforms and (spec.platform or len(platforms) > 1):
        accessions.raise_platform_error(spec, platforms)
    platform = spec.platform or platforms[0]
    samples = [
        sample
        for sample, sample_platform in zip(record.samples, sample_platforms, strict=True)
        if sample_platform == platform
    ]
    record = replace(record, samples=samples)
    ids = record.get_sample_field("geo_accession")
    default_columns = {
        "series": [spec.series] * len(ids),
        "platform": [platform] * len(ids),
        "title": ids,
    }
    label = f"{spec.series}-{platform}" if spec.platform else spec.series
    listing = SampleListing(
        label, ids, default_columns | build_characteristic_columns(record.samples), [file.record]
    )
    return GeoSeries(spec, file, record, listing, platform)


def locate_value_table(series: GeoSeries, locator: FileLocator) -> LocatedFile | None:
    """Return the count table or supplement that the spec names, or None if it names neither."""
    spec = series.spec
    if spec.counts:
        return accessions.locate_counts_file(spec.series, locator)
    if spec.supplement is None:
        return None
    try:
        return accessions.locate_supplement_file(spec.series, spec.supplement.file, locator)
    except MissingDataError as error:
        supplement_names = series.record.get_supplement_names()
        if supplement_names and spec.supplement.file not in supplement_names:
            raise SpecError(
                f"{spec.series} lists no supplement '{spec.supplement.file}'. "
                f"{suggest_name(spec.supplement.file, supplement_names)}"
            ) from error
        raise


def locate_platform_table(series: GeoSeries, locator: FileLocator) -> LocatedFile:
    """Return the file that annotates the series' probes. A SOFT file annotates its own."""
    if is_soft_file(series.file.path):
        return series.file
    if not re.fullmatch("GPL[0-9]{1,9}", series.platform):
        raise MissingDataError(f"{series.listing.label} names no platform. Use `genes: probes`.")
    return accessions.locate_platform_file(series.platform, locator)


def has_embedded_values(series: GeoSeries) -> bool:
    """Return whether the series file declares a table of values for any sample."""
    return set(series.record.get_sample_field("data_row_count")) != {"0"}
