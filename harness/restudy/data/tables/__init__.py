"""Sample tables and feature tables. Imports data and lower layers."""
