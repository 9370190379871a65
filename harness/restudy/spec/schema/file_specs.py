"""The models of the files that a spec names: tables, supplements and references."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from restudy.frozen import FrozenModel
from restudy.spec.schema.shorthand import StringTuple, make_shorthand_validator

Url = Annotated[str, StringConstraints(pattern=r"^https?://")]


class TableLayout(FrozenModel):
    """The layout of a table, where it cannot be detected from the content."""

    sheet: str | None = None
    """A workbook's sheet (by default the first visible), a zip member, R object or h5ad layer."""
    skip_rows: int | None = Field(default=None, ge=0)
    """Rows above the header; by default titles above a single header row are recognised."""
    header_rows: int = Field(default=1, ge=1, le=20)
    """Stacked header rows. The most complete names the columns; the others fill its empty cells."""
    id_column: str | None = None
    """The column that names the rows; by default it is detected."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, where numbers such as 1,234 are ambiguous."""
    sample_pattern: str | None = None
    """Which columns or archived files to read where a sample has several, as "{sample}_count"."""
    value_column: str | None = None
    """The column to read in each file of a tar archive; "column 2" if the files have no header."""


class TableFile(TableLayout):
    """A table in any of the supported formats. A path alone is short for `file`."""

    file: StringTuple = Field(min_length=1)
    """A path, relative to the spec or to a data directory; of several, the first that exists."""
    url: Url | None = None
    """The URL to download it from if there is no local copy."""


TableFileEntry = Annotated[
    TableFile,
    BeforeValidator(
        make_shorthand_validator("file"), json_schema_input_type=StringTuple | TableFile
    ),
]


class FeatureGroup(FrozenModel):
    """Features named GROUP:FEATURE. A path alone is short for `features`."""

    features: TableFileEntry | None = None
    """A table of features; without it they are columns of the sample table."""
    columns: StringTuple = ()
    """The numeric features to use; by default all those of `features`. Rank text with `recode`."""
    one_hot: StringTuple = ()
    """Columns of the sample table that become one 0/1 feature per value, named COLUMN=VALUE."""

    @model_validator(mode="after")
    def _validate_has_features(self) -> Self:
        if not (self.features or self.columns or self.one_hot):
            raise ValueError("give `features`, `columns` or `one_hot`")
        return self


FeatureGroupEntry = Annotated[
    FeatureGroup,
    BeforeValidator(
        make_shorthand_validator("features"), json_schema_input_type=str | FeatureGroup
    ),
]


class FileAttribution(FrozenModel):
    """The origin of a file that is not from GEO."""

    version: str = ""
    """The release that the study used."""
    licence: str = ""
    """The terms of use."""
    instructions: str = ""
    """How to obtain it manually; shown when it is missing."""


class TableSpec(FileAttribution):
    """A cohort in local files."""

    samples: TableFileEntry
    """One row per sample, with its id and characteristics."""
    features: TableFileEntry | None = None
    """The measurements, with samples in rows or in columns. The sample ids determine which."""
    groups: dict[str, FeatureGroupEntry] = Field(default_factory=dict)
    """Named groups of features, in place of `features`."""

    @model_validator(mode="after")
    def _validate_single_source(self) -> Self:
        if self.features and self.groups:
            raise ValueError("give `features` or `groups`, but not both")
        return self


class Supplement(TableLayout):
    """A submitter's table of values. A name alone is short for `file`."""

    file: str = Field(pattern=r"^\w[\w.+,=@() -]*$")
    """Its name among the series' supplementary files."""
    samples_by: str | None = None
    """The characteristic that names its columns; by default any that identifies a sample."""


class ReferenceSpec(FileAttribution):
    """A file of gene annotations. It is always optional."""

    kind: Literal["gene_sets", "network", "gene_info"]
    """A GMT file, a table whose first two columns are linked symbols, or NCBI's gene_info."""
    file: str
    """A path, relative to the spec or to a data directory."""
    url: Url | None = None
    """The URL to download it from if there is no local copy."""
    min_score: int = Field(default=700, ge=0, le=1000)
    """If `url` is a `protein.links` file of STRING, the lowest combined score of a stored edge."""
