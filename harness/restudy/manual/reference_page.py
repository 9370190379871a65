"""Renders docs/reference.md: every key of a spec, every step and every metric."""

import inspect
from collections import defaultdict
from collections.abc import Iterator
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from restudy.core.metrics.base import Metric
from restudy.core.metrics.registry import get_metrics
from restudy.core.target import ALL_TARGETS, TargetKind, describe_targets
from restudy.report import markup
from restudy.report.markup import Markdown
from restudy.spec.schema.step_options import StepOptions
from restudy.spec.study import AnalysisFile, StudyFile
from restudy.steps.base import Step
from restudy.steps.composite.base import CompositeStep
from restudy.steps.protocol import SearchSpace
from restudy.steps.registry import get_step_types
from restudy.text import format_flow_style

_INTRODUCTION = """Every key of a spec, every step and every metric. [Specs](specs.md),
[Data](data.md) and [Claims](claims.md) show how they fit together. `python -m restudy.manual docs`
generates this page and [study.schema.json](study.schema.json) from the code."""
_METRICS_INTRODUCTION = """A claim reads a metric as `ANALYSIS.PARTITION.METRIC`. The default
tolerance applies to a value that depends on a fitted model; any other value must match the printed
digits."""
_TYPE_NAMES = {str: "text", int: "integer", float: "number", bool: "true or false", Any: "any"}
_BOUND_SYMBOLS = {"ge": "≥", "gt": ">", "le": "≤", "lt": "<"}


def render_reference_page() -> str:
    """Return the page as Markdown, from the models' docstrings and the two registries."""
    sections = (_render_keys(), _render_steps(), _render_metrics())
    return markup.format_section(1, "Reference", Markdown(_INTRODUCTION), *sections) + "\n"


def _render_keys() -> Markdown:
    roots = [StudyFile, AnalysisFile, StepOptions, SearchSpace, *get_step_types().values()]
    models = dict.fromkeys(model for root in roots for model in _walk_models(root))
    sections = [
        _render_model(model.__name__, model) for model in models if not issubclass(model, Step)
    ]
    return markup.format_section(2, "Keys", *sections)


def _render_steps() -> Markdown:
    step_types = get_step_types().values()
    rows = [
        [
            markup.format_link(step_type.name, f"#{step_type.name}"),
            step_type.role,
            _format_paragraphs(step_type)[0],
        ]
        for step_type in sorted(step_types, key=lambda step_type: step_type.role)
    ]
    return markup.format_section(
        2,
        "Steps",
        Markdown(f"Each also takes the keys under {_describe_type(StepOptions)}."),
        markup.format_table(["Step", "Role", "What it does"], rows),
        *map(_render_step, step_types),
    )


def _render_step(step_type: type[Step]) -> Markdown:
    return _render_model(
        step_type.name,
        step_type,
        markup.format_labelled("Suitable targets", _describe_step_targets(step_type)),
        markup.format_labelled("Differs from the usual library", step_type.departure),
    )


def _describe_step_targets(step_type: type[Step]) -> Markdown:
    """Describe the default targets, and each option that changes them; empty if unrestricted."""
    # Tags belong to an instance. Its required fields get a placeholder, without validation.
    required_names = [name for name, field in step_type.model_fields.items() if field.is_required()]
    step = step_type.model_construct(None, **dict.fromkeys(required_names, 0))
    default_targets = step.get_tags().targets
    settings_by_targets: dict[frozenset[TargetKind], list[str]] = defaultdict(list)
    for name, field in step_type.model_fields.items():
        for value in _list_enumerated_values(field.annotation):
            targets = step.model_copy(update={name: value}).get_tags().targets
            if targets != default_targets:
                setting = f"`{field.alias or name}: {format_flow_style(value)}`"
                settings_by_targets[targets].append(setting)
    if default_targets == ALL_TARGETS and not settings_by_targets:
        return Markdown()
    exceptions = [
        f"{_format_targets(targets)} with {' or '.join(settings)}"
        for targets, settings in settings_by_targets.items()
    ]
    return Markdown("; ".join([_format_targets(default_targets), *exceptions]) + ".")


def _list_enumerated_values(annotation: Any) -> tuple[Any, ...]:
    if annotation is bool:
        return (False, True)
    return get_args(annotation) if get_origin(annotation) is Literal else ()


def _format_targets(targets: frozenset[TargetKind]) -> str:
    return "any" if targets == ALL_TARGETS else describe_targets(targets)


def _render_metrics() -> Markdown:
    rows = [
        [
            Markdown(f"`{metric.name}`"),
            _format_inline(metric.description),
            _format_targets(metric.targets),
            metric.direction or "",
            _describe_tolerance(metric),
        ]
        for metric in get_metrics().values()
    ]
    header = ["Metric", "Definition", "Targets", "Better", "Default tolerance"]
    return markup.format_section(
        2, "Metrics", Markdown(_METRICS_INTRODUCTION), markup.format_table(header, rows)
    )


def _describe_tolerance(metric: Metric) -> str:
    if metric.tolerance is None:
        return "the printed digits"
    suffix = " on the natural log scale" if metric.scale == "log" else ""
    return f"±{metric.tolerance:g}{suffix}"


def _walk_models(annotation: Any) -> Iterator[type[BaseModel]]:
    """Yield the models in `annotation` and, depth first, those in their fields."""
    children = get_args(annotation)
    if not children and inspect.isclass(annotation) and issubclass(annotation, BaseModel):
        annotation.model_rebuild()
        yield annotation
        children = tuple(field.annotation for field in annotation.model_fields.values())
    for child in children:
        yield from _walk_models(child)


def _render_model(title: str, model: type[BaseModel], *notes: Markdown) -> Markdown:
    rows = [
        [
            Markdown(f"`{field.alias or name}`"),
            _format_inline(_describe_field_type(model, name, field)),
            _format_default(field),
            _format_inline(field.description or ""),
        ]
        for name, field in model.model_fields.items()
    ]
    if issubclass(model, CompositeStep):
        branches_type = "list of steps" if model.has_single_branch else "map to lists of steps"
        cells = (f"`{model.branches_key}`", branches_type, "required")
        rows.insert(0, [Markdown(cell) for cell in cells])
    table = markup.format_table(["Key", "Type", "Default", "Meaning"], rows)
    return markup.format_section(3, title, *_format_paragraphs(model), table, *notes)


def _format_paragraphs(model: type[BaseModel]) -> list[Markdown]:
    docstring = inspect.cleandoc(model.__doc__ or "")
    return [_format_inline(paragraph) for paragraph in docstring.split("\n\n")]


def _format_inline(text: str) -> Markdown:
    """Return Markdown `text` on one line, in a form that is valid in a table's cell."""
    return Markdown(" ".join(text.split()).replace("|", "\\|"))


def _describe_field_type(model: type[BaseModel], name: str, field: FieldInfo) -> str:
    if (model, name) == (StudyFile, "analyses"):  # They are validated only after expansion.
        return _describe_type(dict[str, AnalysisFile])
    bounds = [
        f"{symbol} {limit:g}"
        for constraint in field.metadata
        for attribute, symbol in _BOUND_SYMBOLS.items()
        if (limit := getattr(constraint, attribute, None)) is not None
    ]
    return ", ".join([_describe_type(field.annotation), *bounds])


def _describe_type(annotation: Any) -> str:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _describe_type(arguments[0])
    if origin is Literal:
        return ", ".join(f"`{format_flow_style(value)}`" for value in arguments)
    if origin in (Union, UnionType):
        members = [_describe_type(member) for member in arguments if member is not NoneType]
        return " or ".join(dict.fromkeys(members))
    if origin in (tuple, list):
        return f"list of {_describe_type(arguments[0])}"
    if arguments:
        return f"map to {_describe_type(arguments[-1])}"
    name = annotation.__name__
    return _TYPE_NAMES.get(annotation) or f"[{name}](#{name.lower()})"


def _format_default(field: FieldInfo) -> Markdown:
    if field.is_required():
        return Markdown("required")
    if field.default_factory or field.default in (None, "", ()):
        return Markdown()
    return Markdown(f"`{format_flow_style(field.default)}`")
