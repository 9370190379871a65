"""Numerical methods on plain arrays. A matrix has shape (samples, features) unless stated.

It may import `restudy.errors`, and nothing else of restudy.
"""
