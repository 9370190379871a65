"""Lookup and download of data files. Imports data and lower layers."""
