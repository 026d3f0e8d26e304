name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  tox:
    runs-on: ${{ matrix.os || 'ubuntu-latest' }}
    defaults: {run: {shell: bash}}
    strategy:
      fail-fast: false
      matrix:
        include:
          - {python: "3.11", environments: "full"}
          - {python: "3.12", environments: "py312"}
          - {python: "3.13", environments: "py313"}
          - {python: "3.14", environments: "py314"}
          - {python: "3.13", environments: "py313", os: windows-latest}
          - {python: "3.13", environments: "py313", os: macos-latest}
          - {python: "3.11", environments: "lint,types"}
          - {python: "3.11", environments: "jax"}
          - {python: "3.11", environments: "lowest"}
          - {python: "3.11", environments: "leaks"}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
      - run: brew install libomp
        if: runner.os == 'macOS'
      - name: Install the oldest Python that `hipot leaks --python` supports
        if: matrix.environments == 'leaks'
        run: |
          conda create -q -y -p "$RUNNER_TEMP/oldest" -c conda-forge --override-channels python=3.6
          sudo ln -s "$RUNNER_TEMP/oldest/bin/python3.6" /usr/local/bin/python3.6
      - run: pip install -c constraints.txt tox tox-uv
      - run: tox --skip-missing-interpreters false -e "$ENVIRONMENTS"
        env:
          ENVIRONMENTS: ${{ matrix.environments }}

  report:
    runs-on: ubuntu-latest
    env:
      HIPOT_DATA: ${{ github.workspace }}/build/data
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - run: pip install -c constraints.txt tox tox-uv .
      - run: hipot fetch etth1 ettm1
      - run: hipot run --out build/report
      - run: tox -e bench -- -m "not slow"
        if: ${{ !cancelled() }}
      - name: Put the verdict and benchmark tables in the job summary
        if: ${{ !cancelled() }}
        run: cat build/report/report.md build/benchmarks.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: reports
          path: |
            build/report
            build/benchmarks.*
