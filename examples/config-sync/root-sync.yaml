# Apply this once, by hand. Everything in repository/ then comes from Git.
apiVersion: configsync.gke.io/v1beta1
kind: RootSync
metadata:
  name: root-sync
  namespace: config-management-system
spec:
  sourceFormat: unstructured
  sourceType: git
  git:
    repo: https://git.example.com/platform/karmada.git
    branch: main
    dir: repository
    auth: none
  override:
    # How long a dependent waits for the install, first pulls included.
    reconcileTimeout: 15m
