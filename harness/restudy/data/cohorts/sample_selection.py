"""Removes samples by a cohort's rules, and records how many each rule removed."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from restudy.data.cohorts.cohort import SampleMetadata
from restudy.data.cohorts.outcome_encoding import encode_outcome
from restudy.data.feature_matrix import SampleListing, format_examples
from restudy.data.tables.column_rules import evaluate_rule, format_rule
from restudy.data.tables.patient_ids import (
    get_global_id,
    is_generic_id,
    normalize_id,
    parse_barcode,
    parse_patient_id,
)
from restudy.data.tables.sample_columns import SampleColumns, to_text_array
from restudy.errors import SpecError
from restudy.results import FlowRow
from restudy.spec.schema.cohort_spec import CohortSpec, OutcomeSpec
from restudy.stats.arrays import Bools, Texts


class SampleSelection:
    """The samples that remain, in listing order. `columns` initially has those of all listings."""

    def __init__(
        self, spec: CohortSpec, listings: Sequence[SampleListing], columns: SampleColumns
    ) -> None:
        self._spec = spec
        self._listings = listings
        sample_counts = [len(listing.ids) for listing in listings]
        self._listing_indices = np.repeat(np.arange(len(listings)), sample_counts)
        self.columns = columns
        description = f"listed in {', '.join(listing.label for listing in listings)}"
        self.flow = [FlowRow(rule=description, removed=0, remaining=len(columns.ids))]

    def apply_rules(self, outcome: OutcomeSpec, excluded_cohorts: Sequence[SampleMetadata]) -> None:
        """Apply `keep`, `drop`, the outcome's requirements and the patient rules, in that order."""
        self._validate_columns_in_every_listing([*self._spec.keep, outcome.column])
        is_first = _mark_first_occurrences(self.columns.ids)
        if not is_first.all():
            self._select_rows("not listed already by an earlier series", is_first)
        for name, condition in self._spec.keep.items():
            rule = {name: condition}
            self._select_rows(format_rule(rule), evaluate_rule(self.columns, rule, "keep"))
        for rule in self._spec.drop:
            is_dropped = evaluate_rule(self.columns, rule, "drop")
            self._select_rows(f"not ({format_rule(rule)})", ~is_dropped)
        self._validate_codes_in_every_listing(outcome)
        is_remaining = np.ones(len(self.columns.ids), dtype=bool)
        for description, is_met in encode_outcome(self.columns, outcome).requirements.items():
            self._select_rows(description, is_met[is_remaining])
            is_remaining &= is_met
        for cohort in excluded_cohorts:
            self._remove_patients_of(cohort)
        self._remove_repeated_patients()

    def describe_empty_listings(self) -> list[str]:
        """Return a note for each listing of which no sample remains."""
        return [
            f"The rules leave no sample of {listing.label}. Check how it codes its values."
            for listing_index, listing in enumerate(self._listings)
            if listing_index not in self._listing_indices
        ]

    def identify_patients(self) -> tuple[Texts, list[str]]:
        """Return each sample's patient id, from the spec's rule or its barcode, and notes."""
        spec = self._spec
        patients, notes = np.empty(len(self.columns.ids), dtype=object), []
        for listing_index, listing in enumerate(self._listings):
            is_in_listing = self._listing_indices == listing_index
            columns = self.columns.take_rows(is_in_listing)
            series_rule = spec.geo[listing_index].patient if spec.geo else None
            patient_ids = list(map(parse_barcode, columns.ids))
            if rule := series_rule or spec.patient:
                cells = columns.get_column(rule.column, "patient")
                patient_ids = [
                    parse_patient_id(cell, rule) or participant
                    for cell, participant in zip(cells, patient_ids, strict=True)
                ]
                if missing_count := patient_ids.count(""):
                    notes.append(
                        f"{listing.label}: {missing_count} samples have no patient id in "
                        f"'{rule.column}'; each counts as its own patient."
                    )
            elif participants := set(patient_ids) - {""}:
                notes.append(
                    f"{listing.label}: the samples' barcodes name {len(participants)} patients."
                )
            patients[is_in_listing] = to_text_array(
                patient_id or listing.id_prefix + sample_id
                for patient_id, sample_id in zip(patient_ids, columns.ids, strict=True)
            )
        return patients, notes

    def _select_rows(self, description: str, mask: Bools) -> None:
        remaining_count = int(mask.sum())
        if not remaining_count:
            raise SpecError(
                f"no samples are left: none of the {len(mask)} that reach the rule "
                f"'{description}' passes it. Loosen that rule or those before it."
            )
        self.flow.append(
            FlowRow(
                rule=description, removed=len(mask) - remaining_count, remaining=remaining_count
            )
        )
        self.columns = self.columns.take_rows(mask)
        self._listing_indices = self._listing_indices[mask]

    def _remove_patients_of(self, cohort: SampleMetadata) -> None:
        """Remove the samples that have a patient id or a sample id of `cohort`.

        A generic sample id, such as 17, is ignored if both cohorts have patient ids instead.
        """
        patients, _ = self.identify_patients()
        uses_sample_ids = not any(map(get_global_id, patients)) or not any(
            map(get_global_id, cohort.patients)
        )

        def list_ids(patient: str, sample_id: str) -> set[str]:
            normalized_id = normalize_id(sample_id)
            is_usable = uses_sample_ids or not is_generic_id(normalized_id)
            return {patient, get_global_id(patient), normalized_id if is_usable else ""} - {""}

        excluded_ids = set().union(*map(list_ids, cohort.patients, cohort.ids, strict=True))
        is_new = [
            excluded_ids.isdisjoint(ids)
            for ids in map(list_ids, patients, self.columns.ids, strict=True)
        ]
        self._select_rows(f"not a patient of cohort {cohort.name}", np.array(is_new))

    def _remove_repeated_patients(self) -> None:
        patients, _ = self.identify_patients()
        if self._spec.repeated_patients == "first":
            self._select_rows("the first sample of its patient", _mark_first_occurrences(patients))
        elif self._spec.repeated_patients == "drop":
            sample_counts = Counter(patients)
            is_unique = np.array([sample_counts[patient] == 1 for patient in patients])
            self._select_rows("its patient's only sample", is_unique)

    def _validate_columns_in_every_listing(self, names: Iterable[str]) -> None:
        """Reject a series that would lose all its samples because it names a column differently."""
        if len(self._listings) < 2:
            return
        for name in names:
            for listing_index, listing in enumerate(self._listings):
                columns = self.columns.take_rows(self._listing_indices == listing_index)
                if not columns.get_distinct_values(name, "keep"):
                    raise SpecError(
                        f"{listing.label} has no values for '{name}', so it would lose every "
                        "sample. Use `rename`, or `drop` instead of `keep`. Its columns: "
                        f"{format_examples(listing.columns, 40)}."
                    )

    def _validate_codes_in_every_listing(self, outcome: OutcomeSpec) -> None:
        """Reject a series that would lose one class because it codes that class differently."""
        if len(self._listings) < 2 or not outcome.positive:
            return
        untimed_outcome = outcome.model_copy(update={"time": None, "horizon": None})
        labels = encode_outcome(self.columns, untimed_outcome).target.strata
        cells = self.columns.get_column(outcome.column, "outcome")
        for listing_index, listing in enumerate(self._listings):
            is_in_listing = self._listing_indices == listing_index
            listing_labels = set(labels[is_in_listing])
            if not outcome.negative and 1 not in listing_labels:
                unknown_codes = set(cells[is_in_listing]) - set(cells[~is_in_listing])
            else:
                unknown_codes = set(cells[is_in_listing & (labels < 0)])
            unknown_codes.discard("")
            if unknown_codes and not {0, 1} <= listing_labels:
                raise SpecError(
                    f"{listing.label} lacks one class, and has "
                    f"{format_examples(sorted(unknown_codes))} in '{outcome.column}'. "
                    "Use `recode`, or `drop` those samples."
                )


def _mark_first_occurrences(names: Texts) -> Bools:
    is_first = np.zeros(len(names), dtype=bool)
    is_first[np.unique(names, return_index=True)[1]] = True
    return is_first
