from pathlib import Path

import pytest

import restudy
from restudy.errors import SpecError
from tests.api.installed_package import assert_winsorize_is_audited

EXAMPLE_DIRECTORY = Path(__file__).parents[2] / "examples" / "winsorize"


def test_a_spec_cannot_use_a_step_that_is_not_installed():
    with pytest.raises(SpecError, match="unknown step 'winsorize'"):
        restudy.load(EXAMPLE_DIRECTORY / "study.yaml")


def test_an_installed_step_is_run_audited_and_in_the_schema(tmp_path):
    assert_winsorize_is_audited(EXAMPLE_DIRECTORY, tmp_path)
