apiVersion: v1
kind: Namespace
metadata:
  name: karmada-install-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
