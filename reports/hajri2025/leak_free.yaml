# Derived by restudy: each analysis, with every repairable leak repaired.
id: hajri2025-leak-free
paper: {title: 'Leak-free protocol of: Prediction of Breast Cancer Response to Neoadjuvant Therapy with Machine Learning: A Clinical, MRI-Qualitative, and Radiomics Approach'}
seeds: 20
cohorts:
  patients:
    private: The patients' records and images are not public.
    subgroups:
      tnbc:
        subtype:
          is: [triple negative]
      her2_positive:
        subtype:
          is: [HER2 positive]
      hormone_positive:
        subtype:
          is: [hormone receptor positive]
    after_outcome: [imaging_response]
  duke:
    rename: {Manufacturer Model Name: scanner, Date of Birth (Days): birth_day, Menopause (at diagnosis): menopause, Metastatic at Presentation (Outside of Lymph Nodes): metastatic, Mol Subtype: subtype, 'Staging(Tumor Size)# [T]': t_stage, 'Staging(Nodes)#(Nx replaced by -1)[N]': n_stage, Nottingham grade: grade, Histologic type: histology, Multicentric/Multifocal: multifocal, Contralateral Breast Involvement: contralateral, Lymphadenopathy or Suspicious Nodes: suspicious_nodes, Skin/Nipple Invovlement: skin_involved, Pec/Chest Involvement: chest_involved, Neoadjuvant Radiation Therapy: radiotherapy_first, Neoadjuvant Anti-Her2 Neu Therapy: anti_her2, 'Clinical Response, Evaluated Through Imaging': imaging_response, Pathologic Response to Neoadjuvant Therapy: response, Recurrence event(s): recurrence, Days to local recurrence (from the date of diagnosis): local_day, Days to distant recurrence(from the date of diagnosis): distant_day, Days to last local recurrence free assessment (from the date of diagnosis): local_free_day, Days to last distant recurrence free assemssment(from the date of diagnosis): distant_free_day}
    recode:
      scanner: {'0': Avanto, '1': Optima MR450w, '2': Signa Excite, '3': Signa HDx, '4': Signa HDxt, '5': Skyra, '6': Trio, '7': TrioTim}
      subtype: {'0': hormone receptor positive, '1': HER2 positive, '2': HER2 positive, '3': triple negative}
      menopause: {'0': pre, '1': post, '2': ''}
      histology: {'0': other, '1': ductal, '2': lobular, '3': other, '5': other, '9': other}
      imaging_response: {'1': complete, '2': incomplete, '3': ''}
      response: {'1': pCR, '2': residual, '3': DCIS only, '4': LCIS only, '5': ''}
    table:
      version: Duke-Breast-Cancer-MRI, The Cancer Imaging Archive (Saha et al. 2018)
      licence: CC BY-NC 4.0
      instructions: Download Clinical_and_Other_Features.xlsx and Imaging_Features.xlsx from https://www.cancerimagingarchive.net/collection/duke-breast-cancer-mri/ into a directory named duke inside your data directory.
      samples:
        header_rows: 3
        file: [duke/Clinical_and_Other_Features.xlsx]
      groups:
        radiomic:
          features:
            file: [duke/Imaging_Features.xlsx, duke/Imaging_Features.csv.gz]
    stand_in: true
    missing: [NP, NC, '#REF!']
    derive:
      age:
        first_of: [birth_day]
        divide_by: -365.25
      recurrence_day:
        smallest_of: [local_day, distant_day]
      last_free_day:
        smallest_of: [local_free_day, distant_free_day]
      years:
        first_of: [recurrence_day, last_free_day]
        divide_by: 365.25
    keep:
      response: {present: true}
    drop:
    - metastatic:
        is: ['1']
    - radiotherapy_first:
        is: ['1']
    outcome:
      column: response
      positive: [pCR]
    subgroups:
      tnbc:
        subtype:
          is: [triple negative]
      her2_positive:
        subtype:
          is: [HER2 positive]
      hormone_positive:
        subtype:
          is: [hormone receptor positive]
    clinical: [age, subtype, t_stage, n_stage, grade]
    after_outcome: [imaging_response]
    batches: [scanner]
  duke_imaged:
    rename: {Manufacturer Model Name: scanner, Date of Birth (Days): birth_day, Menopause (at diagnosis): menopause, Metastatic at Presentation (Outside of Lymph Nodes): metastatic, Mol Subtype: subtype, 'Staging(Tumor Size)# [T]': t_stage, 'Staging(Nodes)#(Nx replaced by -1)[N]': n_stage, Nottingham grade: grade, Histologic type: histology, Multicentric/Multifocal: multifocal, Contralateral Breast Involvement: contralateral, Lymphadenopathy or Suspicious Nodes: suspicious_nodes, Skin/Nipple Invovlement: skin_involved, Pec/Chest Involvement: chest_involved, Neoadjuvant Radiation Therapy: radiotherapy_first, Neoadjuvant Anti-Her2 Neu Therapy: anti_her2, 'Clinical Response, Evaluated Through Imaging': imaging_response, Pathologic Response to Neoadjuvant Therapy: response, Recurrence event(s): recurrence, Days to local recurrence (from the date of diagnosis): local_day, Days to distant recurrence(from the date of diagnosis): distant_day, Days to last local recurrence free assessment (from the date of diagnosis): local_free_day, Days to last distant recurrence free assemssment(from the date of diagnosis): distant_free_day}
    recode:
      scanner: {'0': Avanto, '1': Optima MR450w, '2': Signa Excite, '3': Signa HDx, '4': Signa HDxt, '5': Skyra, '6': Trio, '7': TrioTim}
      subtype: {'0': hormone receptor positive, '1': HER2 positive, '2': HER2 positive, '3': triple negative}
      menopause: {'0': pre, '1': post, '2': ''}
      histology: {'0': other, '1': ductal, '2': lobular, '3': other, '5': other, '9': other}
      imaging_response: {'1': complete, '2': incomplete, '3': ''}
      response: {'1': pCR, '2': residual, '3': DCIS only, '4': LCIS only, '5': ''}
    table:
      version: Duke-Breast-Cancer-MRI, The Cancer Imaging Archive (Saha et al. 2018)
      licence: CC BY-NC 4.0
      instructions: Download Clinical_and_Other_Features.xlsx and Imaging_Features.xlsx from https://www.cancerimagingarchive.net/collection/duke-breast-cancer-mri/ into a directory named duke inside your data directory.
      samples:
        header_rows: 3
        file: [duke/Clinical_and_Other_Features.xlsx]
      groups:
        radiomic:
          features:
            file: [duke/Imaging_Features.xlsx, duke/Imaging_Features.csv.gz]
    stand_in: true
    missing: [NP, NC, '#REF!']
    derive:
      age:
        first_of: [birth_day]
        divide_by: -365.25
      recurrence_day:
        smallest_of: [local_day, distant_day]
      last_free_day:
        smallest_of: [local_free_day, distant_free_day]
      years:
        first_of: [recurrence_day, last_free_day]
        divide_by: 365.25
    keep:
      response: {present: true}
      imaging_response: {present: true}
    drop:
    - metastatic:
        is: ['1']
    - radiotherapy_first:
        is: ['1']
    outcome:
      column: response
      positive: [pCR]
    subgroups:
      tnbc:
        subtype:
          is: [triple negative]
      her2_positive:
        subtype:
          is: [HER2 positive]
      hormone_positive:
        subtype:
          is: [hormone receptor positive]
    clinical: [age, subtype, t_stage, n_stage, grade]
    after_outcome: [imaging_response]
    batches: [scanner]
  duke_4_years:
    rename: {Manufacturer Model Name: scanner, Date of Birth (Days): birth_day, Menopause (at diagnosis): menopause, Metastatic at Presentation (Outside of Lymph Nodes): metastatic, Mol Subtype: subtype, 'Staging(Tumor Size)# [T]': t_stage, 'Staging(Nodes)#(Nx replaced by -1)[N]': n_stage, Nottingham grade: grade, Histologic type: histology, Multicentric/Multifocal: multifocal, Contralateral Breast Involvement: contralateral, Lymphadenopathy or Suspicious Nodes: suspicious_nodes, Skin/Nipple Invovlement: skin_involved, Pec/Chest Involvement: chest_involved, Neoadjuvant Radiation Therapy: radiotherapy_first, Neoadjuvant Anti-Her2 Neu Therapy: anti_her2, 'Clinical Response, Evaluated Through Imaging': imaging_response, Pathologic Response to Neoadjuvant Therapy: response, Recurrence event(s): recurrence, Days to local recurrence (from the date of diagnosis): local_day, Days to distant recurrence(from the date of diagnosis): distant_day, Days to last local recurrence free assessment (from the date of diagnosis): local_free_day, Days to last distant recurrence free assemssment(from the date of diagnosis): distant_free_day}
    recode:
      scanner: {'0': Avanto, '1': Optima MR450w, '2': Signa Excite, '3': Signa HDx, '4': Signa HDxt, '5': Skyra, '6': Trio, '7': TrioTim}
      subtype: {'0': hormone receptor positive, '1': HER2 positive, '2': HER2 positive, '3': triple negative}
      menopause: {'0': pre, '1': post, '2': ''}
      histology: {'0': other, '1': ductal, '2': lobular, '3': other, '5': other, '9': other}
      imaging_response: {'1': complete, '2': incomplete, '3': ''}
      response: {'1': pCR, '2': residual, '3': DCIS only, '4': LCIS only, '5': ''}
    table:
      version: Duke-Breast-Cancer-MRI, The Cancer Imaging Archive (Saha et al. 2018)
      licence: CC BY-NC 4.0
      instructions: Download Clinical_and_Other_Features.xlsx and Imaging_Features.xlsx from https://www.cancerimagingarchive.net/collection/duke-breast-cancer-mri/ into a directory named duke inside your data directory.
      samples:
        header_rows: 3
        file: [duke/Clinical_and_Other_Features.xlsx]
      groups:
        radiomic:
          features:
            file: [duke/Imaging_Features.xlsx, duke/Imaging_Features.csv.gz]
    stand_in: true
    missing: [NP, NC, '#REF!']
    derive:
      age:
        first_of: [birth_day]
        divide_by: -365.25
      recurrence_day:
        smallest_of: [local_day, distant_day]
      last_free_day:
        smallest_of: [local_free_day, distant_free_day]
      years:
        first_of: [recurrence_day, last_free_day]
        divide_by: 365.25
    keep:
      response: {present: true}
    drop:
    - metastatic:
        is: ['1']
    - radiotherapy_first:
        is: ['1']
    outcome:
      column: recurrence
      positive: ['1']
      time: years
      horizon: 4.0
    subgroups:
      tnbc:
        subtype:
          is: [triple negative]
      her2_positive:
        subtype:
          is: [HER2 positive]
      hormone_positive:
        subtype:
          is: [hormone receptor positive]
    clinical: [age, subtype, t_stage, n_stage, grade]
    after_outcome: [imaging_response]
    batches: [scanner]
  duke_5_years:
    rename: {Manufacturer Model Name: scanner, Date of Birth (Days): birth_day, Menopause (at diagnosis): menopause, Metastatic at Presentation (Outside of Lymph Nodes): metastatic, Mol Subtype: subtype, 'Staging(Tumor Size)# [T]': t_stage, 'Staging(Nodes)#(Nx replaced by -1)[N]': n_stage, Nottingham grade: grade, Histologic type: histology, Multicentric/Multifocal: multifocal, Contralateral Breast Involvement: contralateral, Lymphadenopathy or Suspicious Nodes: suspicious_nodes, Skin/Nipple Invovlement: skin_involved, Pec/Chest Involvement: chest_involved, Neoadjuvant Radiation Therapy: radiotherapy_first, Neoadjuvant Anti-Her2 Neu Therapy: anti_her2, 'Clinical Response, Evaluated Through Imaging': imaging_response, Pathologic Response to Neoadjuvant Therapy: response, Recurrence event(s): recurrence, Days to local recurrence (from the date of diagnosis): local_day, Days to distant recurrence(from the date of diagnosis): distant_day, Days to last local recurrence free assessment (from the date of diagnosis): local_free_day, Days to last distant recurrence free assemssment(from the date of diagnosis): distant_free_day}
    recode:
      scanner: {'0': Avanto, '1': Optima MR450w, '2': Signa Excite, '3': Signa HDx, '4': Signa HDxt, '5': Skyra, '6': Trio, '7': TrioTim}
      subtype: {'0': hormone receptor positive, '1': HER2 positive, '2': HER2 positive, '3': triple negative}
      menopause: {'0': pre, '1': post, '2': ''}
      histology: {'0': other, '1': ductal, '2': lobular, '3': other, '5': other, '9': other}
      imaging_response: {'1': complete, '2': incomplete, '3': ''}
      response: {'1': pCR, '2': residual, '3': DCIS only, '4': LCIS only, '5': ''}
    table:
      version: Duke-Breast-Cancer-MRI, The Cancer Imaging Archive (Saha et al. 2018)
      licence: CC BY-NC 4.0
      instructions: Download Clinical_and_Other_Features.xlsx and Imaging_Features.xlsx from https://www.cancerimagingarchive.net/collection/duke-breast-cancer-mri/ into a directory named duke inside your data directory.
      samples:
        header_rows: 3
        file: [duke/Clinical_and_Other_Features.xlsx]
      groups:
        radiomic:
          features:
            file: [duke/Imaging_Features.xlsx, duke/Imaging_Features.csv.gz]
    stand_in: true
    missing: [NP, NC, '#REF!']
    derive:
      age:
        first_of: [birth_day]
        divide_by: -365.25
      recurrence_day:
        smallest_of: [local_day, distant_day]
      last_free_day:
        smallest_of: [local_free_day, distant_free_day]
      years:
        first_of: [recurrence_day, last_free_day]
        divide_by: 365.25
    keep:
      response: {present: true}
    drop:
    - metastatic:
        is: ['1']
    - radiotherapy_first:
        is: ['1']
    outcome:
      column: recurrence
      positive: ['1']
      time: years
      horizon: 5.0
    subgroups:
      tnbc:
        subtype:
          is: [triple negative]
      her2_positive:
        subtype:
          is: [HER2 positive]
      hormone_positive:
        subtype:
          is: [hormone receptor positive]
    clinical: [age, subtype, t_stage, n_stage, grade]
    after_outcome: [imaging_response]
    batches: [scanner]
analyses:
  pcr:
    cohort: patients
    steps:
    - split:
        balance: [subtype]
        together: scanner
        repeats: 3
        test: 0.3
        keep: mean
    - impute
    - combat: {batch: scanner, unseen: estimate}
    - tune:
        steps:
        - one_of:
            id: groups
            options:
              radiomic: []
              combined:
              - covariates:
                  add: [age, menopause, histology, ER, PR, HER2, subtype, anti_her2]
                  ordinal:
                    t_stage: ['1', '2', '3', '4']
                    n_stage: ['0', '1', '2', '3']
                    grade: ['1', '2', '3']
              - covariates:
                  add: [multifocal, contralateral, suspicious_nodes, skin_involved, chest_involved]
        - standardize
        - top_features:
            by: fisher
            k:
              try: ['10', '20']
        - one_of:
            id: forest
            options:
              shallow:
              - random_forest:
                  trees:
                    try: ['100', '500']
                  max_depth: 5
                  min_samples_split: 10
                  min_samples_leaf: 5
              deep:
              - random_forest:
                  trees:
                    try: ['100', '500']
                  max_depth: 50
                  min_samples_split: 2
                  min_samples_leaf: 1
  imaging_response:
    cohort: patients
    steps:
    - split:
        balance: [subtype]
        together: scanner
        test: 0.3
    - drop_features:
        groups: [radiomic]
    - linear
    - threshold: {cut: youden}
  with_imaging_response:
    cohort: patients
    steps:
    - split:
        balance: [subtype]
        together: scanner
        test: 0.3
    - impute
    - combat: {batch: scanner, unseen: estimate}
    - tune:
        steps:
        - one_of:
            id: groups
            options:
              radiomic: []
              combined:
              - covariates:
                  add: [age, menopause, histology, ER, PR, HER2, subtype, anti_her2]
                  ordinal:
                    t_stage: ['1', '2', '3', '4']
                    n_stage: ['0', '1', '2', '3']
                    grade: ['1', '2', '3']
              - covariates:
                  add: [multifocal, contralateral, suspicious_nodes, skin_involved, chest_involved]
        - standardize
        - top_features:
            by: fisher
            k:
              try: ['10', '20']
        - one_of:
            id: forest
            options:
              shallow:
              - random_forest:
                  trees:
                    try: ['100', '500']
                  max_depth: 5
                  min_samples_split: 10
                  min_samples_leaf: 5
              deep:
              - random_forest:
                  trees:
                    try: ['100', '500']
                  max_depth: 50
                  min_samples_split: 2
                  min_samples_leaf: 1
  duke-pcr:
    cohort: duke
    steps:
    - split:
        balance: [subtype]
        together: scanner
        repeats: 3
        test: 0.3
        keep: mean
    - impute
    - combat: {batch: scanner, unseen: estimate}
    - tune:
        steps:
        - one_of:
            id: groups
            options:
              radiomic: []
              combined:
              - covariates:
                  add: [age, menopause, histology, ER, PR, HER2, subtype, anti_her2]
                  ordinal:
                    t_stage: ['1', '2', '3', '4']
                    n_stage: ['0', '1', '2', '3']
                    grade: ['1', '2', '3']
              - covariates:
                  add: [multifocal, contralateral, suspicious_nodes, skin_involved, chest_involved]
        - standardize
        - top_features:
            by: fisher
            k:
              try: ['10', '20']
        - one_of:
            id: forest
            options:
              shallow:
              - random_forest:
                  trees:
                    try: ['100', '500']
                  max_depth: 5
                  min_samples_split: 10
                  min_samples_leaf: 5
              deep:
              - random_forest:
                  trees:
                    try: ['100', '500']
                  max_depth: 50
                  min_samples_split: 2
                  min_samples_leaf: 1
  duke-pcr-split:
    cohort: duke
    steps:
    - split:
        balance: [subtype]
        together: scanner
        repeats: 3
        test: 0.3
        keep: mean
    - impute
    - combat: {batch: scanner, unseen: estimate}
    - tune:
        steps:
        - one_of:
            id: groups
            options:
              radiomic: []
              combined:
              - covariates:
                  add: [age, menopause, histology, ER, PR, HER2, subtype, anti_her2]
                  ordinal:
                    t_stage: ['1', '2', '3', '4']
                    n_stage: ['0', '1', '2', '3']
                    grade: ['1', '2', '3']
              - covariates:
                  add: [multifocal, contralateral, suspicious_nodes, skin_involved, chest_involved]
        - standardize
        - top_features:
            by: fisher
            k:
              try: ['10', '20']
        - one_of:
            id: forest
            options:
              shallow:
              - random_forest:
                  trees:
                    try: ['100', '500']
                  max_depth: 5
                  min_samples_split: 10
                  min_samples_leaf: 5
              deep:
              - random_forest:
                  trees:
                    try: ['100', '500']
                  max_depth: 50
                  min_samples_split: 2
                  min_samples_leaf: 1
  duke-subsets-tune:
    cohort: duke
    steps:
    - split:
        balance: [subtype]
        together: scanner
        test: 0.3
    - impute
    - combat: {batch: scanner, unseen: estimate}
    - tune:
        steps:
        - one_of:
            id: groups
            options:
              clinical:
              - drop_features:
                  groups: [radiomic]
              - covariates:
                  add: [age, menopause, histology, ER, PR, HER2, subtype, anti_her2]
                  ordinal:
                    t_stage: ['1', '2', '3', '4']
                    n_stage: ['0', '1', '2', '3']
                    grade: ['1', '2', '3']
              radiologic:
              - drop_features:
                  groups: [radiomic]
              - covariates:
                  add: [multifocal, contralateral, suspicious_nodes, skin_involved, chest_involved]
              radiologic_clinical:
              - drop_features:
                  groups: [radiomic]
              - covariates:
                  add: [multifocal, contralateral, suspicious_nodes, skin_involved, chest_involved]
              - covariates:
                  add: [age, menopause, histology, ER, PR, HER2, subtype, anti_her2]
                  ordinal:
                    t_stage: ['1', '2', '3', '4']
                    n_stage: ['0', '1', '2', '3']
                    grade: ['1', '2', '3']
              radiomic: []
              radiomic_clinical:
              - covariates:
                  add: [age, menopause, histology, ER, PR, HER2, subtype, anti_her2]
                  ordinal:
                    t_stage: ['1', '2', '3', '4']
                    n_stage: ['0', '1', '2', '3']
                    grade: ['1', '2', '3']
              radiomic_radiologic:
              - covariates:
                  add: [multifocal, contralateral, suspicious_nodes, skin_involved, chest_involved]
              radiomic_clinical_radiologic:
              - covariates:
                  add: [age, menopause, histology, ER, PR, HER2, subtype, anti_her2]
                  ordinal:
                    t_stage: ['1', '2', '3', '4']
                    n_stage: ['0', '1', '2', '3']
                    grade: ['1', '2', '3']
              - covariates:
                  add: [multifocal, contralateral, suspicious_nodes, skin_involved, chest_involved]
        - standardize
        - one_of:
            id: selector
            options:
              fisher:
              - top_features: {by: fisher, k: 10}
              mrmr:
              - top_features: {by: mrmr, k: 10}
              anova:
              - top_features: {by: anova, k: 10}
              tscr:
              - top_features: {by: t_score, k: 10}
              relieff:
              - top_features: {by: relieff, k: 10}
              pca:
              - pca: {components: 10}
        - one_of:
            id: classifier
            options:
              logistic: [logistic]
              svm: [svm]
              forest: [random_forest]
              bagging: [bagging]
              knn: [knn]
  duke-selectors-f1-tune:
    cohort: duke
    steps:
    - split:
        balance: [subtype]
        together: scanner
        test: 0.3
    - impute
    - combat: {batch: scanner, unseen: estimate}
    - tune:
        metric: f1
        steps:
        - standardize
        - one_of:
            id: selector
            options:
              fisher:
              - top_features:
                  by: fisher
                  k:
                    try: ['5', '10', '20']
              mrmr:
              - top_features:
                  by: mrmr
                  k:
                    try: ['5', '10', '20']
              anova:
              - top_features:
                  by: anova
                  k:
                    try: ['5', '10', '20']
              tscr:
              - top_features:
                  by: t_score
                  k:
                    try: ['5', '10', '20']
              relieff:
              - top_features:
                  by: relieff
                  k:
                    try: ['5', '10', '20']
              pca:
              - pca:
                  components:
                    try: ['5', '10', '20']
        - svm
  duke-selectors-auc-tune:
    cohort: duke
    steps:
    - split:
        balance: [subtype]
        together: scanner
        test: 0.3
    - impute
    - combat: {batch: scanner, unseen: estimate}
    - tune:
        metric: auc
        steps:
        - standardize
        - one_of:
            id: selector
            options:
              fisher:
              - top_features:
                  by: fisher
                  k:
                    try: ['5', '10', '20']
              mrmr:
              - top_features:
                  by: mrmr
                  k:
                    try: ['5', '10', '20']
              anova:
              - top_features:
                  by: anova
                  k:
                    try: ['5', '10', '20']
              tscr:
              - top_features:
                  by: t_score
                  k:
                    try: ['5', '10', '20']
              relieff:
              - top_features:
                  by: relieff
                  k:
                    try: ['5', '10', '20']
              pca:
              - pca:
                  components:
                    try: ['5', '10', '20']
        - svm
  duke-imaging-response:
    cohort: duke_imaged
    steps:
    - split:
        balance: [subtype]
        together: scanner
        test: 0.3
    - drop_features:
        groups: [radiomic]
    - linear
    - threshold: {cut: youden}
  duke-with-imaging-response:
    cohort: duke_imaged
    steps:
    - split:
        balance: [subtype]
        together: scanner
        test: 0.3
    - impute
    - combat: {batch: scanner, unseen: estimate}
    - tune:
        steps:
        - one_of:
            id: groups
            options:
              radiomic: []
              combined:
              - covariates:
                  add: [age, menopause, histology, ER, PR, HER2, subtype, anti_her2]
                  ordinal:
                    t_stage: ['1', '2', '3', '4']
                    n_stage: ['0', '1', '2', '3']
                    grade: ['1', '2', '3']
              - covariates:
                  add: [multifocal, contralateral, suspicious_nodes, skin_involved, chest_involved]
        - standardize
        - top_features:
            by: fisher
            k:
              try: ['10', '20']
        - one_of:
            id: forest
            options:
              shallow:
              - random_forest:
                  trees:
                    try: ['100', '500']
                  max_depth: 5
                  min_samples_split: 10
                  min_samples_leaf: 5
              deep:
              - random_forest:
                  trees:
                    try: ['100', '500']
                  max_depth: 50
                  min_samples_split: 2
                  min_samples_leaf: 1
  duke-recurrence-4:
    cohort: duke_4_years
    steps:
    - split:
        balance: [subtype]
        together: scanner
        test: 0.3
    - match: {column: scanner, id: matched_1}
    - impute
    - combat: {batch: scanner, unseen: estimate}
    - tune:
        steps:
        - one_of:
            id: groups
            options:
              radiomic: []
              combined:
              - covariates:
                  add: [age, menopause, histology, ER, PR, HER2, subtype, anti_her2]
                  ordinal:
                    t_stage: ['1', '2', '3', '4']
                    n_stage: ['0', '1', '2', '3']
                    grade: ['1', '2', '3']
              - covariates:
                  add: [multifocal, contralateral, suspicious_nodes, skin_involved, chest_involved]
        - standardize
        - top_features:
            by: fisher
            k:
              try: ['10', '20']
        - one_of:
            id: forest
            options:
              shallow:
              - random_forest:
                  trees:
                    try: ['100', '500']
                  max_depth: 5
                  min_samples_split: 10
                  min_samples_leaf: 5
              deep:
              - random_forest:
                  trees:
                    try: ['100', '500']
                  max_depth: 50
                  min_samples_split: 2
                  min_samples_leaf: 1
  duke-recurrence-5:
    cohort: duke_5_years
    steps:
    - split:
        balance: [subtype]
        together: scanner
        test: 0.3
    - match: {column: scanner, id: matched_1}
    - impute
    - combat: {batch: scanner, unseen: estimate}
    - tune:
        steps:
        - one_of:
            id: groups
            options:
              radiomic: []
              combined:
              - covariates:
                  add: [age, menopause, histology, ER, PR, HER2, subtype, anti_her2]
                  ordinal:
                    t_stage: ['1', '2', '3', '4']
                    n_stage: ['0', '1', '2', '3']
                    grade: ['1', '2', '3']
              - covariates:
                  add: [multifocal, contralateral, suspicious_nodes, skin_involved, chest_involved]
        - standardize
        - top_features:
            by: fisher
            k:
              try: ['10', '20']
        - one_of:
            id: forest
            options:
              shallow:
              - random_forest:
                  trees:
                    try: ['100', '500']
                  max_depth: 5
                  min_samples_split: 10
                  min_samples_leaf: 5
              deep:
              - random_forest:
                  trees:
                    try: ['100', '500']
                  max_depth: 50
                  min_samples_split: 2
                  min_samples_leaf: 1
