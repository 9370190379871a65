"""The pydantic models of a study file's keys. Their docstrings generate docs/reference.md.

It may import the parsers of published numbers, `restudy.core` and the layers below it.
"""
