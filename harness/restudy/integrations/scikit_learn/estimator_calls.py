"""Calls a user's estimator reproducibly, and with the input that its pipeline would pass."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.base import clone

from restudy.core.seeds import derive_seed
from restudy.errors import StepError
from restudy.integrations.scikit_learn.frame_schema import FrameSchema, convert_to_frame
from restudy.report.formatting import truncate_text
from restudy.stats.arrays import Floats, Texts
from restudy.steps.base import Samples

MAX_MESSAGE_LENGTH = 300


@contextmanager
def isolate_estimator_call(seed: int) -> Iterator[None]:
    """Seed NumPy's global generator, restore it afterwards, and raise any error as a StepError.

    That seeds the objects with no `random_state` parameter, such as a splitter or a scorer.
    """
    previous_state = np.random.get_state()  # noqa: NPY002
    np.random.seed(seed)  # noqa: NPY002
    try:
        yield
    except StepError:
        raise
    except Exception as error:
        message = truncate_text(f"{type(error).__name__}: {error}", MAX_MESSAGE_LENGTH)
        raise StepError(message) from error
    finally:
        np.random.set_state(previous_state)  # noqa: NPY002


def clone_with_seed(estimator: Any, seed: int) -> Any:
    """Return an unfitted clone in which each unset `random_state` is derived from `seed`."""
    copy = clone(estimator)
    parameters = copy.get_params()
    unset_keys = [
        key
        for key, value in parameters.items()
        if value is None
        and key.rpartition("__")[2] == "random_state"
        # Some estimators reject a seed if they do not shuffle.
        and parameters.get(key.removesuffix("random_state") + "shuffle") is not False
    ]
    return copy.set_params(**{key: derive_seed(seed, key) for key in unset_keys})


def call_with_groups(method: Callable[..., Any], table: Any, labels: Any, groups: Any) -> Any:
    """Call a fitting `method`. Unless `groups` is None, route it to every nested splitter."""
    if groups is None:
        return method(table, labels)
    with config_context(enable_metadata_routing=True):
        return method(table, labels, groups=groups)


def fit_transform(estimator: Any, table: Any, labels: Any, groups: Any = None) -> Any:
    """Fit and transform as a Pipeline does. For TargetEncoder that differs from two calls."""
    if hasattr(estimator, "fit_transform"):
        return call_with_groups(estimator.fit_transform, table, labels, groups)
    return call_with_groups(estimator.fit, table, labels, groups).transform(table)


def build_output_frame(fitted: Any, output: Any, input_features: list[str]) -> pd.DataFrame:
    """Return a transformer's `output` as a DataFrame, with its feature names if it has any."""
    if not isinstance(output, pd.DataFrame):
        with suppress(AttributeError, TypeError, ValueError):
            return convert_to_frame(output, list(fitted.get_feature_names_out(input_features)))
    return convert_to_frame(output)


@dataclass(frozen=True, eq=False)
class PatientColumn:
    """The characteristic that names the patients, which a grouped splitter receives as `groups`."""

    name: str
    patients_by_cell: Mapping[str, str]
    """By the text in the column, the patient. Several spellings may name one patient."""

    def get_groups(self, cells: Texts) -> Texts:
        """Return the patient of each of `cells`."""
        return np.array([self.patients_by_cell[cell] for cell in cells], dtype=object)


@dataclass(frozen=True, eq=False)
class EstimatorBinding:
    """An unfitted estimator, with the format of its input and output in its pipeline."""

    estimator: Any
    labels_by_class: Mapping[str, Any]
    """By class name, the label as it appears in the user's `y`."""
    input_schema: FrameSchema
    output_schema: FrameSchema
    uses_labels: bool = True
    learns: bool = True
    requires_all_columns: bool = False
    """It may name columns of the user's table, so one that the audit drops is filled with 0."""
    is_transductive: bool = False
    """The rows that it transforms together influence each other's output."""
    example_row: Mapping[str, float] = field(default_factory=dict)
    """For a row-wise step that changes the columns: a valid input, to obtain their names from."""
    patient_column: PatientColumn | None = None
    """Set if it has a splitter that needs `groups`."""

    def get_feature_names(self, samples: Samples) -> list[str]:
        """Return the names of the columns of `build_input_table`."""
        if self.requires_all_columns:
            return list(self.input_schema.column_labels)
        return list(samples.features)

    def build_input_table(self, samples: Samples) -> Any:
        """Return the estimator's `X` for `samples`: a new DataFrame or array."""
        values, features = samples.values, self.get_feature_names(samples)
        if len(features) > len(samples.features):
            frame = pd.DataFrame(values, columns=samples.features)
            values = frame.reindex(columns=features, fill_value=0.0).to_numpy()
        return self.input_schema.decode_values(values, features)

    def get_class_labels(self, samples: Samples) -> pd.Index[Any]:
        """Return the user's label for each of `samples.classes`."""
        labels: pd.Index[Any] = pd.Index([self.labels_by_class[name] for name in samples.classes])
        return labels

    def get_labels(self, samples: Samples) -> Any:
        """Return the estimator's `y` for `samples`, or None if it uses no labels."""
        if not self.uses_labels:
            return None
        return self.get_class_labels(samples).to_numpy()[samples.labels]

    def get_groups(self, samples: Samples) -> Texts | None:
        """Return the estimator's `groups` for `samples`, or None if it has no grouped splitter."""
        column = self.patient_column
        return None if column is None else column.get_groups(samples.columns[column.name])

    def fit_clone(self, samples: Samples, seed: int) -> Any:
        """Return a clone of the estimator, fitted on `samples`."""
        fitted = clone_with_seed(self.estimator, seed)
        table, labels = self.build_input_table(samples), self.get_labels(samples)
        call_with_groups(fitted.fit, table, labels, self.get_groups(samples))
        return fitted

    def encode_output(self, output: Any, features: Texts) -> Floats:
        """Return a transformer's `output` as floats, shape (samples, features)."""
        return self.output_schema.encode_frame(convert_to_frame(output, list(features)))
