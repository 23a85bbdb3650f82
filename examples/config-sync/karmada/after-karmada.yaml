# Stands for whatever needs a working Karmada. It is applied only once the install is Ready.
apiVersion: v1
kind: ConfigMap
metadata:
  name: karmada-access
  namespace: karmada
  annotations:
    config.kubernetes.io/depends-on: karmada-install.io/namespaces/karmada/KarmadaInstall/demo
data:
  kubeconfigSecret: demo-karmada-admin
