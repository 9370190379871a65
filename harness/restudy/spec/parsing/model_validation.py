"""Converts pydantic's validation errors to one SpecError with a line number and a suggestion."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, get_args

from pydantic import BaseModel, ValidationError

from restudy.errors import suggest_name
from restudy.spec.parsing.yaml_tree import YamlTree, build_spec_error, get_line_number
from restudy.spec.schema.step_options import NAME_PATTERN, STUDY_ID_PATTERN
from restudy.steps.protocol import TreePath
from restudy.text import format_flow_style

if TYPE_CHECKING:
    from pydantic_core import ErrorDetails

_MAX_INPUT_LENGTH = 60
_UNKNOWN_KEY = "extra_forbidden"


def validate_model[M: BaseModel](
    model: type[M], tree: YamlTree, location: str, extra_keys: Sequence[str] = ()
) -> M:
    """Return `tree` as an instance of `model`, or raise SpecError for its most specific error.

    `location` is the dotted path of `tree`, for the message. `extra_keys` are valid top-level keys
    that the caller has already removed; they are suggested for a misspelt key.
    """
    try:
        return model.model_validate(tree)
    except ValidationError as validation_error:
        # A misspelt key is also reported as a missing one, and each member of a union has an error.
        error = max(validation_error.errors(), key=lambda error: _rank_error(error, tree))
    subtree, path = _locate_error(error, tree)
    if error["type"] == _UNKNOWN_KEY:
        key, path = str(error["loc"][-1]), path[:-1]
        valid_keys = [*_list_valid_keys(model, path), *(() if path else extra_keys)]
        message = f"unknown key '{key}'. {suggest_name(key, valid_keys)}"
    else:
        message = _describe_error(error)
    dotted_path = ".".join([location, *map(str, path)]).strip(".")
    raise build_spec_error(subtree, f"in {dotted_path}: {message}" if dotted_path else message)


def _rank_error(error: ErrorDetails, tree: YamlTree) -> tuple[bool, int]:
    _, path = _locate_error(error, tree)
    return error["type"] == _UNKNOWN_KEY, len(path)


def _locate_error(error: ErrorDetails, tree: YamlTree) -> tuple[YamlTree, TreePath]:
    """Return the error's innermost key or item that has a line number, and the error's path.

    The path omits what is not in `tree`, such as a missing key or the name of a union's member.
    """
    located = tree
    path: TreePath = ()
    for key in error["loc"]:
        if isinstance(tree, dict) and key in tree:
            # The tree's key equals `key`, and has a line number.
            candidate = next(tree_key for tree_key in tree if tree_key == key)
        elif isinstance(tree, list) and isinstance(key, int) and key < len(tree):
            candidate = tree[key]
        else:
            continue
        if get_line_number(candidate):
            located = candidate
        tree, path = tree[key], (*path, key)
    return located, path


def _describe_error(error: ErrorDetails) -> str:
    if error["type"] == "missing":
        return f"the key '{error['loc'][-1]}' is missing."
    if error["type"] == "value_error":
        return error["msg"].removeprefix("Value error, ").rstrip(".") + "."
    if error["type"] == "string_pattern_mismatch":
        pattern = error["ctx"]["pattern"]
        if pattern in (NAME_PATTERN, STUDY_ID_PATTERN):
            return f"'{error['input']}' is not a valid name. Use letters, digits, '-' and '_'."
        if pattern.startswith("^G"):
            example = "GSE25055" if "GSE" in pattern else "GPL96"
            return f"expected one accession such as {example}, got '{error['input']}'."
    if error["type"] == "model_type":
        expected = "expected keys with values"
    else:
        expected = error["msg"].replace("Input should be", "expected").split(", unable")[0]
    return f"{expected}, got '{format_flow_style(error['input'])[:_MAX_INPUT_LENGTH]}'."


def _list_valid_keys(model: type[BaseModel], path: TreePath) -> list[str]:
    """Return the keys of the models that are nested in `model` at `path`."""
    models = [model]
    for path_key in path:
        nested_models = [
            nested_model
            for key, annotation in _list_fields(models)
            if key == path_key
            for nested_model in _find_models(annotation)
        ]
        # A list index or a user's name for an entry selects no field.
        models = nested_models or models
    return [key for key, _ in _list_fields(models)]


def _list_fields(models: Sequence[type[BaseModel]]) -> list[tuple[str, Any]]:
    """Return the spec key and the annotation of each field of `models`."""
    return [
        (field.alias or name, field.annotation)
        for model in models
        for name, field in model.model_fields.items()
    ]


def _find_models(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _find_models(argument)
