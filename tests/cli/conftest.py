from typing import NamedTuple

import pytest

from restudy.cli.app import main
from tests.helpers.small_study import write_small_study


class CommandResult(NamedTuple):
    status: int
    stdout: str
    stderr: str


@pytest.fixture
def run_cli(capsys, monkeypatch, tmp_path):
    """A function that runs a command in this process, offline, in an empty working directory."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RESTUDY_OFFLINE", "1")

    def run_command(*arguments):
        worker_options = ["--jobs", "1"] if arguments[0] == "run" else []
        with pytest.raises(SystemExit) as exit_info:
            main([*map(str, arguments), *worker_options])
        return CommandResult(exit_info.value.code, *capsys.readouterr())

    return run_command


@pytest.fixture
def spec_path(tmp_path):
    return write_small_study(tmp_path / "study")
