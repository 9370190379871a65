id: hastie2009
paper:
  title: The wrong and right way to do cross-validation
  authors: Hastie, Tibshirani and Friedman
  year: 2009
  journal: The Elements of Statistical Learning, 2nd edition, section 7.10.2
  notes:
    - The authors built this protocol on purpose, to show what selection before cross-validation does.
    - Each seed draws new noise; the simulation is the original data.
  not_to_hand: [The text of the section; the protocol and its two figures come from a summary]

cohorts:
  noise:
    simulate: {samples: 50, features: 5000}

analyses:
  main:
    title: 100 predictors chosen on all samples, then cross-validation
    cohort: noise
    steps:
      - top_features:
          k: 100
          by:
            value: correlation
            basis: assumed
            why: Read literally, the correlation is signed.
            alternatives: [absolute_correlation]
      - split: {folds: 5}
      - knn: {k: 1}

claims:
  - {id: cross-validated-error, of: main.test.error, published: 3%, mean_of: 50, source: Section 7.10.2}
