"""The disk cache: keys, source hashes, the entry format, atomic writes and pruning.

It imports only `restudy.errors`.
"""
