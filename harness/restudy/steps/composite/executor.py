"""The interface through which a composite step runs its branches.

The engine implements it and records the lineage of every call. A composite step never receives
the target: it learns of it only through its branches and the scorer of `run_search`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence

from restudy.core.metrics.base import Metric
from restudy.core.prediction import Prediction
from restudy.stats.arrays import Floats, Ints, Texts
from restudy.steps.base import Learned
from restudy.steps.protocol import Node, Protocol

type CandidateScorer = Callable[[Protocol], float]
"""Returns a protocol's mean score, NaN if undefined. Raises StepExecutionError if a step fails."""


class BranchResult(ABC):
    """One branch after it has run on the composite step's input."""

    @property
    @abstractmethod
    def features(self) -> Texts:
        """The features at the end of the branch."""

    @property
    @abstractmethod
    def ranking(self) -> Texts:
        """The features that the last selection ranked, best first; without one, `features`."""

    @property
    @abstractmethod
    def resolved_protocol(self) -> Protocol:
        """The branch with each search replaced by the candidate that it chose."""

    @abstractmethod
    def get_prediction(self, partition_name: str) -> Prediction:
        """Return the branch's prediction for the rows of a partition that it ran on."""


class NestedExecutor(ABC):
    """Runs protocols on one composite step's input, and receives that step's output."""

    node: Node
    """The composite step, with its branches."""

    @property
    @abstractmethod
    def seed(self) -> int:
        """The run's seed."""

    @property
    @abstractmethod
    def is_dry_run(self) -> bool:
        """Whether nothing is fitted, so that only the rows passed to each step matter."""

    @property
    @abstractmethod
    def features(self) -> Texts:
        """The input features."""

    @property
    @abstractmethod
    def row_counts(self) -> Mapping[str, int]:
        """The number of input rows in each partition, by name."""

    @abstractmethod
    def execute_branch(
        self, label: str, row_indices: Mapping[str, Ints] | None = None
    ) -> BranchResult:
        """Run the branch `label` on every input row, or on `row_indices` of each partition."""

    @abstractmethod
    def predict_out_of_fold(self, nodes: Protocol) -> Prediction:
        """Predict each training row with `nodes` fitted on the other folds.

        The composite step must also subclass FoldSplitter, whose settings define the folds.
        """

    @abstractmethod
    def run_search[T](
        self, scored_on: str, metric: Metric, search: Callable[[CandidateScorer], T]
    ) -> T:
        """Call `search` with a scorer for the rows that `scored_on` names.

        `cv` and `all` require that the step also subclasses FoldSplitter. A step that scores on
        rows outside the training partition must set the tag `reads_holdout`. The result may come
        from the cache, so it must consist of JSON types and arrays.
        """

    @abstractmethod
    def continue_with(self, nodes: Protocol) -> None:
        """Run `nodes` on the input, and make their result the output."""

    @abstractmethod
    def select_features(self, ranking: Ints, count: int) -> None:
        """Output the first `count` input features of `ranking`."""

    @abstractmethod
    def replace_features(
        self,
        feature_names: Sequence[str],
        training_values: Floats,
        combine: Callable[[Sequence[Prediction]], Floats],
    ) -> None:
        """Output new features: outside training, `combine` of the executed branches' predictions.

        The step's `apply_branches` must give the same values for new samples.
        """

    @abstractmethod
    def set_prediction(
        self, partition_name: str, values: Floats, columns: Mapping[str, Texts]
    ) -> None:
        """Output one partition's prediction, (rows, outputs), and new columns for it.

        The step's `apply_branches` must give the same values for new samples.
        """

    @abstractmethod
    def set_report(self, build_report: Callable[[], Learned]) -> None:
        """Give the step's report, which is built only if something reads it."""
