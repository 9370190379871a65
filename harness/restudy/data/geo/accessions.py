"""Maps GEO accessions to NCBI's file paths and URLs."""

import re
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NoReturn
from urllib.parse import quote

from restudy.data.download.file_locator import (
    NCBI_FTP_URL,
    NCBI_WEB_URL,
    FileLocator,
    LocatedFile,
    RemoteFileNotFoundError,
    apply_ncbi_mirror,
)
from restudy.data.geo.parsers import MATRIX_END_MARKER, PLATFORM_END_MARKER, is_soft_file
from restudy.errors import MissingDataError, SpecError, suggest_name
from restudy.spec.schema.cohort_spec import SeriesSpec


class PlatformChoiceError(SpecError):
    """The series has samples on several `platforms`, and the spec names none."""

    platforms: Sequence[str] = ()


def _get_accession_directory(accession: str) -> str:
    kind = "series" if accession.startswith("GSE") else "platforms"
    return f"geo/{kind}/{accession[:3]}{accession[3:-3]}nnn/{accession}"


def _locate_ftp_file(locator: FileLocator, name: str, end_marker: bytes = b"") -> LocatedFile:
    return locator.locate_ncbi_file(name, f"{NCBI_FTP_URL}/{quote(name)}", end_marker)


def locate_series_file(spec: SeriesSpec, locator: FileLocator) -> LocatedFile:
    """Return a local series matrix, or a local family SOFT file, or download the matrix."""
    if spec.file:
        return locator.locate_spec_file((spec.file,))
    series, directory = spec.series, _get_accession_directory(spec.series)
    stems = [f"{series}-{spec.platform}", series] if spec.platform else [series]
    matrix_paths = [f"{directory}/matrix/{stem}_series_matrix.txt.gz" for stem in stems]
    for name in (*matrix_paths, f"{directory}/soft/{series}_family.soft.gz"):
        if file := locator.find_ncbi_file(name):
            return file
    local_names = locator.glob_file_names(f"{directory}/matrix/*") + locator.glob_file_names(
        f"{series}-*"
    )
    platforms = _parse_platform_names(series, " ".join(local_names))
    if platforms and not spec.platform:
        raise_platform_error(spec, platforms)
    for name in matrix_paths[:-1]:
        with suppress(RemoteFileNotFoundError):
            return _locate_ftp_file(locator, name, MATRIX_END_MARKER)
    try:
        return _locate_ftp_file(locator, matrix_paths[-1], MATRIX_END_MARKER)
    except RemoteFileNotFoundError:
        platforms = _parse_platform_names(
            series, _download_directory_listing(f"{NCBI_FTP_URL}/{directory}/matrix/")
        )
        if platforms and spec.platform not in platforms:
            raise_platform_error(spec, platforms)
        raise


def raise_platform_error(spec: SeriesSpec, platforms: list[str]) -> NoReturn:
    """Raise SpecError because `spec` does not select one of the series' `platforms`."""
    if spec.platform:
        raise SpecError(
            f"{spec.series} has no samples on {spec.platform}. "
            f"{suggest_name(spec.platform, platforms)}"
        )
    error = PlatformChoiceError(
        f"{spec.series} is split by platform: {', '.join(platforms)}. Name one, as in "
        f"`geo: {{series: {spec.series}, platform: {platforms[0]}}}`, or with --platform."
    )
    error.platforms = platforms
    raise error


def _parse_platform_names(series: str, file_names: str) -> list[str]:
    return sorted(set(re.findall(rf"{series}-(GPL[0-9]+)_series_matrix", file_names)))


def _download_directory_listing(url: str) -> str:
    from restudy.data.download.http_client import DownloadError, download_file

    with tempfile.TemporaryDirectory() as directory, suppress(DownloadError):
        download_file(apply_ncbi_mirror(url), Path(directory, "listing"), allow_html=True)
        return Path(directory, "listing").read_text("latin_1")
    return ""


def locate_platform_file(platform: str, locator: FileLocator) -> LocatedFile:
    """Return the submitter's record, which most papers use, or else NCBI's annotation."""
    record_path = f"{_get_accession_directory(platform)}/{platform}.txt.gz"
    annotation_path = f"{_get_accession_directory(platform)}/annot/{platform}.annot.gz"
    record = locator.find_ncbi_file(record_path)
    if record and is_soft_file(record.path):
        return record
    if annotation := locator.find_ncbi_file(annotation_path):
        return annotation
    url = f"{NCBI_WEB_URL}/geo/query/acc.cgi?targ=self&acc={platform}&form=text&view=full"
    try:
        if record:
            raise MissingDataError(
                f"{record.path} is no platform record, but a web page or an error message. "
                f"Replace it with {url}."
            )
        return locator.locate_ncbi_file(record_path, url, PLATFORM_END_MARKER)
    except MissingDataError as record_error:
        try:
            return _locate_ftp_file(locator, annotation_path, PLATFORM_END_MARKER)
        except MissingDataError as error:
            raise MissingDataError(
                f"{record_error} NCBI's {platform}.annot.gz would also do, and is unavailable too."
            ) from error


def locate_supplement_file(series: str, name: str, locator: FileLocator) -> LocatedFile:
    """Find or download the supplementary file `name` of `series`."""
    return _locate_ftp_file(locator, f"{_get_accession_directory(series)}/suppl/{name}")


def locate_counts_file(series: str, locator: FileLocator) -> LocatedFile:
    """Find or download the RNA-seq count table that NCBI generates for `series`."""
    name = f"{series}_raw_counts_GRCh38.p13_NCBI.tsv.gz"
    url = f"{NCBI_WEB_URL}/geo/download/?type=rnaseq_counts&acc={series}&format=file&file={name}"
    return locator.locate_ncbi_file(f"{_get_accession_directory(series)}/suppl/{name}", url)
