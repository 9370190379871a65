"""Errors that a user can correct. The command line prints them and exits with status 2."""

from collections.abc import Iterable
from difflib import get_close_matches

MAX_LISTED_NAMES = 20


class RestudyError(Exception):
    """The base class. A message gives the expected value, the actual value and the remedy."""


class SpecError(RestudyError):
    """The spec is invalid, or requires something that its data do not provide."""


class DataError(RestudyError):
    """A data file is corrupt, ambiguous or larger than a limit."""


class MissingDataError(DataError):
    """A file is unavailable. With --allow-missing, only the analyses that need it are skipped."""


class StepError(RestudyError):
    """A step cannot process its input samples."""


class StepExecutionError(StepError):
    """An error that already names the step in which it occurred."""


class MissingPackageError(RestudyError):
    """A step's package is absent. Not a StepError, which a search treats as a failed candidate."""


def suggest_name(name: str, valid_names: Iterable[str]) -> str:
    """Return a sentence that gives the closest of `valid_names`, or else lists them."""
    names = {candidate.lower(): candidate for candidate in valid_names}
    if matches := get_close_matches(name.lower(), names, n=1):
        return f"Did you mean '{names[matches[0]]}'?"
    if not names:
        return "There are none to choose from."
    omitted_count = len(names) - MAX_LISTED_NAMES
    suffix = f" and {omitted_count} more" if omitted_count > 0 else ""
    return f"Choose from: {', '.join(sorted(names.values())[:MAX_LISTED_NAMES])}{suffix}."
