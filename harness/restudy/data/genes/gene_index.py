"""Resolves gene identifiers with NCBI's gene_info table."""

import re
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from functools import cached_property

from restudy.core.feature_names import match_feature_names, parse_gene_name, to_r_spelling
from restudy.errors import DataError

ENSEMBL_ID_PATTERN = re.compile(r"ENS[A-Z]*G[A-Z]?\d+([._|]\S+)?")
"""An Ensembl gene id, with any version or symbol after it."""
HUMAN_TAXONOMY_ID = "9606"
MIN_NAMES_FOR_SPECIES = 20
_R_SPELLING_OF_ID = re.compile(r"X(?P<entrez_id>\d+)|(?P<symbol>.+)\.(?P<joined_id>\d+)")
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|sept|oct|nov|dec)"
_DATE = re.compile(
    rf"\d\d?[-. ]{_MONTH}(-\d+)?|{_MONTH}-\d\d|\d{{4}}-\d\d-\d\d.*|\d\d?[/.]\d\d?[/.]\d{{2,4}}",
    re.IGNORECASE,
)


def is_date_like(name: str) -> bool:
    """Return whether `name` resembles the date into which a spreadsheet converts MARCH1."""
    return _DATE.fullmatch(name) is not None


class GeneIndex:
    """Looks up symbols, synonyms, Entrez ids and Ensembl ids, also joined or in R's spelling.

    `text` is the content of gene_info. Case is ignored. An id takes precedence over a symbol,
    and an official symbol over a synonym.
    """

    def __init__(self, text: str) -> None:
        rows = [line.split("\t", 6)[:6] for line in text.split("\n") if line.strip()]
        self._rows = [row for row in rows if not row[0].startswith("#")]
        if not self._rows or any(len(row) < 6 or not row[1].isdigit() for row in self._rows):
            raise DataError(
                "gene_info should be NCBI's tab-separated table that starts with the columns "
                "tax_id, GeneID, Symbol, LocusTag, Synonyms and dbXrefs. Download it again."
            )
        self._symbol_by_id = {row[1]: row[2] for row in self._rows}
        self._id_by_symbol = {row[2].upper(): row[1] for row in reversed(self._rows)}

    @cached_property
    def _ids_by_alias(self) -> dict[str, list[str]]:
        ids_by_alias: dict[str, list[str]] = {}
        for _, entrez_id, _, _, synonyms, cross_references in self._rows:
            names = [] if synonyms == "-" else synonyms.upper().split("|")
            if "Ensembl:" in cross_references:
                names += [
                    reference.removeprefix("Ensembl:")
                    for reference in cross_references.split("|")
                    if reference.startswith("Ensembl:")
                ]
            for name in names:
                if entrez_id not in ids_by_alias.setdefault(name, []):
                    ids_by_alias[name].append(entrez_id)
        return ids_by_alias

    @cached_property
    def _ids_by_r_spelling(self) -> dict[str, list[str]]:
        """The genes of each name that R alters; official symbols take precedence."""
        ids_by_spelling: dict[str, list[str]] = {}
        official_ids = {symbol: [entrez_id] for symbol, entrez_id in self._id_by_symbol.items()}
        for ids_by_name in (self._ids_by_alias, official_ids):
            groups: dict[str, list[str]] = {}
            for name, entrez_ids in ids_by_name.items():
                if not (name.isalnum() and name[0].isalpha()):
                    groups.setdefault(to_r_spelling(name), []).extend(entrez_ids)
            ids_by_spelling |= {key: list(dict.fromkeys(ids)) for key, ids in groups.items()}
        return ids_by_spelling

    def _find_entrez_ids(self, name: str) -> list[str]:
        """Look up the Entrez id in `name`, else its Ensembl id, else its symbol."""
        symbol, entrez_id, ensembl_id = parse_gene_name(name)
        if entrez_id in self._symbol_by_id:
            return [entrez_id]
        ensembl_matches = self._ids_by_alias.get(ensembl_id, []) if ensembl_id else []
        if len(ensembl_matches) == 1 or not symbol:
            return ensembl_matches
        symbol = symbol.upper()
        if symbol in self._id_by_symbol:
            return [self._id_by_symbol[symbol]]
        return self._ids_by_alias.get(symbol) or self._find_ids_by_r_spelling(symbol)

    def _find_ids_by_r_spelling(self, name: str) -> list[str]:
        """Look up `HLA.A` as HLA-A, `X2099` as 2099 and `ESR1.2099` as ESR1|2099."""
        if "." not in name and not name.startswith("X"):
            return []
        if entrez_ids := self._ids_by_r_spelling.get(name.casefold()):
            return entrez_ids
        if (match := _R_SPELLING_OF_ID.fullmatch(name)) is None:
            return []
        if match["symbol"]:
            # R also numbers repeated names, as in ESR1.1, so the id must be that of the symbol.
            is_consistent = match["joined_id"] in self._find_entrez_ids(match["symbol"])
            return [match["joined_id"]] if is_consistent else []
        return [match["entrez_id"]] if match["entrez_id"] in self._symbol_by_id else []

    def is_other_species(self, names: Collection[str]) -> bool:
        """Return whether this index is human, and most `names` are capitalized as Esr1 is.

        Human synonyms do not apply to those: the mouse's Gpi1 is GPI, and the human GPI1 is PIGQ.
        """
        if self._rows[0][0] != HUMAN_TAXONOMY_ID or len(names) < MIN_NAMES_FOR_SPECIES:
            return False
        symbols = (parse_gene_name(name).symbol for name in names)
        capitalized_count = sum(symbol[:2].isalpha() and symbol[:2].istitle() for symbol in symbols)
        return capitalized_count > len(names) / 2

    def get_entrez_id(self, name: str) -> str | None:
        """Return the Entrez id, or None if `name` is unknown or a synonym of several genes."""
        candidates = self._find_entrez_ids(name)
        return candidates[0] if len(candidates) == 1 else None

    def get_official_symbol(self, name: str) -> str | None:
        """Return the current symbol, or None if `name` is unknown or ambiguous."""
        return self._symbol_by_id.get(self.get_entrez_id(name) or "")

    def find_similar_symbols(self, name: str) -> list[str]:
        """Return the genes that have the synonym `name`, or else up to three similar names."""
        if candidates := self._find_entrez_ids(name):
            return [self._symbol_by_id[entrez_id] for entrez_id in candidates]
        key = parse_gene_name(name).preferred_name.upper()
        # Comparing with all 200,000 names would take a second; a typo rarely affects both ends.
        candidate_names = [
            known_name
            for known_name in (*self._id_by_symbol, *self._ids_by_alias)
            if known_name.startswith(key[:2]) or known_name.endswith(key[-3:])
        ]
        return list(dict.fromkeys(get_close_matches(key, candidate_names, n=3, cutoff=0.75)))

    def match_names(
        self, requested_names: Iterable[str], available_names: Iterable[str]
    ) -> dict[str, str | None]:
        """Map each requested name to the available name of the same gene, or to None.

        `match_feature_names` takes precedence, then an available name that is an official symbol.
        """
        requested, available = list(requested_names), list(available_names)
        matches = match_feature_names(requested, available)
        name_by_id: dict[str | None, str] = {}
        needs_lookup = len(matches) < len(requested)
        if needs_lookup and not any(map(self.is_other_species, (requested, available))):
            for name in sorted(available, key=lambda name: name.upper() not in self._id_by_symbol):
                name_by_id.setdefault(self.get_entrez_id(name), name)
            name_by_id.pop(None, None)
        return {
            name: matches.get(name) or name_by_id.get(self.get_entrez_id(name))
            for name in requested
        }
