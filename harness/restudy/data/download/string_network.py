"""Converts STRING's links between protein ids to edges between gene symbols."""

import gzip
import re
from collections.abc import Iterator
from pathlib import Path

from restudy.cache.atomic import write_atomically
from restudy.data.download.file_locator import FileLocator, LocatedFile
from restudy.data.file_content import iterate_chunks, read_text
from restudy.errors import DataError
from restudy.spec.schema.file_specs import ReferenceSpec

STRING_LINKS_PATTERN = re.compile(r"protein(?:\.physical)?\.links(?:\.detailed|\.full)?(?=\.v\d)")


def locate_string_network(spec: ReferenceSpec, url: str, locator: FileLocator) -> LocatedFile:
    """Find `spec.file`, or build it from the links at `url` and STRING's `protein.info` file."""

    def locate_source(source_url: str) -> Path:
        name = source_url.rpartition("/")[2]
        return locator.locate_spec_file((name,), source_url, spec).path

    def build_network(target: Path) -> None:
        names_path = locate_source(STRING_LINKS_PATTERN.sub("protein.info", url))
        _write_network(locate_source(url), names_path, spec.min_score, target)

    # The threshold is part of the recorded origin, so that changing it builds another file.
    origin_url = f"{url}#min_score={spec.min_score}"
    return locator.locate_spec_file((spec.file,), origin_url, spec, build_network)


def _write_network(links_path: Path, names_path: Path, min_score: int, target: Path) -> None:
    rows = (line.split("\t", 2) for line in read_text(names_path).splitlines()[1:])
    symbol_by_id = {row[0]: row[1] for row in rows if len(row) > 1}
    try:
        edges = {
            "\t".join(sorted((symbol_by_id[first], symbol_by_id[second])))
            for first, second in _iterate_links(links_path, min_score)
        }
    except KeyError as error:
        raise DataError(
            f"{names_path} has no name for the protein {error} of {links_path.name}. "
            "Use both files from one release of STRING."
        ) from error
    content = "\n".join(["gene1\tgene2", *sorted(edges), ""]).encode()
    with write_atomically(target) as temporary_path:
        is_compressed = target.suffix == ".gz"
        temporary_path.write_bytes(gzip.compress(content, mtime=0) if is_compressed else content)


def _iterate_links(path: Path, min_score: int) -> Iterator[tuple[str, str]]:
    """Yield the pairs of protein ids whose last column, the combined score, reaches `min_score`."""
    for chunk in iterate_chunks(path):
        for line in chunk.decode("latin_1").splitlines():
            proteins, _, score = line.rpartition(" ")
            if score.isdecimal() and " " in proteins:
                if int(score) >= min_score:
                    first, second, *_ = proteins.split(" ", 2)
                    yield first, second
            elif line and score != "combined_score":
                raise DataError(
                    f"{path}: expected two protein ids and a score; got '{line[:60]}'. "
                    "Download it again."
                )
