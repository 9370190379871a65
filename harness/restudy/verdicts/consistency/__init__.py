"""Checks of the published values against each other; `checks.check_published_values` runs them all.

They read no data. The package may import `restudy.engine` and the layers below it.
"""
