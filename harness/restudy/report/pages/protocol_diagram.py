"""Renders a protocol as a Mermaid flowchart, with an edge for each leak."""

from collections.abc import Iterator, Mapping, Sequence

from restudy.report import formatting
from restudy.results import AnalysisResult, Finding, StepResult

LEAK_COLOUR = "#D55E00"
MAX_LABEL_WIDTH = 60

type _Edge = tuple[str, str]
"""The ids of its source node and its target node."""


def render_protocol_diagram(analysis: AnalysisResult, findings: Sequence[Finding] = ()) -> str:
    """Return Mermaid source. A red edge runs from the scored patients to each step they reach."""
    external_nodes = {name: f"external{index}" for index, name in enumerate(analysis.external)}
    lines = list(_render_data_flow(analysis, external_nodes))
    flow_edge_count = sum("-->" in line for line in lines)
    leak_edges = _find_leak_edges(analysis, findings, external_nodes)
    for (source, target), kinds in leak_edges.items():
        label = _quote_label("leak: " + ", ".join(dict.fromkeys(kinds)))
        lines.append(f"{source} -.->|{label}| {target}")
    if leak_edges:
        edge_indices = ",".join(str(flow_edge_count + index) for index in range(len(leak_edges)))
        lines.append(f"linkStyle {edge_indices} stroke:{LEAK_COLOUR},stroke-width:2px")
        lines.append(f"classDef leak stroke:{LEAK_COLOUR},stroke-width:3px")
        lines.append(f"class {','.join(dict.fromkeys(target for _, target in leak_edges))} leak")
    return "\n  ".join(["flowchart TD", *lines])


def _render_data_flow(analysis: AnalysisResult, external_nodes: Mapping[str, str]) -> Iterator[str]:
    cohort_label = f"{analysis.cohort} (stand-in)" if analysis.stand_in else analysis.cohort
    yield f"cohort[({_quote_label(cohort_label)})]"
    previous_node, arrow, has_holdout = "cohort", "-->", False
    for index, step in enumerate(analysis.protocol):
        node = f"step{index}"
        yield f"{previous_node} {arrow} {node}[{_format_step_label(step)}]"
        previous_node, arrow = node, "-->"
        if step.role == "split" and not has_holdout:
            yield f"{node} --> holdout([{_quote_label('held-out patients')}])"
            has_holdout, arrow = True, "-->|training partition|"
    if has_holdout or any(step.role == "model" for step in _walk_steps(analysis.protocol)):
        yield f"{previous_node} --> score([{_quote_label('score')}])"
        previous_node = "score"
    if has_holdout:
        yield "holdout --> score"
    for name, node in external_nodes.items():
        yield f"{node}[({_quote_label(name)})] --> {previous_node}"


def _find_leak_edges(
    analysis: AnalysisResult, findings: Sequence[Finding], external_nodes: Mapping[str, str]
) -> dict[_Edge, list[str]]:
    """Return the kinds of leak by edge. A nested step is drawn as its outermost composite step."""
    step_nodes: dict[str, str] = {}
    for index, outer_step in enumerate(analysis.protocol):
        for step in _walk_steps([outer_step]):
            step_nodes.setdefault(step.id, f"step{index}")
    has_holdout = any(step.role == "split" for step in analysis.protocol)
    edges: dict[_Edge, list[str]] = {}
    for finding in findings:
        target = step_nodes.get(finding.step, "cohort")
        # A finding about the data themselves is a loop on the cohort.
        default_source = "holdout" if has_holdout and target != "cohort" else "cohort"
        sources = (external_nodes.get(name, default_source) for name in finding.parts or [""])
        for source in dict.fromkeys(sources):
            edges.setdefault((source, target), []).append(formatting.format_leak_kind(finding))
    return edges


def _walk_steps(steps: Sequence[StepResult]) -> Iterator[StepResult]:
    for step in steps:
        yield step
        yield from _walk_steps(step.inner)


def _format_step_label(step: StepResult) -> str:
    name = step.id if step.basis == "stated" else f"{step.id} ({step.basis})"
    inner_ids = formatting.format_list((inner.id for inner in step.inner), 4)
    return _quote_label(name, step.settings, inner_ids)


def _quote_label(*lines: str) -> str:
    """Return a quoted label, with an entity code for any character that could be syntax."""
    encoded_lines = [
        "".join(map(_encode_character, formatting.truncate_text(line, MAX_LABEL_WIDTH)))
        for line in lines
        if line
    ]
    return f'"{"<br>".join(encoded_lines) or " "}"'


def _encode_character(character: str) -> str:
    return character if character.isalnum() or character in " .,-()=" else f"#{ord(character)};"
