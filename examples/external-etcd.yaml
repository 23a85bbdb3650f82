# Stores its data in an etcd that someone else runs, and takes Karmada's CRDs from a ConfigMap:
#
#   kubectl -n karmada create secret generic etcd-client --from-file ca.crt --from-file tls.crt --from-file tls.key
#   kubectl -n karmada create configmap karmada-crds --from-file crds.tar.gz
apiVersion: karmada-install.io/v1alpha1
kind: KarmadaInstall
metadata:
  name: shared
  namespace: karmada
spec:
  registry: registry.example.com:5000/platform
  tag: v1.18.2
  etcd:
    external:
      endpoints:
        - https://etcd-0.example.com:2379
        - https://etcd-1.example.com:2379
        - https://etcd-2.example.com:2379
      secretRef:
        name: etcd-client
      prefix: /karmada
  crds:
    configMapRef:
      name: karmada-crds
      key: crds.tar.gz
