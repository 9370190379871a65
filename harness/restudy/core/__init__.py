"""The core types: everything that depends on the kind of target, metric or step.

It may import `restudy.results`, `restudy.exhibits`, `restudy.stats` and `restudy.cache`.
"""
