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
  # patch is for finalizers.
  - apiGroups: [karmada-install.io]
    resources: [karmadainstalls, karmadamembersources, karmadapromotions]
    verbs: [get, list, watch, patch]
  # A source makes and deletes members, and a schedule backups.
  - apiGroups: [karmada-install.io]
    resources: [karmadamembers, karmadabackups]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [karmada-install.io]
    resources:
      [karmadainstalls/status, karmadamembers/status, karmadamembersources/status, karmadapromotions/status, karmadabackups/status]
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
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [get, list, watch, create, patch, delete]
  # create is for the pods that check images, back up and restore; delete is for those, for etcd's, and for stuck ones.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, create, delete]
  # create is for a restore, and patch for growing. delete is for claims that never bound, for those of etcd members
  # that have left, and for deletionPolicy: Delete.
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [get, list, watch, create, patch, delete]
  # A spec can name files in ConfigMaps, and a change of such a file rolls the pods.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch]
  # OpenShift notes the allowed user ids on a namespace.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]
  # Only the kubelet's Events say why a pod fails its probe.
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
  # An adoption suspends the resource of Karmada's own operator.
  - {apiGroups: [operator.karmada.io], resources: [karmadas], verbs: [get, patch]}
  # The objects that say when a cluster can be joined, for the presets ClusterAPI, Hive, HyperShift, Kamaji and Rancher.
  - {apiGroups: [cluster.x-k8s.io], resources: [clusters], verbs: [get]}
  - {apiGroups: [hive.openshift.io], resources: [clusterdeployments], verbs: [get]}
  - {apiGroups: [hypershift.openshift.io], resources: [hostedclusters], verbs: [get]}
  - {apiGroups: [kamaji.clastix.io], resources: [tenantcontrolplanes], verbs: [get]}
  - {apiGroups: [provisioning.cattle.io], resources: [clusters], verbs: [get]}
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
