"""Loads a cohort's sample metadata, or the complete cohort, from its spec."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pyarrow as pa

from restudy.cache.keys import compute_key
from restudy.data.cohorts.assembly import assemble_cohort
from restudy.data.cohorts.cohort import Cohort, SampleMetadata
from restudy.data.cohorts.metadata_builder import build_metadata, get_sample_columns
from restudy.data.cohorts.simulation import simulate_cohort
from restudy.data.download.file_locator import FileLocator
from restudy.data.feature_matrix import FeatureMatrix, SampleListing, make_names_unique
from restudy.data.geo.series import GeoSeries, load_series
from restudy.data.geo.series_values import load_series_values
from restudy.data.tables.matrix_loader import MatrixLoader
from restudy.data.tables.sample_columns import find_matching_name, to_text_array
from restudy.data.tables.sample_table import read_sample_table
from restudy.data.tables.table_values import load_table_values, locate_table
from restudy.errors import MissingDataError, RestudyError, SpecError, suggest_name
from restudy.spec.schema.cohort_spec import CohortSpec, SeriesSpec

SERIES_LISTING_FIELDS = {"series", "platform", "file", "samples", "rename", "recode", "patient"}

type CohortSamples = tuple[SampleMetadata, list[SampleListing], list[GeoSeries]]
"""A cohort's metadata, the listings that it was built from, and their GEO series."""
type LoadedSamples = dict[str, CohortSamples]
"""By name, the cohorts of one study that are already loaded, so that each loads once."""


def load_metadata(
    name: str,
    cohorts: Mapping[str, CohortSpec],
    locator: FileLocator,
    loaded: LoadedSamples | None = None,
) -> SampleMetadata:
    """Return the samples that satisfy the rules, whether or not they have feature values."""
    with wrap_cohort_errors(name):
        return _load_samples(name, cohorts, locator, {} if loaded is None else loaded)[0]


def load_cohort(
    name: str,
    cohorts: Mapping[str, CohortSpec],
    locator: FileLocator,
    loaded: LoadedSamples | None = None,
) -> Cohort:
    """Return the samples that have values; with `values: false`, all samples and no features."""
    spec = _get_cohort_spec(name, cohorts)
    if spec.simulate:
        return simulate_cohort(name, spec, 0)
    with wrap_cohort_errors(name):
        metadata, listings, all_series = _load_samples(
            name, cohorts, locator, {} if loaded is None else loaded
        )
        if not spec.values:
            no_values = np.empty((len(metadata.ids), 0))
            no_values.flags.writeable = False
            return Cohort(
                metadata, to_text_array([]), no_values, key=compute_key(list(metadata.ids))
            )
        loader = MatrixLoader(locator)
        if spec.table:
            matrix = load_table_values(
                spec.table, spec, listings[0], get_sample_columns(metadata), loader
            )
            matrices = {listings[0].label: matrix}
        else:
            matrices = _load_series_matrices(spec, all_series, set(metadata.ids), loader)
        files = {record.path: record for record in (*metadata.files, *loader.files)}
        metadata = replace(
            metadata, files=tuple(files.values()), notes=(*metadata.notes, *loader.notes)
        )
        input_key = compute_key(
            [record.sha256 for record in metadata.files], spec.model_dump_json()
        )
        cohort = assemble_cohort(metadata, matrices, input_key)
        _validate_after_outcome(spec, cohort)
        pa.default_memory_pool().release_unused()  # The pool otherwise retains its peak size.
        return cohort


def _load_series_matrices(
    spec: CohortSpec, all_series: list[GeoSeries], selected_ids: set[str], loader: MatrixLoader
) -> dict[str, FeatureMatrix]:
    """Return the matrix of each `geo` entry that has one of `selected_ids`, by a distinct label."""
    series_by_key = {_get_listing_key(series.spec): series for series in all_series}
    accession_counts = Counter(entry.series for entry in spec.geo)
    labels, matrices = [], []
    for entry in spec.geo:
        series = replace(series_by_key[_get_listing_key(entry)], spec=entry)
        if selected_ids.intersection(series.listing.ids):
            supplement = entry.supplement if accession_counts[entry.series] > 1 else None
            labels.append(supplement.file if supplement else series.listing.label)
            matrices.append(load_series_values(series, spec, loader))
    return dict(zip(make_names_unique(labels), matrices, strict=True))


def _get_listing_key(entry: SeriesSpec) -> str:
    """Return a key that is equal for `geo` entries that differ only in how they load values."""
    return entry.model_dump_json(include=SERIES_LISTING_FIELDS)


@contextmanager
def wrap_cohort_errors(name: str) -> Iterator[None]:
    """Prefix the message of any RestudyError with the cohort's `name`, preserving its type."""
    try:
        yield
    except RestudyError as error:
        raise type(error)(f"Cohort '{name}': {error}") from error


def _get_cohort_spec(name: str, cohorts: Mapping[str, CohortSpec]) -> CohortSpec:
    if name not in cohorts:
        raise SpecError(f"There is no cohort '{name}'. {suggest_name(name, cohorts)}")
    return cohorts[name]


def _load_samples(
    name: str,
    cohorts: Mapping[str, CohortSpec],
    locator: FileLocator,
    loaded: LoadedSamples,
    dependent_names: tuple[str, ...] = (),
) -> CohortSamples:
    """Return the cohort's entry in `loaded`, adding it if it is absent.

    `dependent_names` are the cohorts whose `without_patients_of` led here, to detect a cycle.
    """
    if name in loaded:
        return loaded[name]
    spec = _get_cohort_spec(name, cohorts)
    if name in dependent_names:
        cycle = " > ".join((*dependent_names, name))
        raise SpecError(f"`without_patients_of` forms a cycle: {cycle}. Remove one entry.")
    if spec.private:
        raise MissingDataError(f"its data are private: {spec.private}")
    if spec.simulate:
        return simulate_cohort(name, spec, 0).metadata, [], []
    # A series that is named once per supplement lists its samples once.
    entries = {_get_listing_key(entry): entry for entry in spec.geo}
    spec = spec.model_copy(update={"geo": tuple(entries.values())})
    all_series = [load_series(series_spec, locator) for series_spec in spec.geo]
    listings = [series.listing for series in all_series]
    if spec.table:
        file = locate_table(spec.table.samples, spec.table, locator)
        listings = [read_sample_table(file, spec.table.samples)]
    excluded_cohorts = []
    for other_name in spec.without_patients_of:
        with wrap_cohort_errors(other_name):
            excluded_cohorts.append(
                _load_samples(other_name, cohorts, locator, loaded, (*dependent_names, name))[0]
            )
    loaded[name] = build_metadata(name, spec, listings, excluded_cohorts), listings, all_series
    return loaded[name]


def _validate_after_outcome(spec: CohortSpec, cohort: Cohort) -> None:
    if not spec.after_outcome:
        return
    names = [*cohort.metadata.columns, *cohort.features]
    if spec.table and spec.table.groups:
        names += [*spec.table.groups, *(name.partition(":")[2] for name in cohort.features)]
    for name in spec.after_outcome:
        if find_matching_name(name, set(names)) is None:
            raise SpecError(
                f"`after_outcome` names '{name}', which is neither a feature nor a column. "
                f"{suggest_name(name, names)}"
            )
