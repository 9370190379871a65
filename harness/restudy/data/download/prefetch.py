"""Downloads the files of a study, for later use on a machine without a network."""

import posixpath
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from restudy.cache.atomic import write_atomically
from restudy.cache.directory import get_cache_directory
from restudy.data.cohorts.cohort_loader import wrap_cohort_errors
from restudy.data.download.file_locator import FileLocator, LocatedFile
from restudy.data.download.provenance import FileProvenance, read_provenance, update_provenance
from restudy.data.file_content import compute_file_sha256
from restudy.data.genes.reference_files import GENE_INFO_SPEC, locate_reference_file
from restudy.data.genes.species import GENE_INFO_SPECS, HUMAN
from restudy.data.geo.series import (
    load_series,
    locate_value_table,
)
from restudy.data.geo.series_values import describe_assay
from restudy.data.tables.table_values import locate_table
from restudy.errors import DataError, MissingDataError
from restudy.spec.schema.cohort_spec import CohortSpec
from restudy.spec.schema.file_specs import ReferenceSpec


def fetch_study_files(
    cohorts: Mapping[str, CohortSpec],
    references: Mapping[str, ReferenceSpec],
    locator: FileLocator,
    output_directory: Path | None = None,
    skipped: list[str] | None = None,
) -> list[Path]:
    """Download every file that a run would read, to `output_directory` or the cache.

    Returns their paths. A missing file raises MissingDataError after all others are stored.
    Stand-ins, gene_info and references are optional: the reason for each missing one is
    appended to `skipped`.
    """
    if output_directory is not None:
        locator = replace(locator, data_directories=(*locator.data_directories, output_directory))
    skipped = [] if skipped is None else skipped
    files: list[LocatedFile] = []
    failures: list[str] = []
    for name, spec in cohorts.items():
        try:
            with wrap_cohort_errors(name):
                for file in _locate_cohort_files(spec, locator, skipped):
                    files.append(file)
        except MissingDataError as error:
            (skipped if spec.stand_in else failures).append(str(error))
    if any(spec.geo or spec.genes for spec in cohorts.values()):
        references = {"gene_info": GENE_INFO_SPEC, **references}
    for name, reference in references.items():
        try:
            files.append(locate_reference_file(name, reference, locator))
        except MissingDataError as error:
            skipped.append(str(error))
    if output_directory is None and any(file.is_temporary for file in files):
        raise DataError(
            f"{get_cache_directory()} cannot be written. "
            "Set RESTUDY_CACHE to a writable directory with free space, or use --out."
        )
    paths = [
        file.path if output_directory is None else _copy_file(file, output_directory, skipped)
        for file in files
    ]
    if failures:
        raise MissingDataError("\n".join(failures))
    return list(dict.fromkeys(paths))


def _locate_cohort_files(
    spec: CohortSpec, locator: FileLocator, skipped: list[str]
) -> Iterator[LocatedFile]:
    if table := spec.table:
        feature_files = [table.features, *(group.features for group in table.groups.values())]
        for file in filter(None, [table.samples, *(feature_files if spec.values else ())]):
            yield locate_table(file, table, locator)
    for series_spec in spec.geo:
        series = load_series(series_spec, locator)
        yield series.file
        if series.sample_sheet:
            yield series.sample_sheet
        if not spec.values:
            continue
        if value_table := locate_value_table(series, locator):
            yield value_table
        if spec.genes and spec.genes.names == "probes":
            continue
        assay = describe_assay(series, locator)
        if assay.locate_platform:
            try:
                yield assay.locate_platform()
            except MissingDataError as error:
                if value_table is None:
                    raise
                skipped.append(str(error))  # The rows of a supplement need not be probes.
        if assay.species != HUMAN and (gene_info := GENE_INFO_SPECS.get(assay.species)):
            try:
                yield locate_reference_file("gene_info", gene_info, locator)
            except MissingDataError as error:
                skipped.append(str(error))


def _copy_file(file: LocatedFile, output_directory: Path, skipped: list[str]) -> Path:
    record, name = file.record, posixpath.normpath(file.record.path)
    target = output_directory / name
    if not target.resolve().is_relative_to(output_directory.resolve()):
        return file.path  # The path in the spec is outside the data directory.
    if target.exists() and target.samefile(file.path):
        if file.spec_url and not file.origin_urls:
            skipped.append(
                f"the download of {file.spec_url}, because {target} exists. "
                "Its origin is not recorded; move it away to download it again."
            )
        return target
    entry = read_provenance(output_directory).get(name, FileProvenance())
    if target.exists() and (sha256 := compute_file_sha256(target)) != record.sha256:
        if file.spec_url and (urls := entry.get_urls(sha256)) and file.spec_url not in urls:
            raise DataError(
                f"{target} came from another URL, {urls[0]}, and differs from "
                f"{file.spec_url}. Move it away, or fetch into another directory."
            )
        raise DataError(f"{target} exists and differs from {file.path}. Move one of them away.")
    try:
        # Written first, so that an interruption leaves no file without its provenance.
        if record.fidelity != "original" or record.note:
            update_provenance(output_directory, name, fidelity=record.fidelity, note=record.note)
        if file.origin_urls:
            urls = tuple(dict.fromkeys(entry.get_urls(record.sha256) + file.origin_urls))
            update_provenance(output_directory, name, urls=urls, sha256=record.sha256)
        with write_atomically(target) as temporary_path:
            shutil.copyfile(file.path, temporary_path)
    except OSError as error:
        raise DataError(f"{target} cannot be written: {error.strerror}.") from error
    return target
