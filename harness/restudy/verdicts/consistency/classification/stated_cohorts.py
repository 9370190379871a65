"""Reads a cohort's size and class counts from the claims."""

from restudy.core.target import BINARY
from restudy.spec.addresses import COHORTS
from restudy.spec.schema.claims import Claim
from restudy.spec.schema.cohort_spec import CohortSpec
from restudy.spec.study import Study
from restudy.verdicts.consistency.classification.stated_sample import StatedSample
from restudy.verdicts.consistency.contradictions import get_published_count


def get_declared_class_count(cohort: CohortSpec) -> int | None:
    """Return the number of classes, or None if the spec leaves it open."""
    if cohort.outcome is None:
        return 2 if cohort.simulate else None
    return 2 if cohort.target_kind == BINARY else len(cohort.outcome.classes) or None


def build_stated_cohort(study: Study, cohort_name: str) -> StatedSample | None:
    """Return the cohort as its first claims count it, or None if they do not give its size."""
    prefix, cohort = f"{COHORTS}.{cohort_name}.", study.cohorts[cohort_name]
    counts: dict[str, Claim] = {}
    for claim in study.claims:
        if claim.of.startswith(prefix) and get_published_count(claim):
            counts.setdefault(claim.of.removeprefix(prefix).casefold(), claim)
    size_claim = counts.get("samples")
    positive_claim = counts.get(f"outcome.{_get_positive_class(cohort)}".casefold())
    class_claims = [claim for key, claim in counts.items() if key.startswith("outcome.")]
    class_claims.sort(key=lambda claim: claim is not positive_claim)
    class_sizes = [get_published_count(claim) or 0 for claim in class_claims]
    class_count = get_declared_class_count(cohort)
    if size_claim is None and len(class_sizes) != class_count:
        return None
    size = (size_claim and get_published_count(size_claim)) or sum(class_sizes)
    if len(class_sizes) + 1 == class_count and sum(class_sizes) < size:
        class_sizes.append(size - sum(class_sizes))
    if len(class_sizes) < 2 or sum(class_sizes) != size:
        class_sizes, class_claims = [], []
    claims = (*filter(None, [size_claim]), *class_claims)
    return StatedSample(size, tuple(class_sizes), positive_claim is not None, claims)


def _get_positive_class(cohort: CohortSpec) -> str:
    """Return the name of the positive class, or "" if the spec does not give it literally."""
    outcome = cohort.outcome
    if outcome is None or outcome.time:
        return ""
    return list(outcome.classes)[-1] if outcome.classes else " or ".join(outcome.positive)
