"""Parses and matches feature names without a gene table: case, R's spelling and joined ids."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import NamedTuple

_INVALID_IN_R = re.compile(r"[^\w.]")
_ENSEMBL = r"(?P<ensembl_id>ENS[A-Z]*G[A-Z]?\d+)(?:\.\d+(?:_\d+)?)?(?:_PAR_Y)?(?:_at)?"
_ENTREZ = r"(?P<entrez_id>\d+)"
_SYMBOL = r"(?P<symbol>[^\s|()]*[A-Z][^\s|()]*|[?-]?)"
_GENE_NAME_PATTERNS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        _ENSEMBL,
        _ENTREZ,
        rf"{_ENSEMBL}\s*[|_:;,.\s(-]+{_SYMBOL}\)?",
        rf"{_SYMBOL}(?<![_:;,.-])[|_:;,.\s(-]+{_ENSEMBL}\)?",
        rf"{_SYMBOL}(?:\s*\|\s*| \(){_ENTREZ}\)?",
        rf"{_ENTREZ}\s*\|\s*{_SYMBOL}",
    )
]
_MAX_PARSED_LENGTH = 100
_MAY_CONTAIN_ID = re.compile(r"ENS|[|(]|^\d+$", re.IGNORECASE)


class GeneName(NamedTuple):
    """The identifiers in one feature name; "" for those that it lacks."""

    symbol: str = ""
    """The whole name, if it contains no id."""
    entrez_id: str = ""
    ensembl_id: str = ""
    """In upper case, without version."""

    @property
    def preferred_name(self) -> str:
        """The symbol, or else an id."""
        return self.symbol or self.ensembl_id or self.entrez_id


@lru_cache(maxsize=2**17)
def parse_gene_name(name: str) -> GeneName:
    """Split a name such as `ESR1|2099`, `ESR1 (2099)` or `ENSG00000091831.7_ESR1`."""
    name = name.strip()
    if len(name) <= _MAX_PARSED_LENGTH and _MAY_CONTAIN_ID.search(name):
        for pattern in _GENE_NAME_PATTERNS:
            if match := pattern.fullmatch(name):
                symbol, entrez_id, ensembl_id = GeneName(**match.groupdict())
                symbol = "" if symbol in ("?", "-", "NA") else symbol
                return GeneName(symbol, entrez_id, ensembl_id.upper())
    return GeneName(name)


def to_r_spelling(name: str) -> str:
    """Return `name` in lower case, as `make.names` spells it: HLA-A is hla.a, 1_at is x1_at."""
    name = _INVALID_IN_R.sub(".", name.strip().casefold())
    return name if name[:1].isalpha() else f"x{name}"


def match_feature_names(
    requested_names: Iterable[str], available_names: Iterable[str]
) -> dict[str, str]:
    """Map each requested name that has a counterpart to that available name, one to one.

    Equal names match first. Of the rest, two match if they differ in case or one is R's spelling of
    the other; then if they contain the same Ensembl id, Entrez id or symbol, and no conflicting
    ids. A name with competitors is unmatched: `CD4.` matches neither of `CD4+` and `CD4-`.
    """
    requested, available = dict.fromkeys(requested_names), dict.fromkeys(available_names)
    matches = {name: name for name in requested if name in available}
    for get_identifier in _IDENTIFIER_GETTERS:
        if len(matches) in (len(requested), len(available)):
            break
        requested_by_key = _group_names(requested.keys() - matches.keys(), get_identifier)
        if not requested_by_key:
            continue
        available_by_key = _group_names(available.keys() - matches.values(), get_identifier)
        for key, names in sorted(requested_by_key.items()):
            candidates = available_by_key.get(key, [])
            if len(names) == len(candidates) == 1:
                spellings = {get_identifier(name).casefold() for name in (*names, *candidates)}
                is_same_spelling = len(spellings) == 1 or key in spellings
                if is_same_spelling and not _have_conflicting_ids(names[0], candidates[0]):
                    matches[names[0]] = candidates[0]
    return matches


_IDENTIFIER_GETTERS: tuple[Callable[[str], str], ...] = (
    str.strip,
    lambda name: parse_gene_name(name).ensembl_id,
    lambda name: parse_gene_name(name).entrez_id,
    lambda name: parse_gene_name(name).symbol,
)


def _group_names(
    names: Iterable[str], get_identifier: Callable[[str], str]
) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for name in names:
        if identifier := get_identifier(name):
            groups[to_r_spelling(identifier)].append(name)
    return groups


def _have_conflicting_ids(first_name: str, second_name: str) -> bool:
    id_pairs = zip(parse_gene_name(first_name)[1:], parse_gene_name(second_name)[1:], strict=True)
    return any(first and second and first != second for first, second in id_pairs)
