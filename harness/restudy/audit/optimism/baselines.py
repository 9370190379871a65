"""Baseline protocols to compare a model with. They use the splits of the leak-free protocol."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from restudy.audit.protocol.repair import ProtocolVariant
from restudy.core.reference import select_scoring_nodes
from restudy.steps.models.linear_models import Logistic
from restudy.steps.preprocessing.covariates import Covariates
from restudy.steps.preprocessing.scaling import Standardize
from restudy.steps.protocol import Node, Protocol, rewrite_protocol
from restudy.steps.selection.named_features import RandomFeatures


def build_covariate_baseline(leak_free: ProtocolVariant, columns: Sequence[str]) -> ProtocolVariant:
    """Return a logistic regression on `columns`. With none, it predicts the training prevalence."""
    row_nodes = (
        node.with_step(node.step.repair_leak())
        for node in leak_free.nodes
        if node.tags.role == "split" or (node.tags.role == "resample" and not node.tags.uses_labels)
    )
    covariate_steps = (Covariates(add=tuple(columns)), Standardize()) if columns else ()
    model_nodes = (Node(step.name, step) for step in (*covariate_steps, Logistic()))
    no_features = Node("no_features", RandomFeatures(k=0))
    return replace(leak_free, nodes=(no_features, *row_nodes, *model_nodes))


def is_selector(node: Node) -> bool:
    """Return whether `node` is a feature selection, and not a preprocessing filter."""
    tags = node.tags
    return (tags.role in ("select", "block") and tags.leak == "selection") or tags.ranks_by_model


def build_random_feature_baseline(
    leak_free: ProtocolVariant, selection_sizes: Mapping[str, int]
) -> ProtocolVariant | None:
    """Replace the selectors of each branch by one random draw, as large as the last selection.

    `selection_sizes` is by step id. Return None if nothing is replaced, or if the protocol's last
    selection was always empty: a draw in an earlier branch would leave the real selection in place.
    """
    outer_selectors = list(filter(is_selector, leak_free.nodes))
    if outer_selectors and not selection_sizes.get(outer_selectors[-1].id):
        return None

    def replace_selectors(branch: Protocol) -> Iterable[Node]:
        selectors = list(filter(is_selector, branch))
        if not selectors or not selection_sizes.get(selectors[-1].id):
            return branch
        last = selectors[-1]
        random_draw = Node(last.id, RandomFeatures(k=selection_sizes[last.id]))
        retained = (node for node in branch if node is last or not is_selector(node))
        return (random_draw if node is last else node for node in retained)

    nodes = select_scoring_nodes(rewrite_protocol(leak_free.nodes, replace_selectors))
    return None if nodes == leak_free.nodes else replace(leak_free, nodes=nodes)
