"""Writes a report directory without losing the previous report or user files.

It may import the rest of `restudy.report`.
"""
