"""Consistency of published metrics with integer confusion matrices and split sizes.

It may import `consistency.contradictions`, `consistency.coverage`, `restudy.engine` and the layers
below it.
"""
