"""Distributes evaluations over workers. It may import the rest of the engine."""
