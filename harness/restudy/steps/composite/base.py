"""The base class of the steps that contain other steps."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from restudy.core.pipeline import SampleBatch, Stage
from restudy.core.tags import Role, StepTags
from restudy.core.target import ALL_TARGETS
from restudy.errors import SpecError
from restudy.steps.base import Step
from restudy.steps.composite.executor import NestedExecutor
from restudy.steps.protocol import ALL, TRAIN, Node, Protocol

type FittedBranches = Mapping[str, tuple[Stage, ...]]
"""The stages of each executed branch, by label."""


class CompositeStep(Step, ABC):
    """A step whose branches are protocols, which it runs through a NestedExecutor."""

    role: ClassVar[Role] = "block"
    branches_key: ClassVar[str]
    """The key that holds its branches in a spec."""
    has_single_branch: ClassVar[bool] = False
    """That key holds one list of steps, with the label "", and not labelled lists."""
    branches_predict: ClassVar[bool] = True
    """Each branch must contain a model."""
    allows_search_spaces: ClassVar[bool] = False
    """The settings of steps in its branches may be search spaces."""
    requires_search: ClassVar[bool] = False
    """It is valid only in a branch that allows search spaces."""

    @property
    def uses_labels(self) -> bool:
        return True

    def get_tags(self) -> StepTags:
        return replace(super().get_tags(), targets=ALL_TARGETS)

    @abstractmethod
    def execute(self, executor: NestedExecutor) -> None:
        """Run the branches, and give the output to `executor`."""

    def apply_branches(self, branches: FittedBranches, batch: SampleBatch) -> SampleBatch:
        """Compute the output for new samples, if `execute` sets features or predictions."""
        raise NotImplementedError

    def yields_prediction(self, node: Node) -> bool:
        """Return whether every execution of `node`, whose step this is, leaves a prediction."""
        return node.tags.predicts

    def validate_node(self, node: Node, partition_names: Sequence[str]) -> None:
        """Raise SpecError if `node` is invalid where the partitions `partition_names` exist."""
        if node.fit_on and not {TRAIN, ALL} & set(node.fit_on):
            raise SpecError("a composite step's `fit_on` must include `train` or `all`.")
        if self.branches_predict and not all(map(contains_model, node.branches.values())):
            raise SpecError("each of its branches needs a model.")


def contains_model(nodes: Protocol) -> bool:
    """Return whether every execution of `nodes` leaves a prediction."""
    return any(
        node.step.yields_prediction(node)
        if isinstance(node.step, CompositeStep)
        else node.tags.predicts
        for node in nodes
    )


@dataclass(frozen=True, eq=False)
class CompositeStage(Stage):
    """A composite step with its fitted branches."""

    step: CompositeStep
    branches: FittedBranches

    def apply(self, batch: SampleBatch) -> SampleBatch:
        return self.step.apply_branches(self.branches, batch)
