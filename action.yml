name: snug
description: Right-size Kubernetes workloads through pull requests, and review anyone's sizing changes against real usage.
branding:
  icon: minimize-2
  color: green

inputs:
  mode:
    description: "`pr` keeps pull requests, `review` judges this one, `verify` judges the merged ones, and `plan` only reports"
    default: pr
  path:
    description: Only the apps under this directory
    default: .
  config:
    description: The configuration file, in place of the nearest `.snug.yaml`
  prometheus:
    description: The URL of Prometheus, in place of `prometheus.url`
  prometheus-token:
    description: A bearer token for Prometheus
  cache-key:
    description: A secret of at least 32 characters. With it, usage is kept between runs, encrypted
  usage:
    description: A file from `snug snapshot`, in place of Prometheus
  at:
    description: The end of the usage window in RFC 3339, in place of now
  app:
    description: Only apps whose name matches this glob
  cluster:
    description: Only apps whose cluster matches this glob
  namespace:
    description: Only workloads whose namespace matches this glob
  base:
    description: The branch to merge into, in place of the default branch or, in `review`, the pull request's base
  strict:
    description: Fail if any app does not render
    default: "false"
  dry-run:
    description: In `pr`, show the pull requests and write nothing
    default: "false"
  fail-on:
    description: In `review`, fail on a finding this grave, such as `risk`. In `verify`, `regressed`
  pull-request:
    description: In `review`, the pull request's number, in place of the event's
  token:
    description: The token for the repository. `SNUG_TOKEN` in `env` beats it
    default: ${{ github.token }}
  forge:
    description: "`gitea` for Gitea or Forgejo, in place of `github`"
  forge-url:
    description: The URL of the forge or its API, in place of the remote's host
  binary:
    description: A snug binary to run, in place of building one

outputs:
  changes:
    description: The number of containers that the plan changes or, in `review`, that the pull request does. In `verify`, of merged changes
    value: ${{ steps.snug.outputs.changes }}
  saving:
    description: What those changes save a month, negative if they cost more
    value: ${{ steps.snug.outputs.saving }}
  pull-requests:
    description: In `pr`, a JSON list of the numbers of the pull requests that this run opened or updated
    value: ${{ steps.snug.outputs.pull-requests }}
  risks:
    description: In `review`, the number of risks that it shows
    value: ${{ steps.snug.outputs.risks }}
  regressions:
    description: In `verify`, the number of changes that regressed
    value: ${{ steps.snug.outputs.regressions }}
  result-file:
    description: The path of a file with what the command prints under `-o json`
    value: ${{ steps.snug.outputs.result-file }}

# An expression in `run` is pasted into the script, so values go through `env`.
runs:
  using: composite
  steps:
    - name: Identify the source
      id: source
      if: inputs.binary == ''
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/source.sh"

    - name: Restore the binary
      id: cache
      if: inputs.binary == ''
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        key: ${{ steps.source.outputs.key }}
        path: ${{ steps.source.outputs.binary }}

    - name: Set up Go
      if: inputs.binary == '' && steps.cache.outputs.cache-hit != 'true'
      uses: actions/setup-go@b7ad1dad31e06c5925ef5d2fc7ad053ef454303e # v7.0.0
      with:
        go-version: ${{ steps.source.outputs.go-version }}
        cache: "false"

    - name: Build snug
      if: inputs.binary == '' && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      env:
        SNUG_BINARY: ${{ steps.source.outputs.binary }}
        CGO_ENABLED: "0"
        GOWORK: "off"
      run: go build -C "$GITHUB_ACTION_PATH" -buildvcs=false -ldflags=-s -o "$SNUG_BINARY" ./cmd/snug

    # Saved before snug runs, so that a review that fails does not cost another build.
    - name: Save the binary
      if: inputs.binary == '' && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        key: ${{ steps.source.outputs.key }}
        path: ${{ steps.source.outputs.binary }}

    # A fork's pull request can restore the default branch's caches, so nothing is kept without a secret to encrypt it.
    - name: Name the kept usage
      id: usage
      if: inputs.cache-key != '' && inputs.mode != 'review' && inputs.mode != 'verify' && inputs.usage == ''
      shell: bash
      env:
        INPUT_CACHE_KEY: ${{ inputs.cache-key }}
        SELECTION: >-
          ${{ inputs.path }};${{ inputs.config }};${{ inputs.prometheus }};${{ inputs.app }};${{ inputs.cluster }};${{ inputs.namespace }}
      run: bash "$GITHUB_ACTION_PATH/action/usage.sh"

    - name: Restore usage
      if: steps.usage.outputs.key != ''
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        key: ${{ steps.usage.outputs.key }}
        restore-keys: ${{ steps.usage.outputs.prefix }}
        path: ${{ steps.usage.outputs.path }}

    - name: Run snug
      id: snug
      shell: bash
      env:
        SNUG_BINARY: ${{ inputs.binary || steps.source.outputs.binary }}
        GITHUB_TOKEN: ${{ inputs.token }}
        MERGE_GROUP_BASE_REF: ${{ github.event.merge_group.base_ref }}
        INPUT_MODE: ${{ inputs.mode }}
        INPUT_PATH: ${{ inputs.path }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_PROMETHEUS: ${{ inputs.prometheus }}
        INPUT_PROMETHEUS_TOKEN: ${{ inputs.prometheus-token }}
        INPUT_CACHE_KEY: ${{ inputs.cache-key }}
        KEPT_USAGE: ${{ steps.usage.outputs.path }}
        INPUT_USAGE: ${{ inputs.usage }}
        INPUT_AT: ${{ inputs.at }}
        INPUT_APP: ${{ inputs.app }}
        INPUT_CLUSTER: ${{ inputs.cluster }}
        INPUT_NAMESPACE: ${{ inputs.namespace }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_STRICT: ${{ inputs.strict }}
        INPUT_DRY_RUN: ${{ inputs.dry-run }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_PULL_REQUEST: ${{ inputs.pull-request }}
        INPUT_FORGE: ${{ inputs.forge }}
        INPUT_FORGE_URL: ${{ inputs.forge-url }}
      run: exec bash "$GITHUB_ACTION_PATH/action/run.sh"

    # Also after a failure, which may concern one cluster of many.
    - name: Save usage
      if: steps.usage.outputs.key != '' && !cancelled()
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        key: ${{ steps.usage.outputs.key }}
        path: ${{ steps.usage.outputs.path }}
