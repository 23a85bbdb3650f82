image:
  # Required. The operator's image without a tag, such as registry.example.com:5000/platform/karmada-install.
  repository: ""
  # The default is the chart's appVersion.
  tag: ""
  # If this is set, as in sha256:..., the node pulls the image by its digest.
  digest: ""
  pullPolicy: Always

# Secrets in the release's namespace with the login for the operator's image, such as [{name: regcred}].
imagePullSecrets: []

# One replica is the leader, and the others are standbys.
replicas: 2

resources:
  requests: {cpu: 50m, memory: 32Mi}
  limits: {memory: 1Gi}

# The namespaces to watch. They must exist, and the operator gets rights only in them. If the list is empty, the
# operator watches all namespaces.
watchNamespaces: []

# More environment variables, as in a container. Each flag of the operator has a variable.
extraEnv: []

# These have the same meaning as in a pod.
podLabels: {}
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {} # By default, the replicas prefer different nodes. Any value replaces that default.
topologySpreadConstraints: []
priorityClassName: ""

crds:
  # Set this to false if another tool applies the CRDs. Helm never deletes them.
  enabled: true

# The ServiceMonitor and the alerts need the CRDs of the Prometheus operator. Add the labels that your Prometheus selects.
serviceMonitor:
  enabled: false
  labels: {}

alerts:
  enabled: false
  labels: {}

# A ConfigMap with a Grafana dashboard. Grafana's sidecar finds it by the label grafana_dashboard.
dashboard:
  enabled: false
  labels: {}
