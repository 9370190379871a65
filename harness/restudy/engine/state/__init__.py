"""The immutable state between two steps: partitions, their lazy values, and the lineage.

It imports no other part of the engine.
"""
