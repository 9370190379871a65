"""Gene names matched across versions of their symbols."""

from collections.abc import Collection, Iterable

from restudy.core.feature_names import match_feature_names
from restudy.steps.base import GENE_INFO, Context


def match_gene_symbols(
    names: Iterable[str], available_symbols: Collection[str], context: Context
) -> dict[str, str]:
    """Map each of `available_symbols` that denotes one of the genes `names` to that name.

    A match by spelling takes precedence. Of several aliases, the alphabetically first does.
    """
    sorted_names = sorted(set(names))
    matches = match_feature_names(sorted_names, available_symbols)
    name_by_symbol = {symbol: name for name, symbol in matches.items()}
    if (gene_info := context.references.get(GENE_INFO)) is not None:
        unmatched = [name for name in sorted_names if name not in matches]
        for name, symbol in gene_info.match_names(unmatched, sorted(available_symbols)).items():
            if symbol is not None:
                name_by_symbol.setdefault(symbol, name)
    return name_by_symbol
