"""Cache keys: a stable hash of values and arrays."""

import hashlib

import numpy as np


def compute_key(*parts: object) -> str:
    """Hash `parts` to 32 hexadecimal digits.

    A part is bytes, an array, or a value whose `repr` is complete and the same in every process.
    That excludes sets, and arrays inside containers. Random seeds derive from these keys, so a
    change to the algorithm changes results.
    """
    hasher = hashlib.blake2b(digest_size=16)
    for part in parts:
        if isinstance(part, np.ndarray):
            content = repr(part.tolist()).encode() if part.dtype == object else part.tobytes()
            hasher.update(f"{part.dtype.char}{part.shape}".encode())
        else:
            content = part if isinstance(part, bytes) else repr(part).encode()
        hasher.update(len(content).to_bytes(8))
        hasher.update(content)
    return hasher.hexdigest()
