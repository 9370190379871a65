"""Parses YAML into a tree in which every scalar is a string, and every node has a line number.

The pydantic models convert the types, so `N`, `7:3` and `0.70` reach them as they were written.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from restudy import limits
from restudy.errors import SpecError

YamlTree = Any
"""A `YamlScalar`, `YamlMapping` or `YamlSequence`, or None for YAML's null."""

_NULL_SCALARS = ("", "~", "null", "Null", "NULL")
_MERGE_KEY = "<<"
_STRING_TAG = "tag:yaml.org,2002:str"


class YamlScalar(str):
    """A string with the 1-based number of its line."""

    line: int = 0


class YamlMapping(dict[str, YamlTree]):
    """A dict with the 1-based number of its first line."""

    line: int = 0


class YamlSequence(list[YamlTree]):
    """A list with the 1-based number of its first line."""

    line: int = 0


def get_line_number(tree: YamlTree) -> int:
    """Return the line on which `tree` starts, or 0 if it has none."""
    return getattr(tree, "line", 0)


def build_spec_error(tree: YamlTree, message: str) -> SpecError:
    """Return a SpecError whose message starts with the line number of `tree`, if it has one."""
    line_number = get_line_number(tree)
    return SpecError(f"line {line_number}: {message}" if line_number else message)


def build_mapping(origin: YamlTree, items: Iterable[tuple[str, YamlTree]]) -> YamlMapping:
    """Return a mapping of `items` with the line number of `origin`. A key's last value is used."""
    mapping = YamlMapping(items)
    mapping.line = get_line_number(origin)
    return mapping


def build_sequence(origin: YamlTree, items: Iterable[YamlTree]) -> YamlSequence:
    """Return a sequence of `items` with the line number of `origin`."""
    sequence = YamlSequence(items)
    sequence.line = get_line_number(origin)
    return sequence


@dataclass
class ExpansionLimiter:
    """Limits the size and depth of an expanded tree, which nested aliases grow exponentially."""

    remaining_count: int = limits.MAX_SPEC_VALUES

    def count_value(self, tree: YamlTree, depth: int) -> None:
        """Count the root of `tree`. Raise SpecError if the count or `depth` exceeds its limit."""
        self.remaining_count -= 1
        if self.remaining_count < 0:
            raise build_spec_error(
                tree,
                f"the expanded spec has more than {limits.MAX_SPEC_VALUES:,} values, which is "
                "the limit. Split it into several studies.",
            )
        if depth > limits.MAX_SPEC_DEPTH:
            raise build_spec_error(
                tree, f"the spec nests deeper than the limit of {limits.MAX_SPEC_DEPTH}."
            )

    def count_subtree(self, tree: YamlTree, depth: int) -> None:
        """Apply `count_value` to `tree` and to each of its descendants."""
        self.count_value(tree, depth)
        if isinstance(tree, dict | list):
            for child in tree.values() if isinstance(tree, dict) else tree:
                self.count_subtree(child, depth + 1)


class _YamlTreeBuilder:
    """Builds trees from the YAML parser's event stream."""

    def __init__(self, event_stream: Iterator[Any]) -> None:
        self._event_stream = event_stream
        self._anchors: dict[str, YamlTree] = {}
        self._limiter = ExpansionLimiter()

    def build_documents(self) -> list[YamlTree]:
        """Consume the stream, and return the tree of each document."""
        return [
            self._build_tree(event, depth=0)
            for event in self._event_stream
            if isinstance(event, events.NodeEvent)
        ]

    def _build_tree(self, event: Any, depth: int) -> YamlTree:
        # For a collection or an alias this is empty, and only provides the line number.
        scalar = YamlScalar(getattr(event, "value", ""))
        scalar.line = event.start_mark.line + 1
        if isinstance(event, events.AliasEvent):
            if event.anchor not in self._anchors:
                raise build_spec_error(
                    scalar, f"no anchor '&{event.anchor}' is complete before this alias."
                )
            self._limiter.count_subtree(self._anchors[event.anchor], depth)
            return self._anchors[event.anchor]
        if event.tag is not None and str(event.tag) != _STRING_TAG:
            raise build_spec_error(
                scalar, "YAML tags are not allowed in a spec. Quote text that starts with !."
            )
        self._limiter.count_value(scalar, depth)
        tree: YamlTree
        if isinstance(event, events.ScalarEvent):
            tree = None if not event.style and scalar in _NULL_SCALARS else scalar
        elif isinstance(event, events.SequenceStartEvent):
            tree = build_sequence(scalar, self._build_children(depth + 1))
        else:
            tree = _pair_keys_with_values(scalar, self._build_children(depth + 1))
        if event.anchor:
            self._anchors[event.anchor] = tree
        return tree

    def _build_children(self, depth: int) -> list[YamlTree]:
        children = []
        while not isinstance(event := next(self._event_stream), events.CollectionEndEvent):
            children.append(self._build_tree(event, depth))
        return children


def _pair_keys_with_values(origin: YamlScalar, children: list[YamlTree]) -> YamlMapping:
    """Return the mapping of alternating keys and values, with any merge key applied."""
    mapping = YamlMapping()
    for key, value in zip(children[::2], children[1::2], strict=True):
        if not isinstance(key, str):
            raise build_spec_error(key or origin, "a key must be a name.")
        if key in mapping:
            first_line = next(get_line_number(other) for other in mapping if other == key)
            raise build_spec_error(
                key, f"the key '{key}' is repeated; it first occurs on line {first_line}."
            )
        mapping[key] = value
    inherited = mapping.pop(_MERGE_KEY, YamlMapping())
    if not isinstance(inherited, dict):
        raise build_spec_error(
            origin, f"'{_MERGE_KEY}' merges one mapping, such as '{_MERGE_KEY}: *name'."
        )
    return build_mapping(origin, [*inherited.items(), *mapping.items()])


def find_top_level_text(text: str, key: str) -> str:
    """Return the scalar at `key` of the top-level mapping, or "". The rest is not parsed."""
    depth, previous = 0, None
    for event in YAML(typ="safe", pure=True).parse(text):
        depth += isinstance(event, events.CollectionStartEvent)
        depth -= isinstance(event, events.CollectionEndEvent)
        value = event.value if depth == 1 and isinstance(event, events.ScalarEvent) else None
        if previous == key:
            return value or ""
        previous = value
    return ""


def parse_yaml(text: str) -> YamlTree:
    """Return the one mapping in `text`. Raise SpecError for invalid YAML or other content."""
    text = text.replace("\xa0", " ")  # Text pasted from a web page often has no-break spaces.
    try:
        event_stream = iter(YAML(typ="safe", pure=True).parse(text))
        documents = _YamlTreeBuilder(event_stream).build_documents()
    except MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        raise SpecError(
            f"line {mark.line + 1}: not valid YAML: {error.problem}. Indent with spaces, and "
            "quote text that contains a colon, a comma or a bracket, or starts with >."
        ) from None
    except YAMLError as error:
        raise SpecError(f"not valid YAML: {error}") from None
    documents = [document for document in documents if document is not None]
    if len(documents) != 1 or not isinstance(documents[0], dict):
        raise SpecError("expected one YAML mapping with the keys id, paper, cohorts and analyses.")
    return documents[0]
