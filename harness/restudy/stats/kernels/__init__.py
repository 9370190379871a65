"""Kernel compilation, and arithmetic whose results do not depend on the processor.

BLAS, libm and numpy's transcendental functions select an implementation for each processor, and
the implementations round differently. The functions here use only IEEE 754 basic operations, in a
fixed order.

It may import `restudy.stats.arrays`.
"""
