# Each preset is a value of provider.custom. deploy/rbac.yaml lets the operator read each readiness object.
ClusterAPI:
  # There is no secretType, because the AKS providers set none.
  namePattern: "{cluster}-kubeconfig"
  clusterNameLabel: cluster.x-k8s.io/cluster-name
  keys: [value]
  readiness:
    apiGroup: cluster.x-k8s.io
    resource: clusters
    # Wait only for the control plane. The nodes may need something that Karmada propagates before they get ready.
    conditions: [ControlPlaneInitialized, ControlPlaneAvailable, ControlPlaneReady, Available, Ready]
Hive:
  selector:
    # The kubeconfig of an adopted cluster does not have this label.
    matchExpressions:
      - {key: hive.openshift.io/secret-type, operator: NotIn, values: [kubeadmincreds, merged-pull-secret]}
  clusterNameLabel: hive.openshift.io/cluster-deployment-name
  keys: [kubeconfig]
  readiness:
    apiGroup: hive.openshift.io
    resource: clusterdeployments
    field: {path: spec.installed, value: "true"}
    secretNamePath: spec.clusterMetadata.adminKubeconfigSecretRef.name
HyperShift:
  secretType: Opaque
  namePattern: "{cluster}-admin-kubeconfig"
  ownerKind: HostedCluster
  keys: [kubeconfig]
  readiness:
    apiGroup: hypershift.openshift.io
    resource: hostedclusters
    conditions: [Available]
Kamaji:
  selector:
    matchLabels:
      kamaji.clastix.io/component: admin-kubeconfig
  namePattern: "{cluster}-admin-kubeconfig"
  clusterNameLabel: kamaji.clastix.io/name
  keys: [admin.conf]
  readiness:
    apiGroup: kamaji.clastix.io
    resource: tenantcontrolplanes
    field: {path: status.kubernetesResources.version.status, value: Ready}
vcluster:
  secretType: Opaque
  selector:
    matchLabels:
      app: vcluster
  namePattern: "vc-{cluster}"
  keys: [config]
Rancher:
  secretType: Opaque
  namePattern: "{cluster}-kubeconfig"
  clusterNameLabel: cluster.x-k8s.io/cluster-name
  keys: [value]
  readiness:
    apiGroup: provisioning.cattle.io
    resource: clusters
    field: {path: status.ready, value: "true"}
