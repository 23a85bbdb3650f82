# Every cluster that Hive installs gets an agent and Config Sync, both from the registry at its site.
# The operator must run with --source-namespaces=karmada=edge-*
apiVersion: karmada-install.io/v1alpha1
kind: KarmadaMemberSource
metadata:
  name: hive
  namespace: karmada
spec:
  installRef:
    name: demo
  provider:
    preset: Hive
  namespaces: [edge-*]
  copyLabels: [example.com/region]
  template:
    syncMode: Pull
    clusterLabels:
      tier: edge
    registry: registry.edge.example.com/platform
    imagePullSecrets:
      - name: edge-regcred
    configSync:
      manifest:
        configMapRef:
          name: config-sync
      git:
        repo: https://git.example.com/fleet.git
        branch: main
        dir: clusters/{cluster}
        auth: token
        secretRef:
          name: git-login
