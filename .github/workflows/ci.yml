name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.event_name }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  tox:
    name: ${{ matrix.environment }}
    runs-on: ubuntu-latest
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        environment:
          - py314
          - py315
          - oldest
          - imbalanced-learn
          - inmoose
          - wheel-py314
          - wheel-py315
          - lint
          - types
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      # tox-uv downloads any other Python that an environment needs.
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - run: pip install tox-uv
      - run: tox -e ${{ matrix.environment }}

  # The committed reports come from partial copies of GEO's files. On the downloaded files,
  # `restudy diff` exits with 2 until their baselines are committed: see CONTRIBUTING.md.
  reproduce:
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-latest
    timeout-minutes: 90
    env:
      RESTUDY_CACHE: ${{ github.workspace }}/build/cache
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - run: pip install tox-uv
      # Downloads only: a rerun that read cached fits would verify nothing.
      - uses: actions/cache@v6
        with:
          path: |
            build/cache/geo
            build/cache/gene
            build/cache/downloads
          key: geo-${{ hashFiles('studies/*.yaml') }}
          restore-keys: geo-
      - run: tox -e reproduce
      - name: Post the summary
        if: ${{ !cancelled() }}
        run: .tox/reproduce/bin/restudy diff reports build/rerun >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: rerun
          path: build/rerun

  bench:
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - run: pip install tox-uv
      - run: tox -e bench
