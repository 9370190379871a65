"""Values and notes in the form that a step's report stores."""

import math

type TableRow = list[str | int | float | None]


def to_finite_or_none(number: float) -> float | None:
    """Return `number` as a Python float, or None if it is NaN or infinite."""
    return float(number) if math.isfinite(number) else None


def round_for_table(number: float) -> float | None:
    """Return `number` with three significant digits, or None if it is NaN or infinite."""
    return to_finite_or_none(float(f"{number:.3g}"))


def get_convergence_notes(has_converged: bool) -> tuple[str, ...]:
    """Return the note for a solver that stopped early, and otherwise no note."""
    if has_converged:
        return ()
    return ("The fit stopped at its iteration limit, before it converged.",)


def get_missing_value_notes(excluded_feature_count: int) -> list[str]:
    """Return the note for features that missing values excluded, if there are any."""
    if not excluded_feature_count:
        return []
    return [f"Features excluded because of missing values: {excluded_feature_count}."]
