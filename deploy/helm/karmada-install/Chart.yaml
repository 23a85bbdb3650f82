apiVersion: v2
name: karmada-install
description: A Kubernetes operator that installs Karmada from a private registry and keeps it running
type: application
version: 0.2.0
appVersion: v0.2.0
# The suffix lets the chart accept versions such as 1.33.1-gke.100.
kubeVersion: ">=1.29.0-0"
keywords: [karmada, operator, air-gap]
