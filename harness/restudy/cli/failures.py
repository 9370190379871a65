"""Reports errors and chooses their exit status, so that one study's error stops no other."""

import os
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import typer

from restudy.errors import RestudyError

GATE_FAILED, BAD_INPUT, INTERNAL_ERROR = 1, 2, 3


def print_error(error: Exception, study_id: str = "") -> int:
    """Print `error` on standard error, after `study_id` if given, and return its exit status."""
    if isinstance(error, RestudyError | OSError):
        message, status = str(error), BAD_INPUT
    elif isinstance(error, MemoryError):
        message, status = "there is not enough memory. Try fewer --jobs.", BAD_INPUT
    else:
        # Python's own status would be 1, which CI would read as a failed gate.
        status = INTERNAL_ERROR
        message = (
            "an internal error in restudy or in an installed step: "
            f"{type(error).__name__}: {error}\n"
            "Set RESTUDY_TRACEBACK=1 to print the traceback."
        )
    if os.environ.get("RESTUDY_TRACEBACK"):
        traceback.print_exception(error)
    _print_message(f"{study_id}: {message}" if study_id else message)
    return status


def _print_message(message: str) -> None:
    # Messages quote specs and data, whose control characters could drive a terminal.
    printable = "".join(c if c.isprintable() or c == "\n" else " " for c in message)
    typer.echo(f"Error: {printable}", err=True)


@dataclass
class StudyFailures:
    """The failures of a command that was given `study_count` studies."""

    study_count: int
    study_ids: list[str] = field(default_factory=list)
    exit_status: int = 0

    def record_error(self, study_id: str, error: Exception) -> None:
        """Print `error` now, and count the study as failed."""
        self.exit_status = max(self.exit_status, print_error(error, study_id))
        self.study_ids.append(study_id)

    @contextmanager
    def catch_errors(self, study_id: str) -> Iterator[None]:
        """Record an exception instead of raising it. An interrupt propagates."""
        try:
            yield
        except Exception as error:
            self.record_error(study_id, error)

    def exit_on_failure(self) -> None:
        """Exit with the highest status of any failure. The studies that failed are listed last."""
        if self.study_ids and self.study_count > 1:
            _print_message(f"these studies failed: {', '.join(dict.fromkeys(self.study_ids))}.")
        if self.study_ids:
            raise typer.Exit(self.exit_status)
