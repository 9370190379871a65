"""Gradient-boosted trees."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, cast

from pydantic import Field

from restudy.errors import StepError
from restudy.stats.arrays import Floats
from restudy.steps.base import Context, FittedModel, Model, Samples
from restudy.steps.models.random_forest import MAX_TREE_COUNT

if TYPE_CHECKING:
    from restudy.stats.kernels.tree_arrays import TreeEnsemble


@dataclass(frozen=True, eq=False)
class FittedBoosting(FittedModel):
    """Adds the leaf values of the trees to the initial logits."""

    initial_logits: Floats
    """Shape (outputs,); two classes have one output."""
    trees: TreeEnsemble
    """One tree per round and output, in the order of the rounds."""
    feature_count: int

    def apply(self, samples: Samples) -> Floats:
        from restudy.stats.learners.classifier_utilities import convert_logits_to_probabilities

        logits = self.initial_logits + self.trees.sum_leaf_values(samples.values)
        return convert_logits_to_probabilities(logits)

    def importances(self) -> Floats:
        return self.trees.compute_importances(self.feature_count)

    def narrowed(self, step: Model) -> FittedBoosting:
        tree_count = cast(GradientBoosting, step).trees * len(self.initial_logits)
        return replace(self, trees=self.trees.take_first_trees(tree_count))


class GradientBoosting(Model):
    """Stochastic gradient boosting, with the settings and relative influence of R's gbm."""

    name = "gradient_boosting"
    served = ("trees",)
    departure = (
        "Boosted trees are fitted by restudy's own code. Its scores have the distribution of R's "
        "gbm, but no seed draws the same subsamples as gbm."
    )

    trees: int = Field(default=100, ge=1, le=MAX_TREE_COUNT)
    """The number of boosting rounds. caret tries 50, 100 and 150."""
    depth: int = Field(default=1, ge=1)
    """The number of splits in each tree: gbm's interaction.depth. caret tries 1, 2 and 3."""
    shrinkage: float = Field(default=0.1, gt=0, le=1)
    """The learning rate."""
    min_samples_leaf: int = Field(default=10, ge=1)
    """The minimum number of samples in a leaf: gbm's n.minobsinnode."""
    bag_fraction: float = Field(default=0.5, gt=0, le=1)
    """The fraction of samples drawn, without replacement, for each round."""

    @property
    def random(self) -> bool:
        return self.bag_fraction < 1

    def fit(self, samples: Samples, context: Context) -> FittedBoosting:
        from restudy.stats.learners.boosted_trees import fit_boosted_trees
        from restudy.stats.learners.classifier_utilities import (
            binarize_labels,
            sort_rows_canonically,
        )

        values, labels = sort_rows_canonically(samples.values, samples.labels)
        bag_size = int(self.bag_fraction * len(labels))
        if bag_size < 2 * self.min_samples_leaf:
            raise StepError(
                f"a split needs {2 * self.min_samples_leaf} samples, and each round draws "
                f"{bag_size} of {len(labels)}. Lower `min_samples_leaf`, or raise `bag_fraction`."
            )
        initial_logits, trees = fit_boosted_trees(
            values,
            binarize_labels(labels, len(samples.classes)),
            round_count=self.trees,
            max_split_count=self.depth,
            shrinkage=self.shrinkage,
            min_samples_leaf=self.min_samples_leaf,
            bag_size=bag_size,
            rng=context.rng(),
        )
        return FittedBoosting(initial_logits, trees, values.shape[1])
