"""Fitted state as JSON and numeric arrays, never as a pickle.

The state may be untrusted. Decoding creates only record types of known packages, and sets the
fields of a dataclass without calling its constructor.
"""

import dataclasses
import math
import sys
from collections.abc import Collection, Mapping
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from restudy.errors import DataError, RestudyError, StepError

_RECORD_PACKAGES = ("restudy.core", "restudy.exhibits", "restudy.stats", "restudy.steps")
_DECODING_ERRORS = (ImportError, KeyError, RecursionError, RestudyError, TypeError, ValueError)


def encode_state(state: object) -> tuple[Any, dict[str, NDArray[Any]]]:
    """Return `state` as a JSON value, and the numeric arrays that it refers to by name.

    Raise StepError if it holds anything but scalars, arrays, containers and records: dataclasses,
    named tuples and pydantic models.
    """
    arrays: dict[str, NDArray[Any]] = {}

    def encode_value(value: Any) -> Any:
        match value:
            case np.generic():
                return encode_value(value.item())
            case float() if not math.isfinite(value):
                return {"float": repr(value)}
            case None | bool() | int() | float() | str():
                return value
            case bytes():
                return {"bytes": value.hex()}
            case np.ndarray() if value.dtype == object:
                return {"texts": encode_value(value.tolist())}
            case np.ndarray():
                arrays[name := f"array_{len(arrays)}"] = value
                return {"array": name}
            case BaseModel():
                settings = value.model_dump(mode="json", by_alias=True, exclude_unset=True)
                return {"type": _format_type_name(type(value)), "settings": settings}
            case _ if field_names := _get_field_names(type(value)):
                fields = {name: encode_value(getattr(value, name)) for name in field_names}
                return {"type": _format_type_name(type(value)), "fields": fields}
            case list():
                return [encode_value(item) for item in value]
            case tuple():
                return {"tuple": [encode_value(item) for item in value]}
            case Mapping():
                return {"items": [[encode_value(k), encode_value(v)] for k, v in value.items()]}
            case _ if dataclasses.is_dataclass(value) and not isinstance(value, type):
                return {"type": _format_type_name(type(value)), "fields": {}}
        raise StepError(
            f"fitted state of the type {type(value).__name__} cannot be serialized. Store only "
            "numbers, text, arrays, containers and dataclasses of those."
        )

    return encode_value(state), arrays


def decode_state(
    document: Any, arrays: Mapping[str, NDArray[Any]], step_packages: Collection[str] = ()
) -> Any:
    """Invert `encode_state`. Records may also come from the imported `step_packages`.

    Raise DataError if `document` is malformed or names any other type.
    """

    def decode_value(value: Any) -> Any:
        match value:
            case list():
                return [decode_value(item) for item in value]
            case {"float": str(text)}:
                return float(text)
            case {"bytes": str(text)}:
                return bytes.fromhex(text)
            case {"texts": list(texts)}:
                return np.array(decode_value(texts), dtype=object)
            case {"array": str(name)}:
                return arrays[name]
            case {"tuple": list(items)}:
                return tuple(decode_value(items))
            case {"items": list(pairs)}:
                return {decode_value(key): decode_value(item) for key, item in pairs}
            case {"type": str(name), "settings": dict(settings)}:
                model = _resolve_type(name, step_packages)
                if issubclass(model, BaseModel):
                    return model.model_validate(settings)
            case {"type": str(name), "fields": dict(fields)}:
                decoded = {field: decode_value(item) for field, item in fields.items()}
                return _create_record(_resolve_type(name, step_packages), decoded)
            case None | bool() | int() | float() | str():
                return value
        raise ValueError(f"unexpected entry {str(value)[:80]}")

    try:
        return decode_value(document)
    except _DECODING_ERRORS as error:
        raise DataError(f"the fitted state is malformed: {error}") from error


def _format_type_name(record_type: type) -> str:
    return f"{record_type.__module__}:{record_type.__qualname__}"


def _get_field_names(record_type: type) -> tuple[str, ...]:
    if dataclasses.is_dataclass(record_type):
        return tuple(field.name for field in dataclasses.fields(record_type))
    return getattr(record_type, "_fields", ()) if issubclass(record_type, tuple) else ()


def _resolve_type(type_name: str, step_packages: Collection[str]) -> type:
    module_name, _, class_name = type_name.partition(":")
    if any(f"{module_name}.".startswith(f"{package}.") for package in _RECORD_PACKAGES):
        module = import_module(module_name)
    elif module_name.partition(".")[0] in step_packages and module_name in sys.modules:
        module = sys.modules[module_name]
    else:
        raise ValueError(f"the type {type_name} belongs to no installed step")
    record_type = vars(module).get(class_name)
    if not isinstance(record_type, type) or record_type.__module__ != module_name:
        raise ValueError(f"{module_name} defines no type {class_name}")
    return record_type


def _create_record(record_type: type, fields: dict[str, Any]) -> object:
    field_names = _get_field_names(record_type)
    if set(fields) != set(field_names):
        raise ValueError(f"{record_type.__name__} has the fields {', '.join(field_names)}")
    if field_names and issubclass(record_type, tuple):
        return tuple.__new__(record_type, [fields[name] for name in field_names])
    if not dataclasses.is_dataclass(record_type):
        raise ValueError(f"{record_type.__name__} is not a record")
    record = object.__new__(record_type)
    for name, value in fields.items():
        object.__setattr__(record, name, value)
    return record
