# Backs up on request, and before every upgrade. Create the claim yourself.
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
  backup:
    keySecretRef:
      name: backup-key
    claimRef:
      name: backups
