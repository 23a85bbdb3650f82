# Backs up every night, and before every upgrade.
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
    schedule: 0 3 * * *
    keep: 14
    keySecretRef:
      name: backup-key
    s3:
      endpoint: https://s3.example.com
      region: eu-west-1
      bucket: backups
      prefix: karmada
      secretRef:
        name: s3-login
