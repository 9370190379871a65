"""Construction of a Cohort from its spec. Imports data and lower layers."""
