version: "2"
run:
  tests: true
  build-tags: [e2e, kubelet, corpus, gitea, install, browser, conformance, stores]
linters:
  default: none
  enable: [errcheck, errorlint, govet, ineffassign, revive, staticcheck, unused]
  exclusions:
    rules:
      # Users' kustomizations still have the legacy fields, so snug must read them.
      - path: render/internal/kustomize/
        text: "SA1019: k.Patches(Json6902|StrategicMerge)"
      # The command falls back on it where it has no supervisor.
      - path: (cmd/snug|gitops)/
        text: "SA1019: .*Runaway"
      # It is deprecated for being slow with many sockets, and a test's machine has few.
      - path: internal/test/testbed/
        text: "SA1019: proc.NetTCP"
      # Other programs should not use these, but snug itself still does.
      - linters: [staticcheck]
        text: "SA1019: .*\\.(ForNow|Asked|RunsOf|MostlyResident|FixedTargets|Subject) is deprecated"
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
