# The published values are model-transcribed from the paper's main text. Check them against the
# paper before you quote them.
id: hajri2025
paper:
  title: "Prediction of Breast Cancer Response to Neoadjuvant Therapy with Machine Learning: A Clinical, MRI-Qualitative, and Radiomics Approach"
  year: 2025
  journal: Life 15(8):1165
  doi: 10.3390/life15081165
  not_to_hand:
    - Figures 1 to 8, which hold the recurrence AUCs and the survival curve
    - Appendix A
  notes:
    - The paper's data are private, so no rerun can confirm or refute its model results.
    - Every analysis named duke runs the paper's protocol on other patients, those of Duke-Breast-Cancer-MRI. Their scores and optimism describe the protocol on that cohort, and not the paper's results.
    - The paper itself prints the mean of its three test splits beside the best. The abstract gives only the best.
    - Imaging response is known only after treatment, as the paper says. A score that uses it is no prediction before treatment.
    - No test scanner is seen in training. The paper gives no rule for that, so ComBat corrects such a scanner from its own test patients, without their outcomes. The leak-free protocol does the same, so this use of the test patients has no price.
    - Table 7 quotes other studies, and only its row for this one is transcribed.
main: duke-pcr
seeds: 20
cohorts:
  patients:
    private: The patients' records and images are not public.
    after_outcome: imaging_response
    subgroups: &subtypes
      tnbc: {subtype: triple negative}
      her2_positive: {subtype: HER2 positive}
      hormone_positive: {subtype: hormone receptor positive}
  followed_2_years:
    private: The patients' records and images are not public.

  duke: &duke
    stand_in: true
    table:
      samples: {file: duke/Clinical_and_Other_Features.xlsx, header_rows: 3}
      groups:
        radiomic: {features: {file: [duke/Imaging_Features.xlsx, duke/Imaging_Features.csv.gz]}}
      version: Duke-Breast-Cancer-MRI, The Cancer Imaging Archive (Saha et al. 2018)
      licence: CC BY-NC 4.0
      instructions: >-
        Download Clinical_and_Other_Features.xlsx and Imaging_Features.xlsx from
        https://www.cancerimagingarchive.net/collection/duke-breast-cancer-mri/
        into a directory named duke inside your data directory.
    missing: [NP, NC, "#REF!"]
    rename:
      Manufacturer Model Name: scanner
      Date of Birth (Days): birth_day
      Menopause (at diagnosis): menopause
      Metastatic at Presentation (Outside of Lymph Nodes): metastatic
      Mol Subtype: subtype
      "Staging(Tumor Size)# [T]": t_stage
      "Staging(Nodes)#(Nx replaced by -1)[N]": n_stage
      Nottingham grade: grade
      Histologic type: histology
      Multicentric/Multifocal: multifocal
      Contralateral Breast Involvement: contralateral
      Lymphadenopathy or Suspicious Nodes: suspicious_nodes
      Skin/Nipple Invovlement: skin_involved
      Pec/Chest Involvement: chest_involved
      Neoadjuvant Radiation Therapy: radiotherapy_first
      Neoadjuvant Anti-Her2 Neu Therapy: anti_her2
      "Clinical Response, Evaluated Through Imaging": imaging_response
      Pathologic Response to Neoadjuvant Therapy: response
      Recurrence event(s): recurrence
      Days to local recurrence (from the date of diagnosis): local_day
      Days to distant recurrence(from the date of diagnosis): distant_day
      Days to last local recurrence free assessment (from the date of diagnosis): local_free_day
      Days to last distant recurrence free assemssment(from the date of diagnosis): distant_free_day
    recode:
      scanner: {0: Avanto, 1: Optima MR450w, 2: Signa Excite, 3: Signa HDx, 4: Signa HDxt, 5: Skyra, 6: Trio, 7: TrioTim}
      subtype: {0: hormone receptor positive, 1: HER2 positive, 2: HER2 positive, 3: triple negative}
      menopause: {0: pre, 1: post, 2: ""}
      histology: {0: other, 1: ductal, 2: lobular, 3: other, 5: other, 9: other}
      imaging_response: {1: complete, 2: incomplete, 3: ""}
      response: {1: pCR, 2: residual, 3: DCIS only, 4: LCIS only, 5: ""}
    derive:
      age: {first_of: birth_day, divide_by: -365.25}
      recurrence_day: {smallest_of: [local_day, distant_day]}
      last_free_day: {smallest_of: [local_free_day, distant_free_day]}
      years: {first_of: [recurrence_day, last_free_day], divide_by: 365.25}
    keep: {response: {present: true}}
    drop: [{metastatic: 1}, {radiotherapy_first: 1}]
    outcome:
      column: response
      positive: pCR
      basis: assumed
      why: The paper does not define pCR. Duke's complete response, which allows no carcinoma in situ, is taken.
    subgroups: *subtypes
    clinical: [age, subtype, t_stage, n_stage, grade]
    batches: scanner
    after_outcome: imaging_response
  duke_imaged:
    <<: *duke
    keep: {response: {present: true}, imaging_response: {present: true}}
  duke_2_years:
    <<: *duke
    outcome: &recurrence
      column: recurrence
      positive: 1
      time: years
      horizon: 2
      basis: substituted
      why: The paper counts local recurrences. Duke has too few, so distant ones count too.
  duke_3_years: {<<: *duke, outcome: {<<: *recurrence, horizon: 3}}
  duke_4_years: {<<: *duke, outcome: {<<: *recurrence, horizon: 4}}
  duke_5_years: {<<: *duke, outcome: {<<: *recurrence, horizon: 5}}

protocols:
  one_split:
    - split: {test: 0.3, together: scanner, balance: [subtype]}
  harmonised:
    - impute: {basis: assumed, why: The paper does not mention missing values.}
    - combat:
        batch: scanner
        unseen:
          value: estimate
          basis: assumed
          why: Both partitions were harmonised alike, and no test scanner is in the training partition, so its correction must come from its own patients.

  # The radiomics are the cohort's features, so that ComBat touches nothing else. The other two
  # groups join them afterwards.
  clinical:
    - covariates:
        add: [age, menopause, histology, ER, PR, HER2, subtype, anti_her2]
        ordinal: {t_stage: [1, 2, 3, 4], n_stage: [0, 1, 2, 3], grade: [1, 2, 3]}
        basis: substituted
        why: These are Duke's clinical columns. It has no Ki-67, germline mutations or chemotherapy regimen.
  radiologic:
    - covariates:
        add: [multifocal, contralateral, suspicious_nodes, skin_involved, chest_involved]
        basis: substituted
        why: These are Duke's MRI findings. It has no shape, margin, size, T2 signal or oedema read from MRI.
  no_radiomics:
    - drop_features: {groups: [radiomic]}
  scaled:
    - standardize: {basis: assumed, why: "No scaling is named, and the SVM, the neighbours and PCA need one."}
  selectors:
    - one_of:
        id: selector
        options:
          fisher: [{top_features: {by: fisher, k: $k}}]
          mrmr: [{top_features: {by: mrmr, k: $k}}]
          anova: [{top_features: {by: anova, k: $k}}]
          tscr: [{top_features: {by: t_score, k: $k}}]
          relieff: [{top_features: {by: relieff, k: $k}}]
          pca: [{pca: {components: $k}}]

  first_round:
    - {use: one_split}
    - {use: harmonised}
    - tune:
        basis: assumed
        why: The settings tried in the first round are not given. Ten features and each classifier's defaults are taken.
        steps:
          - one_of:
              id: groups
              options:
                clinical: [{use: no_radiomics}, {use: clinical}]
                radiologic: [{use: no_radiomics}, {use: radiologic}]
                radiologic_clinical: [{use: no_radiomics}, {use: radiologic}, {use: clinical}]
                radiomic: []
                radiomic_clinical: [{use: clinical}]
                radiomic_radiologic: [{use: radiologic}]
                radiomic_clinical_radiologic: [{use: clinical}, {use: radiologic}]
          - {use: scaled}
          - {use: selectors, with: {k: 10}}
          - one_of:
              id: classifier
              options: {logistic: [logistic], svm: [svm], forest: [random_forest], bagging: [bagging], knn: [knn]}
  selectors_compared:
    - {use: one_split}
    - {use: harmonised}
    - tune:
        metric: $metric
        basis: assumed
        why: Table 4 does not say what its means are over, nor of which class its F1 is. Three counts of features and the pCR class are taken, so an SVM that never calls pCR has an F1 of 0.
        steps: [{use: scaled}, {use: selectors, with: {k: {try: [5, 10, 20]}}}, svm]

  second_round:
    - {use: harmonised}
    - tune:
        basis: assumed
        why: The paper gives ranges and no grid, and no counts of features. The shallowest and the deepest forest in those ranges are tried, or three values across each range of the SVM, with 10 or 20 features.
        steps:
          - one_of:
              id: groups
              options: {radiomic: [], combined: [{use: clinical}, {use: radiologic}]}
          - $also
          - {use: scaled}
          - top_features: {by: fisher, k: {try: [10, 20]}}
          - $model
  forests:
    - one_of:
        id: forest
        options:
          shallow:
            - random_forest: {trees: {try: [100, 500]}, max_depth: 5, min_samples_split: 10, min_samples_leaf: 5}
          deep:
            - random_forest: {trees: {try: [100, 500]}, max_depth: 50, min_samples_split: 2, min_samples_leaf: 1}
  machines:
    - one_of:
        id: kernel
        options:
          linear: [{svm: {kernel: linear, c: {try: [0.01, 1, 100]}}}]
          rbf: [{svm: {c: {try: [0.01, 1, 100]}, gamma: {try: [0.0001, 0.01, 1]}}}]
  tuned_forest:
    - {use: second_round, with: {also: [], model: {use: forests}}}

  pcr:
    - split: {test: 0.3, together: scanner, balance: [subtype], repeats: 3, keep: best}
    - {use: tuned_forest}
    - importances
  subtypes:
    - {use: one_split}
    - {use: second_round, with: {also: [], model: {use: machines}}}
  imaging_response:
    - {use: one_split}
    - {use: no_radiomics}
    - covariates: {add: [imaging_response]}
    - linear
    # With one yes-or-no feature, this cut calls pCR exactly when the images show no tumour.
    - threshold: {cut: youden}
  with_imaging_response:
    - {use: one_split}
    - {use: second_round, with: {also: {covariates: {add: [imaging_response]}}, model: {use: forests}}}
  recurrence:
    - {use: one_split}
    - {use: tuned_forest}
  risk_groups:
    - survival:
        time: years
        event: recurrence
        by: score
        at_median: {value: true, basis: assumed, why: The cut between high and low risk is not given.}
        reference: low
        fit_on: test

analyses:
  subsets: {title: "First round: groups, selectors and classifiers", cohort: patients, steps: [{use: first_round}]}
  selectors:
    title: Selectors compared
    cohort: patients
    grid: {metric: [f1, auc]}
    steps: [{use: selectors_compared}]
  pcr: {title: "pCR by a random forest, best of three test splits", cohort: patients, steps: [{use: pcr}]}
  subgroups: {title: pCR by an SVM in each subtype, cohort: patients, steps: [{use: subtypes}]}
  imaging_response: {title: Imaging response alone, cohort: patients, steps: [{use: imaging_response}]}
  with_imaging_response: {title: Imaging response as a feature, cohort: patients, steps: [{use: with_imaging_response}]}
  recurrence-2: {title: Recurrence by 2 years, cohort: followed_2_years, steps: [{use: recurrence}, {use: risk_groups}]}

  duke-pcr:
    title: "Stand-in: pCR by a random forest, best of three test splits"
    cohort: duke
    stand_in_for: pcr
    steps: [{use: pcr}]
  duke-subsets:
    title: "Stand-in: first round"
    <<: &without-optimism {cohort: duke, max_seeds: 10, audit: {price: false}}
    stand_in_for: subsets
    max_seeds: 5
    steps: [{use: first_round}]
  duke-selectors-f1:
    title: "Stand-in: selectors compared by F1"
    <<: *without-optimism
    stand_in_for: selectors-f1
    steps: [{use: selectors_compared, with: {metric: f1}}]
  duke-selectors-auc:
    title: "Stand-in: selectors compared by AUC"
    <<: *without-optimism
    stand_in_for: selectors-auc
    steps: [{use: selectors_compared, with: {metric: auc}}]
  duke-subgroups:
    title: "Stand-in: pCR by an SVM in each subtype"
    <<: *without-optimism
    stand_in_for: subgroups
    steps: [{use: subtypes}]
  duke-imaging-response:
    title: "Stand-in: imaging response alone"
    <<: *without-optimism
    cohort: duke_imaged
    stand_in_for: imaging_response
    steps: [{use: imaging_response}]
  duke-with-imaging-response:
    title: "Stand-in: imaging response as a feature"
    cohort: duke_imaged
    stand_in_for: with_imaging_response
    max_seeds: 10
    audit: {max_seeds: 5}
    steps: [{use: with_imaging_response}]
  duke-recurrence-2:
    title: "Stand-in: recurrence by 2 years"
    <<: *without-optimism
    cohort: duke_2_years
    stand_in_for: recurrence-2
    steps: [{use: recurrence}, {use: risk_groups}]
  duke-recurrence:
    title: "Stand-in: recurrence by a later year"
    <<: *without-optimism
    cohort: $followed
    grid: {followed: {3: duke_3_years, 4: duke_4_years, 5: duke_5_years}}
    steps: [{use: recurrence}]

claims:
  - {id: enrolled, published: 307, source: Section 2.1, not_checked: The data are private.}
  - {id: excluded, published: 72, source: Section 2.1, not_checked: The data are private.}
  - {id: patients, of: cohorts.patients.samples, published: 235, source: Section 2.1, not_checked: The data are private.}
  - {id: age, of: cohorts.patients.mean.age, published: 46.47, source: Table 1, not_checked: The data are private.}
  - {id: age-sd, of: cohorts.patients.sd.age, published: 11.56, source: Table 1, not_checked: The data are private.}
  - {id: age-abstract, of: cohorts.patients.mean.age, published: 46, source: Abstract, not_checked: The data are private.}
  - {id: age-sd-abstract, of: cohorts.patients.sd.age, published: 11, source: Abstract, not_checked: The data are private.}
  - {id: scanner-models, published: 17, source: Section 2.4, not_checked: The data are private.}
  - {id: vendors, published: 4, source: Section 2.4, not_checked: The data are private.}
  - {id: best-subset-auc, of: subsets.tune.best.radiomic, published: 0.681, source: Section 3.1, sd: 0.049, not_checked: The data are private.}
  - {id: second-subset-auc, of: subsets.tune.best.radiomic_clinical, published: 0.668, source: Section 3.1, sd: 0.046, not_checked: The data are private.}
  - {id: best-auc, of: pcr.test.auc, published: 72%, source: Section 3.2, interval: [59%, 85%], not_checked: The data are private.}
  - {id: best-auc-abstract, of: pcr.test.auc, published: 0.72, source: Abstract and Table 7, not_checked: The data are private.}
  - {id: mean-auc, of: pcr.split.mean, published: ">68%", source: Section 3.2, interval: [55%, 81%], not_checked: The data are private.}
  - {id: tnbc-auc, of: subgroups.test.tnbc.auc, published: 0.80, source: Abstract, not_checked: The data are private.}
  - {id: her2-auc, of: subgroups.test.her2_positive.auc, published: 0.65, source: Abstract, not_checked: The data are private.}
  - {id: imaging-response-accuracy, of: imaging_response.test.accuracy, published: 81%, source: Section 3.4, interval: [73%, 89%], not_checked: The data are private.}
  - {id: imaging-response-auc, of: imaging_response.test.auc, published: 80.2%, source: Section 3.4, interval: [~73%, ~87%], not_checked: The data are private.}
  - {id: imaging-response-auc-again, of: imaging_response.test.auc, published: 0.81, source: Section 4, not_checked: The data are private.}
  - {id: with-imaging-response-auc, of: with_imaging_response.test.auc, published: 83%, source: Section 3.4, interval: [76%, 89%], not_checked: The data are private.}
  - {id: with-imaging-response-auc-again, of: with_imaging_response.test.auc, published: 0.83, source: Section 4, not_checked: The data are private.}
  - {id: recurrences, of: cohorts.patients.count.recurrence.yes, published: 37, source: Section 3.5, not_checked: The data are private.}
  - {id: recurrence-rate, of: cohorts.patients.share.recurrence.yes, published: 15.7%, source: Section 3.5, fraction: 37/235, interval: [11.1%, 20.4%], not_checked: The data are private.}
  - {id: log-rank-p, of: recurrence-2.survival.p, published: ">=0.05", source: Section 3.5, not_checked: The data are private.}
tables:
  - id: table3
    source: Table 3
    of: "subsets.tune.best.{row}"
    not_checked: The data are private.
    columns: [auc]
    rows:
      clinical: [0.603 ± 0.042]
      radiologic: [0.583 ± 0.038]
      radiologic_clinical: [0.646 ± 0.044]
      radiomic: [0.681 ± 0.049]
      radiomic_clinical: [0.668 ± 0.046]
      radiomic_radiologic: [0.664 ± 0.051]
      radiomic_clinical_radiologic: [0.650 ± 0.045]
  - id: table4
    source: Table 4
    of: "selectors-{column}.tune.mean.{row}"
    not_checked: The data are private.
    columns: [f1, auc]
    rows:
      fisher: [0.771, 0.669]
      mrmr: [0.782, 0.662]
      anova: [0.777, 0.655]
      tscr: [0.771, 0.643]
      relieff: [0.770, 0.640]
      pca: [0.764, 0.601]
  - id: table5
    source: Table 5
    not_checked: The data are private.
    columns: [importance]
    rows:
      T2 90th percentile: [0.101]
      T2 variance: [0.081]
      T2 10th percentile: [0.080]
      T2 GLSZM grey level variance: [0.074]
      T2 minimum: [0.065]
      T1 axial diameter: [0.088]
      peritumoral oedema: [0.026]
      irregular margin: [0.013]
      age: [0.049]
      no hormone receptors: [0.036]
      grade: [0.011]
sums:
  - {id: flow, source: Section 2.1, total: enrolled, parts: {excluded: excluded, included: patients}}
  - id: exclusions
    source: Section 2.1
    total: excluded
    not_checked: The data are private.
    parts: {no MRI: 42, poor MRI: 4, radiotherapy: 17, axilla only: 5, chemotherapy stopped: 2, not a breast primary: 2}
  - id: histology
    source: "Table 1, histology"
    total: patients
    not_checked: The data are private.
    parts: {ductal: 208 (88.5%), lobular: 14 (6%), mucinous: 2 (0.9%), metaplastic: 2 (0.9%), neuroendocrine: 2 (0.9%), others: 5 (2.8%)}
  - id: grade
    source: "Table 1, grade"
    total: patients
    not_checked: The data are private.
    parts: {1: 9 (3.8%), 2: 90 (38.2%), 3: 130 (55.3%), undetermined: 6 (2.7%)}
  - id: subtype
    source: "Table 1, molecular subtype"
    total: patients
    not_checked: The data are private.
    parts: {HER2 positive: 91 (38.8%), hormone receptor positive: 72 (30.6%), triple negative: 72 (30.6%)}
  - id: mutation
    source: "Table 1, mutation"
    total: patients
    not_checked: The data are private.
    parts: {none: 214 (91%), BRCA1: 9 (3.7%), BRCA2: 8 (3.5%), TP53: 4 (1.8%)}
  - id: stage
    source: "Table 1, T stage"
    total: patients
    not_checked: The data are private.
    parts: {T1: 4 (1.8%), T2: 138 (58.7%), T3: 71 (30.2%), T4a: 5 (2.1%), T4b: 4 (1.8%), T4d: 13 (5.4%)}
  - id: nodes
    source: "Table 1, lymph nodes"
    total: patients
    not_checked: The data are private.
    complete: false
    parts: {invaded: 135 (57%)}
  - id: radiomic-features
    source: Section 2.2.3
    total: 108
    not_checked: The data are private.
    parts: {first order: 19, shape: 17, texture: 72}
  - id: scanners
    source: Table 2
    total: patients
    not_checked: The data are private.
    parts:
      OptimaMR450w: 61
      Aera: 53
      DiscoveryMR750w: 36
      Avanto: 18
      OptimaMR360: 13
      Spectra: 11
      SignaHDxt: 11
      Ingenia: 7
      PanoramaHFO: 5
      Essenza: 4
      Amira: 3
      Achieva: 3
      Titan: 2
      Skyra: 2
      Signa Explorer: 2
      Signa Excite: 1
      Signa Architect: 1
      Undetermined: 2
  - id: optima-on-site
    source: "Table 2, note a"
    total: scanners-OptimaMR450w
    not_checked: The data are private.
    complete: false
    parts: {exams: 46}
  - id: discovery-on-site
    source: "Table 2, note b"
    total: scanners-DiscoveryMR750w
    not_checked: The data are private.
    complete: false
    parts: {exams: 30}
  - id: table6-2-years
    source: "Table 6, 2 years"
    total: 46
    not_checked: The data are private.
    complete: false
    parts: {recurrences: 4 (8.7%)}
  - id: table6-3-years
    source: "Table 6, 3 years"
    total: 42
    not_checked: The data are private.
    complete: false
    parts: {recurrences: 5 (11.9%)}
  - id: table6-4-years
    source: "Table 6, 4 years"
    total: 32
    not_checked: The data are private.
    complete: false
    parts: {recurrences: 7 (21.8%)}
  - id: table6-5-years
    source: "Table 6, 5 years"
    total: 24
    not_checked: The data are private.
    complete: false
    parts: {recurrences: 6 (25%)}
