name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
    - uses: actions/checkout@v5
    - uses: ./.github/toolchain
    # The Metal3 controllers listen on every address, so their tests make a network of their own.
    - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
    - run: .ci/run
