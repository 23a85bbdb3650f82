# Needs the Prometheus operator's CRDs.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: karmada-install-system
resources:
  - alerts.yaml
  - dashboard.yaml
  - service-monitor.yaml
