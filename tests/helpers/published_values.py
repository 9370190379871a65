"""Studies without data, for tests of the consistency checks."""

import json
from dataclasses import replace
from decimal import ROUND_DOWN, ROUND_HALF_EVEN, ROUND_HALF_UP, Decimal
from functools import cache

from hypothesis import strategies as st

from restudy.spec.loader import parse_study
from restudy.spec.schema.claim_groups import expand_claims
from restudy.spec.schema.claims import Claim
from restudy.verdicts.consistency.checks import check_published_values

COHORT_COUNTS = {"cohorts.c.samples": 200, "cohorts.c.outcome.yes": 50, "cohorts.c.outcome.no": 150}
BINARY_OUTCOME = {"positive": "yes"}
ROUNDING_MODES = [ROUND_DOWN, ROUND_HALF_EVEN, ROUND_HALF_UP]
parse_cached_study = cache(parse_study)


def build_study(steps=(), outcome=BINARY_OUTCOME, model="knn"):
    """Return a study whose analysis `m` has the cohort `c` and the external cohort `e`."""
    cohort = {"private": "Not needed.", "subgroups": {"young": {"age": "young"}}}
    if outcome is not None:
        cohort["outcome"] = {"column": "response", **outcome}
    spec = {
        "id": "small",
        "paper": {"title": "Small"},
        "cohorts": {"c": cohort, "e": cohort},
        "analyses": {"m": {"cohort": "c", "external": "e", "steps": [*steps, model]}},
    }
    return parse_cached_study(json.dumps(spec))


def check_values(
    values=(), steps=(), outcome=BINARY_OUTCOME, claims=(), tables=(), sums=(), genes=None
):
    """Run the consistency checks. `values` maps addresses, which are also claim ids, to numbers."""
    value_claims = [Claim(id=of, of=of, published=str(value)) for of, value in dict(values).items()]
    expanded = expand_claims([*value_claims, *claims], tables, sums)
    study = replace(build_study(steps, outcome), claims=expanded, sums=tuple(sums))
    return check_published_values(study, genes)


def build_scores(partition="test", **values):
    return {f"m.{partition}.{name}": value for name, value in values.items()}


def list_severities(contradictions):
    return [(item.check, item.severity) for item in contradictions]


def format_decimal(value, decimal_count, rounding, is_percentage=False):
    scaled = value * (100 if is_percentage else 1)
    return f"{scaled.quantize(Decimal(10) ** -decimal_count, rounding):f}" + "%" * is_percentage


def draw_published_text(draw, numerator, denominator):
    is_percentage = draw(st.booleans())
    decimal_count = draw(st.integers(0 if is_percentage else 1, 6))
    rounding = draw(st.sampled_from(ROUNDING_MODES))
    return format_decimal(Decimal(numerator) / denominator, decimal_count, rounding, is_percentage)
