apiVersion: v1
kind: ServiceAccount
metadata:
  name: karmada-install
---
# What goes inside Karmada needs no right here: the operator logs in there with a certificate.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: karmada-install
rules:
  # patch is for the finalizer of deletionPolicy: Delete.
  - apiGroups: [karmada-install.io]
    resources: [karmadainstalls]
    verbs: [get, list, watch, patch]
  - apiGroups: [karmada-install.io]
    resources: [karmadainstalls/status]
    verbs: [update]
  - apiGroups: [apps]
    resources: [deployments, statefulsets]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [secrets, services]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, list, watch, create, patch, delete]
  # create is for the pods that check images; delete is for those, and for pods that are stuck.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, create, delete]
  # delete is for claims that never bound, and for deletionPolicy: Delete.
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [get, list, watch, delete]
  # spec.crds.configMapRef, and the user ids that OpenShift notes on a namespace.
  - apiGroups: [""]
    resources: [configmaps, namespaces]
    verbs: [get]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: karmada-install
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: karmada-install
subjects:
  - kind: ServiceAccount
    name: karmada-install
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: karmada-install-lease
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [karmada-install]
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: karmada-install-lease
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: karmada-install-lease
subjects:
  - kind: ServiceAccount
    name: karmada-install
