"""The package's structure: small directories, distinct class names, and docstrings."""

import ast
from collections import Counter, defaultdict
from pathlib import Path

import pytest

import restudy

PACKAGE_DIRECTORY = Path(restudy.__file__).parent
MAX_MODULES_PER_DIRECTORY = 13


@pytest.fixture(scope="module")
def modules():
    """The syntax tree of each module, by its path in the package."""
    return {
        path.relative_to(PACKAGE_DIRECTORY): ast.parse(path.read_bytes())
        for path in sorted(PACKAGE_DIRECTORY.rglob("*.py"))
    }


def find_classes(tree):
    return [node for node in ast.walk(tree) if isinstance(node, ast.ClassDef)]


def test_no_directory_has_too_many_modules(modules):
    counts = Counter(path.parent for path in modules if path.name != "__init__.py")
    assert {path: n for path, n in counts.items() if n > MAX_MODULES_PER_DIRECTORY} == {}


def test_every_directory_has_an_init_with_a_docstring(modules):
    init_paths = sorted({path.with_name("__init__.py") for path in modules})
    assert [p for p in init_paths if p not in modules or not ast.get_docstring(modules[p])] == []


def test_no_class_name_is_defined_twice(modules):
    paths_by_name = defaultdict(list)
    for path, tree in modules.items():
        for node in find_classes(tree):
            paths_by_name[node.name].append(str(path))
    assert {name: paths for name, paths in paths_by_name.items() if len(paths) > 1} == {}


def test_public_classes_and_functions_have_docstrings(modules):
    undocumented = []
    for path, tree in modules.items():
        # The last definition of a name is the implementation of its overloads.
        functions = {node.name: node for node in tree.body if isinstance(node, ast.FunctionDef)}
        undocumented += [
            f"{path}: {node.name}"
            for node in (*find_classes(tree), *functions.values())
            if not node.name.startswith("_") and not ast.get_docstring(node)
        ]
    assert undocumented == []
