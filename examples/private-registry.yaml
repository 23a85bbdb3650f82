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
