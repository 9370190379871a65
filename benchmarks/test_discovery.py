"""A discovery stage on 218 samples x 20,000 genes, against DESeq2 and caret.

The stage is TMM, log-CPM and DESeq2, once; then, on 250 genes, five learners tuned over caret's
default grids by 10 x 10-fold cross-validation on each of four splits. On both sides the learners'
time is EXTRAPOLATED: one split of the mean size and one repeat are timed, and multiplied by 40.
R takes about two minutes.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.peers import measure_cpu_seconds, measure_r_seconds
from restudy.data.cohorts.dataframes import build_cohort_from_frames
from restudy.engine.dataset.study_data import StudyData
from restudy.engine.evaluation import EvaluationRequest, evaluate_protocol
from restudy.engine.result_cache import ResultCache
from restudy.spec.loader import parse_study
from tests.helpers.simulated_counts import simulate_counts

EXTRAPOLATION_FACTOR = 4 * 10
SPEC = """
id: discovery
paper: {title: A discovery stage}
cohorts: {cohort: {private: It is generated.}}
protocols:
  member: [{tune: {folds: 10, steps: [$learner]}}, {top_important: {k: 100}}]
analyses:
  genes:
    cohort: cohort
    steps: [{log_cpm: {prior_count: 1}}, {deseq2: {fdr: 1, top: 250}}, standardize]
  learners:
    cohort: cohort
    grid:
      learner:
        forest:
          random_forest:
            trees: 500
            max_features: {try: [2, middle, all]}
            split_rule: {try: [gini, extratrees]}
        boosting: {gradient_boosting: {trees: {try: [50, 100, 150]}, depth: {try: [1, 2, 3]}}}
        svm: {svm: {kernel: linear, standardize: true}}
        net: {nnet: {size: {try: [1, 3, 5]}, decay: {try: [0, 0.1, 0.0001]}}}
        knn: {knn: {k: {try: [5, 7, 9]}}}
    steps: [upsample, {split: {test: 0.25}}, {use: member}]
"""
R_GENES = """
cpm(calcNormFactors(DGEList(x)), log = TRUE, prior.count = 1)
results(DESeq(DESeqDataSetFromMatrix(x, data.frame(g = factor(y)), ~g)))
"""
R_LEARNERS = """
set.seed(1)
rows <- upSample(data.frame(x), factor(y, labels = c("no", "yes")))
rows <- rows[createDataPartition(rows$Class, p = 0.75, list = FALSE), ]
control <- trainControl("cv", 10, classProbs = TRUE, summaryFunction = twoClassSummary)
rank <- function(method, ...) varImp(train(
  rows[names(rows) != "Class"], rows$Class, method, metric = "ROC", trControl = control, ...
))
rank("ranger", importance = "impurity", num.threads = 1)
rank("gbm", verbose = FALSE)
rank("svmLinear")
rank("nnet", trace = FALSE)
rank("knn")
"""


def prepare_evaluation(analysis_prefix, values, labels, scale):
    """Return a function that evaluates each analysis whose name starts with `analysis_prefix`."""
    table = pd.DataFrame(values).rename(index="s{:03}".format, columns="g{}".format)
    cohort = build_cohort_from_frames("cohort", table, pd.Series(labels, table.index))
    study_data = StudyData({"cohort": replace(cohort, scale=scale)})
    requests = [
        EvaluationRequest(analysis.steps, analysis.cohorts)
        for name, analysis in parse_study(SPEC).analyses.items()
        if name.startswith(analysis_prefix)
    ]
    return lambda: [
        evaluate_protocol(request, 0, study_data, ResultCache()) for request in requests
    ]


def extrapolate_seconds(name, selection_seconds, repeat_seconds):
    """Print and return the CPU seconds of the full discovery stage."""
    total_seconds = selection_seconds + EXTRAPOLATION_FACTOR * repeat_seconds
    print(
        f"\n{name}: genes {selection_seconds:.3g}, one repeat {repeat_seconds:.3g}, "
        f"extrapolated {total_seconds:.0f} s"
    )
    return total_seconds


def test_discovery_against_deseq2_and_caret(benchmark):
    counts, labels = simulate_counts(218, 20_000)
    # Flip some labels: if one gene separated the classes, every tree would be a stump.
    labels = labels ^ (np.random.default_rng(0).random(len(labels)) < 0.2)
    select_genes = prepare_evaluation("genes", counts, labels, "counts")
    gene_indices = [int(name[1:]) for name in select_genes()[0].selected_features]
    log_cpm = np.log2(1e6 * (counts[:, gene_indices] + 1) / counts.sum(axis=1, keepdims=True))
    tune_learners = prepare_evaluation("learners", log_cpm, labels, "log2")
    assert [len(result.selected_features) for result in tune_learners()] == [100] * 5

    seconds = extrapolate_seconds(
        "restudy",
        measure_cpu_seconds(select_genes, 1),
        benchmark.pedantic(measure_cpu_seconds, (tune_learners, 1), rounds=1),
    )
    learner_packages = ["caret", "ranger", "gbm", "kernlab", "nnet", "e1071", "dplyr"]
    r_seconds = extrapolate_seconds(
        "R",
        measure_r_seconds(
            R_GENES, packages=["edgeR", "DESeq2"], round_count=1, x=counts.T, y=labels
        ),
        measure_r_seconds(
            R_LEARNERS, packages=learner_packages, round_count=1, x=log_cpm, y=labels
        ),
    )
    speedup = r_seconds / seconds
    benchmark.extra_info.update(
        ours=seconds, peers={"DESeq2 and caret": r_seconds}, ratio=speedup, extrapolated=True
    )
    print(f"{benchmark.name}: {speedup:.1f}x")
