apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: karmadamembersources.karmada-install.io
spec:
  conversion:
    strategy: None
  group: karmada-install.io
  names:
    categories:
    - karmada-install
    kind: KarmadaMemberSource
    listKind: KarmadaMemberSourceList
    plural: karmadamembersources
    shortNames:
    - kms
    singular: karmadamembersource
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.members
      name: Members
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          Creates a KarmadaMember for each kubeconfig Secret that a cluster provider
          writes.
        properties:
          spec:
            description: Which Secrets to look for, and which members to create from them.
            properties:
              copyLabels:
                description: Keys of the labels to copy from the Secret to the Cluster.
                items:
                  maxLength: 317
                  type: string
                maxItems: 32
                type: array
              installRef:
                description: The KarmadaInstall that the clusters join. It cannot change.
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
                - message: "it cannot change: make another source for the other install"
                  rule: self == oldSelf
              memberName:
                description: "Name of each member and its Cluster. It can contain `{cluster}` and `{namespace}`. Default: `{cluster}`."
                maxLength: 64
                nullable: true
                type: string
                x-kubernetes-validations:
                - message: >-
                    must have {cluster} or {namespace}, and otherwise only lower-case letters,
                    digits and dashes
                  rule: self.matches('^([a-z0-9-]|[{](cluster|namespace)[}])+$') && self.contains('{')
              namespaces:
                description: |-
                  Namespaces to search. Each is a name, or a prefix with `*`, such as `cluster-*`. Default: the source's own
                  namespace. Any other namespace must be allowed by the operator's `--source-namespaces`.
                items:
                  maxLength: 63
                  type: string
                  x-kubernetes-validations:
                  - message: must be a namespace, or the start of one and a *, as in cluster-*
                    rule: self.matches(r'^([a-z0-9-]*[a-z0-9*])$')
                maxItems: 64
                type: array
              provider:
                description: How the provider's kubeconfig Secrets are recognised.
                properties:
                  custom:
                    description: Settings for any other provider.
                    nullable: true
                    properties:
                      clusterNameLabel:
                        description: >-
                          The Secret's label that holds the cluster's name. If `namePattern` is also set,
                          both must give the same name.
                        maxLength: 317
                        minLength: 1
                        nullable: true
                        type: string
                      keys:
                        description: |-
                          Keys that may hold the kubeconfig. The first key that a Secret has is used. A Secret with none of them is
                          skipped.
                        items:
                          maxLength: 253
                          minLength: 1
                          type: string
                        maxItems: 8
                        minItems: 1
                        type: array
                      namePattern:
                        description: >-
                          The full name of a Secret, with `{cluster}` in place of the cluster's name,
                          such as `{cluster}-kubeconfig`.
                        maxLength: 253
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: must be a Secret's name with {cluster} once in it, such as {cluster}-kubeconfig
                          rule: self.matches('^[a-z0-9.-]*[{]cluster[}][a-z0-9.-]*$')
                      ownerKind:
                        description: Kind of an object that must own the Secret.
                        maxLength: 63
                        minLength: 1
                        nullable: true
                        type: string
                      readiness:
                        description: |-
                          The object that shows when the cluster is ready to join. It has the cluster's name, and is in the Secret's
                          namespace.
                        nullable: true
                        properties:
                          apiGroup:
                            description: |-
                              API group of the object, as in the RBAC rule that lets the operator `get` it. The operator reads the group's
                              preferred version.
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: "must be an object's name: lower-case letters, digits, '-' and '.'"
                              rule: >-
                                self.matches(r'^([a-z0-9]([a-z0-9-]*[a-z0-9])?([.][a-z0-9]([a-z0-9-]*[a-z0-9])?)*)$')
                          conditions:
                            description: Condition types. At least one of these conditions must be True.
                            items:
                              maxLength: 317
                              type: string
                            maxItems: 8
                            minItems: 1
                            type: array
                          field:
                            description: A field of the object that must have a given value.
                            nullable: true
                            properties:
                              path:
                                description: Path of the field, with dots between the names, such as `status.ready`.
                                maxLength: 253
                                minLength: 1
                                type: string
                              value:
                                description: The required value as a string, such as `"true"`.
                                maxLength: 253
                                type: string
                            required:
                            - path
                            - value
                            type: object
                          resource:
                            description: Resource of the object, as in that RBAC rule, such as `clusters`.
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: "must be an object's name: lower-case letters, digits, '-' and '.'"
                              rule: >-
                                self.matches(r'^([a-z0-9]([a-z0-9-]*[a-z0-9])?([.][a-z0-9]([a-z0-9-]*[a-z0-9])?)*)$')
                          secretNamePath:
                            description: >-
                              Path of the object's field that names the current Secret. Set it if the
                              provider leaves old Secrets behind.
                            maxLength: 253
                            minLength: 1
                            nullable: true
                            type: string
                        required:
                        - apiGroup
                        - resource
                        type: object
                        x-kubernetes-validations:
                        - message: set conditions or field
                          rule: has(self.conditions) || has(self.field)
                      secretType:
                        description: "Type of the Secrets. Default: any."
                        maxLength: 253
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: must be a Secret's type, such as Opaque
                          rule: self.matches('^[A-Za-z0-9./_-]+$')
                      selector:
                        description: Label selector that the Secrets must match.
                        nullable: true
                        properties:
                          matchExpressions:
                            description: >-
                              matchExpressions is a list of label selector requirements. The requirements are
                              ANDed.
                            items:
                              description: >-
                                A label selector requirement is a selector that contains values, a key, and an
                                operator that relates the key and values.
                              properties:
                                key:
                                  description: key is the label key that the selector applies to.
                                  type: string
                                operator:
                                  description: >-
                                    operator represents a key's relationship to a set of values. Valid operators
                                    are In, NotIn, Exists and DoesNotExist.
                                  type: string
                                values:
                                  description: >-
                                    values is an array of string values. If the operator is In or NotIn, the values
                                    array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                    array must be empty. This array is replaced during a strategic merge patch.
                                  items:
                                    type: string
                                  type: array
                              required:
                              - key
                              - operator
                              type: object
                            type: array
                          matchLabels:
                            additionalProperties:
                              type: string
                            description: >-
                              matchLabels is a map of {key,value} pairs. A single {key,value} in the
                              matchLabels map is equivalent to an element of matchExpressions, whose key field is
                              "key", the operator is "In", and the values array contains only "value". The
                              requirements are ANDed.
                            type: object
                        type: object
                    required:
                    - keys
                    type: object
                    x-kubernetes-validations:
                    - message: "say where the cluster's name comes from: set namePattern or clusterNameLabel"
                      rule: has(self.namePattern) || has(self.clusterNameLabel)
                  preset:
                    description: A provider that the operator has built-in settings for.
                    enum:
                    - ClusterAPI
                    - Hive
                    - HyperShift
                    - Kamaji
                    - vcluster
                    - Rancher
                    - null
                    nullable: true
                    type: string
                type: object
                x-kubernetes-validations:
                - message: set either preset or custom
                  rule: has(self.preset) != has(self.custom)
              removeAfter:
                description: "How long a Secret must be missing before its member is deleted, which unjoins the cluster. Default: `10m`."
                maxLength: 32
                nullable: true
                type: string
                x-kubernetes-validations:
                - message: must be a duration in hours, minutes and seconds, such as 90s or 10m
                  rule: self.matches(r'^(([0-9]{1,5}[hms]){1,3})$')
              selector:
                description: Only Secrets that also match this selector are used.
                nullable: true
                properties:
                  matchExpressions:
                    description: >-
                      matchExpressions is a list of label selector requirements. The requirements are
                      ANDed.
                    items:
                      description: >-
                        A label selector requirement is a selector that contains values, a key, and an
                        operator that relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies to.
                          type: string
                        operator:
                          description: >-
                            operator represents a key's relationship to a set of values. Valid operators
                            are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: >-
                            values is an array of string values. If the operator is In or NotIn, the values
                            array must be non-empty. If the operator is Exists or DoesNotExist, the values
                            array must be empty. This array is replaced during a strategic merge patch.
                          items:
                            type: string
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: >-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the
                      matchLabels map is equivalent to an element of matchExpressions, whose key field is
                      "key", the operator is "In", and the values array contains only "value". The
                      requirements are ANDed.
                    type: object
                type: object
              template:
                description: The settings of every member.
                nullable: true
                properties:
                  clusterLabels:
                    additionalProperties:
                      type: string
                    description: Labels of the Cluster inside Karmada. Policies can select the cluster by them.
                    maxProperties: 64
                    type: object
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
                type: object
            required:
            - installRef
            - provider
            type: object
          status:
            default:
              observedGeneration: -1
            description: The state that the operator last observed.
            nullable: true
            properties:
              applied:
                description: >-
                  Digests of the objects that the operator has applied for this resource. They
                  only save writes after a restart.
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
              members:
                description: Number of KarmadaMembers that this source manages.
                format: int32
                nullable: true
                type: integer
              notes:
                description: >-
                  Clusters that are not ready to join, have lost their Secret, or cannot become
                  members. At most 50 are listed.
                items:
                  properties:
                    message:
                      description: What is wrong, or what the operator is waiting for.
                      type: string
                    name:
                      description: The name that the cluster's KarmadaMember has, or would have.
                      type: string
                  required:
                  - message
                  - name
                  type: object
                type: array
              observedGeneration:
                default: -1
                description: >-
                  The generation that this status describes. It is -1 until the operator has seen
                  the resource.
                format: int64
                nullable: true
                type: integer
            type: object
        required:
        - spec
        title: KarmadaMemberSource
        type: object
        x-kubernetes-validations:
        - message: metadata.name must have at most 63 characters
          rule: size(self.metadata.name) <= 63
    served: true
    storage: true
    subresources:
      status: {}
