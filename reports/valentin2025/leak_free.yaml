# Derived by restudy: each analysis, with every repairable leak repaired.
id: valentin2025-leak-free
paper: {title: 'Leak-free protocol of: Integrative Unsupervised and Supervised Learning Approaches for Breast Cancer Subtype Classification Using Gene Expression Data'}
seeds: 40
cohorts:
  breast:
    geo:
    - {series: GSE25066}
    genes: {names: probes}
    outcome:
      column: pam50_class
      classes:
        LumA: [LumA]
        Normal: [Normal]
        Basal: [Basal]
        LumB: [LumB]
        Her2: [Her2]
      computed_from_features: true
analyses:
  default-logistic:
    cohort: breast
    steps:
    - split: {stratified: true, test: 0.2}
    - cross_validate: {folds: 10}
    - standardize
    - pca: {components: 260}
    - logistic: {max_iterations: 6500}
  default-svm:
    cohort: breast
    steps:
    - split: {stratified: true, test: 0.2}
    - cross_validate: {folds: 10}
    - standardize
    - pca: {components: 260}
    - svm
  default-forest:
    cohort: breast
    steps:
    - split: {stratified: true, test: 0.2}
    - cross_validate: {folds: 10}
    - standardize
    - pca: {components: 260}
    - random_forest
  default-mlp:
    cohort: breast
    steps:
    - split: {stratified: true, test: 0.2}
    - cross_validate: {folds: 10}
    - standardize
    - pca: {components: 260}
    - mlp:
        layers: [100, 75, 50, 25]
        max_iterations: 500
  tuned-logistic:
    cohort: breast
    steps:
    - split: {stratified: true, test: 0.2}
    - cross_validate: {folds: 10}
    - standardize
    - pca: {components: 260}
    - logistic: {c: 0.0137, solver: newton-cg, max_iterations: 6500}
  tuned-svm:
    cohort: breast
    steps:
    - split: {stratified: true, test: 0.2}
    - cross_validate: {folds: 10}
    - standardize
    - pca: {components: 260}
    - svm: {kernel: rbf, c: 83.57}
  tuned-forest:
    cohort: breast
    steps:
    - split: {stratified: true, test: 0.2}
    - cross_validate: {folds: 10}
    - standardize
    - pca: {components: 260}
    - random_forest: {trees: 182, max_depth: 46, min_samples_split: 3}
  tuned-mlp:
    cohort: breast
    steps:
    - split: {stratified: true, test: 0.2}
    - cross_validate: {folds: 10}
    - standardize
    - pca: {components: 260}
    - mlp:
        layers: [27, 110]
        activation: logistic
        solver: sgd
        learning_rate: 0.0059
        alpha: 3.86e-05
        max_iterations: 500
  retuned-logistic:
    cohort: breast
    steps:
    - split: {stratified: true, test: 0.2}
    - standardize
    - pca: {components: 260}
    - tune:
        metric: accuracy
        folds: 5
        search: optuna
        trials: 100
        steps:
        - logistic:
            c: {from: 0.001, to: 100.0, log: true}
            solver:
              try: [lbfgs, newton-cg, liblinear]
            max_iterations: 6500
  retuned-svm:
    cohort: breast
    steps:
    - split: {stratified: true, test: 0.2}
    - standardize
    - pca: {components: 260}
    - tune:
        metric: accuracy
        folds: 5
        search: optuna
        trials: 100
        steps:
        - svm:
            kernel:
              try: [rbf, linear]
            c: {from: 0.001, to: 100.0, log: true}
  retuned-forest:
    cohort: breast
    steps:
    - split: {stratified: true, test: 0.2}
    - standardize
    - pca: {components: 260}
    - tune:
        metric: accuracy
        folds: 5
        search: optuna
        trials: 100
        steps:
        - random_forest:
            trees: {from: 50.0, to: 200.0}
            max_depth: {from: 2.0, to: 50.0}
            min_samples_split: {from: 2.0, to: 10.0}
  retuned-mlp:
    cohort: breast
    steps:
    - split: {stratified: true, test: 0.2}
    - standardize
    - pca: {components: 260}
    - tune:
        metric: accuracy
        folds: 5
        search: optuna
        trials: 100
        steps:
        - mlp:
            layers:
              try:
              - ['27']
              - ['110']
              - ['27', '27']
              - ['27', '110']
              - ['110', '27']
              - ['27', '110', '27']
            activation:
              try: [relu, logistic, tanh]
            solver:
              try: [adam, sgd]
            learning_rate: {from: 0.0001, to: 0.1, log: true}
            alpha: {from: 1e-05, to: 0.1, log: true}
            max_iterations: 500
