"""The top-level models of a study file, and the immutable `Study` that is built from them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, StringConstraints

from restudy import limits
from restudy.core.performance_figures import FigureName
from restudy.core.target import BINARY, TargetKind
from restudy.frozen import FrozenModel
from restudy.results import LeakKind, Paper
from restudy.spec.schema.claim_groups import ClaimTable, Sum
from restudy.spec.schema.claims import Claim
from restudy.spec.schema.cohort_spec import CohortSpec
from restudy.spec.schema.file_specs import ReferenceSpec
from restudy.spec.schema.step_options import NAME_PATTERN, STUDY_ID_PATTERN
from restudy.steps.composite.splitters import Split
from restudy.steps.protocol import ALL, TEST, TRAIN, Choice, Protocol

Name = Annotated[str, Field(pattern=NAME_PATTERN, max_length=100)]
Names = Annotated[
    tuple[str, ...], BeforeValidator(lambda value: (value,) if isinstance(value, str) else value)
]


class AuditSettings(FrozenModel):
    """How an analysis is audited."""

    price: bool = True
    """Estimate optimism: run the protocol variants and baselines. If false, only list the leaks."""
    score: str = ""
    """The primary metric, such as `test.auc`. By default the first one that a claim reads."""
    max_seeds: int = Field(limits.MAX_SEEDS, ge=1, le=limits.MAX_SEEDS)
    """Estimate optimism on at most this many of the rerun's seeds."""


class AnalysisFile(FrozenModel):
    """One protocol on one cohort."""

    cohort: str
    """The cohort that it is fitted on."""
    steps: list[Any] = Field(min_length=1)
    """The steps in the paper's order; `- use: NAME` inserts a shared protocol."""
    external: Names = ()
    """Cohorts that it is also scored on. A feature that one lacks gets its training median."""
    title: str = ""
    """A short title for the report."""
    grid: dict[str, Any] = Field(default_factory=dict)
    """Variables, each with a list of values or with labelled values, read as `$variable`."""
    stand_in_for: Names = ()
    """Analyses whose claims are shown with this one's values, which never give a verdict."""
    max_seeds: int = Field(limits.MAX_SEEDS, ge=1, le=limits.MAX_SEEDS)
    """Run on fewer seeds than the study. A percentile needs 40."""
    figures: tuple[FigureName, ...] | None = None
    """Figures of its scores. By default `roc`, or `confusion` for more than two classes."""
    audit: AuditSettings = Field(default_factory=AuditSettings)
    """How it is audited."""


class Acceptance(FrozenModel):
    """A finding that passes the `leak` gate. It stays in the report, and its scores invalid."""

    finding: LeakKind
    """The finding's kind."""
    step: str
    """The finding's step id or, for a finding in the data, its cohort, column or feature."""
    analysis: Names = Field(min_length=1)
    """The analysis that has the finding, or a list of them."""
    message: str = ""
    """Part of the finding's message. Needed only if two findings have the same kind and step."""
    reason: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    """Why the leak is acceptable, for the report."""


class StudyFile(FrozenModel):
    """A study file."""

    id: Annotated[str, Field(pattern=STUDY_ID_PATTERN, max_length=100)]
    """The name of the study and of its report's directory."""
    paper: Paper
    """The paper, and which parts of it were unavailable."""
    main: str = ""
    """The analysis that the report leads with. By default the first with an optimism estimate."""
    seeds: int = Field(100, ge=1, le=limits.MAX_SEEDS)
    """The number of seeds that a random protocol runs on."""
    folder: str = ""
    """The base directory of relative paths, relative to this file. By default its directory."""
    cohorts: dict[Name, CohortSpec] = Field(default_factory=dict)
    """The sources of samples, by name."""
    same_patients: tuple[tuple[str, ...], ...] = ()
    """Groups of samples, each written COHORT/SAMPLE, that are one patient whatever their ids."""
    references: dict[Name, ReferenceSpec] = Field(default_factory=dict)
    """Gene sets and networks that steps read."""
    protocols: dict[str, list[Any]] = Field(default_factory=dict)
    """Lists of steps that analyses share."""
    analyses: dict[Name, Any] = Field(default_factory=dict)
    """The paper's analyses, by name."""
    claims: tuple[Claim, ...] = ()
    """The published numbers."""
    tables: tuple[ClaimTable, ...] = ()
    """Published numbers, written as the table that the paper prints."""
    sums: tuple[Sum, ...] = ()
    """Published counts with their totals."""
    accept: tuple[Acceptance, ...] = ()
    """Findings that pass the `leak` gate. A failed gate prints the entries to paste."""


@dataclass(frozen=True)
class Analysis:
    """An `AnalysisFile` at one cell of its grid, with its steps parsed and validated."""

    name: str
    cohort: str
    steps: Protocol
    external: tuple[str, ...] = ()
    title: str = ""
    stand_in_for: tuple[str, ...] = ()
    max_seeds: int = limits.MAX_SEEDS
    figures: tuple[FigureName, ...] | None = None
    audit: AuditSettings = field(default_factory=AuditSettings)
    choices: tuple[Choice, ...] = ()
    """The choices that belong to no step."""
    variants: tuple[AnalysisVariant, ...] = ()
    """One for each alternative of a choice in its keys, its steps or its cohort."""
    target_kind: TargetKind = BINARY

    @property
    def cohorts(self) -> tuple[str, ...]:
        """The names of the training cohort and then of the external cohorts."""
        return (self.cohort, *self.external)

    @property
    def predicts(self) -> bool:
        """Whether any step makes predictions, so that the analysis has scores."""
        return any(node.tags.predicts for node in self.steps)

    @property
    def split(self) -> Split | None:
        """The top-level `split` step, if there is one."""
        return next((node.step for node in self.steps if isinstance(node.step, Split)), None)

    @property
    def holdout_partitions(self) -> tuple[str, ...]:
        """The partitions that its splitters hold out, and then the external cohorts."""
        return (*(node.tags.holdout for node in self.steps if node.tags.holdout), *self.external)

    @property
    def partitions(self) -> tuple[str, ...]:
        """The partitions that can be scored. Without a holdout, `test` equals `train`."""
        return (TRAIN, ALL, *(self.holdout_partitions or (TEST,))) if self.predicts else ()


@dataclass(frozen=True)
class AnalysisVariant:
    """An analysis under one alternative of one choice."""

    choice: Choice
    label: str
    analysis: Analysis


@dataclass(frozen=True)
class Study:
    """A validated `StudyFile`, with its grids, shared protocols and claim tables expanded."""

    id: str
    paper: Paper
    main: str = ""
    seeds: int = 100
    cohorts: Mapping[str, CohortSpec] = field(default_factory=dict)
    cohort_choices: Mapping[str, tuple[Choice, ...]] = field(default_factory=dict)
    variant_cohorts: Mapping[str, CohortSpec] = field(default_factory=dict)
    """A cohort for each alternative in `cohort_choices`, named COHORT~NUMBER."""
    same_patients: tuple[tuple[str, ...], ...] = ()
    references: Mapping[str, ReferenceSpec] = field(default_factory=dict)
    analyses: Mapping[str, Analysis] = field(default_factory=dict)
    claims: tuple[Claim, ...] = ()
    """One for each published value, including those of tables, sums and intervals."""
    sums: tuple[Sum, ...] = ()
    acceptances: tuple[Acceptance, ...] = ()
    base_directory: Path = Path()
    """The directory against which its relative paths are resolved."""
    file_name: str = ""
    """Empty for a shipped study."""
    sha256: str = ""
    """The digest of the spec's text in UTF-8."""

    @property
    def all_cohorts(self) -> dict[str, CohortSpec]:
        """The declared cohorts and their variants, by name."""
        return {**self.cohorts, **self.variant_cohorts}
