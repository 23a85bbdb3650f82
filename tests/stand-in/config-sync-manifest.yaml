# Not Config Sync: only the shapes in which its manifest names images, and a RootSync CRD with no schema.
apiVersion: v1
kind: Namespace
metadata:
  name: config-management-system
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: rootsyncs.configsync.gke.io
  creationTimestamp: null
spec:
  group: configsync.gke.io
  scope: Namespaced
  names: {plural: rootsyncs, kind: RootSync}
  versions:
    - name: v1beta1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: v1
kind: LimitRange
metadata:
  name: defaults
  namespace: config-management-system
spec:
  limits:
    - {type: Container, defaultRequest: {cpu: 10m}}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: template
  namespace: config-management-system
data:
  deployment.yaml: |
    kind: Deployment
    metadata:
      name: # filled in later
    spec:
      template:
        spec:
          initContainers:
            - {name: setup, image: "example.com/release/setup:2"}
          containers:
            - name: reconciler
              image: example.com/release/reconciler:1
          volumes:
            - {name: login, secret: {defaultMode: 0440}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: manager
  namespace: config-management-system
spec:
  selector:
    matchLabels: {app: manager}
  template:
    metadata:
      labels: {app: manager}
    spec:
      containers:
        - name: manager
          image: example.com/release/manager:1
