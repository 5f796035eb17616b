# Opens, updates and closes right-sizing pull requests. Copy it to .github/workflows/.
# Turn on Settings > Actions > General > "Allow GitHub Actions to create and approve pull requests".
name: snug

on:
  schedule:
    - cron: "17 */6 * * *" # often, so that a raise after an OOM kill does not wait a day
  workflow_dispatch:

permissions: {}

concurrency:
  group: snug
  cancel-in-progress: false

jobs:
  pull-requests:
    runs-on: ubuntu-latest # or a runner of your own that reaches Prometheus
    timeout-minutes: 30
    permissions:
      contents: write
      pull-requests: write
      issues: write # for pullRequests.dashboard, and to create a label that does not exist yet
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: <OWNER>/<REPOSITORY>@<COMMIT> # fill in your copy of snug
        with:
          mode: pr
          prometheus: ${{ vars.PROMETHEUS_URL }}
          prometheus-token: ${{ secrets.PROMETHEUS_TOKEN }}
          cache-key: ${{ secrets.SNUG_CACHE_KEY }} # if it is set, each run reads only the new usage
