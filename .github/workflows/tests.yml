name: tests

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - run: pip install -e ".[dev]"
      - name: Run the README's first command in cmd.exe
        if: runner.os == 'Windows'
        shell: cmd
        run: fivecrowns tournament quick
      - name: Lint and check types
        if: runner.os == 'Linux'
        run: ruff check . && ruff format --check . && mypy && lint-imports --no-cache && zensical build --clean
      - run: pytest -n 2
        env:
          PYTHONUTF8: "1" # the tests read and write text without naming an encoding
