"""The types of a loaded cohort, which the data layer returns to the engine."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from restudy.core.target import Target
from restudy.data.tables.outcome_columns import find_outcome_columns
from restudy.data.tables.sample_columns import find_matching_name
from restudy.results import FileRecord, FlowRow
from restudy.stats.arrays import Bools, Floats, Texts


@dataclass(frozen=True, eq=False)
class SampleMetadata:
    """The samples of a cohort, without features. Arrays have shape (samples,), sorted by id."""

    name: str
    ids: Texts
    patients: Texts
    """Equal text means the same patient, within a cohort and between cohorts."""
    target: Target
    columns: Mapping[str, Texts]
    """Characteristics as text, with "" where one is missing."""
    subgroups: Mapping[str, Bools] = field(default_factory=dict)
    clinical_columns: tuple[str, ...] = ()
    """Columns known before treatment, for the clinical-only baseline."""
    flow: tuple[FlowRow, ...] = ()
    """The number of samples that each rule removed, in order of application."""
    files: tuple[FileRecord, ...] = ()
    notes: tuple[str, ...] = ()

    @cached_property
    def outcome_columns(self) -> frozenset[str]:
        """The names in `columns` that `find_outcome_columns` gives."""
        return find_outcome_columns(self.columns, self.target)

    def is_outcome_column(self, name: str) -> bool:
        """Return whether `name`, in any spelling that `columns` accepts, is an outcome column."""
        return find_matching_name(name, self.columns) in self.outcome_columns


@dataclass(frozen=True, eq=False)
class Cohort:
    """The feature values of a cohort, with the metadata of its samples."""

    metadata: SampleMetadata
    """The samples that have values."""
    features: Texts
    values: Floats
    """Shape (samples, features), read-only, NaN where missing."""
    scale: str = "unknown"
    """counts, linear, log2, log10 or unknown."""
    key: str = ""
    """A cache key that covers the values, their order and their names."""
    censored: Cohort | None = None
    """The samples that the outcome's `horizon` excluded, if a step analyses times to an event."""
