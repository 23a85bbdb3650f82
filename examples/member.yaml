# Joins one cluster to the install of private-registry.yaml.
apiVersion: karmada-install.io/v1alpha1
kind: KarmadaMember
metadata:
  name: edge1
  namespace: karmada
spec:
  installRef:
    name: demo
  kubeconfigSecretRef:
    name: edge1-kubeconfig
  estimator:
    enabled: true
