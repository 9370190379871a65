import json

from restudy.manual.json_schema import build_study_schema


def test_the_command_prints_the_schema(run_cli):
    assert json.loads(run_cli("schema").stdout) == build_study_schema()
