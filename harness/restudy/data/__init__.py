"""Loads a Cohort from local files, GEO or DataFrames.

The subpackages locate files (`download`), parse them (`geo`, `tables`, `genes`) and apply a spec's
rules (`cohorts`). It may import `spec` and the layers below that.
"""
