"""Describers and explainers: steps that report results and change no data.

It may import the rest of `restudy.steps`, and the layers below it.
"""
