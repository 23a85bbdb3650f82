apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: karmada-install-system
resources:
  - ../crds
  - namespace.yaml
  - rbac.yaml
  - operator.yaml
