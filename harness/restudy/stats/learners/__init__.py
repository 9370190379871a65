"""Solvers for classifiers, clustering and principal components.

It may import the rest of `restudy.stats`.
"""
