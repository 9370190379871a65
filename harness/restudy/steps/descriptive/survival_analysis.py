"""Time to an event, compared between groups of samples."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from statistics import NormalDist

import numpy as np
from pydantic import Field

from restudy.core.cell_values import find_unmatched_codes, get_spelling, match_codes
from restudy.core.tags import EFFECT_SIZE, STANDARD_STATISTICS, OutcomeStatistic, StepTags
from restudy.errors import StepError, suggest_name
from restudy.exhibits import Plot, PlotSeries
from restudy.results import Value
from restudy.stats.arrays import Bools, Floats, Texts
from restudy.steps.base import Context, Learned, NamedValues, Samples
from restudy.steps.columns import NameTuple, get_levels, parse_numeric_column
from restudy.steps.descriptive.grouping import GroupedDescriber
from restudy.steps.reporting import to_finite_or_none

Z_95 = NormalDist().inv_cdf(0.975)


class Survival(GroupedDescriber):
    """Compares groups by Kaplan-Meier curves, the log-rank test and a Cox model.

    Reports `n`, `events` and the log-rank `p`; for each group `count.LEVEL`, `events.LEVEL` and
    `event_share_at_end.LEVEL` (1 minus the end of its curve); and against the reference
    `hazard_ratio.LEVEL`, its 95% limits `hazard_ratio_low.LEVEL` and `hazard_ratio_high.LEVEL`, and
    Wald's `p.LEVEL`. Ties are handled by Efron's method. Patients that the outcome's `horizon`
    excludes are included, and divided at random between the partitions of a split.
    """

    name = "survival"

    time: str
    """The column with the time to the event, or to the end of follow-up."""
    event: str
    """The column that is 1 for an event and 0 for a censored time."""
    event_values: NameTuple = ()
    """The values of `event` that mean an event, if it is not coded as 1 and 0."""
    reference: str | None = None
    """The group that hazard ratios are relative to; by default the first in alphabetical order."""
    and_by: str | None = None
    """A second column that subdivides the groups, which are then named FIRST_SECOND."""
    levels: NameTuple = ()
    """Compare only these groups."""
    only: dict[str, NameTuple] = Field(default_factory=dict)
    """Keep only the samples that have one of these values in each of these columns."""

    def columns(self) -> Iterable[str]:
        return tuple(dict.fromkeys([self.time, self.event, *self._group_columns, *self.only]))

    def outcome_columns(self) -> Iterable[str]:
        return (self.time, self.event)

    def get_named_values(self) -> Iterable[NamedValues]:
        yield NamedValues("event_values", self.event, self.event_values, "censored", 1)
        yield from (NamedValues("only", *entry) for entry in self.only.items())
        if not (self.and_by or self.at_median):
            yield NamedValues("levels", self.by, self.levels)

    def get_tags(self) -> StepTags:
        return replace(super().get_tags(), reads_features=False, reads_censored_rows=True)

    def get_statistics(self) -> Mapping[str, OutcomeStatistic]:
        return {**STANDARD_STATISTICS, "event_share_at_end.*": EFFECT_SIZE}

    @property
    def _group_columns(self) -> list[str]:
        return [self.by, self.and_by] if self.and_by else [self.by]

    def describe(self, samples: Samples, context: Context) -> Learned:
        from restudy.stats.survival.estimators import (
            compute_log_rank_p_value,
            estimate_kaplan_meier,
            estimate_log_hazard_ratios,
        )

        times, has_event, groups = self._get_complete_cases(samples)
        levels = get_levels(groups, self.by)
        group_indices = np.array([levels.index(group) for group in groups], dtype=np.int64)
        values: dict[str, Value] = {
            "n": len(times),
            "events": int(has_event.sum()),
            "p": to_finite_or_none(compute_log_rank_p_value(times, has_event, group_indices)),
        }
        if not levels:
            return Learned(values, notes=["No selected sample has a time, an event and a group."])

        notes = []
        reference = get_spelling(self.reference or levels[0], levels)
        if reference in levels:
            log_ratios, standard_errors = estimate_log_hazard_ratios(
                times, has_event, group_indices, levels.index(reference)
            )
        else:
            log_ratios, standard_errors = np.full((2, len(levels)), np.nan)
            hint = suggest_name(reference, levels)
            notes.append(f"No sample is in the group '{reference}'. {hint}")
        curves = []
        for index, level in enumerate(levels):
            is_member = group_indices == index
            curve_times, survival = estimate_kaplan_meier(times[is_member], has_event[is_member])
            x, y = curve_times.round(3).tolist(), survival.round(3).tolist()
            name = f"{level} (n = {is_member.sum()})"
            curves.append(PlotSeries(name=name, x=x, y=y, style="steps"))
            values |= {
                f"count.{level}": int(is_member.sum()),
                f"events.{level}": int(has_event[is_member].sum()),
                f"event_share_at_end.{level}": float(1 - survival[-1]),
            }
            if level != reference:
                values |= _get_hazard_ratio_values(level, log_ratios[index], standard_errors[index])
        return Learned(values, [self._build_plot(curves)], notes)

    def _build_plot(self, curves: list[PlotSeries]) -> Plot:
        filters = "".join(f", {name} {' or '.join(values)}" for name, values in self.only.items())
        return Plot(
            title=f"Kaplan-Meier curves by {' and '.join(self._group_columns)}{filters}",
            x_label=self.time,
            y_label="event-free fraction",
            y_range=(0, 1),
            series=curves,
        )

    def _get_complete_cases(self, samples: Samples) -> tuple[Floats, Bools, Texts]:
        """Return time, event and group of the samples that have all three and pass the filters."""
        times, statuses = parse_numeric_column(samples, self.time), self._parse_statuses(samples)
        groups = self.assign_groups(samples)
        if (times < 0).any():
            raise StepError(
                f"times cannot be negative, and '{self.time}' contains {np.nanmin(times):g}. "
                "Recode such values as missing."
            )
        is_included = np.isfinite(times) & np.isfinite(statuses) & (groups != "")
        if self.and_by:
            is_included &= samples.columns[self.and_by] != ""
            groups = groups + "_" + samples.columns[self.and_by]
        if self.levels:
            is_included &= match_codes(groups, self.levels)
        for column_name, allowed_values in self.only.items():
            is_included &= match_codes(samples.columns[column_name], allowed_values)
        return times[is_included], statuses[is_included] == 1, groups[is_included]

    def _parse_statuses(self, samples: Samples) -> Floats:
        """Return 1 for an event, 0 for a censored time and NaN for a missing value."""
        texts = samples.columns[self.event]
        if self.event_values:
            return np.where(texts == "", np.nan, match_codes(texts, self.event_values))
        if invalid_texts := find_unmatched_codes(set(texts), ["", "0", "1"]):
            raise StepError(
                f"'{self.event}' must be 1 or 0, and contains '{min(invalid_texts)}'. "
                "List the values that mean an event in `event_values`."
            )
        return parse_numeric_column(samples, self.event)


def _get_hazard_ratio_values(
    level: str, log_ratio: float, standard_error: float
) -> dict[str, Value]:
    statistics = {
        "hazard_ratio": math.exp(log_ratio),
        "hazard_ratio_low": math.exp(log_ratio - Z_95 * standard_error),
        "hazard_ratio_high": math.exp(log_ratio + Z_95 * standard_error),
        "p": math.erfc(abs(log_ratio / standard_error) / math.sqrt(2)),
    }
    return {f"{key}.{level}": to_finite_or_none(number) for key, number in statistics.items()}
