# A new release of an agent can break a harness with no change here.
name: Newest agents

on:
  schedule:
    - cron: "23 5 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  newest:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v2
      - run: sudo .ci/install-programs
      - name: Allow the user namespaces that keep the lab off the network
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: make test-versions ARGS=newest
