"""Formats the output of `restudy inspect`."""

import math
from collections.abc import Mapping

from restudy.core.cell_values import MISSING_CODES, to_comparison_key
from restudy.data.inspection import Inspection
from restudy.report.formatting import sanitize_text, truncate_text

MAX_LISTED_VALUES = 12
EXAMPLE_COUNT = 3
MAX_VALUE_WIDTH = 60
MAX_NAME_WIDTH = 32


def format_inspection(inspection: Inspection) -> str:
    """Return the source's properties, its characteristics and its notes as aligned text."""
    properties = {
        "Series": inspection.series,
        "Title": inspection.title,
        "Platform": inspection.platform,
        "Organism": ", ".join(inspection.organisms),
        "Samples": f"{inspection.samples:,}",
        "Features": f"{inspection.features:,}",
        "Scale": inspection.scale if inspection.features else "",
        "Fidelity": inspection.fidelity,
        "Supplements": ", ".join(inspection.supplements),
    }
    lines = [f"{name:<13}{sanitize_text(text)}" for name, text in properties.items() if text]
    if inspection.characteristics:
        width = min(max(map(len, inspection.characteristics)), MAX_NAME_WIDTH)
        lines += ["", "Characteristics"]
        lines += [
            f"  {sanitize_text(name):<{width}}  {format_value_counts(counts)}"
            for name, counts in inspection.characteristics.items()
        ]
    if inspection.notes:
        lines += ["", *(f"Note: {sanitize_text(note)}" for note in inspection.notes)]
    return "\n".join(lines)


def format_value_counts(counts: Mapping[str, int]) -> str:
    """Return every value with its count or, if there are many, their range or a few examples."""
    if len(counts) <= MAX_LISTED_VALUES:
        entries = (f"{truncate_text(value, MAX_VALUE_WIDTH)} ({n})" for value, n in counts.items())
        return ", ".join(entries) or "no values"
    observed = [value for value in counts if to_comparison_key(value) not in MISSING_CODES]
    try:
        numbers = [float(value) for value in observed]
    except ValueError:
        numbers = []
    if numbers and all(map(math.isfinite, numbers)):
        return f"{len(observed):,} numbers, from {min(numbers):.10g} to {max(numbers):.10g}"
    examples = "; ".join(
        truncate_text(value, MAX_VALUE_WIDTH) for value in observed[:EXAMPLE_COUNT]
    )
    return f"{len(observed):,} values, such as {examples}"
