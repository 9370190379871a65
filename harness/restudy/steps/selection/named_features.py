"""Features selected by name, or at random. None of these steps reads a row."""

from collections.abc import Iterable, Set
from dataclasses import replace
from typing import ClassVar, Self

import numpy as np
from pydantic import Field

from restudy.core.feature_names import match_feature_names
from restudy.core.tags import StepTags
from restudy.errors import StepError, suggest_name
from restudy.results import LeakKind
from restudy.stats.arrays import Bools
from restudy.steps.base import GENE_INFO, Context, Learned, Samples, Selection, Selector


class DataIndependentSelector(Selector):
    """A selector whose fit receives only the feature names."""

    accepts_missing = True

    @property
    def learns(self) -> bool:
        return False

    def get_tags(self) -> StepTags:
        return replace(super().get_tags(), selects_by_name=not self.random)


class Genes(DataIndependentSelector):
    """Keeps a given list of genes. State with `chosen_on` which cohort the list came from."""

    name = "genes"

    symbols: tuple[str, ...] = Field(min_length=1)
    """The genes. Letter case, R's spelling (`HLA.A`) and a joined id (`ESR1|2099`) are ignored. Old
    symbols, Entrez ids and Ensembl ids are resolved if NCBI's gene table is available."""

    def references(self) -> Iterable[str]:
        return (GENE_INFO,)

    def fit(self, samples: Samples, context: Context) -> Selection:
        index_by_feature = {name: index for index, name in enumerate(samples.features)}
        matches = match_feature_names(self.symbols, index_by_feature)
        if GENE_INFO in context.references and len(matches) < len(self.symbols):
            aliases = context.references[GENE_INFO].match_names(self.symbols, [*index_by_feature])
            matches = {symbol: feature for symbol, feature in aliases.items() if feature} | matches
        if not matches:
            hint = suggest_name(self.symbols[0], index_by_feature)
            raise StepError(
                f"none of these genes is a feature, not even '{self.symbols[0]}'. {hint}"
            )
        features = dict.fromkeys(matches[symbol] for symbol in self.symbols if symbol in matches)
        ranking = np.array([index_by_feature[feature] for feature in features])
        absent = [symbol for symbol in self.symbols if symbol not in matches]
        note = f"{len(absent)} of {len(self.symbols)} genes are not measured: {', '.join(absent)}."
        report = Learned({"absent": absent}, notes=[note] if absent else [])
        return Selection(ranking, len(ranking), report)


class FeatureNameSelector(DataIndependentSelector):
    """A selector that matches features by full name, or by the GROUP of a name GROUP:FEATURE."""

    leak: ClassVar[LeakKind] = "preprocessing"

    names: tuple[str, ...] = ()
    """Features by their full names."""
    groups: tuple[str, ...] = ()
    """Groups of features, as the cohort's `table` names them."""

    def exclude_features(self, feature_names: Set[str]) -> Self:
        excluded_names = match_feature_names(self.names, feature_names)
        names = tuple(name for name in self.names if name not in excluded_names)
        return self.model_copy(update={"names": names})

    def _match_features(self, samples: Samples) -> Bools:
        groups = [name.partition(":")[0] if ":" in name else "" for name in samples.features]
        matches = match_feature_names(self.names, samples.features)
        names = dict.fromkeys(matches.get(name, name) for name in self.names)
        _validate_names(names, set(samples.features))
        _validate_names(self.groups, set(groups) - {""})
        pairs = zip(samples.features, groups, strict=True)
        return np.array([name in names or group in self.groups for name, group in pairs])


class KeepFeatures(FeatureNameSelector):
    """Keeps features, or groups of them, by name."""

    name = "keep_features"

    def fit(self, samples: Samples, context: Context) -> Selection:
        selected_indices = np.flatnonzero(self._match_features(samples))
        return Selection(selected_indices, len(selected_indices))


class DropFeatures(FeatureNameSelector):
    """Drops features, or groups of them, by name."""

    name = "drop_features"

    def fit(self, samples: Samples, context: Context) -> Selection:
        selected_indices = np.flatnonzero(~self._match_features(samples))
        return Selection(selected_indices, len(selected_indices))


class SharedFeatures(DataIndependentSelector):
    """Keeps the features that every external cohort has too.

    It is implied before a step that is fitted on the features of an external cohort.
    """

    name = "shared_features"
    leak: ClassVar[LeakKind] = "preprocessing"

    def fit(self, samples: Samples, context: Context) -> Selection:
        """Keep every feature: only the engine, which executes the step, knows other cohorts."""
        return Selection(np.arange(len(samples.features)), len(samples.features))


class RandomFeatures(DataIndependentSelector):
    """Keeps features drawn at random."""

    name = "random_features"

    k: int = Field(ge=0)
    """The number of features to keep."""

    @property
    def random(self) -> bool:
        return self.k > 0

    def fit(self, samples: Samples, context: Context) -> Selection:
        selected_count = min(self.k, len(samples.features))
        ranking = context.rng().choice(len(samples.features), selected_count, replace=False)
        return Selection(ranking, selected_count)


def _validate_names(names: Iterable[str], available_names: Set[str]) -> None:
    for name in names:
        if name not in available_names:
            raise StepError(f"there is no '{name}' here. {suggest_name(name, available_names)}")
