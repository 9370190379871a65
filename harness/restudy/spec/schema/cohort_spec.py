"""The models of a cohort in a study file: its samples, its values and its outcome."""

from collections import Counter
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from restudy.core.cell_values import to_comparison_key
from restudy.core.target import BINARY, MULTICLASS, TargetKind
from restudy.frozen import FrozenModel
from restudy.spec.schema.conditions import AnyRule, Derived, Rule
from restudy.spec.schema.file_specs import Supplement, TableFileEntry, TableSpec
from restudy.spec.schema.shorthand import (
    CoercedString,
    StringTuple,
    coerce_to_list,
    make_shorthand_validator,
)

MAX_SIMULATED_VALUES = 200_000_000

Scale = Literal["counts", "linear", "log2", "log10", "unknown"]
MissingEntry = CoercedString | dict[str, StringTuple]


def _map_classes_to_codes(value: Any) -> Any:
    """Read a list of classes as a mapping in which each name is its only code."""
    return {str(name): name for name in value} if isinstance(value, list | tuple) else value


class OutcomeSpec(FrozenModel):
    """What is predicted. With `column` alone, each of three or more values is a class."""

    column: str
    """The characteristic that contains the outcome."""
    positive: StringTuple = ()
    """The code or codes of the positive class, or of the event."""
    negative: StringTuple = ()
    """The codes of the negative class; by default every other value. Others are excluded."""
    classes: Annotated[
        dict[CoercedString, StringTuple],
        BeforeValidator(
            _map_classes_to_codes,
            json_schema_input_type=list[CoercedString] | dict[str, StringTuple],
        ),
    ] = Field(default_factory=dict)
    """A list of classes, or each class with its codes. Of two, the second is positive."""
    time: str | None = None
    """The column of time to the event or to the end of follow-up."""
    horizon: float | None = Field(default=None, gt=0)
    """Positive is an event by this time. Event-free samples with less follow-up are excluded."""
    computed_from_features: bool = False
    """The labels were themselves computed from these measurements, as PAM50 classes are."""

    @model_validator(mode="after")
    def _validate_coding(self) -> Self:
        if self.classes and (self.positive or self.negative):
            raise ValueError("give `classes`, or `positive` and `negative`, but not both")
        if self.negative and not self.positive:
            raise ValueError("`negative` needs `positive`")
        if len(self.classes) == 1:
            raise ValueError("`classes` needs at least two")
        if (self.time is None) != (self.horizon is None) or (self.time and not self.positive):
            raise ValueError("an outcome at a horizon needs `time`, `horizon` and `positive`")
        class_counts: Counter[str] = Counter()
        for codes in (self.positive, self.negative, *self.classes.values()):
            class_counts.update(set(map(to_comparison_key, codes)))
        if ambiguous_codes := [code for code, count in class_counts.items() if count > 1]:
            raise ValueError(f"'{min(ambiguous_codes)}' is in two classes (letter case is ignored)")
        return self


class PatientRule(FrozenModel):
    """How to read a patient's id. A name alone is short for `column`. Edits run in this order."""

    column: str
    """The characteristic that contains the id."""
    after: str = ""
    """Keep what follows the first occurrence of this text."""
    before: str = ""
    """Keep what precedes the first occurrence of this text."""
    strip_prefix: StringTuple = ()
    """Remove the longest of these that starts the id."""
    strip_suffix: StringTuple = ()
    """Remove the longest of these that ends the id."""
    replace_prefix: dict[CoercedString, CoercedString] = Field(default_factory=dict)
    """Replace the longest of these that starts the id."""
    number_prefix: str = ""
    """Prepend this to an id that is all digits."""
    loose: bool = False
    """Has no effect: ids are always compared without case, separators and leading zeros."""


class GeneRule(FrozenModel):
    """How rows become genes. `probes` or `symbols` alone is short for `names`."""

    names: Literal["symbols", "probes"] = "symbols"
    """`probes` keeps the file's rows and ids unchanged."""
    combine: Literal["mean", "max", "sum"] | None = None
    """How a gene's rows are aggregated; by default the mean, or the sum for counts."""
    shared: Literal["keep", "drop", "split", "first"] = "keep"
    """A probe of several genes stays as `A /// B`, is dropped, or goes to each or the first."""


class Conversion(FrozenModel):
    """A change of scale as the values are loaded. A scale alone is short for `scale`."""

    scale: Literal["log2", "linear", "counts"]
    """The new scale. `linear` inverts a logarithm, and `counts` then rounds to integers."""
    offset: float = Field(default=1, ge=0)
    """The constant in log(x + offset), whether that is applied or inverted."""


class LoadSettings(FrozenModel):
    """Settings that apply to all samples of a cohort, or to those of one series."""

    rename: dict[str, str] = Field(default_factory=dict)
    """Old column names with their new ones. Every other setting uses the new."""
    recode: dict[str, dict[CoercedString, CoercedString | None]] = Field(default_factory=dict)
    """By column, old values with their new ones; an empty one is missing."""
    patient: (
        Annotated[
            PatientRule,
            BeforeValidator(
                make_shorthand_validator("column"), json_schema_input_type=str | PatientRule
            ),
        ]
        | None
    ) = None
    """The patient's id; by default the participant in a TCGA or TARGET barcode, or else each sample
    is a patient. Equal ids match across cohorts."""
    scale: Scale | None = None
    """The scale of the file's values; by default it is inferred from their range."""
    convert_to: (
        Annotated[
            Conversion,
            BeforeValidator(
                make_shorthand_validator("scale"),
                json_schema_input_type=Literal["log2", "linear", "counts"] | Conversion,
            ),
        ]
        | None
    ) = None
    """Take log2(x + 1), convert log10 to log2, invert a logarithm, or round estimated counts."""


class SeriesSpec(LoadSettings):
    """One GEO series. An accession alone is short for `series`."""

    series: str = Field(pattern=r"^GSE[0-9]{1,9}$")
    """The accession."""
    platform: str | None = Field(default=None, pattern=r"^GPL[0-9]{1,9}$")
    """The platform, where the series has several."""
    file: str | None = None
    """A local series matrix or family SOFT file to read in place of GEO's."""
    counts: Literal["ncbi"] | None = None
    """Take the values from the count table that NCBI generates for human RNA-seq."""
    supplement: (
        Annotated[
            Supplement,
            BeforeValidator(
                make_shorthand_validator("file"),
                json_schema_input_type=str | Supplement | list[str | Supplement],
            ),
        ]
        | None
    ) = None
    """Take the values from a supplementary table or RAW.tar, or from a list of them."""
    samples: TableFileEntry | None = None
    """A table of further characteristics: one of the series' supplements, or a local file."""

    @model_validator(mode="after")
    def _validate_single_table(self) -> Self:
        if self.counts and self.supplement:
            raise ValueError("give `counts` or `supplement`, but not both")
        return self


SeriesEntry = Annotated[
    SeriesSpec,
    BeforeValidator(make_shorthand_validator("series"), json_schema_input_type=str | SeriesSpec),
]


def _expand_supplements(value: Any) -> list[Any]:
    """Read a series with a list of supplements as one entry per supplement."""
    expanded = []
    for entry in coerce_to_list(value):
        files = entry.get("supplement") if isinstance(entry, dict) else None
        if files and isinstance(files, list):
            expanded += [entry | {"supplement": file} for file in files]
        else:
            expanded.append(entry)
    return expanded


class Simulation(FrozenModel):
    """Two equal classes of standard Gaussian noise, regenerated for each seed."""

    samples: int = Field(ge=4, le=1_000_000)
    """The number of samples."""
    features: int = Field(ge=1, le=1_000_000)
    """The number of features."""

    @model_validator(mode="after")
    def _validate_size(self) -> Self:
        if self.samples * self.features > MAX_SIMULATED_VALUES:
            raise ValueError(f"samples x features may be at most {MAX_SIMULATED_VALUES:,}")
        return self


class CohortSpec(LoadSettings):
    """Samples from one of `geo`, `table`, `simulate` and `private`, and the rules for them."""

    geo: Annotated[
        tuple[SeriesEntry, ...],
        BeforeValidator(
            _expand_supplements, json_schema_input_type=SeriesEntry | list[SeriesEntry]
        ),
    ] = ()
    """GEO series to pool. They add the columns `series`, `platform` and `title`."""
    table: TableSpec | None = None
    """Local files."""
    simulate: Simulation | None = None
    """Simulated noise."""
    private: str = ""
    """Why the data are unavailable."""
    stand_in: bool = False
    """These are not the paper's data, so they never give a verdict."""
    values: bool = True
    """False reads the characteristics only."""
    genes: (
        Annotated[
            GeneRule,
            BeforeValidator(
                make_shorthand_validator("names"),
                json_schema_input_type=Literal["symbols", "probes"] | GeneRule,
            ),
        ]
        | None
    ) = None
    """By default GEO's rows become genes if they are annotated; a table's rows are unchanged."""
    missing_entries: Annotated[
        tuple[MissingEntry, ...],
        BeforeValidator(coerce_to_list, json_schema_input_type=MissingEntry | list[MissingEntry]),
    ] = Field(default=(), alias="missing")
    """More codes for a missing value. A code alone applies to every characteristic and table;
    `{COLUMN: CODES}` applies to one. NA, `unknown`, and TCGA's and GDC's codes are built in.
    In a series' own table of values, a number applies only if it is nonzero and outside the range
    of the other values, as -999 is."""
    derive: dict[str, Derived] = Field(default_factory=dict)
    """New columns. Each may read those before it."""
    keep: Rule = Field(default_factory=dict)
    """Columns with conditions that a sample must all meet."""
    drop: AnyRule = ()
    """A rule like `keep`, or a list of them. A sample that meets one is excluded."""
    outcome: OutcomeSpec | None = None
    """What is predicted. Samples without it are excluded."""
    without_patients_of: StringTuple = ()
    """Exclude the patients of these other cohorts."""
    repeated_patients: Literal["keep", "first", "drop"] = "keep"
    """Of a patient with several samples keep all, the first listed, or none."""
    subgroups: dict[str, Rule] = Field(default_factory=dict)
    """Named subsets of the cohort, each with a rule like `keep`."""
    clinical: StringTuple | None = None
    """Columns for the clinical baseline; by default age, stage, grade and receptors, by name."""
    after_outcome: StringTuple = ()
    """Features or columns that are known only after treatment."""
    batches: StringTuple = ()
    """Columns such as batch, site or time point, to check for confounding with the outcome."""

    @model_validator(mode="after")
    def _validate_source(self) -> Self:
        if sum(map(bool, (self.geo, self.table, self.simulate, self.private))) != 1:
            raise ValueError("a cohort needs exactly one of geo, table, simulate and private")
        if (self.geo or self.table) and self.outcome is None:
            raise ValueError("a cohort needs an `outcome`, such as {column: NAME, positive: VALUE}")
        if self.table and self.values and not (self.table.features or self.table.groups):
            raise ValueError("give the table `features` or `groups`, or set `values: false`")
        if self.simulate:
            other_keys = self.model_dump(
                by_alias=True, exclude_defaults=True, exclude={"simulate", "stand_in"}
            )
            if other_keys:
                raise ValueError(f"a simulated cohort takes no `{next(iter(other_keys))}`")
        return self

    @property
    def missing(self) -> tuple[str, ...]:
        """The spec's missing-value codes that apply to every characteristic and feature."""
        return tuple(entry for entry in self.missing_entries if isinstance(entry, str))

    @property
    def missing_by_column(self) -> list[tuple[str, tuple[str, ...]]]:
        """The name of each characteristic or feature that has codes of its own, with them."""
        mappings = (entry for entry in self.missing_entries if isinstance(entry, dict))
        return [item for mapping in mappings for item in mapping.items()]

    @property
    def target_kind(self) -> TargetKind:
        """The kind of target that `outcome` declares; binary for a cohort without one."""
        outcome = self.outcome
        is_binary = outcome is None or bool(outcome.positive) or len(outcome.classes) == 2
        return BINARY if is_binary else MULTICLASS
