"""Generated files in GEO's layouts, and a loopback server that mocks NCBI, with fault injection.

`GeoDirectory(root)` writes a directory for `--data` or for `serve_geo_directory(root)`.
Values have the shape (features, samples), as in the files.
"""

import gzip
import io
import os
import threading
import time
from contextlib import contextmanager
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace
from unittest import mock
from urllib.parse import parse_qs, unquote, urlsplit

import numpy as np
import pyarrow as pa
import pyarrow.csv

CAPTCHA = b"<!DOCTYPE html>\n<html><body>Checking your browser</body></html>"


def make_accessions(count, first=1001):
    return [f"GSM{first + i}" for i in range(count)]


def _format_rows(labels, values, delimiter="\t", missing="null", trailing_cells=None):
    """Return table lines of a label, numbers and an optional trailing cell."""
    values = np.asarray(values, dtype=float)
    table = pa.table({str(j): pa.array(c, from_pandas=True) for j, c in enumerate(values.T)})
    text = io.BytesIO()
    pyarrow.csv.write_csv(
        table, text, pyarrow.csv.WriteOptions(include_header=False, delimiter=delimiter)
    )
    lines = text.getvalue().decode().split("\n")
    if np.isnan(values).any():
        lines = [delimiter.join(c or missing for c in line.split(delimiter)) for line in lines]
    suffixes = (
        [f"{delimiter}{cell}" for cell in trailing_cells] if trailing_cells else [""] * len(labels)
    )
    cells = zip(labels, lines, suffixes, strict=False)
    return "".join(f"{label}{delimiter}{line}{suffix}\n" for label, line, suffix in cells)


def _format_characteristics(characteristics):
    """Accept a dict, or a list of raw cells. None omits the key, as GEO does."""
    if isinstance(characteristics, dict):
        return [f"{key}: {value}" for key, value in characteristics.items() if value is not None]
    return list(characteristics)


def _format_quoted_line(key, cells):
    return "\t".join([key, *(f'"{cell}"' for cell in cells)]) + "\n"


def format_series_matrix(
    series,
    samples,
    probes=(),
    values=None,
    platform="GPL96",
    titles=None,
    descriptions=None,
    supplements=(),
):
    """`samples` maps each accession to its characteristics. With no probes the table is empty."""
    ids, count = list(samples), len(samples)
    cells = [_format_characteristics(characteristics) for characteristics in samples.values()]
    url = f"ftp://ftp.ncbi.nlm.nih.gov/{_get_accession_directory(series)}/suppl"
    lines = [
        _format_quoted_line("!Series_title", [f"Generated {series}"]),
        _format_quoted_line("!Series_geo_accession", [series]),
        *(
            _format_quoted_line("!Series_supplementary_file", [f"{url}/{name}"])
            for name in supplements
        ),
        _format_quoted_line("!Series_platform_id", [platform]),
        "\n",
        _format_quoted_line("!Sample_title", titles or [f"tumour {sample}" for sample in ids]),
        _format_quoted_line("!Sample_geo_accession", ids),
        _format_quoted_line("!Sample_source_name_ch1", ["biopsy"] * count),
        *(
            _format_quoted_line(
                "!Sample_characteristics_ch1", [c[i] if i < len(c) else "" for c in cells]
            )
            for i in range(max(map(len, cells)))
        ),
        _format_quoted_line("!Sample_description", descriptions) if descriptions else "",
        _format_quoted_line("!Sample_platform_id", [platform] * count),
        _format_quoted_line("!Sample_data_row_count", [len(probes)] * count),
        "!series_matrix_table_begin\n",
        _format_quoted_line('"ID_REF"', ids),
        _format_rows([f'"{probe}"' for probe in probes], values) if len(probes) else "",
        "!series_matrix_table_end\n",
    ]
    return "".join(lines)


def format_platform_record(platform, probes):
    """`probes` maps each probe to its symbols and Entrez ids, as in ("A /// B", "1 /// 2")."""
    return (
        f"^PLATFORM = {platform}\n!Platform_geo_accession = {platform}\n"
        f"!Platform_data_row_count = {len(probes)}\n#ID = Probe set\n!platform_table_begin\n"
        "ID\tGB_ACC\tGene Title\tGene Symbol\tENTREZ_GENE_ID\tRefSeq Transcript ID\n"
        + "".join(f'{p}\tU1\t5" end\t{s}\t{e}\t\n' for p, (s, e) in probes.items())
        + "!platform_table_end\n"
    )


def make_array_design(symbols, count, entrez=None):
    """Probes for `format_platform_record`: some for each symbol, a few shared or without a gene."""
    entrez = entrez or range(1, len(symbols) + 1)
    genes = [(symbol, str(number)) for symbol, number in zip(symbols, entrez, strict=True)]
    probes = {}
    for i in range(count):
        gene, next_gene = genes[i % len(genes)], genes[(i + 1) % len(genes)]
        if i >= len(genes) and i % 10 == 0:
            gene = ("", "")
        elif i >= len(genes) and i % 10 == 1:
            gene = tuple(f"{a} /// {b}" for a, b in zip(gene, next_gene, strict=True))
        probes[f"{200000 + i}_at"] = gene
    return probes


def format_family_soft(series, samples, probes, values, platform="GPL96"):
    """Return a family SOFT file. `probes` is as for `format_platform_record`."""
    text = f"^DATABASE = GeoMiame\n^SERIES = {series}\n!Series_geo_accession = {series}\n"
    text += "".join(f"!Series_sample_id = {sample}\n" for sample in samples)
    text += format_platform_record(platform, probes)
    for j, (sample, characteristics) in enumerate(samples.items()):
        text += f"^SAMPLE = {sample}\n!Sample_title = tumour {sample}\n"
        text += f"!Sample_geo_accession = {sample}\n!Sample_platform_id = {platform}\n"
        text += "".join(
            f"!Sample_characteristics_ch1 = {c}\n" for c in _format_characteristics(characteristics)
        )
        text += "#ID_REF = \n#VALUE = signal\n!sample_table_begin\nID_REF\tVALUE\n"
        text += _format_rows(list(probes), np.asarray(values)[:, [j]]) + "!sample_table_end\n"
    return text


def format_value_table(leading_columns, samples, values, delimiter="\t", trailing_column=None):
    """`leading_columns` and `trailing_column` map the names of annotation columns to cells."""
    header = delimiter.join([*leading_columns, *samples, *(trailing_column or ())]) + "\n"
    labels = [delimiter.join(map(str, row)) for row in zip(*leading_columns.values(), strict=True)]
    trailing_cells = list(*trailing_column.values()) if trailing_column else None
    return header + _format_rows(labels, values, delimiter, "NA", trailing_cells)


def format_gene_info(genes):
    """Each gene is (Entrez id, symbol, synonyms, Ensembl id)."""
    return "#tax_id\tGeneID\tSymbol\tLocusTag\tSynonyms\tdbXrefs\tchromosome\n" + "".join(
        f"9606\t{entrez}\t{symbol}\t-\t{'|'.join(synonyms) or '-'}\tMIM:1|Ensembl:{ensembl}\t1\n"
        for entrez, symbol, synonyms, ensembl in genes
    )


def _get_accession_directory(accession):
    kind = "series" if accession.startswith("GSE") else "platforms"
    return f"geo/{kind}/{accession[:3]}{accession[3:][:-3]}nnn/{accession}"


def _get_counts_path(series):
    return f"{_get_accession_directory(series)}/suppl/{series}_raw_counts_GRCh38.p13_NCBI.tsv.gz"


class GeoDirectory:
    """Each method writes one file under NCBI's own path, and returns that path."""

    def __init__(self, root):
        self.root = Path(root)

    def write_file(self, name, content):
        data = content.encode() if isinstance(content, str) else content
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(gzip.compress(data, 1, mtime=0) if name.endswith(".gz") else data)
        return path

    def write_matrix(self, series, content, platform=None):
        stem = f"{series}-{platform}" if platform else series
        return self.write_file(
            f"{_get_accession_directory(series)}/matrix/{stem}_series_matrix.txt.gz", content
        )

    def write_series(self, series, samples, probes=(), values=None, split=False, **options):
        """With `split`, the file is one of several, named by its platform."""
        text = format_series_matrix(series, samples, probes, values, **options)
        return self.write_matrix(series, text, options["platform"] if split else None)

    def write_soft(self, series, content):
        return self.write_file(
            f"{_get_accession_directory(series)}/soft/{series}_family.soft.gz", content
        )

    def write_platform(self, platform, probes):
        name = f"{_get_accession_directory(platform)}/{platform}.txt.gz"
        return self.write_file(name, format_platform_record(platform, probes))

    def write_ncbi_counts(self, series, entrez, samples, counts):
        return self.write_file(
            _get_counts_path(series), format_value_table({"GeneID": entrez}, samples, counts)
        )

    def write_supplement(self, series, name, content):
        return self.write_file(f"{_get_accession_directory(series)}/suppl/{name}", content)

    def write_gene_info(self, genes):
        name = "gene/DATA/GENE_INFO/Mammalia/Homo_sapiens.gene_info.gz"
        return self.write_file(name, format_gene_info(genes))


class _GeoRequestHandler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_GET(self):
        self.server.requests.append(self.path)
        fault = self.server.faults.pop(0) if self.server.faults else None
        body = self._read_content()
        if isinstance(fault, int) or body is None:
            return self._send_body(fault or 404, b"", {"Retry-After": "7"} if fault == 429 else {})
        if fault == "redirect":
            return self._send_body(302, b"", {"Location": self.path})
        if fault == "no_length":
            return self._send_body(200, body, {"Content-Length": "unknown"})
        if fault == "invalid_retry_after":
            return self._send_body(503, b"", {"Retry-After": "soon"})
        if fault == "retry_after_date":
            date = formatdate(time.time() + 30, usegmt=True)
            return self._send_body(503, b"", {"Retry-After": date})
        if fault == "captcha":
            return self._send_body(200, CAPTCHA)
        if fault == "cut":
            return self._send_body(200, body[: len(body) // 2], {"Content-Length": len(body)})
        if fault == "truncated":
            return self._send_body(200, body[: len(body) // 2])
        if fault == "gzip_header":
            return self._send_body(200, body, {"Content-Encoding": "gzip"})
        if fault == "gzip_again":
            return self._send_body(200, gzip.compress(body), {"Content-Encoding": "gzip"})
        return self._send_body(200, body)

    def _read_content(self):
        url = urlsplit(self.path)
        accession = parse_qs(url.query).get("acc", [""])[0]
        name = {
            "/geo/query/acc.cgi": f"{_get_accession_directory(accession)}/{accession}.txt.gz",
            "/geo/download/": _get_counts_path(accession),
        }.get(url.path, unquote(url.path).lstrip("/"))
        path = self.server.root / name
        if path.is_dir():
            links = "".join(f'<a href="{p.name}">{p.name}</a>\n' for p in path.iterdir())
            return f"<html>{links}</html>".encode()
        if not path.is_file():
            return None
        data = path.read_bytes()
        return gzip.decompress(data) if url.path.endswith("acc.cgi") else data

    def _send_body(self, status, body, headers=None):
        self.send_response(status)
        for key, value in ({"Content-Length": len(body)} | (headers or {})).items():
            self.send_header(key, str(value))
        self.end_headers()
        self.wfile.write(body)


@contextmanager
def serve_geo_directory(root):
    """Mock NCBI on a loopback port, for this process and its children.

    The server has `url`; `requests`, the requested paths; `waits`, the seconds that retries would
    have slept; and `faults`, which the next requests get in order: a status, "captcha", "cut",
    "truncated", "gzip_header", "gzip_again", "redirect", "no_length", "invalid_retry_after",
    "retry_after_date" or None.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), _GeoRequestHandler) as server:
        server.root, server.url = Path(root), f"http://127.0.0.1:{server.server_port}"
        server.requests, server.faults, server.waits = [], [], []
        thread = threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True)
        thread.start()
        clock = SimpleNamespace(sleep=server.waits.append, time=time.time)
        environment = {"RESTUDY_NCBI_URL": server.url, "no_proxy": "127.0.0.1"}
        try:
            with (
                mock.patch.dict(os.environ, environment),
                mock.patch("urllib3.util.retry.time", clock),
            ):
                yield server
        finally:
            server.shutdown()
            thread.join()
