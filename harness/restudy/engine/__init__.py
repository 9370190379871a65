"""Executes a protocol, and records whose values and labels reached each fit.

`evaluation.evaluate_protocol` is the entry point. The package may import `restudy.data` and the
layers below it.
"""
