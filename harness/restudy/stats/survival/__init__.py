"""Estimators and tests for time-to-event data. It may import the rest of `restudy.stats`."""
