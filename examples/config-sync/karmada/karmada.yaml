apiVersion: v1
kind: Namespace
metadata:
  name: karmada
  labels:
    pod-security.kubernetes.io/enforce: restricted
  annotations:
    # Pruning the Namespace would take the data and the keys with it.
    client.lifecycle.config.k8s.io/deletion: detach
---
apiVersion: karmada-install.io/v1alpha1
kind: KarmadaInstall
metadata:
  name: demo
  namespace: karmada
spec:
  registry: registry.example.com:5000/platform
  tag: v1.18.2
  # Keep the Secret out of Git. The install waits for it.
  imagePullSecrets:
    - name: regcred
