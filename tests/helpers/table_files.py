"""Encodes a DataFrame, with its index as row names, in each supported file format."""

import bz2
import csv
import gzip
import io
import lzma
import warnings
import zipfile
from html import escape

import openpyxl
import pytest

from tests.helpers.r_files import encode_data_frame, encode_matrix, encode_rdata, encode_rds


def encode_text(frame, encoding="utf-8", **options):
    return frame.to_csv(**options).encode(encoding)


def encode_xlsx(frame):
    """The sheet's XML is formatted here, because openpyxl takes a minute for a large table."""
    letters = list(map(openpyxl.utils.get_column_letter, range(1, frame.shape[1] + 2)))

    def format_cell(address, value):
        if isinstance(value, str):
            return f'<c r="{address}" t="inlineStr"><is><t>{escape(value)}</t></is></c>'
        return f'<c r="{address}"><v>{value}</v></c>' if value == value else ""

    def format_row(number, values):
        addresses = (f"{letter}{number}" for letter in letters)
        cells = "".join(map(format_cell, addresses, values, strict=True))
        return f'<row r="{number}">{cells}</row>'

    rows = [[frame.index.name or "", *frame.columns], *frame.reset_index().to_numpy().tolist()]
    body = "".join(format_row(number, values) for number, values in enumerate(rows, 1))
    content = io.BytesIO()
    openpyxl.Workbook().save(content)
    with zipfile.ZipFile(content) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    sheet = f"<worksheet><sheetData>{body}</sheetData></worksheet>"
    return encode_zip(members | {"xl/worksheets/sheet1.xml": sheet})


def encode_zip(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def encode_gct(frame, metadata=None):
    """With `metadata`, a DataFrame with the same columns, the version is 1.3."""
    described_frame = frame.rename_axis("Name")
    described_frame.insert(0, "Description", "na")
    header, body = encode_text(described_frame, sep="\t", lineterminator="\n").split(b"\n", 1)
    dimensions = "\t".join(map(str, frame.shape))
    if metadata is None:
        return f"#1.2\n{dimensions}\n".encode() + header + b"\n" + body
    lines = ("\t".join(map(str, [name, "na", *row])) + "\n" for name, row in metadata.iterrows())
    preamble = f"#1.3\n{dimensions}\t1\t{len(metadata)}\n"
    return (preamble + header.decode() + "\n" + "".join(lines)).encode() + body


def encode_h5ad(frame, **elements):
    anndata, h5py = pytest.importorskip("anndata"), pytest.importorskip("h5py")
    content = io.BytesIO()
    with warnings.catch_warnings(action="ignore"), h5py.File(content, "w") as file:
        data = anndata.AnnData(frame)
        for name, element in elements.items():
            setattr(data, name, element)
        anndata.io.write_elem(file, "/", data)
    return content.getvalue()


def encode_feather(frame):
    content = io.BytesIO()
    frame.reset_index().to_feather(content)
    return content.getvalue()


FORMAT_ENCODERS = {
    "csv": encode_text,
    "tsv with NA": lambda frame: encode_text(frame, sep="\t", na_rep="NA"),
    "decimal commas": lambda frame: encode_text(frame, sep=";", decimal=","),
    "quoted names": lambda frame: encode_text(frame, quoting=csv.QUOTE_NONNUMERIC),
    "quoted cells": lambda frame: encode_text(frame, quoting=csv.QUOTE_ALL),
    "short header": lambda frame: encode_text(frame, sep="\t", index_label=False),
    "utf-16": lambda frame: encode_text(frame, "utf-16", sep="\t", lineterminator="\r\n"),
    "gzip": lambda frame: gzip.compress(encode_text(frame), 1),
    "bzip2": lambda frame: bz2.compress(encode_text(frame), 1),
    "xz": lambda frame: lzma.compress(encode_text(frame), preset=0),
    "zip": lambda frame: encode_zip({"a/x.csv": encode_text(frame), "__MACOSX/a/._x.csv": b"\0"}),
    "gct": encode_gct,
    "xlsx": encode_xlsx,
    "parquet": lambda frame: frame.to_parquet(),
    "feather": encode_feather,
    "h5ad": encode_h5ad,
    "rds matrix": lambda frame: gzip.compress(encode_rds(encode_matrix(frame)), 1),
    "rdata frame": lambda frame: gzip.compress(encode_rdata(x=encode_data_frame(frame)), 1),
}
