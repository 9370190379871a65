"""Converts a scikit-learn or imbalanced-learn pipeline to a study that the audit can run.

It may import `restudy.runner`, `restudy.report` and every layer below them.
"""
