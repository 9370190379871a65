"""Measures whether held-out patients' data reach other rows' output. It reads no lineage.

Of the engine's other parts, may import `execution`, `dataset`, `state`, `keys` and `result_cache`.
"""
