# Rotates the CAs once, and leaves people a day to fetch a new kubeconfig.
apiVersion: karmada-install.io/v1alpha1
kind: KarmadaInstall
metadata:
  name: demo
  namespace: karmada
spec:
  registry: registry.example.com:5000/platform
  tag: v1.18.2
  imagePullSecrets:
    - name: regcred
  certificates:
    caValidity: 43800h
    rotate: "2026-12"
    overlap: 24h
