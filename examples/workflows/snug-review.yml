# Judges the sizing changes in each pull request. Copy it to .github/workflows/.
name: snug review

on:
  pull_request:

permissions: {}

concurrency:
  group: snug-review-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  review:
    runs-on: ubuntu-latest # or a runner of your own that reaches Prometheus
    timeout-minutes: 30
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false # snug fetches the base itself
      - uses: snug-k8s/snug@main
        with:
          mode: review
          fail-on: risk
          prometheus: ${{ vars.PROMETHEUS_URL }}
          prometheus-token: ${{ secrets.PROMETHEUS_TOKEN }}
