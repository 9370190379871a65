import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest, VarianceThreshold
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, GroupKFold, KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler, TargetEncoder
from sklearn.tree import ExtraTreeClassifier

from restudy.core.target import BINARY, MULTICLASS
from restudy.errors import RestudyError
from tests.integrations.pipeline_helpers import (
    CATEGORICAL_COLUMNS,
    LABELS,
    MIXED_TYPE_FEATURES,
    NOISE_FEATURES,
    NUMERIC_FEATURES,
    RNG,
    SAMPLE_IDS,
    assert_first_step_leaks,
    assert_scores_match_pipeline,
    build_column_encoder,
    build_inputs,
    chain_estimators,
    run_pipeline_audit,
)


class ClassCentring(TransformerMixin, BaseEstimator):
    """Reads labels if it receives them, although its tags do not require them."""

    def fit(self, X, y=None):
        self.centre_ = (X if y is None else X[y == "pCR"]).mean()
        return self

    def transform(self, X):
        return X - self.centre_


@pytest.mark.parametrize(
    ("X", "pipeline"),
    [
        (
            NOISE_FEATURES,
            chain_estimators(StandardScaler(copy=False), SelectKBest(k=5), LogisticRegression()),
        ),
        (
            NUMERIC_FEATURES.to_numpy(),
            chain_estimators(FunctionTransformer(lambda x: x[:, :3]), RidgeClassifier()),
        ),
        (
            NUMERIC_FEATURES,
            chain_estimators(
                ClassCentring(), "passthrough", LogisticRegression(class_weight={"pCR": 5})
            ),
        ),
        (
            NUMERIC_FEATURES,
            GridSearchCV(chain_estimators(PCA(), GaussianNB()), {"s0__n_components": [1, 4]}, cv=2),
        ),
        (NUMERIC_FEATURES, FixedThresholdClassifier(GaussianNB(), threshold=0.9)),
        (
            MIXED_TYPE_FEATURES,
            chain_estimators(build_column_encoder(OneHotEncoder()), LogisticRegression()),
        ),
        (
            MIXED_TYPE_FEATURES,
            chain_estimators(
                build_column_encoder(TargetEncoder(cv=KFold(2)), "drop"), GaussianNB()
            ),
        ),
        (
            MIXED_TYPE_FEATURES[CATEGORICAL_COLUMNS],
            chain_estimators(
                SimpleImputer(strategy="most_frequent"), OneHotEncoder(), RidgeClassifier()
            ),
        ),
        (
            MIXED_TYPE_FEATURES,
            chain_estimators(
                ColumnTransformer([("n", PCA(1), make_column_selector(dtype_include="int64"))]),
                GaussianNB(),
            ),
        ),
    ],
)
def test_scores_equal_those_of_the_pipeline_itself(X, pipeline):
    assert_scores_match_pipeline(X, pipeline)


@pytest.mark.parametrize(
    ("estimator", "kind", "uses_labels", "learns"),
    [
        (StandardScaler(), "preprocessing", False, True),
        (VarianceThreshold(), "preprocessing", False, True),
        (SelectKBest(k=2), "selection", True, True),
        (ColumnTransformer([("best", SelectKBest(k=1), ["G0", "G1"])]), "selection", True, True),
        (ClassCentring(), "preprocessing", True, True),
        (FunctionTransformer(np.tanh), "preprocessing", False, False),
        (FunctionTransformer(lambda x: x - x.mean()), "preprocessing", False, True),
    ],
)
def test_a_steps_tags_are_inferred_by_probing(estimator, kind, uses_labels, learns):
    step = (
        build_inputs(chain_estimators(estimator, GaussianNB())).study.analyses["main"].steps[1].step
    )
    assert (step.leak, step.uses_labels, step.learns) == (kind, uses_labels, learns)


def test_selection_before_the_split_inflates_the_auc_of_noise():
    assert_first_step_leaks(
        chain_estimators(SelectKBest(k=10), GaussianNB()), NOISE_FEATURES, "selection"
    )


def test_the_audit_is_independent_of_jobs_and_has_no_side_effects():
    search = GridSearchCV(ExtraTreeClassifier(), {"max_depth": [1, 3]}, cv=KFold(2, shuffle=True))
    pipeline, state = chain_estimators(StandardScaler(), search), repr(np.random.get_state())  # noqa: NPY002
    assert run_pipeline_audit(pipeline).scores.equals(run_pipeline_audit(pipeline, jobs=2).scores)
    assert not hasattr(pipeline[0], "mean_")
    assert search.estimator.random_state is None
    assert repr(np.random.get_state()) == state  # noqa: NPY002


def test_a_later_audit_reuses_no_cached_fit():
    columns = ["G0"]
    pipeline = chain_estimators(FunctionTransformer(lambda x: x[columns]), GaussianNB())
    first = run_pipeline_audit(pipeline).scores
    columns[0] = "G1"
    assert not first.equals(run_pipeline_audit(pipeline).scores)


def test_target_leakage_in_a_column_named_by_a_column_transformer_is_repaired():
    X = NUMERIC_FEATURES.assign(residual=(LABELS == "RD") + RNG.normal(0, 0.01, 80))
    transformer = ColumnTransformer([("scaled", StandardScaler(), ["residual", "G0"])])
    report = run_pipeline_audit(chain_estimators(transformer, LogisticRegression()), X)
    auc = report.scores.loc["main", "test.auc"]
    assert auc["as_published"] == 1
    assert auc["leak_free"] < 0.8


def test_a_multiclass_audit_detects_duplicates_and_writes_a_report(tmp_path):
    samples = pd.DataFrame({"patient": np.arange(80) // 2}, SAMPLE_IDS)
    y = np.arange(80) // 2 % 3
    report = run_pipeline_audit(
        RidgeClassifier(), y=y, positive=None, samples=samples, patient="patient"
    )
    assert "duplicates" in report.findings.query("analysis == 'main'").kind.tolist()
    report_path = report.write(tmp_path)
    assert "RidgeClassifier()" in report_path.read_text("utf-8")
    assert not (report_path.parent / "leak_free.yaml").exists()


@pytest.mark.parametrize(("class_count", "expected"), [(2, BINARY), (3, MULTICLASS)])
def test_the_analysis_has_the_kind_of_its_target(class_count, expected):
    inputs = build_inputs(GaussianNB(), y=np.arange(80) % class_count, positive=None)
    assert inputs.study.analyses["main"].target_kind == expected


VALID_PIPELINE = chain_estimators(StandardScaler(), PCA(2), GaussianNB())


@pytest.mark.parametrize(
    ("pipeline", "options", "message"),
    [
        (VALID_PIPELINE, {"before_split": ["s00"]}, "Did you mean 's0'"),
        (VALID_PIPELINE, {"before_split": ["s1"]}, "omits 's0'"),
        (VALID_PIPELINE, {"before_split": ["s0", "s1", "s2"]}, "nothing held out"),
        (VALID_PIPELINE, {"split": {"fold": 5}}, "Did you mean 'folds'"),
        (VALID_PIPELINE, {"y": LABELS[::-1]}, "different indexes"),
        (VALID_PIPELINE, {"X": NUMERIC_FEATURES.T}, "samples in rows"),
        (VALID_PIPELINE, {"X": MIXED_TYPE_FEATURES}, "'s0' cannot be audited: ValueError"),
        (VALID_PIPELINE, {"positive": None}, "positive"),
        (GaussianNB, {}, "Pass an instance"),
        (LinearRegression(), {}, "must be a classifier"),
        (
            chain_estimators(FrozenEstimator(PCA().fit(NUMERIC_FEATURES)), GaussianNB()),
            {},
            "fitted elsewhere",
        ),
        (GridSearchCV(GaussianNB(), {}, cv=[([0], [1])]), {}, "lists rows"),
        (GridSearchCV(GaussianNB(), {}, cv=GroupKFold(2)), {}, "needs groups. Pass `samples`"),
        (GaussianNB(), {"external": NUMERIC_FEATURES}, r"to be \(X, y\)"),
        (GaussianNB(), {"external": (NOISE_FEATURES[["G0"]], LABELS)}, "lacks the columns .*G1"),
        (GaussianNB(), {"external": (np.ones((80, 2)), LABELS)}, "the 6 columns .* got 2"),
        (GaussianNB(), {"external": (NUMERIC_FEATURES, LABELS[:5])}, "In `external`: Expected one"),
    ],
)
def test_invalid_input_is_rejected(pipeline, options, message):
    with pytest.raises(RestudyError, match=message):
        run_pipeline_audit(pipeline, **options)


def test_every_output_says_that_an_earlier_selection_is_invisible(tmp_path):
    report, caveat = run_pipeline_audit(GaussianNB()), "selection made before X was passed"
    assert report.findings.empty
    report_path = report.write(tmp_path)
    pages = [path.read_text("utf-8") for path in (report_path, tmp_path / "README.md")]
    labels = [report.figures()[name].axes[0].get_xlabel() for name in ("scores", "null")]
    for text in (repr(report), report.limitations.message[0], *pages, *labels):
        assert caveat in text
