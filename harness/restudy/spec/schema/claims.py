"""The model of one published value."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from restudy.core.metrics.base import Metric
from restudy.core.metrics.registry import get_metrics
from restudy.core.reference import INTERVAL_STATISTICS
from restudy.errors import suggest_name
from restudy.frozen import FrozenModel
from restudy.spec.published_numbers import PublishedNumber, is_undefined, parse_number
from restudy.spec.published_results import FRACTION_PATTERN, PublishedResult, parse_result

_PROPORTION_PATTERN = re.compile(
    r"cohorts\.[^.]+\.((?!count\.)[^.]+\.)?(prevalence$|share\.)|([^.]+\.){2}\w*share"
)
_NUMERIC_ADDRESS_PATTERN = re.compile(r"cohorts\.|([^.]+\.){2}(p|fdr|hazard_ratio)(\.|$)")
_HAZARD_RATIO_PATTERN = re.compile(r"([^.]+\.[^.]+\.hazard_ratio)(\..+)")
_COHORT_MEAN_PATTERN = re.compile(r"(cohorts(?:\.[^.]+){1,2}?\.)mean(\..+)")
_IMPLAUSIBLE_FACTOR = 2
"""A score of this multiple of its metric's limit is an error in the spec, and not in the paper."""

NonEmptyString = Annotated[str, Field(min_length=1)]
RunCount = Annotated[int, Field(ge=2, le=100_000)]
DigitCount = Annotated[int, Field(ge=0, le=12)]


class ClaimOptions(FrozenModel):
    """The keys that a claim and a table of claims have in common."""

    id: NonEmptyString
    """A name that is unique in the study."""
    source: str = ""
    """Where the paper prints it, such as `Table 2` or `Section 3.1`."""
    not_checked: str = ""
    """Why it cannot be rerun. The consistency checks still read it."""
    mean_of: RunCount | None = None
    """It is the mean of this many runs of the entire analysis. The default is one run."""
    best_of: RunCount | None = None
    """It is the best of this many runs of the entire analysis."""
    padding: DigitCount = 0
    """The number of trailing decimal zeros that carry no precision: 1 reads `70.50%` as `70.5%`."""
    decimals: DigitCount = 0
    """Scores have at least this many decimals, with trailing zeros omitted: 2 reads `0.8` as
    `0.80`."""
    tolerance: Annotated[float, Field(ge=0)] | None = None
    """Replaces the default: a distance on the metric's scale (0.05 is five percentage points of
    accuracy), or for a list the fraction of its names that may differ."""
    tolerance_reason: str = ""
    """Why the default is unsuitable. Required with `tolerance`, and shown in the report."""

    @model_validator(mode="after")
    def _validate_options(self) -> Self:
        if self.mean_of and self.best_of:
            raise ValueError("Give 'mean_of' or 'best_of', not both.")
        if self.tolerance is not None and not self.tolerance_reason.strip():
            raise ValueError("A 'tolerance' needs a 'tolerance_reason', which the report shows.")
        if self.tolerance is None and self.tolerance_reason:
            raise ValueError("Got a 'tolerance_reason' but no 'tolerance'. Give both or neither.")
        return self

    def dump_options(self) -> dict[str, Any]:
        """Return the values of these common keys, for a derived claim to inherit."""
        return self.model_dump(include=set(ClaimOptions.model_fields))


class Claim(ClaimOptions):
    """One published result."""

    of: str = ""
    """The address of the same quantity in the rerun, such as `main.test.auc`."""
    published: NonEmptyString | Annotated[tuple[NonEmptyString, ...], Field(min_length=1)]
    """Exactly as printed: a number (`0.70`, `80.7%`, `P<0.001`), a text, or a list of names. A
    number may have its interval, sd, percentage or fraction: `0.97 (95% CI 0.92-1.00)`."""
    stand_in: str = ""
    """The address of the same quantity in a stand-in analysis. It never gives a verdict."""
    interval: tuple[str, str] | None = None
    """The printed confidence interval. Each end becomes a claim, at `.low` and `.high`."""
    sd: str = ""
    """The printed standard deviation. It becomes a claim, at `.sd`."""
    fraction: str = ""
    """The numerator and denominator printed beside a proportion, such as `79/112`."""
    names: Literal["genes", "other"] = "genes"
    """What a list contains. Only gene symbols are looked up."""
    among: bool = False
    """The list is a subset of what `of` gives, so further members in the rerun are ignored."""
    read_as: dict[str, str] = Field(default_factory=dict)
    """Evident corrections of misprinted names in the list: `{PRINTED: INTENDED}`."""

    @property
    def number(self) -> PublishedNumber | None:
        """The parsed `published`, or None for a text or a list."""
        if not isinstance(self.published, str):
            return None
        return parse_number(self.published, self.padding, self._get_min_decimals())

    @property
    def statistic(self) -> str:
        """The address's suffix if that is one of `INTERVAL_STATISTICS`, and otherwise empty."""
        prefix, _, suffix = self.of.rpartition(".")
        return suffix if prefix and suffix in INTERVAL_STATISTICS else ""

    @property
    def quantity_name(self) -> str:
        """The last name in the address before any `statistic`, such as `auc` or `p`."""
        return self.of.split(".")[-2 if self.statistic else -1]

    @property
    def metric(self) -> Metric | None:
        """The registered metric named `quantity_name`, if there is one."""
        return get_metrics().get(self.quantity_name)

    @property
    def fraction_counts(self) -> tuple[int, int] | None:
        """The numerator and denominator of `fraction`, or None if it has none."""
        match = FRACTION_PATTERN.fullmatch(self.fraction.strip())
        return (int(match[1]), int(match[2])) if match else None

    def expand_interval_claims(self) -> list[Claim]:
        """Return this claim, then one for each end of its `interval` and one for its `sd`."""
        texts = (*(self.interval or ("", "")), self.sd)
        return [self] + [
            Claim(
                **self.dump_options() | {"id": f"{self.id}-{statistic}"},
                of=self.of and _get_statistic_address(self.of, statistic),
                published=text,
            )
            for statistic, text in zip(INTERVAL_STATISTICS, texts, strict=True)
            if text
        ]

    def validate_numeric(self) -> None:
        """Raise ValueError if `published` is a text that is neither a number nor undefined."""
        text = self.published
        if isinstance(text, str) and self.number is None and not is_undefined(text):
            raise ValueError(
                f"Expected a number in the claim '{self.id}', since {self.of} is one, got "
                f"'{text}'. Write it like 0.70, 80.7%, >0.05, 1.3e-12, 40 (50%) or "
                "0.97 (95% CI 0.92-1.00), with one claim for each result."
            )

    def _get_min_decimals(self) -> int:
        metric = self.metric
        if metric is None or metric.is_count:
            return 0
        low, high = metric.value_range
        # On a range this narrow, a score of 1 means 1.00 and not any value from 0.5 upwards.
        if self.published in ("-1", "0", "1") and -1 <= low <= int(self.published) <= high <= 2:
            return max(self.decimals, 2)
        return self.decimals

    @model_validator(mode="before")
    @classmethod
    def _split_published_result(cls, data: Any) -> Any:
        """Move the numbers that are printed beside the estimate to their own keys."""
        if not isinstance(data, dict) or not isinstance(text := data.get("published"), str):
            return data
        result = parse_result(text)
        settings = _assign_result(result, str(data.get("of", ""))) if result else {}
        for key in settings.keys() - {"published"}:
            if data.get(key):
                raise ValueError(f"'{text}' already gives the '{key}'. Remove that key.")
        return {**data, **settings}

    @model_validator(mode="after")
    def _validate_published_values(self) -> Self:
        if not self.of and not self.not_checked:
            raise ValueError(
                f"Claim '{self.id}' needs 'of', the address of its quantity (such as "
                "main.test.auc), or 'not_checked' with the reason why it cannot be rerun."
            )
        interval_texts = [*(self.interval or ()), *filter(None, [self.sd])]
        self._validate_accompanying_numbers(interval_texts)
        if (metric := self.metric) and metric.is_performance:
            for text in (self.published, *interval_texts):
                self._validate_score(metric, text)
        elif (_NUMERIC_ADDRESS_PATTERN.match(self.of)) and not self.not_checked:
            self.validate_numeric()
        self._validate_list_options()
        return self

    def _validate_accompanying_numbers(self, interval_texts: list[str]) -> None:
        number = self.number
        if self.fraction and not self.fraction_counts:
            raise ValueError(f"Expected a 'fraction' such as 79/112, got '{self.fraction}'.")
        if number is None and (interval_texts or self.fraction):
            raise ValueError(f"'interval', 'sd' and 'fraction' need a number in '{self.id}'.")
        for text in interval_texts:
            if parse_number(text, self.padding) is None:
                raise ValueError(f"Expected a number in 'interval' or 'sd', got '{text}'.")

    def _validate_score(self, metric: Metric, text: str | tuple[str, ...]) -> None:
        if isinstance(text, str) and is_undefined(text):
            return
        number = parse_number(text) if isinstance(text, str) else None
        if number is None:
            raise ValueError(
                f"Expected one number for {metric.name} in '{self.id}', such as 0.70, 80.7% or "
                f"0.97 (95% CI 0.92-1.00), got '{text}'. Give each result its own claim."
            )
        low, high = (_IMPLAUSIBLE_FACTOR * limit for limit in metric.value_range)
        if not number.is_percentage and (number.value >= high > 0 or number.value <= low < 0):
            raise ValueError(
                f"{metric.name} {describe_value_range(metric)}, but '{self.id}' has {text}. "
                f"If that is a percentage, write {text}%."
            )

    def _validate_list_options(self) -> None:
        names = () if isinstance(self.published, str) else self.published
        for name in self.read_as:
            if name not in names:
                hint = suggest_name(name, names)
                raise ValueError(f"'read_as' names '{name}', which is not in the list. {hint}")
        if names and self.tolerance is not None and self.tolerance >= 1:
            raise ValueError(
                f"A list's 'tolerance' is the fraction of names that may differ. Expected less "
                f"than 1, got {self.tolerance:g}."
            )


def _assign_result(result: PublishedResult, address: str) -> dict[str, Any]:
    """Return the keys of a claim at `address` for `result`; none if its meaning is ambiguous."""
    metric = get_metrics().get(address.rpartition(".")[2])
    settings: dict[str, Any] = {"published": result.estimate}
    is_proportion = not metric.is_count if metric else _PROPORTION_PATTERN.match(address)
    if result.percentage and (is_proportion or (result.fraction and not address)):
        settings |= {"published": result.percentage, "fraction": result.fraction}
    if result.ends and result.ends_label != "range":
        if result.ends_label or metric or _HAZARD_RATIO_PATTERN.fullmatch(address):
            settings["interval"] = result.ends
        elif "median" not in address.split("."):  # Beside a median, they are a range or quartiles.
            return {}
    return {key: value for key, value in (settings | {"sd": result.sd}).items() if value}


def _get_statistic_address(address: str, statistic: str) -> str:
    """Return the address of one of `INTERVAL_STATISTICS` of the value at `address`."""
    if statistic == "sd" and (match := _COHORT_MEAN_PATTERN.fullmatch(address)):
        return f"{match[1]}sd{match[2]}"
    if statistic != "sd" and (match := _HAZARD_RATIO_PATTERN.fullmatch(address)):
        return f"{match[1]}_{statistic}{match[2]}"
    return f"{address}.{statistic}"


def describe_value_range(metric: Metric) -> str:
    """Return the metric's range as a verb phrase, such as "lies between 0 and 1"."""
    low, high = metric.value_range
    if high == float("inf"):
        return f"is at least {low:g}"
    if low == float("-inf"):
        return f"is at most {high:g}"
    return f"lies between {low:g} and {high:g}"
