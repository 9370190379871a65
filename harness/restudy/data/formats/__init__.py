"""Reads each file format into a CellGrid. It may import `tables`' grid and text helpers."""
