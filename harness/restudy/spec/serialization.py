"""Serializes a protocol to the YAML of a study file."""

from io import StringIO
from typing import Any

from ruamel.yaml import YAML

from restudy.spec.schema.step_options import StepOptions
from restudy.steps.composite.base import CompositeStep
from restudy.steps.protocol import Node, Protocol


def dump_step_settings(node: Node) -> dict[str, Any]:
    """Return the step's explicitly set keys as JSON values, with their search spaces."""
    settings = node.step.model_dump(mode="json", by_alias=True, exclude_unset=True)
    for key, space in node.search.items():
        settings[key] = space.model_dump(mode="json", by_alias=True, exclude_unset=True)
    return settings


def dump_protocol(nodes: Protocol, prefix: str = "") -> list[Any]:
    """Return the `steps` list that parses to `nodes`. Their default ids start with `prefix`."""
    steps: list[Any] = []
    for node in nodes:
        settings = dump_step_settings(node)
        # The id seeds the step's random stream, so it must survive a change of order.
        if node.id != prefix + node.step.name and "/" not in node.id:
            settings["id"] = node.id
        for key, option in StepOptions.model_fields.items():
            if key != "id" and (value := getattr(node, key)) != option.default:
                settings[key] = list(value) if isinstance(value, tuple) else value
        if isinstance(node.step, CompositeStep):
            settings[node.step.branches_key] = _dump_branches(node, node.step)
        steps.append({node.step.name: settings} if settings else node.step.name)
    return steps


def _dump_branches(node: Node, step: CompositeStep) -> list[Any] | dict[str, list[Any]]:
    if step.has_single_branch:
        return dump_protocol(node.branches[""], f"{node.id}/")
    return {
        label: dump_protocol(branch, f"{node.id}/{label}/")
        for label, branch in node.branches.items()
    }


def dump_yaml(tree: dict[str, Any]) -> str:
    """Return `tree` as YAML, in its key order and without aliases."""
    yaml = YAML(typ="safe", pure=True)
    yaml.width = 1_000_000  # A key that is folded at a space is no longer valid YAML.
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.representer.ignore_aliases = lambda _: True
    stream = StringIO()
    yaml.dump(tree, stream)
    return stream.getvalue()
