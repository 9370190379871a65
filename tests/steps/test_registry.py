"""The discovery of steps."""

import sys

import pytest

from restudy import steps
from restudy.errors import SpecError
from restudy.steps.base import Selector
from restudy.steps.models.knn import Knn
from restudy.steps.registry import get_step_types
from tests.helpers.registered_steps import register_steps

STEP_MODULE = """
from restudy.steps.base import Selector
from restudy.steps.models.knn import Knn

class Named(Knn):
    name = "added"

class Unnamed(Knn):
    pass

class Abstract(Selector):
    name = "abstract"
"""


def test_a_concrete_named_step_in_a_nested_package_is_discovered(tmp_path, monkeypatch):
    original_names = set(get_step_types())
    (directory := tmp_path / "added" / "nested").mkdir(parents=True)
    (directory.parent / "__init__.py").touch()
    (directory / "__init__.py").touch()
    (directory / "module.py").write_text(STEP_MODULE)
    monkeypatch.setattr(steps, "__path__", [*steps.__path__, str(tmp_path)])
    try:
        assert set(get_step_types.__wrapped__()) - original_names == {"added"}
    finally:
        for name in [name for name in sys.modules if name.startswith("restudy.steps.added")]:
            del sys.modules[name]


def test_two_steps_with_one_name_are_an_error():
    class SecondKnn(Knn):
        name = "knn"

    with register_steps(SecondKnn), pytest.raises(SpecError, match="two steps are named 'knn'"):
        get_step_types()


@pytest.mark.parametrize("loaded", [Selector, dict])
def test_an_entry_point_that_is_no_concrete_step_is_an_error(loaded):
    with register_steps(loaded), pytest.raises(SpecError, match="is not a step class"):
        get_step_types()
