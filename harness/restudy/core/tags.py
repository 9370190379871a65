"""What the engine, the spec's rules and the audit know about a step."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from restudy.core.target import TargetKind
from restudy.results import LeakKind

type Role = Literal[
    "transform",
    "select",
    "annotate",
    "resample",
    "split",
    "model",
    "calibrate",
    "describe",
    "block",
]


@dataclass(frozen=True, kw_only=True)
class OutcomeStatistic:
    """What the audit knows about a reported number that measures association with the outcome."""

    direction: Literal["higher", "lower"] | None = None
    """Which values show a stronger association. None if both extremes do."""
    scale: Literal["linear", "log"] = "linear"
    """The scale on which its values are averaged; `log` for a ratio."""
    is_count: bool = False
    """Unless set, the audit skips an integer under this key."""
    reads_predictions: bool = True
    """If false, the preceding model's predictions do not enter it, even if the step reads them."""
    metric: str = ""
    """The metric's name, if it is a score by which the step chooses."""
    scored_on: str = ""
    """With `metric`: a partition, or `cv` or `all` for the step's own folds."""
    is_best: bool = False
    """With `metric`: it is the best of the alternatives that the step compared."""


P_VALUE = OutcomeStatistic(direction="lower")
RATIO = OutcomeStatistic(scale="log")
EFFECT_SIZE = OutcomeStatistic()
STANDARD_STATISTICS: Mapping[str, OutcomeStatistic] = {
    pattern: statistic
    for names, statistic in (
        (("p", "fdr"), P_VALUE),
        (("hazard_ratio", "hazard_ratio_low", "hazard_ratio_high", "odds_ratio"), RATIO),
        (("log2_fold_change", "z"), EFFECT_SIZE),
        (("auc", "chi_squared"), OutcomeStatistic(direction="higher")),
    )
    for name in names
    for pattern in (name, f"{name}.*")
}
"""By key pattern, the statistics that are recognized in any step that reads the outcome."""


@dataclass(frozen=True, kw_only=True)
class StepTags:
    """The properties of a step with its settings, as `Step.get_tags` returns them."""

    role: Role
    leak: LeakKind
    """The kind of finding if it is fitted on scored patients."""
    targets: frozenset[TargetKind]
    """The kinds of target that it suits."""
    learns: bool
    """Its fit receives rows, and not only feature names."""
    uses_labels: bool
    """Its fit receives the target."""
    random: bool
    """Its result depends on the seed."""
    runs_once: bool = False
    """It is slow enough to run on one seed at the default effort."""
    transductive: bool = False
    """The samples that it is applied to together influence each other's output."""
    predicts: bool = False
    """It leaves predictions in every partition."""
    requires_model: bool = False
    """It reads the model before it, or that model's predictions."""
    accepts_fit_on: bool = True
    """A spec may name the partitions that it is fitted on."""
    holdout: str = ""
    """The partition that it holds out from the later steps: `test` or `cv`."""
    reads_holdout: bool = False
    """Its own settings give it rows from outside the training partition."""
    separates_patients: bool = False
    """Its folds can put the rows of one patient on both sides."""
    stacks_predictions: bool = False
    """It replaces the training features by out-of-fold predictions."""
    copies_rows: bool = False
    """It adds training rows that derive from existing ones."""
    selects_by_name: bool = False
    """The feature names alone determine which features it keeps."""
    columns_are_features: bool = False
    """It turns the columns that it reads into features."""
    matches_columns: bool = False
    """It resamples until the target is independent of the columns that it reads."""
    reads_features: bool = True
    """Its result depends on the feature values, and not only on the columns that it reads."""
    reads_training_rows: bool = False
    """A Describer that also receives the training partition, as `Context.training`."""
    reads_censored_rows: bool = False
    """A Describer of columns alone that also receives the samples which a `horizon` excluded."""
    groups_by_columns: bool = False
    """It reads the target only if one of its columns holds the outcome."""

    @property
    def ranks_by_model(self) -> bool:
        """Whether it selects features by the importances of the model before it."""
        return self.role == "select" and self.requires_model
