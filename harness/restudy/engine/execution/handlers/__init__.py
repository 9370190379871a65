"""One handler per kind of step: it takes the state before the step, and returns the state after.

A handler passes rows to a step only through StepFit, and records each access in the lineage.
"""
