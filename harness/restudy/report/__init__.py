"""Stores, renders and compares `Results`: JSON, markdown pages, figures and terminal output.

It may import any layer below `restudy.runner`. Only `figures`, `pages` and `output.report_writer`
may import matplotlib, so that `restudy check` and `restudy diff` start quickly.
"""
