name: Test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  make:
    name: ${{ matrix.targets }}
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        targets: [test, lint check-generated, sdk-lint sdk-test conformance, chaos-short, e2e]
    steps:
    - uses: actions/checkout@v5
      with:
        persist-credentials: false
        # The upgrade tests build the last release from its commit.
        fetch-depth: 0
    - uses: actions/setup-go@v6
      with:
        go-version-file: go.mod
    - uses: mamba-org/setup-micromamba@v2
    - run: make ${{ matrix.targets }}
      env:
        CLUSTER_BACKEND: kind
