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
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: snug-k8s/snug@main
        with:
          mode: pr
          prometheus: ${{ vars.PROMETHEUS_URL }}
          prometheus-token: ${{ secrets.PROMETHEUS_TOKEN }}
