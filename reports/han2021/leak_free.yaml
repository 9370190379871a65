# Derived by restudy: each analysis, with every repairable leak repaired.
id: han2021-leak-free
paper: {title: 'Leak-free protocol of: Novel biomarkers and prediction model for the pathological complete response to neoadjuvant treatment of triple-negative breast cancer'}
seeds: 40
cohorts:
  tnbc:
    convert_to: {scale: log2}
    geo:
    - {series: GSE25055}
    - {series: GSE25065}
    - rename: {er status ihc: er_status_ihc, pr status ihc: pr_status_ihc, her2 status fish: her2_status, pathologic response pcr ncr: pathologic_response_pcr_rd, age: age_years, clinical stage: clinical_ajcc_stage, histological grade: grade, lymph node status: clinical_nodal_status}
      recode:
        er_status_ihc: {negative: N, positive: P}
        pr_status_ihc: {negative: N, positive: P}
        her2_status: {negative: N, positive: P}
        pathologic_response_pcr_rd: {nCR: RD}
      series: GSE32646
    genes: {combine: max, shared: split}
    missing: [4=Indeterminate]
    derive:
      nodes:
        cases:
          negative:
          - clinical_nodal_status:
              is: [N0, negative]
        otherwise: positive
    keep:
      er_status_ihc:
        is: [N]
      pr_status_ihc:
        is: [N]
      her2_status:
        is: [N]
      grade: {present: true}
    outcome:
      column: pathologic_response_pcr_rd
      positive: [pCR]
      negative: [RD]
    clinical: [age_years, clinical_ajcc_stage, grade, clinical_t_stage, nodes]
    batches: [series]
analyses:
  selection:
    cohort: tnbc
    steps:
    - split: {stratified: false, test: 0.3}
    - remove_batch: {batch: series, unseen: estimate}
    - consensus_clusters: {k: 3, resamples: 1000, distance: pearson, linkage: average, id: clusters}
    - moderated_t: {fdr: 0.05, min_log2_fold_change: 1.0, by: clusters, group: '1', id: differential}
    - intersect:
        members:
          forest:
          - random_forest: {trees: 500, max_features: 0.333, min_samples_split: 6}
          - top_important: {k: 131}
          lasso:
          - lasso: {strength: min, id: lasso}
    - per_feature_logistic: {p: 0.05, id: panel}
    - response_score
    - covariates:
        ordinal:
          clinical_t_stage: [T0, T1, T2, T3, T4]
    - logistic: {penalty: none, nomogram: true}
  selection_ward:
    cohort: tnbc
    steps:
    - split: {stratified: false, test: 0.3}
    - remove_batch: {batch: series, unseen: estimate}
    - consensus_clusters: {k: 3, resamples: 1000, distance: pearson, linkage: ward, id: clusters}
    - moderated_t: {fdr: 0.05, min_log2_fold_change: 1.0, by: clusters, group: '1', id: differential}
    - intersect:
        members:
          forest:
          - random_forest: {trees: 500, max_features: 0.333, min_samples_split: 6}
          - top_important: {k: 131}
          lasso:
          - lasso: {strength: min, id: lasso}
    - per_feature_logistic: {p: 0.05, id: panel}
    - response_score
    - covariates:
        ordinal:
          clinical_t_stage: [T0, T1, T2, T3, T4]
    - logistic: {penalty: none, nomogram: true}
  nomogram:
    cohort: tnbc
    steps:
    - split: {stratified: false, test: 0.3}
    - remove_batch: {batch: series, unseen: estimate}
    - genes:
        symbols: [ATP4B, FBXO22, FCN2, RRP8, SMEK2, TET3]
        chosen_on: tnbc
    - response_score
    - covariates:
        ordinal:
          clinical_t_stage: [T0, T1, T2, T3, T4]
    - logistic: {penalty: none, nomogram: true}
  all_factors:
    cohort: tnbc
    steps:
    - split: {stratified: false, test: 0.3}
    - remove_batch: {batch: series, unseen: estimate}
    - genes:
        symbols: [ATP4B, FBXO22, FCN2, RRP8, SMEK2, TET3]
        chosen_on: tnbc
    - response_score
    - covariates:
        add: [age_years, grade, nodes]
        ordinal:
          clinical_t_stage: [T0, T1, T2, T3, T4]
          clinical_ajcc_stage: [I, IIA, IIB, IIIA, IIIB, IIIC]
    - logistic: {penalty: none}
  score:
    cohort: tnbc
    steps:
    - split: {together: patient, folds: 5}
    - remove_batch: {batch: series, unseen: estimate}
    - genes:
        symbols: [ATP4B, FBXO22, FCN2, RRP8, SMEK2, TET3]
        chosen_on: tnbc
    - response_score
    - logistic: {penalty: none}
