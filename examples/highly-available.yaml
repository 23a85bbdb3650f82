# Survives the loss of a node, and is reached through a load balancer.
apiVersion: karmada-install.io/v1alpha1
kind: KarmadaInstall
metadata:
  name: production
  namespace: karmada
spec:
  registry: registry.example.com:5000/platform
  tag: v1.18.2
  imagePullSecrets:
    - name: regcred
  etcd:
    replicas: 3
    storage:
      size: 20Gi
      storageClassName: fast
  components:
    apiServer: {replicas: 2}
    aggregatedAPIServer: {replicas: 2}
    webhook: {replicas: 2}
    kubeControllerManager: {replicas: 2}
    controllerManager: {replicas: 2}
    scheduler: {replicas: 2}
    metricsAdapter: {enabled: true, replicas: 2}
  expose:
    serviceType: LoadBalancer
    externalAddress: karmada.example.com
