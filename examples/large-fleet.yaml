# For about a hundred members. The limits on requests and etcd's quota are those of Karmada's test with 100 clusters of
# 5,000 nodes (karmada.io/blog/2022/10/26/test-report). This project has not run such a fleet.
apiVersion: karmada-install.io/v1alpha1
kind: KarmadaInstall
metadata:
  name: large
  namespace: karmada
spec:
  registry: registry.example.com:5000/platform
  tag: v1.18.2
  imagePullSecrets:
    - name: regcred
  etcd:
    replicas: 3
    storage:
      size: 32Gi # a defragmentation needs room for a second copy of the database
    extraArgs:
      quota-backend-bytes: "8589934592"
  components:
    apiServer:
      replicas: 3
      extraArgs:
        max-requests-inflight: "2000"
        max-mutating-requests-inflight: "1000"
    aggregatedAPIServer:
      replicas: 2
      extraArgs: {kube-api-qps: "200", kube-api-burst: "400"}
    scheduler:
      replicas: 2
      extraArgs: {kube-api-qps: "200", kube-api-burst: "400"}
    controllerManager:
      replicas: 2
      extraArgs:
        kube-api-qps: "200"
        kube-api-burst: "400"
        # The report also suggests these two. The first is 5 by default.
        concurrent-work-syncs: "20"
        enable-cluster-resource-modeling: "false" # it watches every node and pod of every member
    webhook: {replicas: 2}
    kubeControllerManager: {replicas: 2}
