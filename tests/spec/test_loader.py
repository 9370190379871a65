import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from restudy.errors import SpecError
from restudy.spec.loader import load_study, parse_study
from restudy.spec.parsing.yaml_tree import parse_yaml
from restudy.spec.serialization import dump_protocol, dump_yaml
from restudy.spec.shipped import list_shipped_studies, read_shipped_titles
from restudy.steps.protocol import walk_nodes
from tests.helpers.in_memory_studies import build_spec_text

MANUAL = (Path(__file__).parents[2] / "docs" / "specs.md").read_text(encoding="utf-8")
EXAMPLE, COMPOSITE_STEPS_EXAMPLE, *_ = re.findall(r"```yaml\n(.*?)```", MANUAL, re.S)


def test_documented_example_preserves_scalar_text():
    study = parse_study(EXAMPLE.replace("0.756", "0.70"))
    assert study.cohorts["tnbc"].keep["er_status_ihc"].is_ == ("N",)
    assert study.claims[0].published == "0.70"
    assert study.analyses["main"].steps[0].step.k == 6


def test_no_break_spaces_parse_as_spaces():
    assert parse_yaml(EXAMPLE.replace(" ", "\xa0")) == parse_yaml(EXAMPLE)


def test_parse_yaml_converts_no_scalar():
    scalars = ["N", "no", "7:3", "010", "1e3", "2020-01-01", "0.70", "on"]
    assert parse_yaml(f"a: [{', '.join(scalars)}]")["a"] == scalars


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("    outcome:", "    outcom:", r"line 7: .*unknown key 'outcom'. Did you mean 'outcome'"),
        ("positive:", "positve:", r"line 7: .*Did you mean 'positive'"),
        ("claims:", "claim:", r"line 16: unknown key 'claim'. Did you mean 'claims'"),
        ("- logistic", "- logistc", r"line 15: unknown step 'logistc'. Did you mean 'logistic'"),
        ("{test: 0.3}", "{tset: 0.3}", r"line 13: .*Did you mean 'test'"),
        ("{test: 0.3}", "{test: 30}", r"line 13: in split.test: expected less than 1"),
        ("k: 6", "k: six", r"line 12: in top_features.k: expected a valid integer, got 'six'"),
        ("k: 6", "k: 6, k: 7", r"line 12: the key 'k' is repeated"),
        ("k: 6", "k: 6, fit_on: test", r"line 12: .*no partition 'test' here"),
        ("k: 6", "k: {try: [5, 6]}", r"line 12: .*need an enclosing `tune`"),
        ("k: 6", "k: 6, basis: asumed", r"line 12: .*Did you mean 'assumed'"),
        ("k: 6", "k: 6, basis: inferred", r"line 12: .*needs `why`"),
        ("k: 6", "k: !!python/name:os.system ''", r"line 12: YAML tags are not allowed"),
        ("k: 6", "k: $size", r"line 12: '\$size' is not a variable of the grid"),
        ("- standardize", "- isotonic", r"line 14: .*needs a model before it"),
        ("- standardize", "- split: {folds: 2}", r"line 14: .*one `split`"),
        ("- standardize", "- pca: 3", r"line 14: in pca: .*Keys: components"),
        ("[GSE25055,", "[gse25055,", r"line 5: .*accession such as GSE25055, got 'gse25055'"),
        ("cohort: tnbc", "cohort: tnb", r"line 10: .*Did you mean 'tnbc'"),
        ("main.test.auc", "main.test.acu", r"line 17: .*Did you mean 'auc'"),
        ("main.test.auc", "mian.test.auc", r"line 17: .*Did you mean 'main'"),
        ("main.test.auc", "main.cv.auc", r"line 17: .*no scored partition and no step 'cv'"),
        ("id: six-genes", "id: ../elsewhere", r"line 1: in id"),
        ("id: six-genes", "id: six genes", r"line 1: .*Use letters, digits"),
        ("    cohort:", "\tcohort:", r"line 10: not valid YAML"),
    ],
)
def test_error_names_its_line_and_suggests_the_nearest_name(old, new, message):
    assert old in EXAMPLE
    with pytest.raises(SpecError, match=message):
        parse_study(EXAMPLE.replace(old, new))


@given(st.data())
def test_mutated_spec_loads_or_raises_spec_error(data):
    tokens = re.split(r"(\W)", EXAMPLE)
    replacements = ["", "[", "{", "}", ":", "[]", "{}", "~", "- ", "\n", "use", "basis"]
    for _ in range(data.draw(st.integers(1, 3))):
        tokens[data.draw(st.integers(0, len(tokens) - 1))] = data.draw(
            st.sampled_from(replacements)
        )
    try:
        study = parse_study("".join(tokens))
    except SpecError as error:
        assert str(error)
    else:
        assert study.id


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_load_study_decodes_common_encodings(tmp_path, encoding):
    text = EXAMPLE.replace("Six genes", "Six gènes – étude").replace("\n", "\r\n")
    (path := tmp_path / "study.yaml").write_bytes(text.encode(encoding))
    assert load_study(path).paper.title.startswith("Six gènes – étude")


def test_grids_and_shared_protocols_are_expanded():
    study = parse_study(
        build_spec_text(
            "[{use: prepared, with: {n: 4}}, {split: {test: $fraction}}, $model]",
            analysis="grid: {fraction: [0.2, 0.3], model: {lr: logistic, near: [upsample, knn]}}",
            extra_yaml="protocols: {prepared: [standardize, {pca: {components: $n}}]}",
        )
    )
    assert list(study.analyses) == ["a-0_2-lr", "a-0_2-near", "a-0_3-lr", "a-0_3-near"]
    steps = study.analyses["a-0_3-near"].steps
    assert [node.id for node in steps] == ["standardize", "pca", "split", "upsample", "knn"]
    assert (steps[1].step.components, steps[2].step.test) == (4, 0.3)


def test_each_alternative_becomes_a_variant():
    steps = """[{standardize: {basis: assumed, alternatives: [skip, [log, impute]]}},
        {knn: {k: {value: 5, basis: assumed, alternatives: [1]}}}]"""
    cohort = "{simulate: {samples: {value: 60, basis: assumed, alternatives: [80]}, features: 3}}"
    study = parse_study(build_spec_text(steps, cohort))
    variants = [variant.analysis for variant in study.analyses["a"].variants]
    assert [[node.id for node in variant.steps] for variant in variants[:2]] == [
        ["knn"],
        ["log", "impute", "knn"],
    ]
    assert variants[2].steps[1].step.k == 1
    assert study.all_cohorts[variants[3].cohort].simulate.samples == 80


def test_documented_composite_steps_round_trip_through_yaml():
    def parse_steps(steps):
        tree = parse_yaml(build_spec_text("[logistic]"))
        tree["analyses"]["a"]["steps"] = steps
        return parse_study(dump_yaml(convert_to_builtins(tree))).analyses["a"].steps

    composite_steps = parse_yaml(f"steps:\n{COMPOSITE_STEPS_EXAMPLE}")["steps"]
    nodes = parse_steps([{"split": {"test": 0.2}}, *composite_steps])
    reparsed = parse_steps(dump_protocol(nodes))
    assert "tune/one_of/anova/top_features" in [node.id for node in walk_nodes(nodes)]
    assert [(n.id, n.step, n.search) for n in walk_nodes(reparsed)] == [
        (n.id, n.step, n.search) for n in walk_nodes(nodes)
    ]


def test_long_keys_with_spaces_round_trip_through_yaml():
    tree = {"keep": {f"a long name of a column, number {n}": "x" for n in range(20)}}
    assert parse_yaml(dump_yaml(tree)) == tree


def convert_to_builtins(tree):
    if isinstance(tree, dict):
        return {str(key): convert_to_builtins(value) for key, value in tree.items()}
    if isinstance(tree, list):
        return [convert_to_builtins(item) for item in tree]
    return str(tree) if isinstance(tree, str) else tree


NESTED_ALIASES = "a0: &a0 [x, x]\n" + "".join(
    f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 35)
)
LONG_LIST = str(list(range(1, 200)))
SEARCH_TEMPLATE = "[{tune: {steps: [{pca: {components: {try: LIST}}}, {knn: {k: {try: LIST}}}]}}]"
LARGE_SEARCH = SEARCH_TEMPLATE.replace("LIST", LONG_LIST)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (NESTED_ALIASES, "more than 200,000 values"),
        ("a: " + "[" * 5000, "nests deeper"),
        (build_spec_text("[{use: p}]", extra_yaml="protocols: {p: [{use: p}]}"), "nests deeper"),
        (
            build_spec_text("[knn]", analysis=f"grid: {{x: {LONG_LIST}, y: {LONG_LIST}}}"),
            "the limit is 500",
        ),
        (build_spec_text(LARGE_SEARCH), "the limit of 10,000"),
        ("# " + "x" * 1_000_001, "exceeds the limit of 1,000,000 bytes"),
    ],
    ids=["aliases", "depth", "recursion", "grid", "candidates", "bytes"],
)
def test_input_that_exceeds_a_limit_raises(tmp_path, text, message):
    (path := tmp_path / "study.yaml").write_text(text)
    with pytest.raises(SpecError, match=message):
        load_study(path)


@pytest.mark.parametrize("study_id", list_shipped_studies())
def test_shipped_study_loads_with_its_listed_id_and_title(study_id):
    study = load_study(study_id)
    assert (study.id, study.paper.title) == (study_id, read_shipped_titles()[study_id])
