"""Selectors: steps that keep a subset of the features.

It may import the rest of `restudy.steps`, and the layers below it.
"""
