# Apart from CI, since it builds two more servers and runs the usage suite on each.
name: Stores

on:
  push:
    branches: [main]
  pull_request:

permissions: {}

concurrency:
  group: stores-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  stores:
    runs-on: ubuntu-latest
    timeout-minutes: 60 # with no cache, it first compiles Prometheus, Thanos and VictoriaMetrics
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-go@b7ad1dad31e06c5925ef5d2fc7ad053ef454303e # v7.0.0
        with:
          go-version-file: go.mod
          cache: false # it would share CI's key, and fill that cache with the servers' sources
      - name: Restore the servers
        id: tools
        uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: ~/.cache/snug/tools
          key: stores-${{ runner.os }}-${{ runner.arch }}-${{ hashFiles('tools/*/go.mod', 'internal/test/testbed/binary.go') }}
      - run: make test-stores
      # Also after a failure, so that a failing test does not cost another build.
      - name: Save them
        if: ${{ !cancelled() && steps.tools.outputs.cache-hit != 'true' }}
        uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: ~/.cache/snug/tools
          key: ${{ steps.tools.outputs.cache-primary-key }}
