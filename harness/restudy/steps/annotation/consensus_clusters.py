"""Consensus clusters of samples, as a column."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from restudy.errors import StepError
from restudy.exhibits import Plot, PlotSeries
from restudy.results import Value
from restudy.stats.arrays import Floats, Ints, Texts
from restudy.steps.base import Annotator, Context, FittedAnnotator, Learned, Samples
from restudy.steps.descriptive.sample_clusters import (
    Distance,
    Linkage,
    format_cluster_names,
    validate_clustering_size,
)

MIN_CLUSTER_COUNT = 2


class ConsensusClusters(Annotator):
    """Creates a column of the clusters that recur when subsamples are clustered.

    Clusters are named 1, 2, ... from the largest down. A sample that the fit did not see joins the
    nearest centroid. Reports `k`, `best_k`, `size.CLUSTER`, `area.K` and `pac.K`.
    """

    name = "consensus_clusters"
    effort_floors: ClassVar[Mapping[str, int]] = {"resamples": 100}

    k: int | None = Field(None, ge=MIN_CLUSTER_COUNT, le=20)
    """The number of clusters; by default `best_k`, which `rule` chooses."""
    max_k: int = Field(6, ge=MIN_CLUSTER_COUNT, le=20)
    """`rule` chooses from 2 up to this many clusters."""
    rule: Literal["area", "pac"] = "area"
    """`area`: the largest k that adds `min_gain` to the area under the consensus CDF of k - 1.
    `pac`: the k with the fewest pairs whose consensus is between 0.1 and 0.9."""
    min_gain: float = Field(0.1, gt=0, le=1)
    """The minimum relative gain in area from one more cluster."""
    resamples: int = Field(1000, ge=1, le=100_000)
    """The number of subsamples that are clustered."""
    share: float = Field(0.8, gt=0, le=1)
    """The fraction of samples in each subsample."""
    distance: Distance = "pearson"
    """`pearson` is 1 minus the correlation between two samples."""
    linkage: Linkage = "average"
    """Used for each subsample and for the consensus."""

    @property
    def random(self) -> bool:
        return True

    def fit(self, samples: Samples, context: Context) -> FittedClusters:
        from restudy.stats.learners import hierarchical_clustering as clustering

        cluster_counts = np.arange(MIN_CLUSTER_COUNT, max(self.max_k, self.k or 0) + 1)
        sample_count, matrix_count = len(samples.values), 2 * len(cluster_counts) + 2
        validate_clustering_size(sample_count, len(samples.features), matrix_count)
        subsamples = self._draw_subsamples(sample_count, cluster_counts[-1], context.rng())
        # A canonical order, so that the subsamples do not depend on the order of rows.
        row_hashes = clustering.hash_rows(samples.values)
        order = sorted(range(sample_count), key=row_hashes.__getitem__)
        values = samples.values[order]
        distances = clustering.compute_distances(values, values, self.distance)
        matrices = clustering.compute_consensus_matrices(
            distances, subsamples, cluster_counts, self.linkage
        )

        areas = np.array([clustering.compute_cdf_area(matrix) for matrix in matrices])
        pac_scores = np.array([clustering.compute_pac_score(matrix) for matrix in matrices])
        best_k = self._choose_cluster_count(areas[: self.max_k - 1], pac_scores[: self.max_k - 1])
        k = self.k or best_k
        tree = clustering.compute_linkage(1 - matrices[k - MIN_CLUSTER_COUNT], self.linkage)
        clusters = clustering.assign_clusters_by_size(tree, k)

        reported: dict[str, Value] = {"k": k, "best_k": best_k}
        for index, size in enumerate(np.bincount(clusters)):
            reported[f"size.{index + 1}"] = int(size)
        for count, area, pac_score in zip(cluster_counts, areas, pac_scores, strict=True):
            reported |= {f"area.{count}": float(area), f"pac.{count}": float(pac_score)}
        return FittedClusters(
            cluster_by_row_hash={
                row_hashes[row]: int(cluster) for row, cluster in zip(order, clusters, strict=True)
            },
            centroids=np.array([values[clusters == cluster].mean(axis=0) for cluster in range(k)]),
            distance=self.distance,
            report=Learned(reported, [_build_cdf_plot(cluster_counts, matrices)]),
        )

    def _draw_subsamples(
        self, sample_count: int, max_cluster_count: int, rng: np.random.Generator
    ) -> Ints:
        """Return the sorted row indices of each subsample, shape (resamples, subsample size)."""
        subsample_size = int(self.share * sample_count)
        if subsample_size < max_cluster_count:
            raise StepError(
                f"{max_cluster_count} clusters need as many samples in a subsample, which has "
                f"{subsample_size}. Lower `max_k` and `k`, or raise `share`."
            )
        row_indices = np.tile(np.arange(sample_count), (self.resamples, 1))
        return np.sort(rng.permuted(row_indices, axis=1)[:, :subsample_size])

    def _choose_cluster_count(self, areas: Floats, pac_scores: Floats) -> int:
        if self.rule == "pac":
            # Merging two stable clusters can be stable too, so a tie goes to the larger k.
            is_eligible = pac_scores == pac_scores.min()
        else:
            is_eligible = np.r_[True, areas[1:] >= areas[:-1] * (1 + self.min_gain)]
        return MIN_CLUSTER_COUNT + int(np.flatnonzero(is_eligible)[-1])


@dataclass(frozen=True, eq=False)
class FittedClusters(FittedAnnotator):
    """Gives a fitted sample its cluster, and any other the first of the nearest centroids."""

    cluster_by_row_hash: Mapping[bytes, int]
    centroids: Floats
    """Shape (clusters, features)."""
    distance: str
    report: Learned

    def apply(self, samples: Samples) -> Texts:
        from restudy.stats.learners.hierarchical_clustering import compute_distances, hash_rows

        row_hashes = hash_rows(samples.values)
        clusters = np.array([self.cluster_by_row_hash.get(key, -1) for key in row_hashes])
        if len(new_rows := np.flatnonzero(clusters < 0)):
            distances = compute_distances(samples.values[new_rows], self.centroids, self.distance)
            clusters[new_rows] = distances.argmin(axis=1)
        return format_cluster_names(clusters)

    def learned(self) -> Learned:
        return self.report


def _build_cdf_plot(cluster_counts: Ints, consensus_matrices: Floats) -> Plot:
    from restudy.stats.learners.hierarchical_clustering import compute_consensus_cdf

    grid = np.linspace(0, 1, 51).round(2)
    curves = []
    for count, matrix in zip(cluster_counts, consensus_matrices, strict=True):
        fractions = compute_consensus_cdf(matrix, grid).round(3)
        curves.append(PlotSeries(name=f"k = {count}", x=grid.tolist(), y=fractions.tolist()))
    return Plot(
        title="Consensus CDF", x_label="consensus", y_label="fraction of pairs", series=curves
    )
