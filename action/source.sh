#!/usr/bin/env bash
# Names the binary after what it is built from. A workflow's hashFiles cannot:
# it sees only the workspace, and an action lies outside it.
set -euo pipefail
cd "$GITHUB_ACTION_PATH"

sum=(sha256sum)
command -v sha256sum >/dev/null || sum=(shasum -a 256)

# Whatever is not listed here counts, so that a new embedded file does too.
digest=$(
  find . \( -path './.*' -o -path ./bin -o -path ./docs -o -path ./README.md -o -path ./test -o -path ./tools \
    -o -name testdata -o -name '*_test.go' \) -prune -o -type f -print0 |
    LC_ALL=C sort -z | xargs -0 "${sum[@]}" | "${sum[@]}"
)
key="snug-$RUNNER_OS-$RUNNER_ARCH-${digest:0:32}"

{
  echo "key=$key"
  echo "binary=$RUNNER_TEMP/$key/snug"
  echo "go-version=$(sed -n 's/^go //p' go.mod)"
} >>"$GITHUB_OUTPUT"
