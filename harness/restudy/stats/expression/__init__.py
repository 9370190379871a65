"""Normalization, batch correction and differential expression.

It may import `restudy.errors` and the rest of `restudy.stats`.
"""
