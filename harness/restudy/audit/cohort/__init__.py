"""Checks of the data: duplicates, confounding and target leakage. `auditor` runs all of them.

Of the audit's other modules, may import only `leaks`.
"""
