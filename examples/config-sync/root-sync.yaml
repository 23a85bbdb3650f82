# Apply this once, by hand. The folders beside it then come from Git.
apiVersion: configsync.gke.io/v1beta1
kind: RootSync
metadata:
  name: karmada-operator
  namespace: config-management-system
spec:
  sourceFormat: unstructured
  sourceType: git
  git:
    repo: https://git.example.com/platform/karmada.git
    branch: main
    dir: operator
    auth: none
---
# A sync of its own: while a dependency's CRD is missing, Config Sync applies nothing, not even the Subscription.
apiVersion: configsync.gke.io/v1beta1
kind: RootSync
metadata:
  name: karmada
  namespace: config-management-system
spec:
  sourceFormat: unstructured
  sourceType: git
  git:
    repo: https://git.example.com/platform/karmada.git
    branch: main
    dir: karmada
    auth: none
  override:
    # How long a dependent waits for the install, first pulls included.
    reconcileTimeout: 15m
