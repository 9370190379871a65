"""Loads the samples that an outcome's `horizon` excludes, which a survival analysis needs."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from restudy.cache.keys import compute_key
from restudy.data.cohorts.cohort import Cohort
from restudy.data.cohorts.cohort_loader import load_cohort
from restudy.data.cohorts.metadata_builder import get_sample_columns
from restudy.data.download.file_locator import FileLocator
from restudy.spec.schema.cohort_spec import CohortSpec


def add_censored_samples(
    cohort: Cohort, specs: Mapping[str, CohortSpec], locator: FileLocator
) -> Cohort:
    """Return `cohort` with `censored`: the other patients that it would have without a horizon."""
    name = cohort.metadata.name
    spec = specs[name]
    if spec.outcome is None or spec.outcome.horizon is None:
        return cohort
    outcome = spec.outcome.model_copy(update={"time": None, "horizon": None})
    complete_specs = {**specs, name: spec.model_copy(update={"outcome": outcome})}
    complete = load_cohort(name, complete_specs, locator)
    metadata = complete.metadata
    is_censored = ~np.isin(metadata.patients, cohort.metadata.patients)
    if not is_censored.any():
        return cohort
    censored_metadata = replace(
        metadata,
        ids=metadata.ids[is_censored],
        patients=metadata.patients[is_censored],
        target=metadata.target.take(np.flatnonzero(is_censored)),
        columns=get_sample_columns(metadata).take_rows(is_censored),
        subgroups={key: members[is_censored] for key, members in metadata.subgroups.items()},
    )
    frame = pd.DataFrame(complete.values[is_censored], columns=complete.features)
    values = frame.reindex(columns=cohort.features).to_numpy(dtype=np.float64)
    key = compute_key(cohort.key, complete.key)
    censored = Cohort(censored_metadata, cohort.features, values, cohort.scale, key)
    return replace(cohort, censored=censored, key=key)
