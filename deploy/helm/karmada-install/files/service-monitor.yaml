apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: karmada-install
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: karmada-install
  endpoints:
    - port: http
