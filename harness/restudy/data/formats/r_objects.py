"""Reads matrices, data frames and ExpressionSets from RDS and RData files, with rdata.

Only the selected table is converted, so a workspace may contain objects that rdata cannot convert.
"""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from restudy import limits
from restudy.data.feature_matrix import format_examples
from restudy.data.file_content import ByteSource
from restudy.data.formats.library_calls import select_table, wrap_library_errors
from restudy.data.formats.typed_tables import build_frame_grid, build_matrix_grid
from restudy.data.tables.cell_grid import TableRole, TypedGrid, validate_table_size
from restudy.errors import DataError
from restudy.spec.schema.file_specs import TableLayout

if TYPE_CHECKING:
    from rdata.parser import RObject

NUMERIC_TYPES = ("REAL", "INT", "LGL")
DATE_UNITS = {"Date": "D", "POSIXct": "s"}


def read_r_file(source: ByteSource, layout: TableLayout, role: TableRole) -> TypedGrid:
    """Return the table that `layout.sheet` names, as OBJECT or LIST$ITEM; by default the only one.

    Of an ExpressionSet, it returns the values, or for "samples" the phenoData.
    """
    from rdata.parser import DEFAULT_ALTREP_MAP, parse_data

    def expand_sequence(kind: bytes, state: RObject) -> Any:
        # R stores 1:n as three numbers, whatever n is.
        if state.value[0] > limits.MAX_TABLE_LENGTH:
            validate_table_size(source.name, int(state.value[0]), 1)
        return DEFAULT_ALTREP_MAP[kind](state)

    constructors = dict(DEFAULT_ALTREP_MAP)
    constructors |= {
        kind: partial(expand_sequence, kind) for kind in (b"compact_intseq", b"compact_realseq")
    }
    with wrap_library_errors(source.name, "R file"):
        root = parse_data(source.read_bytes(), altrep_constructor_dict=constructors).object
        objects = _get_items(root) if root.info.type.name == "LIST" else {"": root}
        tables = {
            path: table
            for key, item in objects.items()
            for path, table in _find_tables(key, item, role)
        }
        if not tables:
            classes = (_get_classes(item) or [item.info.type.name] for item in objects.values())
            raise DataError(
                f"{source.name} should contain a matrix, a data frame or an ExpressionSet, and has "
                f"{format_examples(each[0] for each in classes)}. In R, save the table itself, "
                "as in saveRDS(as.matrix(assay(x)), file)."
            )
        return _convert_table(source.name, select_table(source.name, tables, layout.sheet))


def _resolve_reference(node: RObject) -> RObject:
    """Return the target of a reference, or the value of an evaluated promise."""
    node = node.referenced_object or node
    return _resolve_reference(node.value[0]) if node.info.type.name == "PROM" else node


def _convert_object(node: RObject) -> Any:
    import pandas as pd
    from rdata.conversion import DEFAULT_CLASS_MAP, convert

    def convert_dates(unit: Any, values: Any, attributes: object) -> Any:
        return pd.to_datetime(np.ma.filled(values.astype(float), np.nan), unit=unit).array

    constructors: dict[Any, Any] = {
        key: partial(convert_dates, unit) for key, unit in DATE_UNITS.items()
    }
    return convert(node, {**DEFAULT_CLASS_MAP, **constructors}, default_encoding="utf-8")


def _get_items(container: RObject | None) -> dict[str, RObject]:
    """Return the elements of a pairlist, an environment or a named list, by name."""
    if container is None:
        return {}
    node = _resolve_reference(container)
    items: dict[str, RObject] = {}
    if node.info.type.name == "ENV":
        for bucket in (node.value.frame, *(node.value.hash_table.value or ())):
            items |= _get_items(bucket)
    elif node.info.type.name == "VEC" and (names := _get_items(node.attributes).get("names")):
        items = dict(
            zip(map(str, _convert_object(names)), map(_resolve_reference, node.value), strict=True)
        )
    while node.info.type.name == "LIST" and node.tag:
        items[str(_convert_object(node.tag))] = _resolve_reference(node.value[0])
        node = node.value[1]
    return items


def _get_classes(node: RObject) -> list[str]:
    classes = _get_items(node.attributes).get("class")
    return list(map(str, _convert_object(classes))) if classes else []


def _find_tables(path: str, node: RObject, role: TableRole) -> Iterator[tuple[str, RObject]]:
    """Yield each matrix and data frame in `node`, which is called `path`."""
    attributes = _get_items(node.attributes)
    is_matrix = "dim" in attributes and len(attributes["dim"].value) == 2
    if "data.frame" in _get_classes(node) or (is_matrix and node.info.type.name != "VEC"):
        yield path, node
    elif {"assayData", "phenoData"} <= attributes.keys():
        assays = _get_items(attributes["assayData"])
        if role == "samples":
            yield path, _get_items(attributes["phenoData"].attributes)["data"]
        elif "exprs" in assays:
            yield path, assays["exprs"]
    elif node.info.type.name == "VEC":
        for key, item in _get_items(node).items():
            yield from _find_tables(f"{path}${key}" if path else key, item, role)


def _convert_table(name: str, node: RObject) -> TypedGrid:
    import pandas as pd

    attributes = _get_items(node.attributes)
    if "dim" not in attributes:
        return build_frame_grid(name, _convert_object(node))
    shape = tuple(map(int, attributes["dim"].value))
    validate_table_size(name, *shape)
    dimension_names = attributes["dimnames"].value if "dimnames" in attributes else (None, None)
    row_names, column_names = (
        _convert_object(names)
        if names and _resolve_reference(names).value
        else range(1, length + 1)
        for names, length in zip(dimension_names, shape, strict=True)
    )
    if node.info.type.name in NUMERIC_TYPES:
        values = np.ma.filled(node.value.astype(np.float64, copy=False), np.nan)
        return build_matrix_grid(name, values.reshape(shape, order="F"), row_names, column_names)
    cells = np.reshape(_convert_object(node), shape, order="F")
    return build_frame_grid(name, pd.DataFrame(cells, row_names, column_names))
