"""Reads a sheet of an xlsx workbook, with calamine."""

import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time
from itertools import chain
from typing import TYPE_CHECKING

from restudy import limits
from restudy.data.file_content import (
    CHUNK_BYTES,
    MIN_EXTRAPOLATED_BYTES,
    ByteSource,
    validate_file_size,
)
from restudy.data.formats.grid_builder import Row, build_text_grid
from restudy.data.formats.library_calls import select_table
from restudy.data.tables.cell_grid import CELL_SEPARATOR, TextGrid, join_cells
from restudy.errors import DataError
from restudy.spec.schema.file_specs import TableLayout

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

_PACKAGE_RELATIONSHIPS = (
    '<Relationships><Relationship Id="rId1" Target="xl/workbook.xml" Type="http://schemas.'
    'openxmlformats.org/officeDocument/2006/relationships/officeDocument"/></Relationships>'
)
"""Minimal writers omit this part, and calamine requires it."""
_CELL_WITH_CONTENT = rb'c [^>]*?\br="%s"[^>]*+(?<!/)>(?!</)'
_COLUMN_PATTERN = re.compile(_CELL_WITH_CONTENT % rb"([A-Z]++)\d++")
_LAST_ROW_PATTERN = re.compile(rb"(?s).*" + _CELL_WITH_CONTENT % rb"[A-Z]++(\d++)")


def read_workbook(source: ByteSource, layout: TableLayout) -> TextGrid:
    """Return the table in `layout.sheet`, by default in the first visible sheet with content."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    with source.open_seekable() as stream:
        with zipfile.ZipFile(stream) as archive:
            validate_file_size(
                sum(each.file_size for each in archive.filelist), source.name, source.size
            )
            for member in archive.filelist:
                if member.filename.startswith("xl/worksheets/"):
                    _validate_sheet_size(source.name, archive, member)
        stream.seek(0)
        content = io.BytesIO(stream.read())
    with zipfile.ZipFile(content, "a") as archive:
        if "_rels/.rels" not in archive.namelist():
            archive.writestr("_rels/.rels", _PACKAGE_RELATIONSHIPS)
    content.seek(0)
    workbook = CalamineWorkbook.from_filelike(content)
    sheets = {sheet.name: sheet for sheet in workbook.sheets_metadata}
    selected_sheets = [each for each in sheets.values() if each.visible == SheetVisibleEnum.Visible]
    if layout.sheet is not None:
        selected_sheets = [select_table(source.name, sheets, layout.sheet)]
    rows = iter(list[Row]())
    for sheet in selected_sheets:
        rows = _iterate_rows(workbook.get_sheet_by_name(sheet.name))
        if first_row := next((row for row in rows if row[1].strip()), None):
            rows = chain([first_row], rows)
            break
    return build_text_grid(source.name, rows, layout, "")


def _validate_sheet_size(name: str, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> None:
    """Raise DataError if the sheet's values span too many cells: calamine allocates them all."""
    row_count = column_count = 0
    with archive.open(member) as file:
        overlap = b""
        while chunk := file.read(CHUNK_BYTES):
            content, overlap = overlap + chunk, chunk[-256:]
            for letters in set(_COLUMN_PATTERN.findall(content)):
                digits = (letter - ord("A") + 1 for letter in reversed(letters))
                column_number = sum(digit * 26**power for power, digit in enumerate(digits))
                column_count = max(column_count, column_number)
            if match := _LAST_ROW_PATTERN.match(content):
                row_count = max(row_count, int(match[1]))
            factor = member.file_size / file.tell() if file.tell() > MIN_EXTRAPOLATED_BYTES else 1
            if factor * row_count * column_count > limits.MAX_SHEET_CELLS:
                raise DataError(
                    f"{name} exceeds the limit for one sheet: {limits.MAX_SHEET_CELLS:,} cells. "
                    f"Its values span about {factor * row_count:,.0f} rows or more, and "
                    f"{column_count:,} columns. Delete stray cells, or save the table as CSV."
                )


def _iterate_rows(sheet: CalamineSheet) -> Iterator[Row]:
    if sheet.start is None:
        return
    # Rows start at the sheet's first row, and cells at its first used column.
    padding = CELL_SEPARATOR * sheet.start[1]
    rows: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
    for line_number, cells in enumerate(rows, 1):
        yield line_number, padding + join_cells(map(_format_cell, cells))


def _format_cell(cell: object) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if type(cell) is date:
        return str(datetime.combine(cell, time()))
    return str(getattr(cell, "value", cell))  # An error cell has its code, such as #N/A.
