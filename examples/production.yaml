# Meets a production security checklist, and survives the loss of a node. docs/production.md explains each part, and
# lists the Secrets to create first.
apiVersion: karmada-install.io/v1alpha1
kind: KarmadaInstall
metadata:
  name: secured
  namespace: karmada
spec:
  registry: registry.example.com:5000/platform
  tag: v1.18.2
  imagePullSecrets:
    - name: regcred
  encryption:
    enabled: true
    rotate: "2026-12" # each new value replaces the key
  audit:
    enabled: true
  authentication:
    anonymous: false
    oidc:
      issuerURL: https://login.example.com
      clientID: karmada
      usernameClaim: email
      groupsClaim: groups
      caSecretRef:
        name: login-ca
  networkPolicy:
    enabled: true
    apiServerFrom:
      - ipBlock: {cidr: 10.0.0.0/8} # users, pull members, and the nodes that forward the load balancer's traffic
      - namespaceSelector:
          matchLabels: {kubernetes.io/metadata.name: flux-system}
    metricsFrom:
      - namespaceSelector:
          matchLabels: {kubernetes.io/metadata.name: monitoring}
  failover:
    enabled: true
    after: 5m
  certificates:
    validity: 2160h
    caSecretRef:
      name: company-ca
  expose:
    serviceType: LoadBalancer
    loadBalancerClass: example.com/internal
    loadBalancerSourceRanges: [10.0.0.0/8]
    externalAddress: karmada.example.com
  backup:
    schedule: "@hourly"
    keep: 48
    keySecretRef:
      name: backup-key
    s3:
      endpoint: https://s3.example.com
      bucket: backups
      secretRef:
        name: s3-login
  etcd:
    replicas: 3
    storage:
      size: 20Gi
  components:
    apiServer: {replicas: 2}
    aggregatedAPIServer: {replicas: 2}
    webhook: {replicas: 2}
    kubeControllerManager: {replicas: 2}
    scheduler: {replicas: 2}
    controllerManager:
      replicas: 2
      # These four settings show the syntax. Remove what you do not need.
      extraVolumes:
        - name: company-roots
          configMap: {name: company-roots}
      extraVolumeMounts:
        - {name: company-roots, mountPath: /etc/company, readOnly: true}
      env:
        - {name: SSL_CERT_DIR, value: /etc/company}
      sidecarContainers:
        - name: metrics-forwarder
          image: registry.example.com:5000/platform/metrics-forwarder:v1.0.0
          resources:
            requests: {cpu: 10m, memory: 32Mi}
