"""Checks on random protocols that the perturbation test agrees wherever the lineage shows no leak.

Usage: python -m benchmarks.perturbation --protocols 5000 [--start N]

Protocol number N always gives the same draws, and contains the registry's step N modulo its size.
A protocol with leaks is tested after its repairs. The exit code is 1 if anything disagrees
or raises an unexpected exception.
"""

import argparse
import json
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from benchmarks.in_memory_audit import detect_study_leaks
from benchmarks.random_protocols import REFERENCE_TEXTS, generate_protocol
from restudy.audit.protocol.perturbation import run_perturbation_test
from restudy.data.download.file_locator import FileLocator
from restudy.data.genes.reference_files import locate_reference
from restudy.engine.evaluation import EvaluationRequest
from restudy.engine.scheduling.jobs import run_jobs
from restudy.engine.scheduling.workers import Job, WorkerPool
from restudy.errors import RestudyError
from restudy.spec.schema.file_specs import ReferenceSpec
from restudy.steps.protocol import walk_nodes
from restudy.steps.registry import get_step_types

MAX_DRAW_COUNT = 200
_CHANGE_PHRASES = ("depends on other scored patients", "gives different output")
"""In `not_examined`, these mean that an output changed, and not that a run failed."""


def perturb_plan(plan, pool):
    """Return the PerturbationOutcome of an AuditPlan."""
    return run_jobs([run_perturbation_test(plan, pool.study_data, "default")], pool)[0]


def write_references(directory):
    """Write the reference files of the random protocols, and return them by name."""
    locator = FileLocator((), directory, offline=True)
    for kind, text in REFERENCE_TEXTS.items():
        (directory / kind).write_text(text)
    return {
        kind: locate_reference(kind, ReferenceSpec(kind=kind, file=kind), locator)
        for kind in REFERENCE_TEXTS
    }


@dataclass
class AgreementCheck:
    """Runs random protocols, and accumulates the results."""

    references: dict
    counts: Counter = field(default_factory=Counter)
    covered_steps: Counter = field(default_factory=Counter)
    """By step name, the tested protocols in which it ran."""
    disagreements: list = field(default_factory=list)

    def check_step(self, step_type, seed):
        """Draw protocols until one in which `step_type` runs has been tested."""
        for draw_index in range(MAX_DRAW_COUNT):
            protocol = generate_protocol(step_type, np.random.default_rng([seed, draw_index]))
            label = f"protocol {seed}, draw {draw_index}: {json.dumps(protocol.steps)}"
            try:
                step_names = self._check_protocol(protocol, label)
            except Exception as error:
                error.add_note(label)
                raise
            self.covered_steps.update(step_names)
            if step_type.name in step_names:
                return
        raise AssertionError(f"'{step_type.name}' ran in none of {MAX_DRAW_COUNT} random protocols")

    def _check_protocol(self, protocol, label):
        """Return the names of the steps that ran, if the protocol could be tested."""
        try:
            plan, study_data = detect_study_leaks(protocol.build_study(), protocol.cohorts)
        except RestudyError:
            self.counts["rejected as invalid"] += 1
            return set()
        pool = WorkerPool(replace(study_data, references=self.references))
        outcome = perturb_plan(plan, pool)
        changes = [leak for leak in outcome.plan.leaks if leak not in plan.leaks]
        changes += [s for s in outcome.not_examined if any(p in s for p in _CHANGE_PHRASES)]
        if changes:
            self.disagreements.append(f"{label}\n  {changes}")
        if not outcome.tested_partitions:
            is_unrepairable = not all(leak.is_repairable for leak in plan.leaks)
            self.counts["with no repair" if is_unrepairable else "rejected as invalid"] += 1
            return set()
        self.counts["tested after repairs" if plan.leaks else "tested with no leak"] += 1
        names = {node.step.name for node in walk_nodes(plan.leak_free_variant.nodes)}
        return names | _run_reporting_steps(plan, pool)


def _run_reporting_steps(plan, pool):
    """Return the names of the steps that no score depends on, and that gave a report."""
    scoring_ids = {node.id for node in walk_nodes(plan.published_variant.nodes)}
    nodes = [node for node in plan.analysis.steps if node.id not in scoring_ids]
    if not nodes:
        return set()
    request = EvaluationRequest(plan.analysis.steps, plan.analysis.cohorts, full_report=True)
    (result,) = pool.evaluate_jobs([Job(request, 0)])
    return {n.step.name for n in nodes if not result.error and n.id not in result.missing_reasons}


def main():
    """Run the protocols that the command line gives, and print the counts."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--protocols", type=int, default=5000)
    parser.add_argument("--start", type=int, default=0)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    registered = get_step_types().values()
    step_types = [
        each for each in registered if not each.model_construct().describe_missing_package()
    ]
    failure_count = 0
    with tempfile.TemporaryDirectory() as directory:
        check = AgreementCheck(write_references(Path(directory)))
        for seed in range(arguments.start, arguments.start + arguments.protocols):
            try:
                check.check_step(step_types[seed % len(step_types)], seed)
            except Exception:
                traceback.print_exc()
                failure_count += 1
    for disagreement in check.disagreements:
        print(disagreement)
    print(f"protocols drawn: {check.counts.total()}")
    for name in (
        "rejected as invalid",
        "with no repair",
        "tested with no leak",
        "tested after repairs",
    ):
        print(f"  {name}: {check.counts[name]}")
    print(f"disagreements: {len(check.disagreements)}")
    print(f"unexpected exceptions: {failure_count}")
    uncovered = [each.name for each in registered if each.name not in check.covered_steps]
    print(f"steps covered: {len(registered) - len(uncovered)} of {len(registered)}", *uncovered)
    print(f"CPU seconds per protocol: {time.process_time() / arguments.protocols:.3f}")
    return bool(check.disagreements or failure_count)


if __name__ == "__main__":
    sys.exit(main())
