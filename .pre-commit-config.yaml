# The hooks run the versions in constraints.txt, as `tox -e lint` does.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: uvx --constraints constraints.txt ruff check --fix
        language: system
        types: [python]
      - id: ruff-format
        name: ruff format
        entry: uvx --constraints constraints.txt ruff format
        language: system
        types: [python]
