"""The most connected genes in an interaction network."""

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import chain

from pydantic import Field

from restudy.exhibits import BarChart
from restudy.results import Value
from restudy.steps.base import GENE_INFO, Context, Describer, Learned, Samples
from restudy.steps.descriptive.gene_symbols import match_gene_symbols


class Hubs(Describer):
    """Finds the current features with the most edges to each other in a network.

    Reports the hubs as `features`, their `degree.GENE`, and the numbers of `edges` and of connected
    `nodes`. A tie goes to the first in alphabetical order.
    """

    name = "hubs"

    network: str
    """The reference that lists pairs of gene symbols."""
    top: int = Field(10, ge=1, le=1000)
    """The number of hubs to report."""

    @property
    def learns(self) -> bool:
        return False

    @property
    def uses_labels(self) -> bool:
        return False

    def references(self) -> Iterable[str]:
        return (self.network, GENE_INFO)

    def get_reference_kinds(self) -> Mapping[str, str]:
        return {self.network: "network"}

    def describe(self, samples: Samples, context: Context) -> Learned:
        pairs = context.references[self.network]
        symbols = set(chain.from_iterable(pairs))
        feature_by_symbol = match_gene_symbols(samples.features, symbols, context)
        edges = {
            frozenset((feature_by_symbol[first], feature_by_symbol[second]))
            for first, second in pairs
            if first in feature_by_symbol and second in feature_by_symbol and first != second
        }
        degrees = Counter(chain.from_iterable(edges))
        hubs = sorted(degrees, key=lambda gene: (-degrees[gene], gene))[: self.top]
        values: dict[str, Value] = {"features": hubs, "edges": len(edges), "nodes": len(degrees)}
        values |= {f"degree.{gene}": degrees[gene] for gene in hubs}
        chart = BarChart(
            title=f"Hubs in {self.network}",
            label="edges to other current features",
            bars={gene: degrees[gene] for gene in hubs},
        )
        return Learned(values, [chart] if hubs else [])
