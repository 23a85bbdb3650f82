# A tour of the remaining fields. Take only what you need.
apiVersion: karmada-install.io/v1alpha1
kind: KarmadaInstall
metadata:
  name: tuned
  namespace: karmada
spec:
  registry: mirror.example.com/docker.io
  registryLayout: Upstream
  tag: m1
  version: v1.18.2
  imagePullPolicy: Always
  kubernetes:
    registry: mirror.example.com/registry.k8s.io
    tag: v1.34.3
  etcd:
    registry: mirror.example.com/registry.k8s.io
    tag: 3.5.16-0
    extraArgs:
      quota-backend-bytes: "4294967296"
  components:
    controllerManager:
      image: mirror.example.com/patched/karmada-controller-manager:v1.18.2-acme.1
      featureGates:
        Failover: true
      extraArgs:
        v: "2"
      resources:
        requests: {cpu: 500m, memory: 512Mi}
        limits: {memory: 2Gi}
      nodeSelector:
        node-role.kubernetes.io/infra: ""
      tolerations:
        - {key: node-role.kubernetes.io/infra, operator: Exists}
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - {key: kubernetes.io/arch, operator: In, values: [amd64]}
      topologySpreadConstraints: []
      priorityClassName: platform
      podLabels:
        team: platform
      podAnnotations:
        prometheus.io/scrape: "true"
    descheduler: {enabled: true}
    search: {enabled: true}
    agent:
      image: edge.example.com/karmada-agent:v1.18.2
    schedulerEstimator:
      image: mirror.example.com/patched/karmada-scheduler-estimator:v1.18.2-acme.1
  crds:
    url: https://files.example.com/karmada/v1.18.2/crds.tar.gz
    sha256: "0000000000000000000000000000000000000000000000000000000000000000" # from sha256sum crds.tar.gz
  expose:
    serviceType: NodePort
    nodePort: 32443
    annotations:
      external-dns.alpha.kubernetes.io/hostname: karmada.example.com
    extraSANs: [192.0.2.10]
    externalAddress: karmada.example.com
  certificates:
    validity: 2160h
    caSecretRef:
      name: company-ca
  deletionPolicy: Delete
  suspend: false
