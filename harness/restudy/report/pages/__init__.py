"""Renders the markdown pages of a report from `Results`.

It may import the modules directly in `restudy.report`, and `figures`.
"""
