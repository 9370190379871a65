"""Models and calibrators: steps that predict.

It may import the rest of `restudy.steps`, and the layers below it.
"""
