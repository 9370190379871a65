"""Finds the columns and features that no model may read: the outcome, and what follows it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from restudy.core.cell_values import to_comparison_key
from restudy.data.cohorts.cohort import SampleMetadata
from restudy.data.tables.outcome_columns import find_after_outcome_keys, find_outcome_keys
from restudy.spec.schema.cohort_spec import CohortSpec
from restudy.steps.protocol import Node, Protocol, walk_nodes

_APPLIED_ROLES = ("transform", "annotate", "model", "calibrate")
"""The roles whose columns are read for each scored sample, and not only in the fit."""
_OUTCOME_REASON = "holds the outcome or one of its inputs, so it is unknown for a new patient."
_AFTER_OUTCOME_REASON = "is known only after treatment, so it cannot help to choose one."


@dataclass(frozen=True, eq=False)
class IllegitimateInputs:
    """The outcome columns and `after_outcome` names of one cohort, in any spelling."""

    spec: CohortSpec
    metadata: SampleMetadata | None
    """None if the data are not loaded, which leaves undeclared recodings of the target unknown."""

    def is_outcome_column(self, name: str) -> bool:
        """Return whether the characteristic `name` holds the outcome."""
        if self.metadata:
            return self.metadata.is_outcome_column(name)
        return to_comparison_key(name) in find_outcome_keys(self.spec)

    def describe_column(self, name: str) -> str:
        """Return why a scored sample's characteristic `name` may not be read, or else ""."""
        if self.is_outcome_column(name):
            return f"'{name}' {_OUTCOME_REASON}"
        is_after_outcome = to_comparison_key(name) in self._after_outcome_keys
        return f"'{name}' {_AFTER_OUTCOME_REASON}" if is_after_outcome else ""

    def describe_features(self, features: Iterable[str]) -> dict[str, str]:
        """Return, for each of `features` that a model may not read, the reason."""
        outcome_features = {
            feature
            for feature, column in self.list_column_features().items()
            if self.is_outcome_column(column)
        }
        if not outcome_features and not self._after_outcome_keys:
            return {}
        messages = {}
        for feature in features:
            names = list(_generate_feature_names(feature))
            if not outcome_features.isdisjoint(names):
                messages[feature] = f"'{feature}' {_OUTCOME_REASON}"
            elif not self._after_outcome_keys.isdisjoint(map(to_comparison_key, names)):
                messages[feature] = f"'{feature}' {_AFTER_OUTCOME_REASON}"
        return messages

    def list_column_features(self) -> dict[str, str]:
        """Return the characteristic behind each GROUP:COLUMN that the spec's `groups` create."""
        groups = self.spec.table.groups if self.spec.table else {}
        return {
            f"{group_name}:{column}": column
            for group_name, group in groups.items()
            for column in (*(() if group.features else group.columns), *group.one_hot)
        }

    @cached_property
    def _after_outcome_keys(self) -> set[str]:
        return find_after_outcome_keys(self.spec)


def find_column_readers(nodes: Protocol) -> dict[str, list[Node]]:
    """Return, by characteristic, the nodes at any depth that read it for each scored sample."""
    readers: dict[str, list[Node]] = {}
    created_columns = set()
    for node in walk_nodes(nodes):
        if node.tags.role in _APPLIED_ROLES:
            for column in node.step_columns:
                if column not in created_columns:
                    readers.setdefault(column, []).append(node)
        if node.tags.role == "annotate":
            created_columns.add(node.short_id)
    return readers


def can_exclude_column(node: Node, column: str) -> bool:
    """Return whether a protocol still predicts, without `column`, once `node` excludes it."""
    step = node.step.exclude_columns({column})
    if step is None:
        # The candidates that a search makes of this node would be lost with it.
        return not node.tags.predicts and set(node.step_columns) == set(node.step.columns())
    return column not in node.with_step(step).step_columns


def _generate_feature_names(feature: str) -> Iterator[str]:
    """Yield every prefix of GROUP:COLUMN=VALUE that ends at ":" or "=", with and without GROUP."""
    for name in filter(None, (feature, feature.partition(":")[2])):
        yield name
        yield from (name[:index] for index, char in enumerate(name) if char in ":=")
