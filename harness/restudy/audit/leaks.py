"""The `Leak` type, and its serialized form, the `Finding`."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal

from restudy.engine.state.lineage import Route
from restudy.results import Finding, LeakKind
from restudy.steps.protocol import ALL, CV, TEST, TRAIN, Node

type DataRoute = Literal["feature", "column", "derived_target", "confounder"]
"""How the data leak: through a feature or a predictor column that reveals the target, a target
that was computed from the features, or a technical column that is associated with the target."""
type LeakKey = tuple[str, str, str]

TAXONOMY: dict[LeakKind, str] = {
    "no_holdout": "L1.1 No test set",
    "preprocessing": "L1.2 Pre-processing on training and test set",
    "resampling": "L1.2 Pre-processing on training and test set",
    "selection": "L1.3 Feature selection on training and test set",
    "model_choice": "L1 Lack of clean separation of training and test set",
    "calibration": "L1 Lack of clean separation of training and test set",
    "duplicates": "L1.4 Duplicates in datasets",
    "illegitimate_feature": "L2 Model uses features that are not legitimate",
    "confounding": "L3.3 Sampling bias in test distribution",
}
"""The code and name of each kind of leak in Kapoor and Narayanan's taxonomy."""
_PARTITION_DESCRIPTIONS = {
    TRAIN: "the training partition",
    TEST: "the test partition",
    CV: "the cross-validation folds",
    ALL: "the whole cohort",
}


@dataclass(frozen=True)
class Leak:
    """One cause of optimistic scores, with what its repair needs to know."""

    kind: LeakKind
    step: str
    """The step's id; for a leak in the data, the name of the cohort, column or feature."""
    route: Route | DataRoute | Literal["unseen_group"]
    """`unseen_group` is the `apply` route of a step that cannot work without it."""
    partitions: tuple[str, ...] = ()
    """The scored partitions that it affects, or the id of the step whose output it affects."""
    patients: tuple[str, ...] = field(default=(), repr=False)
    """The sample ids that stand for the affected patients."""
    uses_labels: bool = False
    message: str = ""
    """Set only for a leak in the data. That of a leak in the protocol is built from its step."""
    unrepairable_reason: str = ""
    """Empty if the leak can be repaired."""

    @property
    def key(self) -> LeakKey:
        """Its identity. A step's `fit` and `apply` routes have one repair, and so one key."""
        has_own_key = self.route in ("history", "scoring", "unseen_group")
        return self.kind, self.step, self.route if has_own_key else ""

    @property
    def is_in_data(self) -> bool:
        """Whether a cohort check detected it, and not the lineage."""
        return bool(self.message)

    @property
    def is_repairable(self) -> bool:
        """Whether `apply_repairs` removes it."""
        return not self.unrepairable_reason

    def mark_unrepairable(self, reason: str) -> Leak:
        """Return the leak with `reason`, unless it has one. An empty `reason` changes nothing."""
        return replace(self, unrepairable_reason=self.unrepairable_reason or reason)


def describe_partitions(partitions: Iterable[str]) -> str:
    """Return a noun phrase for these partitions and external cohorts."""
    return " and ".join(
        _PARTITION_DESCRIPTIONS.get(name, f"the cohort '{name}'") for name in partitions
    )


def describe_kinds(leaks: Iterable[Leak]) -> str:
    """Return the distinct kinds of `leaks` in words, separated by commas."""
    return ", ".join(dict.fromkeys(leak.kind.replace("_", " ") for leak in leaks))


def find_finding(findings: Iterable[Finding], leak: Leak) -> Finding | None:
    """Return the first of `findings` with the kind, the step and the repairability of `leak`."""
    identity = leak.kind, leak.step, leak.is_repairable
    return next((f for f in findings if (f.kind, f.step, f.repairable) == identity), None)


def build_finding(leak: Leak, node: Node | None, include_patients: bool) -> Finding:
    """Return the finding for `leak`. `node` is the step that causes it, if there is one.

    Pass `include_patients=False` if the leak was traced on placeholder patients.
    """
    if leak.is_in_data:
        message, remedy = leak.message, _describe_data_remedy(leak)
    else:
        message, remedy = _describe_protocol_leak(leak, node)
    choice = node.least_certain_choice if node else None
    patient_ids = list(leak.patients) if include_patients else []
    return Finding(
        kind=leak.kind,
        step=leak.step,
        message=message,
        remedy=f"{leak.unrepairable_reason} {remedy}".strip(),
        taxonomy=TAXONOMY[leak.kind],
        parts=list(leak.partitions),
        patients=len(patient_ids) or None,
        patient_ids=patient_ids,
        basis=choice.basis if choice else "stated",
        why=choice.why if choice else "",
        repairable=leak.is_repairable,
    )


def build_output_finding(leak: Leak, node: Node | None, include_patients: bool) -> Finding:
    """Return the finding for a leak that affects only the output of the step `partitions[0]`."""
    finding = build_finding(leak, node, include_patients)
    if not leak.is_in_data:
        finding.message, remedy = _describe_output_leak(leak)
        finding.remedy = f"{leak.unrepairable_reason} {remedy}".strip()
    return finding


def _describe_output_leak(leak: Leak) -> tuple[str, str]:
    """Return the message and the remedy."""
    reporting_step_id = leak.partitions[0]
    patients = f"patients on whom '{reporting_step_id}' computes the values that it reports"
    remedy = "Compute these values on patients that were held out from"
    if leak.route == "patient":
        return (
            f"Some {patients} have other samples among those used for fitting.",
            "Keep each patient's samples in one partition or fold.",
        )
    if leak.route == "history":
        return (
            f"The settings of '{leak.step}' were chosen outside this run, on the outcomes of "
            f"{patients}.",
            f"{remedy} that choice.",
        )
    if leak.kind == "model_choice" and leak.step == reporting_step_id:
        return (
            f"'{leak.step}' reports the best of several scores, on the patients that chose it.",
            "Report a nested estimate: score the chosen candidate on patients that were held out "
            "from the choice.",
        )
    inputs = "outcomes" if leak.uses_labels else "values, though not the outcomes,"
    return f"'{leak.step}' reads the {inputs} of {patients}.", f"{remedy} '{leak.step}'."


def _describe_data_remedy(leak: Leak) -> str:
    match leak.route:
        case "confounder":
            return (
                "Train and validate on samples in which the outcome is independent of "
                f"'{leak.step}'."
            )
        case "patient":
            return "Keep one sample of each patient, or keep a patient's samples in one partition."
        case "derived_target":
            return "Read the score as agreement with that rule, or predict an observed outcome."
        case _:
            return f"Exclude '{leak.step}' from a model that is meant to predict before treatment."


def _describe_protocol_leak(leak: Leak, node: Node | None) -> tuple[str, str]:
    """Return the message and the remedy."""
    scored_partitions = describe_partitions(leak.partitions)
    match leak.route:
        case "patient":
            return (
                f"Patients scored in {scored_partitions} have other samples among those used for "
                "fitting.",
                "Keep each patient's samples in one partition: split by patient, and exclude the "
                "patients of an external cohort from training.",
            )
        case "scoring":
            return (
                f"The score on {scored_partitions} includes patients that '{leak.step}' was "
                "fitted on.",
                "Score only patients that were held out from every fitted step.",
            )
        case "history":
            return (
                f"The settings of '{leak.step}' were chosen outside this run, on the outcomes of "
                f"patients that are scored in {scored_partitions}.",
                "Repeat that choice inside the training partition, or score it on new patients.",
            )
        case "unseen_group":
            return (
                f"Training has no sample of a batch in {scored_partitions}, so '{leak.step}' can "
                "correct it only from the values of its scored samples, without their outcomes. "
                "That is transductive: the score holds for a whole new batch with a similar mix "
                "of patients, and not for a single new patient.",
                "Estimate a new batch from reference samples that are not scored.",
            )
        case "apply":
            return (
                f"'{leak.step}' adjusts each sample in {scored_partitions} using the other scored "
                "samples. No outcome is used, but it could not be applied to a single new patient.",
                "Adjust each new sample separately, with the parameters estimated in training.",
            )
        case _:
            return _describe_fit_leak(leak, node, scored_partitions)


def _describe_fit_leak(leak: Leak, node: Node | None, scored_partitions: str) -> tuple[str, str]:
    if leak.kind == "resampling":
        return (
            f"'{leak.step}' runs before the split, so it reads the outcomes of the patients in "
            f"{scored_partitions}, and any copy that it makes of them can be trained on.",
            "Split first, and resample the training partition only.",
        )
    if node and (description := node.step.describe_leak(leak.step, scored_partitions)):
        return description
    action = "selects features" if leak.kind == "selection" else "is fitted"
    inputs = "values and outcomes" if leak.uses_labels else "values, though not the outcomes,"
    return (
        f"'{leak.step}' {action} on the {inputs} of patients that are scored in "
        f"{scored_partitions}.",
        "Fit it on out-of-fold scores of the training partition."
        if leak.kind == "calibration"
        else "Fit it on the training partition only, and apply it unchanged to the scored "
        "patients.",
    )
