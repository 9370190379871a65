"""The models of tables and sums of published values, and their expansion into claims."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Annotated, Self

from pydantic import Field, model_validator

from restudy.errors import suggest_name
from restudy.frozen import FrozenModel
from restudy.spec.published_numbers import parse_number
from restudy.spec.published_results import parse_result
from restudy.spec.schema.claims import Claim, ClaimOptions, DigitCount, NonEmptyString


class TableCell(Claim):
    """A claim that a table generated, with its position in that table."""

    table_id: str
    row: str
    column: str


class ClaimTable(ClaimOptions):
    """A table as the paper prints it. Each cell becomes a claim named ID-ROW-COLUMN."""

    of: str = ""
    """The address of a cell, with the placeholders `{row}` and `{column}`."""
    stand_in: str = ""
    """The same for a stand-in analysis."""
    columns: Annotated[tuple[NonEmptyString, ...], Field(min_length=1)]
    """The values of `{column}`, from left to right."""
    rows: Annotated[dict[str, tuple[str | None, ...]], Field(min_length=1)]
    """Each value of `{row}`, with its cells. `-` is an empty cell; `0.60 ± 0.04` has an sd."""
    labels: dict[str, str] = Field(default_factory=dict)
    """The paper's heading for a row or column, to help a reader find the cell."""

    @model_validator(mode="after")
    def _validate_layout(self) -> Self:
        for row, cells in self.rows.items():
            if len(cells) != len(self.columns):
                raise ValueError(
                    f"Row '{row}' of '{self.id}' has {len(cells)} cells for {len(self.columns)} "
                    "columns. Write - for an empty cell, and quote a number that contains a comma."
                )
        for placeholder, count in (("{row}", len(self.rows)), ("{column}", len(self.columns))):
            if self.of and count > 1 and placeholder not in self.of:
                raise ValueError(
                    f"'of' in '{self.id}' needs {placeholder}, or cells have the same address."
                )
        headings = [*self.rows, *self.columns]
        for name in self.labels:
            if name not in headings:
                hint = suggest_name(name, headings)
                raise ValueError(f"'labels' names '{name}', which is no row or column. {hint}")
        self.build_claims()  # Validates each cell.
        return self

    def build_claims(self) -> list[Claim]:
        """Return one claim for each cell that is not empty, row by row."""
        return [
            self._build_cell_claim(row, column, cell)
            for row, cells in self.rows.items()
            for column, cell in zip(self.columns, cells, strict=True)
            if cell and cell not in ("-", "–", "—")
        ]

    def _build_cell_claim(self, row: str, column: str, cell: str) -> Claim:
        source = _join_sources(self.source, *(self.labels.get(key, key) for key in (row, column)))
        return TableCell(
            **self.dump_options() | {"id": _join_ids(self.id, row, column), "source": source},
            of=_fill_placeholders(self.of, row=row, column=column),
            stand_in=_fill_placeholders(self.stand_in, row=row, column=column),
            published=cell.strip(),
            table_id=self.id,
            row=row,
            column=column,
        )


class Sum(FrozenModel):
    """Counts that should add up to a total, each with the percentage printed beside it."""

    id: NonEmptyString
    """A name that is unique in the study. A number written here becomes the claim ID-PART."""
    source: str = ""
    """Where the paper prints it."""
    total: NonEmptyString
    """A count, or the id of the claim that contains it."""
    parts: Annotated[dict[str, NonEmptyString], Field(min_length=1)]
    """By label: a count (`208`), a count with its percentage (`208 (88.5%)`), or a claim's id."""
    complete: bool = True
    """False if the parts are only some of the total: they must then not exceed it."""
    of: str = ""
    """The address of a count written here, with the placeholder `{part}` for its label."""
    share_of: str = ""
    """The same for its percentage."""
    total_of: str = ""
    """The address of a total written here."""
    not_checked: str = ""
    """Why these numbers cannot be rerun. Those without an address are never rerun."""
    padding: DigitCount = 0
    """The number of trailing decimal zeros in the percentages that carry no precision."""

    @model_validator(mode="after")
    def _validate_parts(self) -> Self:
        for template in (self.of, self.share_of):
            if template and len(self.parts) > 1 and "{part}" not in template:
                raise ValueError(f"'{template}' needs {{part}}, or parts have the same address.")
        self.build_claims()  # Validates each number.
        return self

    @property
    def total_id(self) -> str:
        """The id of the claim that contains the total."""
        return _join_ids(self.id, "total") if parse_number(self.total) else self.total

    def get_part_claim_ids(self, label: str) -> tuple[str, str]:
        """Return the claim ids of a part's count and of its percentage; "" if it has none."""
        if not (result := parse_result(self.parts[label])):
            return self.parts[label], ""
        count_id = _join_ids(self.id, label)
        return count_id, f"{count_id}-percent" if result.percentage else ""

    def build_claims(self) -> list[Claim]:
        """Return a claim for each number that is written here, and not referenced by its id."""
        claims = []
        if parse_number(self.total):
            claims.append(self._build_claim(self.total_id, "total", self.total_of, self.total))
        for label, text in self.parts.items():
            if not (result := parse_result(text)):
                continue
            count_id, percentage_id = self.get_part_claim_ids(label)
            address = _fill_placeholders(self.of, part=label)
            claims.append(self._build_claim(count_id, label, address, result.estimate))
            if percentage_id:
                address = _fill_placeholders(self.share_of, part=label)
                claims.append(self._build_claim(percentage_id, label, address, result.percentage))
        return claims

    def _build_claim(self, claim_id: str, label: str, address: str, published: str) -> Claim:
        return Claim(
            id=claim_id,
            of=address,
            published=published,
            source=_join_sources(self.source, label),
            padding=self.padding,
            not_checked=self.not_checked or ("" if address else "Checked by arithmetic only."),
        )


def expand_claims(
    claims: Iterable[Claim], tables: Iterable[ClaimTable] = (), sums: Iterable[Sum] = ()
) -> tuple[Claim, ...]:
    """Return one claim per published value. Raise ValueError on a duplicate or unknown id."""
    sums = list(sums)
    groups: list[ClaimTable | Sum] = [*tables, *sums]
    estimates = [*claims, *(claim for group in groups for claim in group.build_claims())]
    expanded = tuple(claim for estimate in estimates for claim in estimate.expand_interval_claims())
    for claim_id, count in Counter(claim.id for claim in expanded).items():
        if count > 1:
            raise ValueError(f"{count} claims have the id '{claim_id}'. Give each a unique id.")
    claims_by_id = {claim.id: claim for claim in expanded}
    for published_sum in sums:
        _validate_sum_counts(published_sum, claims_by_id)
    return expanded


def _validate_sum_counts(published_sum: Sum, claims_by_id: Mapping[str, Claim]) -> None:
    count_ids = [published_sum.get_part_claim_ids(label)[0] for label in published_sum.parts]
    for claim_id in (published_sum.total_id, *count_ids):
        if claim_id not in claims_by_id:
            raise ValueError(
                f"Sum '{published_sum.id}' expects a count, a count with its percentage such as "
                f"208 (88.5%), or the id of a claim, got '{claim_id}'. "
                f"{suggest_name(claim_id, claims_by_id)}"
            )
        claim = claims_by_id[claim_id]
        number = claim.number
        if number is None or not number.is_integer or number.value < 0:
            raise ValueError(f"Sum '{published_sum.id}' adds counts, got {claim.published}.")


def _fill_placeholders(template: str, **values: str) -> str:
    # Not str.format: a spec is untrusted input, and format fields can read attributes.
    return re.sub(r"\{(\w+)\}", lambda match: values.get(match[1], match[0]), template)


def _join_ids(*names: str) -> str:
    return re.sub(r"[\s./]+", "-", "-".join(names))


def _join_sources(*sources: str) -> str:
    return ", ".join(filter(None, sources))
