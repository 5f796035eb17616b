version: 1
repository: https://git.example.com/acme/fleet
editTemplates: true
prometheus:
  url: https://prometheus.example.com
  matchers: {env: prod}
  authorization: {type: Token, credentials_file: /secrets/token}
  tls_config: {ca_file: /tls/ca.pem, cert_file: /tls/tls.crt, key_file: /tls/tls.key, server_name: prometheus, insecure_skip_verify: true}
  http_headers:
    X-Scope-OrgID: {values: [shop]}
    X-Api-Key: {files: [/secrets/key]}
clusters:
  eu:
    server: https://eu.example.com
    labels: {region: eu}
    prometheus: {matchers: {cluster: eu}, authorization: {credentials_env: SNUG_PROMETHEUS_EU}}
  us:
    prometheus: {basic_auth: {username: snug, password_file: /secrets/password}}
  ca:
    prometheus: {basic_auth: {username: snug, password_env: SNUG_PROMETHEUS_CA}}
  ap:
    prometheus:
      oauth2:
        client_id: snug
        client_secret_file: /secrets/oauth2
        token_url: https://login.example.com/token
        scopes: [metrics]
        endpoint_params: {audience: prometheus}
        tls_config: {ca_file: /tls/login.pem}
  au:
    prometheus: {oauth2: {client_id: snug, client_secret_env: SNUG_PROMETHEUS_AU, token_url: "https://login.example.com/token"}}
  sa:
    prometheus:
      sigv4:
        region: sa-east-1
        access_key: EXAMPLE
        secret_key_file: /secrets/aws
        role_arn: arn:aws:iam::123456789012:role/snug
        external_id: fleet
        use_fips_sts_endpoint: true
        service_name: execute-api
  af:
    prometheus: {sigv4: {region: af-south-1, access_key: EXAMPLE, secret_key_env: SNUG_PROMETHEUS_AF}}
  me:
    prometheus: {sigv4: {region: me-south-1, profile: metrics}}
apps:
  - {name: web, path: charts/web, values: [values-prod.yaml], release: front, namespace: web, cluster: eu}
kinds:
  - {group: queue.example.com, kind: Queue, resources: spec.resources, container: broker, pods: {kind: StatefulSet, name: "{name}-server"}}
  - {kind: Runner, podSpec: spec.template.spec}
rules:
  - match: {namespace: "shop*", kind: Deployment, name: api, container: app}
    mode: in-place-or-recreate
    live: raise
    gate: aggressive
    prGate: responsive
    hpa: retarget
    cpu: {buffer: 25%, min: 50m, max: "4", limit: fixed}
    memory: {buffer: 30%, min: 128Mi, max: 8Gi, limit: manage}
    restart: true
    jobs: true
    resizePolicy: {cpu: NotRequired, memory: RestartContainer}
pullRequests:
  groupBy: workload
  maxOpen: 3
  minSaving: 12.5
  base: release/2
  titlePrefix: "chore:"
  labels: [sizing]
  urgentLabel: page
  reviewers: [acme/platform]
  draft: true
  signCommits: true
actuator:
  paused: true
prices: {cpuCoreMonth: 31, memoryGiBMonth: 4.5, currency: EUR}
