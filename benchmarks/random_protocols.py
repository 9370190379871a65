"""Random protocols from the step registry, with tiny cohorts to run them on.

No step is named here: each is placed by its tags.
"""

import json
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from benchmarks.in_memory_audit import PLACEHOLDER_COHORT_SPEC
from benchmarks.planted_data import make_cohort, make_string_array
from benchmarks.random_settings import SettingsGenerator, choose_option
from restudy.spec.loader import parse_study
from restudy.steps.composite.base import CompositeStep
from restudy.steps.registry import get_step_types

FEATURES = [f"f{index}" for index in range(8)]
COLUMNS = ["batch", "site", "age", "time", "event", "column", "response", "responded", "outcome"]
"""`response` is the outcome's source column, and `responded` a recoding of it. A field prefers
the column with its own name, so `column` holds random class names."""
REFERENCE_TEXTS = {
    "gene_sets": "first\t\tf0\tf1\tf2\tf3\nsecond\t\tf3\tf4\tf5\tf6\tf7\n",
    "network": "".join(f"f{index}\tf{(index * 3 + 1) % 8}\n" for index in range(8)),
}
"""The content of a reference file of each kind, which is also its name."""


@cache
def make_tiny_cohort(name, scale, class_count, has_repeats, has_own_batches):
    """Return the cohort `own`, of 36 samples, or `other`, of 14.

    With `has_repeats`, 8 patients of `own` have two samples, and 2 of `other` are in `own` too.
    """
    sample_count = 36 if name == "own" else 14
    rng, rows = np.random.default_rng(sample_count), np.arange(sample_count)
    labels = rows % class_count
    values = 6 + rng.normal(size=(sample_count, len(FEATURES)))
    values[:, :4] += np.outer(labels, [1.2, -1.2, 1, -1])
    prefix = name if has_own_batches else ""
    columns = {
        "batch": [f"{prefix}batch{row // 6 % 2}" for row in rows],
        "site": [f"site{row // 6 % 3 + row % 7 % 2 * 3}" for row in rows],
        "age": map(str, rng.integers(30, 80, sample_count)),
        "time": map(str, rng.integers(1, 100, sample_count)),
        "event": map(str, rng.integers(2, size=sample_count)),
        "column": [f"class{label}" for label in rng.integers(class_count, size=sample_count)],
        "response": [f"class{label}" for label in labels],
        "responded": map(str, labels),
    }
    values = np.round(2**values) if scale == "counts" else values
    cohort = make_cohort(values, labels, name=name, scale=scale, columns=columns)
    patients = [f"{name}-{row}" for row in rows]
    if has_repeats:
        repeated = {row + 18: row for row in range(8)} if name == "own" else {0: 12, 1: 13}
        patients = [f"own-{repeated[row]}" if row in repeated else patients[row] for row in rows]
    target = replace(cohort.metadata.target, source_columns=("response",))
    metadata = replace(cohort.metadata, patients=make_string_array(patients), target=target)
    return replace(cohort, metadata=metadata)


@dataclass(frozen=True)
class RandomProtocol:
    """The steps of one analysis, as a spec has them, with its cohorts and claimed scores."""

    steps: list
    cohorts: list
    claimed_scores: list

    def build_study(self):
        """Return a study with the one analysis `main`. Raise SpecError if it is invalid."""
        training_name, *external = names = [cohort.metadata.name for cohort in self.cohorts]
        classes = self.cohorts[0].metadata.target.classes
        sides = {"positive": classes[1]} if len(classes) == 2 else {"classes": classes}
        cohort_spec = PLACEHOLDER_COHORT_SPEC | {"outcome": {"column": "response", **sides}}
        spec = {
            "id": "random",
            "paper": {"title": "Random"},
            "cohorts": dict.fromkeys(names, cohort_spec),
            "references": {kind: {"kind": kind, "file": kind} for kind in REFERENCE_TEXTS},
            "analyses": {
                "main": {"cohort": training_name, "external": external, "steps": self.steps}
            },
            "claims": [
                {
                    "id": f"claim-{index}",
                    "of": f"main.{score}",
                    "published": "0.9",
                    "source": "Text",
                }
                for index, score in enumerate(self.claimed_scores)
            ],
        }
        return parse_study(json.dumps(spec))


def _build_settings_generator(rng, columns=COLUMNS, partition_names=("train",)):
    names_by_kind = {
        "column": columns,
        "reference_file": list(REFERENCE_TEXTS),
        "feature": FEATURES,
        "scored_on": ["cv", "cv", "cv", "all", *partition_names],
        "together": [*["patient"] * 12, *["site"] * 3, choose_option(rng, columns)],
        "metric": ["auc", "brier", "accuracy"],
    }
    return SettingsGenerator(rng, names_by_kind)


@cache
def _get_slot(step_type):
    """Return where the step goes: `test`, `cv`, `model`, `calibrate`, `describe` or `prepare`."""
    tags = (
        _build_settings_generator(np.random.default_rng(0)).draw_settings(step_type)[1].get_tags()
    )
    if tags.role in ("calibrate", "describe"):
        return tags.role
    return tags.holdout or ("model" if tags.predicts else "prepare")


@cache
def _list_quick_steps(slot, scale, step_types):
    """Return the steps that may surround the required one. A slow step is only ever that one."""
    return [
        step_type
        for step_type in step_types
        if _get_slot(step_type) == slot
        and not (step_type.required_packages or step_type.once)
        and scale in (step_type.scales or [scale])
        and not getattr(step_type, "requires_search", False)
    ]


class _ProtocolGenerator:
    """Draws lists of steps, in order. `depth` limits how deeply composite steps nest."""

    def __init__(self, rng, scale, external_names):
        self.rng, self.scale = rng, scale
        self.leak_probability = choose_option(rng, (0, 0.1, 0.3))
        self.columns, self.partition_names = list(COLUMNS), ["train", *external_names]

    def choose_step_type(self, slot, depth=0):
        candidates = _list_quick_steps(slot, self.scale, tuple(get_step_types().values()))
        is_composite = depth > 0 and self.rng.random() < 0.15
        matches = [each for each in candidates if issubclass(each, CompositeStep) == is_composite]
        return choose_option(self.rng, matches or candidates)

    def draw_slot(self, slot, depth=0, is_searched=False):
        return self.draw_steps(self.choose_step_type(slot, depth), depth, is_searched)

    def draw_steps(self, step_type, depth, is_searched=False):
        """Return a step of `step_type`, after any step that it requires."""
        if getattr(step_type, "requires_search", False) and not is_searched:
            return self._draw_enclosing_search(step_type)
        generator = _build_settings_generator(self.rng, self.columns, self.partition_names)
        settings, step = generator.draw_settings(step_type)
        tags = step.get_tags()
        if is_searched and not isinstance(step, CompositeStep):
            other_settings, _ = generator.draw_settings(step_type)
            for key in [key for key in settings if key in other_settings][:1]:
                settings[key] = {"try": [settings[key], other_settings[key]]}
        if isinstance(step, CompositeStep):
            settings[step.branches_key] = self._draw_branches(step, depth - 1)
        if tags.accepts_fit_on and self.rng.random() < self.leak_probability:
            holdout = choose_option(self.rng, ["all", *self.partition_names])
            is_alone = not isinstance(step, CompositeStep) and self.rng.random() < 0.5
            settings["fit_on"] = [holdout] if is_alone else ["train", holdout]
        elif tags.role == "calibrate" and self.rng.random() < 0.5:
            settings["fit_on"] = "out_of_fold"
        if tags.holdout and depth:
            self.partition_names.append(tags.holdout)
        if tags.role == "annotate" and depth:
            self.columns += [step.name] * 4
        return [*(self.draw_slot("model") if tags.ranks_by_model else []), {step.name: settings}]

    def _draw_branches(self, step, depth):
        def draw_branch():
            steps = []
            if not step.branches_predict or self.rng.random() < 0.4:
                steps += self.draw_slot("prepare", 0, step.allows_search_spaces)
            if step.branches_predict:
                steps += self.draw_slot("model", depth, step.allows_search_spaces)
            return steps

        return draw_branch() if step.has_single_branch else {"a": draw_branch(), "b": draw_branch()}

    def _draw_enclosing_search(self, step_type):
        search_type = next(
            each
            for each in get_step_types().values()
            if getattr(each, "allows_search_spaces", False) and each.has_single_branch
        )
        (search,) = self.draw_steps(search_type, 1)
        search[search_type.name][search_type.branches_key][:0] = self.draw_steps(step_type, 1, True)
        return [search]


def generate_protocol(required_type, rng):
    """Return a RandomProtocol with a step of `required_type`. It may leak, or be invalid."""
    scales = [name for name in ("log2", "counts") if name in (required_type.scales or [name])]
    scale = scales[-1] if rng.random() < 0.15 else scales[0]
    has_external, has_repeats, has_own_batches, is_multiclass = rng.random(4) < (0.4, 0.3, 0.5, 0.1)
    cohorts = [
        make_tiny_cohort(name, scale, 2 + int(is_multiclass), has_repeats, has_own_batches)
        for name in ("own", "other")[: 1 + has_external]
    ]
    generator = _ProtocolGenerator(rng, scale, ["other"] * int(has_external))
    is_wrapped = getattr(required_type, "requires_search", False)
    required_slot = "model" if is_wrapped else _get_slot(required_type)
    slots = ["prepare"] * rng.integers(3) + ["model"] + ["calibrate"] * (rng.random() < 0.2)
    if required_slot == "describe" or rng.random() < 0.1:
        slots.insert(
            max(rng.integers(len(slots) + 1), len(slots) * (rng.random() < 0.7)), "describe"
        )
    if required_slot not in (*slots, "test", "cv"):
        slots.insert(0 if required_slot == "prepare" else len(slots), required_slot)
    holdouts = choose_option(rng, (["test"], ["test"], ["test"], ["cv"], ["test", "cv"], []))
    if required_slot in ("test", "cv") and required_slot not in holdouts:
        holdouts = [required_slot]
    last_index = slots.index("model") + (rng.random() < 0.1) if generator.leak_probability else 0
    indices = np.sort(rng.integers(last_index + 1, size=len(holdouts)))
    for index, holdout in reversed(list(zip(indices, holdouts, strict=True))):
        slots.insert(index, holdout)
    required_index = choose_option(rng, [i for i, s in enumerate(slots) if s == required_slot])
    steps = []
    for index, slot in enumerate(slots):
        step_type = (
            required_type if index == required_index else generator.choose_step_type(slot, 1)
        )
        steps += generator.draw_steps(step_type, depth=1 + (rng.random() < 0.2))
    claimed_scores = ["cv.auc"] * ("cv" in holdouts) + ["all.auc"] * (rng.random() < 0.1)
    return RandomProtocol(steps, cohorts, claimed_scores)
