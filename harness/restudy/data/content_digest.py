"""Digests of loaded content. They do not depend on file format, row order or processor."""

import hashlib
import json
from collections.abc import Iterable

import numpy as np

from restudy.core.cell_values import to_comparison_key
from restudy.data.cohorts.cohort import Cohort
from restudy.stats.arrays import Floats, Texts

PROJECTION_COUNT = 2
RESOLUTION = 2.0**-20
"""The step to which a projection is rounded, in units of a feature's largest magnitude."""
MISSING_VALUE = 2.0
"""Replaces NaN. Scaled values lie in [-1, 1]."""
VALUES_PER_CHUNK = 2**17


def compute_digest(content: object) -> str:
    """Return 16 hex digits for `content`, which JSON must be able to represent.

    Stored results hold these digests, so a change to this module makes them incomparable.
    """
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


def compute_values_digest(cohort: Cohort) -> str:
    """Digest the value of each (sample id, feature name) pair, tolerating last-bit differences.

    Rounding each value is not sufficient: among millions, one lies next to a rounding boundary. The
    matrix is reduced to a few weighted sums, and only those are rounded. For 1,000 x 20,000 values
    their error is about a millionth of `RESOLUTION`, which is the chance of crossing a boundary.
    """
    values = cohort.values
    magnitudes = np.fmax(
        np.fmax.reduce(values, axis=0, initial=0.0), -np.fmin.reduce(values, axis=0, initial=0.0)
    )
    magnitudes[magnitudes == 0] = 1.0
    sample_weights = _derive_weights("sample", cohort.metadata.ids)
    feature_weights = _derive_weights("feature", cohort.features)
    row_sums = np.empty_like(sample_weights)
    rows_per_chunk = max(1, VALUES_PER_CHUNK // max(1, values.shape[1]))
    for start in range(0, len(values), rows_per_chunk):
        rows = slice(start, start + rows_per_chunk)
        chunk = np.divide(values[rows], magnitudes, order="C")
        chunk[np.isnan(chunk)] = MISSING_VALUE
        # Pairwise summation has a smaller error than a BLAS product, and a fixed order.
        row_sums[:, rows] = [(chunk * weights).sum(axis=1) for weights in feature_weights]
    projections = [
        *(row_sums * sample_weights).sum(axis=1),
        *(np.log(magnitudes) * feature_weights).sum(axis=1),
    ]
    return compute_digest([cohort.scale, *(f"{p / RESOLUTION:z.0f}" for p in projections)])


def _derive_weights(axis_name: str, names: Texts) -> Floats:
    """Return weights of shape (PROJECTION_COUNT, names) and magnitude 1 to 2, by hashing names."""
    hashes = b"".join(
        hashlib.shake_128(f"{axis_name} {name}".encode()).digest(8 * PROJECTION_COUNT)
        for name in names
    )
    uniform = np.frombuffer(hashes, dtype="<i8").reshape(-1, PROJECTION_COUNT).T / 2.0**63
    return np.ascontiguousarray(uniform + np.copysign(1.0, uniform))


def normalize_cells(cells: Iterable[str]) -> list[str]:
    """Give each cell of a characteristic one spelling: 1.50 equals 1.5, and "Yes" equals "yes"."""
    return [_normalize_cell(cell) for cell in cells]


def _normalize_cell(cell: str) -> str:
    try:
        return f"{float(cell):z.15g}"
    except ValueError:
        return to_comparison_key(cell)
