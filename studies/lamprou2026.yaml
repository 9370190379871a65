# The published values are model-transcribed from the paper's main text. Check them against the
# paper before you quote them.
id: lamprou2026
paper:
  title: Ensemble Machine Learning on Bulk RNA-Seq Identifies 17-Gene Signature Predicting Neoadjuvant Chemotherapy Response in Breast Cancer
  year: 2026
  journal: Current Issues in Molecular Biology 48(1):94
  url: https://www.mdpi.com/1467-3045/48/1/94
  not_to_hand:
    - Figures 1 to 4 (their captions were read)
    - The authors' code, which the paper links, was not consulted
  notes:
    - The hold-out errors are printed as 2 false RD predictions (type I) and 5 false pCR predictions (type II). They are read as 2 false positives and 5 false negatives, the only reading that gives the stated 27 pCR and 27 RD.
    - Table 1's columns are rerun as they are headed. Its metrics fit test sets of 54 under 60/40 and 107 under 80/20, and Section 3.2 numbers the 80/20 split first, so those two headings may be exchanged.
    - Section 4.3 gives subtypes for 15 of the 25 validation samples with RD. Its counts (4, 3 and 8) are those of the 15 that GSE240671 labels pre-surgery; the other 10 are labelled post-surgery.
main: arrays
seeds: 40
cohorts:
  discovery:
    geo:
      - series: GSE163882
        counts:
          value: ncbi
          basis: inferred
          why: The paper starts from raw counts and the submitters deposited only TPM, so NCBI's generated count table is the likely source.
    patient:
      column: title
      after: ":"
      basis: inferred
      why: The series gives no patient id. Nine pairs of samples share the specimen id in their titles, and each pair agrees in response, PR and HER2.
    outcome: {column: response to nac, positive: pCR, negative: RD}
  validation:
    geo:
      - {series: GSE240671, supplement: GSE240671_raw_count_all_libraries.csv.gz}
    patient: patient id
    batches: [timing biopsies, sequencing batch]
    derive:
      subtype:
        cases:
          TNBC: {molecular category: TNBC}
          HER2: {molecular category: {contains: HER2+}}
          luminal: {molecular category: {contains: Luminal}}
    subgroups:
      pcr: {rcb category: no residual disease}
      rd: {rcb category: extensive residual disease}
    outcome:
      column: rcb category
      positive: no residual disease
      negative: extensive residual disease
      basis: inferred
      why: These two categories give the paper's 62 patients, 37 and 25, when all samples count, whatever their timing.
  no-patients:
    simulate: {samples: 4, features: 1}
  hatzis-discovery:
    geo: GSE25055
    stand_in: true
    outcome: &response {column: pathologic_response_pcr_rd, positive: pCR, negative: RD}
  hatzis-validation:
    geo: GSE25065
    stand_in: true
    outcome: *response
  tcga:
    table:
      features: tcga-brca/counts.tsv.gz
      samples: tcga-brca/samples.tsv
      version: HTSeq counts of 90 tumour and normal pairs of TCGA-BRCA
      licence: TCGA open-access data
      instructions: Export gene counts and clinical data of TCGA-BRCA from the GDC portal, with the columns patient, sample_type and er_status_by_ihc.
    stand_in: true
    patient: patient
    keep: {sample_type: Primary Tumor}
    outcome: {column: er_status_by_ihc, positive: Negative, negative: Positive}
references:
  go_bp:
    kind: gene_sets
    file: genesets/GO_Biological_Process_2023.gmt
    url: https://maayanlab.cloud/Enrichr/geneSetLibrary?mode=text&libraryName=GO_Biological_Process_2023
    version: GO_Biological_Process_2023
    licence: CC BY 4.0 (Gene Ontology), under Enrichr's terms
  go_mf:
    kind: gene_sets
    file: genesets/GO_Molecular_Function_2023.gmt
    url: https://maayanlab.cloud/Enrichr/geneSetLibrary?mode=text&libraryName=GO_Molecular_Function_2023
    version: GO_Molecular_Function_2023
    licence: CC BY 4.0 (Gene Ontology), under Enrichr's terms
  kegg:
    kind: gene_sets
    file: genesets/KEGG_2021_Human.gmt
    url: https://maayanlab.cloud/Enrichr/geneSetLibrary?mode=text&libraryName=KEGG_2021_Human
    version: KEGG_2021_Human
    licence: KEGG's and Enrichr's terms for academic use
  reactome:
    kind: gene_sets
    file: genesets/Reactome_2022.gmt
    url: https://maayanlab.cloud/Enrichr/geneSetLibrary?mode=text&libraryName=Reactome_2022
    version: Reactome_2022
    licence: CC0 (Reactome), under Enrichr's terms
protocols:
  filtered:
    - filter_counts: {min_cpm: 1, min_fraction: 0.1, basis: assumed, why: "The paper filters with edgeR and gives no threshold.", alternatives: [{filter_counts: {min_cpm: 1, min_fraction: 0.5}}]}
  normalised:
    - use: filtered
    - log_cpm: {prior_count: 1}
  harmonised:
    - combat:
        batch: cohort
        fit_on: [all, external]
        basis: assumed
        why: Section 2.2 lists ComBat of both cohorts under preprocessing, and Section 3.4 reports it with the validation. It is taken to precede training, without covariates.
        alternatives: [{combat: {batch: cohort, reference: $home, fit_on: [all, external]}}]
  differential:
    - deseq2: {fdr: 0.05, min_log2_fold_change: 1}
  balanced:
    - upsample:
        basis: inferred
        why: The text places up-sampling in training, but a fifth of 218 patients cannot hold 27 pCR and 27 RD. A fifth of the 276 up-sampled rows can.

  # caret's default grids.
  forest:
    - random_forest: {trees: 500, max_features: {try: [2, middle, all]}, split_rule: {try: [gini, extratrees]}}
  boosting:
    - gradient_boosting: {trees: {try: [50, 100, 150]}, depth: {try: [1, 2, 3]}}
  svm:
    - svm: {kernel: linear, standardize: true, importance: auc}
  net:
    - nnet: {size: {try: [1, 3, 5]}, decay: {try: [0, 0.1, 0.0001]}}
  knn:
    - knn: {k: {try: [5, 7, 9]}}
  tuned:
    - tune:
        folds: $folds
        repeats: 10
        metric: {value: auc, basis: assumed, why: "The paper names no tuning metric or grid; the grids are caret's defaults."}
        steps: [{use: $learner}]

  top-100:
    - split:
        id: $split
        test: [0.4, 0.3, 0.2, 0.1]
        keep: best
        metric: {value: auc, basis: substituted, why: "The paper picks each learner's split by DeLong tests and by judgement; the highest test AUC takes the place of both, and each learner draws its own four splits."}
    - use: tuned
    - top_important: {k: 100}
  consensus:
    - intersect:
        id: consensus
        members:
          forest: [{use: top-100, with: {learner: forest, split: best_forest}}]
          boosting: [{use: top-100, with: {learner: boosting, split: best_boosting}}]
          svm: [{use: top-100, with: {learner: svm, split: best_svm}}]
          net: [{use: top-100, with: {learner: net, split: best_net}}]
          knn: [{use: top-100, with: {learner: knn, split: best_knn}}]
  base-models:
    - stack:
        tune_once: true
        folds: 10
        fit_on:
          value: all
          basis: assumed
          why: Section 2.4 and Figure 1 take the out-of-fold predictions from the whole cohort; Section 2.4 also trains the base models on 80%.
          alternatives: [train]
        members:
          forest: [{use: tuned, with: {learner: forest}}]
          boosting: [{use: tuned, with: {learner: boosting}}]
          svm: [{use: svm}]
          net: [{use: tuned, with: {learner: net}}]
          knn: [{use: tuned, with: {learner: knn}}]
  meta-model:
    - tune:
        folds: 10
        steps:
          - elastic_net: {alpha: {try: [0.1, 0.55, 1]}, path_position: {try: [0.25, 0.5, 0.75]}}
  held-out-base-models:
    - use: balanced
    - use: consensus
    - split: {test: 0.2}
    - use: base-models
  stacked:
    - use: held-out-base-models
    - use: meta-model
    - delong: {fit_on: test}
  calibration:
    - isotonic:
        fit_on:
          value: external
          basis: inferred
          why: The paper does not say where the calibration was fitted. Fitted elsewhere, a rising map can change the AUC only through ties, and the paper's rises from 0.74 to 0.78.
          alternatives: [train]

  rna-seq:
    - use: normalised
    - {use: harmonised, with: {home: discovery}}
    - use: differential
  microarrays:
    - {use: harmonised, with: {home: hatzis-discovery}}
    - moderated_t: {fdr: 0.05, min_log2_fold_change: 1, basis: substituted, why: "Arrays give no counts, so moderated t takes the place of DESeq2."}
analyses:
  stack:
    title: Stacked ensemble
    cohort: discovery
    external: validation
    steps: [{use: rna-seq}, {use: stacked, with: &ten-folds {folds: 10}}]
    audit: {score: test.auc, max_seeds: 4}
  calibrated:
    title: Stacked ensemble, calibrated
    cohort: discovery
    external: validation
    steps: [{use: rna-seq}, {use: held-out-base-models, with: *ten-folds}, {use: meta-model}, {use: calibration}]
    figures: [roc, precision_recall, calibration]
    audit: {score: validation.auc, max_seeds: 4}
  average:
    title: Averaging ensemble
    cohort: discovery
    external: validation
    steps: [{use: rna-seq}, {use: held-out-base-models, with: *ten-folds}, average]
    figures: []
    audit: {price: false}
  models:
    title: One learner on one split
    cohort: discovery
    grid:
      learner: [forest, boosting, svm, net, knn]
      share: {60: 0.4, 70: 0.3, 80: 0.2, 90: 0.1}
    steps:
      - use: normalised
      - use: differential
      - use: balanced
      - split: {test: $share}
      - {use: tuned, with: *ten-folds}
    figures: []
    audit: {price: false}
  genes-in-discovery:
    title: The 17 published genes in the discovery cohort
    cohort: discovery
    steps:
      - genes:
          symbols: &signature [BRCA2, E2F3, H1-1, LYZ, MKI67, MED1, PITPNB, SLAMF7, ANKRD22, USP12, EMBP1, ZNF17, CTSF, FARP2, ANTKMT, ODAD4, MISP3]
      - deseq2: {fdr: 0.05, min_log2_fold_change: 1, report_genes: *signature}
  genes-in-validation:
    title: The 17 published genes in the validation cohort
    cohort: validation
    steps:
      - genes: {symbols: *signature}
      - deseq2:
          fdr: 0.05
          min_log2_fold_change: 1
          report_genes: *signature
          basis: assumed
          why: The paper does not describe this test. It is taken to be that of the discovery cohort, adjusted over all genes.
  pathways:
    title: Enrichment of the 17 published genes
    cohort: no-patients
    steps:
      - enrichment:
          genes: *signature
          gene_sets: &libraries [go_bp, go_mf, kegg, reactome]
          fdr: 0.15
          terms:
            epithelial: Negative regulation of epithelial cell proliferation
            initiation: Transcription initiation at RNA polymerase II promoter
            telomere:
              value: Establishment of protein localization to telomere
              basis: inferred
              why: The library has no term of the shorter printed name, and this one holds BRCA2.
            lbd: LBD domain binding
            pancreatic: Pancreatic cancer
            breast: Breast cancer
            g2: G2 phase
      - enrichment:
          id: by_gene
          genes: *signature
          gene_sets: *libraries
          fdr: 0.15
          basis: assumed
          why: The paper does not say which terms it counts for a gene. Every term below its adjusted p of 0.15 is counted.

  arrays:
    title: The stacked ensemble for pCR on stand-in microarrays
    cohort: hatzis-discovery
    external: hatzis-validation
    stand_in_for: stack
    steps:
      - use: microarrays
      - use: stacked
        with: &three-folds
          folds: {value: 3, basis: substituted, why: "Learners are tuned on 3 folds in place of 10, so that the audit can average over more splits."}
    max_seeds: 8
    audit: {score: test.auc}
  arrays-calibrated:
    # With no holdout, optimism is estimated only for the steps that reach the external cohort.
    title: The calibrated ensemble on stand-in microarrays, without a hold-out
    cohort: hatzis-discovery
    external: hatzis-validation
    stand_in_for: calibrated
    steps:
      - use: microarrays
      - use: balanced
      - {use: consensus, with: *three-folds}
      - {use: base-models, with: *three-folds}
      - use: meta-model
      - use: calibration
    max_seeds: 8
    figures: [roc, precision_recall, calibration]
    audit: {score: hatzis-validation.auc}
  arrays-average:
    title: The averaging ensemble on stand-in microarrays
    cohort: hatzis-discovery
    external: hatzis-validation
    stand_in_for: average
    steps: [{use: microarrays}, {use: held-out-base-models, with: *three-folds}, average]
    max_seeds: 8
    figures: []
    audit: {price: false}
  counts:
    title: The stacked ensemble for ER status on stand-in RNA-seq counts
    cohort: tcga
    steps:
      - use: normalised
      - deseq2:
          fdr: 0.05
          min_log2_fold_change: 1
          top: {value: 250, basis: substituted, why: "ER status changes far more genes than nnet's limit of 1,000 weights allows, so the paper's number is kept."}
      - {use: stacked, with: *ten-folds}
    max_seeds: 2
claims:
  - {id: patients, of: cohorts.discovery.samples, published: 218, source: Section 2.1}
  - {id: validation-patients, of: cohorts.validation.samples, published: 62, source: Section 2.1}
  - {id: validation-pcr, of: cohorts.validation.outcome.no residual disease, published: 37, source: Section 2.1}
  - {id: validation-rd, of: cohorts.validation.outcome.extensive residual disease, published: 25, source: Section 2.1}
  - {id: events-per-gene, published: 4.7, fraction: 80/17, source: Section 2.1, not_checked: Checked by arithmetic only.}

  - {id: differential, of: stack.deseq2.count, published: 250, source: Abstract and Figure 1}
  - {id: signature-size, of: stack.consensus.count, published: 17, source: Section 3.2}
  - id: signature
    of: stack.consensus.features
    published: [BRCA2, E2F3, H1-1, LYZ, MKI67, MED1, PITPNB, SLAMF7, ANKRD22, USP12, EMBP1, ZNF17, CTSF, FARP2, ANTKMT, ODAD4, MISP3]
    source: Section 3.2
  - {id: signature-up, of: genes-in-discovery.deseq2.higher, published: [BRCA2, E2F3, H1-1, LYZ, MKI67, MED1, PITPNB, SLAMF7, ANKRD22, USP12, EMBP1], source: Section 3.2}
  - {id: signature-down, of: genes-in-discovery.deseq2.lower, published: [ZNF17, CTSF, FARP2, ANTKMT, ODAD4, MISP3], source: Section 3.2}
  - {id: best-split-forest, of: stack.best_forest.chosen, published: 3, source: "Section 3.2, 80/20 (split 3 of Table 1)"}
  - {id: best-split-boosting, of: stack.best_boosting.chosen, published: 4, source: "Section 3.2, 90/10 (split 4 of Table 1)"}
  - {id: best-split-svm, of: stack.best_svm.chosen, published: 2, source: "Section 3.2, 70/30 (split 2 of Table 1)"}
  - {id: best-split-knn, of: stack.best_knn.chosen, published: 2, source: "Section 3.2, 70/30 (split 2 of Table 1)"}
  - {id: best-split-net, of: stack.best_net.chosen, published: 4, source: "Section 3.2, 90/10 (split 4 of Table 1)"}

  - {id: holdout-n, of: stack.test.n, published: 54, source: Section 3.3}
  - {id: holdout-positives, of: stack.test.positives, published: 27, source: Section 3.3}
  - {id: holdout-negatives, of: stack.test.negatives, published: 27, source: Section 3.3}
  - {id: holdout-tp, of: stack.test.tp, published: 22, source: Section 3.3}
  - {id: holdout-tn, of: stack.test.tn, published: 25, source: Section 3.3}
  - {id: holdout-fp, of: stack.test.fp, published: 2, source: Section 3.3}
  - {id: holdout-fn, of: stack.test.fn, published: 5, source: Section 3.3}
  - {id: holdout-accuracy, of: stack.test.accuracy, published: 0.90, source: Section 3.3, interval: [0.78, 0.94], sd: 0.046}
  - {id: holdout-sensitivity, of: stack.test.sensitivity, published: 0.81, source: Section 3.3, interval: [0.70, 0.96], sd: 0.076}
  - {id: holdout-specificity, of: stack.test.specificity, published: 0.93, source: Section 3.3, interval: [0.80, 1.00], sd: 0.051}
  - {id: holdout-npv, of: stack.test.npv, published: 0.80, source: Section 3.3, interval: [0.70, 0.96], sd: 0.067}
  - {id: holdout-ppv, of: stack.test.ppv, published: 0.95, source: Section 3.3, interval: [0.77, 1.00], sd: 0.058}
  - {id: holdout-auc, of: stack.test.auc, published: 0.97, source: Section 3.3}
  - {id: average-auc, of: average.test.auc, published: 0.94, source: Section 3.3}
  - {id: delong-forest, of: stack.delong.p.forest, published: ">=0.05", source: Section 3.3}
  - {id: delong-boosting, of: stack.delong.p.boosting, published: ">=0.05", source: Section 3.3}
  - {id: delong-svm, of: stack.delong.p.svm, published: <0.05, source: Section 3.3}
  - {id: delong-net, of: stack.delong.p.net, published: <0.05, source: Section 3.3}
  - {id: delong-knn, of: stack.delong.p.knn, published: <0.05, source: Section 3.3}

  - {id: same-direction-up, of: genes-in-validation.deseq2.higher, published: [BRCA2, E2F3, H1-1, LYZ, MKI67, MED1, PITPNB, SLAMF7, ANKRD22, USP12, EMBP1], source: Section 3.4, tolerance: 0, tolerance_reason: &all-17 The claim is that all 17 genes keep their direction.}
  - {id: same-direction-down, of: genes-in-validation.deseq2.lower, published: [ZNF17, CTSF, FARP2, ANTKMT, ODAD4, MISP3], source: Section 3.4, tolerance: 0, tolerance_reason: *all-17}
  - {id: significant-in-validation, of: genes-in-validation.deseq2.features, published: [LYZ, MED1], source: Section 3.4}
  - {id: lyz-log2-fold-change, of: genes-in-validation.deseq2.log2_fold_change.LYZ, published: 2.21, source: Section 3.4}
  - {id: lyz-fdr, of: genes-in-validation.deseq2.fdr.LYZ, published: 0.002, source: Section 3.4}
  - {id: med1-log2-fold-change, of: genes-in-validation.deseq2.log2_fold_change.MED1, published: 1.28, source: Section 3.4}
  - {id: med1-fdr, of: genes-in-validation.deseq2.fdr.MED1, published: 0.049, source: Section 3.4}
  - {id: validation-auc, of: calibrated.validation.auc, stand_in: arrays-calibrated.hatzis-validation.auc, published: 0.78, source: Section 3.4}
  - {id: validation-pr-auc, of: calibrated.validation.pr_auc, stand_in: arrays-calibrated.hatzis-validation.pr_auc, published: 0.85, source: Section 3.4}
  - {id: uncalibrated-auc, of: stack.validation.auc, stand_in: arrays.hatzis-validation.auc, published: 0.74, source: Section 3.4}
  - {id: validation-accuracy, of: calibrated.validation.accuracy, stand_in: arrays-calibrated.hatzis-validation.accuracy, published: 0.74, source: Section 3.4, interval: [0.63, 0.83], sd: 0.05}
  - {id: validation-balanced-accuracy, of: calibrated.validation.balanced_accuracy, stand_in: arrays-calibrated.hatzis-validation.balanced_accuracy, published: 0.71, source: Section 3.4, interval: [0.6, 0.8], sd: 0.06}
  - {id: validation-sensitivity, of: calibrated.validation.sensitivity, stand_in: arrays-calibrated.hatzis-validation.sensitivity, published: 0.86, source: Section 3.4, interval: [0.74, 0.95], sd: 0.06}
  - {id: validation-specificity, of: calibrated.validation.specificity, stand_in: arrays-calibrated.hatzis-validation.specificity, published: 0.56, source: Section 3.4, interval: [0.4, 0.7], sd: 0.1}

  - {id: enriched-genes, of: pathways.by_gene.enriched_genes, published: [E2F3, BRCA2, MED1, PITPNB, H1-1, FARP2], source: Section 3.5}
  - {id: shared-with-source-study, published: [LYZ, CTSF], source: Section 4.1, not_checked: The other study's gene list was unavailable.}
tables:
  - id: table1-forest
    source: "Table 1, random forest"
    of: "models-forest-{column}.test.{row}"
    decimals: 2
    columns: [60, 70, 80, 90]
    labels: {60: 60/40, 70: 70/30, 80: 80/20, 90: 90/10}
    rows:
      accuracy: [0.833, 0.793, 0.692, 0.824]
      balanced_accuracy: [0.834, 0.793, 0.694, 0.835]
      sensitivity: [0.821, 0.814, 0.6, 0.737]
      specificity: [0.846, 0.773, 0.789, 0.933]
      npv: [0.815, 0.81, 0.651, 0.737]
      ppv: [0.852, 0.778, 0.75, 0.933]
      auc: [0.93, 0.88, 0.83, 0.91]
  - id: table1-boosting
    source: "Table 1, gradient boosting"
    of: "models-boosting-{column}.test.{row}"
    decimals: 2
    columns: [60, 70, 80, 90]
    labels: {60: 60/40, 70: 70/30, 80: 80/20, 90: 90/10}
    rows:
      accuracy: [0.815, 0.805, 0.72, 0.853]
      balanced_accuracy: [0.816, 0.805, 0.722, 0.854]
      sensitivity: [0.786, 0.814, 0.636, 0.842]
      specificity: [0.846, 0.796, 0.808, 0.867]
      npv: [0.786, 0.814, 0.677, 0.813]
      ppv: [0.846, 0.796, 0.778, 0.889]
      auc: [0.9, 0.87, 0.86, 0.96]
  - id: table1-svm
    source: "Table 1, SVM"
    of: "models-svm-{column}.test.{row}"
    decimals: 2
    columns: [60, 70, 80, 90]
    labels: {60: 60/40, 70: 70/30, 80: 80/20, 90: 90/10}
    rows:
      accuracy: [0.796, 0.77, 0.729, 0.765]
      balanced_accuracy: [0.797, 0.771, 0.73, 0.761]
      sensitivity: [0.786, 0.884, 0.691, 0.79]
      specificity: [0.808, 0.659, 0.769, 0.733]
      npv: [0.778, 0.853, 0.702, 0.733]
      ppv: [0.815, 0.717, 0.76, 0.79]
      auc: [0.81, 0.87, 0.79, 0.87]
  - id: table1-net
    source: "Table 1, neural network"
    of: "models-net-{column}.test.{row}"
    decimals: 2
    columns: [60, 70, 80, 90]
    labels: {60: 60/40, 70: 70/30, 80: 80/20, 90: 90/10}
    rows:
      accuracy: [0.815, 0.793, 0.72, 0.912]
      balanced_accuracy: [0.816, 0.793, 0.722, 0.921]
      sensitivity: [0.786, 0.814, 0.655, 0.842]
      specificity: [0.846, 0.773, 0.789, 1]
      npv: [0.786, 0.81, 0.683, 0.833]
      ppv: [0.846, 0.778, 0.768, 1]
      auc: [0.83, 0.84, 0.798, 0.93]
  - id: table1-knn
    source: "Table 1, KNN"
    of: "models-knn-{column}.test.{row}"
    decimals: 2
    columns: [60, 70, 80, 90]
    labels: {60: 60/40, 70: 70/30, 80: 80/20, 90: 90/10}
    rows:
      accuracy: [0.685, 0.736, 0.636, 0.618]
      balanced_accuracy: [0.696, 0.734, 0.644, 0.644]
      sensitivity: [0.393, 0.581, 0.346, 0.421]
      specificity: [1, 0.886, 0.942, 0.867]
      npv: [0.605, 0.684, 0.577, 0.542]
      ppv: [1, 0.833, 0.864, 0.8]
      auc: [0.74, 0.77, 0.73, 0.76]
  - id: table2
    source: Table 2
    of: "pathways.by_gene.enriched_terms.{row}"
    columns: [pathways]
    rows: {E2F3: [8], BRCA2: [7], MED1: [5], PITPNB: [2], H1-1: [2], FARP2: [1]}
  - id: table2-databases
    source: Table 2
    not_checked: The paper does not say how the terms that it counts for each gene were chosen.
    columns: [kegg, go_bp, reactome]
    rows:
      E2F3: [Yes, Yes, Yes]
      BRCA2: [Yes, Yes, Yes]
      MED1: [No, Yes, No]
      PITPNB: [No, No, No]
      H1-1: [No, No, Yes]
      FARP2: [No, No, Yes]
  - id: table3
    source: Table 3
    of: "pathways.enrichment.{column}.{row}"
    columns: [p, combined_score]
    labels:
      epithelial: "GO BP: negative regulation of epithelial cell proliferation (MED1, BRCA2)"
      initiation: "GO BP: transcription initiation at RNA polymerase II promoter (MED1, E2F3)"
      telomere: "GO BP: protein localization to telomere (BRCA2)"
      lbd: "GO MF: LBD domain binding (MED1)"
      pancreatic: "KEGG: pancreatic cancer (E2F3, BRCA2)"
      breast: "KEGG: breast cancer (E2F3, BRCA2)"
      g2: "Reactome: G2 phase (E2F3)"
    rows:
      epithelial: [0.00159, 251.70]
      initiation: [0.00187, 225.39]
      telomere: [0.00424, 1705.22]
      lbd: [0.00424, 1705.22]
      pancreatic: [0.00187, 225.39]
      breast: [0.00679, 89.50]
      g2: [0.00424, 1705.22]
sums:
  - id: response
    source: Section 3.1
    total: patients
    of: "cohorts.discovery.outcome.{part}"
    share_of: "cohorts.discovery.share.response to nac.{part}"
    parts: {pCR: 80 (36.7%), RD: 138 (63.3%)}
  - {id: validation-response, source: Section 2.1, total: validation-patients, parts: {pCR: validation-pcr, RD: validation-rd}}
  - {id: directions, source: Section 3.2, total: signature-size, parts: {up: 11, down: 6}}
  - {id: enriched, source: Section 3.5, total: signature-size, parts: {enriched: 6, others: 11}}
  - {id: pcr-subtypes, source: Section 4.3, total: response-pCR, parts: {TNBC: 38, HER2: 29, luminal: 13}}
  - {id: rd-subtypes, source: Section 4.3, total: response-RD, parts: {TNBC: 52, HER2: 34, luminal: 56}}
  - {id: validation-pcr-subtypes, source: Section 4.3, total: validation-pcr, of: "cohorts.validation.pcr.count.subtype.{part}", parts: {TNBC: 14, HER2: 18, luminal: 5}}
  - {id: validation-rd-subtypes, source: Section 4.3, total: validation-rd, of: "cohorts.validation.rd.count.subtype.{part}", parts: {TNBC: 4, HER2: 3, luminal: 8}}
