"""Builds the JSON Schema of a study file: that of its models, widened to what the loader reads."""

import json
from collections.abc import Callable, Iterable, Mapping
from typing import Any, get_args

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from restudy.results import Basis
from restudy.spec.choice_annotations import BASIS_KEYS
from restudy.spec.parsing.expansion import VARIABLE_PATTERN
from restudy.spec.schema.cohort_spec import CohortSpec
from restudy.spec.schema.step_options import StepOptions
from restudy.spec.study import AnalysisFile, StudyFile
from restudy.steps.base import Step
from restudy.steps.composite.base import CompositeStep
from restudy.steps.protocol import SearchSpace
from restudy.steps.registry import get_step_types

type Schema = dict[str, Any]
type ValueWidener = Callable[[Schema], Schema]
"""Extends the schema of one value by the other forms in which a spec may write it."""

_STRING_OR_LIST_KEYS = ("fit_on", "external", "stand_in_for")


def _build_reference(definition_name: str) -> Schema:
    return {"$ref": f"#/$defs/{definition_name}"}


def _build_union(*schemas: Schema) -> Schema:
    return {"anyOf": list(schemas)}


_STEP = _build_reference("step")
_VARIABLE = _build_reference("variable")
_PROTOCOL = _build_union({"type": "array", "items": _STEP}, _STEP)
_LABELLED_BRANCHES = _build_union(
    {"type": "object", "additionalProperties": _build_union(_PROTOCOL, {"type": "null"})},
    {"type": "array", "items": _PROTOCOL},
    _VARIABLE,
)
_BASIS_PROPERTIES = {key: _build_reference(key) for key in BASIS_KEYS}
_SYNTAX_DEFINITIONS: dict[str, Schema] = {
    "basis": {"enum": list(get_args(Basis)), "description": "How the paper supports this."},
    "why": {"type": "string", "description": "How it was inferred, or what was unavailable."},
    "alternatives": {"type": "array", "description": "Other choices, each of which is run."},
    "variable": {
        "type": "string",
        "pattern": f"^{VARIABLE_PATTERN.pattern}$",
        "description": "A variable of the grid, or of `with`.",
    },
    "variable_or_space": _build_union(_VARIABLE, _build_reference("space")),
    "annotated": {
        "type": "object",
        "description": "A value with its basis.",
        "properties": {"value": True, **_BASIS_PROPERTIES},
        "required": ["value", "basis"],
        "additionalProperties": False,
    },
    "use": {
        "type": "object",
        "description": "Inserts a shared protocol.",
        "properties": {"use": {"type": "string"}, "with": {"type": "object"}},
        "required": ["use"],
        "additionalProperties": False,
    },
}


def serialize_study_schema() -> str:
    """Return the schema as JSON with one definition per line, which keeps its diffs readable."""
    schema = build_study_schema()
    lines = [
        f" {json.dumps(name)}: {json.dumps(definition, separators=(',', ':'))}"
        for name, definition in schema.pop("$defs").items()
    ]
    return json.dumps(schema)[:-1] + ', "$defs": {\n' + ",\n".join(lines) + "\n}}\n"


def build_study_schema() -> Schema:
    """Return the JSON Schema (draft 2020-12) of a study file, with every installed step."""
    cohort_definitions = _build_definitions([CohortSpec], "cohort.", _allow_annotation)
    study_definitions = {
        name: definition
        for name, definition in _build_definitions([StudyFile], "", None).items()
        if f"cohort.{name}" not in cohort_definitions
    }
    root = _build_root_schema(study_definitions.pop(StudyFile.__name__))
    definitions = (
        study_definitions | cohort_definitions | _build_analysis_definitions() | _SYNTAX_DEFINITIONS
    )
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "restudy study",
        **root,
        "$defs": dict(sorted(definitions.items())),
    }


def _build_root_schema(study: Schema) -> Schema:
    properties = dict(study["properties"])
    entry_schemas = {
        "cohorts": _build_reference(f"cohort.{CohortSpec.__name__}"),
        "analyses": _build_reference(f"analysis.{AnalysisFile.__name__}"),
        "protocols": _PROTOCOL,
    }
    for key, entry_schema in entry_schemas.items():
        properties[key] = {
            "description": properties[key]["description"],
            "type": "object",
            "additionalProperties": entry_schema,
        }
    # The loader ignores a top-level key that has no value.
    for key, schema in properties.items():
        if key not in study["required"] and isinstance(schema.get("type"), str):
            properties[key] = schema | {"type": [schema["type"], "null"]}
    return study | {"properties": properties}


def _build_analysis_definitions() -> dict[str, Schema]:
    """Return the definitions of an analysis, its steps, their options and search spaces."""
    models: list[type[BaseModel]] = [AnalysisFile, StepOptions, SearchSpace]
    definitions = _build_definitions(models, "analysis.", _allow_variable)
    definitions[f"analysis.{AnalysisFile.__name__}"]["properties"]["steps"] |= _PROTOCOL
    definitions["space"] = definitions.pop(f"analysis.{SearchSpace.__name__}")
    options = definitions.pop(f"analysis.{StepOptions.__name__}")["properties"]
    option_keys = [key for key in options if key not in BASIS_KEYS]
    definitions |= {f"option.{key}": options[key] for key in option_keys}
    common_properties = {key: _build_reference(f"option.{key}") for key in option_keys}
    common_properties |= _BASIS_PROPERTIES
    for step_type in get_step_types().values():
        definitions |= _build_step_definitions(step_type, common_properties)
    definitions["step"] = _build_any_step_schema(get_step_types(), common_properties)
    return definitions


def _build_step_definitions(step_type: type[Step], common_properties: Schema) -> dict[str, Schema]:
    """Return `step.NAME`, the schema of a step's settings, and those of its nested models."""
    name = f"step.{step_type.name}"
    definitions = _build_definitions([step_type], f"{name}.", _allow_search_space)
    settings = definitions.pop(f"{name}.{step_type.__name__}")
    settings["properties"] |= common_properties
    if issubclass(step_type, CompositeStep):
        branches = _PROTOCOL if step_type.has_single_branch else _LABELLED_BRANCHES
        settings["properties"][step_type.branches_key] = branches
        settings["required"] = [*settings.get("required", ()), step_type.branches_key]
    if not settings.get("required"):
        settings["type"] = ["object", "null"]
    description = settings.pop("description", "")
    return definitions | {name: {"description": description, **_build_union(settings, _VARIABLE)}}


def _build_any_step_schema(
    step_types: Mapping[str, type[Step]], common_properties: Schema
) -> Schema:
    names_without_required_keys = [
        name
        for name, step_type in step_types.items()
        if not issubclass(step_type, CompositeStep)
        and not any(field.is_required() for field in step_type.model_fields.values())
    ]
    step_properties = {name: _build_reference(f"step.{name}") for name in step_types}
    step_with_settings = {
        "type": "object",
        "properties": step_properties | common_properties,
        "additionalProperties": False,
        "not": {"propertyNames": {"enum": list(common_properties)}},
    }
    return _build_union(
        {"enum": names_without_required_keys},
        step_with_settings,
        _build_reference("use"),
        _VARIABLE,
        _build_annotated_schema(_STEP),
    )


def _build_definitions(
    models: Iterable[type[BaseModel]], prefix: str, widen_value: ValueWidener | None
) -> dict[str, Schema]:
    """Return the widened schemas of `models` and their nested models, by prefixed class name."""
    _, schema = models_json_schema(
        [(model, "validation") for model in models], ref_template=f"#/$defs/{prefix}{{model}}"
    )
    return {
        prefix + name: _widen_schema(definition, widen_value)
        for name, definition in schema["$defs"].items()
    }


def _build_annotated_schema(value: Schema) -> Schema:
    return _build_reference("annotated") | {"properties": {"value": value}}


def _allow_annotation(value: Schema) -> Schema:
    return _build_union(value, _build_annotated_schema(value))


def _allow_variable(value: Schema) -> Schema:
    return _allow_annotation(_build_union(value, _VARIABLE))


def _allow_search_space(value: Schema) -> Schema:
    return _allow_annotation(_build_union(value, _build_reference("variable_or_space")))


def _widen_schema(schema: Any, widen_value: ValueWidener | None) -> Any:
    """Apply `widen_value` to each nested value. It is None where a value cannot have a basis."""
    if not isinstance(schema, dict):
        return schema
    widened = {keyword: item for keyword, item in schema.items() if keyword != "title"}
    if widened.get("type") == "string" and "enum" not in widened:
        # The loader reads 0.70 and N as strings, where an editor reads a number or a boolean.
        widened["type"] = ["string", "number", "boolean"]
    for keyword in widened.keys() & {"anyOf", "prefixItems"}:
        widened[keyword] = [_widen_schema(item, widen_value) for item in widened[keyword]]
    for keyword in widened.keys() & {"items", "additionalProperties"}:
        widened[keyword] = _widen_member(widened[keyword], widen_value)
    for keyword in widened.keys() & {"properties", "patternProperties"}:
        widened[keyword] = {
            key: _widen_member(item, widen_value, key) for key, item in widened[keyword].items()
        }
    if widen_value and widened.get("type") == "object":
        widened["properties"] = widened.get("properties", {}) | _BASIS_PROPERTIES
    return widened


def _widen_member(schema: Any, widen_value: ValueWidener | None, key: str = "") -> Any:
    """Widen an array's item or an object's property, with its documentation outermost."""
    if not isinstance(schema, dict):
        return schema
    value = _widen_schema(schema, widen_value)
    documentation = {
        keyword: value.pop(keyword) for keyword in ("description", "default") if keyword in value
    }
    if key in _STRING_OR_LIST_KEYS:
        value = _build_union(value, {"type": "string"})
    return documentation | (widen_value(value) if widen_value else value)
