# The published values are model-transcribed from the paper's main text. Check them against the
# paper before you quote them.
id: valentin2025
paper:
  title: Integrative Unsupervised and Supervised Learning Approaches for Breast Cancer Subtype Classification Using Gene Expression Data
  year: 2025
  journal: Preprints.org
  doi: 10.20944/preprints202504.2451.v1
  not_to_hand:
    - Tables 1 to 3 (clustering metrics; precision, recall, F1 and cross-validation scores)
    - Figures 1 to 10, among them the confusion matrices and the SHAP plots
  notes:
    - This is a preprint.
    - No accession is given. GSE25066 is inferred from the 508 samples, 22,283 features and five subtypes.
    - The paper states both 260 components and about 80% of the variance. The classifiers and clusters use 260, and each number is checked with the other as the input.
    - The subtype labels were themselves computed from this expression matrix, by PAM50.
    - The paper gives neither its search spaces nor its number of trials. The accuracies after tuning are rerun at the published settings, and a new search is run beside them.
    - The paper also tunes a dropout rate. It reports no value for it, and scikit-learn's network has none.
    - Section 3.2 finds the Euclidean clusters purer, and Section 4.1 prefers the Pearson ones. The purity of both is shown.
main: tuned-logistic
seeds: 40
cohorts:
  breast:
    geo:
      value: [GSE25066]
      basis: inferred
      why: The paper names no accession. This series has its 508 samples, 22,283 probes and five subtypes.
    genes: probes
    outcome:
      column: pam50_class
      classes: [LumA, Normal, Basal, LumB, Her2]
      computed_from_features: true

protocols:
  scaled:
    - standardize:
        basis: assumed
        why: The values were normalised, by a method that is not named.
        alternatives: [skip]
  components:
    - pca:
        components: 260
        basis: inferred
        why: The table of components has all 508 samples, so it was made before the split.
  held_out:
    - split:
        test: 0.2
        stratified: {value: true, basis: assumed, why: Only the folds are said to be stratified.}
  scored:
    - {use: scaled}
    - {use: components}
    - {use: held_out}
    - cross_validate: {folds: 10}
    - $model
    - shap: {top: 2}
  searched:
    - standardize: {basis: assumed, why: "The values were normalised, by a method that is not named."}
    - {use: components}
    - {use: held_out}
    - tune:
        search: optuna
        metric: accuracy
        folds: 5
        trials: 100
        steps: [$model]
        basis: assumed
        why: The ranges, the trials and the folds of the search are not given. Each range is chosen to hold the published value.

analyses:
  variance:
    title: The components that hold 80% of the variance
    cohort: breast
    steps:
      - {use: scaled}
      - pca: {variance: 0.8}

  clusters:
    title: Hierarchical clusters under Mojena's rule
    cohort: breast
    steps:
      - {use: scaled}
      - pca:
          components: 260
          basis: assumed
          why: The text does not say whether the components or the probes were clustered.
          alternatives: [skip]
      - hierarchical_clusters:
          id: euclidean
          distance: euclidean
          mojena_k: 1.25
          linkage: &linkage
            value: complete
            basis: assumed
            why: The linkage is not named.
            alternatives: [average, ward, single]
      - hierarchical_clusters: {id: pearson, distance: pearson, mojena_k: 1.25, linkage: *linkage}

  # Every classifier reads the same components, so that leak's optimism is estimated once, on the
  # logistic regression.
  default-logistic:
    title: Logistic regression before tuning
    <<: &without-optimism {cohort: breast, audit: {price: false}}
    steps: [{use: scored, with: {model: {logistic: {max_iterations: 6500}}}}]
  default-svm:
    title: SVM before tuning
    <<: *without-optimism
    steps: [{use: scored, with: {model: svm}}]
  default-forest:
    title: Random forest before tuning
    <<: *without-optimism
    steps: [{use: scored, with: {model: random_forest}}]
  default-mlp:
    title: MLP before tuning
    <<: *without-optimism
    steps: [{use: scored, with: {model: {mlp: {layers: [100, 75, 50, 25], max_iterations: 500}}}}]

  tuned-logistic:
    title: Logistic regression at the published settings
    cohort: breast
    audit: {max_seeds: 20}
    steps:
      - use: scored
        with: {model: {logistic: {c: 0.0137, solver: newton-cg, max_iterations: 6500}}}
  tuned-svm:
    title: SVM at the published settings
    <<: *without-optimism
    steps: [{use: scored, with: {model: {svm: {c: 83.57, kernel: rbf}}}}]
  tuned-forest:
    title: Random forest at the published settings
    <<: *without-optimism
    steps:
      - use: scored
        with: {model: {random_forest: {trees: 182, max_depth: 46, min_samples_split: 3}}}
  tuned-mlp:
    title: MLP at the published settings
    <<: *without-optimism
    steps:
      - use: scored
        with:
          model:
            mlp:
              layers: [27, 110]
              activation: logistic
              solver: sgd
              learning_rate: 0.0059
              alpha: 3.86e-5
              max_iterations: {value: 500, basis: assumed, why: The limit is given only for the network before tuning.}

  retuned-logistic:
    title: Logistic regression tuned anew
    <<: *without-optimism
    steps:
      - use: searched
        with:
          model:
            logistic:
              c: {from: 0.001, to: 100, log: true}
              solver: {try: [lbfgs, newton-cg, liblinear]}
              max_iterations: 6500
  retuned-svm:
    title: SVM tuned anew
    <<: *without-optimism
    steps:
      - use: searched
        with:
          model:
            svm: {c: {from: 0.001, to: 100, log: true}, kernel: {try: [rbf, linear]}}
  retuned-forest:
    title: Random forest tuned anew
    <<: *without-optimism
    steps:
      - use: searched
        with:
          model:
            random_forest:
              trees: {from: 50, to: 200}
              max_depth: {from: 2, to: 50}
              min_samples_split: {from: 2, to: 10}
  retuned-mlp:
    title: MLP tuned anew
    <<: *without-optimism
    steps:
      - use: searched
        with:
          model:
            mlp:
              layers: {try: [[27], [110], [27, 27], [27, 110], [110, 27], [27, 110, 27]]}
              activation: {try: [relu, logistic, tanh]}
              solver: {try: [adam, sgd]}
              learning_rate: {from: 0.0001, to: 0.1, log: true}
              alpha: {from: 0.00001, to: 0.1, log: true}
              max_iterations: 500

claims:
  - {id: samples, of: cohorts.breast.samples, published: 508, source: Section 3.1}
  - {id: features, of: cohorts.breast.features, published: "22,283", source: Section 3.1}
  - {id: components, of: variance.pca.count, published: 260, source: Section 3.1}
  - {id: variance-kept, of: default-logistic.pca.variance, published: ~80%, source: Section 3.1}

  # Section 4.1 prints the clusters under Mojena's rule twice.
  - {id: clusters-euclidean, of: clusters.euclidean.clusters, published: 23, source: "Section 4.1, paragraph 2"}
  - {id: clusters-pearson, of: clusters.pearson.clusters, published: 24, source: "Section 4.1, paragraph 2"}
  - {id: clusters-euclidean-again, of: clusters.euclidean.clusters, published: 43, source: "Section 4.1, paragraph 5"}
  - {id: clusters-pearson-again, of: clusters.pearson.clusters, published: 38, source: "Section 4.1, paragraph 5"}

  - {id: logistic-c, of: retuned-logistic.tune.logistic.c, published: 0.0137, source: Section 4.2}
  - {id: logistic-solver, of: retuned-logistic.tune.logistic.solver, published: newton-cg, source: Section 4.2}
  - {id: svm-c, of: retuned-svm.tune.svm.c, published: 83.57, source: Section 4.2}
  - {id: svm-kernel, of: retuned-svm.tune.svm.kernel, published: rbf, source: Section 4.2}
  - {id: forest-trees, of: retuned-forest.tune.random_forest.trees, published: 182, source: Section 4.2}
  - {id: forest-depth, of: retuned-forest.tune.random_forest.max_depth, published: 46, source: Section 4.2}
  - {id: forest-min-split, of: retuned-forest.tune.random_forest.min_samples_split, published: 3, source: Section 4.2}
  - {id: mlp-layers, of: retuned-mlp.tune.mlp.layers, published: "[27, 110]", source: Section 4.2}
  - {id: mlp-activation, of: retuned-mlp.tune.mlp.activation, published: logistic, source: Section 4.2}
  - {id: mlp-solver, of: retuned-mlp.tune.mlp.solver, published: sgd, source: Section 4.2}
  - {id: mlp-learning-rate, of: retuned-mlp.tune.mlp.learning_rate, published: 0.0059, source: Section 4.2}
  - {id: mlp-alpha, of: retuned-mlp.tune.mlp.alpha, published: 3.86e-5, source: Section 4.2}
  - {id: hardest-class, published: Normal, source: Section 4.2, not_checked: The paper gives no number for it. The confusion matrices of the rerun show each class.}

  - {id: shap-logistic, of: default-logistic.shap.features, published: [PC1, PC2], names: other, source: Section 4.3}
  - {id: shap-svm, of: default-svm.shap.features, published: [PC1, PC2], names: other, source: Section 4.3}
  - {id: shap-forest, of: default-forest.shap.features, published: [PC1, PC2], names: other, source: Section 4.3}
  - {id: shap-mlp, of: default-mlp.shap.features, published: [PC1, PC2], names: other, source: Section 4.3}
tables:
  - id: accuracy
    source: Section 4.2
    of: "{column}-{row}.test.accuracy"
    columns: [default, tuned]
    labels: {default: before tuning, tuned: after tuning, svm: SVM, logistic: logistic regression, mlp: MLP, forest: random forest}
    rows:
      svm: [0.7647, 0.7745]
      logistic: [0.8039, 0.8039]
      mlp: [0.6863, 0.8039]
      forest: [0.7005, 0.6961]
