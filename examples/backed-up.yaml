# Backs up every night, and before every upgrade.
apiVersion: karmada-install.io/v1alpha1
kind: KarmadaInstall
metadata:
  name: lasting
  namespace: karmada
spec:
  registry: registry.example.com:5000/platform
  tag: v1.18.2
  certificates:
    caValidity: 43800h
    rotate: "2026-12"
    overlap: 24h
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
