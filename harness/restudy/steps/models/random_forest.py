"""Ensembles of trees fitted on bootstrap samples."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, cast

from pydantic import Field, field_validator

from restudy.stats.arrays import Floats
from restudy.steps.base import Context, FittedModel, Model, Samples

if TYPE_CHECKING:
    from restudy.stats.kernels.tree_arrays import TreeEnsemble

MAX_TREE_COUNT = 100_000
MIN_LOG_GRID_FEATURE_COUNT = 500
"""From this many features, caret spaces its grid of `max_features` logarithmically."""


class RandomForest(Model):
    """A random forest of Gini trees, with scikit-learn's settings and impurity importance."""

    name = "random_forest"
    served = ("trees",)
    effort_floors: ClassVar = {"trees": 100}
    departure = (
        "Forests are fitted by restudy's own code. Its scores have the distribution of "
        "scikit-learn's, but no seed gives the same trees as scikit-learn, ranger or randomForest."
    )

    trees: int = Field(default=100, ge=1, le=MAX_TREE_COUNT)
    """The number of trees. scikit-learn uses 100; ranger and randomForest use 500."""
    max_features: Literal["sqrt", "log2", "middle", "all"] | Annotated[float, Field(gt=0)] = "sqrt"
    """Features tried per split: a rule, a count or a fraction. caret tries 2, middle and all."""
    max_depth: int | None = Field(default=None, ge=1)
    """The maximum number of splits from root to leaf; no limit by default."""
    min_samples_split: int = Field(default=2, ge=2)
    """The minimum number of samples in a node that is split."""
    min_samples_leaf: int = Field(default=1, ge=1)
    """The minimum number of samples in a leaf."""
    split_rule: Literal["gini", "extratrees"] = "gini"
    """Try every threshold of a feature, or one threshold at random."""

    @field_validator("max_features")
    @classmethod
    def _validate_max_features(cls, value: str | float) -> str | float:
        if not isinstance(value, str) and value > 1 and value % 1:
            raise ValueError(f"expected an integer or a fraction below 1, got {value}")
        return value

    @property
    def random(self) -> bool:
        return True

    def resolve_max_features(self, feature_count: int) -> int:
        """Return the number of features tried per split, from 1 to `feature_count`."""
        match self.max_features:
            case "sqrt":
                count = math.sqrt(feature_count)
            case "log2":
                count = math.log2(feature_count)
            case "middle" if feature_count >= MIN_LOG_GRID_FEATURE_COUNT:
                count = math.sqrt(2 * feature_count)
            case "middle":
                count = (2 + feature_count) / 2
            case "all":
                count = feature_count
            case number:
                count = number * feature_count if number < 1 else number
        return min(max(int(count), 1), feature_count)

    def fit(self, samples: Samples, context: Context) -> FittedForest:
        from restudy.stats.learners.forest_builder import TreeParameters, fit_forest

        sample_count, feature_count = samples.values.shape
        parameters = TreeParameters(
            self.resolve_max_features(feature_count),
            min(self.max_depth or sample_count, sample_count),
            min(self.min_samples_split, sample_count + 1),
            min(self.min_samples_leaf, sample_count),
            self.split_rule == "extratrees",
        )
        class_count = len(samples.classes)
        trees = fit_forest(
            samples.values, samples.labels, class_count, self.trees, parameters, context.seed
        )
        return FittedForest(trees, feature_count)


class Bagging(Model):
    """Bagged decision trees: a forest that tries every feature at every split."""

    name = "bagging"
    served = ("trees",)
    effort_floors: ClassVar = RandomForest.effort_floors
    departure = RandomForest.departure

    trees: int = Field(default=10, ge=1, le=MAX_TREE_COUNT)
    """The number of trees. scikit-learn uses 10; caret's treebag uses 25."""
    max_depth: int | None = Field(default=None, ge=1)
    """The maximum number of splits from root to leaf; no limit by default."""

    @property
    def random(self) -> bool:
        return True

    def fit(self, samples: Samples, context: Context) -> FittedForest:
        forest = RandomForest(trees=self.trees, max_depth=self.max_depth, max_features="all")
        return forest.fit(samples, context)


@dataclass(frozen=True, eq=False)
class FittedForest(FittedModel):
    """Averages the class proportions of the leaves that a sample reaches."""

    trees: TreeEnsemble
    feature_count: int

    def apply(self, samples: Samples) -> Floats:
        votes = self.trees.sum_leaf_values(samples.values)
        probabilities: Floats = votes / votes.sum(axis=1, keepdims=True)
        return probabilities

    def importances(self) -> Floats:
        return self.trees.compute_importances(self.feature_count)

    def narrowed(self, step: Model) -> FittedForest:
        tree_count = cast("RandomForest | Bagging", step).trees
        return FittedForest(self.trees.take_first_trees(tree_count), self.feature_count)
