"""The `Metric` type, its registry, and one module per family of metrics.

A `Metric` assigned to a name in any module of this package is registered. The package may import
the rest of `restudy.core`, and `restudy.stats`.
"""
