# The published values are model-transcribed from the paper's main text. Check them against the
# paper before you quote them.
id: han2021
paper:
  title: Novel biomarkers and prediction model for the pathological complete response to neoadjuvant treatment of triple-negative breast cancer
  year: 2021
  journal: Journal of Cancer 12(3):936
  doi: 10.7150/jca.52439
  not_to_hand:
    - Figures 1 to 6 (their captions were read)
    - Figure S1 and Tables S1 to S7
    - The formula of the response score
  notes:
    - SMERK2, in the six-gene panel, is no gene symbol. It is read as SMEK2 (Entrez 57223).
    - The paper prints one set of AUCs. They are compared with two reruns, one that refits the six published genes and one that selects genes anew.
    - The text names oncogenic signatures by their gene alone. Each is read as that gene's _UP set in C6.
main: nomogram
seeds: 40
cohorts:
  tnbc:
    geo:
      basis: partial
      why: GSE21974, with 8 triple-negative patients, is left out because the names of its characteristics could not be confirmed.
      value:
        - GSE25055
        - GSE25065
        - series: GSE32646
          rename:
            er status ihc: er_status_ihc
            pr status ihc: pr_status_ihc
            her2 status fish: her2_status
            pathologic response pcr ncr: pathologic_response_pcr_rd
            age: age_years
            clinical stage: clinical_ajcc_stage
            histological grade: grade
            lymph node status: clinical_nodal_status
          recode:
            er_status_ihc: &receptor {negative: N, positive: P}
            pr_status_ihc: *receptor
            her2_status: *receptor
            pathologic_response_pcr_rd: {nCR: RD}
    genes: {shared: split, combine: max}
    convert_to: log2
    missing: [4=Indeterminate]
    derive:
      nodes:
        cases: {negative: {clinical_nodal_status: [N0, negative]}}
        otherwise: positive
    keep:
      er_status_ihc: N
      pr_status_ihc: N
      her2_status: N
      grade:
        present: true
        basis: assumed
        why: The paper asks for complete clinical records and models the grade. Its exact exclusions are in Figure S1.
    outcome: {column: pathologic_response_pcr_rd, positive: pCR, negative: RD}
    clinical: [age_years, clinical_ajcc_stage, grade, clinical_t_stage, nodes]
    batches: [series]
references:
  go_process:
    <<: &enrichr {kind: gene_sets, licence: CC BY 4.0 (Gene Ontology), version: Enrichr 2023}
    file: genesets/GO_Biological_Process_2023.gmt
    url: https://maayanlab.cloud/Enrichr/geneSetLibrary?mode=text&libraryName=GO_Biological_Process_2023
  go_function:
    <<: *enrichr
    file: genesets/GO_Molecular_Function_2023.gmt
    url: https://maayanlab.cloud/Enrichr/geneSetLibrary?mode=text&libraryName=GO_Molecular_Function_2023
  kegg:
    kind: gene_sets
    file: genesets/KEGG_2021_Human.gmt
    url: https://maayanlab.cloud/Enrichr/geneSetLibrary?mode=text&libraryName=KEGG_2021_Human
    version: Enrichr 2021
    licence: KEGG's terms of use
  reactome:
    kind: gene_sets
    file: genesets/Reactome_2022.gmt
    url: https://maayanlab.cloud/Enrichr/geneSetLibrary?mode=text&libraryName=Reactome_2022
    version: Enrichr 2022
    licence: CC0
  hallmarks:
    <<: &msigdb {kind: gene_sets, version: MSigDB 7.1, licence: CC BY 4.0}
    file: genesets/h.all.v7.1.symbols.gmt
    url: https://data.broadinstitute.org/gsea-msigdb/msigdb/release/7.1/h.all.v7.1.symbols.gmt
  oncogenic:
    <<: *msigdb
    file: genesets/c6.all.v7.1.symbols.gmt
    url: https://data.broadinstitute.org/gsea-msigdb/msigdb/release/7.1/c6.all.v7.1.symbols.gmt
  string:
    kind: network
    file: networks/string_high_confidence.tsv.gz
    url: https://stringdb-downloads.org/download/protein.links.v11.5/9606.protein.links.v11.5.txt.gz
    version: any; the paper names none
    licence: CC BY 4.0
protocols:
  score:
    - response_score:
        basis: assumed
        why: The formula was unavailable. The Results describe each gene's expression times its own logistic coefficient, and these are added.
  published_score:
    - remove_batch: {batch: series}
    - genes: {symbols: [ATP4B, FBXO22, FCN2, RRP8, SMEK2, TET3], chosen_on: tnbc}
    - use: score
  holdout:
    - split:
        test: 0.3
        stratified: {value: false, basis: assumed, why: The paper says only that the division was random.}
  nomogram:
    - covariates:
        ordinal: &tumour_size
          clinical_t_stage:
            value: [T0, T1, T2, T3, T4]
            basis: substituted
            why: The name of the T stage in GSE32646 could not be confirmed, so its patients get the training average. One p-value is printed, so the stage is one number.
    - logistic: {penalty: none, nomogram: true}
  enriched:
    - enrichment:
        id: $id
        direction: $direction
        by: clusters
        level: 1
        gene_sets:
          value: [go_process, go_function, kegg, reactome]
          basis: substituted
          why: Enrichr's libraries replace clusterProfiler's of 2020, without cellular components. Reactome is added because two of the terms that the paper names are its own.
  from_clusters:
    - moderated_t:
        id: differential
        by: clusters
        group: 1
        fdr: 0.05
        min_log2_fold_change: 1
        basis: assumed
        why: The contrast is not stated. The text suggests the clusters, so the largest is set against the rest. A fold change above 1 is read on the log2 scale.
        alternatives:
          - moderated_t: {id: differential, by: clusters, group: 1}
          - moderated_t: {id: differential, by: outcome, min_log2_fold_change: 1}
    - {use: enriched, with: {id: enriched_up, direction: up}}
    - {use: enriched, with: {id: enriched_down, direction: down}}
    - hubs: {network: string, top: 5}
    - intersect:
        members:
          forest:
            - random_forest:
                trees: 500
                max_features: 0.333
                min_samples_split: 6
                basis: inferred
                why: Figure 3 shows the importances of a regression forest, so randomForest's defaults for regression are used.
            - top_important:
                k: 131
                basis: assumed
                why: Neither the measure of importance nor its cut-off is stated. As many genes as the paper kept are taken, by node purity.
          lasso:
            - lasso:
                id: lasso
                strength: {value: min, basis: assumed, why: The rule for lambda is not stated. This is the more generous of glmnet's two.}
    - per_feature_logistic: {id: panel, p: 0.05}
    - use: score
    - use: holdout
    - use: nomogram
analyses:
  selection:
    title: Genes selected anew, then the nomogram
    cohort: tnbc
    figures: [roc, calibration]
    audit: {score: test.auc, max_seeds: 20}
    steps:
      - remove_batch: {batch: series}
      - consensus_clusters:
          id: clusters
          k: 3
          resamples: 1000
          distance: pearson
          linkage:
            value: average
            basis: assumed
            why: This is the default of ConsensusClusterPlus, on all genes and without centring. It can split off single patients, which Ward's linkage seldom does.
            alternatives: [ward]
      - use: from_clusters
  selection_ward:
    title: The same, on clusters by Ward's linkage
    cohort: tnbc
    figures: []
    audit: {score: test.auc, max_seeds: 20}
    steps:
      - remove_batch: {batch: series}
      - consensus_clusters:
          id: clusters
          k: 3
          resamples: 1000
          distance: pearson
          linkage:
            value: ward
            basis: assumed
            why: This reading was added after a first rerun, in which average linkage left two clusters of one patient each. It estimates the optimism of the leaks on larger clusters.
      - use: from_clusters
  nomogram:
    title: The six published genes, then the nomogram
    cohort: tnbc
    figures: [roc, calibration]
    audit: {score: test.auc}
    steps:
      - use: published_score
      - use: holdout
      - use: nomogram
  all_factors:
    title: The six published genes with all five clinical factors
    cohort: tnbc
    figures: []
    audit: {price: false}
    steps:
      - use: published_score
      - use: holdout
      - covariates:
          add: [age_years, grade, nodes]
          ordinal:
            <<: *tumour_size
            clinical_ajcc_stage: [I, IIA, IIB, IIIA, IIIB, IIIC]
          basis: assumed
          why: The coding of the factors is in Table S6. Grade and stage are taken as ranks, and nodes as involved or not.
      - logistic: {penalty: none}
  score:
    title: The six published genes' score alone
    cohort: tnbc
    audit: {price: false}
    steps:
      - use: published_score
      - median_split: {id: score_group}
      - differential_expression:
          id: by_score
          features: all
          by: score_group
          group: high
          min_log2_fold_change: {value: 1, basis: assumed, why: The thresholds of the first differential analysis are taken to hold here too., alternatives: [0]}
      - gsea: {features: all, by: score_group, level: high, gene_sets: [hallmarks, oncogenic], permutations: 1000}
      - logistic: {penalty: none}
claims:
  - {id: series-found, published: 18, source: Results, not_checked: The search of the archives is not repeated.}
  - {id: eligible, published: 217, source: Abstract and Results, not_checked: "The step from 217 to 193 patients is in Figure S1, which was unavailable."}
  - {id: patients, of: cohorts.tnbc.samples, published: 193, source: Results}
  - {id: median-age, of: cohorts.tnbc.median.age_years, published: 49, source: Results}

  - {id: clusters, of: selection.clusters.best_k, published: 3, source: Figure 1a}
  - {id: differential, of: selection.differential.count, published: 1487, source: Results and Figure 1b}
  - {id: differential-up, of: selection.differential.up, published: 326, source: Results and Figure 1b}
  - {id: differential-down, of: selection.differential.down, published: 381, source: Results and Figure 1b}
  - {id: top-up, of: selection.differential.top_up, published: [SMARCC2, VHL, KANSL3, SOX3, NPAS3], source: Results}
  - {id: top-down, of: selection.differential.top_down, published: [SYN2, FGF4, ADAM21, KLF7, PPP1R11], source: Results}
  - id: terms-up
    of: selection.enriched_up.significant
    published: [regulation of mitochondrion organization, utero embryonic development]
    read_as:
      regulation of mitochondrion organization: Regulation Of Mitochondrion Organization (GO:0010821)
      utero embryonic development: In Utero Embryonic Development (GO:0001701)
    names: other
    among: true
    source: Figure 2a
  - {id: terms-up-cytoskeleton, published: [action cytoskeleton organization], names: other, source: Figure 2a, not_checked: "The evident reading, actin cytoskeleton organization, is not a term of the libraries used."}
  - id: terms-down
    of: selection.enriched_down.significant
    published: [neuronal system, cell part morphogenesis, neurotransmitter release cycle]
    read_as:
      neuronal system: Neuronal System R-HSA-112316
      cell part morphogenesis: Cell Part Morphogenesis (GO:0032990)
      neurotransmitter release cycle: Neurotransmitter Release Cycle R-HSA-112310
    names: other
    among: true
    source: Figure 2b
  - {id: hubs, of: selection.hubs.features, published: [CASP8, ITGA1, ITGAX, PAK1, EXOSC10], source: Figure 2c}

  - {id: forest-genes, published: 131, source: Figure 3, not_checked: "The cut-off on importance is not stated, so the rerun takes this number as given."}
  - {id: lasso-genes, of: selection.lasso.count, published: 94, source: Figure 3}
  - {id: shared-genes, of: selection.intersect.count, published: 22, source: Figure 3c}
  - {id: panel-size, of: selection.panel.count, published: 6, source: Figure 4a}
  - id: panel
    of: selection.panel.features
    published: [ATP4B, FBXO22, FCN2, RRP8, SMERK2, TET3]
    read_as: {SMERK2: SMEK2}
    source: Abstract and Figure 4a
  - {id: score-auc, of: score.all.auc, published: 0.696, source: Figure 4b}

  - {id: score-p, of: all_factors.logistic.p.score, published: <0.0001, source: Results}
  - {id: tumour-size-p, of: all_factors.logistic.p.clinical_t_stage, published: 0.024, source: Results}
  - {id: training-auc, of: nomogram.train.auc, published: 0.704, source: Figure 5c}
  - {id: validation-auc, of: nomogram.test.auc, published: 0.756, source: Figure 5c}
  - {id: training-auc-genes-selected-anew, of: selection.train.auc, published: 0.704, source: Figure 5c}
  - {id: validation-auc-genes-selected-anew, of: selection.test.auc, published: 0.756, source: Figure 5c}
  - {id: calibration-angle, published: ~45, source: Figure 5b, not_checked: It is the angle of a plotted curve as judged by eye.}

  # High against low score, split at the median.
  - {id: by-score, of: score.by_score.count, published: 98, source: Figure 6a}
  - {id: by-score-up, of: score.by_score.top_up, published: [GIT2, DYNC1H1, FN1, CNPY2, PTPN11], source: Figure 6a}
  - {id: by-score-down, of: score.by_score.top_down, published: [AFF4, FGD2, MYO16, GLS2, CCDC132], source: Figure 6a}
  - id: hallmarks-up
    of: score.gsea.up
    published: [apoptosis, hypoxia, mTORC1 signaling, myogenesis]
    read_as:
      apoptosis: HALLMARK_APOPTOSIS
      hypoxia: HALLMARK_HYPOXIA
      mTORC1 signaling: HALLMARK_MTORC1_SIGNALING
      myogenesis: HALLMARK_MYOGENESIS
    names: other
    among: true
    source: Figure 6b
  - id: oncogenic-up
    of: score.gsea.up
    published: [EGFR, RAF]
    read_as:
      EGFR: EGFR_UP.V1_UP
      RAF: RAF_UP.V1_UP
    names: other
    among: true
    source: Figure 6b
  - id: oncogenic-down
    of: score.gsea.down
    published: [CTIP, RELA]
    read_as:
      CTIP: CTIP_DN.V1_UP
      RELA: RELA_DN.V1_UP
    names: other
    among: true
    source: Figure 6b
sums:
  - id: differential-genes
    source: Results and Figure 1b
    total: differential
    parts: {up: differential-up, down: differential-down}
