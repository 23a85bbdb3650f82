# The other kinds that encryption and failover need. These are not Karmada's CRDs either.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: overridepolicies.policy.karmada.io
spec:
  group: policy.karmada.io
  scope: Namespaced
  names: {plural: overridepolicies, kind: OverridePolicy}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusteroverridepolicies.policy.karmada.io
spec:
  group: policy.karmada.io
  scope: Cluster
  names: {plural: clusteroverridepolicies, kind: ClusterOverridePolicy}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clustertaintpolicies.policy.karmada.io
spec:
  group: policy.karmada.io
  scope: Cluster
  names: {plural: clustertaintpolicies, kind: ClusterTaintPolicy}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
