"""Detection and repair of the leaks in a protocol, and the leak-free protocol as a spec.

Of the audit's other modules, may import `leaks`; `leak_free_spec` also imports `plan`.
"""
