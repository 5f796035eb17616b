version: "2"
run:
  tests: true
  build-tags: [e2e]
linters:
  default: none
  enable: [errcheck, errorlint, govet, ineffassign, revive, staticcheck, unused]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
