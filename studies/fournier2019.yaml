# The published values are model-transcribed from the paper's main text. Check them against the
# paper before you quote them.
id: fournier2019
paper:
  title: A Predictor of Pathological Complete Response to Neoadjuvant Chemotherapy Stratifies Triple Negative Breast Cancer Patients with High Risk of Recurrence
  year: 2019
  journal: Scientific Reports
  doi: 10.1038/s41598-019-51335-1
  not_to_hand:
    - Supplementary Tables 1 to 3 (demographics; the genes, coefficients and thresholds)
    - The 325 candidate genes and the 23 genes of the triple-negative signature
    - Figures 1 to 3 (their captions were read)
    - The selection algorithm, which is proprietary
  notes:
    - The I-SPY1 arrays beyond those in GSE25055 and GSE25065 have no stated accession.
    - Table 1 pads its percentages with a final zero.
    - For triple-negative patients, the Results give 45/74 and 88/103 (45/120 and 19/25 for DLDA30) as the fractions of pCR and RD that were stratified correctly. Table 1 has these as predictive values, and they are read so here.
    - The selection algorithm and its candidate genes are both replaced, so the rerun tests the design of the study and not the BA100 classifier itself.
    - Class 1 is called "passed" in the figures, and classes 2 and 3 are named by the stage that stopped them.
    - The paper names both the Wald and the log-rank test. Its p-values for survival are read as log-rank.
main: ba100
seeds: 40
cohorts:
  discovery: &discovery
    geo:
      basis: substituted
      why: The further I-SPY1 arrays have no stated accession, which leaves 488 of the 519 patients. GEO's deposited values replace MAS5 from CEL files.
      value: &hatzis
        - series: GSE25055
          patient: {column: sample id, loose: true}
        - series: GSE25065
          patient: {column: sample id, loose: true, replace_prefix: {Spain0: Spain}}
    missing: [4=Indeterminate]
    outcome: &response {column: pathologic_response_pcr_rd, positive: pCR, negative: RD}
    derive: &subtype
      subtype:
        cases:
          her2_positive: {her2_status: P}
          er_positive: {er_status_ihc: P, her2_status: N}
          tnbc: &triple_negative {er_status_ihc: N, pr_status_ihc: N, her2_status: N}
          pr_only: {er_status_ihc: N, pr_status_ihc: P, her2_status: N}
    subgroups: &subtypes
      er_positive: {subtype: er_positive}
      tnbc: {subtype: tnbc}
      her2_positive: {subtype: her2_positive}
      pr_only: {subtype: pr_only}
    clinical: &clinical [age_years, grade, er_status_ihc, pr_status_ihc, her2_status]
    batches: [series]
  followed:
    <<: *discovery
    values: false
    keep: {drfs_even_time_years: {present: true}}
  with_dlda30:
    geo: *hatzis
    values: false
    keep:
      <<: *triple_negative
      source:
        not: ISPY
        basis: inferred
        why: The DLDA30 row covers 145 patients, which is the number of triple-negative patients with a response who are not from I-SPY1.
    outcome: *response
  with_shared: &external
    geo:
      basis: substituted
      why: GEO's deposited values replace MAS5 from CEL files. Those of GSE20271 are dChip values.
      value:
        - series: GSE20194
          rename: {pcr_vs_rd: response, er_status: er_status_ihc, pr_status: pr_status_ihc, her2 status: her2_status, age: age_years, bmngrd: grade}
          patient: {column: title, strip_prefix: BR_FNA_, strip_suffix: R1, loose: true}
        - series: GSE20271
          rename: {pcr or rd: response, er status: er_status_ihc, pr status: pr_status_ihc, her 2 status: her2_status, age: age_years, bmn grade: grade}
          patient: {column: title, after: breast cancer, number_prefix: M, loose: true}
        - series: GSE32646
          rename: {pathologic response pcr ncr: response, er status ihc: er_status_ihc, pr status ihc: pr_status_ihc, her2 status fish: her2_status, age: age_years, histological grade: grade}
          recode:
            er_status_ihc: &receptor {negative: N, positive: P}
            pr_status_ihc: *receptor
            her2_status: *receptor
            response: {nCR: RD}
    convert_to: log2
    outcome: {column: response, positive: pCR, negative: RD}
    repeated_patients:
      value: first
      basis: assumed
      why: The paper does not say how it recognised duplicates or which it kept. Patients are matched by the ids in the samples' titles.
    derive: *subtype
    subgroups: *subtypes
    clinical: *clinical
    batches: [series]
  validation:
    <<: *external
    without_patients_of: discovery
protocols:
  classifier:
    - most_variable:
        k: $candidates
        basis: substituted
        why: The 325 candidate genes, and the 23 that the second classifier adds, were unavailable. As many of the most variable genes are taken, without looking at the outcome.
    - backward_elimination:
        id: $id
        k: 16
        subsample: 0.8
        rounds: 250
        basis: substituted
        why: The algorithm is proprietary. Open backward elimination replaces it, with 250 rounds where the paper ran thousands.
    - linear
    - threshold:
        cut: youden
        basis: assumed
        why: The thresholds are in a supplement and their rule is not stated. Youden's index on the training patients is used.
  two_classifiers:
    - combat:
        batch: {value: series, basis: assumed, why: The batches are not named. Each GEO series is taken as one.}
        unseen: keep
    - quantile_normalize
    - split: {test: 0.2, balance: [er_status_ihc, pr_status_ihc, her2_status]}
    - cascade:
        stages:
          class_2: [{use: classifier, with: {id: first, candidates: 325}}]
          class_3: [{use: classifier, with: {id: second, candidates: 348}}]
analyses:
  ba100:
    title: Two 16-gene classifiers, scored on training and test patients together
    cohort: discovery
    figures: [confusion]
    audit: {score: all.accuracy, max_seeds: 20}
    steps:
      - use: two_classifiers
      - survival:
          <<: &relapse
            <<: &tnbc {fit_on: all, subgroup: tnbc}
            time: drfs_even_time_years
            event: drfs_1_event_0_censored
          id: after_pcr
          by: stage
          only: {outcome: pCR}
      - survival: {<<: *relapse, id: class_3_against_2, by: stage, levels: [class_2, class_3], only: {outcome: RD}}
      - survival:
          <<: *relapse
          id: class_1_against_2
          by: stage
          and_by: outcome
          levels:
            value: [passed_pCR, class_2_RD]
            basis: assumed
            why: The caption names class 1 patients with pCR, in a panel that shows patients with RD. Its words are followed.
            alternatives: [[passed_RD, class_2_RD]]
      - crosstab: {<<: *tnbc, id: rcb, rows: stage, columns: pathologic_response_rcb_class}
      - crosstab: {<<: *tnbc, id: pam50, rows: stage, columns: pam50_class}
      - compare_groups: {<<: *tnbc, id: ki67, by: stage, feature: MKI67}
      - compare_groups: {<<: *tnbc, id: androgen, by: stage, feature: AR}
  external:
    title: The same protocol, scored on the external cohort
    cohort: discovery
    external: [validation]
    figures: [confusion]
    audit: {score: validation.accuracy, max_seeds: 10}
    steps: &on_shared_features
      - shared_features:
          basis: substituted
          why: The candidate genes were unavailable, so their replacements are drawn from the genes that both cohorts measure. On a partial copy of the external series, the classifiers are then not those of the main analysis.
      - use: two_classifiers
  shared_kept:
    title: External cohort with the shared patients left in (the paper did not do this)
    cohort: discovery
    external: [with_shared]
    figures: []
    audit: {score: with_shared.auc, max_seeds: 10}
    steps: *on_shared_features
  dlda30:
    title: DLDA30, as deposited in GEO
    cohort: with_dlda30
    figures: [confusion]
    audit: {price: false}
    steps: [recorded_prediction: {column: dlda30_prediction}]
  relapse:
    title: Distant relapse by response, in triple-negative patients
    cohort: followed
    steps:
      - survival: {<<: *relapse, id: by_response, by: outcome, reference: pCR}
claims:
  - {id: patients, of: cohorts.discovery.samples, published: 519, source: Methods}
  - {id: tnbc-patients, of: cohorts.discovery.tnbc.samples, published: 177, source: Abstract}
  - {id: er-positive-share, of: cohorts.discovery.share.subtype.er_positive, published: 56.1%, source: Methods}
  - {id: tnbc-share, of: cohorts.discovery.share.subtype.tnbc, published: 34.1%, source: Methods}
  - {id: tnbc-grade-3, of: cohorts.discovery.tnbc.share.grade.3, published: 85.3%, source: Methods}
  - {id: tnbc-pcr-rate, of: cohorts.discovery.tnbc.prevalence, published: 33.9%, source: Methods}
  - {id: tnbc-rd-rate, of: cohorts.discovery.tnbc.share.pathologic_response_pcr_rd.RD, published: 66.1%, source: Methods}
  - {id: validation-patients, of: cohorts.validation.samples, published: 304, source: Methods}
  - {id: validation-pcr-rate, of: cohorts.validation.prevalence, published: 18%, source: Methods}
  - {id: validation-pcr-rate-again, of: cohorts.validation.prevalence, published: 18.8%, source: Results}
  - {id: validation-tnbc-pcr-rate, of: cohorts.validation.tnbc.prevalence, published: 24%, source: Methods}
  - {id: validation-er-positive-share, of: cohorts.validation.share.subtype.er_positive, published: 44%, source: Results}
  - {id: validation-tnbc-share, of: cohorts.validation.share.subtype.tnbc, published: 28%, source: Results}
  - {id: first-classifier-genes, published: 16, source: Methods, not_checked: The rerun takes this number as a setting.}
  - {id: second-classifier-genes, published: 16, source: Methods, not_checked: The rerun takes this number as a setting.}

  - {id: sensitivity, of: ba100.all.sensitivity, published: 70.5%, fraction: 79/112, source: Abstract}
  - {id: specificity, of: ba100.all.specificity, published: 83.5%, fraction: 340/407, source: Abstract}
  - {id: accuracy, of: ba100.all.accuracy, published: 80.7%, source: Results}
  - {id: pcr-rate, of: ba100.all.prevalence, published: 21.6%, source: Discussion}
  - {id: pcr-rate-if-treated-by-test, of: ba100.all.ppv, published: 54%, source: Discussion}
  - {id: tnbc-sensitivity, of: ba100.all.tnbc.sensitivity, published: 75.0%, fraction: 45/60, source: Abstract}
  - {id: tnbc-specificity, of: ba100.all.tnbc.specificity, published: 75.2%, fraction: 88/117, source: Abstract}
  - {id: tnbc-ppv, of: ba100.all.tnbc.ppv, published: 60.8%, fraction: 45/74, source: Results}
  - {id: tnbc-npv, of: ba100.all.tnbc.npv, published: 85.4%, fraction: 88/103, source: Results}
  - {id: tnbc-accuracy, of: ba100.all.tnbc.accuracy, published: 75.1%, source: Results}
  - {id: dlda30-ppv, of: dlda30.all.ppv, published: 37.5%, fraction: 45/120, source: Results}
  - {id: dlda30-npv, of: dlda30.all.npv, published: 76.0%, fraction: 19/25, source: Results}
  - {id: dlda30-accuracy, of: dlda30.all.accuracy, published: 44.1%, source: Results}
  - {id: validation-sensitivity, of: external.validation.sensitivity, published: 21.1%, fraction: 12/57, source: Results}
  - {id: validation-specificity, of: external.validation.specificity, published: 91.5%, fraction: 226/247, source: Results}
  - {id: validation-accuracy, of: external.validation.accuracy, published: 78.3%, source: Results}
  - {id: validation-tnbc-sensitivity, of: external.validation.tnbc.sensitivity, published: 30.0%, fraction: 6/20, source: Results}
  - {id: validation-tnbc-specificity, of: external.validation.tnbc.specificity, published: 86.2%, fraction: 56/65, source: Results}
  - {id: validation-tnbc-accuracy, of: external.validation.tnbc.accuracy, published: 72.9%, source: Results}

  # Distant recurrence-free survival of the triple-negative patients.
  - {id: survival-patients, of: cohorts.followed.samples, published: 518, source: Methods}
  - {id: survival-pcr, of: cohorts.followed.tnbc.outcome.pCR, published: 60, source: Figure 2A}
  - {id: survival-rd, of: cohorts.followed.tnbc.outcome.RD, published: 116, source: Figure 2A}
  - {id: response-hazard-ratio, of: relapse.by_response.hazard_ratio.RD, published: 4.7, source: Figure 2A}
  - {id: response-p, of: relapse.by_response.p, published: 6.5e-06, source: Figure 2A}
  - {id: recurrence-after-pcr, of: relapse.by_response.event_share_at_end.pCR, published: 15%, source: Discussion}
  - {id: recurrence-after-rd, of: relapse.by_response.event_share_at_end.RD, published: 60%, source: Discussion}
  - {id: classes-after-pcr-p, of: ba100.after_pcr.p, published: ">=0.05", source: Figure 2C}
  - {id: class-3-hazard-ratio, of: ba100.class_3_against_2.hazard_ratio.class_3, published: 1.88, source: Figure 2C}
  - {id: class-3-p, of: ba100.class_3_against_2.p, published: 0.047, source: Figure 2C}
  - {id: class-1-pcr-against-class-2-rd-p, of: ba100.class_1_against_2.p, published: 0.012, source: Figure 2C}

  # The three classes of triple-negative patients, against other markers.
  - {id: class-1-rcb-0-i, of: ba100.rcb.share.passed.RCB-0/I, published: 65%, source: Figure 3A}
  - {id: class-2-rcb-0-i, of: ba100.rcb.share.class_2.RCB-0/I, published: 35%, source: Figure 3A}
  - {id: class-2-rcb-ii, of: ba100.rcb.share.class_2.RCB-II, published: 43%, source: Figure 3A}
  - {id: class-3-rcb-iii, of: ba100.rcb.share.class_3.RCB-III, published: 50%, source: Figure 3A}
  - {id: rcb-p, of: ba100.rcb.p, published: 6.116e-06, source: Figure 3A}
  - {id: basal-share-lowest, of: ba100.pam50.lowest_share.Basal, published: 66%, source: Figure 3B}
  - {id: basal-share-highest, of: ba100.pam50.highest_share.Basal, published: 88%, source: Figure 3B}
  - {id: pam50-p, of: ba100.pam50.p, published: 0.002231, source: Figure 3B}
  - {id: ki67-class-1-median, of: ba100.ki67.median.passed, published: ~7.4, source: Figure 3C}
  - {id: ki67-class-3-median, of: ba100.ki67.median.class_3, published: ~7.4, source: Figure 3C}
  - {id: ki67-classes-1-3-lower-quartile, of: ba100.ki67.lower_quartile.passed, published: ~7.0, source: Figure 3C}
  - {id: ki67-classes-1-3-upper-quartile, of: ba100.ki67.upper_quartile.passed, published: ~7.6, source: Figure 3C}
  - {id: ki67-class-2-median, of: ba100.ki67.median.class_2, published: 7.0, source: Figure 3C}
  - {id: ki67-class-2-lower-quartile, of: ba100.ki67.lower_quartile.class_2, published: 6.8, source: Figure 3C}
  - {id: ki67-class-2-upper-quartile, of: ba100.ki67.upper_quartile.class_2, published: 7.4, source: Figure 3C}
  - {id: ki67-class-2-against-3-p, of: ba100.ki67.p.class_2.class_3, published: 1.72e-7, source: Figure 3C}
  - {id: androgen-class-2-against-1-p, of: ba100.androgen.p.class_2.passed, published: ">=0.05", source: Figure 3D}
  - {id: androgen-class-2-against-3-p, of: ba100.androgen.p.class_2.class_3, published: ">=0.05", source: Figure 3D}
tables:
  - id: table1-subtypes
    source: "Table 1, 519 patients"
    of: "ba100.all.{row}.{column}"
    padding: 1
    columns: [prevalence, ppv, npv, sensitivity, specificity, tp, fp, tn, fn, n]
    rows:
      er_positive: [10.30%, 39.20%, 95.80%, 66.70%, 88.10%, 20, 31, 230, 10, 291]
      tnbc: [33.90%, 60.80%, 85.40%, 75.00%, 75.20%, 45, 29, 88, 15, 177]
      her2_positive: [48.50%, 69.20%, 65.00%, 56.30%, 76.50%, 9, 4, 13, 7, 33]
      pr_only: [33.30%, 62.50%, 90.00%, 83.30%, 75.00%, 5, 3, 9, 1, 18]
  - id: table1
    source: "Table 1, 519 patients"
    of: "ba100.all.{column}"
    padding: 1
    columns: [prevalence, ppv, npv, sensitivity, specificity, tp, fp, tn, fn, n]
    rows:
      total: [21.60%, 54.10%, 91.20%, 70.50%, 83.50%, 79, 67, 340, 33, 519]
  - id: table1-dlda30
    source: "Table 1, DLDA30"
    of: "dlda30.all.{column}"
    padding: 1
    columns: [prevalence, ppv, npv, sensitivity, specificity, tp, fp, tn, fn, n]
    rows:
      tnbc: [35.20%, 37.50%, 76.00%, 88.20%, 20.20%, 45, 75, 19, 6, 145]
  - id: table1-validation-subtypes
    source: "Table 1, 304 patients"
    of: "external.validation.{row}.{column}"
    padding: 1
    columns: [prevalence, ppv, npv, sensitivity, specificity, tp, fp, tn, fn, n]
    rows:
      er_positive: [6.80%, 20.00%, 93.80%, 11.10%, 96.80%, 1, 4, 120, 8, 133]
      tnbc: [23.50%, 40.00%, 80.00%, 30.00%, 86.20%, 6, 9, 56, 14, 85]
      her2_positive: [34.10%, 41.70%, 67.10%, 17.90%, 87.00%, 5, 7, 47, 23, 82]
      pr_only: [0.00%, 0.00%, 100.00%, NA, 75.00%, 0, 1, 3, 0, 4]
  - id: table1-validation
    source: "Table 1, 304 patients"
    of: "external.validation.{column}"
    padding: 1
    columns: [prevalence, ppv, npv, sensitivity, specificity, tp, fp, tn, fn, n]
    rows:
      total: [18.80%, 36.40%, 83.40%, 21.10%, 91.50%, 12, 21, 226, 45, 304]
sums:
  - id: table1-tp-sum
    total: table1-total-tp
    parts: {er_positive: table1-subtypes-er_positive-tp, tnbc: table1-subtypes-tnbc-tp, her2_positive: table1-subtypes-her2_positive-tp, pr_only: table1-subtypes-pr_only-tp}
  - id: table1-fp-sum
    total: table1-total-fp
    parts: {er_positive: table1-subtypes-er_positive-fp, tnbc: table1-subtypes-tnbc-fp, her2_positive: table1-subtypes-her2_positive-fp, pr_only: table1-subtypes-pr_only-fp}
  - id: table1-tn-sum
    total: table1-total-tn
    parts: {er_positive: table1-subtypes-er_positive-tn, tnbc: table1-subtypes-tnbc-tn, her2_positive: table1-subtypes-her2_positive-tn, pr_only: table1-subtypes-pr_only-tn}
  - id: table1-fn-sum
    total: table1-total-fn
    parts: {er_positive: table1-subtypes-er_positive-fn, tnbc: table1-subtypes-tnbc-fn, her2_positive: table1-subtypes-her2_positive-fn, pr_only: table1-subtypes-pr_only-fn}
  - id: table1-n-sum
    total: table1-total-n
    parts: {er_positive: table1-subtypes-er_positive-n, tnbc: table1-subtypes-tnbc-n, her2_positive: table1-subtypes-her2_positive-n, pr_only: table1-subtypes-pr_only-n}
  - id: table1-validation-tp-sum
    total: table1-validation-total-tp
    parts: {er_positive: table1-validation-subtypes-er_positive-tp, tnbc: table1-validation-subtypes-tnbc-tp, her2_positive: table1-validation-subtypes-her2_positive-tp, pr_only: table1-validation-subtypes-pr_only-tp}
  - id: table1-validation-fp-sum
    total: table1-validation-total-fp
    parts: {er_positive: table1-validation-subtypes-er_positive-fp, tnbc: table1-validation-subtypes-tnbc-fp, her2_positive: table1-validation-subtypes-her2_positive-fp, pr_only: table1-validation-subtypes-pr_only-fp}
  - id: table1-validation-tn-sum
    total: table1-validation-total-tn
    parts: {er_positive: table1-validation-subtypes-er_positive-tn, tnbc: table1-validation-subtypes-tnbc-tn, her2_positive: table1-validation-subtypes-her2_positive-tn, pr_only: table1-validation-subtypes-pr_only-tn}
  - id: table1-validation-fn-sum
    total: table1-validation-total-fn
    parts: {er_positive: table1-validation-subtypes-er_positive-fn, tnbc: table1-validation-subtypes-tnbc-fn, her2_positive: table1-validation-subtypes-her2_positive-fn, pr_only: table1-validation-subtypes-pr_only-fn}
  - id: table1-validation-n-sum
    total: table1-validation-total-n
    parts: {er_positive: table1-validation-subtypes-er_positive-n, tnbc: table1-validation-subtypes-tnbc-n, her2_positive: table1-validation-subtypes-her2_positive-n, pr_only: table1-validation-subtypes-pr_only-n}
