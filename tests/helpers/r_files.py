"""Serializes objects in R's XDR format, as "R Internals" describes it, without R or rdata."""

import struct

import numpy as np

NULL = struct.pack(">i", 254)
VERSIONS = b"X\n" + struct.pack(">3i", 2, 0x40400, 0x20300)
INTEGER_NA = -(2**31)
IS_OBJECT, HAS_ATTRIBUTES, HAS_TAG, IS_UTF8 = 1 << 8, 1 << 9, 1 << 10, 1 << 15


def pack_integers(*numbers):
    return struct.pack(f">{len(numbers)}i", *numbers)


def encode_string(text):
    if text is None:
        return pack_integers(9, -1)
    return pack_integers(9 | IS_UTF8, len(text.encode())) + text.encode()


def encode_pairlist(items):
    cells = (pack_integers(2 | HAS_TAG, 1) + encode_string(k) + v for k, v in items.items())
    return b"".join(cells) + NULL


def encode_node(type_code, body, attributes):
    flags = bool(attributes) * HAS_ATTRIBUTES | ("class" in attributes) * IS_OBJECT
    suffix = encode_pairlist(attributes) if attributes else b""
    return pack_integers(type_code | flags) + body + suffix


def encode_vector(values, attributes=()):
    values = np.asarray(values)
    if values.dtype.kind in "if":
        type_code, dtype = (13, ">i4") if values.dtype.kind == "i" else (14, ">f8")
        body = values.astype(dtype).tobytes(order="F")
    else:
        type_code, body = 16, b"".join(map(encode_string, values.ravel(order="F")))
    return encode_node(type_code, pack_integers(values.size) + body, attributes)


def encode_list(items, attributes=()):
    """`items` are encoded objects: a list, or a dictionary for a named list."""
    if isinstance(items, dict):
        attributes, items = {"names": encode_vector([*items]), **dict(attributes)}, items.values()
    return encode_node(19, pack_integers(len(items)) + b"".join(items), attributes)


def encode_matrix(frame):
    names = encode_list([encode_vector(axis) for axis in frame.axes])
    return encode_vector(frame.to_numpy(), {"dim": encode_vector(frame.shape), "dimnames": names})


def encode_data_frame(frame, **encoded_columns):
    columns = {name: encode_vector(column) for name, column in frame.items()} | encoded_columns
    attributes = {"class": encode_vector(["data.frame"]), "row.names": encode_vector(frame.index)}
    return encode_list(columns, attributes)


def encode_s4(class_name, **slots):
    return encode_node(25, b"", slots | {"class": encode_vector([class_name])})


def encode_expression_set(features, samples):
    """Its values are an evaluated promise in an environment, as in Bioconductor's data packages."""
    promise = pack_integers(5) + encode_matrix(features) + NULL
    environment = pack_integers(4, 1, 242) + encode_pairlist({"exprs": promise}) + NULL + NULL
    annotation = encode_s4("AnnotatedDataFrame", data=encode_data_frame(samples))
    return encode_s4("ExpressionSet", assayData=environment, phenoData=annotation)


def encode_rds(encoded_object):
    return VERSIONS + encoded_object


def encode_rdata(**encoded_objects):
    return b"RDX2\n" + VERSIONS + encode_pairlist(encoded_objects)
