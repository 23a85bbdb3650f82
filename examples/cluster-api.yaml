# Joins every cluster that Cluster API creates in this namespace.
apiVersion: karmada-install.io/v1alpha1
kind: KarmadaMemberSource
metadata:
  name: cluster-api
  namespace: karmada
spec:
  installRef:
    name: demo
  provider:
    preset: ClusterAPI
