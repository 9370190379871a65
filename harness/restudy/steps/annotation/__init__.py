"""Annotators: steps that create a column for later steps to read.

It may import the rest of `restudy.steps`, and the layers below it.
"""
