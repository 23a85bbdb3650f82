# The part of the ClusterServiceVersion that is written by hand. The rest comes from crds/, deploy/ and examples/.
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  annotations:
    capabilities: Full Lifecycle
    categories: Integration & Delivery
    description: Installs Karmada from a private registry and keeps it running.
    operatorframework.io/suggested-namespace: karmada-install
    features.operators.openshift.io/disconnected: "true"
    features.operators.openshift.io/fips-compliant: "false"
    features.operators.openshift.io/proxy-aware: "false"
    features.operators.openshift.io/tls-profiles: "false"
    features.operators.openshift.io/token-auth-aws: "false"
    features.operators.openshift.io/token-auth-azure: "false"
    features.operators.openshift.io/token-auth-gcp: "false"
spec:
  displayName: Karmada Install
  description: |
    One `KarmadaInstall` becomes a running Karmada control plane, with every image pulled from your private registry.
    The operator repairs drift, upgrades in a safe order, renews certificates, tends etcd, and takes and restores backups.
    It also finds and joins member clusters, and promotes their workloads.

    Removing the operator leaves every Karmada running. Removing its CRDs deletes them, though not their data.

    This project is independent of Karmada's maintainers.
  keywords: [karmada, multi-cluster, air-gap]
  maturity: alpha
  minKubeVersion: 1.29.0
  provider:
    name: karmada-install
  links:
    - name: Karmada
      url: https://karmada.io
  installModes:
    - {type: OwnNamespace, supported: true}
    - {type: SingleNamespace, supported: true}
    - {type: MultiNamespace, supported: true}
    - {type: AllNamespaces, supported: true}
