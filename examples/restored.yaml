# A new install that starts from a backup of backed-up.yaml. What that one retained stays as it is.
apiVersion: karmada-install.io/v1alpha1
kind: KarmadaInstall
metadata:
  name: restored
  namespace: karmada
spec:
  registry: registry.example.com:5000/platform
  tag: v1.18.2
  imagePullSecrets:
    - name: regcred
  backup:
    schedule: 0 3 * * *
    keySecretRef:
      name: backup-key
    s3:
      endpoint: https://s3.example.com
      region: eu-west-1
      bucket: backups
      prefix: karmada
      secretRef:
        name: s3-login
  restoreFrom:
    file: karmada/demo-5f2b9c01/20261224T030000Z_scheduled.tar.age
    keySecretRef:
      name: backup-key
    s3:
      endpoint: https://s3.example.com
      region: eu-west-1
      bucket: backups
      prefix: karmada
      secretRef:
        name: s3-login
    etcdutlImage: registry.example.com:5000/platform/etcd:3.6.6-0
