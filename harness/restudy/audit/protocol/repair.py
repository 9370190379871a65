"""The repair of each kind of leak, as a rewrite of the protocol.

Any subset of an analysis's leaks can be repaired, and the others then stay as they were. The ids
of the steps that a repair adds determine their seeds, so changing one changes results.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import dropwhile

from restudy.audit.leaks import Leak
from restudy.core.reference import ResultReference
from restudy.steps.composite.splitters import PATIENT, CrossValidate, Split, Splitter
from restudy.steps.preprocessing.resampling import Match
from restudy.steps.preprocessing.shared_patients import DropShared
from restudy.steps.protocol import (
    ALL,
    CV,
    EXTERNAL,
    OUT_OF_FOLD,
    TEST,
    TRAIN,
    Node,
    Protocol,
    rewrite_protocol,
    walk_nodes,
)
from restudy.steps.selection.named_features import DropFeatures

_ADDED_FOLD_COUNT = 5


@dataclass(frozen=True)
class ProtocolVariant:
    """A protocol that the audit evaluates: as published, with repairs, or a baseline."""

    nodes: Protocol
    external: tuple[str, ...] = ()
    """The names of the external cohorts."""
    scores_cross_validation: bool = False
    """Whether the partition `cv` is scored."""
    links_duplicates: bool = False
    """Whether steps treat the duplicates that the audit detected as one patient."""
    partition_replacements: Mapping[str, str] = field(default_factory=dict)
    """For each published partition that included training patients, the holdout to score."""

    def resolve_partition(self, partition: str) -> str:
        """Return the partition that this variant scores for the published `partition`."""
        return self.partition_replacements.get(partition, partition)

    def resolve_score(self, score: ResultReference) -> ResultReference:
        """Return the score of this variant that corresponds to the published `score`."""
        return score.with_partition(self.resolve_partition(score.partition))


def apply_repairs(variant: ProtocolVariant, leaks: Collection[Leak]) -> ProtocolVariant:
    """Return `variant` with `leaks` repaired, and with its other leaks preserved."""

    def get_sources(*routes: str) -> list[str]:
        return [leak.step for leak in leaks if leak.route in routes]

    has_splitter = any(node.tags.holdout for node in variant.nodes)
    if get_sources("scoring"):
        variant = _score_on_holdout(variant)
    nodes = _repair_fits(variant, set(get_sources("fit", "apply")))
    duplicate_sources = set(get_sources("patient"))
    nodes = _repair_duplicates(nodes, duplicate_sources, variant.external)
    if duplicate_sources or (get_sources("scoring") and not has_splitter):
        # Inner folds that separate a patient would select the candidate that memorizes patients.
        nodes = tuple(map(_group_inner_folds, nodes))
    nodes = _exclude_columns(nodes, set(get_sources("column")))
    nodes = _exclude_features(nodes, get_sources("feature"))
    nodes = _match_on_confounders(nodes, get_sources("confounder"))
    links_duplicates = variant.links_duplicates or bool(duplicate_sources)
    return replace(variant, nodes=nodes, links_duplicates=links_duplicates)


def find_final_model_index(nodes: Protocol) -> int:
    """Return the index of the first model after the last model-based selector, or else the last."""
    selector_index = max((i for i, node in enumerate(nodes) if node.tags.ranks_by_model), default=0)
    model_indices = [index for index, node in enumerate(nodes) if node.tags.predicts]
    return next((index for index in model_indices if index >= selector_index), model_indices[-1])


def find_unrepairable_calibrators(nodes: Protocol) -> set[str]:
    """Return the ids of the calibrators that cannot be refitted, and that a repair drops.

    They follow a stack whose folds separate copies of a row, so every training score is optimistic.
    """

    def has_separating_stack(node: Node) -> bool:
        return any(
            nested.tags.stacks_predictions and nested.tags.separates_patients
            for nested in walk_nodes([node])
        )

    after_copying = dropwhile(lambda node: not node.tags.copies_rows, nodes)
    after_stack = dropwhile(lambda node: not has_separating_stack(node), after_copying)
    return {node.id for node in after_stack if node.tags.role == "calibrate"}


def _find_splitter_index(nodes: Protocol, holdout: str) -> int | None:
    return next((index for index, node in enumerate(nodes) if node.tags.holdout == holdout), None)


def _score_on_holdout(variant: ProtocolVariant) -> ProtocolVariant:
    """Score a holdout instead of the training patients, adding folds if the protocol has none."""
    nodes = variant.nodes
    if _find_splitter_index(nodes, TEST) is not None:
        holdout = TEST
    elif _find_splitter_index(nodes, CV) is not None:
        holdout = CV
    else:
        # Cross-validation does not change the model that scores an external cohort.
        splitter_type = CrossValidate if variant.external else Split
        splitter = Node(
            splitter_type.name, splitter_type(folds=_ADDED_FOLD_COUNT, together=PATIENT)
        )
        model_index = find_final_model_index(nodes)
        nodes = (*nodes[:model_index], splitter, *nodes[model_index:])
        holdout = splitter.tags.holdout
    return replace(
        variant,
        nodes=nodes,
        partition_replacements=dict.fromkeys((TRAIN, TEST, ALL), holdout),
        scores_cross_validation=variant.scores_cross_validation or holdout == CV,
    )


def _repair_fits(variant: ProtocolVariant, repaired_step_ids: Set[str]) -> Protocol:
    """Make each of `repaired_step_ids` run after the splits, and fit on training rows only."""
    dropped_step_ids = repaired_step_ids & find_unrepairable_calibrators(variant.nodes)
    nodes = tuple(node for node in variant.nodes if node.id not in dropped_step_ids)
    nodes = _group_copies_in_later_folds(nodes, repaired_step_ids)
    nodes = _move_split_before_steps(nodes, TEST, repaired_step_ids, (ALL,))
    if variant.scores_cross_validation:
        nodes = _move_split_before_steps(nodes, CV, repaired_step_ids, (TRAIN, CV))

    def keep_correction(node: Node) -> Node:
        adapted = node.step.adapt_to_unseen_groups()
        if adapted and node.id in repaired_step_ids and _may_lose_groups(node, variant):
            return node.with_step(adapted)
        return node

    nodes = rewrite_protocol(nodes, partial(map, keep_correction))
    return rewrite_protocol(nodes, partial(_fit_on_training_rows, repaired_step_ids))


def _may_lose_groups(node: Node, variant: ProtocolVariant) -> bool:
    """Return whether the groups that a fit of `node` on `train` lacks are those it had before.

    They are not if the published fit left the external cohorts out, and so uncorrected, unless a
    split also holds out whole groups.
    """
    group_columns = {n.step.together for n in variant.nodes if isinstance(n.step, Splitter)}
    return (
        not variant.external
        or not {EXTERNAL, *variant.external}.isdisjoint(node.fit_on)
        or not group_columns.isdisjoint(node.step_columns)
    )


def _keep_patients_together(node: Node) -> Node:
    return node.with_step(node.step.keep_patients_together())


def _group_inner_folds(node: Node) -> Node:
    """Group by patient the folds of `node` and of its nested steps, unless it is an outer split."""
    if node.tags.role == "split":
        return node
    return rewrite_protocol((node,), partial(map, _keep_patients_together))[0]


def _group_copies_in_later_folds(nodes: Protocol, repaired_step_ids: Set[str]) -> Protocol:
    """Group by patient the inner folds of every step after a repaired step that copies rows.

    Otherwise the copies that no longer cross the outer split would cross those folds.
    """
    copier_index = next(
        (
            index
            for index, node in enumerate(nodes)
            if node.id in repaired_step_ids and node.tags.copies_rows
        ),
        len(nodes),
    )

    return (*nodes[:copier_index], *map(_group_inner_folds, nodes[copier_index:]))


def _move_split_before_steps(
    nodes: Protocol, holdout: str, repaired_step_ids: Set[str], original_fit_on: tuple[str, ...]
) -> Protocol:
    """Move the splitter of `holdout` before the first node in `repaired_step_ids`.

    Other splitters and unrepaired resamplers stay before it. The other unrepaired nodes that end
    up after it are fitted on `original_fit_on` instead of `train`, which preserves their leak.
    """
    splitter_index = _find_splitter_index(nodes, holdout)
    if splitter_index is None:
        return nodes
    repaired_indices = [
        index
        for index, node in enumerate(nodes[:splitter_index])
        if node.id in repaired_step_ids and node.tags.role != "split"
    ]
    if not repaired_indices:
        return nodes

    def stays_before_split(node: Node) -> bool:
        role = node.tags.role
        return role == "split" or (role == "resample" and node.id not in repaired_step_ids)

    start_index = repaired_indices[0]
    crossed = nodes[start_index:splitter_index]
    before_split, after_split = [], []
    for index, node in enumerate(crossed):
        if stays_before_split(node):
            before_split.append(node)
        elif node.id in repaired_step_ids or not node.tags.learns:
            after_split.append(node)
        else:
            preceded_copies = any(map(stays_before_split, crossed[index:]))
            after_split.append(_preserve_fit_rows(node, original_fit_on, preceded_copies))
    return (
        *nodes[:start_index],
        *before_split,
        nodes[splitter_index],
        *after_split,
        *nodes[splitter_index + 1 :],
    )


def _preserve_fit_rows(node: Node, original_fit_on: tuple[str, ...], without_copies: bool) -> Node:
    """Return `node` fitted on the rows that it had before a split was moved in front of it."""
    # Out-of-fold scores exist for training rows only, so they cannot preserve the leak.
    partitions = (TRAIN,) if node.fit_on in ((), (OUT_OF_FOLD,)) else node.fit_on
    fit_on: list[str] = []
    for partition in partitions:
        fit_on += original_fit_on if partition == TRAIN else [partition]
    return replace(node, fit_on=tuple(fit_on), without_copies=node.without_copies or without_copies)


def _fit_on_training_rows(repaired_step_ids: Set[str], nodes: Protocol) -> Iterator[Node]:
    """Reset `fit_on` of the repaired nodes. A model's calibrator gets its out-of-fold scores."""
    for previous, node in zip((None, *nodes), nodes, strict=False):
        if node.id not in repaired_step_ids:
            yield node
            continue
        follows_model = previous and previous.tags.predicts and previous.tags.role != "calibrate"
        fit_on = (OUT_OF_FOLD,) if node.tags.role == "calibrate" and follows_model else ()
        yield replace(node, step=node.step.repair_leak(), fit_on=fit_on)


def _repair_duplicates(nodes: Protocol, sources: Set[str], external: Sequence[str]) -> Protocol:
    """`sources` are the splitters and external cohorts that separate a patient's samples."""
    nodes = tuple(_keep_patients_together(node) if node.id in sources else node for node in nodes)
    if sources.isdisjoint(external):
        return nodes
    # They are dropped from training, so that all variants score the same external patients.
    return (Node("without_shared_patients", DropShared()), *nodes)


def _exclude_columns(nodes: Protocol, column_names: Set[str]) -> Protocol:
    """Remove these predictor columns from every step, and each step left without input."""

    def rewrite_branch(branch: Protocol) -> Iterator[Node]:
        for node in branch:
            if (step := node.step.exclude_columns(column_names)) is not None:
                yield node.with_step(step)

    return rewrite_protocol(nodes, rewrite_branch)


def _exclude_features(nodes: Protocol, feature_names: Sequence[str]) -> Protocol:
    """Drop these features before any step learns or transforms, and from later steps' settings."""
    if not feature_names:
        return nodes

    def rewrite_branch(branch: Protocol) -> Iterator[Node]:
        return (node.with_step(node.step.exclude_features({*feature_names})) for node in branch)

    # Earlier steps may select the features by name, and would fail without them.
    # A transform may rename them, or combine them with others.
    drop_index = next(
        (i for i, node in enumerate(nodes) if node.tags.learns or node.tags.role == "transform"), 0
    )
    drop_node = Node("without_giveaways", DropFeatures(names=tuple(feature_names)))
    later_nodes = rewrite_protocol(nodes[drop_index:], rewrite_branch)
    return (*nodes[:drop_index], drop_node, *later_nodes)


def _match_on_confounders(nodes: Protocol, column_names: Sequence[str]) -> Protocol:
    """Add a `match` per column after the last split, so that the scored patients do not change."""
    insertion_index = max(
        (index + 1 for index, node in enumerate(nodes) if node.tags.role == "split"), default=0
    )
    match_nodes = (
        Node(f"matched_{number}", Match(column=column))
        for number, column in enumerate(column_names, start=1)
    )
    return (*nodes[:insertion_index], *match_nodes, *nodes[insertion_index:])
