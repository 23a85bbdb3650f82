apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/name: karmada-install
  name: karmada-install-metrics
spec:
  ports:
  - name: http
    port: 8080
    targetPort: http
  selector:
    app.kubernetes.io/name: karmada-install
