"""Runs every check of a paper's published values that needs no data."""

from dataclasses import dataclass
from typing import get_args

from restudy.results import ConsistencyCoverage, Contradiction
from restudy.spec.study import Study
from restudy.verdicts.consistency.bounds import check_bounds
from restudy.verdicts.consistency.classification.dry_runs import ScoringTracer
from restudy.verdicts.consistency.classification.evaluation_sets import build_evaluation_sets
from restudy.verdicts.consistency.classification.set_checks import check_evaluation_sets
from restudy.verdicts.consistency.contradictions import Severity
from restudy.verdicts.consistency.coverage import CoverageRecorder
from restudy.verdicts.consistency.gene_symbols import GeneSymbolResolver, check_gene_symbols
from restudy.verdicts.consistency.repeated_values import check_repeated_values
from restudy.verdicts.consistency.table_addresses import assign_table_addresses
from restudy.verdicts.consistency.totals import check_totals


@dataclass(frozen=True)
class ConsistencyResult:
    """What the consistency checks found, and which claims they examined."""

    contradictions: list[Contradiction]
    """The conflicts, then the slips, then the notes, each in the order of the checks."""
    coverage: ConsistencyCoverage


def check_published_values(
    study: Study, genes: GeneSymbolResolver | None = None
) -> ConsistencyResult:
    """Compare the claims of `study` with each other. Gene symbols are checked only with `genes`."""
    claims, recorder = assign_table_addresses(study.claims), CoverageRecorder()
    tracer = ScoringTracer(study)
    evaluation_sets = build_evaluation_sets(claims, tracer, recorder)
    averaged_addresses = {
        item.address for item in evaluation_sets if not item.scoring.has_exact_counts
    }
    contradictions = [
        *check_totals(claims, study.sums, recorder),
        *check_repeated_values(claims, averaged_addresses, recorder),
        *check_bounds(claims, recorder),
        *tracer.check_cohort_sizes(recorder),
        *check_evaluation_sets(evaluation_sets, tracer, recorder),
        *check_gene_symbols(claims, genes, recorder),
    ]
    contradictions.sort(key=lambda item: get_args(Severity).index(item.severity))
    return ConsistencyResult(contradictions, recorder.build_coverage(claims))
