"""Gene identifiers, probe collapse and gene sets. Imports data and lower layers."""
