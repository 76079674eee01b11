name: Toolchain
description: Go, micromamba for the test tools, and the cache of those tools

runs:
  using: composite
  steps:
  - uses: actions/setup-go@v6
    with:
      go-version-file: go.mod
  - uses: mamba-org/setup-micromamba@v2
  - uses: actions/cache@v4
    with:
      path: ~/.cache/kubectl-owner
      key: tools-${{ runner.os }}-${{ hashFiles('internal/dev/testcluster/tools/table.go', 'tools/*/go.sum') }}
