"""Parses the `steps` of an analysis into a Protocol."""

from collections import Counter
from dataclasses import dataclass, field, replace

from restudy.errors import suggest_name
from restudy.spec.choice_annotations import BASIS_KEYS, format_truncated
from restudy.spec.parsing.model_validation import validate_model
from restudy.spec.parsing.yaml_tree import (
    YamlTree,
    build_mapping,
    build_spec_error,
    get_line_number,
)
from restudy.spec.schema.step_options import StepOptions
from restudy.steps.base import Step
from restudy.steps.composite.base import CompositeStep
from restudy.steps.protocol import Choice, Node, Protocol, SearchSpace, TreePath
from restudy.steps.registry import get_step_types
from restudy.text import format_flow_style

_OPTION_KEYS = tuple(StepOptions.model_fields)
_DATA_ACCESS_KEYS = ("fit_on", "chosen_on", "scored_on", "keep", "together", "unseen")
"""The keys that determine which rows a step reads."""


@dataclass
class _ProtocolContext:
    """The state that the steps of one list have in common."""

    id_prefix: str
    allows_search_spaces: bool
    name_counts: Counter[str] = field(default_factory=Counter)

    def generate_id(self, step_name: str) -> str:
        """Return the next default id: the step's name, numbered from its second use."""
        self.name_counts[step_name] += 1
        count = self.name_counts[step_name]
        return self.id_prefix + (step_name if count == 1 else f"{step_name}_{count}")


@dataclass
class StepParser:
    """Parses the steps of one analysis, and assigns each choice to the innermost step around it."""

    unassigned_choices: list[Choice]
    """The choices that belong to no step parsed so far."""
    step_paths: dict[TreePath, TreePath] = field(default_factory=dict)
    """Maps the path of each parsed step's settings to the path of the step."""

    def parse_protocol(
        self,
        tree: YamlTree,
        path: TreePath,
        id_prefix: str = "",
        allows_search_spaces: bool = False,
    ) -> Protocol:
        """Parse the step or list of steps `tree`, which is at `path` in the analysis."""
        context = _ProtocolContext(id_prefix, allows_search_spaces)
        if not isinstance(tree, list):
            return (self._parse_node(tree, path, context),)
        return tuple(
            self._parse_node(item, (*path, index), context) for index, item in enumerate(tree)
        )

    def _parse_node(self, tree: YamlTree, path: TreePath, context: _ProtocolContext) -> Node:
        name, settings = _split_name_and_settings(tree)
        step_type = get_step_types()[name]
        option_items = [(key, settings.pop(key)) for key in list(settings) if key in _OPTION_KEYS]
        options = validate_model(StepOptions, build_mapping(settings, option_items), name)
        step_id = options.id or context.generate_id(name)
        branches_tree = None
        if issubclass(step_type, CompositeStep):
            if step_type.requires_search and not context.allows_search_spaces:
                raise build_spec_error(
                    tree, f"`{name}` is valid only inside `tune`. Elsewhere, use `best_of`."
                )
            branches_tree = settings.pop(step_type.branches_key, None)
        search_spaces = _parse_search_spaces(name, settings)
        if search_spaces and not context.allows_search_spaces:
            raise build_spec_error(tree, f"values to try for '{name}' need an enclosing `tune`.")
        step = _build_step(step_type, settings, search_spaces)
        branches: dict[str, Protocol] = {}
        if isinstance(step, CompositeStep):
            if not branches_tree:
                message = f"in {name}: the key '{step.branches_key}' is missing."
                raise build_spec_error(tree, message)
            branches = self._parse_branches(step, step_id, branches_tree, path)
        self.step_paths[*path, name] = path
        return Node(
            **{**dict(options), "id": str(step_id)},
            step=step,
            branches=branches,
            search=search_spaces,
            choices=self._pop_choices(path, name),
            line=get_line_number(tree),
        )

    def _parse_branches(
        self, step: CompositeStep, step_id: str, tree: YamlTree, step_path: TreePath
    ) -> dict[str, Protocol]:
        return {
            label: self.parse_protocol(
                branch_tree,
                path=(*step_path, step.name, step.branches_key, *subpath),
                id_prefix=f"{step_id}/{label}/" if label else f"{step_id}/",
                allows_search_spaces=step.allows_search_spaces,
            )
            for label, subpath, branch_tree in _list_branches(step, tree)
        }

    def _pop_choices(self, step_path: TreePath, step_name: str) -> tuple[Choice, ...]:
        """Remove the unassigned choices at or below `step_path`, and return them."""
        depth = len(step_path)
        choices = [choice for choice in self.unassigned_choices if choice.path[:depth] == step_path]
        self.unassigned_choices = [
            choice for choice in self.unassigned_choices if choice.path[:depth] != step_path
        ]
        return tuple(
            replace(
                choice, affects_data_access=_affects_data_access(choice.path[depth:], step_name)
            )
            for choice in choices
        )


def _affects_data_access(path_in_step: TreePath, step_name: str) -> bool:
    """Return whether the path names the entire step, or a key that selects its rows."""
    setting_path = path_in_step[1:] if path_in_step[:1] == (step_name,) else path_in_step
    return not setting_path or setting_path[0] in _DATA_ACCESS_KEYS


def _split_name_and_settings(tree: YamlTree) -> tuple[str, YamlTree]:
    """Return a step's name, and a new mapping of its settings and the options beside them."""
    mapping = {tree: None} if isinstance(tree, str) else tree
    names = [key for key in mapping if key not in _OPTION_KEYS] if isinstance(mapping, dict) else []
    if len(names) != 1:
        raise build_spec_error(
            tree,
            f"expected one step, such as `- knn: {{k: 5}}`, got '{format_truncated(tree)}'. "
            "A step's settings go inside its braces, or are indented under its name.",
        )
    name, step_types = names[0], get_step_types()
    if name not in step_types:
        raise build_spec_error(name, f"unknown step '{name}'. {suggest_name(name, step_types)}")
    settings = mapping[name] or {}
    if not isinstance(settings, dict):
        keys = [info.alias or key for key, info in step_types[name].model_fields.items()]
        raise build_spec_error(
            name,
            f"in {name}: expected keys with values, got '{format_flow_style(settings)}'. "
            f"Keys: {', '.join(keys) or 'none'}.",
        )
    option_items = [(key, value) for key, value in mapping.items() if key in _OPTION_KEYS]
    return str(name), build_mapping(name, [*settings.items(), *option_items])


def _parse_search_spaces(step_name: str, settings: YamlTree) -> dict[str, SearchSpace]:
    return {
        str(key): validate_model(SearchSpace, value, f"{step_name}.{key}")
        for key, value in settings.items()
        if isinstance(value, dict) and ("try" in value or "from" in value)
    }


def _build_step(
    step_type: type[Step], settings: YamlTree, search_spaces: dict[str, SearchSpace]
) -> Step:
    """Return the step at the first value of each search space. Validate the other values too."""

    def validate_with(overrides: dict[str, YamlTree]) -> Step:
        tree = build_mapping(settings, [*settings.items(), *overrides.items()])
        return validate_model(
            step_type, tree, step_type.name, extra_keys=(*_OPTION_KEYS, *BASIS_KEYS)
        )

    candidates = {
        key: space.values or (settings[key]["from"], settings[key]["to"])
        for key, space in search_spaces.items()
    }
    first_values = {key: values[0] for key, values in candidates.items()}
    for key, values in candidates.items():
        for value in values[1:]:
            validate_with({**first_values, key: value})
    return validate_with(first_values)


def _list_branches(step: CompositeStep, tree: YamlTree) -> list[tuple[str, TreePath, YamlTree]]:
    """Return each branch's label, path within `tree` and steps. A list is labelled from 1."""
    if step.has_single_branch:
        return [("", (), tree)]
    if isinstance(tree, list):
        return [(str(index + 1), (index,), branch) for index, branch in enumerate(tree)]
    if not isinstance(tree, dict):
        raise build_spec_error(tree, f"in {step.name}: expected names, each with a list of steps.")
    for label in tree:
        if "." in label or "/" in label:
            raise build_spec_error(label, f"the name '{label}' must not contain a dot or a slash.")
    return [(str(label), (label,), branch or []) for label, branch in tree.items()]
