"""GEO's file locations, formats and series. Imports data and lower layers."""
