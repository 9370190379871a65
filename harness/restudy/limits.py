"""Size limits of specs and tables, far above real use. Input that exceeds one is rejected early."""

MAX_SPEC_BYTES = 1_000_000
MAX_SPEC_DEPTH = 40
MAX_SPEC_VALUES = 200_000
"""Counted after aliases, shared protocols and grids are expanded."""
MAX_ANALYSES = 500
MAX_CANDIDATES = 10_000
"""In one search."""
MAX_ALTERNATIVES = 2_000
"""Over a study. An alternative counts once for each analysis that it reruns."""
MAX_ALTERNATIVE_VALUES = 1_000_000
"""The values of the analysis or cohort that each alternative copies, summed."""
MAX_FITS = 2_000_000
"""Of models and selectors, on one seed of all analyses and their alternatives."""
MAX_SEEDS = 10_000

MAX_TABLE_LENGTH = 2_000_000
"""Rows, and likewise columns, of one table."""
MAX_TABLE_CELLS = 500_000_000
MAX_SHEET_CELLS = 50_000_000
"""In the rectangle from A1 that contains a sheet's values."""
