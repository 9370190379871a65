id: winsorized
paper: {title: Clipping before the split}
seeds: 3
cohorts:
  noise:
    simulate: {samples: 60, features: 20}
analyses:
  main:
    cohort: noise
    steps:
      - winsorize: {tail: 0.1}
      - split: {test: 0.3}
      - knn
