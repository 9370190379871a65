# Derived by restudy: each analysis, with every repairable leak repaired.
id: fournier2019-leak-free
paper: {title: 'Leak-free protocol of: A Predictor of Pathological Complete Response to Neoadjuvant Chemotherapy Stratifies Triple Negative Breast Cancer Patients with High Risk of Recurrence'}
seeds: 40
cohorts:
  discovery:
    geo:
    - patient: {column: sample id, loose: true}
      series: GSE25055
    - patient:
        column: sample id
        replace_prefix: {Spain0: Spain}
        loose: true
      series: GSE25065
    missing: [4=Indeterminate]
    derive:
      subtype:
        cases:
          her2_positive:
          - her2_status:
              is: [P]
          er_positive:
          - er_status_ihc:
              is: [P]
            her2_status:
              is: [N]
          tnbc:
          - er_status_ihc:
              is: [N]
            pr_status_ihc:
              is: [N]
            her2_status:
              is: [N]
          pr_only:
          - er_status_ihc:
              is: [N]
            pr_status_ihc:
              is: [P]
            her2_status:
              is: [N]
    outcome:
      column: pathologic_response_pcr_rd
      positive: [pCR]
      negative: [RD]
    subgroups:
      er_positive:
        subtype:
          is: [er_positive]
      tnbc:
        subtype:
          is: [tnbc]
      her2_positive:
        subtype:
          is: [her2_positive]
      pr_only:
        subtype:
          is: [pr_only]
    clinical: [age_years, grade, er_status_ihc, pr_status_ihc, her2_status]
    batches: [series]
  with_shared:
    convert_to: {scale: log2}
    geo:
    - rename: {pcr_vs_rd: response, er_status: er_status_ihc, pr_status: pr_status_ihc, her2 status: her2_status, age: age_years, bmngrd: grade}
      patient:
        column: title
        strip_prefix: [BR_FNA_]
        strip_suffix: [R1]
        loose: true
      series: GSE20194
    - rename: {pcr or rd: response, er status: er_status_ihc, pr status: pr_status_ihc, her 2 status: her2_status, age: age_years, bmn grade: grade}
      patient: {column: title, after: breast cancer, number_prefix: M, loose: true}
      series: GSE20271
    - rename: {pathologic response pcr ncr: response, er status ihc: er_status_ihc, pr status ihc: pr_status_ihc, her2 status fish: her2_status, age: age_years, histological grade: grade}
      recode:
        er_status_ihc: {negative: N, positive: P}
        pr_status_ihc: {negative: N, positive: P}
        her2_status: {negative: N, positive: P}
        response: {nCR: RD}
      series: GSE32646
    derive:
      subtype:
        cases:
          her2_positive:
          - her2_status:
              is: [P]
          er_positive:
          - er_status_ihc:
              is: [P]
            her2_status:
              is: [N]
          tnbc:
          - er_status_ihc:
              is: [N]
            pr_status_ihc:
              is: [N]
            her2_status:
              is: [N]
          pr_only:
          - er_status_ihc:
              is: [N]
            pr_status_ihc:
              is: [P]
            her2_status:
              is: [N]
    outcome:
      column: response
      positive: [pCR]
      negative: [RD]
    repeated_patients: first
    subgroups:
      er_positive:
        subtype:
          is: [er_positive]
      tnbc:
        subtype:
          is: [tnbc]
      her2_positive:
        subtype:
          is: [her2_positive]
      pr_only:
        subtype:
          is: [pr_only]
    clinical: [age_years, grade, er_status_ihc, pr_status_ihc, her2_status]
    batches: [series]
  validation:
    convert_to: {scale: log2}
    geo:
    - rename: {pcr_vs_rd: response, er_status: er_status_ihc, pr_status: pr_status_ihc, her2 status: her2_status, age: age_years, bmngrd: grade}
      patient:
        column: title
        strip_prefix: [BR_FNA_]
        strip_suffix: [R1]
        loose: true
      series: GSE20194
    - rename: {pcr or rd: response, er status: er_status_ihc, pr status: pr_status_ihc, her 2 status: her2_status, age: age_years, bmn grade: grade}
      patient: {column: title, after: breast cancer, number_prefix: M, loose: true}
      series: GSE20271
    - rename: {pathologic response pcr ncr: response, er status ihc: er_status_ihc, pr status ihc: pr_status_ihc, her2 status fish: her2_status, age: age_years, histological grade: grade}
      recode:
        er_status_ihc: {negative: N, positive: P}
        pr_status_ihc: {negative: N, positive: P}
        her2_status: {negative: N, positive: P}
        response: {nCR: RD}
      series: GSE32646
    derive:
      subtype:
        cases:
          her2_positive:
          - her2_status:
              is: [P]
          er_positive:
          - er_status_ihc:
              is: [P]
            her2_status:
              is: [N]
          tnbc:
          - er_status_ihc:
              is: [N]
            pr_status_ihc:
              is: [N]
            her2_status:
              is: [N]
          pr_only:
          - er_status_ihc:
              is: [N]
            pr_status_ihc:
              is: [P]
            her2_status:
              is: [N]
    outcome:
      column: response
      positive: [pCR]
      negative: [RD]
    without_patients_of: [discovery]
    repeated_patients: first
    subgroups:
      er_positive:
        subtype:
          is: [er_positive]
      tnbc:
        subtype:
          is: [tnbc]
      her2_positive:
        subtype:
          is: [her2_positive]
      pr_only:
        subtype:
          is: [pr_only]
    clinical: [age_years, grade, er_status_ihc, pr_status_ihc, her2_status]
    batches: [series]
same_patients:
- [discovery/GSM615179, with_shared/GSM505366]
- [discovery/GSM615180, with_shared/GSM505464]
- [discovery/GSM615181, with_shared/GSM505351]
- [discovery/GSM615182, with_shared/GSM505331]
- [discovery/GSM615183, with_shared/GSM505365]
- [discovery/GSM615184, with_shared/GSM505460]
- [discovery/GSM615185, with_shared/GSM505345]
- [discovery/GSM615186, with_shared/GSM505368]
- [discovery/GSM615187, with_shared/GSM505347]
- [discovery/GSM615188, with_shared/GSM505476]
- [discovery/GSM615189, with_shared/GSM505343]
- [discovery/GSM615190, with_shared/GSM505372]
- [discovery/GSM615191, with_shared/GSM505358]
- [discovery/GSM615192, with_shared/GSM505364]
- [discovery/GSM615193, with_shared/GSM505478]
- [discovery/GSM615194, with_shared/GSM505336]
- [discovery/GSM615195, with_shared/GSM505333]
- [discovery/GSM615196, with_shared/GSM505346]
- [discovery/GSM615197, with_shared/GSM505350]
- [discovery/GSM615198, with_shared/GSM505327]
- [discovery/GSM615199, with_shared/GSM505354]
- [discovery/GSM615200, with_shared/GSM505334]
- [discovery/GSM615201, with_shared/GSM505339]
- [discovery/GSM615202, with_shared/GSM505344]
- [discovery/GSM615203, with_shared/GSM505375]
- [discovery/GSM615204, with_shared/GSM505371]
- [discovery/GSM615205, with_shared/GSM505353]
- [discovery/GSM615206, with_shared/GSM505374]
- [discovery/GSM615207, with_shared/GSM505506]
- [discovery/GSM615208, with_shared/GSM505328]
- [discovery/GSM615209, with_shared/GSM505356]
- [discovery/GSM615210, with_shared/GSM505352]
- [discovery/GSM615211, with_shared/GSM505370]
- [discovery/GSM615212, with_shared/GSM505359]
- [discovery/GSM615213, with_shared/GSM505360]
- [discovery/GSM615214, with_shared/GSM505330]
- [discovery/GSM615215, with_shared/GSM505357]
- [discovery/GSM615216, with_shared/GSM505363]
- [discovery/GSM615217, with_shared/GSM505361]
- [discovery/GSM615219, with_shared/GSM505337]
- [discovery/GSM615220, with_shared/GSM505355]
- [discovery/GSM615221, with_shared/GSM505348]
- [discovery/GSM615222, with_shared/GSM505338]
- [discovery/GSM615224, with_shared/GSM505402]
- [discovery/GSM615225, with_shared/GSM505421]
- [discovery/GSM615226, with_shared/GSM505412]
- [discovery/GSM615227, with_shared/GSM505378]
- [discovery/GSM615228, with_shared/GSM505382]
- [discovery/GSM615229, with_shared/GSM505416]
- [discovery/GSM615230, with_shared/GSM505410]
- [discovery/GSM615231, with_shared/GSM505415]
- [discovery/GSM615232, with_shared/GSM505426]
- [discovery/GSM615233, with_shared/GSM505508]
- [discovery/GSM615234, with_shared/GSM505398]
- [discovery/GSM615235, with_shared/GSM505408]
- [discovery/GSM615236, with_shared/GSM505392]
- [discovery/GSM615237, with_shared/GSM505509]
- [discovery/GSM615238, with_shared/GSM505424]
- [discovery/GSM615239, with_shared/GSM505510]
- [discovery/GSM615240, with_shared/GSM505423]
- [discovery/GSM615241, with_shared/GSM505422]
- [discovery/GSM615242, with_shared/GSM505411]
- [discovery/GSM615243, with_shared/GSM505420]
- [discovery/GSM615244, with_shared/GSM505413]
- [discovery/GSM615245, with_shared/GSM505452]
- [discovery/GSM615246, with_shared/GSM505512]
- [discovery/GSM615247, with_shared/GSM505448]
- [discovery/GSM615248, with_shared/GSM505513]
- [discovery/GSM615249, with_shared/GSM505427]
- [discovery/GSM615250, with_shared/GSM505487]
- [discovery/GSM615251, with_shared/GSM505514]
- [discovery/GSM615252, with_shared/GSM505515]
- [discovery/GSM615253, with_shared/GSM505485]
- [discovery/GSM615254, with_shared/GSM505465]
- [discovery/GSM615255, with_shared/GSM505516]
- [discovery/GSM615256, with_shared/GSM505455]
- [discovery/GSM615257, with_shared/GSM505517]
- [discovery/GSM615258, with_shared/GSM505458]
- [discovery/GSM615259, with_shared/GSM505469]
- [discovery/GSM615260, with_shared/GSM505518]
- [discovery/GSM615261, with_shared/GSM505519]
- [discovery/GSM615262, with_shared/GSM505520]
- [discovery/GSM615263, with_shared/GSM505459]
- [discovery/GSM615264, with_shared/GSM505467]
- [discovery/GSM615265, with_shared/GSM505432]
- [discovery/GSM615266, with_shared/GSM505472]
- [discovery/GSM615267, with_shared/GSM505430]
- [discovery/GSM615268, with_shared/GSM505523]
- [discovery/GSM615269, with_shared/GSM505453]
- [discovery/GSM615270, with_shared/GSM505428]
- [discovery/GSM615271, with_shared/GSM505524]
- [discovery/GSM615272, with_shared/GSM505525]
- [discovery/GSM615273, with_shared/GSM505477]
- [discovery/GSM615274, with_shared/GSM505526]
- [discovery/GSM615275, with_shared/GSM505527]
- [discovery/GSM615276, with_shared/GSM505528]
- [discovery/GSM615277, with_shared/GSM505529]
- [discovery/GSM615278, with_shared/GSM505530]
- [discovery/GSM615279, with_shared/GSM505486]
- [discovery/GSM615280, with_shared/GSM505449]
- [discovery/GSM615281, with_shared/GSM505457]
- [discovery/GSM615282, with_shared/GSM505468]
- [discovery/GSM615283, with_shared/GSM505483]
- [discovery/GSM615284, with_shared/GSM505466]
- [discovery/GSM615285, with_shared/GSM505532]
- [discovery/GSM615286, with_shared/GSM505473]
- [discovery/GSM615287, with_shared/GSM505533]
- [discovery/GSM615288, with_shared/GSM505475]
- [discovery/GSM615289, with_shared/GSM505479]
- [discovery/GSM615290, with_shared/GSM505534]
- [discovery/GSM615291, with_shared/GSM505535]
- [discovery/GSM615292, with_shared/GSM505451]
- [discovery/GSM615293, with_shared/GSM505454]
- [discovery/GSM615294, with_shared/GSM505481]
- [discovery/GSM615295, with_shared/GSM505536]
- [discovery/GSM615296, with_shared/GSM505456]
- [discovery/GSM615297, with_shared/GSM505537]
- [discovery/GSM615298, with_shared/GSM505538]
- [discovery/GSM615299, with_shared/GSM505539]
- [discovery/GSM615300, with_shared/GSM505540]
- [discovery/GSM615301, with_shared/GSM505541]
- [discovery/GSM615302, with_shared/GSM505542]
- [discovery/GSM615303, with_shared/GSM505543]
- [discovery/GSM615305, with_shared/GSM505544]
- [discovery/GSM615307, with_shared/GSM505545]
- [discovery/GSM615309, with_shared/GSM505547]
- [discovery/GSM615312, with_shared/GSM505548]
- [discovery/GSM615313, with_shared/GSM505549]
- [discovery/GSM615316, with_shared/GSM505550]
- [discovery/GSM615318, with_shared/GSM505551]
- [discovery/GSM615320, with_shared/GSM505552]
- [discovery/GSM615321, with_shared/GSM505553]
- [discovery/GSM615322, with_shared/GSM505554]
- [discovery/GSM615328, with_shared/GSM505556]
- [discovery/GSM615329, with_shared/GSM505557]
- [discovery/GSM615330, with_shared/GSM505558]
- [discovery/GSM615331, with_shared/GSM505559]
- [discovery/GSM615332, with_shared/GSM505560]
- [discovery/GSM615333, with_shared/GSM505561]
- [discovery/GSM615334, with_shared/GSM505562]
- [discovery/GSM615335, with_shared/GSM505563]
- [discovery/GSM615336, with_shared/GSM505564]
- [discovery/GSM615337, with_shared/GSM505565]
- [discovery/GSM615338, with_shared/GSM505566]
- [discovery/GSM615339, with_shared/GSM505567]
- [discovery/GSM615340, with_shared/GSM505568]
- [discovery/GSM615341, with_shared/GSM505569]
- [discovery/GSM615342, with_shared/GSM505570]
- [discovery/GSM615343, with_shared/GSM505571]
- [discovery/GSM615344, with_shared/GSM505572]
- [discovery/GSM615345, with_shared/GSM505573]
- [discovery/GSM615347, with_shared/GSM505574]
- [discovery/GSM615348, with_shared/GSM505575]
- [discovery/GSM615349, with_shared/GSM505576]
- [discovery/GSM615350, with_shared/GSM505577]
- [discovery/GSM615351, with_shared/GSM505578]
- [discovery/GSM615352, with_shared/GSM505579]
- [discovery/GSM615354, with_shared/GSM505580]
- [discovery/GSM615355, with_shared/GSM505581]
- [discovery/GSM615356, with_shared/GSM505582]
- [discovery/GSM615357, with_shared/GSM505583]
- [discovery/GSM615359, with_shared/GSM505584]
- [discovery/GSM615360, with_shared/GSM505585]
- [discovery/GSM615361, with_shared/GSM505586]
- [discovery/GSM615362, with_shared/GSM505587]
- [discovery/GSM615363, with_shared/GSM505588]
- [discovery/GSM615365, with_shared/GSM505589]
- [discovery/GSM615366, with_shared/GSM505590]
- [discovery/GSM615367, with_shared/GSM505591]
- [discovery/GSM615369, with_shared/GSM505592]
- [discovery/GSM615370, with_shared/GSM505593]
- [discovery/GSM615373, with_shared/GSM505594]
- [discovery/GSM615374, with_shared/GSM505595]
- [discovery/GSM615377, with_shared/GSM505596]
- [discovery/GSM615381, with_shared/GSM505597]
- [discovery/GSM615383, with_shared/GSM505598]
- [discovery/GSM615386, with_shared/GSM505599]
- [discovery/GSM615388, with_shared/GSM505600]
- [discovery/GSM615389, with_shared/GSM505601]
- [discovery/GSM615391, with_shared/GSM505602]
- [discovery/GSM615395, with_shared/GSM505603]
- [discovery/GSM615398, with_shared/GSM505605]
- [discovery/GSM615400, with_shared/GSM505488]
- [discovery/GSM615401, with_shared/GSM505474]
- [discovery/GSM615402, with_shared/GSM505480]
- [discovery/GSM615404, with_shared/GSM505471]
- [discovery/GSM615405, with_shared/GSM505450]
analyses:
  ba100:
    cohort: discovery
    steps:
    - split:
        balance: [er_status_ihc, pr_status_ihc, her2_status]
        test: 0.2
    - combat: {batch: series, unseen: estimate}
    - quantile_normalize
    - cascade:
        stages:
          class_2:
          - most_variable: {k: 325}
          - backward_elimination: {k: 16, rounds: 250, subsample: 0.8, id: first}
          - linear
          - threshold: {cut: youden}
          class_3:
          - most_variable: {k: 348}
          - backward_elimination: {k: 16, rounds: 250, subsample: 0.8, id: second}
          - linear
          - threshold: {cut: youden}
  ba100-after_pcr:
    cohort: discovery
    steps:
    - split:
        balance: [er_status_ihc, pr_status_ihc, her2_status]
        test: 0.2
        keep: mean
    - combat: {batch: series, unseen: estimate}
    - quantile_normalize
    - cascade:
        stages:
          class_2:
          - most_variable: {k: 325}
          - backward_elimination: {k: 16, rounds: 250, subsample: 0.8, id: first}
          - linear
          - threshold: {cut: youden}
          class_3:
          - most_variable: {k: 348}
          - backward_elimination: {k: 16, rounds: 250, subsample: 0.8, id: second}
          - linear
          - threshold: {cut: youden}
    - survival:
        by: stage
        time: drfs_even_time_years
        event: drfs_1_event_0_censored
        only:
          outcome: [pCR]
        id: after_pcr
        fit_on: [test]
        subgroup: tnbc
  ba100-class_3_against_2:
    cohort: discovery
    steps:
    - split:
        balance: [er_status_ihc, pr_status_ihc, her2_status]
        test: 0.2
        keep: mean
    - combat: {batch: series, unseen: estimate}
    - quantile_normalize
    - cascade:
        stages:
          class_2:
          - most_variable: {k: 325}
          - backward_elimination: {k: 16, rounds: 250, subsample: 0.8, id: first}
          - linear
          - threshold: {cut: youden}
          class_3:
          - most_variable: {k: 348}
          - backward_elimination: {k: 16, rounds: 250, subsample: 0.8, id: second}
          - linear
          - threshold: {cut: youden}
    - survival:
        by: stage
        time: drfs_even_time_years
        event: drfs_1_event_0_censored
        levels: [class_2, class_3]
        only:
          outcome: [RD]
        id: class_3_against_2
        fit_on: [test]
        subgroup: tnbc
  ba100-class_1_against_2:
    cohort: discovery
    steps:
    - split:
        balance: [er_status_ihc, pr_status_ihc, her2_status]
        test: 0.2
        keep: mean
    - combat: {batch: series, unseen: estimate}
    - quantile_normalize
    - cascade:
        stages:
          class_2:
          - most_variable: {k: 325}
          - backward_elimination: {k: 16, rounds: 250, subsample: 0.8, id: first}
          - linear
          - threshold: {cut: youden}
          class_3:
          - most_variable: {k: 348}
          - backward_elimination: {k: 16, rounds: 250, subsample: 0.8, id: second}
          - linear
          - threshold: {cut: youden}
    - survival:
        by: stage
        time: drfs_even_time_years
        event: drfs_1_event_0_censored
        and_by: outcome
        levels: [passed_pCR, class_2_RD]
        id: class_1_against_2
        fit_on: [test]
        subgroup: tnbc
  external:
    cohort: discovery
    external: [validation]
    steps:
    - shared_features
    - split:
        balance: [er_status_ihc, pr_status_ihc, her2_status]
        test: 0.2
    - combat: {batch: series, unseen: keep}
    - quantile_normalize
    - cascade:
        stages:
          class_2:
          - most_variable: {k: 325}
          - backward_elimination: {k: 16, rounds: 250, subsample: 0.8, id: first}
          - linear
          - threshold: {cut: youden}
          class_3:
          - most_variable: {k: 348}
          - backward_elimination: {k: 16, rounds: 250, subsample: 0.8, id: second}
          - linear
          - threshold: {cut: youden}
  shared_kept:
    cohort: discovery
    external: [with_shared]
    steps:
    - drop_shared: {id: without_shared_patients}
    - shared_features
    - split:
        balance: [er_status_ihc, pr_status_ihc, her2_status]
        test: 0.2
    - combat: {batch: series, unseen: keep}
    - quantile_normalize
    - cascade:
        stages:
          class_2:
          - most_variable: {k: 325}
          - backward_elimination: {k: 16, rounds: 250, subsample: 0.8, id: first}
          - linear
          - threshold: {cut: youden}
          class_3:
          - most_variable: {k: 348}
          - backward_elimination: {k: 16, rounds: 250, subsample: 0.8, id: second}
          - linear
          - threshold: {cut: youden}
