"""The default effort: one rule that reduces the repetitions inside a protocol."""

from dataclasses import dataclass, replace
from typing import Literal

from restudy.steps.protocol import Protocol

Effort = Literal["default", "paper"]
REDUCTION_FACTOR = 10


@dataclass(frozen=True)
class BudgetReduction:
    """One setting that ran at a lower value than the spec gives."""

    step_id: str
    setting: str
    published_value: int
    reduced_value: int

    def __str__(self) -> str:
        return (
            f"{self.step_id} ran with {self.setting}: {self.reduced_value} in place of "
            f"{self.published_value}"
        )


def apply_compute_budget(
    nodes: Protocol, effort: Effort, is_nested: bool = False
) -> tuple[Protocol, list[BudgetReduction]]:
    """Divide each repetition count by REDUCTION_FACTOR, down to its floor, unless at paper effort.

    A model outside any composite step, and a searched setting, are unchanged.
    """
    if effort == "paper":
        return nodes, []
    reduced_nodes, reductions = [], []
    for node in nodes:
        is_exempt = not is_nested and node.tags.role in ("model", "calibrate")
        for setting, floor in ({} if is_exempt else node.step.get_effort_floors()).items():
            published_value = getattr(node.step, setting)
            reduced_value = max(published_value // REDUCTION_FACTOR, floor)
            if reduced_value < published_value and setting not in node.search:
                reductions.append(BudgetReduction(node.id, setting, published_value, reduced_value))
                node = node.with_settings(**{setting: reduced_value})
        branches = {}
        for label, branch in node.branches.items():
            branches[label], branch_reductions = apply_compute_budget(branch, effort, True)
            reductions += branch_reductions
        reduced_nodes.append(replace(node, branches=branches))
    return tuple(reduced_nodes), reductions
