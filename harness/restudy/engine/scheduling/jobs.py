"""Generators that request jobs in batches, so that many of them share workers and fits."""

from collections.abc import Generator, Sequence
from typing import Any

from restudy.engine.evaluation import EvaluationResult
from restudy.engine.scheduling.workers import Job, WorkerPool

type JobGenerator[T] = Generator[list[Job], list[EvaluationResult], T]
"""Yields the jobs that it needs, is sent their results, and returns its own result."""


def join_generators(generators: Sequence[JobGenerator[Any]]) -> JobGenerator[list[Any]]:
    """Advance all `generators` together until each returns, and return their results in order."""
    return_values: dict[int, Any] = {}
    pending: dict[int, Any] = dict.fromkeys(range(len(generators)))
    while True:
        requested: dict[int, list[Job]] = {}
        for index, job_results in pending.items():
            try:
                requested[index] = generators[index].send(job_results)
            except StopIteration as stop:
                return_values[index] = stop.value
        if not requested:
            return [return_values[index] for index in range(len(generators))]
        results = iter((yield [job for jobs in requested.values() for job in jobs]))
        pending = {index: [next(results) for _ in jobs] for index, jobs in requested.items()}


def run_jobs(generators: Sequence[JobGenerator[Any]], pool: WorkerPool) -> list[Any]:
    """Evaluate the jobs of `generators` on `pool`, and return the generators' results in order."""
    joined = join_generators(generators)
    job_results: Any = None
    while True:
        try:
            jobs = joined.send(job_results)
        except StopIteration as stop:
            return list(stop.value)
        job_results = pool.evaluate_jobs(jobs)
