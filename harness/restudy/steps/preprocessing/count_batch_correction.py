"""Batch correction of RNA-seq counts."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from restudy.errors import StepError
from restudy.stats.arrays import Floats, Ints, Texts
from restudy.stats.expression.count_test_result import argsort_rows_by_group
from restudy.steps.base import Context, FittedTransform, Learned, Samples
from restudy.steps.counts import compute_library_sizes, get_count_matrix, validate_integer_counts
from restudy.steps.preprocessing.batch_correction import BatchCorrection
from restudy.steps.selection.count_tests import INMOOSE_REQUIREMENT

if TYPE_CHECKING:
    from restudy.stats.expression.combat_seq import NegativeBinomialModel


class CombatSeq(BatchCorrection):
    """Removes batch effects from counts with ComBat-seq, and returns counts (needs inmoose).

    Put it before any selection, since it computes library sizes from the genes that it receives.
    Genes with no reads in some batch stay unchanged.
    """

    name = "combat_seq"
    required_packages = INMOOSE_REQUIREMENT
    scales = ("counts",)
    accepts_missing = False
    departure = (
        "ComBat-seq has no separate fit and apply in sva. Here each batch's means and dispersions "
        "are learned with inmoose, without covariates, and each sample is then adjusted alone."
    )

    def output_scale(self, scale: str) -> str:
        return "counts"

    def fit(self, samples: Samples, context: Context) -> FittedCombatSeq:
        self.check_required_packages()
        from restudy.stats.expression.combat_seq import pool_batch_models

        rows_by_batch = self.group_rows_by_batch(samples)
        if singletons := [name for name, rows in rows_by_batch.items() if len(rows) < 2]:
            raise StepError(
                f"it needs two samples in each batch, and '{singletons[0]}' has one. "
                "Drop that sample, or merge its batch with another."
            )
        counts_by_batch = {name: samples.values[rows] for name, rows in rows_by_batch.items()}
        has_reads = [counts.any(axis=0) for counts in counts_by_batch.values()]
        gene_indices = np.flatnonzero(np.all(has_reads, axis=0))
        batch_models = {
            name: _fit_validated_model(counts[:, gene_indices])
            for name, counts in counts_by_batch.items()
        }
        batch_sizes = [len(rows) for rows in rows_by_batch.values()]
        pooled_model = pool_batch_models(list(batch_models.values()), batch_sizes)
        return FittedCombatSeq(samples.features, self, gene_indices, batch_models, pooled_model)

    def group_rows_by_batch(self, samples: Samples) -> dict[str, Ints]:
        """Return each batch's row indices, in an order that depends only on the counts."""
        counts, _ = get_count_matrix(samples)
        validate_integer_counts(counts)
        batch_names, batch_indices = self.encode_batches(samples)
        rows = argsort_rows_by_group(counts, batch_indices)
        return {name: rows[batch_indices[rows] == index] for index, name in enumerate(batch_names)}


@dataclass(frozen=True, eq=False)
class FittedCombatSeq(FittedTransform):
    """Maps counts, by quantile, from their batch's distribution to the pooled distribution."""

    features: Texts
    step: CombatSeq
    gene_indices: Ints
    """The genes that are adjusted: those with reads in every fitted batch."""
    batch_models: dict[str, NegativeBinomialModel]
    pooled_model: NegativeBinomialModel

    def apply(self, samples: Samples) -> Floats:
        from restudy.stats.expression.combat_seq import NegativeBinomialModel, match_quantiles

        adjusted, pooled_model = samples.values.copy(), self.pooled_model
        for name, rows in self.step.group_rows_by_batch(samples).items():
            cells = np.ix_(rows, self.gene_indices)
            if name in self.batch_models:
                batch_model = self.batch_models[name]
                adjusted[cells] = match_quantiles(adjusted[cells], batch_model, pooled_model)
            elif self.step.unseen == "estimate" and len(rows) > 1:
                has_reads = adjusted[cells].any(axis=0)
                cells = np.ix_(rows, self.gene_indices[has_reads])
                pooled_subset = NegativeBinomialModel(
                    pooled_model.log_proportions[has_reads], pooled_model.dispersions[has_reads]
                )
                batch_model = _fit_validated_model(adjusted[cells])
                adjusted[cells] = match_quantiles(adjusted[cells], batch_model, pooled_subset)
        return adjusted

    def learned(self) -> Learned:
        unadjusted_count = len(self.features) - len(self.gene_indices)
        return Learned({"batches": len(self.batch_models), "unadjusted_genes": unadjusted_count})


def _fit_validated_model(counts: Floats) -> NegativeBinomialModel:
    from restudy.stats.expression.combat_seq import fit_batch_model

    compute_library_sizes(counts)  # Raises for a sample without reads.
    return fit_batch_model(counts)
