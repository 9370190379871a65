"""The candidates of a search: protocols with each alternative and each setting fixed."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from restudy.steps.base import Model, Step
from restudy.steps.composite.base import CompositeStep, contains_model
from restudy.steps.composite.executor import NestedExecutor
from restudy.steps.protocol import Node, Protocol, update_settings

type Parameters = Mapping[str, Any]
"""A branch's label by STEP; an index into `try`, or a number in a range, by STEP.SETTING."""
type ParameterSource = Callable[[Node, str], Any]
"""Returns the parameter for a node's setting, or its branch's label for the setting ""."""


class OneOf(CompositeStep):
    """Inside a search: alternative `options`, of which the search picks one."""

    name = "one_of"
    branches_key = "options"
    branches_predict = False
    allows_search_spaces = True
    requires_search = True

    def execute(self, executor: NestedExecutor) -> None:
        raise AssertionError("the enclosing search replaces `one_of` by one of its options")

    def yields_prediction(self, node: Node) -> bool:
        return all(map(contains_model, node.branches.values()))


def format_parameter_name(node: Node, setting: str) -> str:
    """Return the key in `Parameters` of a node's setting, or of its branch for the setting ""."""
    return f"{node.id}.{setting}" if setting else node.id


def get_setting(step: Step, setting: str) -> Any:
    """Return the value of the field that a spec calls `setting`."""
    return step.model_dump(by_alias=True)[setting]


def resolve_parameter(node: Node, setting: str, parameter: Any) -> Any:
    """Return the setting's value that `parameter` stands for."""
    listed_values = node.search[setting].values
    return listed_values[parameter] if listed_values else parameter


def build_candidate(parent: Node, get_parameter: ParameterSource, share_fits: bool) -> Protocol:
    """Return the branch of `parent` that `get_parameter` chooses, with every setting fixed.

    With `share_fits`, a model is fitted at the grid's largest value of each `served` setting.
    """
    nodes: list[Node] = []
    for node in parent.branches[get_parameter(parent, "")]:
        if isinstance(node.step, OneOf):
            nodes += build_candidate(node, get_parameter, share_fits)
        elif node.search:
            settings = {
                setting: resolve_parameter(node, setting, get_parameter(node, setting))
                for setting in node.search
            }
            step = update_settings(node.step, settings)
            fit_as = _build_largest_model(node, step) if share_fits else None
            nodes.append(replace(node, step=step, search={}, fit_as=fit_as))
        else:
            nodes.append(node)
    return tuple(nodes)


def _build_largest_model(node: Node, step: Step) -> Model | None:
    if not isinstance(step, Model):
        return None
    largest_values = {
        setting: max(space.values, key=float)
        for setting, space in node.search.items()
        if setting in step.served
    }
    return update_settings(step, largest_values) if largest_values else None


def generate_grid(parent: Node, for_dry_run: bool) -> Iterator[Parameters]:
    """Yield the parameters of every candidate, with the last setting varying fastest.

    A dry run needs only enough candidates to pass rows to each step once.
    """
    for label, branch in parent.branches.items():
        axes = [axis for node in branch for axis in _generate_axes(node, for_dry_run)]
        if for_dry_run:
            length = max(map(len, axes), default=1)
            cells = [[axis[min(index, len(axis) - 1)] for axis in axes] for index in range(length)]
        else:
            cells = list(map(list, itertools.product(*axes)))
        for cell in cells:
            yield {parent.id: label} | {k: v for parameters in cell for k, v in parameters.items()}


def _generate_axes(node: Node, for_dry_run: bool) -> Iterator[list[Parameters]]:
    if isinstance(node.step, OneOf):
        yield list(generate_grid(node, for_dry_run))
    value_limit = 1 if for_dry_run and not node.may_be_transductive else None
    for setting, space in node.search.items():
        parameters = list(range(len(space.values))) or [get_setting(node.step, setting)]
        name = format_parameter_name(node, setting)
        yield [{name: parameter} for parameter in parameters[:value_limit]]


def count_grid_candidates(nodes: Protocol) -> int:
    """Return the size of one branch's grid; 0 if it requires a value from a range."""
    return math.prod(
        sum(map(count_grid_candidates, node.branches.values()))
        if isinstance(node.step, OneOf)
        else math.prod(len(space.values) for space in node.search.values())
        for node in nodes
    )
