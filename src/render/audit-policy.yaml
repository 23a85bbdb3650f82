# The default audit policy. The first rule that matches a request decides its level.
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
omitManagedFields: true
rules:
  # Every access to these is logged, but never with a body, because they hold credentials.
  - level: Metadata
    resources:
      - {group: "", resources: [secrets, serviceaccounts/token]}
  # Probes, heartbeats and the control plane's own reads would drown everything else.
  - level: None
    nonResourceURLs: ["/healthz*", "/livez*", "/readyz*"]
  - level: None
    verbs: [get, update]
    resources:
      - {group: coordination.k8s.io, resources: [leases]}
  - level: None
    users: &control-plane
      - karmada-install
      - system:apiserver
      - system:kube-controller-manager
      - system:karmada:karmada-aggregated-apiserver
      - system:karmada:karmada-controller-manager
      - system:karmada:karmada-descheduler
      - system:karmada:karmada-metrics-adapter
      - system:karmada:karmada-scheduler
      - system:karmada:karmada-search
      - system:karmada:karmada-webhook
    verbs: [get, list, watch]
  - level: None
    users: *control-plane
    resources:
      - {group: "", resources: [events]}
      - {group: authentication.k8s.io, resources: [tokenreviews]}
      - {group: authorization.k8s.io, resources: [subjectaccessreviews]}
  # A change of rights or of placement is logged with the request's body.
  - level: Request
    verbs: [create, update, patch, delete, deletecollection]
    resources:
      - {group: rbac.authorization.k8s.io}
      - {group: policy.karmada.io, resources: [propagationpolicies, clusterpropagationpolicies, clustertaintpolicies]}
  - level: Metadata
