"""Checks that the symbols in published gene lists exist."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Protocol

from restudy.results import Contradiction
from restudy.spec.schema.claims import Claim
from restudy.verdicts.consistency.contradictions import build_contradiction, join_with_conjunction
from restudy.verdicts.consistency.coverage import CoverageRecorder

_MAX_SIMILARITY_SEARCHES = 10
"""A similarity search is slow, so only the first unknown symbols get suggestions."""
_MAX_SUGGESTIONS = 3


class GeneSymbolResolver(Protocol):
    """The lookups that verdicts need from a gene table."""

    def get_official_symbol(self, name: str, /) -> str | None:
        """Return the official symbol for a symbol or synonym, or None if it is unknown."""

    def find_similar_symbols(self, name: str, /) -> Sequence[str]:
        """Return the symbols that are spelt like `name`, most similar first."""


def check_gene_symbols(
    claims: Sequence[Claim], genes: GeneSymbolResolver | None, recorder: CoverageRecorder
) -> Iterator[Contradiction]:
    """Yield one slip for each unknown symbol, which cites every list that contains it."""
    gene_lists = [c for c in claims if c.names == "genes" and not isinstance(c.published, str)]
    if genes is None:
        recorder.mark_skipped(gene_lists, "NCBI's gene table is not available.")
        return
    recorder.mark_checked(gene_lists)
    claims_by_unknown_symbol: dict[str, list[Claim]] = defaultdict(list)
    for claim in gene_lists:
        for symbol in claim.published:
            if genes.get_official_symbol(symbol) is None:
                claims_by_unknown_symbol[symbol].append(claim)
    for index, (symbol, list_claims) in enumerate(claims_by_unknown_symbol.items()):
        first_claim = list_claims[0]
        source = first_claim.source or first_claim.id
        message = f"{symbol} ({source}) is no known gene symbol or synonym."
        if index < _MAX_SIMILARITY_SEARCHES and (similar := genes.find_similar_symbols(symbol)):
            message += f" Nearest: {join_with_conjunction(similar[:_MAX_SUGGESTIONS], 'or')}."
        if correction := first_claim.read_as.get(symbol):
            explanation = f"It is read here as a misprint of {correction}."
        else:
            explanation = "It may be a misprint, or a name that the gene table lacks."
        slip = build_contradiction("gene_symbol", list_claims, message, "slip", explanation)
        yield slip.model_copy(update={"published": [symbol]})
