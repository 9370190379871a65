"""Collects each claim's rerun values and caveats, and passes them to the verdict rules."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real

from restudy.audit.plan import AuditPlan
from restudy.core.reference import ResultReference
from restudy.data.genes.gene_index import GeneIndex
from restudy.errors import SpecError
from restudy.results import Alternative, ClaimResult, Value
from restudy.runner.claim_caveats import generate_fact_caveats, generate_rerun_caveats
from restudy.runner.claim_index import ClaimedValue, ClaimIndex
from restudy.runner.inputs import StudyInputs
from restudy.runner.rerun import Rerun
from restudy.spec.addresses import AnalysisValue, CohortFact
from restudy.spec.schema.claims import Claim
from restudy.spec.study import AnalysisVariant
from restudy.steps.protocol import has_random_step, reads_samples, walk_nodes
from restudy.verdicts.reproduction.circularity import describe_circularity
from restudy.verdicts.reproduction.cohort_statistics import compute_cohort_statistic
from restudy.verdicts.reproduction.dependencies import list_choices_read, list_cohorts_read
from restudy.verdicts.reproduction.verdict import (
    RerunEvidence,
    build_unchecked_result,
    evaluate_claim,
)

STAND_IN_REASON = "It was run on a stand-in cohort, which gives no verdict."


@dataclass(frozen=True)
class ClaimEvaluator:
    """Evaluates claims against a study's finished reruns. The mappings are by analysis name."""

    inputs: StudyInputs
    claim_index: ClaimIndex
    reruns: Mapping[str, Rerun]
    variant_reruns: Mapping[str, Sequence[tuple[AnalysisVariant, Rerun]]]
    audit_plans: Mapping[str, AuditPlan]

    def evaluate_claim(self, claim: Claim) -> ClaimResult:
        """Return the claim's verdict, with its alternatives, validity and stand-in value."""
        value = self.claim_index.checked_values.get(claim.id)
        stand_in = self.claim_index.stand_in_values.get(claim.id)
        genes = None if isinstance(claim.published, str) else self.inputs.load_gene_index()
        if value is None:
            result = build_unchecked_result(claim, claim.not_checked)
        elif self._reads_stand_in_cohort(value):
            result, stand_in = build_unchecked_result(claim, STAND_IN_REASON), value
        else:
            result = evaluate_claim(claim, self._collect_evidence(claim, value), genes)
            if isinstance(value, AnalysisValue):
                result.alternatives = list(self._evaluate_alternatives(claim, value, genes))
        audited = self.claim_index.get_checked_analysis_value(claim.id)
        if audited and (plan := self.audit_plans.get(audited.analysis.name)):
            has_data = audited.analysis.name in self.reruns
            add_validity(result, plan, audited.reference, has_data=has_data)
        if stand_in is not None:
            self._add_stand_in(result, claim, stand_in, genes)
        return result

    def _add_stand_in(
        self, result: ClaimResult, claim: Claim, stand_in: ClaimedValue, genes: GeneIndex | None
    ) -> None:
        checked_claim = claim.model_copy(update={"not_checked": ""})
        evidence = self._collect_evidence(claim, stand_in)
        result.stand_in = evaluate_claim(checked_claim, evidence, genes).obtained
        if isinstance(stand_in, AnalysisValue):
            result.stand_in_of = f"{stand_in.analysis.name}.{stand_in.reference}"
        else:
            result.stand_in_of = claim.stand_in or claim.of

    def _evaluate_alternatives(
        self, claim: Claim, value: AnalysisValue, genes: GeneIndex | None
    ) -> Iterator[Alternative]:
        """Yield the verdict under each alternative of a choice that `value` depends on."""
        choices = list_choices_read(self.inputs.study, value)
        for variant, rerun in self.variant_reruns.get(value.analysis.name, ()):
            if variant.choice in choices:
                evidence = self._collect_rerun_evidence(claim, value, rerun)
                result = evaluate_claim(claim, evidence, genes)
                yield Alternative(
                    choice=variant.label, obtained=result.obtained, verdict=result.verdict
                )

    def _collect_evidence(self, claim: Claim, value: ClaimedValue) -> RerunEvidence:
        if isinstance(value, CohortFact):
            return self._collect_cohort_evidence(claim, value)
        if value.analysis.name not in self.reruns:
            return RerunEvidence(skip_reason=self.inputs.get_skip_reason(value.analysis))
        return self._collect_rerun_evidence(claim, value, self.reruns[value.analysis.name])

    def _collect_cohort_evidence(self, claim: Claim, fact: CohortFact) -> RerunEvidence:
        name, inputs = fact.cohort, self.inputs
        counts_features = fact.fact == "features"
        if name not in (inputs.cohorts if counts_features else inputs.sample_metadata):
            return RerunEvidence(skip_reason=inputs.missing_cohorts[name])
        statistic: Value
        if counts_features:
            metadata, statistic = inputs.cohorts[name].metadata, len(inputs.cohorts[name].features)
        else:
            metadata = inputs.get_counted_samples(name)
            try:
                statistic = compute_cohort_statistic(fact, metadata)
            except SpecError as error:
                raise SpecError(f"In the claim '{claim.id}' ({claim.of}): {error}") from None
        return RerunEvidence(
            [statistic],
            caveats=list(generate_fact_caveats(inputs.study, fact, metadata)),
            circular_reason=describe_circularity(inputs.study, claim, fact, [statistic]),
        )

    def _collect_rerun_evidence(
        self, claim: Claim, value: AnalysisValue, rerun: Rerun
    ) -> RerunEvidence:
        study, lineage = self.inputs.study, value.lineage
        is_simulated = reads_samples(lineage) and any(
            study.cohorts[name].simulate for name in list_cohorts_read(value)
        )
        values = rerun.get_values_by_seed(value.reference)
        _validate_published_type(claim, value, values)
        return RerunEvidence(
            values,
            is_random=is_simulated or bool(value.reference.statistic) or has_random_step(lineage),
            depends_on_fit=any(node.tags.predicts or node.tags.random for node in lineage),
            caveats=list(generate_rerun_caveats(claim, value, rerun, self.reruns)),
            skip_reason=self._get_skip_reason(value, rerun),
            circular_reason=describe_circularity(study, claim, value, values),
        )

    def _get_skip_reason(self, value: AnalysisValue, rerun: Rerun) -> str:
        """Return why `rerun` has `value` on no seed, or "" if it has it on some."""
        first, address = rerun.evaluations[0], str(value.reference)
        if reason := self.inputs.describe_missing_requirement(value.lineage) or first.error:
            return reason
        seed_count = len(rerun.get_values_by_seed(value.reference))
        if all(address in each.missing_reasons for each in rerun.evaluations[:seed_count]):
            return first.missing_reasons.get(address, "The run gave no value for it.")
        return ""

    def _reads_stand_in_cohort(self, value: ClaimedValue) -> bool:
        names = [value.cohort] if isinstance(value, CohortFact) else list_cohorts_read(value)
        return any(self.inputs.study.cohorts[name].stand_in for name in names)


def _validate_published_type(claim: Claim, value: AnalysisValue, values: Sequence[Value]) -> None:
    """Raise SpecError if text would be compared with a number, and so could only differ."""
    # A searched setting may take both, as `max_features` takes 0.5 and sqrt.
    is_setting = any(
        value.reference.key == f"{node.short_id}.{setting}"
        for node in walk_nodes(value.lineage)
        for setting in node.search
    )
    is_number = [isinstance(v, Real) and not isinstance(v, bool) for v in values if v is not None]
    if is_number and all(is_number) and not (is_setting or claim.not_checked):
        try:
            claim.validate_numeric()
        except ValueError as error:
            raise SpecError(str(error)) from None


def add_validity(
    result: ClaimResult, plan: AuditPlan, score: ResultReference, *, has_data: bool
) -> None:
    """Set whether `score` estimates performance on new patients. Without data it is never True."""
    result.valid, result.validity = plan.assess_validity(score)
    if result.valid and not has_data:
        result.valid, result.validity = None, "The protocol shows no leak; the data were not seen."
