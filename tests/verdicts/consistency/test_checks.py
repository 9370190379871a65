from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from restudy.spec.schema.claim_groups import Sum
from restudy.spec.schema.claims import Claim
from tests.helpers.published_values import (
    COHORT_COUNTS,
    build_scores,
    check_values,
    draw_published_text,
    list_severities,
)


def run_checks(values=(), test_fraction=None, folds=None, stratified=True, before=(), **options):
    split = {"test": test_fraction} if test_fraction else {"folds": folds}
    splits = [{"split": split | {"stratified": stratified}}] if test_fraction or folds else []
    options.setdefault("outcome", None)
    if positive := options.pop("positive", ""):
        options["outcome"] = {"positive": positive}
    return check_values(values, [*before, *splits], **options).contradictions


@st.composite
def draw_consistent_results(draw):
    max_count = draw(st.sampled_from([3, 30, 300]))
    tp, fp, tn, fn = (draw(st.integers(min_count, max_count)) for min_count in (1, 0, 1, 0))
    p, n = tp + fn, tn + fp
    ratios = {
        "accuracy": (tp + tn, p + n),
        "error": (fp + fn, p + n),
        "sensitivity": (tp, p),
        "specificity": (tn, n),
        "ppv": (tp, tp + fp),
        "npv": (tn, tn + fn),
        "f1": (2 * tp, 2 * tp + fp + fn),
        "balanced_accuracy": (tp * n + tn * p, 2 * p * n),
        "prevalence": (p, p + n),
    }
    counts = {"tp": tp, "fp": fp, "tn": tn, "fn": fn, "n": p + n, "positives": p, "negatives": n}
    values = {
        name: draw_published_text(draw, *ratio)
        for name, ratio in ratios.items()
        if draw(st.booleans())
    }
    values |= {name: count for name, count in counts.items() if draw(st.integers(0, 2)) == 0}
    multiplier = draw(st.integers(2, 10))
    yes, no = (
        multiplier * count + draw(st.integers(1 - multiplier, multiplier - 1)) for count in (p, n)
    )
    cohort = dict(zip(COHORT_COUNTS, (yes + no, yes, no), strict=True))
    cohort = {address: count for address, count in cohort.items() if draw(st.booleans())}
    split = {"positive": draw(st.sampled_from(["yes", ""])), "stratified": draw(st.booleans())}
    return build_scores(**values) | cohort, split | {"test_fraction": 1 / multiplier}


@settings(max_examples=100)
@given(draw_consistent_results())
def test_consistent_metrics_give_no_contradiction(case):
    values, split = case
    assert [item for item in run_checks(values, **split) if item.check != "majority"] == []


@settings(max_examples=60)
@given(st.lists(st.integers(0, 500), min_size=1, max_size=8).filter(sum), st.data())
def test_consistent_sums_give_no_contradiction(counts, data):
    total = sum(counts)
    proportions = [draw_published_text(data.draw, count, total) for count in counts]
    parts = {
        f"part{i}": f"{count} ({text})" if "%" in text else str(count)
        for i, (count, text) in enumerate(zip(counts, proportions, strict=True))
    }
    repeated_claims = [
        Claim(id=name, of="m.s.share", published=text, fraction=f"{counts[0]}/{total}")
        for name, text in (
            ("a", proportions[0]),
            ("b", draw_published_text(data.draw, counts[0], total)),
        )
        if text.endswith("%") or "." in text
    ]
    assert (
        run_checks(sums=[Sum(id="s", total=str(total), parts=parts)], claims=repeated_claims) == []
    )


def test_parts_must_add_up_to_their_total():
    def check_sum(total, **options):
        return run_checks(sums=[Sum(id="s", total=total, parts={"a": "3", "b": "4"}, **options)])

    assert "3 + 4 = 7, which is 2 fewer" in check_sum("9")[0].message
    assert check_sum("9", complete=False) == []
    assert list_severities(check_sum("6", complete=False)) == [("sum", "conflict")]
    assert list_severities(run_checks(COHORT_COUNTS | {"cohorts.c.outcome.no": 160})) == [
        ("sum", "conflict")
    ]


@pytest.mark.parametrize(
    ("percentage", "expected"),
    [("21.9%", []), ("21.8%", []), ("22.0%", ["slip"]), ("25%", ["conflict"])],
)
def test_last_digit_error_is_a_slip_and_a_larger_error_a_conflict(percentage, expected):
    contradictions = run_checks(
        sums=[Sum(id="s", total="32", parts={"a": f"7 ({percentage})"}, complete=False)]
    )
    assert [item.severity for item in contradictions] == expected
    by_address = {"samples": 32, "count.grade.3": 7, "share.grade.3": percentage}
    contradictions = run_checks({f"cohorts.c.{key}": value for key, value in by_address.items()})
    assert [item.severity for item in contradictions] == expected


@pytest.mark.parametrize(
    ("of", "first", "second", "expected"),
    [
        ("m.test.auc", "0.756", "76%", []),
        ("m.test.auc", "0.756", ">0.7", []),
        ("m.test.auc", "0.802", "0.81", ["slip"]),
        ("m.test.auc", "0.756", "0.704", ["conflict"]),
        ("cohorts.c.samples", "217", "218", ["conflict"]),
    ],
)
def test_repeated_values_must_agree(of, first, second, expected):
    contradictions = run_checks({of: first}, claims=[Claim(id="again", of=of, published=second)])
    assert [item.severity for item in contradictions] == expected


def test_estimate_must_lie_in_its_interval_and_its_range():
    claim = Claim(id="a", of="m.test.auc", published="0.90", interval=("0.70", "0.85"))
    assert [item.published for item in run_checks(claims=[claim])] == [["0.90", "0.70", "0.85"]]
    separate_claims = {"m.test.auc": "0.90", "m.test.auc.low": "0.70", "m.test.auc.high": "0.85"}
    assert list_severities(run_checks(separate_claims)) == [("interval", "conflict")]
    assert run_checks(separate_claims | {"m.test.auc.high": "1.02"}) == []
    assert list_severities(run_checks({"m.test.auc": "1.2"})) == [("range", "conflict")]


def test_conflict_with_a_published_matrix_has_an_explanation():
    (contradiction,) = run_checks(
        build_scores(tp=20, fp=2, tn=25, fn=10, sensitivity="0.93", specificity="0.67")
    )
    assert "sensitivity 20/30 = 0.667, not 0.93" in contradiction.message
    assert "other class" in contradiction.innocent_reading
    (contradiction,) = run_checks(build_scores(tp=20, fp=2, tn=25, fn=10, n=58))
    assert "= 57" in contradiction.message


def test_identities_need_no_test_set():
    values = {"sensitivity": "0.60", "specificity": "0.80"}
    assert list_severities(run_checks(build_scores(**values, balanced_accuracy="0.75"))) == [
        ("identity", "conflict")
    ]
    assert list_severities(run_checks(build_scores(**values, accuracy="0.90"))) == [
        ("identity", "conflict")
    ]
    assert run_checks(build_scores(**values, accuracy="0.79", balanced_accuracy="0.70")) == []


def test_infeasible_metrics_report_feasible_test_sets():
    metrics = build_scores(sensitivity="0.821", specificity="0.846", accuracy="0.833", ppv="0.852")
    (contradiction,) = run_checks(COHORT_COUNTS | metrics, test_fraction=0.2, positive="yes")
    assert contradiction.severity == "conflict"
    assert "54 patients (28 positive, 26 negative)" in contradiction.message


def test_metrics_that_only_an_unstratified_split_gives_are_a_note():
    def check_rates(sensitivity, specificity):
        metrics = build_scores(sensitivity=sensitivity, specificity=specificity)
        return list_severities(
            run_checks(COHORT_COUNTS | metrics, test_fraction=0.2, positive="yes")
        )

    assert check_rates("0.7857", "0.8077") == [("feasibility", "note")]  # 11/14 and 21/26
    assert check_rates("0.8065", "0.7778") == [("feasibility", "conflict")]  # 25/31 and 7/9


def test_single_misprinted_score_is_identified():
    metrics = {"sensitivity": "0.821", "specificity": "0.846", "accuracy": "0.833", "ppv": "0.825"}
    (contradiction,) = run_checks(build_scores(positives=28, negatives=26, **metrics))
    assert "PPV 23/27 = 0.8519, not 0.825" in contradiction.innocent_reading


def test_means_need_no_integer_confusion_matrix():
    assert list_severities(run_checks(build_scores(n=102, accuracy="0.7005"))) == [
        ("feasibility", "conflict")
    ]
    assert run_checks(build_scores("cv", n=102, accuracy="0.7005"), before=["cross_validate"]) == []
    assert run_checks(build_scores(n=102, accuracy="0.7005"), folds=5) == []
    mean = Claim(id="a", of="m.test.accuracy", published="0.7005", mean_of=10)
    assert run_checks(build_scores(n=102), claims=[mean]) == []


def test_test_set_size_must_match_the_stated_split():
    def check_split(positives, negatives, **options):
        counts = build_scores(positives=positives, negatives=negatives)
        return run_checks(COHORT_COUNTS | counts, test_fraction=0.2, positive="yes", **options)

    assert check_split(10, 30) == []
    assert list_severities(check_split(14, 26)) == [("split", "note")]
    assert check_split(14, 26, stratified=False) == []
    (inferred,) = check_split(30, 30, before=[{"upsample": {"basis": "inferred", "why": "Sizes."}}])
    assert inferred.severity == "conflict"
    assert "300 rows left by up-sampling" in inferred.innocent_reading
    assert check_split(30, 30, before=["upsample"]) == []


def test_accuracy_at_the_majority_baseline_is_a_note():
    assert list_severities(run_checks(COHORT_COUNTS | build_scores("all", accuracy="0.75"))) == [
        ("majority", "note")
    ]
    assert run_checks(COHORT_COUNTS | build_scores("all", accuracy="0.76")) == []


def test_unknown_symbol_gets_a_suggestion():
    genes = SimpleNamespace(
        get_official_symbol={"TET3": "TET3"}.get, find_similar_symbols=lambda name: ["SMEK2"]
    )
    panel = Claim(id="a", of="m.s.features", published=["TET3", "SMERK2"])
    terms = Claim(id="b", of="m.s.terms", published=["hypoxia"], names="other")
    (contradiction,) = run_checks(claims=[panel, terms], genes=genes)
    assert contradiction.published == ["SMERK2"]
    assert "SMEK2" in contradiction.message


@pytest.mark.parametrize("size", [10**5, 10**9, 10**17])
def test_very_large_test_sets_give_no_false_contradiction(size):
    metrics = {"accuracy": "0.8000", "ppv": "0.8000", "f1": "0.8000"}
    assert run_checks(build_scores(n=size, **metrics)) == []
    assert run_checks(build_scores(positives=size, negatives=size, **metrics)) == []
