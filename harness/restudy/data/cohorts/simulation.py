"""Simulates a cohort with no association between features and outcome."""

import zlib

import numpy as np

from restudy.cache.keys import compute_key
from restudy.core.target import ClassTarget
from restudy.data.cohorts.cohort import Cohort, SampleMetadata
from restudy.errors import SpecError
from restudy.results import FlowRow
from restudy.spec.schema.cohort_spec import CohortSpec
from restudy.stats.arrays import Texts


def simulate_cohort(name: str, spec: CohortSpec, seed: int) -> Cohort:
    """Return standard Gaussian features that are independent of two balanced classes."""
    if spec.simulate is None:
        raise SpecError(f"Cohort '{name}' is not simulated.")
    sample_count, feature_count = spec.simulate.samples, spec.simulate.features
    # The name is part of the stream, or an external cohort would be a copy of the training one.
    rng = np.random.default_rng([seed, zlib.crc32(name.encode())])
    values = rng.standard_normal((sample_count, feature_count))
    values.flags.writeable = False
    ids = _generate_names(f"{name}-", sample_count)
    metadata = SampleMetadata(
        name=name,
        ids=ids,
        patients=ids,
        target=ClassTarget(np.arange(sample_count, dtype=np.int64) % 2, ("0", "1")),
        columns={"cohort": np.full(sample_count, name, dtype=object)},
        flow=(FlowRow(rule="simulated", removed=0, remaining=sample_count),),
    )
    key = compute_key("noise", name, sample_count, feature_count, seed, np.__version__)
    return Cohort(metadata, _generate_names("x", feature_count), values, key=key)


def _generate_names(prefix: str, count: int) -> Texts:
    width = len(str(count))
    return np.array([prefix + str(i).zfill(width) for i in range(1, count + 1)], dtype=object)
