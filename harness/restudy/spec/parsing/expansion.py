"""Expands shared protocols (`use`) and grid variables (`$name`), before validation."""

import itertools
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from restudy import limits
from restudy.errors import suggest_name
from restudy.spec.parsing.yaml_tree import (
    ExpansionLimiter,
    YamlTree,
    build_mapping,
    build_sequence,
    build_spec_error,
)
from restudy.text import format_flow_style

VARIABLE_PATTERN = re.compile(r"\$([A-Za-z_]\w*)")

type Variables = Mapping[str, YamlTree]


@dataclass
class TemplateExpander:
    """Expands the analyses of one study, within one limit on their total size."""

    protocols: Mapping[str, YamlTree]
    """The study's shared protocols, by name."""
    limiter: ExpansionLimiter = field(default_factory=ExpansionLimiter)

    def expand_analyses(self, name: str, tree: YamlTree) -> Iterator[tuple[str, YamlTree]]:
        """Yield `(NAME-LABEL-LABEL, tree)` for each grid cell; the last variable varies fastest."""
        if not isinstance(tree, dict):
            raise build_spec_error(name, f"the analysis '{name}' needs the keys cohort and steps.")
        grid = tree.get("grid") or {}
        if not isinstance(grid, dict):
            raise build_spec_error(grid, "`grid` must map each variable to its values.")
        axes = [_label_values(variable, values) for variable, values in grid.items()]
        if (cell_count := math.prod(map(len, axes))) > limits.MAX_ANALYSES:
            raise build_spec_error(
                grid, f"this grid has {cell_count:,} cells; the limit is {limits.MAX_ANALYSES}."
            )
        template = build_mapping(tree, (item for item in tree.items() if item[0] != "grid"))
        for cell in itertools.product(*axes):
            variables = dict(zip(grid, (value for _, value in cell), strict=True))
            cell_name = "-".join([name, *(label for label, _ in cell)])
            yield cell_name, self._expand_tree(template, variables, depth=0)

    def _expand_tree(self, tree: YamlTree, variables: Variables, depth: int) -> YamlTree:
        self.limiter.count_value(tree, depth)
        if isinstance(tree, list):
            return self._expand_sequence(tree, variables, depth + 1)
        if isinstance(tree, dict) and "use" in tree:
            return self._expand_shared_protocol(tree, variables, depth + 1)
        if isinstance(tree, dict):
            values = (self._expand_tree(value, variables, depth + 1) for value in tree.values())
            return build_mapping(tree, zip(tree, values, strict=True))
        if isinstance(tree, str) and (match := VARIABLE_PATTERN.fullmatch(tree)):
            if match[1] not in variables:
                hint = suggest_name(match[1], variables)
                raise build_spec_error(tree, f"'{tree}' is not a variable of the grid. {hint}")
            return self._expand_tree(variables[match[1]], variables, depth + 1)
        return tree

    def _expand_sequence(self, tree: YamlTree, variables: Variables, depth: int) -> YamlTree:
        """Expand each item. A variable or a `use` that expands to a list is spliced in."""
        sequence = build_sequence(tree, ())
        for item in tree:
            expanded = self._expand_tree(item, variables, depth)
            is_spliced = isinstance(expanded, list) and not isinstance(item, list)
            sequence.extend(expanded if is_spliced else [expanded])
        return sequence

    def _expand_shared_protocol(self, tree: YamlTree, variables: Variables, depth: int) -> YamlTree:
        arguments = self._expand_tree(tree.get("with") or {}, variables, depth)
        if set(tree) - {"use", "with"} or not isinstance(arguments, dict):
            raise build_spec_error(
                tree, "expected `use: PROTOCOL`, and at most `with: {VARIABLE: VALUE}`."
            )
        name = format_flow_style(self._expand_tree(tree["use"], variables, depth))
        if name not in self.protocols:
            hint = suggest_name(name, self.protocols)
            raise build_spec_error(tree, f"unknown protocol '{name}'. {hint}")
        return self._expand_tree(self.protocols[name], {**variables, **arguments}, depth)


def _label_values(variable: str, values: YamlTree) -> list[tuple[str, YamlTree]]:
    """Return `(label, value)` for each value of a grid variable."""
    if values and isinstance(values, dict):
        return list(values.items())
    if values and isinstance(values, list) and all(isinstance(value, str) for value in values):
        # A dot would end the analysis's name in an address.
        return [(value.replace(".", "_"), value) for value in values]
    raise build_spec_error(
        variable, f"'{variable}' needs a list of values, or labels with their values."
    )
