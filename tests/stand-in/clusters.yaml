# Where the stand-in keeps Clusters. It has no controller, so each is Ready from the start.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusters.stand-in.karmada.io
spec:
  group: stand-in.karmada.io
  scope: Cluster
  names: {plural: clusters, kind: Cluster}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-preserve-unknown-fields: true
          properties:
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              default:
                conditions: [{type: Ready, status: "True", reason: StandIn}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: stand-in
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: User, name: "system:karmada:karmada-aggregated-apiserver"}
