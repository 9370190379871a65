"""Gives an address to the cells of a table that has none, if its headings name metrics."""

import re
from collections.abc import Sequence

from restudy.core.metrics.registry import get_metrics
from restudy.spec.schema.claim_groups import TableCell
from restudy.spec.schema.claims import Claim


def assign_table_addresses(claims: Sequence[Claim]) -> list[Claim]:
    """Return `claims`, with the address `TABLE (HEADING).METRIC` for each such cell.

    A heading names a metric by its name or its label, in any letter case. The cell's other heading
    identifies the predictions that were scored.
    """
    metric_names = {
        _normalize_heading(text): metric.name
        for metric in get_metrics().values()
        for text in (metric.label, metric.name)
    }
    return [
        _assign_address(claim, metric_names) if isinstance(claim, TableCell) else claim
        for claim in claims
    ]


def _assign_address(cell: TableCell, metric_names: dict[str, str]) -> Claim:
    if cell.of or cell.number is None:
        return cell
    for heading, other_heading in ((cell.column, cell.row), (cell.row, cell.column)):
        if metric_name := metric_names.get(_normalize_heading(heading)):
            # A dot would separate the components of the address.
            set_name = f"{cell.table_id} ({other_heading})".replace(".", "\N{ONE DOT LEADER}")
            addressed = cell.model_copy(update={"of": f"{set_name}.{metric_name}"})
            return cell if _may_lack_percent_sign(addressed) else addressed
    return cell


def _may_lack_percent_sign(claim: Claim) -> bool:
    number, metric = claim.number, claim.metric
    return bool(number and metric and number.value > metric.value_range[1])


def _normalize_heading(heading: str) -> str:
    return re.sub(r"[\s_-]+", " ", heading.casefold())
