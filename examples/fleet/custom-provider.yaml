# A provider that has no preset: its Secrets are named access-<cluster>, and a Site says when the cluster is up.
apiVersion: karmada-install.io/v1alpha1
kind: KarmadaMemberSource
metadata:
  name: sites
  namespace: karmada
spec:
  installRef:
    name: demo
  provider:
    custom:
      secretType: example.com/access
      namePattern: access-{cluster}
      keys: [admin.yaml]
      readiness:
        apiGroup: example.com
        resource: sites
        conditions: [Up]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: read-sites
  namespace: karmada
rules:
  - apiGroups: [example.com]
    resources: [sites]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: read-sites
  namespace: karmada
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: read-sites
subjects:
  - kind: ServiceAccount
    name: karmada-install
    namespace: karmada-install-system
