"""Extracts `basis`, `why` and `alternatives` from a YAML tree, so that any value can have them."""

from collections.abc import Iterable, Iterator
from typing import cast, get_args

from restudy.errors import suggest_name
from restudy.results import Basis
from restudy.spec.parsing.yaml_tree import YamlTree, build_mapping, build_sequence, build_spec_error
from restudy.steps.protocol import Choice, TreePath
from restudy.text import format_flow_style

BASIS_KEYS = ("basis", "why", "alternatives")
_SKIP = "skip"
_MAX_DESCRIPTION_LENGTH = 160


def format_truncated(tree: YamlTree) -> str:
    """Return `tree` in YAML's flow style, truncated with an ellipsis to 160 characters."""
    text = format_flow_style(tree)
    if len(text) <= _MAX_DESCRIPTION_LENGTH:
        return text
    return text[: _MAX_DESCRIPTION_LENGTH - 1] + "…"


def extract_choices(tree: YamlTree, path: TreePath = ()) -> tuple[YamlTree, list[Choice]]:
    """Return `tree` without its annotations, and the choices that are not stated, outermost first.

    `path` is the location of `tree`, with which each choice's path starts.
    """
    if isinstance(tree, list):
        items, choices = _extract_from_children(enumerate(tree), path)
        return build_sequence(tree, (value for _, value in items)), choices
    if not isinstance(tree, dict):
        return tree, []
    is_annotated = "basis" in tree
    keys = [key for key in tree if not (is_annotated and key in BASIS_KEYS)]
    if is_annotated and keys == ["value"]:
        stripped, choices = extract_choices(tree["value"], path)
    else:
        entries, choices = _extract_from_children(((key, tree[key]) for key in keys), path)
        stripped = build_mapping(tree, entries)
    if is_annotated and (choice := _parse_choice(tree, stripped, path)).basis != "stated":
        choices.insert(0, choice)
    return stripped, choices


def _extract_from_children[K: (str, int)](
    children: Iterable[tuple[K, YamlTree]], path: TreePath
) -> tuple[list[tuple[K, YamlTree]], list[Choice]]:
    stripped_children, choices = [], []
    for key, child in children:
        stripped, child_choices = extract_choices(child, (*path, key))
        stripped_children.append((key, stripped))
        choices += child_choices
    return stripped_children, choices


def _parse_choice(annotated: YamlTree, value: YamlTree, path: TreePath) -> Choice:
    basis = format_flow_style(annotated["basis"])
    why = annotated.get("why") or ""
    alternatives = annotated.get("alternatives") or []
    if basis not in get_args(Basis):
        hint = suggest_name(basis, get_args(Basis))
        raise build_spec_error(annotated, f"unknown basis '{basis}'. {hint}")
    if basis in ("inferred", "partial", "substituted") and not why:
        raise build_spec_error(annotated, f"a choice that is {basis} needs `why`, with the reason.")
    if not isinstance(alternatives, list) or (alternatives and basis == "stated"):
        raise build_spec_error(
            annotated, "`alternatives` must be a list, and needs a basis other than `stated`."
        )
    return Choice(
        path=path,
        basis=cast(Basis, basis),
        description=_describe_value(value, path),
        why=format_flow_style(why),
        alternatives=tuple(alternatives),
    )


def _describe_value(value: YamlTree, path: TreePath) -> str:
    if not path:
        return ""
    key = path[-1]
    if not key or not isinstance(key, str):
        return format_truncated(value)
    return key if value == {} else f"{key}: {format_truncated(value)}"


def iterate_alternatives(choices: Iterable[Choice]) -> Iterator[tuple[Choice, YamlTree, str]]:
    """Yield `(choice, alternative, label)` for each alternative of each choice, in order."""
    for choice in choices:
        original = choice.description or "the rules as written"
        for alternative in choice.alternatives:
            yield choice, alternative, f"{format_truncated(alternative)} in place of {original}"


def apply_alternative(tree: YamlTree, path: TreePath, alternative: YamlTree) -> YamlTree:
    """Return a copy of `tree` with `alternative` at `path`.

    `skip` removes the key or item. A list that replaces an item of a list is spliced in. With an
    empty `path`, the keys of `alternative` are merged into `tree`.
    """
    if not path:
        if not isinstance(alternative, dict):
            raise build_spec_error(alternative, "expected the keys that this alternative changes.")
        return build_mapping(tree, [*tree.items(), *alternative.items()])
    key, subpath = path[0], path[1:]
    replacement = apply_alternative(tree[key], subpath, alternative) if subpath else alternative
    if isinstance(key, str):
        mapping = build_mapping(tree, [*tree.items(), (key, replacement)])
        if replacement == _SKIP:
            del mapping[key]
        return mapping
    if replacement == _SKIP:
        items = []
    elif isinstance(replacement, list) and not subpath:
        items = replacement
    else:
        items = [replacement]
    return build_sequence(tree, [*tree[:key], *items, *tree[key + 1 :]])
