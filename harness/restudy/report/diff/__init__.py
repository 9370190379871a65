"""Compares two runs of a study, for `restudy diff` and the pytest plugin.

It may import the modules directly in `restudy.report`, and no figure or page.
"""
