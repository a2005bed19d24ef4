# single: everything in one pod. edge: a cluster's watcher and executor. hub: rebalancers and API.
mode: single
# This cluster's name in the fleet. An edge must have one; in single mode it is "default".
cluster: ""
# Evict. Without it this is a dry run, and no account may evict. In a fleet, set it at both ends:
# the hub and the edge.
apply: false
# Start a pod's replacement first where its workload can, and hold a last replica that cannot.
# Set it at both ends. Its rights exist only with `apply`.
surge: false
# With `surge`, evict such a last replica all the same.
allowDowntime: false
# What one cluster may use of a rebalancer. Null is 1Gi of objects, and 5,000 messages a second.
maxClusterMemory: null
maxClusterRate: null
# Lets the executor cordon and taint nodes: roost drain, Consolidate, MakeRoom. Only with `apply`.
# It is implied where this release's `enable` or inline policy turns one of the two strategies on.
drain: false
# manual: what a strategy would start waits until a person approves it. Not for an edge.
approval: auto

image:
  # Build it from the Dockerfile and push it to a registry of your own.
  repository: roost
  # Defaults to the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# `recommended`, or a DeschedulerPolicy inline or with --set-file. Without one, the default holds.
# An edge needs it only if it reads measured usage.
policy: ""
# At a hub: policies by cluster name. Other clusters get `policy`, or stay idle without one.
clusterPolicies: {}
# Follow each cluster's own KubeDescheduler instead. Set it at both ends.
policyFromCluster: false
# Strategies to add to the policy.
enable: []
# Operators that are trusted to replace their pods, as KIND.GROUP: [CloneSet.apps.kruise.io].
controllers: []
# The clusters' KubeSchedulerConfiguration, inline or with --set-file.
schedulerConfig: ""
# Overrides rate, window, schedulerConfig, surge and approval. A change needs no restart.
# They set the hub's side only, so an executor's own `limits` and `surge` still cap them.
settings: {}
# By cluster name, over `settings`: {prod: {rate: 5/m, approval: manual}}.
clusterSettings: {}
# Instead of both, a ConfigMap of your own, with the keys default.yaml and <cluster>.yaml.
settingsConfigMap: ""

# The hub and each executor enforce their own limits. Give both the same.
limits:
  rate: 10/m
  maxInFlight: 10
  # 0 is no limit.
  maxPerNamespace: 0
  maxPerNode: 0
  # Such as "Mon-Fri 22:00-06:00 Europe/Berlin".
  window: ""

steering:
  # A hub steers wherever an edge does. The webhook and its rights exist only with `apply`.
  enabled: false
  port: 8443

# Rights that only a policy with measured usage needs.
usage:
  metricsApi: false
  # The policy's Prometheus authToken: {namespace: monitoring, name: prometheus-token}.
  prometheusTokenSecret: {}

# Each *Secret names a Secret that you create in the release's namespace, with the key that is given.
kafka:
  # HOST:PORT[,HOST:PORT]
  brokers: ""
  tls: false
  # Key: ca.crt
  caSecret: ""
  certSecret: ""
  # The Secret of a Strimzi KafkaUser has user.crt and user.key.
  certSecretKeys: {cert: tls.crt, key: tls.key}
  username: ""
  # Key: password
  passwordSecret: ""
  # Or SCRAM-SHA-256, PLAIN or AWS_MSK_IAM. A token or an OAuth client implies OAUTHBEARER.
  saslMechanism: SCRAM-SHA-512
  # For AWS_MSK_IAM, where the brokers' names do not give it.
  awsRegion: ""
  # Key: token
  tokenSecret: ""
  # Or the path of a token that extraVolumes mounts.
  tokenFile: ""
  oauth:
    # The token endpoint.
    url: ""
    clientId: ""
    # Key: secret
    clientSecret: ""
    # Key: ca.crt
    caSecret: ""
    scope: ""
    audience: ""
    # Such as {logicalCluster: lkc-1, identityPoolId: pool-2}.
    extensions: {}
  group: roost-rebalancer

database:
  # postgresql://USER@HOST:PORT/NAME?sslmode=verify-full. Without it, single mode uses SQLite.
  url: ""
  # Key: password
  passwordSecret: ""
  # Key: ca.crt
  caSecret: ""

notifications:
  webhookUrl: ""
  # Key: secret
  webhookSecret: ""
  # Key: url
  slackSecret: ""
  # Where people open the dashboard, for the link to a proposal: https://roost.example.com.
  dashboardUrl: ""

# Key: tokens.yaml. Without it the API and the dashboard let nobody in.
tokensSecret: ""
# Key: token. Every service's /metrics then asks for it, and the ServiceMonitor sends it.
metricsTokenSecret: ""

journal:
  # The most that all journals may take, such as 50Gi, or `none`. On SQLite the default is 70% of
  # the volume. Postgres has none: give it half of its disk.
  size: ""
  # How far back they reach while there is room. The default is 30d.
  retention: ""

# SQLite's volume. Uninstalling keeps it, because it holds the journal.
persistence:
  size: 10Gi
  storageClass: ""
  existingClaim: ""

# These two need the Prometheus Operator.
serviceMonitor:
  enabled: false
  labels: {}
prometheusRule:
  enabled: false
  labels: {}

openshift:
  # Binds cluster-monitoring-view, which a policy needs to query OpenShift's own Prometheus.
  # auto: with policyFromCluster, where the chart sees OpenShift's API. Or true, or false.
  queryPrometheus: auto
  # Lets that Prometheus find this release's pods. User workload monitoring does not need it.
  allowScraping: false

serviceAccount:
  # On every account, such as eks.amazonaws.com/role-arn. A hub then gets accounts, with no rights.
  annotations: {}

# For each service, extraArgs takes any other option of its command, such as --settle=5m.
# The requests cover one cluster of 5,000 nodes, and single's one of 1,000: see docs/performance.md.
single:
  extraArgs: []
  resources: {requests: {cpu: 200m, memory: 384Mi}, limits: {memory: 2Gi}}
watcher:
  extraArgs: []
  resources: {requests: {cpu: 100m, memory: 160Mi}, limits: {memory: 1Gi}}
executor:
  replicas: 2
  extraArgs: []
  resources: {requests: {cpu: 50m, memory: 128Mi}, limits: {memory: 512Mi}}
rebalancer:
  replicas: 2
  extraArgs: []
  resources: {requests: {cpu: 300m, memory: 448Mi}, limits: {memory: 4Gi}}
api:
  replicas: 1
  extraArgs: []
  resources: {requests: {cpu: 100m, memory: 256Mi}, limits: {memory: 2Gi}}
jobs:
  resources: {requests: {cpu: 100m, memory: 192Mi}, limits: {memory: 512Mi}}

# For every pod.
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
podAnnotations: {}
# The chart's own labels cannot be replaced.
podLabels: {}
nodeSelector: {}
tolerations: []
priorityClassName: ""
