"""`intersect`: the features on which several selections agree."""

import numpy as np

from restudy.errors import StepError
from restudy.steps.composite.base import CompositeStep
from restudy.steps.composite.executor import NestedExecutor


class Intersect(CompositeStep):
    """Keeps the features that all of its `members` select.

    Features rank by the number of members that select them, and then by their worst rank.
    """

    name = "intersect"
    leak = "selection"
    branches_key = "members"
    branches_predict = False

    def execute(self, executor: NestedExecutor) -> None:
        members = {label: executor.execute_branch(label) for label in executor.node.branches}
        feature_indices = {name: index for index, name in enumerate(executor.features)}
        feature_count = len(feature_indices)
        votes = np.zeros(feature_count, dtype=np.int64)
        worst_ranks = np.zeros(feature_count, dtype=np.int64)
        for label, member in members.items():
            if created := [name for name in member.features if name not in feature_indices]:
                raise StepError(f"'{label}' must select features, and it created '{created[0]}'.")
            votes[[feature_indices[name] for name in member.features]] += 1
            order = [feature_indices[name] for name in member.ranking if name in feature_indices]
            ranks = np.full(feature_count, feature_count)
            ranks[order] = np.arange(len(order))
            worst_ranks = np.maximum(worst_ranks, ranks)
        unanimous_count = int((votes == len(members)).sum())
        executor.select_features(np.lexsort((worst_ranks, -votes)), unanimous_count)
