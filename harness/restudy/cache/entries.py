"""The file format of a cache entry. It holds data only, so reading an entry cannot run code.

    signature   `MAGIC`, then the file's own name
    header      the size of the document, its checksum, and the checksum of the arrays
    document    the value as JSON
    arrays      the raw bytes of each array, in the order of the document

In the document, an array is an object whose only key is the file's name. That name is a hash of
the inputs, so no mapping in the data has it as a key.
"""

import json
import math
import os
import struct
import zlib
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from restudy.cache.atomic import write_atomically

MAGIC = b"restudy cache entry 1\n"
CHECKSUM_BLOCK_BYTES = 2**16
LARGE_ARRAY_BYTES = 2**24
_HEADER = struct.Struct("<QII")

type Bytes = NDArray[np.uint8]


def write_entry(path: Path, value: object) -> None:
    """Write `value`, which consists of JSON types and arrays, atomically.

    Raises `TypeError` for any other type. Tuples and numpy scalars become their JSON equivalents.
    """
    buffers: list[Bytes] = []

    def encode_array(array: object) -> object:
        if isinstance(array, np.generic):
            return array.item()
        if not isinstance(array, np.ndarray) or array.dtype.kind not in "biufcSUO":
            raise TypeError(f"a cache entry holds JSON types and arrays, got {type(array)}.")
        # The memory order is preserved because the rounding of a sum depends on it.
        order: Any = "F" if array.flags.fnc else "C"
        elements = np.asarray(array).ravel(order)
        if array.dtype == object:
            return {path.name: ["O", array.shape, order, elements.tolist()]}
        buffers.append(elements.view(np.uint8))
        return {path.name: [array.dtype.str, array.shape, order, None]}

    document = json.dumps(value, default=encode_array).encode()
    array_checksum = reduce(_update_checksum, buffers, 0)
    header = _HEADER.pack(len(document), zlib.crc32(document), array_checksum)
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        file.write(_get_signature(path) + header + document)
        for buffer in buffers:
            if len(buffer) >= LARGE_ARRAY_BYTES:
                buffer.tofile(file)  # It preallocates the space, which is faster at this size.
            else:
                file.write(buffer.data)


def read_entry(path: Path) -> Any:
    """Return the value in `path`. Raises `ValueError` if the file is not an intact entry."""
    signature = _get_signature(path)
    with path.open("rb") as file:
        prefix = file.read(len(signature) + _HEADER.size)
        if not prefix.startswith(signature) or len(prefix) < len(signature) + _HEADER.size:
            raise ValueError(f"{path} does not start with a cache entry's header.")
        document_size, document_checksum, array_checksum = _HEADER.unpack(prefix[len(signature) :])
        document = file.read(min(document_size, os.fstat(file.fileno()).st_size))
        if zlib.crc32(document) != document_checksum:
            raise ValueError(f"the JSON document in {path} does not match its checksum.")
        text = document.decode()
        if path.name not in text:
            return json.loads(text)  # Faster without the hook.
        buffers: list[Bytes] = []

        def decode_array(mapping: dict[str, Any]) -> object:
            if path.name not in mapping:
                return mapping
            dtype, shape, order, elements = mapping[path.name]
            if dtype == "O":
                return np.fromiter(elements, dtype=object).reshape(shape, order=order)
            buffer = np.empty(math.prod(shape) * np.dtype(dtype).itemsize, np.uint8)
            if file.readinto(buffer.data) != len(buffer):
                raise ValueError(f"{path} is truncated.")
            buffers.append(buffer)
            return buffer.view(dtype).reshape(shape, order=order)

        value = json.loads(text, object_hook=decode_array)
    if reduce(_update_checksum, buffers, 0) != array_checksum:
        raise ValueError(f"the arrays in {path} do not match their checksum.")
    return value


def is_entry(path: Path) -> bool:
    """Return whether `write_entry` wrote this file under its present name."""
    signature = _get_signature(path)
    with path.open("rb") as file:
        return file.read(len(signature)) == signature


def _get_signature(path: Path) -> bytes:
    return MAGIC + os.fsencode(path.name)


def _update_checksum(checksum: int, buffer: Bytes) -> int:
    """Extend a CRC-32 by the 64-bit sum of each full block, then by the remaining bytes.

    On a large matrix this is ten times faster than a CRC of every byte.
    """
    if blocks_size := len(buffer) - len(buffer) % CHECKSUM_BLOCK_BYTES:
        blocks = buffer[:blocks_size].reshape(-1, CHECKSUM_BLOCK_BYTES).view(np.uint64)
        checksum = zlib.crc32(blocks.sum(axis=1).data, checksum)
    return zlib.crc32(buffer[blocks_size:].data, checksum)
