"""Generates docs/reference.md and the JSON Schema of a study file from the code.

It may import `restudy.report.markup`, `restudy.spec` and the layers below it.
"""
