"""Reads the formats that store numbers in binary: parquet, feather and h5ad."""

from collections.abc import Iterable, Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from restudy.core.cell_values import normalize_text
from restudy.data.file_content import ByteSource
from restudy.data.formats.library_calls import select_table, wrap_library_errors
from restudy.data.tables.cell_grid import TableRole, TypedGrid, format_number, validate_table_size
from restudy.errors import DataError
from restudy.spec.schema.file_specs import TableLayout

if TYPE_CHECKING:
    import pandas as pd

MAX_EXACT_INTEGER = 2**53


def build_matrix_grid(
    name: str, values: Any, row_names: Iterable[Any], column_names: Iterable[Any]
) -> TypedGrid:
    """Return a numeric matrix of shape (rows, columns) as a grid, with row names in column 0."""
    header = ["", *map(normalize_text, _format_cells(column_names))]
    line_numbers = list(range(1, len(values) + 1))
    numbers = np.asarray(values, dtype=np.float64)
    return TypedGrid(name, header, line_numbers, "", numbers, {0: _format_cells(row_names)})


def build_frame_grid(name: str, frame: pd.DataFrame, has_row_names: bool = True) -> TypedGrid:
    """Return `frame` as a grid. With `has_row_names`, the levels of its index come first."""
    validate_table_size(name, *frame.shape)
    if frame.empty and not (has_row_names and len(frame)):
        raise DataError(f"{name} should contain a table with rows and columns, and it is empty.")
    levels = list(map(frame.index.get_level_values, range(frame.index.nlevels * has_row_names)))
    header = _format_cells([*(level.name for level in levels), *frame.columns])
    text_columns = {index: _format_cells(level) for index, level in enumerate(levels)}
    kinds = np.array([dtype.kind for dtype in frame.dtypes], dtype=str)
    is_numeric = np.isin(kinds, list("iuf"))
    # Long integers are identifiers, which float64 would round.
    is_integer = np.isin(kinds, list("iu"))
    integers = frame.iloc[:, is_integer].to_numpy(np.float64, na_value=np.nan)
    is_numeric[is_integer] = ~(np.abs(integers) >= MAX_EXACT_INTEGER).any(axis=0)
    for index in np.flatnonzero(~is_numeric).tolist():
        text_columns[len(levels) + index] = _format_cells(frame.iloc[:, index])
    numbers = frame.iloc[:, is_numeric].to_numpy(np.float64, na_value=np.nan)
    line_numbers = list(range(1, len(frame) + 1))
    return TypedGrid(
        name, list(map(normalize_text, header)), line_numbers, "", numbers, text_columns
    )


def _format_cells(cells: Iterable[Any]) -> list[str]:
    import pandas as pd

    def format_cell(cell: Any) -> str:
        if isinstance(cell, float):
            return format_number(float(cell))
        return "" if cell is None or cell is pd.NA or cell is pd.NaT else str(cell)

    return list(map(format_cell, cells))


def read_parquet(source: ByteSource, layout: TableLayout, role: TableRole) -> TypedGrid:
    """Return the table in a parquet file."""
    import pyarrow.parquet as pq

    with wrap_library_errors(source.name, "parquet file"), source.open_seekable() as stream:
        file = pq.ParquetFile(stream)
        validate_table_size(source.name, file.metadata.num_rows, file.metadata.num_columns)
        return _convert_arrow_table(source.name, file.read(use_threads=False))


def read_feather(source: ByteSource, layout: TableLayout, role: TableRole) -> TypedGrid:
    """Return the table in a feather file."""
    with wrap_library_errors(source.name, "feather file"), source.open_seekable() as stream:
        file = pa.ipc.open_file(stream)
        batches = []
        row_count = 0
        for index in range(file.num_record_batches):
            batches.append(file.get_batch(index))
            row_count += len(batches[-1])
            validate_table_size(source.name, row_count, len(file.schema))
        return _convert_arrow_table(source.name, pa.Table.from_batches(batches, file.schema))


def _convert_arrow_table(name: str, table: pa.Table) -> TypedGrid:
    # pandas stores a range index, which may hold sample numbers, in the metadata alone.
    indices: Sequence[Any] = (table.schema.pandas_metadata or {}).get("index_columns", [])
    has_row_names = any(isinstance(each, str) or each["name"] or each["start"] for each in indices)
    return build_frame_grid(name, table.to_pandas(use_threads=False), has_row_names)


def read_h5ad(source: ByteSource, layout: TableLayout, role: TableRole) -> TypedGrid:
    """Return an AnnData's X, or the layer that `layout.sheet` names; for "samples", its obs."""
    if find_spec("anndata") is None:
        raise DataError(
            f"{source.name} is an HDF5 file, and reading h5ad requires anndata. It is installed "
            "with restudy on Python 3.14 only, because its dependency h5py has no build for 3.15. "
            "Install restudy in a Python 3.14 environment: uv venv --python 3.14."
        )
    import h5py
    from anndata.io import read_elem

    with (
        wrap_library_errors(source.name, "h5ad file"),
        source.open_seekable() as stream,
        h5py.File(stream) as file,
    ):
        if not {"obs", "var"} <= set(file):
            raise DataError(
                f"{source.name} is an HDF5 file without AnnData's obs and var, such as GCTX, loom "
                "or 10x output. Convert it to h5ad."
            )
        links: dict[str, Any] = {}
        file.visititems_links(links.__setitem__)  # h5py cannot propagate a callback's exception.
        for path, link in links.items():
            _validate_hdf5_link(source.name, file, path, link)
        if role == "samples":
            return build_frame_grid(source.name, read_elem(file["obs"]))
        paths = {each: f"layers/{each}" for each in file.get("layers", ())}
        paths |= {key: path for key, path in (("X", "X"), ("raw", "raw/X")) if path in file}
        path = select_table(source.name, paths, layout.sheet or ("X" if "X" in paths else None))
        validate_table_size(source.name, *map(int, _get_hdf5_shape(file[path])))
        values = read_elem(file[path])
        return build_matrix_grid(
            source.name,
            values if isinstance(values, np.ndarray) else values.toarray(),
            read_elem(file["obs"]).index,
            read_elem(file["raw/var" if path == "raw/X" else "var"]).index,
        )


def _get_hdf5_shape(element: Any) -> tuple[int, ...]:
    """Return the shape of a dense or a sparse matrix."""
    return tuple(element.shape if hasattr(element, "shape") else element.attrs["shape"])


def _validate_hdf5_link(name: str, file: Any, path: str, link: Any) -> None:
    """Raise DataError if `path` reads another file, or is an annotation with too many rows."""
    import h5py

    element = file[path] if isinstance(link, h5py.HardLink) else None
    is_dataset = isinstance(element, h5py.Dataset)
    if isinstance(link, h5py.ExternalLink) or (
        element is not None and is_dataset and (element.external or element.is_virtual)
    ):
        raise DataError(f"{name}: '{path}' refers to another file. Save it as one h5ad file.")
    if element is not None and is_dataset and path.startswith(("obs/", "var/", "raw/var/")):
        validate_table_size(name, element.size, 1)
