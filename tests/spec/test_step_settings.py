"""Settings that are validated against the rest of the spec, or that have one valid value."""

import pytest

from restudy.errors import SpecError
from restudy.spec.loader import parse_study
from tests.helpers.in_memory_studies import build_spec_text

REFERENCES = """references:
  pathways: {kind: gene_sets, file: pathways.gmt}
  links: {kind: network, file: links.tsv}
"""


def parse_steps(steps):
    study = parse_study(build_spec_text(f"[{steps}]", extra_yaml=REFERENCES))
    return study.analyses["a"].steps


@pytest.mark.parametrize(
    ("step", "expected_message"),
    [
        ("enrichment: {gene_sets: [pathways, links]}", "gene_sets, got 'links' of kind network"),
        ("gsea: {gene_sets: gene_info}", "gene_sets, got 'gene_info' of kind gene_info"),
        ("hubs: {network: pathways}", "network, got 'pathways' of kind gene_sets"),
    ],
)
def test_a_reference_of_another_kind_is_rejected(step, expected_message):
    with pytest.raises(SpecError, match=f"expected a reference of kind {expected_message}"):
        parse_steps(f"{{{step}}}")


def test_stack_accepts_one_repeat_only():
    steps = "{stack: {repeats: COUNT, members: {a: [knn], b: [logistic]}}}, logistic"
    assert parse_steps(steps.replace("COUNT", "1"))[0].step.repeats == 1
    with pytest.raises(SpecError, match="less than or equal to 1, got '2'"):
        parse_steps(steps.replace("COUNT", "2"))
