name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.13"]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: sudo .ci/install-programs
      - run: make demo
      - run: make --keep-going lint test test-long test-guards test-packages

  macos:
    runs-on: macos-15
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: brew install tmux fish
      - run: make demo
      - run: make --keep-going test test-long

  live:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v2
      - run: sudo .ci/install-programs
      - name: Allow the user namespaces that keep the lab off the network
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      # Some of the other tests need the lab's multiplexers.
      - run: make lab
      - run: make --keep-going test test-long test-live
