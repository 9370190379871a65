"""The optimism due to each leak, with the permuted scores and the baselines.

`estimation` is the entry point. May import every other module of the audit.
"""
