"""Record linkage: statistics that decide whether two rows belong to one patient.

It may import the rest of `restudy.stats`.
"""
