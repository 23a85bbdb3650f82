apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  annotations:
    alm-examples: |-
      [
        {
          "apiVersion": "karmada-install.io/v1alpha1",
          "kind": "KarmadaBackup",
          "metadata": {
            "name": "before-the-move"
          },
          "spec": {
            "installRef": {
              "name": "demo"
            }
          }
        },
        {
          "apiVersion": "karmada-install.io/v1alpha1",
          "kind": "KarmadaInstall",
          "metadata": {
            "name": "demo"
          },
          "spec": {
            "imagePullSecrets": [
              {
                "name": "regcred"
              }
            ],
            "registry": "registry.example.com:5000/platform",
            "tag": "v1.18.2"
          }
        },
        {
          "apiVersion": "karmada-install.io/v1alpha1",
          "kind": "KarmadaMember",
          "metadata": {
            "name": "edge1"
          },
          "spec": {
            "estimator": {
              "enabled": true
            },
            "installRef": {
              "name": "demo"
            },
            "kubeconfigSecretRef": {
              "name": "edge1-kubeconfig"
            }
          }
        },
        {
          "apiVersion": "karmada-install.io/v1alpha1",
          "kind": "KarmadaMemberSource",
          "metadata": {
            "name": "cluster-api"
          },
          "spec": {
            "installRef": {
              "name": "demo"
            },
            "provider": {
              "preset": "ClusterAPI"
            }
          }
        },
        {
          "apiVersion": "karmada-install.io/v1alpha1",
          "kind": "KarmadaPromotion",
          "metadata": {
            "name": "shop"
          },
          "spec": {
            "cluster": "edge1",
            "installRef": {
              "name": "demo"
            },
            "preview": true,
            "resources": [
              {
                "apiVersion": "apps/v1",
                "kind": "Deployment",
                "namespace": "shop",
                "selector": {
                  "matchLabels": {
                    "app": "shop"
                  }
                }
              },
              {
                "apiVersion": "v1",
                "kind": "Service",
                "name": "web",
                "namespace": "shop"
              }
            ]
          }
        }
      ]
    capabilities: Full Lifecycle
    categories: Integration & Delivery
    containerImage: localhost:5001/karmada-install:v0.2.0
    description: Installs Karmada from a private registry and keeps it running.
    features.operators.openshift.io/disconnected: "true"
    features.operators.openshift.io/fips-compliant: "false"
    features.operators.openshift.io/proxy-aware: "false"
    features.operators.openshift.io/tls-profiles: "false"
    features.operators.openshift.io/token-auth-aws: "false"
    features.operators.openshift.io/token-auth-azure: "false"
    features.operators.openshift.io/token-auth-gcp: "false"
    olm.skipRange: <0.2.0
    operatorframework.io/suggested-namespace: karmada-install
  name: karmada-install.v0.2.0
spec:
  customresourcedefinitions:
    owned:
    - description: One backup of an install. Deleting this resource leaves the file.
      displayName: Karmada Backup
      kind: KarmadaBackup
      name: karmadabackups.karmada-install.io
      resources:
      - kind: Secret
        name: ""
        version: v1
      specDescriptors:
      - description: The KarmadaInstall. It cannot change.
        displayName: Install Ref
        path: installRef
      statusDescriptors:
      - description: Its size.
        displayName: Bytes
        path: bytes
      - description: "`Ready`, `Reconciling` and `Stalled` as kstatus reads them, and those that only this kind has."
        displayName: Conditions
        path: conditions
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.conditions
      - description: Why it failed. It is not tried again.
        displayName: Failure
        path: failure
      - description: >-
          The file, as `restoreFrom.file` takes it. It is set once the file has been read
          back and verified.
        displayName: File
        path: file
      - description: >-
          The generation that this status describes. It is -1 until the operator has seen
          the resource.
        displayName: Observed Generation
        path: observedGeneration
      - description: The Karmada release that ran.
        displayName: Version
        path: version
      version: v1alpha1
    - description: A Karmada control plane that runs in this namespace.
      displayName: Karmada Install
      kind: KarmadaInstall
      name: karmadainstalls.karmada-install.io
      resources:
      - kind: Deployment
        name: ""
        version: v1
      - kind: StatefulSet
        name: ""
        version: v1
      - kind: Service
        name: ""
        version: v1
      - kind: Secret
        name: ""
        version: v1
      - kind: PodDisruptionBudget
        name: ""
        version: v1
      - kind: Pod
        name: ""
        version: v1
      specDescriptors:
      - description: >-
          Where backups go, and when they are taken. With it, every upgrade begins with
          one.
        displayName: Backup
        path: backup
      - description: Lifetime and signer of the certificates.
        displayName: Certificates
        path: certificates
      - description: Settings of single components, and the switches of the add-ons.
        displayName: Components
        path: components
      - description: Another source for Karmada's `crds.tar.gz` than the operator's image.
        displayName: Crds
        path: crds
      - description: >-
          What happens to volumes and keys when this resource is deleted. `Retain` (the
          default) keeps them, so that the same manifest resumes the control plane. `Delete`
          removes them for good.
        displayName: Deletion Policy
        path: deletionPolicy
      - description: "The store of the control plane. Default: one member on a PersistentVolumeClaim."
        displayName: Etcd
        path: etcd
      - description: How the Karmada API server is reached from outside the cluster.
        displayName: Expose
        path: expose
      - description: "Pull policy of every container. Default: `IfNotPresent`."
        displayName: Image Pull Policy
        path: imagePullPolicy
      - description: >-
          Pull Secrets for every pod, in this order. A missing one is a warning; only a
          failed pull blocks.
        displayName: Image Pull Secrets
        path: imagePullSecrets
      - description: Images of kube-apiserver and kube-controller-manager.
        displayName: Kubernetes
        path: kubernetes
      - description: "Host, optional port and optional path from which every image is pulled, such as `registry.example.com:5000/platform`. Unset: each image's upstream home."
        displayName: Registry
        path: registry
      - description: "Where the Karmada images are below `registry`: `Flat` (the default) for `REGISTRY/karmada-webhook`, `Upstream` for `REGISTRY/karmada/karmada-webhook`."
        displayName: Registry Layout
        path: registryLayout
      - description: The backup that a new install starts from. It never replaces data that exists.
        displayName: Restore From
        path: restoreFrom
      - description: >-
          Stops every change and repair. Status is still reported, and deletion still
          works.
        displayName: Suspend
        path: suspend
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
      - description: >-
          Tag of the Karmada images, such as `v1.18.2`. Kubernetes and etcd have tags of
          their own.
        displayName: Tag
        path: tag
      - description: >-
          The Karmada release behind `tag`, such as `v1.18.2`. Needed only when the tag
          does not begin with one.
        displayName: Version
        path: version
      statusDescriptors:
      - description: When the certificates end.
        displayName: Certificates
        path: certificates
      - description: The state of each component.
        displayName: Components
        path: components
      - description: "`Ready`, `Reconciling` and `Stalled` as kstatus reads them, and those that only this kind has."
        displayName: Conditions
        path: conditions
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.conditions
      - description: The newest backup that was verified.
        displayName: Last Backup
        path: lastBackup
      - description: The images that match this install, for what runs per member cluster.
        displayName: Member Images
        path: memberImages
      - description: >-
          The generation that this status describes. It is -1 until the operator has seen
          the resource.
        displayName: Observed Generation
        path: observedGeneration
      - description: >-
          Digest of the last spec that was rolled out in full. It tells whether a
          suspended install lags its spec.
        displayName: Rolled Out Spec
        path: rolledOutSpec
      - description: The Karmada release that runs. It changes when a rollout has finished.
        displayName: Version
        path: version
      version: v1alpha1
    - description: A cluster that is joined to a Karmada control plane.
      displayName: Karmada Member
      kind: KarmadaMember
      name: karmadamembers.karmada-install.io
      resources:
      - kind: Deployment
        name: ""
        version: v1
      - kind: Service
        name: ""
        version: v1
      - kind: Secret
        name: ""
        version: v1
      specDescriptors:
      - description: Labels of the Cluster, for policies to select it by.
        displayName: Cluster Labels
        path: clusterLabels
      - description: "Name of the Cluster inside Karmada. Default: the name of this resource. It cannot change."
        displayName: Cluster Name
        path: clusterName
      - description: Installs Config Sync in the cluster, and starts a RootSync.
        displayName: Config Sync
        path: configSync
      - description: >-
          What an unjoin does to what Karmada put in the cluster. `Retain` (the default)
          leaves it running. `Delete` removes it, and with it all that is in the namespaces
          that Karmada created.
        displayName: Deletion Policy
        path: deletionPolicy
      - description: A scheduler-estimator for the cluster. It runs beside the control plane.
        displayName: Estimator
        path: estimator
      - description: >-
          Pull Secrets to copy into the cluster, for the agent and Config Sync. The
          install's are never copied.
        displayName: Image Pull Secrets
        path: imagePullSecrets
      - description: The KarmadaInstall to join. It cannot change.
        displayName: Install Ref
        path: installRef
      - description: "Secret with an administrator's kubeconfig for the cluster: an HTTPS server and inline credentials."
        displayName: Kubeconfig Secret Ref
        path: kubeconfigSecretRef
      - description: "Host, optional port and optional path of the images that run in the cluster. Default: the install's."
        displayName: Registry
        path: registry
      - description: "Layout of that registry. Default: the install's."
        displayName: Registry Layout
        path: registryLayout
      - description: "`Push`: Karmada calls the cluster. `Pull`: karmada-agent runs in the cluster and calls Karmada. It cannot change."
        displayName: Sync Mode
        path: syncMode
      statusDescriptors:
      - description: >-
          The UID of the cluster's namespace `kube-system`, by which Karmada tells
          clusters apart.
        displayName: Cluster I D
        path: clusterID
      - description: "`Ready`, `Reconciling` and `Stalled` as kstatus reads them, and those that only this kind has."
        displayName: Conditions
        path: conditions
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.conditions
      - description: What the RootSync reports.
        displayName: Config Sync
        path: configSync
      - description: The version of the cluster's API server.
        displayName: Kubernetes Version
        path: kubernetesVersion
      - description: >-
          The generation that this status describes. It is -1 until the operator has seen
          the resource.
        displayName: Observed Generation
        path: observedGeneration
      - description: >-
          Digest of the CAs that the agent and the estimator run with. A rotation of the
          CAs waits for it.
        displayName: Trust
        path: trust
      version: v1alpha1
    - description: Makes a KarmadaMember for each kubeconfig Secret that a cluster provider writes.
      displayName: Karmada Member Source
      kind: KarmadaMemberSource
      name: karmadamembersources.karmada-install.io
      resources:
      - kind: Secret
        name: ""
        version: v1
      specDescriptors:
      - description: Keys of the Secret's labels that become labels of the Cluster.
        displayName: Copy Labels
        path: copyLabels
      - description: The KarmadaInstall that the clusters join. It cannot change.
        displayName: Install Ref
        path: installRef
      - description: "Name of each member and its Cluster, with `{cluster}` and `{namespace}`. Default: `{cluster}`."
        displayName: Member Name
        path: memberName
      - description: "Namespaces to look in, each a name or a prefix with `*`, such as `cluster-*`. Default: this one. The operator's `--source-namespaces` must allow any other."
        displayName: Namespaces
        path: namespaces
      - description: How the provider's kubeconfig Secrets are recognised.
        displayName: Provider
        path: provider
      - description: "How long a Secret must stay away before its member is deleted, which unjoins the cluster. Default: `10m`."
        displayName: Remove After
        path: removeAfter
      - description: Takes only the Secrets that also have these labels.
        displayName: Selector
        path: selector
      - description: The settings of every member.
        displayName: Template
        path: template
      statusDescriptors:
      - description: "`Ready`, `Reconciling` and `Stalled` as kstatus reads them, and those that only this kind has."
        displayName: Conditions
        path: conditions
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.conditions
      - description: Number of KarmadaMembers that this source keeps.
        displayName: Members
        path: members
      - description: "Clusters that wait, that have lost their Secret, or that cannot become members: at most 50."
        displayName: Notes
        path: notes
      - description: >-
          The generation that this status describes. It is -1 until the operator has seen
          the resource.
        displayName: Observed Generation
        path: observedGeneration
      version: v1alpha1
    - description: Moves workloads of a member under Karmada, once, with all that they depend on.
      displayName: Karmada Promotion
      kind: KarmadaPromotion
      name: karmadapromotions.karmada-install.io
      resources:
      - kind: Secret
        name: ""
        version: v1
      specDescriptors:
      - description: Name of the Cluster in which the workloads run.
        displayName: Cluster
        path: cluster
      - description: The KarmadaInstall to promote into. It cannot change.
        displayName: Install Ref
        path: installRef
      - description: >-
          Only lists what would be promoted. It changes nothing in the member, and leaves
          nothing in Karmada.
        displayName: Preview
        path: preview
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
      - description: The objects to promote. Their dependencies are found for them.
        displayName: Resources
        path: resources
      statusDescriptors:
      - description: "`Ready`, `Reconciling` and `Stalled` as kstatus reads them, and those that only this kind has."
        displayName: Conditions
        path: conditions
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.conditions
      - description: Number of objects with each outcome.
        displayName: Counts
        path: counts
      - description: >-
          The objects, each after the one that brought it in. Of more than 500, those
          that need attention are kept.
        displayName: Objects
        path: objects
      - description: >-
          The generation that this status describes. It is -1 until the operator has seen
          the resource.
        displayName: Observed Generation
        path: observedGeneration
      - description: "`Previewed`; `TakingOver` once the templates and the policy are in Karmada; `Promoted` once Karmada has applied them all in the member. Unset before that."
        displayName: Phase
        path: phase
      - description: >-
          Name of the ClusterPropagationPolicy inside Karmada that places the objects, or
          would.
        displayName: Policy
        path: policy
      version: v1alpha1
  description: |
    One `KarmadaInstall` becomes a running Karmada control plane, with every image pulled from your private registry.
    The operator repairs drift, upgrades in a safe order, renews certificates, tends etcd, and takes and restores backups.
    It also finds and joins member clusters, and promotes their workloads.

    Removing the operator leaves every Karmada running. Removing its CRDs deletes them, though not their data.

    This project is independent of Karmada's maintainers.
  displayName: Karmada Install
  icon:
  - base64data: >-
      PHN2ZyB4bWxucz0iaHR0cDovL3d3dy53My5vcmcvMjAwMC9zdmciIHZpZXdCb3g9IjAgMCA5NiA5NiI+CiAgPHJlY3Qgd2lkdGg9Ijk2IiBoZWlnaHQ9Ijk2IiByeD0iMTgiIGZpbGw9IiMxMjM1NWIiLz4KICA8cGF0aCBkPSJNNDggMzh2MjBNMjIgNjhWNTRoNTJ2MTQiIGZpbGw9Im5vbmUiIHN0cm9rZT0iIzlmZDNlNiIgc3Ryb2tlLXdpZHRoPSI0IiBzdHJva2UtbGluZWpvaW49InJvdW5kIi8+CiAgPHBhdGggZD0iTTQ4IDU0djE0IiBzdHJva2U9IiM5ZmQzZTYiIHN0cm9rZS13aWR0aD0iNCIvPgogIDxwYXRoIGQ9Ik00MiAxMmgxMnYxNGgxMEw0OCA0MyAzMiAyNmgxMHoiIGZpbGw9IiNmZmM4NTciLz4KICA8cGF0aCBkPSJNMTQgNjZoMTZ2MTZIMTR6TTQwIDY2aDE2djE2SDQwek02NiA2NmgxNnYxNkg2NnoiIGZpbGw9IiNmZmYiLz4KPC9zdmc+Cg==
    mediatype: image/svg+xml
  install:
    spec:
      deployments:
      - label:
          app.kubernetes.io/name: karmada-install
        name: karmada-install
        spec:
          replicas: 1
          selector:
            matchLabels:
              app.kubernetes.io/name: karmada-install
          template:
            metadata:
              labels:
                app.kubernetes.io/name: karmada-install
            spec:
              containers:
              - args:
                - run
                env:
                - name: KARMADA_INSTALL_LOG_FORMAT
                  value: json
                - name: KARMADA_INSTALL_MEMORY_LIMIT
                  valueFrom:
                    resourceFieldRef:
                      divisor: "1"
                      resource: limits.memory
                - name: WATCH_NAMESPACE
                  valueFrom:
                    fieldRef:
                      fieldPath: metadata.annotations['olm.targetNamespaces']
                image: localhost:5001/karmada-install:v0.2.0
                imagePullPolicy: Always
                livenessProbe:
                  httpGet:
                    path: /healthz
                    port: http
                  timeoutSeconds: 5
                name: operator
                ports:
                - containerPort: 8080
                  name: http
                readinessProbe:
                  httpGet:
                    path: /readyz
                    port: http
                  periodSeconds: 5
                resources:
                  limits:
                    memory: 1Gi
                  requests:
                    cpu: 50m
                    memory: 32Mi
                securityContext:
                  allowPrivilegeEscalation: false
                  capabilities:
                    drop:
                    - ALL
                  readOnlyRootFilesystem: true
                terminationMessagePolicy: FallbackToLogsOnError
              enableServiceLinks: false
              securityContext:
                runAsNonRoot: true
                seccompProfile:
                  type: RuntimeDefault
              serviceAccountName: karmada-install
      permissions:
      - rules:
        - apiGroups:
          - karmada-install.io
          resources:
          - karmadainstalls
          - karmadamembersources
          - karmadapromotions
          verbs:
          - get
          - list
          - watch
          - patch
        - apiGroups:
          - karmada-install.io
          resources:
          - karmadamembers
          - karmadabackups
          verbs:
          - get
          - list
          - watch
          - create
          - patch
          - delete
        - apiGroups:
          - karmada-install.io
          resources:
          - karmadainstalls/status
          - karmadamembers/status
          - karmadamembersources/status
          - karmadapromotions/status
          - karmadabackups/status
          verbs:
          - update
        - apiGroups:
          - apps
          resources:
          - deployments
          - statefulsets
          verbs:
          - get
          - list
          - watch
          - create
          - patch
          - delete
        - apiGroups:
          - ""
          resources:
          - secrets
          - services
          verbs:
          - get
          - list
          - watch
          - create
          - patch
          - delete
        - apiGroups:
          - policy
          resources:
          - poddisruptionbudgets
          verbs:
          - get
          - list
          - watch
          - create
          - patch
          - delete
        - apiGroups:
          - ""
          resources:
          - pods
          verbs:
          - get
          - list
          - watch
          - create
          - delete
        - apiGroups:
          - ""
          resources:
          - persistentvolumeclaims
          verbs:
          - get
          - list
          - watch
          - create
          - patch
          - delete
        - apiGroups:
          - ""
          resources:
          - configmaps
          - namespaces
          verbs:
          - get
        - apiGroups:
          - events.k8s.io
          resources:
          - events
          verbs:
          - create
          - patch
        - apiGroups:
          - cluster.x-k8s.io
          resources:
          - clusters
          verbs:
          - get
        - apiGroups:
          - hive.openshift.io
          resources:
          - clusterdeployments
          verbs:
          - get
        - apiGroups:
          - hypershift.openshift.io
          resources:
          - hostedclusters
          verbs:
          - get
        - apiGroups:
          - kamaji.clastix.io
          resources:
          - tenantcontrolplanes
          verbs:
          - get
        - apiGroups:
          - provisioning.cattle.io
          resources:
          - clusters
          verbs:
          - get
        - apiGroups:
          - coordination.k8s.io
          resources:
          - leases
          verbs:
          - create
        - apiGroups:
          - coordination.k8s.io
          resourceNames:
          - karmada-install
          resources:
          - leases
          verbs:
          - get
          - patch
        serviceAccountName: karmada-install
    strategy: deployment
  installModes:
  - supported: true
    type: OwnNamespace
  - supported: true
    type: SingleNamespace
  - supported: true
    type: MultiNamespace
  - supported: true
    type: AllNamespaces
  keywords:
  - karmada
  - multi-cluster
  - air-gap
  links:
  - name: Karmada
    url: https://karmada.io
  maturity: alpha
  minKubeVersion: "1.29.0"
  provider:
    name: karmada-install
  relatedImages:
  - image: localhost:5001/karmada-install:v0.2.0
    name: operator
  - image: docker.io/karmada/karmada-agent:v1.16.3
    name: karmada-agent-v1-16-3
  - image: docker.io/karmada/karmada-agent:v1.17.5
    name: karmada-agent-v1-17-5
  - image: docker.io/karmada/karmada-agent:v1.18.2
    name: karmada-agent-v1-18-2
  - image: docker.io/karmada/karmada-aggregated-apiserver:v1.16.3
    name: karmada-aggregated-apiserver-v1-16-3
  - image: docker.io/karmada/karmada-aggregated-apiserver:v1.17.5
    name: karmada-aggregated-apiserver-v1-17-5
  - image: docker.io/karmada/karmada-aggregated-apiserver:v1.18.2
    name: karmada-aggregated-apiserver-v1-18-2
  - image: docker.io/karmada/karmada-controller-manager:v1.16.3
    name: karmada-controller-manager-v1-16-3
  - image: docker.io/karmada/karmada-controller-manager:v1.17.5
    name: karmada-controller-manager-v1-17-5
  - image: docker.io/karmada/karmada-controller-manager:v1.18.2
    name: karmada-controller-manager-v1-18-2
  - image: docker.io/karmada/karmada-descheduler:v1.16.3
    name: karmada-descheduler-v1-16-3
  - image: docker.io/karmada/karmada-descheduler:v1.17.5
    name: karmada-descheduler-v1-17-5
  - image: docker.io/karmada/karmada-descheduler:v1.18.2
    name: karmada-descheduler-v1-18-2
  - image: docker.io/karmada/karmada-metrics-adapter:v1.16.3
    name: karmada-metrics-adapter-v1-16-3
  - image: docker.io/karmada/karmada-metrics-adapter:v1.17.5
    name: karmada-metrics-adapter-v1-17-5
  - image: docker.io/karmada/karmada-metrics-adapter:v1.18.2
    name: karmada-metrics-adapter-v1-18-2
  - image: docker.io/karmada/karmada-scheduler-estimator:v1.16.3
    name: karmada-scheduler-estimator-v1-16-3
  - image: docker.io/karmada/karmada-scheduler-estimator:v1.17.5
    name: karmada-scheduler-estimator-v1-17-5
  - image: docker.io/karmada/karmada-scheduler-estimator:v1.18.2
    name: karmada-scheduler-estimator-v1-18-2
  - image: docker.io/karmada/karmada-scheduler:v1.16.3
    name: karmada-scheduler-v1-16-3
  - image: docker.io/karmada/karmada-scheduler:v1.17.5
    name: karmada-scheduler-v1-17-5
  - image: docker.io/karmada/karmada-scheduler:v1.18.2
    name: karmada-scheduler-v1-18-2
  - image: docker.io/karmada/karmada-search:v1.16.3
    name: karmada-search-v1-16-3
  - image: docker.io/karmada/karmada-search:v1.17.5
    name: karmada-search-v1-17-5
  - image: docker.io/karmada/karmada-search:v1.18.2
    name: karmada-search-v1-18-2
  - image: docker.io/karmada/karmada-webhook:v1.16.3
    name: karmada-webhook-v1-16-3
  - image: docker.io/karmada/karmada-webhook:v1.17.5
    name: karmada-webhook-v1-17-5
  - image: docker.io/karmada/karmada-webhook:v1.18.2
    name: karmada-webhook-v1-18-2
  - image: registry.k8s.io/etcd:3.6.6-0
    name: etcd-3-6-6-0
  - image: registry.k8s.io/kube-apiserver:v1.34.1
    name: kube-apiserver-v1-34-1
  - image: registry.k8s.io/kube-apiserver:v1.35.2
    name: kube-apiserver-v1-35-2
  - image: registry.k8s.io/kube-controller-manager:v1.34.1
    name: kube-controller-manager-v1-34-1
  - image: registry.k8s.io/kube-controller-manager:v1.35.2
    name: kube-controller-manager-v1-35-2
  version: "0.2.0"
