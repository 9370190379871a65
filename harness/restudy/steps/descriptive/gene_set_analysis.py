"""Tests of gene sets: over-representation, and enrichment in a ranking."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import chain
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from restudy.core.cell_values import get_spelling, match_codes
from restudy.core.tags import OutcomeStatistic, StepTags
from restudy.core.target import BINARY_TARGETS
from restudy.errors import StepError, suggest_name
from restudy.exhibits import TableData
from restudy.results import Value
from restudy.stats.arrays import Floats
from restudy.stats.group_moments import compute_group_moments
from restudy.stats.inference.feature_scores import round_mantissas
from restudy.steps.base import GENE_INFO, Context, Learned, Samples
from restudy.steps.columns import HIGH_GROUP, NameTuple, get_levels
from restudy.steps.descriptive.gene_symbols import match_gene_symbols
from restudy.steps.descriptive.grouping import GroupedDescriber
from restudy.steps.reporting import (
    TableRow,
    get_missing_value_notes,
    round_for_table,
    to_finite_or_none,
)

MAX_TABLE_TERM_COUNT = 15
MAX_TABLE_GENE_COUNT = 8
MAX_REPORTED_GENE_COUNT = 50
ACCESSION_PATTERN = re.compile(r" (\(GO:\d+\)|R-[A-Z]{3}-\d+)$")

type TermKey = tuple[str, str]
"""The name of a gene-set library, and a term in it."""


class _GeneSetTest(GroupedDescriber):
    gene_sets: NameTuple = Field(min_length=1)
    """The references (GMT files) to test. Each is adjusted for multiple tests separately."""
    terms: dict[str, str] = Field(default_factory=dict)
    """Labels for the terms that claims read. Case and a trailing accession are ignored; write
    `REFERENCE/TERM` for a term that is in two references."""
    fdr: float = Field(0.05, gt=0, le=1)
    """A term is significant below this false discovery rate."""
    level: str | None = None
    """The group of `by` in which "up" genes are higher; by default the positive class or `high`."""
    reference: str | None = None
    """The group that `level` is compared with; by default all others."""

    def references(self) -> Iterable[str]:
        return (*self.gene_sets, GENE_INFO)

    def get_reference_kinds(self) -> Mapping[str, str]:
        return dict.fromkeys(self.gene_sets, "gene_sets")

    def get_tags(self) -> StepTags:
        tags = super().get_tags()
        needs_positive_class = self.learns and not self.level and not self.at_median
        return replace(tags, targets=BINARY_TARGETS) if needs_positive_class else tags

    def _resolve_terms(self, context: Context) -> dict[str, TermKey]:
        """Return the term that each label of `terms` denotes."""
        if not self.terms:
            return {}
        keys_by_spelling: dict[str, set[TermKey]] = {}
        for library in self.gene_sets:
            for term in context.references[library]:
                for name in (term, ACCESSION_PATTERN.sub("", term)):
                    for spelling in (name, f"{library}/{name}"):
                        keys_by_spelling.setdefault(spelling.lower(), set()).add((library, term))
        key_by_label = {}
        for label, text in self.terms.items():
            matches = sorted(keys_by_spelling.get(text.lower(), ()))
            if not matches:
                terms = [term for library in self.gene_sets for term in context.references[library]]
                raise StepError(f"no gene set is named '{text}'. {suggest_name(text, terms)}")
            if len(matches) > 1:
                choices = " or ".join(f"'{library}/{term}'" for library, term in matches)
                raise StepError(f"several gene sets are named '{text}'. Write {choices}.")
            key_by_label[label] = matches[0]
        return key_by_label

    def _resolve_level(self, levels: list[str], classes: tuple[str, ...]) -> str:
        if self.level:
            return get_spelling(self.level, levels)
        if self.at_median:
            return HIGH_GROUP
        if len(classes) != 2 or not set(levels) <= set(classes):
            raise StepError(
                f"it is ambiguous which group of '{self.by}' counts as up. "
                f"Set `level` to one of: {', '.join(levels)}."
            )
        return classes[1]

    def _compute_mean_differences(self, samples: Samples) -> tuple[Floats, list[str]]:
        """Return each feature's mean in `level` minus that in `reference` (or NaN), and notes."""
        groups = self.assign_groups(samples)
        levels = get_levels(groups, self.by)
        level = self._resolve_level(levels, samples.classes)
        is_level = groups == level
        is_reference = ~is_level & (
            match_codes(groups, [self.reference]) if self.reference else groups != ""
        )
        if not (is_level.any() and is_reference.any()):
            note = (
                f"'{level}' cannot be compared with '{self.reference or 'the others'}': "
                f"the groups of '{self.by}' are: {', '.join(levels) or 'none'}."
            )
            return np.full(len(samples.features), np.nan), [note]
        group_indices = np.select([is_reference, is_level], [0, 1], 2)
        with np.errstate(invalid="ignore"):
            means = compute_group_moments(samples.values, group_indices).means
            differences = round_mantissas(means[1]) - round_mantissas(means[0])
        return differences, get_missing_value_notes(int((~np.isfinite(differences)).sum()))


@dataclass(frozen=True)
class _TermOverlap:
    genes: list[str]
    set_size: int
    statistics: dict[str, float]

    def format_cells(self) -> TableRow:
        ellipsis = ", ..." if len(self.genes) > MAX_TABLE_GENE_COUNT else ""
        return [
            f"{len(self.genes)}/{self.set_size}",
            *map(round_for_table, self.statistics.values()),
            ", ".join(self.genes[:MAX_TABLE_GENE_COUNT]) + ellipsis,
        ]


class Enrichment(_GeneSetTest):
    """Tests which gene sets contain more of the genes than expected by chance, as Enrichr does.

    Reports the number of `genes`; the `significant` terms and their `count`; `enriched_genes`,
    which are in any of them; `enriched_terms.GENE` for the 50 genes in most of them; and for each
    label in `terms`, `p.TERM`, `fdr.TERM`, `odds_ratio.TERM`, `combined_score.TERM` and
    `genes.TERM`.
    """

    name = "enrichment"

    genes: NameTuple = ()
    """The genes to test; by default the current features."""
    direction: Literal["both", "up", "down"] = "both"
    """Test only the genes whose mean is higher, or lower, in `level`."""
    background: int = Field(20_000, ge=2, le=10_000_000)
    """The number of genes that could have been listed."""

    @property
    def learns(self) -> bool:
        return self.direction != "both"

    @property
    def uses_labels(self) -> bool:
        return self.learns

    def columns(self) -> Iterable[str]:
        return super().columns() if self.learns else ()

    def get_statistics(self) -> Mapping[str, OutcomeStatistic]:
        """Its p-values test a list of genes, and not their association with the outcome."""
        return {}

    def describe(self, samples: Samples, context: Context) -> Learned:
        key_by_label = self._resolve_terms(context)
        genes, notes = self._get_query_genes(samples, context)
        overlaps = {
            (library, term): overlap
            for library in self.gene_sets
            for term, overlap in self._test_library(library, genes, context).items()
        }
        ranking = sorted(
            (key for key, overlap in overlaps.items() if overlap.genes),
            key=lambda key: (overlaps[key].statistics["p"], key),
        )
        significant = [key for key in ranking if overlaps[key].statistics["fdr"] < self.fdr]
        term_counts = Counter(gene for key in significant for gene in overlaps[key].genes)
        ranked_genes = sorted(genes, key=lambda gene: (-term_counts[gene], gene))

        values: dict[str, Value] = {
            "genes": len(genes),
            "count": len(significant),
            "significant": [term for _, term in significant],
            "enriched_genes": ranked_genes[: len(term_counts)],
        }
        for gene in ranked_genes[:MAX_REPORTED_GENE_COUNT]:
            values[f"enriched_terms.{gene}"] = term_counts[gene]
        for label, key in key_by_label.items():
            values[f"genes.{label}"] = overlaps[key].genes
            for name, number in overlaps[key].statistics.items():
                values[f"{name}.{label}"] = number if genes else None
        title_suffix = f" ({self.direction} genes)" if self.learns else ""
        table = TableData(
            title=f"Over-represented gene sets{title_suffix}",
            header=["reference", "term", "overlap", "p", "FDR", "odds ratio", "score", "genes"],
            rows=[[*key, *overlaps[key].format_cells()] for key in ranking[:MAX_TABLE_TERM_COUNT]],
        )
        return Learned(values, [table] if ranking else [], notes)

    def _get_query_genes(self, samples: Samples, context: Context) -> tuple[set[str], list[str]]:
        """Return the genes to test, and notes."""
        if not self.learns:
            return set(self.genes or samples.features), []
        differences, notes = self._compute_mean_differences(samples)
        has_direction = differences > 0 if self.direction == "up" else differences < 0
        genes = set(samples.features[has_direction])
        if self.genes:
            name_by_feature = match_gene_symbols(self.genes, set(samples.features), context)
            genes = {name for feature, name in name_by_feature.items() if feature in genes}
        return genes, notes

    def _test_library(
        self, library: str, genes: set[str], context: Context
    ) -> dict[str, _TermOverlap]:
        from restudy.stats.inference.enrichment import compute_over_representation

        gene_sets = {term: set(members) for term, members in context.references[library].items()}
        name_by_symbol = match_gene_symbols(genes, set(chain(*gene_sets.values())), context)
        overlaps = [
            sorted(name_by_symbol[symbol] for symbol in members & name_by_symbol.keys())
            for members in gene_sets.values()
        ]
        overlap_sizes = np.array([len(overlap) for overlap in overlaps], dtype=np.int64)
        set_sizes = np.array([len(members) for members in gene_sets.values()], dtype=np.int64)
        union_size = len(genes) + (set_sizes - overlap_sizes).max(initial=0)
        if union_size > self.background:
            raise StepError(
                f"the {len(genes)} genes and a set of '{library}' total {union_size} genes, more "
                f"than the background of {self.background}. Select genes first, or raise "
                "`background`."
            )
        results = compute_over_representation(overlap_sizes, set_sizes, len(genes), self.background)
        return {
            term: _TermOverlap(
                genes=overlaps[index],
                set_size=int(set_sizes[index]),
                statistics={name: float(numbers[index]) for name, numbers in results.items()},
            )
            for index, term in enumerate(gene_sets)
        }


class Gsea(_GeneSetTest):
    """Tests which gene sets concentrate at either end of the genes, ranked by difference in means.

    On a log scale that is the log fold change. Reports the significant terms as `up` and `down`,
    and `es.TERM`, `nes.TERM`, `p.TERM` and `fdr.TERM` for each label in `terms`, or else for every
    term that was tested.
    """

    name = "gsea"
    once = True
    effort_floors: ClassVar[Mapping[str, int]] = {"permutations": 200}
    departure = (
        "gseapy's prerank takes its false discovery rate from the permuted scores, as the Broad "
        "Institute's GSEA does; clusterProfiler adjusts p-values by Benjamini-Hochberg."
    )

    permutations: int = Field(1000, ge=10, le=100_000)
    """The number of permutations of the genes."""
    min_size: int = Field(15, ge=1)
    """Exclude sets with fewer genes among the features."""
    max_size: int = Field(500, ge=1)
    """Exclude sets with more genes among the features."""

    @property
    def random(self) -> bool:
        return True

    def describe(self, samples: Samples, context: Context) -> Learned:
        key_by_label = self._resolve_terms(context)
        differences, notes = self._compute_mean_differences(samples)
        order = np.argsort(-differences, kind="stable")
        order = order[np.isfinite(differences[order])]
        scores = differences[order]
        rank_by_gene = {gene: rank for rank, gene in enumerate(samples.features[order])}
        results = {
            (library, term): result
            for library in self.gene_sets
            for term, result in self._test_library(library, scores, rank_by_gene, context).items()
        }
        ranking = sorted(
            (key for key, result in results.items() if np.isfinite(result["nes"])),
            key=lambda key: (-abs(results[key]["nes"]), key),
        )
        significant = [key for key in ranking if results[key]["fdr"] < self.fdr]
        values: dict[str, Value] = {"up": None, "down": None}
        if results:
            values["up"] = [key[1] for key in significant if results[key]["nes"] > 0]
            values["down"] = [key[1] for key in significant if results[key]["nes"] < 0]
        else:
            notes.append(f"No set has {self.min_size} to {self.max_size} of the ranked genes.")
        # Reversed, so that a term that two libraries share is reported from the first.
        for label, key in (key_by_label or {key[1]: key for key in reversed(results)}).items():
            for name in ("es", "nes", "p", "fdr"):
                value = to_finite_or_none(results[key][name]) if key in results else None
                values[f"{name}.{label}"] = value
        table = TableData(
            title=f"Gene sets enriched by {self.by}",
            header=["reference", "term", "NES", "p", "FDR"],
            rows=[
                [*key, *(round_for_table(results[key][name]) for name in ("nes", "p", "fdr"))]
                for key in ranking[:MAX_TABLE_TERM_COUNT]
            ],
        )
        return Learned(values, [table] if ranking else [], notes)

    def _test_library(
        self, library: str, scores: Floats, rank_by_gene: Mapping[str, int], context: Context
    ) -> dict[str, dict[str, float]]:
        """Return the statistics of each testable term. `scores` are in decreasing order."""
        from restudy.stats.inference.enrichment import run_preranked_gsea

        gene_sets = context.references[library]
        matches = match_gene_symbols(rank_by_gene, set(chain(*gene_sets.values())), context)
        max_size = min(self.max_size, len(scores) - 1)
        ranks_by_term = {}
        for term, members in gene_sets.items():
            ranks = sorted({rank_by_gene[matches[gene]] for gene in members if gene in matches})
            if self.min_size <= len(ranks) <= max_size and scores[ranks].any():
                ranks_by_term[term] = ranks
        if not ranks_by_term:
            return {}
        seed = int(context.rng().integers(2**31))
        return run_preranked_gsea(scores, ranks_by_term, self.permutations, seed)
