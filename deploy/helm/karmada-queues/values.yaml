# Build the image from the Dockerfile, and push it where your cluster can pull it.
image:
  repository: karmada-queues
  tag: ""  # The chart's appVersion.
  pullPolicy: IfNotPresent
  pullSecrets: []

# The chart makes up no secret, so an upgrade or an Argo CD sync cannot change one.
# Either name a Secret with the keys below, or set this to "" and give them under `secrets`.
existingSecret: karmada-queues
secrets:
  databaseUrl: ""
  brokerUrl: ""
  secretKey: ""
  kubeconfig: ""           # For Karmada's API server.
  gateCaSeed: ""           # With certificate.source: own.
  metricsToken: ""         # With monitoring.podMonitor.
  oidcClientSecret: ""     # With settings.oidcIssuer.

# A Secret whose `kubeconfig` the install and uninstall hooks use in place of the one above.
installerSecret: ""

# The install hook makes Karmada report the ready and terminating pods of Jobs. See docs/install.md.
jobReadiness: false

# Each becomes a variable of every process: keepEmptyWorkloads is KQ_KEEP_EMPTY_WORKLOADS.
# docs/configuration.md describes them. An empty one has its default.
settings:
  observeOnly: false
  namespaceSelector: ""
  ownNamespace: ""
  gateScaleUps: true
  gateAllKinds: false
  gateKinds: []
  keepEmptyWorkloads: false
  parkEmptyWorkloads: true
  queueKeys: []
  releaseConcurrency: 8
  leaseSeconds: 10
  stallSeconds: 120
  placementTimeoutSeconds: 60
  resyncSeconds: 600
  historyDays: 30
  usageDays: 400
  usageLabels: []
  eventsPerSecond: 10
  publicUrl: ""
  allowedHosts: []
  trustedProxies: ""
  banner: ""
  sessionHours: 24
  oidcIssuer: ""
  oidcClientId: ""
  oidcName: ""
  oidcScopes: []
  oidcGroupsClaim: ""
  oidcRoles: ""
  oidcTokenDays: 30
  # The API takes tenants' Karmada tokens. First bind the role karmada-queues-auth: see docs/access.md.
  kubernetesAuth: false
  kubernetesAudience: []
  kubernetesCacheSeconds: 10
  idleCheckSeconds: 15
  # Paths, which extraVolumes of the worker and of web can supply.
  prometheusTokenFile: ""
  prometheusCa: ""
  metricsPublic: false
  logFormat: json
  logLevel: info

certificate:
  # own: each gate issues and renews its own, from a CA derived from gateCaSeed.
  # cert-manager: from issuerRef, or from a CA that the chart asks cert-manager for.
  # existingSecret: a TLS Secret of yours.
  source: own
  issuerRef: {}
  existingSecret: ""
  # True if the Secret has no ca.crt, as the API server already trusts the issuer.
  systemTrust: false

web:
  replicas: 2
  service: {type: ClusterIP, port: 80, annotations: {}}
  resources: {requests: {cpu: 100m, memory: 256Mi}}
  extraArgs: []
  extraEnv: []

gate:
  # Where Karmada's API server reaches the gate. The default is the Service's name, which resolves only if
  # that API server runs in this cluster.
  url: ""
  replicas: 2
  service: {type: ClusterIP, port: 8443, annotations: {}}
  resources: {requests: {cpu: 100m, memory: 96Mi}}
  extraEnv: []

worker:
  replicas: 2
  resources: {requests: {cpu: 250m, memory: 512Mi}}
  extraArgs: []
  extraEnv: []

beat:
  replicas: 1
  resources: {requests: {cpu: 20m, memory: 160Mi}}
  extraArgs: []
  extraEnv: []

# The hooks.
migrate: {extraArgs: [], extraEnv: []}
install: {extraArgs: [], extraEnv: []}
uninstall: {extraArgs: [], extraEnv: []}

# Every component and hook also takes resources, podAnnotations, nodeSelector, tolerations, affinity,
# priorityClassName, extraVolumes and extraVolumeMounts.

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  seccompProfile: {type: RuntimeDefault}

# For settings.publicUrl.
ingress:
  enabled: false
  className: ""
  annotations: {}
  tlsSecret: ""

monitoring:
  # These two need the Prometheus Operator.
  podMonitor: false
  alerts: false
  # A ConfigMap for Grafana's sidecar.
  dashboard: false
  labels: {}
