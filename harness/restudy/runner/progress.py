"""Shows progress and the remaining time: a bar on a terminal, and periodic lines in a log."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from time import monotonic

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

LOG_INTERVAL_SECONDS = 20


@dataclass
class ProgressEstimator:
    """Extrapolates the remaining time of the current round of jobs; later rounds are unknown."""

    title: str
    round_number: int = 0
    round_start_time: float = 0.0

    def format_progress(self, completed_count: int, total_count: int) -> str:
        """Return the status line. A `completed_count` of 0 starts a new round."""
        if completed_count == 0:
            self.round_number += 1
            self.round_start_time = monotonic()
        text = f"{self.title}, round {self.round_number}: {completed_count:,} of {total_count:,}"
        if not 0 < completed_count < total_count:
            return text
        elapsed_seconds = monotonic() - self.round_start_time
        remaining_seconds = elapsed_seconds * (total_count - completed_count) / completed_count
        return f"{text}, about {timedelta(seconds=round(remaining_seconds))} left"


@contextmanager
def track_progress(title: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a callback for the completed and total job counts, which writes to standard error."""
    console = Console(stderr=True)
    estimator = ProgressEstimator(title)
    last_log_time = monotonic()
    columns = BarColumn(), TextColumn("{task.description}", markup=False)
    bar = Progress(*columns, console=console, transient=True)
    task_id = bar.add_task(title)

    def report_progress(completed_count: int, total_count: int) -> None:
        nonlocal last_log_time
        if not total_count:
            return
        text = estimator.format_progress(completed_count, total_count)
        if console.is_interactive:
            bar.update(task_id, description=text, completed=completed_count, total=total_count)
            bar.start()  # Not earlier: downloads have their own bar.
        elif monotonic() - last_log_time >= LOG_INTERVAL_SECONDS:
            last_log_time = monotonic()
            console.out(text, highlight=False)

    try:
        yield report_progress
    finally:
        if bar.live.is_started:
            bar.stop()
