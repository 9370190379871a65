"""Transforms and resamplers: steps that change the values or the training rows.

It may import the rest of `restudy.steps`, and the layers below it.
"""
