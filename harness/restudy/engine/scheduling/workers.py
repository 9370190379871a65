"""Distributes evaluations over workers. Each result is cached, so an interrupted run resumes."""

import multiprocessing
import os
import sys
import threading
import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from restudy.cache.keys import compute_key
from restudy.engine.dataset.study_data import StudyData, get_reference_checksums
from restudy.engine.evaluation import EvaluationRequest, EvaluationResult, evaluate_protocol
from restudy.engine.keys import compute_protocol_key, get_source_key
from restudy.engine.result_cache import ResultCache
from restudy.errors import RestudyError
from restudy.steps.protocol import walk_nodes

SCHEDULER_TIMEOUT_SECONDS = 30
PARENT_POLL_SECONDS = 0.5


class Job(NamedTuple):
    """A request on one seed."""

    request: EvaluationRequest
    seed: int


type Task = dict[str, Job]
"""Jobs that share fits and therefore run on one worker, by cache key."""
type TaskResults = dict[str, EvaluationResult]


@dataclass
class WorkerPool:
    """Evaluates jobs in this process, in `process_count` processes, or on a Dask scheduler."""

    study_data: StudyData
    cache_directory: Path | None = None
    process_count: int = 1
    scheduler_address: str = ""
    report_progress: Callable[[int, int], None] = lambda completed_count, total_count: None
    _request_keys: dict[EvaluationRequest, tuple[str, bool]] = field(default_factory=dict)
    _source_keys: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        get_source_key.cache_clear()  # A step may have been edited since this process's last run.

    def evaluate_jobs(self, jobs: Sequence[Job]) -> list[EvaluationResult]:
        """Return each job's result, in order. Equal or cached jobs are not evaluated again."""
        result_cache = get_thread_cache(self.cache_directory)
        keys = [self._compute_job_key(job) for job in jobs]
        results: TaskResults = {}
        tasks: dict[object, Task] = defaultdict(dict)
        for key, job in dict(zip(keys, jobs, strict=True)).items():
            if (stored := result_cache.read_from_disk(key)) is not None:
                results[key] = EvaluationResult(**stored)
            else:
                # The variants of one seed share fits. A full report is slow, and runs on its own.
                group = key if job.request.full_report else (job.request.cohorts[0], job.seed)
                tasks[group][key] = job
        total_count, cached_count = sum(map(len, tasks.values())), len(results)
        self.report_progress(0, total_count)
        for task_results in self._run_tasks(sorted(tasks.values(), key=_get_task_priority)):
            results |= task_results
            self.report_progress(len(results) - cached_count, total_count)
        return [results[key] for key in keys]

    def _compute_job_key(self, job: Job) -> str:
        request = job.request
        if request not in self._request_keys:
            steps = [node.step for node in walk_nodes(request.nodes)]
            self._source_keys |= {get_source_key(type(step)) for step in steps}
            reference_names = {name for step in steps for name in step.references()}
            key = compute_key(
                compute_protocol_key(request.nodes),
                self.study_data.compute_dataset_key(request.cohorts),
                {name: value for name, value in vars(request).items() if name != "nodes"},
                get_reference_checksums(self.study_data.references, reference_names),
            )
            self._request_keys[request] = key, request.depends_on_seed(self.study_data)
        key, depends_on_seed = self._request_keys[request]
        return compute_key(key, job.seed if depends_on_seed else 0)

    def _run_tasks(self, tasks: list[Task]) -> Iterator[TaskResults]:
        if self.scheduler_address and tasks:
            return self._run_on_dask(tasks)
        if self.process_count == 1 or len(tasks) <= 1:
            return (_run_task(task, self.study_data, self.cache_directory) for task in tasks)
        return self._run_on_processes(tasks)

    def _run_on_processes(self, tasks: list[Task]) -> Iterator[TaskResults]:
        from joblib import Parallel, delayed, parallel_config

        def delay_task(task: Task) -> Any:
            cohort_names = {name for job in task.values() for name in job.request.cohorts}
            study_data = self.study_data.select_cohorts(cohort_names)
            return delayed(_run_task)(task, study_data, self.cache_directory)

        with parallel_config(
            backend="loky",
            inner_max_num_threads=1,
            initializer=_initialize_worker,
            initargs=(os.getpid(), sorted(filter(None, self._source_keys))),
        ):
            parallel = Parallel(self.process_count, return_as="generator_unordered")
            yield from parallel(map(delay_task, tasks))

    def _run_on_dask(self, tasks: list[Task]) -> Iterator[TaskResults]:
        try:
            from distributed import Client, as_completed
        except ImportError:
            raise RestudyError("--scheduler needs Dask: install the extra `dask`.") from None
        address = self.scheduler_address
        try:
            client = Client(address, timeout=SCHEDULER_TIMEOUT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise RestudyError(f"no Dask scheduler answers at {address}: {error}") from None
        with client, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            # A task's result, unlike scattered data, is recomputed if its worker is lost.
            data = client.submit(partial(_return_argument, self.study_data), pure=False)
            futures = [
                client.submit(partial(_run_dask_task, task), data, self.cache_directory, pure=False)
                for task in tasks
            ]
            for future in as_completed(futures, loop=client.loop):
                task_results: TaskResults = future.result()
                # The workers need not share this machine's disk.
                for key, result in task_results.items():
                    _store_result(get_thread_cache(self.cache_directory), key, result)
                yield task_results


def get_thread_cache(cache_directory: Path | None) -> ResultCache:
    """Return the calling thread's cache, so that its successive tasks share fits."""
    return _get_cache(cache_directory, threading.get_ident())


@lru_cache(maxsize=os.cpu_count())
def _get_cache(cache_directory: Path | None, thread_id: int) -> ResultCache:
    return ResultCache(cache_directory)


def _get_task_priority(task: Task) -> tuple[bool, int]:
    first_job = next(iter(task.values()))
    return not first_job.request.full_report, first_job.seed


@cache
def _get_threadpool_controller() -> Any:
    import scipy.linalg  # noqa: F401  Its BLAS must be loaded to be limited.
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _run_task(task: Task, study_data: StudyData, cache_directory: Path | None) -> TaskResults:
    result_cache, results = get_thread_cache(cache_directory), {}
    # Sums depend on the number of threads, and results must not.
    with _get_threadpool_controller().limit(limits=1):
        for key, job in task.items():
            results[key] = evaluate_protocol(job.request, job.seed, study_data, result_cache)
            _store_result(result_cache, key, results[key])
    return results


def _run_dask_task(task: Task, study_data: StudyData, cache_directory: Path | None) -> TaskResults:
    # Permanently, or a thread that finishes would restore the limit while another still runs.
    _get_threadpool_controller().limit(limits=1)
    return _run_task(task, study_data, cache_directory)


def _store_result(result_cache: ResultCache, key: str, result: EvaluationResult) -> None:
    if not result.error:
        result_cache.write_to_disk(key, vars(result))


def _return_argument(study_data: StudyData) -> StudyData:
    return study_data


def _initialize_worker(parent_pid: int, source_keys: list[str]) -> None:
    """Make this worker exit when its parent does, even if the parent is killed.

    The resource trackers exit with the last worker. `source_keys` is unused here: joblib replaces
    its workers when these arguments change, so none keeps an outdated version of a step loaded.
    """
    threading.Thread(target=_exit_with_parent, args=(parent_pid,), daemon=True).start()


def _exit_with_parent(parent_pid: int) -> None:
    if sys.platform == "win32" and (parent := multiprocessing.parent_process()):
        parent.join()  # Windows does not reparent an orphan.
    else:
        while os.getppid() == parent_pid:
            time.sleep(PARENT_POLL_SECONDS)
    os._exit(1)
