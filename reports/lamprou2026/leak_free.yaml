# Derived by restudy: each analysis, with every repairable leak repaired.
id: lamprou2026-leak-free
paper: {title: 'Leak-free protocol of: Ensemble Machine Learning on Bulk RNA-Seq Identifies 17-Gene Signature Predicting Neoadjuvant Chemotherapy Response in Breast Cancer'}
seeds: 40
cohorts:
  discovery:
    patient: {column: title, after: ':'}
    geo:
    - {series: GSE163882, counts: ncbi}
    outcome:
      column: response to nac
      positive: [pCR]
      negative: [RD]
  validation:
    patient: {column: patient id}
    geo:
    - series: GSE240671
      supplement: {file: GSE240671_raw_count_all_libraries.csv.gz}
    derive:
      subtype:
        cases:
          TNBC:
          - molecular category:
              is: [TNBC]
          HER2:
          - molecular category:
              contains: [HER2+]
          luminal:
          - molecular category:
              contains: [Luminal]
    outcome:
      column: rcb category
      positive: [no residual disease]
      negative: [extensive residual disease]
    subgroups:
      pcr:
        rcb category:
          is: [no residual disease]
      rd:
        rcb category:
          is: [extensive residual disease]
    batches: [timing biopsies, sequencing batch]
  hatzis-discovery:
    geo:
    - {series: GSE25055}
    stand_in: true
    outcome:
      column: pathologic_response_pcr_rd
      positive: [pCR]
      negative: [RD]
  hatzis-validation:
    geo:
    - {series: GSE25065}
    stand_in: true
    outcome:
      column: pathologic_response_pcr_rd
      positive: [pCR]
      negative: [RD]
  tcga:
    patient: {column: patient}
    table:
      version: HTSeq counts of 90 tumour and normal pairs of TCGA-BRCA
      licence: TCGA open-access data
      instructions: Export gene counts and clinical data of TCGA-BRCA from the GDC portal, with the columns patient, sample_type and er_status_by_ihc.
      samples:
        file: [tcga-brca/samples.tsv]
      features:
        file: [tcga-brca/counts.tsv.gz]
    stand_in: true
    keep:
      sample_type:
        is: [Primary Tumor]
    outcome:
      column: er_status_by_ihc
      positive: [Negative]
      negative: [Positive]
analyses:
  stack:
    cohort: discovery
    external: [validation]
    steps:
    - split: {test: 0.2}
    - filter_counts: {min_cpm: 1.0, min_fraction: 0.1}
    - log_cpm: {prior_count: 1.0}
    - shared_features
    - combat: {batch: cohort, unseen: estimate}
    - deseq2: {fdr: 0.05, min_log2_fold_change: 1.0}
    - upsample
    - intersect:
        id: consensus
        members:
          forest:
          - split:
              metric: auc
              together: patient
              test: [0.4, 0.3, 0.2, 0.1]
              keep: best
              id: best_forest
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 10
              steps:
              - random_forest:
                  trees: 500
                  max_features:
                    try: ['2', middle, all]
                  split_rule:
                    try: [gini, extratrees]
          - top_important: {k: 100}
          boosting:
          - split:
              metric: auc
              together: patient
              test: [0.4, 0.3, 0.2, 0.1]
              keep: best
              id: best_boosting
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 10
              steps:
              - gradient_boosting:
                  trees:
                    try: ['50', '100', '150']
                  depth:
                    try: ['1', '2', '3']
          - top_important: {k: 100}
          svm:
          - split:
              metric: auc
              together: patient
              test: [0.4, 0.3, 0.2, 0.1]
              keep: best
              id: best_svm
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 10
              steps:
              - svm: {kernel: linear, standardize: true, importance: auc}
          - top_important: {k: 100}
          net:
          - split:
              metric: auc
              together: patient
              test: [0.4, 0.3, 0.2, 0.1]
              keep: best
              id: best_net
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 10
              steps:
              - nnet:
                  size:
                    try: ['1', '3', '5']
                  decay:
                    try: ['0', '0.1', '0.0001']
          - top_important: {k: 100}
          knn:
          - split:
              metric: auc
              together: patient
              test: [0.4, 0.3, 0.2, 0.1]
              keep: best
              id: best_knn
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 10
              steps:
              - knn:
                  k:
                    try: ['5', '7', '9']
          - top_important: {k: 100}
    - stack:
        together: patient
        folds: 10
        tune_once: true
        members:
          forest:
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 10
              steps:
              - random_forest:
                  trees: 500
                  max_features:
                    try: ['2', middle, all]
                  split_rule:
                    try: [gini, extratrees]
          boosting:
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 10
              steps:
              - gradient_boosting:
                  trees:
                    try: ['50', '100', '150']
                  depth:
                    try: ['1', '2', '3']
          svm:
          - svm: {kernel: linear, standardize: true, importance: auc}
          net:
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 10
              steps:
              - nnet:
                  size:
                    try: ['1', '3', '5']
                  decay:
                    try: ['0', '0.1', '0.0001']
          knn:
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 10
              steps:
              - knn:
                  k:
                    try: ['5', '7', '9']
    - tune:
        together: patient
        folds: 10
        steps:
        - elastic_net:
            alpha:
              try: ['0.1', '0.55', '1']
            path_position:
              try: ['0.25', '0.5', '0.75']
  stack-delong:
    cohort: discovery
    external: [validation]
    steps:
    - split: {test: 0.2, keep: mean}
    - filter_counts: {min_cpm: 1.0, min_fraction: 0.1}
    - log_cpm: {prior_count: 1.0}
    - shared_features
    - combat: {batch: cohort, unseen: estimate}
    - deseq2: {fdr: 0.05, min_log2_fold_change: 1.0}
    - upsample
    - intersect:
        id: consensus
        members:
          forest:
          - split:
              metric: auc
              together: patient
              test: [0.4, 0.3, 0.2, 0.1]
              keep: best
              id: best_forest
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 10
              steps:
              - random_forest:
                  trees: 500
                  max_features:
                    try: ['2', middle, all]
                  split_rule:
                    try: [gini, extratrees]
          - top_important: {k: 100}
          boosting:
          - split:
              metric: auc
              together: patient
              test: [0.4, 0.3, 0.2, 0.1]
              keep: best
              id: best_boosting
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 10
              steps:
              - gradient_boosting:
                  trees:
                    try: ['50', '100', '150']
                  depth:
                    try: ['1', '2', '3']
          - top_important: {k: 100}
          svm:
          - split:
              metric: auc
              together: patient
              test: [0.4, 0.3, 0.2, 0.1]
              keep: best
              id: best_svm
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 10
              steps:
              - svm: {kernel: linear, standardize: true, importance: auc}
          - top_important: {k: 100}
          net:
          - split:
              metric: auc
              together: patient
              test: [0.4, 0.3, 0.2, 0.1]
              keep: best
              id: best_net
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 10
              steps:
              - nnet:
                  size:
                    try: ['1', '3', '5']
                  decay:
                    try: ['0', '0.1', '0.0001']
          - top_important: {k: 100}
          knn:
          - split:
              metric: auc
              together: patient
              test: [0.4, 0.3, 0.2, 0.1]
              keep: best
              id: best_knn
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 10
              steps:
              - knn:
                  k:
                    try: ['5', '7', '9']
          - top_important: {k: 100}
    - stack:
        together: patient
        folds: 10
        tune_once: true
        members:
          forest:
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 10
              steps:
              - random_forest:
                  trees: 500
                  max_features:
                    try: ['2', middle, all]
                  split_rule:
                    try: [gini, extratrees]
          boosting:
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 10
              steps:
              - gradient_boosting:
                  trees:
                    try: ['50', '100', '150']
                  depth:
                    try: ['1', '2', '3']
          svm:
          - svm: {kernel: linear, standardize: true, importance: auc}
          net:
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 10
              steps:
              - nnet:
                  size:
                    try: ['1', '3', '5']
                  decay:
                    try: ['0', '0.1', '0.0001']
          knn:
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 10
              steps:
              - knn:
                  k:
                    try: ['5', '7', '9']
    - tune:
        together: patient
        folds: 10
        steps:
        - elastic_net:
            alpha:
              try: ['0.1', '0.55', '1']
            path_position:
              try: ['0.25', '0.5', '0.75']
    - delong:
        fit_on: [test]
  calibrated:
    cohort: discovery
    external: [validation]
    steps:
    - split: {test: 0.2}
    - filter_counts: {min_cpm: 1.0, min_fraction: 0.1}
    - log_cpm: {prior_count: 1.0}
    - shared_features
    - combat: {batch: cohort, unseen: estimate}
    - deseq2: {fdr: 0.05, min_log2_fold_change: 1.0}
    - upsample
    - intersect:
        id: consensus
        members:
          forest:
          - split:
              metric: auc
              together: patient
              test: [0.4, 0.3, 0.2, 0.1]
              keep: best
              id: best_forest
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 10
              steps:
              - random_forest:
                  trees: 500
                  max_features:
                    try: ['2', middle, all]
                  split_rule:
                    try: [gini, extratrees]
          - top_important: {k: 100}
          boosting:
          - split:
              metric: auc
              together: patient
              test: [0.4, 0.3, 0.2, 0.1]
              keep: best
              id: best_boosting
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 10
              steps:
              - gradient_boosting:
                  trees:
                    try: ['50', '100', '150']
                  depth:
                    try: ['1', '2', '3']
          - top_important: {k: 100}
          svm:
          - split:
              metric: auc
              together: patient
              test: [0.4, 0.3, 0.2, 0.1]
              keep: best
              id: best_svm
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 10
              steps:
              - svm: {kernel: linear, standardize: true, importance: auc}
          - top_important: {k: 100}
          net:
          - split:
              metric: auc
              together: patient
              test: [0.4, 0.3, 0.2, 0.1]
              keep: best
              id: best_net
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 10
              steps:
              - nnet:
                  size:
                    try: ['1', '3', '5']
                  decay:
                    try: ['0', '0.1', '0.0001']
          - top_important: {k: 100}
          knn:
          - split:
              metric: auc
              together: patient
              test: [0.4, 0.3, 0.2, 0.1]
              keep: best
              id: best_knn
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 10
              steps:
              - knn:
                  k:
                    try: ['5', '7', '9']
          - top_important: {k: 100}
    - stack:
        together: patient
        folds: 10
        tune_once: true
        members:
          forest:
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 10
              steps:
              - random_forest:
                  trees: 500
                  max_features:
                    try: ['2', middle, all]
                  split_rule:
                    try: [gini, extratrees]
          boosting:
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 10
              steps:
              - gradient_boosting:
                  trees:
                    try: ['50', '100', '150']
                  depth:
                    try: ['1', '2', '3']
          svm:
          - svm: {kernel: linear, standardize: true, importance: auc}
          net:
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 10
              steps:
              - nnet:
                  size:
                    try: ['1', '3', '5']
                  decay:
                    try: ['0', '0.1', '0.0001']
          knn:
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 10
              steps:
              - knn:
                  k:
                    try: ['5', '7', '9']
    - tune:
        together: patient
        folds: 10
        steps:
        - elastic_net:
            alpha:
              try: ['0.1', '0.55', '1']
            path_position:
              try: ['0.25', '0.5', '0.75']
  average:
    cohort: discovery
    external: [validation]
    steps:
    - split: {test: 0.2}
    - filter_counts: {min_cpm: 1.0, min_fraction: 0.1}
    - log_cpm: {prior_count: 1.0}
    - shared_features
    - combat: {batch: cohort, unseen: estimate}
    - deseq2: {fdr: 0.05, min_log2_fold_change: 1.0}
    - upsample
    - intersect:
        id: consensus
        members:
          forest:
          - split:
              metric: auc
              together: patient
              test: [0.4, 0.3, 0.2, 0.1]
              keep: best
              id: best_forest
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 10
              steps:
              - random_forest:
                  trees: 500
                  max_features:
                    try: ['2', middle, all]
                  split_rule:
                    try: [gini, extratrees]
          - top_important: {k: 100}
          boosting:
          - split:
              metric: auc
              together: patient
              test: [0.4, 0.3, 0.2, 0.1]
              keep: best
              id: best_boosting
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 10
              steps:
              - gradient_boosting:
                  trees:
                    try: ['50', '100', '150']
                  depth:
                    try: ['1', '2', '3']
          - top_important: {k: 100}
          svm:
          - split:
              metric: auc
              together: patient
              test: [0.4, 0.3, 0.2, 0.1]
              keep: best
              id: best_svm
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 10
              steps:
              - svm: {kernel: linear, standardize: true, importance: auc}
          - top_important: {k: 100}
          net:
          - split:
              metric: auc
              together: patient
              test: [0.4, 0.3, 0.2, 0.1]
              keep: best
              id: best_net
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 10
              steps:
              - nnet:
                  size:
                    try: ['1', '3', '5']
                  decay:
                    try: ['0', '0.1', '0.0001']
          - top_important: {k: 100}
          knn:
          - split:
              metric: auc
              together: patient
              test: [0.4, 0.3, 0.2, 0.1]
              keep: best
              id: best_knn
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 10
              steps:
              - knn:
                  k:
                    try: ['5', '7', '9']
          - top_important: {k: 100}
    - stack:
        together: patient
        folds: 10
        tune_once: true
        members:
          forest:
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 10
              steps:
              - random_forest:
                  trees: 500
                  max_features:
                    try: ['2', middle, all]
                  split_rule:
                    try: [gini, extratrees]
          boosting:
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 10
              steps:
              - gradient_boosting:
                  trees:
                    try: ['50', '100', '150']
                  depth:
                    try: ['1', '2', '3']
          svm:
          - svm: {kernel: linear, standardize: true, importance: auc}
          net:
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 10
              steps:
              - nnet:
                  size:
                    try: ['1', '3', '5']
                  decay:
                    try: ['0', '0.1', '0.0001']
          knn:
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 10
              steps:
              - knn:
                  k:
                    try: ['5', '7', '9']
    - average
  models-forest-60:
    cohort: discovery
    steps:
    - split: {test: 0.4}
    - filter_counts: {min_cpm: 1.0, min_fraction: 0.1}
    - log_cpm: {prior_count: 1.0}
    - deseq2: {fdr: 0.05, min_log2_fold_change: 1.0}
    - upsample
    - tune:
        metric: auc
        together: patient
        repeats: 10
        folds: 10
        steps:
        - random_forest:
            trees: 500
            max_features:
              try: ['2', middle, all]
            split_rule:
              try: [gini, extratrees]
  models-forest-70:
    cohort: discovery
    steps:
    - split: {test: 0.3}
    - filter_counts: {min_cpm: 1.0, min_fraction: 0.1}
    - log_cpm: {prior_count: 1.0}
    - deseq2: {fdr: 0.05, min_log2_fold_change: 1.0}
    - upsample
    - tune:
        metric: auc
        together: patient
        repeats: 10
        folds: 10
        steps:
        - random_forest:
            trees: 500
            max_features:
              try: ['2', middle, all]
            split_rule:
              try: [gini, extratrees]
  models-forest-80:
    cohort: discovery
    steps:
    - split: {test: 0.2}
    - filter_counts: {min_cpm: 1.0, min_fraction: 0.1}
    - log_cpm: {prior_count: 1.0}
    - deseq2: {fdr: 0.05, min_log2_fold_change: 1.0}
    - upsample
    - tune:
        metric: auc
        together: patient
        repeats: 10
        folds: 10
        steps:
        - random_forest:
            trees: 500
            max_features:
              try: ['2', middle, all]
            split_rule:
              try: [gini, extratrees]
  models-forest-90:
    cohort: discovery
    steps:
    - split: {test: 0.1}
    - filter_counts: {min_cpm: 1.0, min_fraction: 0.1}
    - log_cpm: {prior_count: 1.0}
    - deseq2: {fdr: 0.05, min_log2_fold_change: 1.0}
    - upsample
    - tune:
        metric: auc
        together: patient
        repeats: 10
        folds: 10
        steps:
        - random_forest:
            trees: 500
            max_features:
              try: ['2', middle, all]
            split_rule:
              try: [gini, extratrees]
  models-boosting-60:
    cohort: discovery
    steps:
    - split: {test: 0.4}
    - filter_counts: {min_cpm: 1.0, min_fraction: 0.1}
    - log_cpm: {prior_count: 1.0}
    - deseq2: {fdr: 0.05, min_log2_fold_change: 1.0}
    - upsample
    - tune:
        metric: auc
        together: patient
        repeats: 10
        folds: 10
        steps:
        - gradient_boosting:
            trees:
              try: ['50', '100', '150']
            depth:
              try: ['1', '2', '3']
  models-boosting-70:
    cohort: discovery
    steps:
    - split: {test: 0.3}
    - filter_counts: {min_cpm: 1.0, min_fraction: 0.1}
    - log_cpm: {prior_count: 1.0}
    - deseq2: {fdr: 0.05, min_log2_fold_change: 1.0}
    - upsample
    - tune:
        metric: auc
        together: patient
        repeats: 10
        folds: 10
        steps:
        - gradient_boosting:
            trees:
              try: ['50', '100', '150']
            depth:
              try: ['1', '2', '3']
  models-boosting-80:
    cohort: discovery
    steps:
    - split: {test: 0.2}
    - filter_counts: {min_cpm: 1.0, min_fraction: 0.1}
    - log_cpm: {prior_count: 1.0}
    - deseq2: {fdr: 0.05, min_log2_fold_change: 1.0}
    - upsample
    - tune:
        metric: auc
        together: patient
        repeats: 10
        folds: 10
        steps:
        - gradient_boosting:
            trees:
              try: ['50', '100', '150']
            depth:
              try: ['1', '2', '3']
  models-boosting-90:
    cohort: discovery
    steps:
    - split: {test: 0.1}
    - filter_counts: {min_cpm: 1.0, min_fraction: 0.1}
    - log_cpm: {prior_count: 1.0}
    - deseq2: {fdr: 0.05, min_log2_fold_change: 1.0}
    - upsample
    - tune:
        metric: auc
        together: patient
        repeats: 10
        folds: 10
        steps:
        - gradient_boosting:
            trees:
              try: ['50', '100', '150']
            depth:
              try: ['1', '2', '3']
  models-svm-60:
    cohort: discovery
    steps:
    - split: {test: 0.4}
    - filter_counts: {min_cpm: 1.0, min_fraction: 0.1}
    - log_cpm: {prior_count: 1.0}
    - deseq2: {fdr: 0.05, min_log2_fold_change: 1.0}
    - upsample
    - tune:
        metric: auc
        together: patient
        repeats: 10
        folds: 10
        steps:
        - svm: {kernel: linear, standardize: true, importance: auc}
  models-svm-70:
    cohort: discovery
    steps:
    - split: {test: 0.3}
    - filter_counts: {min_cpm: 1.0, min_fraction: 0.1}
    - log_cpm: {prior_count: 1.0}
    - deseq2: {fdr: 0.05, min_log2_fold_change: 1.0}
    - upsample
    - tune:
        metric: auc
        together: patient
        repeats: 10
        folds: 10
        steps:
        - svm: {kernel: linear, standardize: true, importance: auc}
  models-svm-80:
    cohort: discovery
    steps:
    - split: {test: 0.2}
    - filter_counts: {min_cpm: 1.0, min_fraction: 0.1}
    - log_cpm: {prior_count: 1.0}
    - deseq2: {fdr: 0.05, min_log2_fold_change: 1.0}
    - upsample
    - tune:
        metric: auc
        together: patient
        repeats: 10
        folds: 10
        steps:
        - svm: {kernel: linear, standardize: true, importance: auc}
  models-svm-90:
    cohort: discovery
    steps:
    - split: {test: 0.1}
    - filter_counts: {min_cpm: 1.0, min_fraction: 0.1}
    - log_cpm: {prior_count: 1.0}
    - deseq2: {fdr: 0.05, min_log2_fold_change: 1.0}
    - upsample
    - tune:
        metric: auc
        together: patient
        repeats: 10
        folds: 10
        steps:
        - svm: {kernel: linear, standardize: true, importance: auc}
  models-net-60:
    cohort: discovery
    steps:
    - split: {test: 0.4}
    - filter_counts: {min_cpm: 1.0, min_fraction: 0.1}
    - log_cpm: {prior_count: 1.0}
    - deseq2: {fdr: 0.05, min_log2_fold_change: 1.0}
    - upsample
    - tune:
        metric: auc
        together: patient
        repeats: 10
        folds: 10
        steps:
        - nnet:
            size:
              try: ['1', '3', '5']
            decay:
              try: ['0', '0.1', '0.0001']
  models-net-70:
    cohort: discovery
    steps:
    - split: {test: 0.3}
    - filter_counts: {min_cpm: 1.0, min_fraction: 0.1}
    - log_cpm: {prior_count: 1.0}
    - deseq2: {fdr: 0.05, min_log2_fold_change: 1.0}
    - upsample
    - tune:
        metric: auc
        together: patient
        repeats: 10
        folds: 10
        steps:
        - nnet:
            size:
              try: ['1', '3', '5']
            decay:
              try: ['0', '0.1', '0.0001']
  models-net-80:
    cohort: discovery
    steps:
    - split: {test: 0.2}
    - filter_counts: {min_cpm: 1.0, min_fraction: 0.1}
    - log_cpm: {prior_count: 1.0}
    - deseq2: {fdr: 0.05, min_log2_fold_change: 1.0}
    - upsample
    - tune:
        metric: auc
        together: patient
        repeats: 10
        folds: 10
        steps:
        - nnet:
            size:
              try: ['1', '3', '5']
            decay:
              try: ['0', '0.1', '0.0001']
  models-net-90:
    cohort: discovery
    steps:
    - split: {test: 0.1}
    - filter_counts: {min_cpm: 1.0, min_fraction: 0.1}
    - log_cpm: {prior_count: 1.0}
    - deseq2: {fdr: 0.05, min_log2_fold_change: 1.0}
    - upsample
    - tune:
        metric: auc
        together: patient
        repeats: 10
        folds: 10
        steps:
        - nnet:
            size:
              try: ['1', '3', '5']
            decay:
              try: ['0', '0.1', '0.0001']
  models-knn-60:
    cohort: discovery
    steps:
    - split: {test: 0.4}
    - filter_counts: {min_cpm: 1.0, min_fraction: 0.1}
    - log_cpm: {prior_count: 1.0}
    - deseq2: {fdr: 0.05, min_log2_fold_change: 1.0}
    - upsample
    - tune:
        metric: auc
        together: patient
        repeats: 10
        folds: 10
        steps:
        - knn:
            k:
              try: ['5', '7', '9']
  models-knn-70:
    cohort: discovery
    steps:
    - split: {test: 0.3}
    - filter_counts: {min_cpm: 1.0, min_fraction: 0.1}
    - log_cpm: {prior_count: 1.0}
    - deseq2: {fdr: 0.05, min_log2_fold_change: 1.0}
    - upsample
    - tune:
        metric: auc
        together: patient
        repeats: 10
        folds: 10
        steps:
        - knn:
            k:
              try: ['5', '7', '9']
  models-knn-80:
    cohort: discovery
    steps:
    - split: {test: 0.2}
    - filter_counts: {min_cpm: 1.0, min_fraction: 0.1}
    - log_cpm: {prior_count: 1.0}
    - deseq2: {fdr: 0.05, min_log2_fold_change: 1.0}
    - upsample
    - tune:
        metric: auc
        together: patient
        repeats: 10
        folds: 10
        steps:
        - knn:
            k:
              try: ['5', '7', '9']
  models-knn-90:
    cohort: discovery
    steps:
    - split: {test: 0.1}
    - filter_counts: {min_cpm: 1.0, min_fraction: 0.1}
    - log_cpm: {prior_count: 1.0}
    - deseq2: {fdr: 0.05, min_log2_fold_change: 1.0}
    - upsample
    - tune:
        metric: auc
        together: patient
        repeats: 10
        folds: 10
        steps:
        - knn:
            k:
              try: ['5', '7', '9']
  arrays:
    cohort: hatzis-discovery
    external: [hatzis-validation]
    steps:
    - shared_features
    - split: {test: 0.2}
    - combat: {batch: cohort, unseen: estimate}
    - moderated_t: {fdr: 0.05, min_log2_fold_change: 1.0}
    - upsample
    - intersect:
        id: consensus
        members:
          forest:
          - split:
              metric: auc
              together: patient
              test: [0.4, 0.3, 0.2, 0.1]
              keep: best
              id: best_forest
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 3
              steps:
              - random_forest:
                  trees: 500
                  max_features:
                    try: ['2', middle, all]
                  split_rule:
                    try: [gini, extratrees]
          - top_important: {k: 100}
          boosting:
          - split:
              metric: auc
              together: patient
              test: [0.4, 0.3, 0.2, 0.1]
              keep: best
              id: best_boosting
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 3
              steps:
              - gradient_boosting:
                  trees:
                    try: ['50', '100', '150']
                  depth:
                    try: ['1', '2', '3']
          - top_important: {k: 100}
          svm:
          - split:
              metric: auc
              together: patient
              test: [0.4, 0.3, 0.2, 0.1]
              keep: best
              id: best_svm
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 3
              steps:
              - svm: {kernel: linear, standardize: true, importance: auc}
          - top_important: {k: 100}
          net:
          - split:
              metric: auc
              together: patient
              test: [0.4, 0.3, 0.2, 0.1]
              keep: best
              id: best_net
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 3
              steps:
              - nnet:
                  size:
                    try: ['1', '3', '5']
                  decay:
                    try: ['0', '0.1', '0.0001']
          - top_important: {k: 100}
          knn:
          - split:
              metric: auc
              together: patient
              test: [0.4, 0.3, 0.2, 0.1]
              keep: best
              id: best_knn
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 3
              steps:
              - knn:
                  k:
                    try: ['5', '7', '9']
          - top_important: {k: 100}
    - stack:
        together: patient
        folds: 10
        tune_once: true
        members:
          forest:
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 3
              steps:
              - random_forest:
                  trees: 500
                  max_features:
                    try: ['2', middle, all]
                  split_rule:
                    try: [gini, extratrees]
          boosting:
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 3
              steps:
              - gradient_boosting:
                  trees:
                    try: ['50', '100', '150']
                  depth:
                    try: ['1', '2', '3']
          svm:
          - svm: {kernel: linear, standardize: true, importance: auc}
          net:
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 3
              steps:
              - nnet:
                  size:
                    try: ['1', '3', '5']
                  decay:
                    try: ['0', '0.1', '0.0001']
          knn:
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 3
              steps:
              - knn:
                  k:
                    try: ['5', '7', '9']
    - tune:
        together: patient
        folds: 10
        steps:
        - elastic_net:
            alpha:
              try: ['0.1', '0.55', '1']
            path_position:
              try: ['0.25', '0.5', '0.75']
  arrays-delong:
    cohort: hatzis-discovery
    external: [hatzis-validation]
    steps:
    - shared_features
    - split: {test: 0.2, keep: mean}
    - combat: {batch: cohort, unseen: estimate}
    - moderated_t: {fdr: 0.05, min_log2_fold_change: 1.0}
    - upsample
    - intersect:
        id: consensus
        members:
          forest:
          - split:
              metric: auc
              together: patient
              test: [0.4, 0.3, 0.2, 0.1]
              keep: best
              id: best_forest
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 3
              steps:
              - random_forest:
                  trees: 500
                  max_features:
                    try: ['2', middle, all]
                  split_rule:
                    try: [gini, extratrees]
          - top_important: {k: 100}
          boosting:
          - split:
              metric: auc
              together: patient
              test: [0.4, 0.3, 0.2, 0.1]
              keep: best
              id: best_boosting
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 3
              steps:
              - gradient_boosting:
                  trees:
                    try: ['50', '100', '150']
                  depth:
                    try: ['1', '2', '3']
          - top_important: {k: 100}
          svm:
          - split:
              metric: auc
              together: patient
              test: [0.4, 0.3, 0.2, 0.1]
              keep: best
              id: best_svm
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 3
              steps:
              - svm: {kernel: linear, standardize: true, importance: auc}
          - top_important: {k: 100}
          net:
          - split:
              metric: auc
              together: patient
              test: [0.4, 0.3, 0.2, 0.1]
              keep: best
              id: best_net
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 3
              steps:
              - nnet:
                  size:
                    try: ['1', '3', '5']
                  decay:
                    try: ['0', '0.1', '0.0001']
          - top_important: {k: 100}
          knn:
          - split:
              metric: auc
              together: patient
              test: [0.4, 0.3, 0.2, 0.1]
              keep: best
              id: best_knn
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 3
              steps:
              - knn:
                  k:
                    try: ['5', '7', '9']
          - top_important: {k: 100}
    - stack:
        together: patient
        folds: 10
        tune_once: true
        members:
          forest:
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 3
              steps:
              - random_forest:
                  trees: 500
                  max_features:
                    try: ['2', middle, all]
                  split_rule:
                    try: [gini, extratrees]
          boosting:
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 3
              steps:
              - gradient_boosting:
                  trees:
                    try: ['50', '100', '150']
                  depth:
                    try: ['1', '2', '3']
          svm:
          - svm: {kernel: linear, standardize: true, importance: auc}
          net:
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 3
              steps:
              - nnet:
                  size:
                    try: ['1', '3', '5']
                  decay:
                    try: ['0', '0.1', '0.0001']
          knn:
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 3
              steps:
              - knn:
                  k:
                    try: ['5', '7', '9']
    - tune:
        together: patient
        folds: 10
        steps:
        - elastic_net:
            alpha:
              try: ['0.1', '0.55', '1']
            path_position:
              try: ['0.25', '0.5', '0.75']
    - delong:
        fit_on: [test]
  arrays-calibrated:
    cohort: hatzis-discovery
    external: [hatzis-validation]
    steps:
    - shared_features
    - combat: {batch: cohort, unseen: estimate}
    - moderated_t: {fdr: 0.05, min_log2_fold_change: 1.0}
    - upsample
    - intersect:
        id: consensus
        members:
          forest:
          - split:
              metric: auc
              test: [0.4, 0.3, 0.2, 0.1]
              keep: best
              id: best_forest
          - tune:
              metric: auc
              repeats: 10
              folds: 3
              steps:
              - random_forest:
                  trees: 500
                  max_features:
                    try: ['2', middle, all]
                  split_rule:
                    try: [gini, extratrees]
          - top_important: {k: 100}
          boosting:
          - split:
              metric: auc
              test: [0.4, 0.3, 0.2, 0.1]
              keep: best
              id: best_boosting
          - tune:
              metric: auc
              repeats: 10
              folds: 3
              steps:
              - gradient_boosting:
                  trees:
                    try: ['50', '100', '150']
                  depth:
                    try: ['1', '2', '3']
          - top_important: {k: 100}
          svm:
          - split:
              metric: auc
              test: [0.4, 0.3, 0.2, 0.1]
              keep: best
              id: best_svm
          - tune:
              metric: auc
              repeats: 10
              folds: 3
              steps:
              - svm: {kernel: linear, standardize: true, importance: auc}
          - top_important: {k: 100}
          net:
          - split:
              metric: auc
              test: [0.4, 0.3, 0.2, 0.1]
              keep: best
              id: best_net
          - tune:
              metric: auc
              repeats: 10
              folds: 3
              steps:
              - nnet:
                  size:
                    try: ['1', '3', '5']
                  decay:
                    try: ['0', '0.1', '0.0001']
          - top_important: {k: 100}
          knn:
          - split:
              metric: auc
              test: [0.4, 0.3, 0.2, 0.1]
              keep: best
              id: best_knn
          - tune:
              metric: auc
              repeats: 10
              folds: 3
              steps:
              - knn:
                  k:
                    try: ['5', '7', '9']
          - top_important: {k: 100}
    - stack:
        folds: 10
        tune_once: true
        fit_on: [all]
        members:
          forest:
          - tune:
              metric: auc
              repeats: 10
              folds: 3
              steps:
              - random_forest:
                  trees: 500
                  max_features:
                    try: ['2', middle, all]
                  split_rule:
                    try: [gini, extratrees]
          boosting:
          - tune:
              metric: auc
              repeats: 10
              folds: 3
              steps:
              - gradient_boosting:
                  trees:
                    try: ['50', '100', '150']
                  depth:
                    try: ['1', '2', '3']
          svm:
          - svm: {kernel: linear, standardize: true, importance: auc}
          net:
          - tune:
              metric: auc
              repeats: 10
              folds: 3
              steps:
              - nnet:
                  size:
                    try: ['1', '3', '5']
                  decay:
                    try: ['0', '0.1', '0.0001']
          knn:
          - tune:
              metric: auc
              repeats: 10
              folds: 3
              steps:
              - knn:
                  k:
                    try: ['5', '7', '9']
    - tune:
        folds: 10
        steps:
        - elastic_net:
            alpha:
              try: ['0.1', '0.55', '1']
            path_position:
              try: ['0.25', '0.5', '0.75']
  arrays-average:
    cohort: hatzis-discovery
    external: [hatzis-validation]
    steps:
    - shared_features
    - split: {test: 0.2}
    - combat: {batch: cohort, unseen: estimate}
    - moderated_t: {fdr: 0.05, min_log2_fold_change: 1.0}
    - upsample
    - intersect:
        id: consensus
        members:
          forest:
          - split:
              metric: auc
              together: patient
              test: [0.4, 0.3, 0.2, 0.1]
              keep: best
              id: best_forest
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 3
              steps:
              - random_forest:
                  trees: 500
                  max_features:
                    try: ['2', middle, all]
                  split_rule:
                    try: [gini, extratrees]
          - top_important: {k: 100}
          boosting:
          - split:
              metric: auc
              together: patient
              test: [0.4, 0.3, 0.2, 0.1]
              keep: best
              id: best_boosting
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 3
              steps:
              - gradient_boosting:
                  trees:
                    try: ['50', '100', '150']
                  depth:
                    try: ['1', '2', '3']
          - top_important: {k: 100}
          svm:
          - split:
              metric: auc
              together: patient
              test: [0.4, 0.3, 0.2, 0.1]
              keep: best
              id: best_svm
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 3
              steps:
              - svm: {kernel: linear, standardize: true, importance: auc}
          - top_important: {k: 100}
          net:
          - split:
              metric: auc
              together: patient
              test: [0.4, 0.3, 0.2, 0.1]
              keep: best
              id: best_net
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 3
              steps:
              - nnet:
                  size:
                    try: ['1', '3', '5']
                  decay:
                    try: ['0', '0.1', '0.0001']
          - top_important: {k: 100}
          knn:
          - split:
              metric: auc
              together: patient
              test: [0.4, 0.3, 0.2, 0.1]
              keep: best
              id: best_knn
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 3
              steps:
              - knn:
                  k:
                    try: ['5', '7', '9']
          - top_important: {k: 100}
    - stack:
        together: patient
        folds: 10
        tune_once: true
        members:
          forest:
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 3
              steps:
              - random_forest:
                  trees: 500
                  max_features:
                    try: ['2', middle, all]
                  split_rule:
                    try: [gini, extratrees]
          boosting:
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 3
              steps:
              - gradient_boosting:
                  trees:
                    try: ['50', '100', '150']
                  depth:
                    try: ['1', '2', '3']
          svm:
          - svm: {kernel: linear, standardize: true, importance: auc}
          net:
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 3
              steps:
              - nnet:
                  size:
                    try: ['1', '3', '5']
                  decay:
                    try: ['0', '0.1', '0.0001']
          knn:
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 3
              steps:
              - knn:
                  k:
                    try: ['5', '7', '9']
    - average
  counts:
    cohort: tcga
    steps:
    - split: {test: 0.2}
    - filter_counts: {min_cpm: 1.0, min_fraction: 0.1}
    - log_cpm: {prior_count: 1.0}
    - deseq2: {fdr: 0.05, min_log2_fold_change: 1.0, top: 250}
    - upsample
    - intersect:
        id: consensus
        members:
          forest:
          - split:
              metric: auc
              together: patient
              test: [0.4, 0.3, 0.2, 0.1]
              keep: best
              id: best_forest
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 10
              steps:
              - random_forest:
                  trees: 500
                  max_features:
                    try: ['2', middle, all]
                  split_rule:
                    try: [gini, extratrees]
          - top_important: {k: 100}
          boosting:
          - split:
              metric: auc
              together: patient
              test: [0.4, 0.3, 0.2, 0.1]
              keep: best
              id: best_boosting
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 10
              steps:
              - gradient_boosting:
                  trees:
                    try: ['50', '100', '150']
                  depth:
                    try: ['1', '2', '3']
          - top_important: {k: 100}
          svm:
          - split:
              metric: auc
              together: patient
              test: [0.4, 0.3, 0.2, 0.1]
              keep: best
              id: best_svm
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 10
              steps:
              - svm: {kernel: linear, standardize: true, importance: auc}
          - top_important: {k: 100}
          net:
          - split:
              metric: auc
              together: patient
              test: [0.4, 0.3, 0.2, 0.1]
              keep: best
              id: best_net
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 10
              steps:
              - nnet:
                  size:
                    try: ['1', '3', '5']
                  decay:
                    try: ['0', '0.1', '0.0001']
          - top_important: {k: 100}
          knn:
          - split:
              metric: auc
              together: patient
              test: [0.4, 0.3, 0.2, 0.1]
              keep: best
              id: best_knn
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 10
              steps:
              - knn:
                  k:
                    try: ['5', '7', '9']
          - top_important: {k: 100}
    - stack:
        together: patient
        folds: 10
        tune_once: true
        members:
          forest:
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 10
              steps:
              - random_forest:
                  trees: 500
                  max_features:
                    try: ['2', middle, all]
                  split_rule:
                    try: [gini, extratrees]
          boosting:
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 10
              steps:
              - gradient_boosting:
                  trees:
                    try: ['50', '100', '150']
                  depth:
                    try: ['1', '2', '3']
          svm:
          - svm: {kernel: linear, standardize: true, importance: auc}
          net:
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 10
              steps:
              - nnet:
                  size:
                    try: ['1', '3', '5']
                  decay:
                    try: ['0', '0.1', '0.0001']
          knn:
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 10
              steps:
              - knn:
                  k:
                    try: ['5', '7', '9']
    - tune:
        together: patient
        folds: 10
        steps:
        - elastic_net:
            alpha:
              try: ['0.1', '0.55', '1']
            path_position:
              try: ['0.25', '0.5', '0.75']
  counts-delong:
    cohort: tcga
    steps:
    - split: {test: 0.2, keep: mean}
    - filter_counts: {min_cpm: 1.0, min_fraction: 0.1}
    - log_cpm: {prior_count: 1.0}
    - deseq2: {fdr: 0.05, min_log2_fold_change: 1.0, top: 250}
    - upsample
    - intersect:
        id: consensus
        members:
          forest:
          - split:
              metric: auc
              together: patient
              test: [0.4, 0.3, 0.2, 0.1]
              keep: best
              id: best_forest
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 10
              steps:
              - random_forest:
                  trees: 500
                  max_features:
                    try: ['2', middle, all]
                  split_rule:
                    try: [gini, extratrees]
          - top_important: {k: 100}
          boosting:
          - split:
              metric: auc
              together: patient
              test: [0.4, 0.3, 0.2, 0.1]
              keep: best
              id: best_boosting
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 10
              steps:
              - gradient_boosting:
                  trees:
                    try: ['50', '100', '150']
                  depth:
                    try: ['1', '2', '3']
          - top_important: {k: 100}
          svm:
          - split:
              metric: auc
              together: patient
              test: [0.4, 0.3, 0.2, 0.1]
              keep: best
              id: best_svm
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 10
              steps:
              - svm: {kernel: linear, standardize: true, importance: auc}
          - top_important: {k: 100}
          net:
          - split:
              metric: auc
              together: patient
              test: [0.4, 0.3, 0.2, 0.1]
              keep: best
              id: best_net
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 10
              steps:
              - nnet:
                  size:
                    try: ['1', '3', '5']
                  decay:
                    try: ['0', '0.1', '0.0001']
          - top_important: {k: 100}
          knn:
          - split:
              metric: auc
              together: patient
              test: [0.4, 0.3, 0.2, 0.1]
              keep: best
              id: best_knn
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 10
              steps:
              - knn:
                  k:
                    try: ['5', '7', '9']
          - top_important: {k: 100}
    - stack:
        together: patient
        folds: 10
        tune_once: true
        members:
          forest:
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 10
              steps:
              - random_forest:
                  trees: 500
                  max_features:
                    try: ['2', middle, all]
                  split_rule:
                    try: [gini, extratrees]
          boosting:
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 10
              steps:
              - gradient_boosting:
                  trees:
                    try: ['50', '100', '150']
                  depth:
                    try: ['1', '2', '3']
          svm:
          - svm: {kernel: linear, standardize: true, importance: auc}
          net:
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 10
              steps:
              - nnet:
                  size:
                    try: ['1', '3', '5']
                  decay:
                    try: ['0', '0.1', '0.0001']
          knn:
          - tune:
              metric: auc
              together: patient
              repeats: 10
              folds: 10
              steps:
              - knn:
                  k:
                    try: ['5', '7', '9']
    - tune:
        together: patient
        folds: 10
        steps:
        - elastic_net:
            alpha:
              try: ['0.1', '0.55', '1']
            path_position:
              try: ['0.25', '0.5', '0.75']
    - delong:
        fit_on: [test]
