apiVersion: v1
kind: Namespace
metadata:
  name: karmada-install
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: operators.coreos.com/v1alpha1
kind: CatalogSource
metadata:
  name: karmada-install
  namespace: karmada-install
spec:
  sourceType: grpc
  image: registry.example.com:5000/platform/karmada-install-catalog:v0.2.0
  grpcPodConfig:
    securityContextConfig: restricted
---
# With no targetNamespaces, the operator serves all of them.
apiVersion: operators.coreos.com/v1
kind: OperatorGroup
metadata:
  name: karmada-install
  namespace: karmada-install
---
apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata:
  name: karmada-install
  namespace: karmada-install
  annotations:
    config.kubernetes.io/depends-on: operators.coreos.com/namespaces/karmada-install/CatalogSource/karmada-install,operators.coreos.com/namespaces/karmada-install/OperatorGroup/karmada-install
spec:
  name: karmada-install
  channel: stable
  source: karmada-install
  sourceNamespace: karmada-install
