# Apply this once, by hand. The folders beside it then come from Git.
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: karmada
  namespace: flux-system
spec:
  url: https://git.example.com/platform/karmada.git
  ref:
    branch: main
  interval: 1m
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: karmada-operator
  namespace: flux-system
spec:
  sourceRef: {kind: GitRepository, name: karmada}
  path: ./operator
  interval: 10m
  prune: true
  # A Subscription looks healthy at once, so wait for what OLM makes of it.
  healthChecks:
    - {apiVersion: apps/v1, kind: Deployment, name: karmada-install, namespace: karmada-install}
---
# Name this one in the dependsOn of whatever needs a working Karmada.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: karmada
  namespace: flux-system
spec:
  dependsOn:
    - name: karmada-operator
  sourceRef: {kind: GitRepository, name: karmada}
  path: ./karmada
  interval: 10m
  prune: true
  wait: true
  timeout: 15m
