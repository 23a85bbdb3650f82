# Joins a cluster that the operator cannot reach. The install must set spec.expose.
apiVersion: karmada-install.io/v1alpha1
kind: KarmadaMember
metadata:
  name: shop1
  namespace: karmada
spec:
  installRef:
    name: demo
  syncMode: Pull
  # The UID of the cluster's namespace kube-system.
  clusterID: 00000000-0000-0000-0000-000000000000
  region: north
  imagePullSecrets:
    - name: regcred
