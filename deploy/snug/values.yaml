# docs/install.md is the guide. A Secret is always named here, never written.

image:
  # Required. `make image` builds the image: push it to a registry of yours.
  repository: ""
  tag: "" # by default the chart's appVersion
  digest: "" # sha256:..., which beats the tag
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The content of .snug.yaml, as a map or as text: --set-file config=.snug.yaml
config:
# Or a ConfigMap of yours, with the key .snug.yaml.
existingConfigMap: ""

prometheus:
  url: "" # in place of prometheus.url in the configuration
  token: {} # a bearer token: {name: SECRET, key: KEY}

actuator:
  enabled: true
  # snug gets rights in these namespaces only. Empty is the whole cluster.
  namespaces: []
  # Holds the state and the Lease, and must exist. By default the release's namespace.
  stateNamespace: ""
  # This cluster's name, if the configuration has `clusters`.
  cluster: ""
  # The API server judges each resize, and nothing is written.
  dryRun: false
  # The right to evict pods, for `mode: in-place-or-recreate`.
  eviction: false
  # The right to size suspended Jobs, for `jobs: true`.
  jobs: false
  # The right to get the ConfigMaps that pods name. Without it, memory that they may size is not lowered as far.
  readConfigMaps: true
  # One acts. All serve the webhook.
  replicas: 1
  logFormat: json
  # More flags of `snug actuate`, such as --soak=10m.
  extraArgs: []
  resources:
    requests: {cpu: 50m, memory: 256Mi}
    limits: {memory: 1Gi}
  serviceAccountAnnotations: {}
  podAnnotations: {}
  podLabels: {}
  # GOMEMLIMIT is set to the container's memory limit, unless env has it or envFrom is used.
  env: []
  envFrom: []
  volumes: []
  volumeMounts: []
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""

# Gives new pods the live target. It needs either certManager or existingSecret.
webhook:
  enabled: false
  certManager:
    enabled: false
    issuerRef: {} # by default a self-signed Issuer of the chart's
  # A kubernetes.io/tls Secret for NAME-webhook.NAMESPACE.svc, and the CA that signed it, in PEM.
  existingSecret: ""
  caBundle: ""

# Both need Prometheus Operator.
serviceMonitor:
  enabled: false
  labels: {}
prometheusRule:
  enabled: false
  labels: {}

# A CronJob that runs `snug pr --repo`. It has no access to the cluster.
pullRequests:
  enabled: false
  repo: ""
  directory: "" # only the apps under this directory
  schedule: "17 6 * * *"
  timeZone: ""
  suspend: false
  # A run that hangs would block every later one.
  activeDeadlineSeconds: 3600
  forge: github
  forgeURL: ""
  dryRun: false
  # Use `config` in place of the repository's own .snug.yaml.
  useConfig: false
  # Sign in with a token, or as a GitHub App.
  token: {} # {name: SECRET, key: KEY}
  app: {} # {id: 123, privateKey: {name: SECRET, key: KEY}}, and optionally installationId
  # For an SSH remote: a Secret with the keys ssh-privatekey and known_hosts.
  sshSecret: ""
  # Keep usage in a volume, so that a run reads only what is new.
  cache:
    enabled: false
    existingClaim: "" # in place of a claim of the chart's
    storageClassName: ""
    size: 5Gi # about 50,000 containers
    # Lets snug write the volume, unless podSecurityContext has a group. On OpenShift, which assigns one, set 0.
    fsGroup: 65532
  # More flags of `snug pr`, such as --strict.
  extraArgs: []
  resources:
    requests: {cpu: 500m, memory: 512Mi}
    limits: {memory: 2Gi}
  serviceAccountAnnotations: {}
  podAnnotations: {}
  podLabels: {}
  env: [] # such as the variable that notify.url_env names, from a Secret
  envFrom: []
  volumes: []
  volumeMounts: []
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""

# No user ID is set: the image has one, and OpenShift assigns its own.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
