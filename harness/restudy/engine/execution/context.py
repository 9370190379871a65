"""The input that stays constant during one run of a protocol."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from restudy.cache.keys import compute_key
from restudy.core.metrics.registry import get_metric
from restudy.core.prediction import PREDICTION_COLUMNS, Prediction
from restudy.core.target import OUTCOME_COLUMN, Target
from restudy.data.genes.reference_files import ReferenceFile
from restudy.engine.dataset.analysis_dataset import AnalysisDataset
from restudy.engine.result_cache import ResultCache
from restudy.engine.state.partition import Partition
from restudy.errors import StepError
from restudy.stats.arrays import Ints, Texts
from restudy.steps.protocol import Node, wrap_step_errors


@dataclass(frozen=True, eq=False)
class RunContext:
    """The dataset, the seed and the settings of one run."""

    dataset: AnalysisDataset
    seed: int = 0
    cache: ResultCache = field(default_factory=ResultCache)
    references: Mapping[str, ReferenceFile] = field(default_factory=dict)
    selection_sizes: Mapping[str, int] = field(default_factory=dict)
    """By step id, the number of features to select, whatever the step's thresholds give."""
    links_duplicates: bool = False
    """Whether steps treat the duplicates that the audit detected as one patient."""
    cross_validates: bool = True
    """Whether `cross_validate` runs its folds."""
    is_dry_run: bool = False
    """Pass the rows through the protocol, and fit nothing."""
    rebalances_folds: bool = False
    """Whether outer folds whose predictions are pooled train on equal counts of each stratum."""
    rebalanced_step_ids: set[str] = field(default_factory=set)
    """The splitters whose folds were rebalanced, which the run adds."""

    @property
    def patients(self) -> Ints:
        """Each sample's patient, as far as the steps know."""
        return self.dataset.patients if self.links_duplicates else self.dataset.declared_patients

    def get_target(self, partition: Partition) -> Target:
        """Return the target of each row."""
        return self.dataset.target.take(partition.sample_indices)

    def get_prediction(self, partition: Partition) -> Prediction:
        """Return the latest model's prediction for each row."""
        if partition.predictions is None:
            raise StepError("the rows have no predictions. Add a model step before it.")
        return self.dataset.target.create_prediction(partition.predictions.get_values())

    def get_column(
        self, name: str, partition: Partition, allow_target: bool, follows_outcome: bool = False
    ) -> Texts:
        """Return a created column, the outcome, a prediction column or a characteristic.

        If `follows_outcome`, a characteristic is reassigned with the target.
        """
        if name in partition.columns:
            return partition.columns[name].get_values()
        if name == OUTCOME_COLUMN:
            if not allow_target:
                raise StepError("it cannot read the outcome, which is unknown for a new patient.")
            return self.get_target(partition).to_texts()
        if name in PREDICTION_COLUMNS and partition.predictions:
            return self.get_prediction(partition).to_column(name)
        return self.dataset.get_column(name, partition.sample_indices, follows_outcome)

    def score_partition(self, node: Node, metric_name: str, partition: Partition) -> float:
        """Return a metric of the rows' predictions, for the step `node` to choose by."""
        with wrap_step_errors(node):
            metric = get_metric(metric_name, self.dataset.target.kind)
            target, prediction = self.get_target(partition), self.get_prediction(partition)
            return float(metric.compute(target, prediction)[0])

    def compute_row_key(self, partition: Partition) -> str:
        """Return a key for the identity, the outcome and the patient of each row."""
        return compute_key(
            partition.sample_indices,
            partition.copy_indices,
            self.get_target(partition).values,
            self.dataset.get_outcome_indices(partition.sample_indices),
            self.patients[partition.sample_indices],
        )

    def compute_partition_key(self, partition: Partition) -> str:
        """Return a key for everything about these rows that a nested step could read."""
        matrices = (partition.matrix, partition.counts, partition.predictions)
        return compute_key(
            self.dataset.key,
            [matrix and matrix.key for matrix in matrices],
            {name: column.key for name, column in partition.columns.items()},
            self.compute_row_key(partition),
        )
