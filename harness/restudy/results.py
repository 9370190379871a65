"""The data model of results.json, from which alone every report is rendered."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from restudy.exhibits import Exhibit

Basis = Literal["stated", "inferred", "assumed", "partial", "substituted"]
Fidelity = Literal["original", "partial"]
Verdict = Literal["reproduced", "compatible", "differs", "inconclusive", "not_checked"]
LeakKind = Literal[
    "no_holdout",
    "preprocessing",
    "selection",
    "resampling",
    "model_choice",
    "calibration",
    "duplicates",
    "confounding",
    "illegitimate_feature",
]
Value = int | float | str | list[str] | None
Fingerprint = dict[str, str]
"""A digest for each component of an input, such as `samples`, `outcome` and `values`."""
UNAVAILABLE = "unavailable"
"""In a Fingerprint, a component that could not be loaded."""


class Record(BaseModel):
    """The base of every model in results.json. An unknown key is an error."""

    model_config = ConfigDict(extra="forbid", defer_build=True, use_attribute_docstrings=True)


class Paper(Record):
    """The publication that a study reruns."""

    title: str
    """The heading of the report."""
    authors: str = ""
    """As they are to be cited."""
    year: int | None = None
    """The year of publication."""
    journal: str = ""
    """Or the book, or the preprint server."""
    doi: str = ""
    """Without the address of a resolver."""
    url: str = ""
    """Where to read it, if it has no DOI."""
    not_to_hand: list[str] = Field(default_factory=list)
    """Tables, figures, supplements and code that were not consulted."""
    notes: list[str] = Field(default_factory=list)
    """What a reader must know first, such as that the data are private."""


class FileRecord(Record):
    """One input file, with its checksum and whether it is the complete original."""

    path: str
    """Relative to the data directory or the spec."""
    sha256: str
    fidelity: Fidelity = "original"
    note: str = ""


class FlowRow(Record):
    """One rule that filters a cohort, with the sample counts that it removed and left."""

    rule: str
    removed: int
    remaining: int


class CohortResult(Record):
    """The size, class counts and input files of one cohort. A count is None if unknown."""

    samples: int | None = None
    features: int | None = None
    patients: int | None = None
    fidelity: Fidelity | None = None
    classes: dict[str, int] = Field(default_factory=dict)
    stand_in: bool = False
    missing: str = ""
    """Why its values could not be loaded."""
    flow: list[FlowRow] = Field(default_factory=list)
    files: list[FileRecord] = Field(default_factory=list)
    notes: list[str] = Field(default_factory=list)


class Spread(Record):
    """One number over seeds: Monte Carlo variation on this cohort, not a confidence interval."""

    mean: float
    low: float
    high: float
    """With `low`, the central 95% of seeds."""
    error: float | None = None
    """Monte Carlo standard error of the mean; None with one seed."""
    values: list[float | None] = Field(default_factory=list)
    """By seed; None where undefined."""


class Alternative(Record):
    """A claim's rerun value and verdict under another reading of the paper."""

    choice: str
    obtained: Value = None
    verdict: Verdict


class ClaimResult(Record):
    """One published value, its rerun value and the verdict. Percentages are fractions."""

    id: str
    of: str = ""
    published: str | list[str]
    source: str = ""
    obtained: Value = None
    verdict: Verdict = "not_checked"
    reason: str = ""
    qualified: bool = False
    doubts: list[str] = Field(default_factory=list)
    """Caveats: its inputs that are partial, assumed, substituted or run at reduced effort."""
    inconclusive_causes: list[str] = Field(default_factory=list)
    """Why a miss is, or would have been, `inconclusive`: `seeds`, `effort`, `partial` and so on."""
    statistic: str = ""
    """What the published number is: one split, the mean of n, the best of n."""
    tolerance: str = ""
    margin: float | None = None
    """The tolerance as a distance, where it is one."""
    tolerance_reason: str = ""
    """Set where the spec overrides the default."""
    spread: Spread | None = None
    percentile: float | None = None
    overlap: float | None = None
    """For a gene list: the fraction of the published genes that the rerun selects."""
    alternatives: list[Alternative] = Field(default_factory=list)
    stand_in: Value = None
    """The same quantity on a stand-in cohort. It never gives a verdict."""
    stand_in_of: str = ""
    valid: bool | None = None
    """For a score: whether it estimates performance on new patients."""
    validity: str = ""


class Contradiction(Record):
    """Published values that fail an arithmetic consistency check."""

    published: list[str]
    message: str
    sources: list[str] = Field(default_factory=list)
    claims: list[str] = Field(default_factory=list)
    check: str = ""
    severity: Literal["conflict", "slip", "note"] = "conflict"
    """A `slip` is wrong in the last digit only. A `note` is suspicious, but not a conflict."""
    innocent_reading: str = ""


class Finding(Record):
    """One leak, in the protocol or in the data, with its contribution to the optimism."""

    kind: LeakKind
    step: str
    """The step's id, or the cohort or characteristic for a finding about the data."""
    message: str
    remedy: str = ""
    taxonomy: str = ""
    """Kapoor and Narayanan's code and name."""
    parts: list[str] = Field(default_factory=list)
    """The scored partitions that it affects: test, cv, all, or an external cohort."""
    patients: int | None = None
    patient_ids: list[str] = Field(default_factory=list)
    """Scored patients affected, on the first seed where there are any."""
    basis: Basis = "stated"
    why: str = ""
    repairable: bool = True
    share: float | None = None
    """Its Shapley value in the primary metric's optimism: as published minus leak-free."""
    share_error: float | None = None
    """The Monte Carlo standard error of `share`."""
    shares: dict[str, float] = Field(default_factory=dict)
    """Its Shapley value for every audited score, by address."""
    accepted: str = ""
    """The spec's reason for accepting it. An accepted finding passes the `leak` gate."""


class Price(Record):
    """The optimism of one value: as published minus leak-free, whatever its direction.

    If a repair moves a resampler, both scores are first weighted to the cohort's prevalence.
    """

    total: float
    error: float | None = None
    """Monte Carlo standard error over paired seeds."""
    interval: tuple[float, float] | None = None
    """95% bootstrap interval over patients, with the fitted models held fixed."""


class Uncertainty(Record):
    """How far a leak-free value could be from the truth, and from chance."""

    confidence_interval: tuple[float, float] | None = None
    """95% over patients, allowing for refitting."""
    permutation_p: float | None = None
    """The probability of a value at least as good on permuted labels."""
    permutation_count: int = 0


class Audit(Record):
    """One analysis's findings, and its mean scores by address under each protocol variant."""

    findings: list[Finding] = Field(default_factory=list)
    headline: str = ""
    """The address of the primary metric, such as test.auc."""
    seeds: int = 0
    as_published: dict[str, float] = Field(default_factory=dict)
    leak_free: dict[str, float] = Field(default_factory=dict)
    shuffled: dict[str, float] = Field(default_factory=dict)
    """The protocol as published, on permuted labels."""
    shuffled_same_size: dict[str, float] = Field(default_factory=dict)
    """On permuted labels with as many features as on the real ones, if a selection was empty."""
    baselines: dict[str, dict[str, float]] = Field(default_factory=dict)
    """majority, clinical and random_features, each with its scores."""
    spreads: dict[str, Spread] = Field(default_factory=dict)
    """The primary metric by protocol variant, each named like its field or its baseline."""
    price: dict[str, Price] = Field(default_factory=dict)
    """The optimism of each score, by address."""
    empty_selections: dict[str, int] = Field(default_factory=dict)
    """By protocol variant, the number of seeds on which a selection was empty."""
    uncertainty: dict[str, Uncertainty] = Field(default_factory=dict)
    """By address."""
    perturbation_tested: list[str] = Field(default_factory=list)
    """The partitions on which the perturbation test ran."""
    not_examined: list[str] = Field(default_factory=list)
    """One sentence for each check that could not be made, with the reason."""
    notes: list[str] = Field(default_factory=list)


class StepResult(Record):
    """One step of a protocol. `inner` lists the steps nested in a composite step."""

    id: str
    name: str
    role: str
    """transform, select, annotate, resample, split, model, calibrate, describe or block."""
    settings: str = ""
    fit_on: list[str] = Field(default_factory=list)
    basis: Basis = "stated"
    inner: list[StepResult] = Field(default_factory=list)


class AnalysisResult(Record):
    """The rerun of one analysis as published, or in `not_run` the reason for none."""

    cohort: str
    external: list[str] = Field(default_factory=list)
    title: str = ""
    stand_in: bool = False
    stand_in_for: list[str] = Field(default_factory=list)
    not_run: str = ""
    seeds: int = 0
    protocol: list[StepResult] = Field(default_factory=list)
    scores: dict[str, Spread] = Field(default_factory=dict)
    """By address, such as test.auc."""
    intervals: dict[str, tuple[float, float]] = Field(default_factory=dict)
    """95% bootstrap intervals over patients, on the first seed."""
    learned: dict[str, Value] = Field(default_factory=dict)
    """What the steps report on the first seed, by address."""
    stability: dict[str, float] = Field(default_factory=dict)
    """The fraction of seeds on which each of the most often selected features is selected."""
    exhibits: list[Exhibit] = Field(default_factory=list)
    """The data of its figures and tables, from the first seed."""
    missing_features: dict[str, list[str]] = Field(default_factory=dict)
    """By external cohort, the features of the model that the cohort lacks."""
    caveats: list[str] = Field(default_factory=list)
    """What a reader must know beside any of its scores."""
    notes: list[str] = Field(default_factory=list)


class Departure(Record):
    """One way in which the rerun differs, or may differ, from the paper."""

    where: str
    basis: Basis | Literal["effort", "implementation"]
    what: str
    why: str = ""
    analyses: list[str] = Field(default_factory=list)


class ConsistencyCoverage(Record):
    """Which published numbers the consistency checks examined."""

    checked: list[str] = Field(default_factory=list)
    """The ids of the claims that at least one check could have found in conflict."""
    not_checked: dict[str, str] = Field(default_factory=dict)
    """By claim id, why no check applies to it."""
    incomplete: list[str] = Field(default_factory=list)
    """One sentence for each check that applied and was abandoned at a limit."""


class Provenance(Record):
    """The command, settings, library versions and inputs that produced the results."""

    command: str = ""
    seeds: int = 0
    effort: str = "default"
    spec_sha256: str = ""
    versions: dict[str, str] = Field(default_factory=dict)
    references: list[FileRecord] = Field(default_factory=list)
    cohort_fingerprints: dict[str, Fingerprint] | None = None
    """The content that the run used, by cohort. None if only file checksums were recorded."""
    reference_fingerprints: dict[str, Fingerprint] = Field(default_factory=dict)
    """The same by reference."""

    def has_option(self, option: str) -> bool:
        """Whether `command` includes `option`, such as `--no-audit`."""
        return option in self.command.split()


class Results(Record):
    """The content of results.json: everything that one run or check of a study produced."""

    format: Literal[1] = 1
    id: str
    paper: Paper
    ran: bool = True
    """False from `restudy check`, which reads no data."""
    main: str = ""
    """The name of the analysis that the report's summary describes."""
    cohorts: dict[str, CohortResult] = Field(default_factory=dict)
    cohort_findings: list[Finding] = Field(default_factory=list)
    """From the checks on the data, whether or not an analysis is affected."""
    claims: list[ClaimResult] = Field(default_factory=list)
    contradictions: list[Contradiction] = Field(default_factory=list)
    consistency: ConsistencyCoverage | None = None
    """None in results that did not record it."""
    analyses: dict[str, AnalysisResult] = Field(default_factory=dict)
    audit: dict[str, Audit] = Field(default_factory=dict)
    unmatched_acceptances: list[str] = Field(default_factory=list)
    """A message for each entry of the spec's `accept` that accepted no finding."""
    departures: list[Departure] = Field(default_factory=list)
    leak_free_spec: str = ""
    """The leak-free protocols as a spec; written beside the report as leak_free.yaml."""
    provenance: Provenance = Field(default_factory=Provenance)
