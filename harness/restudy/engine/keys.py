"""Cache keys that change whenever a step, its settings or its source code does."""

from functools import cache

from restudy.cache.keys import compute_key
from restudy.cache.source_hash import compute_class_hash
from restudy.steps.base import Step
from restudy.steps.protocol import Node, Protocol


@cache
def get_source_key(step_type: type[Step]) -> str:
    """Return the hash of an installed step's code; "" for restudy's, which `Cache` covers."""
    return "" if step_type.__module__.startswith("restudy.") else compute_class_hash(step_type)


def compute_step_key(step: Step) -> str:
    """Return a key for the step's class and settings."""
    return get_source_key(type(step)) + step.name + step.model_dump_json()


def compute_node_key(node: Node) -> str:
    """Return a key for everything in `node` that can change a result, its branches included."""
    return compute_key(
        node.id,
        compute_step_key(node.step),
        (node.fit_on, node.chosen_on, node.subgroup, node.features, node.without_copies),
        {setting: space.model_dump_json() for setting, space in node.search.items()},
        {label: compute_protocol_key(branch) for label, branch in node.branches.items()},
    )


def compute_protocol_key(nodes: Protocol) -> str:
    """Return a key for `nodes` in their order."""
    return compute_key(*map(compute_node_key, nodes))
