"""Compares each published value with its rerun; `verdict.evaluate_claim` is the entry point.

It may import `restudy.data`, `restudy.spec` and the layers below them.
"""
