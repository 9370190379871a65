"""Lists where a rerun differs from the paper, or relies on a choice that the paper leaves open."""

from collections.abc import Iterator, Mapping

from restudy.results import Departure
from restudy.runner.rerun import Rerun
from restudy.spec.study import Study
from restudy.steps.protocol import Choice, walk_nodes


def collect_departures(study: Study, reruns: Mapping[str, Rerun]) -> list[Departure]:
    """Return each distinct departure once, in the spec's order, with the analyses it affects."""
    departures: dict[tuple[str, ...], Departure] = {}
    for departure, analysis_names in _generate_departures(study, reruns):
        key = (departure.where, departure.basis, departure.what, departure.why)
        merged = departures.setdefault(key, departure)
        merged.analyses = list(dict.fromkeys([*merged.analyses, *analysis_names]))
    return list(departures.values())


def _generate_departures(
    study: Study, reruns: Mapping[str, Rerun]
) -> Iterator[tuple[Departure, list[str]]]:
    for cohort_name, choices in study.cohort_choices.items():
        analysis_names = [a.name for a in study.analyses.values() if cohort_name in a.cohorts]
        for choice in choices:
            yield _convert_choice(choice, f"cohort {cohort_name}"), analysis_names
    for name, analysis in study.analyses.items():
        for choice in analysis.choices:
            yield _convert_choice(choice, "analysis"), [name]
        for node in walk_nodes(analysis.steps):
            for choice in node.choices:
                yield _convert_choice(choice, node.id), [name]
        if name in reruns:
            for departure in _generate_rerun_departures(reruns[name]):
                yield departure, [name]


def _convert_choice(choice: Choice, location: str) -> Departure:
    return Departure(where=location, basis=choice.basis, what=choice.description, why=choice.why)


def _generate_rerun_departures(rerun: Rerun) -> Iterator[Departure]:
    """Yield the departures that apply only to an analysis that ran."""
    for node in walk_nodes(rerun.analysis.steps):
        if node.step.departure:
            yield Departure(where=node.step.name, basis="implementation", what=node.step.departure)
    for reduction in rerun.budget_reductions:
        yield Departure(
            where=reduction.step_id.rpartition("/")[2],
            basis="effort",
            what=(
                f"{reduction.setting}: {reduction.reduced_value} in place of "
                f"{reduction.published_value}"
            ),
            why="The default effort; --effort paper runs them all.",
        )
