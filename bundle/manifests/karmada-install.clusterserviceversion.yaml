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
    - description: >-
        One backup of an install. Deleting this resource does not delete the backup
        file.
      displayName: Karmada Backup
      kind: KarmadaBackup
      name: karmadabackups.karmada-install.io
      resources:
      - kind: Secret
        name: ""
        version: v1
      specDescriptors:
      - description: The KarmadaInstall to back up. It cannot change.
        displayName: Install Ref
        path: installRef
      statusDescriptors:
      - description: >-
          Digests of the objects that the operator has applied for this resource. They
          only save writes after a restart.
        displayName: Applied
        path: applied
      - description: Size of the file in bytes.
        displayName: Bytes
        path: bytes
      - description: >-
          The kstatus conditions `Ready`, `Reconciling` and `Stalled`, and the conditions
          that are specific to this kind.
        displayName: Conditions
        path: conditions
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.conditions
      - description: Why the backup failed. A failed backup is not retried.
        displayName: Failure
        path: failure
      - description: >-
          Path of the backup file, for use in `restoreFrom.file`. It is set once the file
          has been read back and verified.
        displayName: File
        path: file
      - description: >-
          The generation that this status describes. It is -1 until the operator has seen
          the resource.
        displayName: Observed Generation
        path: observedGeneration
      - description: The Karmada release that was running when the backup was taken.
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
          The Karmada in this namespace that a new install takes over. `karmada-install
          adopt` prints a matching spec.
        displayName: Adopt From
        path: adoptFrom
      - description: The API server's audit log.
        displayName: Audit
        path: audit
      - description: How users log in to the API server.
        displayName: Authentication
        path: authentication
      - description: >-
          Where backups are stored, and when they are taken. If this is set, every
          upgrade begins with a backup.
        displayName: Backup
        path: backup
      - description: Lifetime and signer of the certificates.
        displayName: Certificates
        path: certificates
      - description: Settings of each component. Add-ons are enabled here too.
        displayName: Components
        path: components
      - description: "Where to read Karmada's `crds.tar.gz` from. Default: the copy in the operator's image."
        displayName: Crds
        path: crds
      - description: >-
          What happens to etcd's PVCs and the keys when this resource is deleted.
          `Retain` (the default) keeps them, so applying the same manifest again resumes the
          control plane. `Delete` deletes them permanently.
        displayName: Deletion Policy
        path: deletionPolicy
      - description: Encryption of sensitive objects in etcd.
        displayName: Encryption
        path: encryption
      - description: "The etcd that stores Karmada's data. Default: one member with a PersistentVolumeClaim."
        displayName: Etcd
        path: etcd
      - description: How the Karmada API server is reached from outside the cluster.
        displayName: Expose
        path: expose
      - description: Whether workloads move away from a member cluster that has failed.
        displayName: Failover
        path: failover
      - description: "Pull policy of every container. Default: `IfNotPresent`."
        displayName: Image Pull Policy
        path: imagePullPolicy
      - description: >-
          Pull Secrets for every pod, in this order. A missing Secret is only a warning,
          unless an image pull fails.
        displayName: Image Pull Secrets
        path: imagePullSecrets
      - description: Images of kube-apiserver and kube-controller-manager.
        displayName: Kubernetes
        path: kubernetes
      - description: Which pods and addresses may reach the components.
        displayName: Network Policy
        path: networkPolicy
      - description: "Registry to pull every image from, as `host[:port][/path]`, such as `registry.example.com:5000/platform`. Default: each image's upstream registry."
        displayName: Registry
        path: registry
      - description: >-
          Path of the Karmada images in `registry`. `Flat` (the default) means
          `REGISTRY/karmada-webhook`. `Upstream` means `REGISTRY/karmada/karmada-webhook`.
        displayName: Registry Layout
        path: registryLayout
      - description: >-
          The backup that a new install starts from. A restore never replaces existing
          data.
        displayName: Restore From
        path: restoreFrom
      - description: >-
          Stops all changes and repairs. The operator still reports status, and deletion
          still works.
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
          The Karmada release that `tag` contains, such as `v1.18.2`. Needed only if the
          tag does not begin with a release.
        displayName: Version
        path: version
      statusDescriptors:
      - description: >-
          Digests of the objects that the operator has applied for this resource. They
          only save writes after a restart.
        displayName: Applied
        path: applied
      - description: When the certificates expire.
        displayName: Certificates
        path: certificates
      - description: The state of each component.
        displayName: Components
        path: components
      - description: >-
          The kstatus conditions `Ready`, `Reconciling` and `Stalled`, and the conditions
          that are specific to this kind.
        displayName: Conditions
        path: conditions
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.conditions
      - description: The newest backup that was verified.
        displayName: Last Backup
        path: lastBackup
      - description: The images of the components that run once per member cluster.
        displayName: Member Images
        path: memberImages
      - description: >-
          The generation that this status describes. It is -1 until the operator has seen
          the resource.
        displayName: Observed Generation
        path: observedGeneration
      - description: >-
          Digest of the last spec that was fully rolled out. It shows whether a suspended
          install is behind its spec.
        displayName: Rolled Out Spec
        path: rolledOutSpec
      - description: The Karmada release that is running. It changes when a rollout has finished.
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
      - description: >-
          The UID of the cluster's namespace `kube-system`. A member without
          `kubeconfigSecretRef` needs it. With a kubeconfig, the operator refuses to join any other
          cluster.
        displayName: Cluster ID
        path: clusterID
      - description: Labels of the Cluster inside Karmada. Policies can select the cluster by them.
        displayName: Cluster Labels
        path: clusterLabels
      - description: "Name of the Cluster inside Karmada. Default: the name of this resource. It cannot change."
        displayName: Cluster Name
        path: clusterName
      - description: Installs Config Sync in the cluster, and starts a RootSync.
        displayName: Config Sync
        path: configSync
      - description: >-
          What happens to the objects that Karmada created in the cluster when the
          cluster is unjoined. `Retain` (the default) leaves them running. `Delete` deletes them,
          including everything in the namespaces that Karmada created.
        displayName: Deletion Policy
        path: deletionPolicy
      - description: >-
          A scheduler-estimator for the cluster. It runs on the host cluster, with the
          control plane.
        displayName: Estimator
        path: estimator
      - description: >-
          Pull Secrets to copy into the cluster, for the agent and Config Sync. The
          install's pull Secrets are never copied.
        displayName: Image Pull Secrets
        path: imagePullSecrets
      - description: The KarmadaInstall to join. It cannot change.
        displayName: Install Ref
        path: installRef
      - description: >-
          Secret with an administrator's kubeconfig for the cluster. It must have an
          HTTPS server and inline credentials. Leave it out for a `Pull` member that the
          operator cannot reach.
        displayName: Kubeconfig Secret Ref
        path: kubeconfigSecretRef
      - description: >-
          The cluster's provider, such as `aws`. Policies can select clusters by it, and
          spread workloads over it.
        displayName: Provider
        path: provider
      - description: >-
          The cluster's region. Policies can select clusters by it, and spread workloads
          over it.
        displayName: Region
        path: region
      - description: "Registry of the images that run in the cluster, as `host[:port][/path]`. Default: the install's registry."
        displayName: Registry
        path: registry
      - description: "Path of the images in that registry. Default: the install's `registryLayout`."
        displayName: Registry Layout
        path: registryLayout
      - description: >-
          With `Push`, Karmada calls the cluster. With `Pull`, karmada-agent runs in the
          cluster and calls Karmada. The mode cannot change.
        displayName: Sync Mode
        path: syncMode
      - description: >-
          Taints of the Cluster inside Karmada. The operator keeps the taints that
          Karmada or someone else adds.
        displayName: Taints
        path: taints
      - description: The zones that the cluster's nodes are in. Policies can select clusters by them.
        displayName: Zones
        path: zones
      statusDescriptors:
      - description: >-
          For a member without a kubeconfig, the expiry time of the last certificate that
          its agent is known to use.
        displayName: Agent Certificate Expiry
        path: agentCertificateExpiry
      - description: >-
          Digests of the objects that the operator has applied for this resource. They
          only save writes after a restart.
        displayName: Applied
        path: applied
      - description: >-
          The UID of the cluster's `kube-system` namespace. Karmada identifies the
          cluster by it.
        displayName: Cluster ID
        path: clusterID
      - description: >-
          The kstatus conditions `Ready`, `Reconciling` and `Stalled`, and the conditions
          that are specific to this kind.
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
          Digest of the CAs that the agent and the estimator trust. Each step of a CA
          rotation waits until it is up to date.
        displayName: Trust
        path: trust
      version: v1alpha1
    - description: >-
        Creates a KarmadaMember for each kubeconfig Secret that a cluster provider
        writes.
      displayName: Karmada Member Source
      kind: KarmadaMemberSource
      name: karmadamembersources.karmada-install.io
      resources:
      - kind: Secret
        name: ""
        version: v1
      specDescriptors:
      - description: Keys of the labels to copy from the Secret to the Cluster.
        displayName: Copy Labels
        path: copyLabels
      - description: The KarmadaInstall that the clusters join. It cannot change.
        displayName: Install Ref
        path: installRef
      - description: "Name of each member and its Cluster. It can contain `{cluster}` and `{namespace}`. Default: `{cluster}`."
        displayName: Member Name
        path: memberName
      - description: "Namespaces to search. Each is a name, or a prefix with `*`, such as `cluster-*`. Default: the source's own namespace. Any other namespace must be allowed by the operator's `--source-namespaces`."
        displayName: Namespaces
        path: namespaces
      - description: How the provider's kubeconfig Secrets are recognised.
        displayName: Provider
        path: provider
      - description: "How long a Secret must be missing before its member is deleted, which unjoins the cluster. Default: `10m`."
        displayName: Remove After
        path: removeAfter
      - description: Only Secrets that also match this selector are used.
        displayName: Selector
        path: selector
      - description: The settings of every member.
        displayName: Template
        path: template
      statusDescriptors:
      - description: >-
          Digests of the objects that the operator has applied for this resource. They
          only save writes after a restart.
        displayName: Applied
        path: applied
      - description: >-
          The kstatus conditions `Ready`, `Reconciling` and `Stalled`, and the conditions
          that are specific to this kind.
        displayName: Conditions
        path: conditions
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.conditions
      - description: Number of KarmadaMembers that this source manages.
        displayName: Members
        path: members
      - description: >-
          Clusters that are not ready to join, have lost their Secret, or cannot become
          members. At most 50 are listed.
        displayName: Notes
        path: notes
      - description: >-
          The generation that this status describes. It is -1 until the operator has seen
          the resource.
        displayName: Observed Generation
        path: observedGeneration
      version: v1alpha1
    - description: >-
        A one-time handover of workloads in a member, and of their dependencies, to
        Karmada.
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
      - description: "`Run` undoes the promotion: it removes the templates and the policy from Karmada, and leaves the objects in the members. `Preview` only lists what would be removed. Removing this field after a demotion promotes again."
        displayName: Demote
        path: demote
      - description: The KarmadaInstall to promote into. It cannot change.
        displayName: Install Ref
        path: installRef
      - description: "Namespaces of the member to promote whole: the objects of every kind, except those that have an owner."
        displayName: Namespaces
        path: namespaces
      - description: >-
          Only lists what would be promoted. A preview changes nothing in the member, and
          leaves nothing in Karmada.
        displayName: Preview
        path: preview
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
      - description: >-
          The objects to promote. The operator finds their dependencies and promotes
          those too.
        displayName: Resources
        path: resources
      statusDescriptors:
      - description: >-
          Digests of the objects that the operator has applied for this resource. They
          only save writes after a restart.
        displayName: Applied
        path: applied
      - description: >-
          The kstatus conditions `Ready`, `Reconciling` and `Stalled`, and the conditions
          that are specific to this kind.
        displayName: Conditions
        path: conditions
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.conditions
      - description: Number of objects with each outcome.
        displayName: Counts
        path: counts
      - description: The result of `spec.demote`.
        displayName: Demotion
        path: demotion
      - description: >-
          The objects. A dependency follows the object that needs it. If there are more
          than 500, those that need attention are listed in preference to the others.
        displayName: Objects
        path: objects
      - description: >-
          The generation that this status describes. It is -1 until the operator has seen
          the resource.
        displayName: Observed Generation
        path: observedGeneration
      - description: "`Previewed` after a preview. `TakingOver` once the templates and the policy are in Karmada. `Promoted` once Karmada has applied them all in the member. Unset before any of these. `Demoting` and `Demoted` during and after a demotion."
        displayName: Phase
        path: phase
      - description: >-
          Name of the ClusterPropagationPolicy inside Karmada that places the objects. In
          a preview, the name it would have.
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
          replicas: 2
          selector:
            matchLabels:
              app.kubernetes.io/name: karmada-install
          template:
            metadata:
              labels:
                app.kubernetes.io/name: karmada-install
            spec:
              affinity:
                podAntiAffinity:
                  preferredDuringSchedulingIgnoredDuringExecution:
                  - podAffinityTerm:
                      labelSelector:
                        matchLabels:
                          app.kubernetes.io/name: karmada-install
                      matchLabelKeys:
                      - pod-template-hash
                      topologyKey: kubernetes.io/hostname
                    weight: 100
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
          - networking.k8s.io
          resources:
          - networkpolicies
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
          verbs:
          - get
          - list
          - watch
        - apiGroups:
          - ""
          resources:
          - namespaces
          verbs:
          - get
        - apiGroups:
          - ""
          resources:
          - events
          verbs:
          - list
        - apiGroups:
          - events.k8s.io
          resources:
          - events
          verbs:
          - create
          - patch
        - apiGroups:
          - operator.karmada.io
          resources:
          - karmadas
          verbs:
          - get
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
  - image: docker.io/karmada/karmada-agent:v1.19.0-rc.0
    name: karmada-agent-v1-19-0-rc-0
  - image: docker.io/karmada/karmada-aggregated-apiserver:v1.16.3
    name: karmada-aggregated-apiserver-v1-16-3
  - image: docker.io/karmada/karmada-aggregated-apiserver:v1.17.5
    name: karmada-aggregated-apiserver-v1-17-5
  - image: docker.io/karmada/karmada-aggregated-apiserver:v1.18.2
    name: karmada-aggregated-apiserver-v1-18-2
  - image: docker.io/karmada/karmada-aggregated-apiserver:v1.19.0-rc.0
    name: karmada-aggregated-apiserver-v1-19-0-rc-0
  - image: docker.io/karmada/karmada-controller-manager:v1.16.3
    name: karmada-controller-manager-v1-16-3
  - image: docker.io/karmada/karmada-controller-manager:v1.17.5
    name: karmada-controller-manager-v1-17-5
  - image: docker.io/karmada/karmada-controller-manager:v1.18.2
    name: karmada-controller-manager-v1-18-2
  - image: docker.io/karmada/karmada-controller-manager:v1.19.0-rc.0
    name: karmada-controller-manager-v1-19-0-rc-0
  - image: docker.io/karmada/karmada-descheduler:v1.16.3
    name: karmada-descheduler-v1-16-3
  - image: docker.io/karmada/karmada-descheduler:v1.17.5
    name: karmada-descheduler-v1-17-5
  - image: docker.io/karmada/karmada-descheduler:v1.18.2
    name: karmada-descheduler-v1-18-2
  - image: docker.io/karmada/karmada-descheduler:v1.19.0-rc.0
    name: karmada-descheduler-v1-19-0-rc-0
  - image: docker.io/karmada/karmada-metrics-adapter:v1.16.3
    name: karmada-metrics-adapter-v1-16-3
  - image: docker.io/karmada/karmada-metrics-adapter:v1.17.5
    name: karmada-metrics-adapter-v1-17-5
  - image: docker.io/karmada/karmada-metrics-adapter:v1.18.2
    name: karmada-metrics-adapter-v1-18-2
  - image: docker.io/karmada/karmada-metrics-adapter:v1.19.0-rc.0
    name: karmada-metrics-adapter-v1-19-0-rc-0
  - image: docker.io/karmada/karmada-scheduler-estimator:v1.16.3
    name: karmada-scheduler-estimator-v1-16-3
  - image: docker.io/karmada/karmada-scheduler-estimator:v1.17.5
    name: karmada-scheduler-estimator-v1-17-5
  - image: docker.io/karmada/karmada-scheduler-estimator:v1.18.2
    name: karmada-scheduler-estimator-v1-18-2
  - image: docker.io/karmada/karmada-scheduler-estimator:v1.19.0-rc.0
    name: karmada-scheduler-estimator-v1-19-0-rc-0
  - image: docker.io/karmada/karmada-scheduler:v1.16.3
    name: karmada-scheduler-v1-16-3
  - image: docker.io/karmada/karmada-scheduler:v1.17.5
    name: karmada-scheduler-v1-17-5
  - image: docker.io/karmada/karmada-scheduler:v1.18.2
    name: karmada-scheduler-v1-18-2
  - image: docker.io/karmada/karmada-scheduler:v1.19.0-rc.0
    name: karmada-scheduler-v1-19-0-rc-0
  - image: docker.io/karmada/karmada-search:v1.16.3
    name: karmada-search-v1-16-3
  - image: docker.io/karmada/karmada-search:v1.17.5
    name: karmada-search-v1-17-5
  - image: docker.io/karmada/karmada-search:v1.18.2
    name: karmada-search-v1-18-2
  - image: docker.io/karmada/karmada-search:v1.19.0-rc.0
    name: karmada-search-v1-19-0-rc-0
  - image: docker.io/karmada/karmada-webhook:v1.16.3
    name: karmada-webhook-v1-16-3
  - image: docker.io/karmada/karmada-webhook:v1.17.5
    name: karmada-webhook-v1-17-5
  - image: docker.io/karmada/karmada-webhook:v1.18.2
    name: karmada-webhook-v1-18-2
  - image: docker.io/karmada/karmada-webhook:v1.19.0-rc.0
    name: karmada-webhook-v1-19-0-rc-0
  - image: registry.k8s.io/etcd:3.6.6-0
    name: etcd-3-6-6-0
  - image: registry.k8s.io/etcd:3.6.8-0
    name: etcd-3-6-8-0
  - image: registry.k8s.io/kube-apiserver:v1.34.1
    name: kube-apiserver-v1-34-1
  - image: registry.k8s.io/kube-apiserver:v1.35.2
    name: kube-apiserver-v1-35-2
  - image: registry.k8s.io/kube-apiserver:v1.36.2
    name: kube-apiserver-v1-36-2
  - image: registry.k8s.io/kube-controller-manager:v1.34.1
    name: kube-controller-manager-v1-34-1
  - image: registry.k8s.io/kube-controller-manager:v1.35.2
    name: kube-controller-manager-v1-35-2
  - image: registry.k8s.io/kube-controller-manager:v1.36.2
    name: kube-controller-manager-v1-36-2
  version: "0.2.0"
