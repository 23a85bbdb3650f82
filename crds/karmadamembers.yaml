apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: karmadamembers.karmada-install.io
spec:
  conversion:
    strategy: None
  group: karmada-install.io
  names:
    categories:
    - karmada-install
    kind: KarmadaMember
    listKind: KarmadaMemberList
    plural: karmadamembers
    shortNames:
    - kmm
    singular: karmadamember
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.syncMode
      name: Mode
      type: string
    - jsonPath: .status.conditions[?(@.type=="Joined")].status
      name: Joined
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.kubernetesVersion
      name: Version
      type: string
    - jsonPath: .status.configSync.commit
      name: Commit
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A cluster that is joined to a Karmada control plane.
        properties:
          spec:
            description: Which cluster to join, and what to run in it.
            properties:
              clusterID:
                description: |-
                  The UID of the cluster's namespace `kube-system`. A member without `kubeconfigSecretRef` needs it. With a
                  kubeconfig, the operator refuses to join any other cluster.
                maxLength: 64
                nullable: true
                type: string
                x-kubernetes-validations:
                - message: >-
                    must be a UID, as `kubectl get namespace kube-system -o
                    jsonpath={.metadata.uid}` prints it
                  rule: self.matches(r'^([0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12})$')
              clusterLabels:
                additionalProperties:
                  type: string
                description: Labels of the Cluster inside Karmada. Policies can select the cluster by them.
                maxProperties: 64
                type: object
              clusterName:
                description: "Name of the Cluster inside Karmada. Default: the name of this resource. It cannot change."
                maxLength: 253
                nullable: true
                type: string
                x-kubernetes-validations:
                - message: >-
                    must have at most 48 lower-case letters, digits and dashes, and not end in
                    impersonator
                  rule: >-
                    self.matches('^[a-z0-9]([a-z0-9-]{0,46}[a-z0-9])?$') &&
                    !self.matches('(^|-)impersonator$')
              configSync:
                description: Installs Config Sync in the cluster, and starts a RootSync.
                nullable: true
                properties:
                  git:
                    description: Sync from a git repository.
                    nullable: true
                    properties:
                      auth:
                        description: "Authentication method. Default: `none`."
                        enum:
                        - none
                        - ssh
                        - token
                        - cookiefile
                        - githubapp
                        - null
                        nullable: true
                        type: string
                      branch:
                        description: Branch to follow. Config Sync's default is `master`.
                        maxLength: 253
                        minLength: 1
                        nullable: true
                        type: string
                      caCertSecretRef:
                        description: >-
                          Secret with the source's CA in the key `cert`. The operator copies it into the
                          cluster.
                        nullable: true
                        properties:
                          name:
                            description: Name of the object.
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: "must be an object's name: lower-case letters, digits, '-' and '.'"
                              rule: >-
                                self.matches(r'^([a-z0-9]([a-z0-9-]*[a-z0-9])?([.][a-z0-9]([a-z0-9-]*[a-z0-9])?)*)$')
                        required:
                        - name
                        type: object
                      dir:
                        description: "Directory to sync. `{cluster}` is replaced by the cluster's name, as in `clusters/{cluster}`. Default: the root."
                        maxLength: 1024
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: the only placeholder is {cluster}, in single braces
                          rule: self.matches('^([^{}]|[{]cluster[}])*$')
                      period:
                        description: How often Config Sync polls the source. Its default is `15s`.
                        maxLength: 32
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration in hours, minutes and seconds, such as 90s or 10m
                          rule: self.matches(r'^(([0-9]{1,5}[hms]){1,3})$')
                      repo:
                        description: URL of the repository.
                        maxLength: 1024
                        minLength: 1
                        type: string
                        x-kubernetes-validations:
                        - message: >-
                            must not hold a user name or password; put them in a Secret, and set auth and
                            secretRef
                          rule: "!self.matches('^https?://[^/]*@')"
                      revision:
                        description: Tag or commit to sync, instead of the branch.
                        maxLength: 253
                        minLength: 1
                        nullable: true
                        type: string
                      secretRef:
                        description: >-
                          Secret with the keys that Config Sync needs for this `auth`. The operator
                          copies them into the cluster.
                        nullable: true
                        properties:
                          name:
                            description: Name of the object.
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: "must be an object's name: lower-case letters, digits, '-' and '.'"
                              rule: >-
                                self.matches(r'^([a-z0-9]([a-z0-9-]*[a-z0-9])?([.][a-z0-9]([a-z0-9-]*[a-z0-9])?)*)$')
                        required:
                        - name
                        type: object
                    required:
                    - repo
                    type: object
                    x-kubernetes-validations:
                    - message: "auth and secretRef go together: set both, or neither"
                      rule: has(self.secretRef) == (has(self.auth) && self.auth != 'none')
                  manifest:
                    description: Where to read the `config-sync-manifest.yaml` of a Config Sync release from.
                    properties:
                      configMapRef:
                        description: >-
                          ConfigMap that holds the file. Create it with `kubectl create configmap NAME
                          --from-file FILE`.
                        nullable: true
                        properties:
                          key:
                            description: "Key of the file in the ConfigMap. Default: `crds.tar.gz` or `config-sync-manifest.yaml`, depending on the file."
                            maxLength: 253
                            minLength: 1
                            nullable: true
                            type: string
                          name:
                            description: Name of the ConfigMap.
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: "must be an object's name: lower-case letters, digits, '-' and '.'"
                              rule: >-
                                self.matches(r'^([a-z0-9]([a-z0-9-]*[a-z0-9])?([.][a-z0-9]([a-z0-9-]*[a-z0-9])?)*)$')
                        required:
                        - name
                        type: object
                      sha256:
                        description: SHA-256 of the file, in hex. Required with `url`.
                        maxLength: 64
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: must be 64 hex digits, as sha256sum prints them
                          rule: self.matches('^[0-9a-fA-F]{64}$')
                      url:
                        description: >-
                          HTTP or HTTPS URL of the file. The operator does not follow a redirect to
                          another host.
                        maxLength: 2048
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: must be an http:// or https:// address without a user name or password
                          rule: self.matches(r'^https?://[^\s/@?#]+([/?]\S*)?$')
                    type: object
                    x-kubernetes-validations:
                    - message: set either configMapRef or url
                      rule: has(self.configMapRef) != has(self.url)
                    - message: "url needs sha256: the output of sha256sum for the file"
                      rule: "!has(self.url) || has(self.sha256)"
                  name:
                    description: "Name of the RootSync. Default: `root-sync`."
                    maxLength: 38
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: must have only lower-case letters, digits and dashes
                      rule: self.matches('^[a-z0-9]([a-z0-9-]*[a-z0-9])?$')
                  oci:
                    description: Sync from an OCI image.
                    nullable: true
                    properties:
                      auth:
                        description: "Authentication method. Default: `none`."
                        enum:
                        - none
                        - token
                        - null
                        nullable: true
                        type: string
                      caCertSecretRef:
                        description: >-
                          Secret with the source's CA in the key `cert`. The operator copies it into the
                          cluster.
                        nullable: true
                        properties:
                          name:
                            description: Name of the object.
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: "must be an object's name: lower-case letters, digits, '-' and '.'"
                              rule: >-
                                self.matches(r'^([a-z0-9]([a-z0-9-]*[a-z0-9])?([.][a-z0-9]([a-z0-9-]*[a-z0-9])?)*)$')
                        required:
                        - name
                        type: object
                      dir:
                        description: "Directory to sync. `{cluster}` is replaced by the cluster's name, as in `clusters/{cluster}`. Default: the root."
                        maxLength: 1024
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: the only placeholder is {cluster}, in single braces
                          rule: self.matches('^([^{}]|[{]cluster[}])*$')
                      image:
                        description: >-
                          The image that holds the configuration. Use an address that pods in the member
                          cluster can reach.
                        maxLength: 512
                        minLength: 1
                        type: string
                      period:
                        description: How often Config Sync polls the source. Its default is `15s`.
                        maxLength: 32
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration in hours, minutes and seconds, such as 90s or 10m
                          rule: self.matches(r'^(([0-9]{1,5}[hms]){1,3})$')
                      secretRef:
                        description: >-
                          Secret with the keys that Config Sync needs for this `auth`. The operator
                          copies them into the cluster.
                        nullable: true
                        properties:
                          name:
                            description: Name of the object.
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: "must be an object's name: lower-case letters, digits, '-' and '.'"
                              rule: >-
                                self.matches(r'^([a-z0-9]([a-z0-9-]*[a-z0-9])?([.][a-z0-9]([a-z0-9-]*[a-z0-9])?)*)$')
                        required:
                        - name
                        type: object
                    required:
                    - image
                    type: object
                    x-kubernetes-validations:
                    - message: "auth and secretRef go together: set both, or neither"
                      rule: has(self.secretRef) == (has(self.auth) && self.auth != 'none')
                  sourceFormat:
                    description: "`unstructured` (the default) for a plain directory, or `hierarchy`."
                    enum:
                    - unstructured
                    - hierarchy
                    - null
                    nullable: true
                    type: string
                required:
                - manifest
                type: object
                x-kubernetes-validations:
                - message: set either git or oci
                  rule: has(self.git) != has(self.oci)
              deletionPolicy:
                description: |-
                  What happens to the objects that Karmada created in the cluster when the cluster is unjoined. `Retain` (the
                  default) leaves them running. `Delete` deletes them, including everything in the namespaces that Karmada
                  created.
                enum:
                - Retain
                - Delete
                - null
                nullable: true
                type: string
              estimator:
                description: >-
                  A scheduler-estimator for the cluster. It runs on the host cluster, with the
                  control plane.
                nullable: true
                properties:
                  enabled:
                    description: "Runs the estimator. Default: false. Turning it off removes it."
                    nullable: true
                    type: boolean
                type: object
              imagePullSecrets:
                description: |-
                  Pull Secrets to copy into the cluster, for the agent and Config Sync. The install's pull Secrets are never
                  copied.
                items:
                  description: An object in the same namespace.
                  properties:
                    name:
                      description: Name of the object.
                      maxLength: 253
                      type: string
                      x-kubernetes-validations:
                      - message: "must be an object's name: lower-case letters, digits, '-' and '.'"
                        rule: >-
                          self.matches(r'^([a-z0-9]([a-z0-9-]*[a-z0-9])?([.][a-z0-9]([a-z0-9-]*[a-z0-9])?)*)$')
                  required:
                  - name
                  type: object
                maxItems: 32
                type: array
              installRef:
                description: The KarmadaInstall to join. It cannot change.
                properties:
                  name:
                    description: Name of the object.
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: "must be an object's name: lower-case letters, digits, '-' and '.'"
                      rule: >-
                        self.matches(r'^([a-z0-9]([a-z0-9-]*[a-z0-9])?([.][a-z0-9]([a-z0-9-]*[a-z0-9])?)*)$')
                required:
                - name
                type: object
                x-kubernetes-validations:
                - message: "it cannot change: delete the member, and create it for the other install"
                  rule: self == oldSelf
              kubeconfigSecretRef:
                description: |-
                  Secret with an administrator's kubeconfig for the cluster. It must have an HTTPS server and inline credentials.
                  Leave it out for a `Pull` member that the operator cannot reach.
                nullable: true
                properties:
                  key:
                    description: |-
                      Key of the kubeconfig in the Secret. Default: the first of `value`, `kubeconfig` and `config` that exists, or
                      else the Secret's only key.
                    maxLength: 253
                    minLength: 1
                    nullable: true
                    type: string
                  name:
                    description: Name of the Secret.
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: "must be an object's name: lower-case letters, digits, '-' and '.'"
                      rule: >-
                        self.matches(r'^([a-z0-9]([a-z0-9-]*[a-z0-9])?([.][a-z0-9]([a-z0-9-]*[a-z0-9])?)*)$')
                required:
                - name
                type: object
              provider:
                description: >-
                  The cluster's provider, such as `aws`. Policies can select clusters by it, and
                  spread workloads over it.
                maxLength: 63
                nullable: true
                type: string
                x-kubernetes-validations:
                - message: >-
                    must have at most 63 letters, digits, '-', '_' and '.', and begin and end with
                    a letter or digit
                  rule: self.matches(r'^(([A-Za-z0-9]([A-Za-z0-9_.-]{0,61}[A-Za-z0-9])?)?)$')
              region:
                description: >-
                  The cluster's region. Policies can select clusters by it, and spread workloads
                  over it.
                maxLength: 63
                nullable: true
                type: string
                x-kubernetes-validations:
                - message: >-
                    must have at most 63 letters, digits, '-', '_' and '.', and begin and end with
                    a letter or digit
                  rule: self.matches(r'^(([A-Za-z0-9]([A-Za-z0-9_.-]{0,61}[A-Za-z0-9])?)?)$')
              registry:
                description: "Registry of the images that run in the cluster, as `host[:port][/path]`. Default: the install's registry."
                maxLength: 200
                nullable: true
                type: string
                x-kubernetes-validations:
                - message: must be host[:port][/path] with a lower-case path, and without https:// or a tag
                  rule: >-
                    self.matches(r'^(([A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?([.][A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?)*|\[[0-9A-Fa-f:.]+\])(:[1-9][0-9]{0,4})?(/[a-z0-9]+(([.]|__?|-+)[a-z0-9]+)*)*/?)$')
                - message: >-
                    must begin with a host that has a dot or a port, or with localhost; for Docker
                    Hub write docker.io/NAME
                  rule: self.matches('^(localhost(/|$)|[^/]*[.:])')
              registryLayout:
                description: "Path of the images in that registry. Default: the install's `registryLayout`."
                enum:
                - Flat
                - Upstream
                - null
                nullable: true
                type: string
              syncMode:
                default: Push
                description: |-
                  With `Push`, Karmada calls the cluster. With `Pull`, karmada-agent runs in the cluster and calls Karmada. The
                  mode cannot change.
                enum:
                - Push
                - Pull
                type: string
                x-kubernetes-validations:
                - message: "it cannot change: delete the member, and create it in the other mode"
                  rule: self == oldSelf
              taints:
                description: >-
                  Taints of the Cluster inside Karmada. The operator keeps the taints that
                  Karmada or someone else adds.
                items:
                  properties:
                    effect:
                      description: |-
                        `NoSchedule` keeps new workloads away, unless their policy tolerates the taint. If the install has failover,
                        `NoExecute` also evicts running workloads.
                      enum:
                      - NoSchedule
                      - NoExecute
                      type: string
                    key:
                      description: The taint's key, such as `example.com/maintenance`.
                      maxLength: 317
                      type: string
                      x-kubernetes-validations:
                      - message: "must be like a label's key: an optional DNS name and '/', then letters, digits, '-', '_' and '.'"
                        rule: >-
                          self.matches(r'^(([a-z0-9]([a-z0-9.-]*[a-z0-9])?/)?[A-Za-z0-9]([A-Za-z0-9_.-]{0,61}[A-Za-z0-9])?)$')
                      - message: "Karmada itself adds and removes this taint: choose another key"
                        rule: "!(self in ['cluster.karmada.io/not-ready', 'cluster.karmada.io/unreachable', 'karmada-install.io/failover'])"
                    value:
                      description: The taint's value.
                      maxLength: 63
                      nullable: true
                      type: string
                      x-kubernetes-validations:
                      - message: >-
                          must have at most 63 letters, digits, '-', '_' and '.', and begin and end with
                          a letter or digit
                        rule: self.matches(r'^(([A-Za-z0-9]([A-Za-z0-9_.-]{0,61}[A-Za-z0-9])?)?)$')
                  required:
                  - effect
                  - key
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - key
                - effect
                x-kubernetes-list-type: map
              zones:
                description: The zones that the cluster's nodes are in. Policies can select clusters by them.
                items:
                  maxLength: 63
                  type: string
                  x-kubernetes-validations:
                  - message: >-
                      must have at most 63 letters, digits, '-', '_' and '.', and begin and end with
                      a letter or digit
                    rule: self.matches(r'^(([A-Za-z0-9]([A-Za-z0-9_.-]{0,61}[A-Za-z0-9])?)?)$')
                maxItems: 64
                type: array
            required:
            - installRef
            type: object
            x-kubernetes-validations:
            - message: "clusterName cannot change: delete the member, and create it under the new name"
              rule: >-
                has(self.clusterName) == has(oldSelf.clusterName) && (!has(self.clusterName) ||
                self.clusterName == oldSelf.clusterName)
            - message: >-
                set kubeconfigSecretRef, or set syncMode to Pull if the operator cannot reach
                the cluster
              rule: has(self.kubeconfigSecretRef) || self.syncMode == 'Pull'
            - message: "estimator and configSync need a route to the cluster: remove them, or set kubeconfigSecretRef"
              rule: >-
                has(self.kubeconfigSecretRef) || !(has(self.configSync) || (has(self.estimator)
                && has(self.estimator.enabled) && self.estimator.enabled))
            - message: "kubeconfigSecretRef cannot be added or removed: delete the member, and create it again"
              rule: has(self.kubeconfigSecretRef) == has(oldSelf.kubeconfigSecretRef)
          status:
            default:
              observedGeneration: -1
            description: The state that the operator last observed.
            nullable: true
            properties:
              agentCertificateExpiry:
                description: >-
                  For a member without a kubeconfig, the expiry time of the last certificate that
                  its agent is known to use.
                format: date-time
                nullable: true
                type: string
              applied:
                description: >-
                  Digests of the objects that the operator has applied for this resource. They
                  only save writes after a restart.
                nullable: true
                type: string
              clusterID:
                description: >-
                  The UID of the cluster's `kube-system` namespace. Karmada identifies the
                  cluster by it.
                nullable: true
                type: string
              conditions:
                description: >-
                  The kstatus conditions `Ready`, `Reconciling` and `Stalled`, and the conditions
                  that are specific to this kind.
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              configSync:
                description: What the RootSync reports.
                nullable: true
                properties:
                  commit:
                    description: The last commit or image digest that was fully synced.
                    nullable: true
                    type: string
                  error:
                    description: The first error, if there is any.
                    nullable: true
                    type: string
                type: object
              kubernetesVersion:
                description: The version of the cluster's API server.
                nullable: true
                type: string
              observedGeneration:
                default: -1
                description: >-
                  The generation that this status describes. It is -1 until the operator has seen
                  the resource.
                format: int64
                nullable: true
                type: integer
              trust:
                description: |-
                  Digest of the CAs that the agent and the estimator trust. Each step of a CA rotation waits until it is up to
                  date.
                nullable: true
                type: string
            type: object
        required:
        - spec
        title: KarmadaMember
        type: object
        x-kubernetes-validations:
        - message: metadata.name must have at most 63 characters
          rule: size(self.metadata.name) <= 63
        - message: >-
            metadata.name is also the cluster's name, so it must have at most 48 lower-case
            letters, digits and dashes, and not end in impersonator; or set spec.clusterName
          rule: >-
            has(self.spec.clusterName) ||
            (self.metadata.name.matches('^[a-z0-9]([a-z0-9-]{0,46}[a-z0-9])?$') && !self.metadata.name.matches('(^|-)impersonator$'))
    served: true
    storage: true
    subresources:
      status: {}
