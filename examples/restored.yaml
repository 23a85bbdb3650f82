# A new install that starts from a backup on a volume.
apiVersion: karmada-install.io/v1alpha1
kind: KarmadaInstall
metadata:
  name: restored
  namespace: karmada
spec:
  registry: registry.example.com:5000/platform
  tag: v1.18.2
  restoreFrom:
    file: karmada/lasting-5f2b9c01/20261224T030000Z_scheduled.tar.age
    claimRef:
      name: backups
    keySecretRef:
      name: backup-key
    etcdutlImage: registry.example.com:5000/platform/etcd:3.6.6-0
