"""The leakage audit of an analysis: its leaks, their repairs, and the optimism that they cause.

`plan` is the entry point. `protocol` examines the steps, `cohort` examines the data, and `optimism`
evaluates the repaired protocols. May import `verdicts`, `engine` and the layers below them.
"""
