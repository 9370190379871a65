"""The engine's numbers against plain scikit-learn on the engine's own splits."""

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from restudy.data.download.file_locator import FileLocator
from restudy.engine.execution.context import RunContext
from restudy.engine.execution.splitting import generate_splits
from restudy.engine.protocol_run import ProtocolRun
from restudy.runner.inputs import StudyInputs
from restudy.spec.loader import parse_study
from restudy.steps.base import Context, Samples
from restudy.steps.preprocessing.covariates import Covariates
from restudy.steps.preprocessing.scaling import Impute, Pca
from tests.helpers.in_memory_studies import (
    TABLE_COHORT,
    build_spec_text,
    run_spec_text,
    write_tables,
)


@pytest.fixture
def data(tmp_path):
    return write_tables(tmp_path)


@pytest.fixture
def execute_steps(tmp_path, data):
    """Return a function that executes a protocol, given as YAML, on `data`."""

    def execute_on_tables(steps, seed=0):
        study = parse_study(build_spec_text(steps, TABLE_COHORT), tmp_path)
        inputs = StudyInputs(study)
        inputs.load_cohorts(FileLocator((), tmp_path, True), False)
        context = RunContext(inputs.build_study_data().get_dataset(("main",), seed), seed)
        return ProtocolRun.execute(context, study.analyses["a"].steps)

    return execute_on_tables


def get_split_indices(state):
    return state.train.sample_indices, state.partitions["test"].sample_indices


def get_test_predictions(state):
    return state.partitions["test"].predictions.get_values()


def get_inner_folds(run):
    """Return the folds of the protocol's last step, as scikit-learn's `cv` takes them."""
    (state,) = run.states
    splits = generate_splits(run.context, run.nodes[-1], state, "holdout")
    return [(np.setdiff1d(np.arange(len(state.train)), holdout), holdout) for _, holdout in splits]


def test_cross_validation_gives_the_mean_over_folds(tmp_path, data, execute_steps):
    steps = "[{split: {folds: 5}}, {top_features: {k: 8}}, standardize, logistic]"
    folds = [get_split_indices(state) for state in execute_steps(steps).states]
    pipeline = make_pipeline(SelectKBest(k=8), StandardScaler(), LogisticRegression())
    expected = cross_val_score(pipeline, *data, cv=folds, scoring="roc_auc").mean()
    results = run_spec_text(build_spec_text(steps, TABLE_COHORT), tmp_path, seeds=1)
    assert results.analyses["a"].scores["test.auc"].mean == pytest.approx(expected)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(90))


def test_a_step_before_the_split_is_fitted_on_all_samples(data, execute_steps):
    values, labels = data
    (state,) = execute_steps("[{top_features: {k: 8}}, {split: {test: 0.3}}, logistic]").states
    train, test = get_split_indices(state)
    selected = SelectKBest(k=8).fit_transform(values, labels)
    expected = (
        LogisticRegression().fit(selected[train], labels[train]).predict_proba(selected[test])
    )
    assert (len(test), labels[test].sum()) == (27, 9)
    np.testing.assert_allclose(get_test_predictions(state), expected, atol=1e-3)


def test_tune_chooses_what_a_grid_search_does(data, execute_steps):
    values, labels = data
    run = execute_steps(
        """[{split: {test: 0.3}}, {tune: {steps: [{top_features: {k: {try: [3, 30]}}},
        {knn: {k: {try: [1, 5, 15]}}}]}}]"""
    )
    (state,) = run.states
    train, test = get_split_indices(state)
    search = GridSearchCV(
        make_pipeline(SelectKBest(), KNeighborsClassifier()),
        {"selectkbest__k": [3, 30], "kneighborsclassifier__n_neighbors": [1, 5, 15]},
        cv=get_inner_folds(run),
        scoring="roc_auc",
    ).fit(values[train], labels[train])
    report = state.reports["tune"]().values
    assert report["score"] == pytest.approx(search.best_score_)
    assert report["knn.k"] == search.best_params_["kneighborsclassifier__n_neighbors"]
    np.testing.assert_allclose(get_test_predictions(state), search.predict_proba(values[test]))


def test_a_stack_trains_on_out_of_fold_scores(data, execute_steps):
    values, labels = data
    run = execute_steps("[{split: {test: 0.3}}, {stack: {members: {near: [knn]}}}]")
    (state,) = run.states
    train, test = get_split_indices(state)
    model, folds = KNeighborsClassifier(), get_inner_folds(run)
    out_of_fold = cross_val_predict(
        model, values[train], labels[train], cv=folds, method="predict_proba"
    )
    refitted = model.fit(values[train], labels[train]).predict_proba(values[test])
    np.testing.assert_allclose(state.train.matrix.get_values()[:, 0], out_of_fold[:, 1])
    np.testing.assert_allclose(state.partitions["test"].matrix.get_values()[:, 0], refitted[:, 1])


def test_a_cascade_fits_its_second_stage_on_the_first_stages_positives(data, execute_steps):
    values, labels = data
    (state,) = execute_steps(
        "[{split: {test: 0.3}}, {cascade: {stages: [[{knn: {k: 3}}], [{knn: {k: 1}}]]}}]"
    ).states
    train, test = get_split_indices(state)
    first = KNeighborsClassifier(3).fit(values[train], labels[train])
    passed = train[first.predict(values[train]) == 1]
    second = KNeighborsClassifier(1).fit(values[passed], labels[passed])
    expected = first.predict(values[test]) & second.predict(values[test])
    assert get_test_predictions(state).argmax(axis=1).tolist() == expected.tolist()


def test_an_intersection_keeps_what_every_member_keeps(data, execute_steps):
    values, labels = data
    (state,) = execute_steps(
        "[{intersect: {members: [{top_features: {k: 15}}, {most_variable: {k: 15}}]}}]"
    ).states
    by_anova = SelectKBest(k=15).fit(values, labels).get_support(indices=True)
    intersection = set(by_anova) & set(np.argsort(values.var(axis=0))[-15:])
    assert set(state.train.matrix.features) == {f"g{column}" for column in intersection}


def test_the_best_split_is_the_best_of_those_averaged(data, execute_steps):
    labels = data[1]

    def compute_aucs(keep):
        states = execute_steps(
            f"[{{split: {{test: 0.3, repeats: 4, keep: {keep}}}}}, logistic]"
        ).states
        return [
            roc_auc_score(labels[get_split_indices(state)[1]], get_test_predictions(state)[:, 1])
            for state in states
        ]

    assert len(set(compute_aucs("mean"))) > 1
    assert compute_aucs("best") == [max(compute_aucs("mean"))]


@pytest.mark.parametrize("sizes", ["test: 0.3, repeats: 3", "folds: 3"])
def test_groups_stay_together_in_splits_that_differ(execute_steps, sizes):
    run = execute_steps(f"[{{split: {{{sizes}, together: room}}}}]")
    rooms = [
        [set(run.context.dataset.get_column("room", side)) for side in get_split_indices(state)]
        for state in run.states
    ]
    assert all(not train & test for train, test in rooms)
    assert len({frozenset(test) for _, test in rooms}) == 3


def test_an_added_step_does_not_change_the_split(execute_steps):
    plain = execute_steps("[{split: {test: 0.3}}]", seed=4).states[0]
    longer = execute_steps("[{random_features: {k: 3}}, {split: {test: 0.3}}]", seed=4).states[0]
    assert get_split_indices(plain)[1].tolist() == get_split_indices(longer)[1].tolist()


def build_samples(values, **fields):
    return Samples(
        values, np.array([f"g{n}" for n in range(values.shape[1])], dtype=object), **fields
    )


@pytest.mark.parametrize("shape", [(30, 200), (200, 30)])
def test_pca_is_exact_to_the_last_component(shape):
    train, new = np.random.default_rng(0).standard_normal((2, *shape))
    reference = PCA(25, svd_solver="full").fit(train)
    fitted = Pca(components=25).fit(build_samples(train), Context())
    np.testing.assert_allclose(
        fitted.apply(build_samples(new)), reference.transform(new), atol=1e-9
    )
    assert fitted.explained_variance_fraction == pytest.approx(
        reference.explained_variance_ratio_.sum()
    )


@pytest.mark.parametrize("by", ["median", "mean"])
def test_imputation_matches_simple_imputer(by):
    rng = np.random.default_rng(0)
    values = np.where(rng.random((21, 9)) < 0.3, np.nan, rng.standard_normal((21, 9)))
    imputed = Impute(by=by).fit(build_samples(values), Context()).apply(build_samples(values))
    np.testing.assert_allclose(imputed, SimpleImputer(strategy=by).fit_transform(values))


def test_covariates_are_coded_with_the_training_levels():
    def build_clinical_samples(**columns):
        texts = {name: np.array(values, dtype=object) for name, values in columns.items()}
        return build_samples(np.empty((len(texts["age"]), 0)), columns=texts)

    step = Covariates(add=("age", "er"), ordinal={"stage": ("T1", "T2", "T3")})
    fitted = step.fit(
        build_clinical_samples(age=["40", "60"], er=["N", "P"], stage=["T1", "T3"]), Context()
    )
    new = build_clinical_samples(age=["", "55"], er=["P", "unsure"], stage=["t2", "T3"])
    assert fitted.features.tolist() == ["age", "er=P", "stage"]
    assert fitted.apply(new).tolist() == [[50, 1, 1], [55, 0.5, 2]]
