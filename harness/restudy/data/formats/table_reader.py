"""Detects a file's format from its content, and reads it into a CellGrid."""

import re
import zipfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path, PurePosixPath

from restudy.data.file_content import ByteSource, is_html, strip_prefix, validate_file_size
from restudy.data.formats.delimited import read_delimited, read_gct
from restudy.data.formats.library_calls import select_table, wrap_library_errors
from restudy.data.formats.r_objects import read_r_file
from restudy.data.formats.typed_tables import read_feather, read_h5ad, read_parquet
from restudy.data.formats.workbook import read_workbook
from restudy.data.tables.cell_grid import CellGrid, TableRole
from restudy.errors import DataError
from restudy.spec.schema.file_specs import TableLayout

type Reader = Callable[[ByteSource, TableLayout, TableRole], CellGrid]

SUPPORTED_FORMATS = "CSV, TSV, GCT, xlsx, parquet, feather, h5ad, RDS, RData or a zip of one"
ZIP_SIGNATURE = b"PK\x03\x04"
READERS: dict[bytes, Reader] = {
    rb"PAR1[\x00-\x1f]": read_parquet,
    rb"ARROW1\x00": read_feather,
    rb"\x89HDF": read_h5ad,
    rb"RD[XAB][23]\r?\n|X\n\x00{3}[\x02\x03]|B\n[\x02\x03]\x00{3}": read_r_file,
    rb"A\r?\n[23]\r?\n\d{6}": read_r_file,
    rb'(\xef\xbb\xbf)?"?#1\.[23]"?[\s,;]*[\r\n]': read_gct,
}
"""By a pattern for the start of the content."""
UNSUPPORTED_FORMATS = {
    rb"\xd0\xcf\x11\xe0": "an old or protected workbook. Save it as xlsx or CSV",
    rb"%PDF": "a PDF document",
    rb"\x89PNG|\xff\xd8\xff|II\*\x00|MM\x00\*": "an image",
    rb"\x80[\x02-\x05]": "a Python pickle, which can run code when it is loaded",
    rb"\x93NUMPY": "a NumPy array, which has no sample ids",
    rb"MATLAB \d": "a MATLAB file",
    rb"\$FL[23]": "an SPSS file",
    rb"<stata_dta>": "a Stata file",
    rb"SQLite format": "an SQLite database",
    rb"%%MatrixMarket": "a Matrix Market file, which has no sample ids",
    rb"7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd": "a 7z, RAR or Zstandard archive. Extract it",
    rb"(?s).{257}ustar": "a tar archive. Extract it",
    rb'\s*(\[\s*)?\{\s*"': "a JSON document",
    rb"version https://git-lfs": "a Git LFS pointer. Download the file itself",
}
MAX_CONTROL_FRACTION = 0.05
"""Content with a larger fraction of control characters is binary."""


def read_cell_grid(
    file: Path | ByteSource, layout: TableLayout, role: TableRole = "features"
) -> CellGrid:
    """Return the table in `file`, whatever its name and format."""
    source = ByteSource.from_path(file) if isinstance(file, Path) else file
    prefix = source.read_prefix()
    reader = _read_zip if prefix.startswith(ZIP_SIGNATURE) else _find_reader(source.name, prefix)
    return reader(source, layout, role)


def _find_reader(name: str, prefix: bytes) -> Reader:
    for pattern, reader in READERS.items():
        if re.match(pattern, prefix):
            return reader
    if is_html(strip_prefix(prefix)):
        raise DataError(f"{name} is a web page, not data. Download the file itself.")
    descriptions = [
        text for pattern, text in UNSUPPORTED_FORMATS.items() if re.match(pattern, prefix)
    ]
    control_count = len(re.findall(rb"[\x00-\x08\x0e-\x1a]", prefix))
    is_utf16 = prefix.startswith((b"\xff\xfe", b"\xfe\xff"))
    if control_count > MAX_CONTROL_FRACTION * len(prefix) and not is_utf16:
        descriptions.append(f"in an unknown binary format, which starts with {prefix[:8].hex(' ')}")
    if descriptions:
        raise DataError(f"{name} is {descriptions[0]}. Expected {SUPPORTED_FORMATS}.")
    return read_delimited


def _read_zip(source: ByteSource, layout: TableLayout, role: TableRole) -> CellGrid:
    """Read a workbook, or else the member that `layout.sheet` names, by default the only one."""
    with (
        wrap_library_errors(source.name, "xlsx workbook or zip archive"),
        source.open_seekable() as stream,
        zipfile.ZipFile(stream) as archive,
    ):
        validate_file_size(
            sum(each.file_size for each in archive.filelist), source.name, source.size
        )
        if "xl/workbook.xml" in archive.namelist():
            return read_workbook(source, layout)
        if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
            raise DataError(
                f"{source.name} is an office document other than xlsx. "
                f"Expected {SUPPORTED_FORMATS}."
            )
        members = {
            member.filename: member
            for member in archive.filelist
            if not member.is_dir() and not PurePosixPath(member.filename).name.startswith(".")
        }
        member = select_table(source.name, members, layout.sheet)
        name = f"{source.name}/{member.filename}"
        member_source = ByteSource(name, member.file_size, lambda: archive.open(member), name)
        prefix = member_source.read_prefix()
        member_layout = layout.model_copy(update={"sheet": None})
        if not prefix.startswith(ZIP_SIGNATURE):
            grid = _find_reader(name, prefix)(member_source, member_layout, role)
        else:
            grid = read_workbook(member_source, member_layout)
        return replace(grid, name=source.name)
