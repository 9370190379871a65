"""Keys change with any code that can change a result."""

import os
import sys
from importlib import import_module, invalidate_caches

import pytest

from restudy.cache import disk, source_hash
from restudy.cache.disk import Cache
from restudy.cache.source_hash import compute_class_hash, get_environment_hash

STEP_MODULE = """
import importlib
import plugin_eager
from . import settings
BACKEND = "plugin_named"

class Example:
    def fit(self):
        from plugin_lazy.inner import solve
        import plugin_library, plugin_not_installed
        importlib.import_module("plugin_dynamic")
        importlib.import_module(BACKEND)
"""
DEPENDENCIES = {
    "plugin/__init__.py": "",
    "plugin/step.py": STEP_MODULE,
    "plugin/settings.py": "",
    "plugin/data/weights.csv": "1,2",
    "plugin_eager.py": "import plugin_transitive",
    "plugin_transitive.py": "import plugin_eager",
    "plugin_lazy/inner.py": "",
    "plugin_dynamic.py": "",
    "plugin_named.py": "",
    "../library/site-packages/plugin_library/core.py": "",
}


def write_source(path, text):
    """Write a file that appears to predate this process."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    os.utime(path, (1, 1))


@pytest.fixture(params=["editable", "site-packages"])
def plugin(request, tmp_path, monkeypatch):
    """Install a step, and return its class and the directory that contains its package."""
    directory = tmp_path / request.param
    for name, text in DEPENDENCIES.items():
        write_source((directory / name).resolve(), text)
    if request.param == "site-packages":
        record = "".join(f"{name},,\n" for name in DEPENDENCIES)
        write_source(directory / "plugin-1.0.dist-info" / "RECORD", record)
    monkeypatch.syspath_prepend(directory)
    monkeypatch.syspath_prepend(tmp_path / "library" / "site-packages")
    invalidate_caches()
    yield import_module("plugin.step").Example, directory
    for name in [name for name in sys.modules if name.startswith("plugin")]:
        del sys.modules[name]


@pytest.mark.parametrize("name", DEPENDENCIES)
def test_an_edit_to_any_dependency_changes_the_class_hash(plugin, name):
    cls, directory = plugin
    original_hash = compute_class_hash(cls)
    write_source(directory / name, DEPENDENCIES[name] + "\n# edited")
    assert compute_class_hash(cls) == compute_class_hash(cls) != original_hash


def test_unrelated_files_do_not_change_the_class_hash(plugin):
    cls, directory = plugin
    original_hash = compute_class_hash(cls)
    for name in ("unrelated.py", "out/results.json", "plugin/__pycache__/a.nbi", "plugin/.a.swp"):
        write_source(directory / name, "text")
    assert compute_class_hash(cls) == original_hash
    assert "plugin_lazy" not in sys.modules


def test_a_module_that_changed_after_it_was_loaded_is_never_cached(plugin):
    cls, directory = plugin
    (directory / "plugin_eager.py").write_text("EDITED = True")
    assert compute_class_hash(cls) != compute_class_hash(cls)


def test_a_class_that_cannot_be_imported_is_never_cached():
    class Local:
        pass

    assert compute_class_hash(Local) != compute_class_hash(Local)


@pytest.mark.parametrize("name", ["text.py", "stats/new/deep/kernel.py", "report/page.html"])
def test_any_file_of_the_package_changes_the_environment_hash(tmp_path, monkeypatch, name):
    monkeypatch.setattr(source_hash, "PACKAGE_DIRECTORY", tmp_path)
    hashes = []
    for text in ("a = 1", "a = 2", "a = 1"):
        write_source(tmp_path / name, text)
        hashes.append(get_environment_hash.__wrapped__())
    assert hashes[0] == hashes[2] != hashes[1]


def test_another_library_version_is_a_miss(tmp_path, monkeypatch):
    monkeypatch.setattr(disk, "get_environment_hash", get_environment_hash.__wrapped__)
    cache = Cache(tmp_path / "cache")
    cache.set("key", 1)
    assert cache.get("key") == 1
    (tmp_path / "site" / "pyarrow-99.0.dist-info").mkdir(parents=True)
    monkeypatch.syspath_prepend(tmp_path / "site")
    assert cache.get("key") is None
