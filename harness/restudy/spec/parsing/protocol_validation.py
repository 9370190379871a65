"""The rules that must hold between the steps of a protocol."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import cast

from restudy.core.target import describe_targets
from restudy.errors import SpecError, suggest_name
from restudy.spec.schema.file_specs import ReferenceSpec
from restudy.spec.study import Analysis
from restudy.steps.base import GENE_INFO
from restudy.steps.composite.base import CompositeStep, contains_model
from restudy.steps.composite.splitters import Split
from restudy.steps.protocol import (
    ALL,
    CV,
    EXTERNAL,
    OUT_OF_FOLD,
    TEST,
    TRAIN,
    Node,
    Protocol,
    walk_nodes,
)


def validate_protocol(analysis: Analysis, references: Mapping[str, ReferenceSpec]) -> None:
    """Raise SpecError, naming the step and its line, if the analysis's steps cannot run."""
    id_counts = Counter(node.id for node in walk_nodes(analysis.steps))
    for node in walk_nodes(analysis.steps):
        if id_counts[node.id] > 1 or node.id in (TRAIN, TEST, CV, ALL, *analysis.external):
            with _locate_errors(node):
                raise SpecError("its id is taken by another step or a partition. Give it another.")
    reference_kinds = {name: reference.kind for name, reference in references.items()}
    validator = _ProtocolValidator(analysis, {GENE_INFO: GENE_INFO, **reference_kinds})
    validator.validate_nodes(analysis.steps, (TRAIN,))


@contextmanager
def _locate_errors(node: Node) -> Iterator[None]:
    try:
        yield
    except SpecError as error:
        raise SpecError(f"line {node.line}: in {node.id}: {error}") from None


@dataclass
class _ProtocolValidator:
    analysis: Analysis
    reference_kinds: Mapping[str, str]

    def validate_nodes(
        self,
        nodes: Protocol,
        partition_names: tuple[str, ...],
        parents: tuple[CompositeStep, ...] = (),
    ) -> None:
        for index, node in enumerate(nodes):
            with _locate_errors(node):
                self._validate_options(node, partition_names)
                self._validate_target(node, parents)
                if node.tags.requires_model and not contains_model(nodes[:index]):
                    raise SpecError("it needs a model before it.")
                if node.tags.holdout:
                    partition_names = _add_holdout(node, partition_names, is_nested=bool(parents))
            if isinstance(node.step, CompositeStep):
                for branch in node.branches.values():
                    self.validate_nodes(branch, partition_names, (*parents, node.step))
                with _locate_errors(node):
                    node.step.validate_node(node, (*partition_names, *self.analysis.external))

    def _validate_target(self, node: Node, parents: tuple[CompositeStep, ...]) -> None:
        # A description or a search's candidate may fail without ending the run.
        may_fail = node.tags.role == "describe" or any(p.allows_search_spaces for p in parents)
        if not may_fail and self.analysis.target_kind not in node.tags.targets:
            raise SpecError(
                f"it needs {describe_targets(node.tags.targets)}, and the outcome of the cohort "
                f"'{self.analysis.cohort}' has {self.analysis.target_kind.description}. Use "
                "another step, or change the cohort's `outcome`."
            )

    def _validate_options(self, node: Node, partition_names: tuple[str, ...]) -> None:
        external = self.analysis.external
        valid_names = [*partition_names, ALL, *([EXTERNAL] if external else []), *external]
        if node.tags.role == "calibrate" and len(node.fit_on) == 1:
            valid_names.append(OUT_OF_FOLD)
        for name in node.fit_on:
            if name not in valid_names:
                hint = suggest_name(name, valid_names)
                raise SpecError(f"there is no partition '{name}' here. {hint}")
        if node.fit_on and not node.tags.accepts_fit_on:
            raise SpecError("it takes no `fit_on`: its position in the list decides its rows.")
        if node.chosen_on not in ("", *self.analysis.cohorts):
            hint = suggest_name(node.chosen_on, self.analysis.cohorts)
            raise SpecError(f"`chosen_on` names no cohort of this analysis. {hint}")
        describes_samples = node.tags.role == "describe" and not node.tags.requires_model
        if (node.subgroup or node.features == "all") and not describes_samples:
            raise SpecError("only a step that describes takes `subgroup` or `features`.")
        for name in node.step.references():
            if name not in self.reference_kinds:
                hint = suggest_name(name, self.reference_kinds)
                raise SpecError(f"unknown reference '{name}'. {hint}")
        for name, expected_kind in node.step.get_reference_kinds().items():
            if (kind := self.reference_kinds[name]) != expected_kind:
                raise SpecError(
                    f"expected a reference of kind {expected_kind}, got '{name}' of kind {kind}. "
                    "Name another reference, or correct its `kind`."
                )


def _add_holdout(node: Node, partition_names: tuple[str, ...], is_nested: bool) -> tuple[str, ...]:
    """Return the partitions that exist after the splitter `node`."""
    if is_nested:
        if node.tags.holdout == CV or cast(Split, node.step).averages_splits:
            raise SpecError("inside a composite step, use one split, or several with `keep: best`.")
        return partition_names
    if CV in partition_names or node.tags.holdout in partition_names:
        raise SpecError("a protocol has one `split` and, after it, one `cross_validate`.")
    return (*partition_names, node.tags.holdout)
