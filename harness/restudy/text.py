"""Conversions to text: of a file's bytes, and of a spec's values."""

from charset_normalizer import from_bytes

ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]


def decode_text(data: bytes) -> str:
    """Decode `data` by its byte order mark, or else with the first of `ENCODINGS` that is valid."""
    # One empty sample disables the statistical ranking, which prefers "â‰¥50" to "≥50".
    matches = from_bytes(
        data, steps=1, chunk_size=0, cp_isolation=ENCODINGS, preemptive_behaviour=False
    )
    return str(matches.best())


def format_flow_style(value: object) -> str:
    """Return `value` on one line, in YAML's flow style and without quotes, for display."""
    if isinstance(value, dict):
        pairs = (f"{key}: {format_flow_style(item)}" for key, item in value.items())
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(format_flow_style, value)) + "]"
    if isinstance(value, bool):
        return str(value).lower()
    return "none" if value is None else str(value)
