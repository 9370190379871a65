"""The handler of the steps that report on samples."""

from dataclasses import replace

import numpy as np

from restudy.engine.execution.context import RunContext
from restudy.engine.execution.describer_fit import DescriberFit
from restudy.engine.execution.handlers.shared_features import drop_missing_features
from restudy.engine.state.execution_state import ExecutionState
from restudy.steps.base import Learned
from restudy.steps.protocol import Node, wrap_step_errors


def execute_describer(context: RunContext, node: Node, state: ExecutionState) -> ExecutionState:
    """Add a Describer's report on the rows and features that the node's options name."""

    def build_report() -> Learned:
        partition = state.get_fit_partition(node)
        if node.features == "all":
            partition = replace(partition, matrix=partition.before_selection or partition.matrix)
        partition = drop_missing_features(context, partition)
        if node.subgroup:
            with wrap_step_errors(node):
                mask = context.dataset.get_subgroup_mask(node.subgroup, partition.sample_indices)
            partition = partition.take(np.flatnonzero(mask))
        return DescriberFit(context, node, partition, state).get_report()

    return state.add_report(node.id, build_report)
