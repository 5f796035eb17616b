#!/usr/bin/env bash
# Turns the action's inputs into a command line. snug itself writes the summary,
# outputs and annotations. No message here repeats an input, as the runner
# takes commands from the log.
set -euo pipefail

refuse() {
  echo "::error title=snug::$1" >&2
  exit 2
}

args=("$INPUT_MODE")

# option NAME VALUE adds a flag, unless the value is empty.
option() {
  if [[ -n $2 ]]; then args+=("--$1=$2"); fi
}

# switch NAME VALUE adds a flag if the value is true.
switch() {
  case $2 in
    true | True | TRUE) args+=("--$1") ;;
    false | False | FALSE | '') ;;
    *) refuse "The input $1 must be true or false." ;;
  esac
}

case $INPUT_MODE in
  pr | plan | verify) option base "$INPUT_BASE" ;;
  review)
    # A merge group is compared with its branch, not its parent commit: a queue may
    # merge several pull requests on the check of the last one alone.
    branch=${GITHUB_BASE_REF:-${MERGE_GROUP_BASE_REF#refs/heads/}}
    # The remote's branch, since a local one of that name could be the pull request's own.
    base=${INPUT_BASE:-${branch:+origin/$branch}}
    [[ -n $base ]] || refuse "A review needs a base: run it on pull_request or merge_group, or set the input base."
    option base "$base"
    ;;
  *) refuse "The input mode must be pr, review, verify or plan." ;;
esac
command -v -- "$SNUG_BINARY" >/dev/null || refuse "The input binary names no program: give the path of an executable snug."

# snug refuses a flag that the mode lacks, so a misplaced fail-on is not silently ignored.
option config "$INPUT_CONFIG"
option prometheus "$INPUT_PROMETHEUS"
option usage "$INPUT_USAGE"
option at "$INPUT_AT"
option app "$INPUT_APP"
option cluster "$INPUT_CLUSTER"
option namespace "$INPUT_NAMESPACE"
option fail-on "$INPUT_FAIL_ON"
option pull-request "$INPUT_PULL_REQUEST"
option forge "$INPUT_FORGE"
option forge-url "$INPUT_FORGE_URL"
switch strict "$INPUT_STRICT"
switch dry-run "$INPUT_DRY_RUN"

if [[ -n $INPUT_PROMETHEUS_TOKEN ]]; then export SNUG_PROMETHEUS_TOKEN=$INPUT_PROMETHEUS_TOKEN; fi
if [[ -n $KEPT_USAGE ]]; then export SNUG_CACHE_KEY=$INPUT_CACHE_KEY SNUG_USAGE_CACHE_DIR=$KEPT_USAGE; fi
exec -- "$SNUG_BINARY" "${args[@]}" -- "${INPUT_PATH:-.}"
