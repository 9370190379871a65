# Derived by restudy: each analysis, with every repairable leak repaired.
id: hastie2009-leak-free
paper: {title: 'Leak-free protocol of: The wrong and right way to do cross-validation'}
seeds: 100
cohorts:
  noise:
    simulate: {samples: 50, features: 5000}
analyses:
  main:
    cohort: noise
    steps:
    - split: {folds: 5}
    - top_features: {by: correlation, k: 100}
    - knn: {k: 1}
