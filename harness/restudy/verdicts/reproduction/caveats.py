"""The kinds of caveat, and the effect of each on a match and on a miss."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from restudy.results import ClaimResult
from restudy.verdicts.consistency.contradictions import join_with_conjunction

type CaveatKind = Literal[
    "assumed",
    "absent_samples",
    "unmapped_names",
    "partial",
    "effort",
    "absent_features",
    "substituted",
    "empty_selection",
    "undefined",
    "spread",
]
MATCHES = ("reproduced", "compatible")


@dataclass(frozen=True)
class Caveat:
    """A reason why the comparison of a claim with its rerun is weaker than it appears."""

    kind: CaveatKind
    text: str


@dataclass(frozen=True)
class _CaveatEffect:
    label: str
    on_match: Literal["qualified", "inconclusive"]
    explains_miss: bool = True


_EFFECTS: dict[CaveatKind, _CaveatEffect] = {
    # The rerun may differ from the paper's analysis. What excuses a miss also qualifies a match.
    "assumed": _CaveatEffect("an assumed choice", "qualified"),
    "absent_samples": _CaveatEffect("a cohort with samples that have no values", "qualified"),
    "unmapped_names": _CaveatEffect("features that lack their gene symbols", "qualified"),
    # The rerun is the paper's analysis, on less than the paper had.
    "partial": _CaveatEffect("partial data", "qualified"),
    "effort": _CaveatEffect("reduced effort", "qualified"),
    "absent_features": _CaveatEffect("data that lack some of its features", "qualified"),
    # The rerun is known to be another analysis.
    "substituted": _CaveatEffect("a substitution", "inconclusive"),
    # These are results of the rerun, so they excuse no miss.
    "empty_selection": _CaveatEffect("a mostly empty selection", "inconclusive", False),
    "undefined": _CaveatEffect("a minority of seeds", "inconclusive", False),
    "spread": _CaveatEffect("a range that would hold most answers", "inconclusive", False),
}


def apply_caveats(result: ClaimResult, caveats: Sequence[Caveat]) -> None:
    """Record `caveats` in `result`, and qualify its verdict or make it inconclusive."""
    result.doubts = list(dict.fromkeys(caveat.text for caveat in caveats))
    kinds = dict.fromkeys(caveat.kind for caveat in caveats)
    is_match = result.verdict in MATCHES
    causes = [kind for kind in kinds if is_match or _EFFECTS[kind].explains_miss]
    result.inconclusive_causes += causes
    if not is_match:
        if causes:
            result.verdict = "inconclusive"
            result.reason += (
                f" The rerun rests on {_join_labels(causes)}, which may explain the gap."
            )
    elif causes := [kind for kind in kinds if _EFFECTS[kind].on_match == "inconclusive"]:
        result.verdict = "inconclusive"
        result.reason += f" The match rests on {_join_labels(causes)}, so it confirms nothing."
    elif causes := [kind for kind in kinds if _EFFECTS[kind].on_match == "qualified"]:
        result.qualified = True
        result.reason += f" The match rests on {_join_labels(causes)}."


def _join_labels(kinds: Iterable[CaveatKind]) -> str:
    return join_with_conjunction([_EFFECTS[kind].label for kind in kinds])
