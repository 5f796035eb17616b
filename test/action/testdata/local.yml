# Lets actionlint read action.yml, and check these inputs and outputs against it.
name: local
on: workflow_dispatch
permissions: {}
jobs:
  plan:
    runs-on: ubuntu-latest
    steps:
      - uses: ./
        id: snug
        with:
          mode: plan
      - run: jq .saving "$RESULT"
        env:
          RESULT: ${{ steps.snug.outputs.result-file }}
