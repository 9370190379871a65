"""A protocol: steps in the paper's order, with the branches that composite steps contain."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from pydantic import Field, model_validator

from restudy.core.tags import StepTags
from restudy.errors import MissingPackageError, RestudyError, StepExecutionError
from restudy.frozen import FrozenModel
from restudy.results import Basis
from restudy.steps.base import Model, Step

TRAIN, TEST, CV, ALL = "train", "test", "cv", "all"
EXTERNAL, OUT_OF_FOLD = "external", "out_of_fold"
_BASES_BY_UNCERTAINTY: tuple[Basis, ...] = ("substituted", "partial", "assumed", "inferred")

type TreePath = tuple[str | int, ...]
"""The keys and list indices that lead to one value of a spec."""
type Protocol = tuple[Node, ...]


@dataclass(frozen=True)
class Choice:
    """A value in a spec that the paper does not plainly state."""

    path: TreePath
    basis: Basis
    description: str
    why: str
    alternatives: tuple[Any, ...] = ()
    """Other plausible values, as YAML trees."""
    affects_data_access: bool = field(default=False, compare=False)
    """Whether it concerns a whole step or the rows that it reads, and so qualifies a finding."""


class SearchSpace(FrozenModel):
    """The values that a search tries for one setting."""

    values: tuple[Any, ...] = Field((), alias="try")
    """Each of these."""
    low: float | None = Field(None, alias="from")
    """The start of a range, for Optuna."""
    high: float | None = Field(None, alias="to")
    """The end of the range."""
    log: bool = False
    """Sample the range on a logarithmic scale."""

    @model_validator(mode="after")
    def _validate_list_or_range(self) -> Self:
        if self.values:
            is_valid = self.low is None and self.high is None
        else:
            is_valid = self.low is not None and self.high is not None and self.low < self.high
        if not is_valid or (self.log and (self.low or 0) <= 0):
            raise ValueError("give `try: [...]`, or `from` below `to` (above 0 with `log`)")
        return self


@dataclass(frozen=True)
class Node:
    """A step at one position of a protocol, with the options that any step takes."""

    id: str
    """Unique in the analysis. A nested step's starts with its parent's id and a slash."""
    step: Step
    fit_on: tuple[str, ...] = ()
    chosen_on: str = ""
    subgroup: str = ""
    features: str = "current"
    without_copies: bool = False
    branches: Mapping[str, Protocol] = field(default_factory=dict)
    """A composite step's protocols, by label."""
    search: Mapping[str, SearchSpace] = field(default_factory=dict)
    """The settings that an enclosing search chooses."""
    choices: tuple[Choice, ...] = ()
    line: int = 0
    fit_as: Model | None = None
    """The largest model of a grid, whose one fit is narrowed to this step."""

    @cached_property
    def tags(self) -> StepTags:
        """The step's tags."""
        return self.step.get_tags()

    @property
    def short_id(self) -> str:
        """The id without the prefix of the enclosing steps."""
        return self.id.rpartition("/")[2]

    @property
    def step_ids(self) -> set[str]:
        """Its own id and those of the steps nested in it."""
        return {node.id for node in walk_nodes([self])}

    @cached_property
    def step_columns(self) -> tuple[str, ...]:
        """The columns that its step reads, also at any listed value of a searched setting."""
        variants = [
            update_settings(self.step, {setting: value})
            for setting, space in self.search.items()
            for value in space.values
        ]
        steps = (self.step, *variants)
        return tuple(dict.fromkeys(column for step in steps for column in step.columns()))

    @cached_property
    def input_columns(self) -> frozenset[str]:
        """The columns that it or a step nested in it reads."""
        return frozenset(column for node in walk_nodes([self]) for column in node.step_columns)

    @property
    def may_be_transductive(self) -> bool:
        """Whether it is transductive, or might be at another of its searched settings."""
        if self.tags.role != "transform":
            return False
        return self.tags.transductive or bool(self.search and self.input_columns)

    @property
    def least_certain_choice(self) -> Choice | None:
        """Of its choices that affect data access, the one with the weakest basis."""
        relevant = (choice for choice in self.choices if choice.affects_data_access)
        return min(relevant, key=lambda c: _BASES_BY_UNCERTAINTY.index(c.basis), default=None)

    def with_step(self, step: Step) -> Node:
        """Return the node with `step` in place of its own."""
        return self if step is self.step else replace(self, step=step)

    def with_settings(self, **settings: Any) -> Node:
        """Return the node with these fields of its step replaced, without validation."""
        return self.with_step(self.step.model_copy(update=settings))


def update_settings[S: Step](step: S, settings: Mapping[str, Any]) -> S:
    """Return a validated copy of `step` with `settings`, which are named as in a spec."""
    explicit_settings = step.model_dump(by_alias=True, exclude_unset=True)
    return type(step).model_validate({**explicit_settings, **settings})


def walk_nodes(nodes: Iterable[Node]) -> Iterator[Node]:
    """Yield each node and then, depth first, the nodes of its branches."""
    for node in nodes:
        yield node
        for branch in node.branches.values():
            yield from walk_nodes(branch)


def rewrite_protocol(nodes: Protocol, rewrite: Callable[[Protocol], Iterable[Node]]) -> Protocol:
    """Apply `rewrite` to every branch, innermost first, and then to `nodes` itself."""

    def rewrite_branches(node: Node) -> Node:
        branches = {label: rewrite_protocol(b, rewrite) for label, b in node.branches.items()}
        return replace(node, branches=branches)

    return tuple(rewrite(tuple(map(rewrite_branches, nodes))))


def has_random_step(nodes: Protocol) -> bool:
    """Return whether any step, at any depth, depends on the seed."""
    return any(node.tags.random for node in walk_nodes(nodes))


def reads_samples(nodes: Protocol) -> bool:
    """Return whether any step reads rows. An enrichment of a published gene list does not."""
    return any(node.tags.learns or node.tags.predicts for node in walk_nodes(nodes))


def runs_once(nodes: Protocol) -> bool:
    """Return whether the default effort limits the protocol to one seed."""
    return any(node.tags.runs_once for node in walk_nodes(nodes))


@contextmanager
def wrap_step_errors(node: Node) -> Iterator[None]:
    """Re-raise an error that the input can cause as a StepExecutionError that names `node`."""
    try:
        yield
    except StepExecutionError, MissingPackageError:
        raise
    except (RestudyError, ValueError, ArithmeticError) as error:
        location = f" (line {node.line})" if node.line else ""
        raise StepExecutionError(f"the step '{node.id}'{location}: {error}") from error
