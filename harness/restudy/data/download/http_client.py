"""Downloads that are validated before they are stored."""

import gzip
import shutil
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import pooch
import requests
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn, TimeRemainingColumn
from urllib3 import BaseHTTPResponse, Retry
from urllib3.exceptions import InvalidHeader, MaxRetryError

from restudy.cache.atomic import write_atomically
from restudy.data.file_content import (
    is_gzip,
    is_html,
    iterate_chunks,
    read_file_prefix,
    validate_file_size,
)
from restudy.errors import DataError

RETRY_POLICY = Retry(
    total=3,
    backoff_factor=1.5,
    retry_after_max=60,
    status_forcelist={403, 408, 429, *range(500, 600)},  # NCBI answers 403 when it is busy.
)
TIMEOUTS = (10, 120)
"""Seconds to connect, and between bytes."""
CHUNK_BYTES = 2**18


class DownloadError(Exception):
    """A failed request or invalid content. `response` is set if the HTTP status was the cause."""

    def __init__(self, reason: str, response: BaseHTTPResponse | None = None) -> None:
        super().__init__(reason)
        self.response = response
        self.status = response.status if response else 0


def download_file(
    url: str, target: Path, end_marker: bytes = b"", allow_html: bool = False
) -> None:
    """Download `url` to `target` atomically, gzipped if `target` ends in `.gz`.

    The content must have `end_marker` near its end and must not be HTML, unless `allow_html`.
    Raises `DownloadError` after the last attempt, `DataError` past the size limit, and `OSError`
    if `target` cannot be written.
    """
    # An HTTP adapter would retry only the request, and not a broken or invalid body.
    retry = RETRY_POLICY
    while True:
        try:
            with write_atomically(target) as temporary_path:
                _receive_file(url, temporary_path, target.name)
                if not allow_html:
                    _validate_content(temporary_path, end_marker)
                if target.suffix == ".gz" and not is_gzip(temporary_path):
                    _compress_file(temporary_path)
            return
        except DownloadError as error:
            retry = _wait_for_retry(retry, error)


def _wait_for_retry(retry: Retry, error: DownloadError) -> Retry:
    """Sleep and return the next retry state, or raise `error` if it is final."""
    if error.status and not retry.is_retry("GET", error.status):
        raise error
    try:
        retry = retry.increment()
    except MaxRetryError:
        raise error from error.__cause__
    try:
        retry.sleep(error.response)
    except InvalidHeader:
        retry.sleep()
    return retry


@dataclass
class _MonitoredFile:
    """The output of a download. It enforces the size limit and updates the progress bar."""

    file: BinaryIO
    name: str
    progress: Progress
    responses: ExitStack

    def inspect_response(self, response: requests.Response, **_: object) -> None:
        self.responses.enter_context(response)
        if response.is_redirect:
            return
        if response.status_code != 200:
            raise DownloadError(f"the server answered {response.status_code}", response.raw)
        if not response.headers.get("Content-Length", "").isdecimal():
            response.headers.pop("Content-Length", None)  # pooch converts it to an integer.
        size = int(response.headers.get("Content-Length", 0))
        validate_file_size(size, self.name)
        is_size_known = size and "Content-Encoding" not in response.headers
        self.task = self.progress.add_task(self.name, total=size if is_size_known else None)

    def write(self, chunk: bytes) -> None:
        validate_file_size(self.file.tell() + len(chunk), self.name)
        self.progress.advance(self.task, self.file.write(chunk))

    def flush(self) -> None:
        self.file.flush()


def _receive_file(url: str, path: Path, name: str) -> None:
    with path.open("wb") as file, _create_progress_bar() as progress, ExitStack() as responses:
        output = _MonitoredFile(file, name, progress, responses)
        downloader = pooch.HTTPDownloader(
            chunk_size=CHUNK_BYTES, timeout=TIMEOUTS, hooks={"response": output.inspect_response}
        )
        try:
            downloader(url, output, None)
        except requests.RequestException as error:
            raise DownloadError(f"the connection failed ({type(error).__name__})") from error


def _create_progress_bar() -> Progress:
    console = Console(stderr=True)
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        DownloadColumn(),
        TimeRemainingColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    )


def _validate_content(path: Path, end_marker: bytes) -> None:
    """GEO publishes no checksums, so this relies on gzip's CRC and on `end_marker`."""
    try:
        if is_html(read_file_prefix(path)):
            raise DownloadError("the server sent a web page, such as a captcha, and no data")
        tail = b""
        for chunk in iterate_chunks(path):
            tail = (tail + chunk[-4096:])[-4096:]
    except DataError as error:
        if error.__cause__ is None:
            raise
        raise DownloadError("the file arrived truncated or corrupt") from error
    if not tail or end_marker not in tail:
        raise DownloadError("the file arrived truncated")


def _compress_file(path: Path) -> None:
    with (
        write_atomically(path) as temporary_path,
        path.open("rb") as input_file,
        temporary_path.open("wb") as file,
        # No name and no time, so that the same content has the same checksum.
        gzip.GzipFile("", "wb", 6, file, mtime=0) as gzip_file,
    ):
        shutil.copyfileobj(input_file, gzip_file)
