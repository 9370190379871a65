"""Hypothesis tests, association measures, feature scores and classification statistics.

It may import the rest of `restudy.stats`.
"""
