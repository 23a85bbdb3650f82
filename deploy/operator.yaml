apiVersion: apps/v1
kind: Deployment
metadata:
  name: karmada-install
  labels:
    app.kubernetes.io/name: karmada-install
spec:
  # One replica leads. The other takes over if the leader's node fails.
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: karmada-install
  template:
    metadata:
      labels:
        app.kubernetes.io/name: karmada-install
    spec:
      serviceAccountName: karmada-install
      enableServiceLinks: false
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: karmada-install
                matchLabelKeys: [pod-template-hash]
      # No user id here: the image names one, and OpenShift assigns its own.
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: operator
          image: karmada-install
          # Tags such as dev move.
          imagePullPolicy: Always
          args: [run]
          env:
            - name: KARMADA_INSTALL_LOG_FORMAT
              value: json
            - name: KARMADA_INSTALL_MEMORY_LIMIT
              valueFrom:
                resourceFieldRef: {resource: limits.memory, divisor: "1"}
          ports:
            - name: http
              containerPort: 8080
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 50m, memory: 32Mi}
            limits: {memory: 1Gi}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
---
apiVersion: v1
kind: Service
metadata:
  name: karmada-install-metrics
  labels:
    app.kubernetes.io/name: karmada-install
spec:
  selector:
    app.kubernetes.io/name: karmada-install
  ports:
    - name: http
      port: 8080
      targetPort: http
