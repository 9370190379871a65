"""Loads a study file into a validated, immutable `Study`, and resolves addresses in it.

It may import `restudy.steps`, `restudy.core` and the layers below them. It reads no data.
"""
