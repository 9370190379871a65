"""Joins samples to the columns, rows or files of their values. Imports data and lower layers."""
