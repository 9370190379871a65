"""Checks published values against each other (`consistency`) and the rerun (`reproduction`).

It may import `restudy.data`, `restudy.spec` and the layers below them.
"""
