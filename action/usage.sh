#!/usr/bin/env bash
# Names the usage that is kept between runs. An entry of a workflow's cache cannot be
# replaced, so each run saves its own, and restores the newest of the same job.
set -euo pipefail

sum=(sha256sum)
command -v sha256sum >/dev/null || sum=(shasum -a 256)

# With the secret in it, the name lets nobody guess the other inputs.
digest=$(printf '%s\0' "$INPUT_CACHE_KEY" "${GITHUB_WORKFLOW:-}" "${GITHUB_JOB:-}" "$SELECTION" | "${sum[@]}")
name="snug-usage-${digest:0:32}"

{
  echo "prefix=$name-"
  echo "key=$name-$GITHUB_RUN_ID-${GITHUB_RUN_ATTEMPT:-1}"
  echo "path=$RUNNER_TEMP/$name"
} >>"$GITHUB_OUTPUT"
