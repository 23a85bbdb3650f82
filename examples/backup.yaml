# One backup now, to where the install's spec.backup says.
apiVersion: karmada-install.io/v1alpha1
kind: KarmadaBackup
metadata:
  name: before-the-move
  namespace: karmada
spec:
  installRef:
    name: demo
