apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: karmadainstalls.karmada-install.io
spec:
  conversion:
    strategy: None
  group: karmada-install.io
  names:
    categories:
    - karmada-install
    kind: KarmadaInstall
    listKind: KarmadaInstallList
    plural: karmadainstalls
    shortNames:
    - kmi
    singular: karmadainstall
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.version
      name: Version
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
        description: A Karmada control plane that runs in this namespace.
        properties:
          spec:
            description: What to install, and where its images come from.
            properties:
              adoptFrom:
                description: >-
                  The Karmada in this namespace that a new install takes over. `karmada-install
                  adopt` prints a matching spec.
                nullable: true
                properties:
                  etcdutlImage:
                    description: >-
                      An etcd image that contains `etcdutl`. Needed only if the install's etcd image
                      does not contain it.
                    maxLength: 512
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: >-
                        must be a full reference with a tag or a digest, such as
                        registry.example.com/karmada-webhook:v1.18.2
                      rule: >-
                        self.matches(r'^((([A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?([.][A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?)*|\[[0-9A-Fa-f:.]+\])(:[1-9][0-9]{0,4})?/)?[a-z0-9]+(([.]|__?|-+)[a-z0-9]+)*(/[a-z0-9]+(([.]|__?|-+)[a-z0-9]+)*)*(:[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}(@sha(256:[0-9a-f]{64}|512:[0-9a-f]{128}))?|@sha(256:[0-9a-f]{64}|512:[0-9a-f]{128})))$')
                  image:
                    description: |-
                      The operator's image, which the pods that copy the data run. Default: `REGISTRY/karmada-install`, tagged with
                      the operator's version.
                    maxLength: 512
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: >-
                        must be a full reference with a tag or a digest, such as
                        registry.example.com/karmada-webhook:v1.18.2
                      rule: >-
                        self.matches(r'^((([A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?([.][A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?)*|\[[0-9A-Fa-f:.]+\])(:[1-9][0-9]{0,4})?/)?[a-z0-9]+(([.]|__?|-+)[a-z0-9]+)*(/[a-z0-9]+(([.]|__?|-+)[a-z0-9]+)*)*(:[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}(@sha(256:[0-9a-f]{64}|512:[0-9a-f]{128}))?|@sha(256:[0-9a-f]{64}|512:[0-9a-f]{128})))$')
                  installer:
                    description: "What has installed the old Karmada: `KarmadaOperator`, `Helm` or `Karmadactl`."
                    enum:
                    - KarmadaOperator
                    - Helm
                    - Karmadactl
                    type: string
                  moveBack:
                    description: >-
                      Stops this install for good, and starts the old one again with the data that it
                      had when it was stopped.
                    nullable: true
                    type: boolean
                  name:
                    description: Name of the old Karmada resource or Helm release. `Karmadactl` needs none.
                    maxLength: 253
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: "must be an object's name: lower-case letters, digits, '-' and '.'"
                      rule: >-
                        self.matches(r'^([a-z0-9]([a-z0-9-]*[a-z0-9])?([.][a-z0-9]([a-z0-9-]*[a-z0-9])?)*)$')
                required:
                - installer
                type: object
                x-kubernetes-validations:
                - message: set name to the name of the Karmada resource or the Helm release
                  rule: self.installer == 'Karmadactl' || has(self.name)
              audit:
                description: The API server's audit log.
                nullable: true
                properties:
                  enabled:
                    description: |-
                      Writes the audit log to the output of the API server's container. Default: true if `policyConfigMapRef` is set,
                      and otherwise false.
                    nullable: true
                    type: boolean
                  policyConfigMapRef:
                    description: |-
                      ConfigMap with your own audit `Policy`. Default key: `policy.yaml`. The default policy logs no body of a Secret,
                      a Work or a workload.
                    nullable: true
                    properties:
                      key:
                        description: >-
                          Key of the file. It can be left out if the object has the default key, or only
                          one key.
                        maxLength: 253
                        minLength: 1
                        nullable: true
                        type: string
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
                type: object
              authentication:
                description: How users log in to the API server.
                nullable: true
                properties:
                  anonymous:
                    description: "`false` refuses every anonymous request except the health probes. Default: true."
                    nullable: true
                    type: boolean
                  oidc:
                    description: Lets users log in with the ID tokens of an OpenID Connect provider.
                    nullable: true
                    properties:
                      caSecretRef:
                        description: "Secret with the provider's CA. Default key: `ca.crt`. Without it, the API server trusts the CAs in its image."
                        nullable: true
                        properties:
                          key:
                            description: >-
                              Key of the file. It can be left out if the object has the default key, or only
                              one key.
                            maxLength: 253
                            minLength: 1
                            nullable: true
                            type: string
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
                      clientID:
                        description: The client for which tokens must be issued.
                        maxLength: 256
                        minLength: 1
                        type: string
                      groupsClaim:
                        description: "The claim that holds the user's groups. Default: `groups`."
                        maxLength: 256
                        minLength: 1
                        nullable: true
                        type: string
                      groupsPrefix:
                        description: "Text to put before each group's name. It can be empty. Default: `oidc:`."
                        maxLength: 256
                        nullable: true
                        type: string
                      issuerURL:
                        description: URL of the provider, exactly as in the claim `iss` of its tokens.
                        maxLength: 2048
                        type: string
                        x-kubernetes-validations:
                        - message: must be an https:// address without a user name, a query or a fragment
                          rule: self.matches(r'^https://[^\s/@?#]+(/[^\s?#]*)?$')
                      usernameClaim:
                        description: "The claim that holds the user's name, such as `email`. Default: `sub`."
                        maxLength: 256
                        minLength: 1
                        nullable: true
                        type: string
                      usernamePrefix:
                        description: "Text to put before each user's name. It can be empty. Default: `oidc:`."
                        maxLength: 256
                        nullable: true
                        type: string
                    required:
                    - clientID
                    - issuerURL
                    type: object
                type: object
              backup:
                description: >-
                  Where backups are stored, and when they are taken. If this is set, every
                  upgrade begins with a backup.
                nullable: true
                properties:
                  claimRef:
                    description: A PersistentVolumeClaim in this namespace, to use instead of `s3`.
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
                  image:
                    description: |-
                      The operator's image, which the backup and restore pods run. Default: `REGISTRY/karmada-install`, tagged with
                      the operator's version.
                    maxLength: 512
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: >-
                        must be a full reference with a tag or a digest, such as
                        registry.example.com/karmada-webhook:v1.18.2
                      rule: >-
                        self.matches(r'^((([A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?([.][A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?)*|\[[0-9A-Fa-f:.]+\])(:[1-9][0-9]{0,4})?/)?[a-z0-9]+(([.]|__?|-+)[a-z0-9]+)*(/[a-z0-9]+(([.]|__?|-+)[a-z0-9]+)*)*(:[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}(@sha(256:[0-9a-f]{64}|512:[0-9a-f]{128}))?|@sha(256:[0-9a-f]{64}|512:[0-9a-f]{128})))$')
                  keep:
                    description: "Number of scheduled backups to keep. Default: 7. The operator never deletes any other backup."
                    format: int32
                    maximum: 1000.0
                    minimum: 1.0
                    nullable: true
                    type: integer
                  keySecretRef:
                    description: |-
                      Secret with an age key in `key.txt`, as `age-keygen` writes it. Keep a copy elsewhere: a backup cannot be
                      decrypted without this key.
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
                  s3:
                    description: A bucket in S3, or in an S3-compatible store.
                    nullable: true
                    properties:
                      bucket:
                        description: Name of the bucket, which must exist.
                        maxLength: 255
                        type: string
                        x-kubernetes-validations:
                        - message: must be a bucket's name, without a path
                          rule: self.matches('^[A-Za-z0-9][A-Za-z0-9._-]*$')
                      checksums:
                        description: "Sends a SHA-256 checksum with each upload, as a bucket with Object Lock requires. Default: true."
                        nullable: true
                        type: boolean
                      endpoint:
                        description: URL of the store without the bucket, such as `https://s3.example.com`.
                        maxLength: 512
                        type: string
                        x-kubernetes-validations:
                        - message: >-
                            must be http:// or https:// and a host, without a path, a user name or a
                            password
                          rule: self.matches(r'^https?://[^\s/@?#]+/?$')
                      prefix:
                        description: Folder in the bucket that holds all backup files.
                        maxLength: 512
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: must be a path of letters, digits, '.', '_' and '-', with no slash at either end
                          rule: self.matches('^[A-Za-z0-9_-][A-Za-z0-9._-]*(/[A-Za-z0-9_-][A-Za-z0-9._-]*)*$')
                      region:
                        description: "Region of the bucket. Default: `us-east-1`."
                        maxLength: 64
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: must be a region's name, such as eu-west-1
                          rule: self.matches('^[A-Za-z0-9_-]+$')
                      secretRef:
                        description: |-
                          Secret with `AWS_ACCESS_KEY_ID` and `AWS_SECRET_ACCESS_KEY`, and for temporary keys `AWS_SESSION_TOKEN`. Add
                          `ca.crt` if the store uses a private CA. With `webIdentity`, only `ca.crt` is read.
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
                      virtualHosted:
                        description: "Puts the bucket into the host's name, instead of the path. Default: false."
                        nullable: true
                        type: boolean
                      webIdentity:
                        description: >-
                          Logs in with a token of the ServiceAccount `karmada-backup`, which you create
                          in this namespace.
                        nullable: true
                        properties:
                          audience:
                            description: "The token's audience. Default: `sts.amazonaws.com`."
                            maxLength: 253
                            minLength: 1
                            nullable: true
                            type: string
                          roleARN:
                            description: The role to assume, such as `arn:aws:iam::111122223333:role/karmada-backup`.
                            maxLength: 2048
                            minLength: 1
                            type: string
                          stsEndpoint:
                            description: "URL of the token service. Default: `https://sts.<region>.amazonaws.com`."
                            maxLength: 512
                            nullable: true
                            type: string
                            x-kubernetes-validations:
                            - message: must be https:// and a host, without a user name, a password or a query
                              rule: self.matches(r'^https://[^\s/@?#]+(/[^\s?#]*)?$')
                        required:
                        - roleARN
                        type: object
                    required:
                    - bucket
                    - endpoint
                    type: object
                    x-kubernetes-validations:
                    - message: set secretRef or webIdentity
                      rule: has(self.secretRef) || has(self.webIdentity)
                  schedule:
                    description: |-
                      When to take backups, as five cron fields in UTC, such as `0 3 * * *`. Without a schedule, backups are taken
                      only on request and before an upgrade.
                    maxLength: 128
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: >-
                        must be five cron fields, such as '0 3 * * *', or @hourly, @daily, @weekly or
                        @monthly
                      rule: self.matches(r'^(\S+ +){4}\S+$|^@(hourly|daily|weekly|monthly)$')
                required:
                - keySecretRef
                type: object
                x-kubernetes-validations:
                - message: set either s3 or claimRef
                  rule: has(self.s3) != has(self.claimRef)
              certificates:
                description: Lifetime and signer of the certificates.
                nullable: true
                properties:
                  caSecretRef:
                    description: |-
                      Secret with your own Karmada CA in `tls.crt` and `tls.key`. The operator never writes to it. Changing the CA
                      starts a rotation. The operator still creates the etcd and front-proxy CAs.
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
                  caValidity:
                    description: |-
                      Lifetime of the CAs that the operator creates from now on. Default: `87600h`. A CA is rotated after two thirds
                      of its lifetime.
                    maxLength: 32
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: >-
                        must be a duration from 3m to 87600h in hours, minutes and seconds; write 90
                        days as 2160h
                      rule: >-
                        self.matches('^([0-9]{1,6}h)?([0-9]{1,7}m)?([0-9]{1,9}s)?$') && self != '' &&
                        duration(self) >= duration('3m') && duration(self) <= duration('87600h')
                  overlap:
                    description: |-
                      Minimum duration of each of the first two steps of a CA rotation, so that users have time to fetch a new
                      kubeconfig. Default: no minimum.
                    maxLength: 32
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration in hours, minutes and seconds, such as 90s or 10m
                      rule: self.matches(r'^(([0-9]{1,5}[hms]){1,3})$')
                  rotate:
                    description: Any text, such as a date. Each new value rotates the operator's CAs once.
                    maxLength: 64
                    minLength: 1
                    nullable: true
                    type: string
                  validity:
                    description: |-
                      Lifetime of the leaf certificates, from `3m` to `87600h`. Default: `8760h`. A certificate is renewed after two
                      thirds of its lifetime.
                    maxLength: 32
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: >-
                        must be a duration from 3m to 87600h in hours, minutes and seconds; write 90
                        days as 2160h
                      rule: >-
                        self.matches('^([0-9]{1,6}h)?([0-9]{1,7}m)?([0-9]{1,9}s)?$') && self != '' &&
                        duration(self) >= duration('3m') && duration(self) <= duration('87600h')
                type: object
              components:
                description: Settings of each component. Add-ons are enabled here too.
                nullable: true
                properties:
                  agent:
                    description: karmada-agent, in each pull member.
                    nullable: true
                    properties:
                      affinity:
                        description: "Affinity, as in a Pod. Default: prefer nodes that run no other pod of this component."
                        nullable: true
                        properties:
                          nodeAffinity:
                            properties:
                              preferredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    preference:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchFields:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                      type: object
                                    weight:
                                      format: int32
                                      type: integer
                                  required:
                                  - preference
                                  - weight
                                  type: object
                                type: array
                              requiredDuringSchedulingIgnoredDuringExecution:
                                properties:
                                  nodeSelectorTerms:
                                    items:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchFields:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                      type: object
                                    type: array
                                required:
                                - nodeSelectorTerms
                                type: object
                            type: object
                          podAffinity:
                            properties:
                              preferredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    podAffinityTerm:
                                      properties:
                                        labelSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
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
                                              type: object
                                          type: object
                                        matchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                        mismatchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                        namespaceSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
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
                                              type: object
                                          type: object
                                        namespaces:
                                          items:
                                            type: string
                                          type: array
                                        topologyKey:
                                          type: string
                                      required:
                                      - topologyKey
                                      type: object
                                    weight:
                                      format: int32
                                      type: integer
                                  required:
                                  - podAffinityTerm
                                  - weight
                                  type: object
                                type: array
                              requiredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    labelSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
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
                                          type: object
                                      type: object
                                    matchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    mismatchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    namespaceSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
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
                                          type: object
                                      type: object
                                    namespaces:
                                      items:
                                        type: string
                                      type: array
                                    topologyKey:
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                type: array
                            type: object
                          podAntiAffinity:
                            properties:
                              preferredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    podAffinityTerm:
                                      properties:
                                        labelSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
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
                                              type: object
                                          type: object
                                        matchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                        mismatchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                        namespaceSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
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
                                              type: object
                                          type: object
                                        namespaces:
                                          items:
                                            type: string
                                          type: array
                                        topologyKey:
                                          type: string
                                      required:
                                      - topologyKey
                                      type: object
                                    weight:
                                      format: int32
                                      type: integer
                                  required:
                                  - podAffinityTerm
                                  - weight
                                  type: object
                                type: array
                              requiredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    labelSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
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
                                          type: object
                                      type: object
                                    matchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    mismatchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    namespaceSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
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
                                          type: object
                                      type: object
                                    namespaces:
                                      items:
                                        type: string
                                      type: array
                                    topologyKey:
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                type: array
                            type: object
                        type: object
                      env:
                        description: Environment variables of the component's container, as in a Pod.
                        items:
                          properties:
                            name:
                              type: string
                            value:
                              type: string
                            valueFrom:
                              properties:
                                configMapKeyRef:
                                  properties:
                                    key:
                                      type: string
                                    name:
                                      type: string
                                    optional:
                                      type: boolean
                                  required:
                                  - key
                                  - name
                                  type: object
                                fieldRef:
                                  properties:
                                    apiVersion:
                                      type: string
                                    fieldPath:
                                      type: string
                                  required:
                                  - fieldPath
                                  type: object
                                resourceFieldRef:
                                  properties:
                                    containerName:
                                      type: string
                                    divisor:
                                      nullable: true
                                      x-kubernetes-int-or-string: true
                                    resource:
                                      type: string
                                  required:
                                  - resource
                                  type: object
                                secretKeyRef:
                                  properties:
                                    key:
                                      type: string
                                    name:
                                      type: string
                                    optional:
                                      type: boolean
                                  required:
                                  - key
                                  - name
                                  type: object
                              type: object
                          required:
                          - name
                          type: object
                        maxItems: 64
                        type: array
                      extraArgs:
                        additionalProperties:
                          type: string
                        description: |-
                          Extra flags, without leading dashes, such as `v: "4"`. They override the defaults. Flags that connect the
                          components (files, ports, addresses) are refused.
                        maxProperties: 64
                        type: object
                        x-kubernetes-validations:
                        - message: "write flag names without dashes in front, as in v: \"4\""
                          rule: self.all(key, key.matches('^[a-z][a-z0-9_-]*$'))
                        - message: set feature gates in featureGates
                          rule: "!('feature-gates' in self)"
                      extraVolumeMounts:
                        description: Where the component's container mounts `extraVolumes`, as in a Pod.
                        items:
                          properties:
                            mountPath:
                              type: string
                            mountPropagation:
                              type: string
                            name:
                              type: string
                            readOnly:
                              type: boolean
                            recursiveReadOnly:
                              type: string
                            subPath:
                              type: string
                            subPathExpr:
                              type: string
                          required:
                          - mountPath
                          - name
                          type: object
                        maxItems: 32
                        type: array
                      extraVolumes:
                        description: >-
                          More volumes, as in a Pod. A change of a Secret or ConfigMap rolls the pods.
                          `hostPath` is refused.
                        items:
                          properties:
                            name:
                              type: string
                          required:
                          - name
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        maxItems: 32
                        type: array
                      featureGates:
                        additionalProperties:
                          type: boolean
                        description: "Feature gates to turn on or off, such as `Failover: true`."
                        maxProperties: 64
                        type: object
                        x-kubernetes-validations:
                        - message: "a feature gate's name has only letters and digits, as in Failover: true"
                          rule: self.all(key, key.matches('^[A-Za-z0-9:]+$'))
                      image:
                        description: >-
                          Full image reference, with a tag or a digest. Overrides all registry and tag
                          settings.
                        maxLength: 512
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: >-
                            must be a full reference with a tag or a digest, such as
                            registry.example.com/karmada-webhook:v1.18.2
                          rule: >-
                            self.matches(r'^((([A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?([.][A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?)*|\[[0-9A-Fa-f:.]+\])(:[1-9][0-9]{0,4})?/)?[a-z0-9]+(([.]|__?|-+)[a-z0-9]+)*(/[a-z0-9]+(([.]|__?|-+)[a-z0-9]+)*)*(:[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}(@sha(256:[0-9a-f]{64}|512:[0-9a-f]{128}))?|@sha(256:[0-9a-f]{64}|512:[0-9a-f]{128})))$')
                      nodeSelector:
                        additionalProperties:
                          type: string
                        description: Node selector, as in a Pod.
                        maxProperties: 64
                        type: object
                      podAnnotations:
                        additionalProperties:
                          type: string
                        description: Extra annotations for the pods.
                        maxProperties: 64
                        type: object
                        x-kubernetes-validations:
                        - message: "the operator sets app.kubernetes.io/name, instance and managed-by, and all of karmada-install.io/: use another key"
                          rule: >-
                            self.all(key, !(key in ['app.kubernetes.io/name', 'app.kubernetes.io/instance',
                            'app.kubernetes.io/managed-by']) && !key.startsWith('karmada-install.io/'))
                      podLabels:
                        additionalProperties:
                          type: string
                        description: Extra labels for the pods.
                        maxProperties: 64
                        type: object
                        x-kubernetes-validations:
                        - message: "the operator sets app.kubernetes.io/name, instance and managed-by, and all of karmada-install.io/: use another key"
                          rule: >-
                            self.all(key, !(key in ['app.kubernetes.io/name', 'app.kubernetes.io/instance',
                            'app.kubernetes.io/managed-by']) && !key.startsWith('karmada-install.io/'))
                      priorityClassName:
                        description: PriorityClass of the pods.
                        maxLength: 253
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: "must be an object's name: lower-case letters, digits, '-' and '.'"
                          rule: >-
                            self.matches(r'^([a-z0-9]([a-z0-9-]*[a-z0-9])?([.][a-z0-9]([a-z0-9-]*[a-z0-9])?)*)$')
                      replicas:
                        description: "Number of pods. Default: 1. A control plane component with more than one gets a PodDisruptionBudget."
                        format: int32
                        maximum: 100.0
                        minimum: 1.0
                        nullable: true
                        type: integer
                      resources:
                        description: Requests and limits of the container. They replace the default requests.
                        nullable: true
                        properties:
                          limits:
                            additionalProperties:
                              x-kubernetes-int-or-string: true
                            type: object
                          requests:
                            additionalProperties:
                              x-kubernetes-int-or-string: true
                            type: object
                        type: object
                      sidecarContainers:
                        description: >-
                          More containers, as in a Pod. They must meet the `restricted` Pod Security
                          level.
                        items:
                          properties:
                            image:
                              maxLength: 512
                              type: string
                              x-kubernetes-validations:
                              - message: must be a full reference with a tag or a digest
                                rule: self.matches('^[!-~]*[:@][^/]+$')
                            name:
                              type: string
                          required:
                          - image
                          - name
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        maxItems: 8
                        type: array
                      tolerations:
                        description: Tolerations, as in a Pod.
                        items:
                          properties:
                            effect:
                              type: string
                            key:
                              type: string
                            operator:
                              type: string
                            tolerationSeconds:
                              format: int64
                              type: integer
                            value:
                              type: string
                          type: object
                        maxItems: 64
                        nullable: true
                        type: array
                      topologySpreadConstraints:
                        description: "Spread constraints, as in a Pod. Default: spread across nodes and zones where possible."
                        items:
                          properties:
                            labelSelector:
                              properties:
                                matchExpressions:
                                  items:
                                    properties:
                                      key:
                                        type: string
                                      operator:
                                        type: string
                                      values:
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
                                  type: object
                              type: object
                            matchLabelKeys:
                              items:
                                type: string
                              type: array
                            maxSkew:
                              format: int32
                              type: integer
                            minDomains:
                              format: int32
                              type: integer
                            nodeAffinityPolicy:
                              type: string
                            nodeTaintsPolicy:
                              type: string
                            topologyKey:
                              type: string
                            whenUnsatisfiable:
                              type: string
                          required:
                          - maxSkew
                          - topologyKey
                          - whenUnsatisfiable
                          type: object
                        maxItems: 16
                        nullable: true
                        type: array
                    type: object
                  aggregatedAPIServer:
                    description: Serves Cluster objects, and the proxy to member clusters.
                    nullable: true
                    properties:
                      affinity:
                        description: "Affinity, as in a Pod. Default: prefer nodes that run no other pod of this component."
                        nullable: true
                        properties:
                          nodeAffinity:
                            properties:
                              preferredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    preference:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchFields:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                      type: object
                                    weight:
                                      format: int32
                                      type: integer
                                  required:
                                  - preference
                                  - weight
                                  type: object
                                type: array
                              requiredDuringSchedulingIgnoredDuringExecution:
                                properties:
                                  nodeSelectorTerms:
                                    items:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchFields:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                      type: object
                                    type: array
                                required:
                                - nodeSelectorTerms
                                type: object
                            type: object
                          podAffinity:
                            properties:
                              preferredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    podAffinityTerm:
                                      properties:
                                        labelSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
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
                                              type: object
                                          type: object
                                        matchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                        mismatchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                        namespaceSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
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
                                              type: object
                                          type: object
                                        namespaces:
                                          items:
                                            type: string
                                          type: array
                                        topologyKey:
                                          type: string
                                      required:
                                      - topologyKey
                                      type: object
                                    weight:
                                      format: int32
                                      type: integer
                                  required:
                                  - podAffinityTerm
                                  - weight
                                  type: object
                                type: array
                              requiredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    labelSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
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
                                          type: object
                                      type: object
                                    matchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    mismatchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    namespaceSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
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
                                          type: object
                                      type: object
                                    namespaces:
                                      items:
                                        type: string
                                      type: array
                                    topologyKey:
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                type: array
                            type: object
                          podAntiAffinity:
                            properties:
                              preferredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    podAffinityTerm:
                                      properties:
                                        labelSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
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
                                              type: object
                                          type: object
                                        matchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                        mismatchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                        namespaceSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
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
                                              type: object
                                          type: object
                                        namespaces:
                                          items:
                                            type: string
                                          type: array
                                        topologyKey:
                                          type: string
                                      required:
                                      - topologyKey
                                      type: object
                                    weight:
                                      format: int32
                                      type: integer
                                  required:
                                  - podAffinityTerm
                                  - weight
                                  type: object
                                type: array
                              requiredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    labelSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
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
                                          type: object
                                      type: object
                                    matchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    mismatchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    namespaceSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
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
                                          type: object
                                      type: object
                                    namespaces:
                                      items:
                                        type: string
                                      type: array
                                    topologyKey:
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                type: array
                            type: object
                        type: object
                      env:
                        description: Environment variables of the component's container, as in a Pod.
                        items:
                          properties:
                            name:
                              type: string
                            value:
                              type: string
                            valueFrom:
                              properties:
                                configMapKeyRef:
                                  properties:
                                    key:
                                      type: string
                                    name:
                                      type: string
                                    optional:
                                      type: boolean
                                  required:
                                  - key
                                  - name
                                  type: object
                                fieldRef:
                                  properties:
                                    apiVersion:
                                      type: string
                                    fieldPath:
                                      type: string
                                  required:
                                  - fieldPath
                                  type: object
                                resourceFieldRef:
                                  properties:
                                    containerName:
                                      type: string
                                    divisor:
                                      nullable: true
                                      x-kubernetes-int-or-string: true
                                    resource:
                                      type: string
                                  required:
                                  - resource
                                  type: object
                                secretKeyRef:
                                  properties:
                                    key:
                                      type: string
                                    name:
                                      type: string
                                    optional:
                                      type: boolean
                                  required:
                                  - key
                                  - name
                                  type: object
                              type: object
                          required:
                          - name
                          type: object
                        maxItems: 64
                        type: array
                      extraArgs:
                        additionalProperties:
                          type: string
                        description: |-
                          Extra flags, without leading dashes, such as `v: "4"`. They override the defaults. Flags that connect the
                          components (files, ports, addresses) are refused.
                        maxProperties: 64
                        type: object
                        x-kubernetes-validations:
                        - message: "write flag names without dashes in front, as in v: \"4\""
                          rule: self.all(key, key.matches('^[a-z][a-z0-9_-]*$'))
                        - message: set feature gates in featureGates
                          rule: "!('feature-gates' in self)"
                      extraVolumeMounts:
                        description: Where the component's container mounts `extraVolumes`, as in a Pod.
                        items:
                          properties:
                            mountPath:
                              type: string
                            mountPropagation:
                              type: string
                            name:
                              type: string
                            readOnly:
                              type: boolean
                            recursiveReadOnly:
                              type: string
                            subPath:
                              type: string
                            subPathExpr:
                              type: string
                          required:
                          - mountPath
                          - name
                          type: object
                        maxItems: 32
                        type: array
                      extraVolumes:
                        description: >-
                          More volumes, as in a Pod. A change of a Secret or ConfigMap rolls the pods.
                          `hostPath` is refused.
                        items:
                          properties:
                            name:
                              type: string
                          required:
                          - name
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        maxItems: 32
                        type: array
                      featureGates:
                        additionalProperties:
                          type: boolean
                        description: "Feature gates to turn on or off, such as `Failover: true`."
                        maxProperties: 64
                        type: object
                        x-kubernetes-validations:
                        - message: "a feature gate's name has only letters and digits, as in Failover: true"
                          rule: self.all(key, key.matches('^[A-Za-z0-9:]+$'))
                      image:
                        description: >-
                          Full image reference, with a tag or a digest. Overrides all registry and tag
                          settings.
                        maxLength: 512
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: >-
                            must be a full reference with a tag or a digest, such as
                            registry.example.com/karmada-webhook:v1.18.2
                          rule: >-
                            self.matches(r'^((([A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?([.][A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?)*|\[[0-9A-Fa-f:.]+\])(:[1-9][0-9]{0,4})?/)?[a-z0-9]+(([.]|__?|-+)[a-z0-9]+)*(/[a-z0-9]+(([.]|__?|-+)[a-z0-9]+)*)*(:[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}(@sha(256:[0-9a-f]{64}|512:[0-9a-f]{128}))?|@sha(256:[0-9a-f]{64}|512:[0-9a-f]{128})))$')
                      nodeSelector:
                        additionalProperties:
                          type: string
                        description: Node selector, as in a Pod.
                        maxProperties: 64
                        type: object
                      podAnnotations:
                        additionalProperties:
                          type: string
                        description: Extra annotations for the pods.
                        maxProperties: 64
                        type: object
                        x-kubernetes-validations:
                        - message: "the operator sets app.kubernetes.io/name, instance and managed-by, and all of karmada-install.io/: use another key"
                          rule: >-
                            self.all(key, !(key in ['app.kubernetes.io/name', 'app.kubernetes.io/instance',
                            'app.kubernetes.io/managed-by']) && !key.startsWith('karmada-install.io/'))
                      podLabels:
                        additionalProperties:
                          type: string
                        description: Extra labels for the pods.
                        maxProperties: 64
                        type: object
                        x-kubernetes-validations:
                        - message: "the operator sets app.kubernetes.io/name, instance and managed-by, and all of karmada-install.io/: use another key"
                          rule: >-
                            self.all(key, !(key in ['app.kubernetes.io/name', 'app.kubernetes.io/instance',
                            'app.kubernetes.io/managed-by']) && !key.startsWith('karmada-install.io/'))
                      priorityClassName:
                        description: PriorityClass of the pods.
                        maxLength: 253
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: "must be an object's name: lower-case letters, digits, '-' and '.'"
                          rule: >-
                            self.matches(r'^([a-z0-9]([a-z0-9-]*[a-z0-9])?([.][a-z0-9]([a-z0-9-]*[a-z0-9])?)*)$')
                      replicas:
                        description: "Number of pods. Default: 1. A control plane component with more than one gets a PodDisruptionBudget."
                        format: int32
                        maximum: 100.0
                        minimum: 1.0
                        nullable: true
                        type: integer
                      resources:
                        description: Requests and limits of the container. They replace the default requests.
                        nullable: true
                        properties:
                          limits:
                            additionalProperties:
                              x-kubernetes-int-or-string: true
                            type: object
                          requests:
                            additionalProperties:
                              x-kubernetes-int-or-string: true
                            type: object
                        type: object
                      sidecarContainers:
                        description: >-
                          More containers, as in a Pod. They must meet the `restricted` Pod Security
                          level.
                        items:
                          properties:
                            image:
                              maxLength: 512
                              type: string
                              x-kubernetes-validations:
                              - message: must be a full reference with a tag or a digest
                                rule: self.matches('^[!-~]*[:@][^/]+$')
                            name:
                              type: string
                          required:
                          - image
                          - name
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        maxItems: 8
                        type: array
                      tolerations:
                        description: Tolerations, as in a Pod.
                        items:
                          properties:
                            effect:
                              type: string
                            key:
                              type: string
                            operator:
                              type: string
                            tolerationSeconds:
                              format: int64
                              type: integer
                            value:
                              type: string
                          type: object
                        maxItems: 64
                        nullable: true
                        type: array
                      topologySpreadConstraints:
                        description: "Spread constraints, as in a Pod. Default: spread across nodes and zones where possible."
                        items:
                          properties:
                            labelSelector:
                              properties:
                                matchExpressions:
                                  items:
                                    properties:
                                      key:
                                        type: string
                                      operator:
                                        type: string
                                      values:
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
                                  type: object
                              type: object
                            matchLabelKeys:
                              items:
                                type: string
                              type: array
                            maxSkew:
                              format: int32
                              type: integer
                            minDomains:
                              format: int32
                              type: integer
                            nodeAffinityPolicy:
                              type: string
                            nodeTaintsPolicy:
                              type: string
                            topologyKey:
                              type: string
                            whenUnsatisfiable:
                              type: string
                          required:
                          - maxSkew
                          - topologyKey
                          - whenUnsatisfiable
                          type: object
                        maxItems: 16
                        nullable: true
                        type: array
                    type: object
                  apiServer:
                    description: "The Karmada API server: kube-apiserver."
                    nullable: true
                    properties:
                      affinity:
                        description: "Affinity, as in a Pod. Default: prefer nodes that run no other pod of this component."
                        nullable: true
                        properties:
                          nodeAffinity:
                            properties:
                              preferredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    preference:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchFields:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                      type: object
                                    weight:
                                      format: int32
                                      type: integer
                                  required:
                                  - preference
                                  - weight
                                  type: object
                                type: array
                              requiredDuringSchedulingIgnoredDuringExecution:
                                properties:
                                  nodeSelectorTerms:
                                    items:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchFields:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                      type: object
                                    type: array
                                required:
                                - nodeSelectorTerms
                                type: object
                            type: object
                          podAffinity:
                            properties:
                              preferredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    podAffinityTerm:
                                      properties:
                                        labelSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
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
                                              type: object
                                          type: object
                                        matchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                        mismatchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                        namespaceSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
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
                                              type: object
                                          type: object
                                        namespaces:
                                          items:
                                            type: string
                                          type: array
                                        topologyKey:
                                          type: string
                                      required:
                                      - topologyKey
                                      type: object
                                    weight:
                                      format: int32
                                      type: integer
                                  required:
                                  - podAffinityTerm
                                  - weight
                                  type: object
                                type: array
                              requiredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    labelSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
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
                                          type: object
                                      type: object
                                    matchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    mismatchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    namespaceSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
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
                                          type: object
                                      type: object
                                    namespaces:
                                      items:
                                        type: string
                                      type: array
                                    topologyKey:
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                type: array
                            type: object
                          podAntiAffinity:
                            properties:
                              preferredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    podAffinityTerm:
                                      properties:
                                        labelSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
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
                                              type: object
                                          type: object
                                        matchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                        mismatchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                        namespaceSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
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
                                              type: object
                                          type: object
                                        namespaces:
                                          items:
                                            type: string
                                          type: array
                                        topologyKey:
                                          type: string
                                      required:
                                      - topologyKey
                                      type: object
                                    weight:
                                      format: int32
                                      type: integer
                                  required:
                                  - podAffinityTerm
                                  - weight
                                  type: object
                                type: array
                              requiredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    labelSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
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
                                          type: object
                                      type: object
                                    matchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    mismatchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    namespaceSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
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
                                          type: object
                                      type: object
                                    namespaces:
                                      items:
                                        type: string
                                      type: array
                                    topologyKey:
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                type: array
                            type: object
                        type: object
                      env:
                        description: Environment variables of the component's container, as in a Pod.
                        items:
                          properties:
                            name:
                              type: string
                            value:
                              type: string
                            valueFrom:
                              properties:
                                configMapKeyRef:
                                  properties:
                                    key:
                                      type: string
                                    name:
                                      type: string
                                    optional:
                                      type: boolean
                                  required:
                                  - key
                                  - name
                                  type: object
                                fieldRef:
                                  properties:
                                    apiVersion:
                                      type: string
                                    fieldPath:
                                      type: string
                                  required:
                                  - fieldPath
                                  type: object
                                resourceFieldRef:
                                  properties:
                                    containerName:
                                      type: string
                                    divisor:
                                      nullable: true
                                      x-kubernetes-int-or-string: true
                                    resource:
                                      type: string
                                  required:
                                  - resource
                                  type: object
                                secretKeyRef:
                                  properties:
                                    key:
                                      type: string
                                    name:
                                      type: string
                                    optional:
                                      type: boolean
                                  required:
                                  - key
                                  - name
                                  type: object
                              type: object
                          required:
                          - name
                          type: object
                        maxItems: 64
                        type: array
                      extraArgs:
                        additionalProperties:
                          type: string
                        description: |-
                          Extra flags, without leading dashes, such as `v: "4"`. They override the defaults. Flags that connect the
                          components (files, ports, addresses) are refused.
                        maxProperties: 64
                        type: object
                        x-kubernetes-validations:
                        - message: "write flag names without dashes in front, as in v: \"4\""
                          rule: self.all(key, key.matches('^[a-z][a-z0-9_-]*$'))
                        - message: set feature gates in featureGates
                          rule: "!('feature-gates' in self)"
                      extraVolumeMounts:
                        description: Where the component's container mounts `extraVolumes`, as in a Pod.
                        items:
                          properties:
                            mountPath:
                              type: string
                            mountPropagation:
                              type: string
                            name:
                              type: string
                            readOnly:
                              type: boolean
                            recursiveReadOnly:
                              type: string
                            subPath:
                              type: string
                            subPathExpr:
                              type: string
                          required:
                          - mountPath
                          - name
                          type: object
                        maxItems: 32
                        type: array
                      extraVolumes:
                        description: >-
                          More volumes, as in a Pod. A change of a Secret or ConfigMap rolls the pods.
                          `hostPath` is refused.
                        items:
                          properties:
                            name:
                              type: string
                          required:
                          - name
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        maxItems: 32
                        type: array
                      featureGates:
                        additionalProperties:
                          type: boolean
                        description: "Feature gates to turn on or off, such as `Failover: true`."
                        maxProperties: 64
                        type: object
                        x-kubernetes-validations:
                        - message: "a feature gate's name has only letters and digits, as in Failover: true"
                          rule: self.all(key, key.matches('^[A-Za-z0-9:]+$'))
                      image:
                        description: >-
                          Full image reference, with a tag or a digest. Overrides all registry and tag
                          settings.
                        maxLength: 512
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: >-
                            must be a full reference with a tag or a digest, such as
                            registry.example.com/karmada-webhook:v1.18.2
                          rule: >-
                            self.matches(r'^((([A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?([.][A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?)*|\[[0-9A-Fa-f:.]+\])(:[1-9][0-9]{0,4})?/)?[a-z0-9]+(([.]|__?|-+)[a-z0-9]+)*(/[a-z0-9]+(([.]|__?|-+)[a-z0-9]+)*)*(:[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}(@sha(256:[0-9a-f]{64}|512:[0-9a-f]{128}))?|@sha(256:[0-9a-f]{64}|512:[0-9a-f]{128})))$')
                      nodeSelector:
                        additionalProperties:
                          type: string
                        description: Node selector, as in a Pod.
                        maxProperties: 64
                        type: object
                      podAnnotations:
                        additionalProperties:
                          type: string
                        description: Extra annotations for the pods.
                        maxProperties: 64
                        type: object
                        x-kubernetes-validations:
                        - message: "the operator sets app.kubernetes.io/name, instance and managed-by, and all of karmada-install.io/: use another key"
                          rule: >-
                            self.all(key, !(key in ['app.kubernetes.io/name', 'app.kubernetes.io/instance',
                            'app.kubernetes.io/managed-by']) && !key.startsWith('karmada-install.io/'))
                      podLabels:
                        additionalProperties:
                          type: string
                        description: Extra labels for the pods.
                        maxProperties: 64
                        type: object
                        x-kubernetes-validations:
                        - message: "the operator sets app.kubernetes.io/name, instance and managed-by, and all of karmada-install.io/: use another key"
                          rule: >-
                            self.all(key, !(key in ['app.kubernetes.io/name', 'app.kubernetes.io/instance',
                            'app.kubernetes.io/managed-by']) && !key.startsWith('karmada-install.io/'))
                      priorityClassName:
                        description: PriorityClass of the pods.
                        maxLength: 253
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: "must be an object's name: lower-case letters, digits, '-' and '.'"
                          rule: >-
                            self.matches(r'^([a-z0-9]([a-z0-9-]*[a-z0-9])?([.][a-z0-9]([a-z0-9-]*[a-z0-9])?)*)$')
                      replicas:
                        description: "Number of pods. Default: 1. A control plane component with more than one gets a PodDisruptionBudget."
                        format: int32
                        maximum: 100.0
                        minimum: 1.0
                        nullable: true
                        type: integer
                      resources:
                        description: Requests and limits of the container. They replace the default requests.
                        nullable: true
                        properties:
                          limits:
                            additionalProperties:
                              x-kubernetes-int-or-string: true
                            type: object
                          requests:
                            additionalProperties:
                              x-kubernetes-int-or-string: true
                            type: object
                        type: object
                      sidecarContainers:
                        description: >-
                          More containers, as in a Pod. They must meet the `restricted` Pod Security
                          level.
                        items:
                          properties:
                            image:
                              maxLength: 512
                              type: string
                              x-kubernetes-validations:
                              - message: must be a full reference with a tag or a digest
                                rule: self.matches('^[!-~]*[:@][^/]+$')
                            name:
                              type: string
                          required:
                          - image
                          - name
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        maxItems: 8
                        type: array
                      tolerations:
                        description: Tolerations, as in a Pod.
                        items:
                          properties:
                            effect:
                              type: string
                            key:
                              type: string
                            operator:
                              type: string
                            tolerationSeconds:
                              format: int64
                              type: integer
                            value:
                              type: string
                          type: object
                        maxItems: 64
                        nullable: true
                        type: array
                      topologySpreadConstraints:
                        description: "Spread constraints, as in a Pod. Default: spread across nodes and zones where possible."
                        items:
                          properties:
                            labelSelector:
                              properties:
                                matchExpressions:
                                  items:
                                    properties:
                                      key:
                                        type: string
                                      operator:
                                        type: string
                                      values:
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
                                  type: object
                              type: object
                            matchLabelKeys:
                              items:
                                type: string
                              type: array
                            maxSkew:
                              format: int32
                              type: integer
                            minDomains:
                              format: int32
                              type: integer
                            nodeAffinityPolicy:
                              type: string
                            nodeTaintsPolicy:
                              type: string
                            topologyKey:
                              type: string
                            whenUnsatisfiable:
                              type: string
                          required:
                          - maxSkew
                          - topologyKey
                          - whenUnsatisfiable
                          type: object
                        maxItems: 16
                        nullable: true
                        type: array
                    type: object
                  controllerManager:
                    description: Karmada's controllers, which propagate workloads.
                    nullable: true
                    properties:
                      affinity:
                        description: "Affinity, as in a Pod. Default: prefer nodes that run no other pod of this component."
                        nullable: true
                        properties:
                          nodeAffinity:
                            properties:
                              preferredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    preference:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchFields:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                      type: object
                                    weight:
                                      format: int32
                                      type: integer
                                  required:
                                  - preference
                                  - weight
                                  type: object
                                type: array
                              requiredDuringSchedulingIgnoredDuringExecution:
                                properties:
                                  nodeSelectorTerms:
                                    items:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchFields:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                      type: object
                                    type: array
                                required:
                                - nodeSelectorTerms
                                type: object
                            type: object
                          podAffinity:
                            properties:
                              preferredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    podAffinityTerm:
                                      properties:
                                        labelSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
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
                                              type: object
                                          type: object
                                        matchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                        mismatchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                        namespaceSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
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
                                              type: object
                                          type: object
                                        namespaces:
                                          items:
                                            type: string
                                          type: array
                                        topologyKey:
                                          type: string
                                      required:
                                      - topologyKey
                                      type: object
                                    weight:
                                      format: int32
                                      type: integer
                                  required:
                                  - podAffinityTerm
                                  - weight
                                  type: object
                                type: array
                              requiredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    labelSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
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
                                          type: object
                                      type: object
                                    matchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    mismatchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    namespaceSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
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
                                          type: object
                                      type: object
                                    namespaces:
                                      items:
                                        type: string
                                      type: array
                                    topologyKey:
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                type: array
                            type: object
                          podAntiAffinity:
                            properties:
                              preferredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    podAffinityTerm:
                                      properties:
                                        labelSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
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
                                              type: object
                                          type: object
                                        matchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                        mismatchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                        namespaceSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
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
                                              type: object
                                          type: object
                                        namespaces:
                                          items:
                                            type: string
                                          type: array
                                        topologyKey:
                                          type: string
                                      required:
                                      - topologyKey
                                      type: object
                                    weight:
                                      format: int32
                                      type: integer
                                  required:
                                  - podAffinityTerm
                                  - weight
                                  type: object
                                type: array
                              requiredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    labelSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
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
                                          type: object
                                      type: object
                                    matchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    mismatchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    namespaceSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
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
                                          type: object
                                      type: object
                                    namespaces:
                                      items:
                                        type: string
                                      type: array
                                    topologyKey:
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                type: array
                            type: object
                        type: object
                      env:
                        description: Environment variables of the component's container, as in a Pod.
                        items:
                          properties:
                            name:
                              type: string
                            value:
                              type: string
                            valueFrom:
                              properties:
                                configMapKeyRef:
                                  properties:
                                    key:
                                      type: string
                                    name:
                                      type: string
                                    optional:
                                      type: boolean
                                  required:
                                  - key
                                  - name
                                  type: object
                                fieldRef:
                                  properties:
                                    apiVersion:
                                      type: string
                                    fieldPath:
                                      type: string
                                  required:
                                  - fieldPath
                                  type: object
                                resourceFieldRef:
                                  properties:
                                    containerName:
                                      type: string
                                    divisor:
                                      nullable: true
                                      x-kubernetes-int-or-string: true
                                    resource:
                                      type: string
                                  required:
                                  - resource
                                  type: object
                                secretKeyRef:
                                  properties:
                                    key:
                                      type: string
                                    name:
                                      type: string
                                    optional:
                                      type: boolean
                                  required:
                                  - key
                                  - name
                                  type: object
                              type: object
                          required:
                          - name
                          type: object
                        maxItems: 64
                        type: array
                      extraArgs:
                        additionalProperties:
                          type: string
                        description: |-
                          Extra flags, without leading dashes, such as `v: "4"`. They override the defaults. Flags that connect the
                          components (files, ports, addresses) are refused.
                        maxProperties: 64
                        type: object
                        x-kubernetes-validations:
                        - message: "write flag names without dashes in front, as in v: \"4\""
                          rule: self.all(key, key.matches('^[a-z][a-z0-9_-]*$'))
                        - message: set feature gates in featureGates
                          rule: "!('feature-gates' in self)"
                      extraVolumeMounts:
                        description: Where the component's container mounts `extraVolumes`, as in a Pod.
                        items:
                          properties:
                            mountPath:
                              type: string
                            mountPropagation:
                              type: string
                            name:
                              type: string
                            readOnly:
                              type: boolean
                            recursiveReadOnly:
                              type: string
                            subPath:
                              type: string
                            subPathExpr:
                              type: string
                          required:
                          - mountPath
                          - name
                          type: object
                        maxItems: 32
                        type: array
                      extraVolumes:
                        description: >-
                          More volumes, as in a Pod. A change of a Secret or ConfigMap rolls the pods.
                          `hostPath` is refused.
                        items:
                          properties:
                            name:
                              type: string
                          required:
                          - name
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        maxItems: 32
                        type: array
                      featureGates:
                        additionalProperties:
                          type: boolean
                        description: "Feature gates to turn on or off, such as `Failover: true`."
                        maxProperties: 64
                        type: object
                        x-kubernetes-validations:
                        - message: "a feature gate's name has only letters and digits, as in Failover: true"
                          rule: self.all(key, key.matches('^[A-Za-z0-9:]+$'))
                      image:
                        description: >-
                          Full image reference, with a tag or a digest. Overrides all registry and tag
                          settings.
                        maxLength: 512
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: >-
                            must be a full reference with a tag or a digest, such as
                            registry.example.com/karmada-webhook:v1.18.2
                          rule: >-
                            self.matches(r'^((([A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?([.][A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?)*|\[[0-9A-Fa-f:.]+\])(:[1-9][0-9]{0,4})?/)?[a-z0-9]+(([.]|__?|-+)[a-z0-9]+)*(/[a-z0-9]+(([.]|__?|-+)[a-z0-9]+)*)*(:[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}(@sha(256:[0-9a-f]{64}|512:[0-9a-f]{128}))?|@sha(256:[0-9a-f]{64}|512:[0-9a-f]{128})))$')
                      nodeSelector:
                        additionalProperties:
                          type: string
                        description: Node selector, as in a Pod.
                        maxProperties: 64
                        type: object
                      podAnnotations:
                        additionalProperties:
                          type: string
                        description: Extra annotations for the pods.
                        maxProperties: 64
                        type: object
                        x-kubernetes-validations:
                        - message: "the operator sets app.kubernetes.io/name, instance and managed-by, and all of karmada-install.io/: use another key"
                          rule: >-
                            self.all(key, !(key in ['app.kubernetes.io/name', 'app.kubernetes.io/instance',
                            'app.kubernetes.io/managed-by']) && !key.startsWith('karmada-install.io/'))
                      podLabels:
                        additionalProperties:
                          type: string
                        description: Extra labels for the pods.
                        maxProperties: 64
                        type: object
                        x-kubernetes-validations:
                        - message: "the operator sets app.kubernetes.io/name, instance and managed-by, and all of karmada-install.io/: use another key"
                          rule: >-
                            self.all(key, !(key in ['app.kubernetes.io/name', 'app.kubernetes.io/instance',
                            'app.kubernetes.io/managed-by']) && !key.startsWith('karmada-install.io/'))
                      priorityClassName:
                        description: PriorityClass of the pods.
                        maxLength: 253
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: "must be an object's name: lower-case letters, digits, '-' and '.'"
                          rule: >-
                            self.matches(r'^([a-z0-9]([a-z0-9-]*[a-z0-9])?([.][a-z0-9]([a-z0-9-]*[a-z0-9])?)*)$')
                      replicas:
                        description: "Number of pods. Default: 1. A control plane component with more than one gets a PodDisruptionBudget."
                        format: int32
                        maximum: 100.0
                        minimum: 1.0
                        nullable: true
                        type: integer
                      resources:
                        description: Requests and limits of the container. They replace the default requests.
                        nullable: true
                        properties:
                          limits:
                            additionalProperties:
                              x-kubernetes-int-or-string: true
                            type: object
                          requests:
                            additionalProperties:
                              x-kubernetes-int-or-string: true
                            type: object
                        type: object
                      sidecarContainers:
                        description: >-
                          More containers, as in a Pod. They must meet the `restricted` Pod Security
                          level.
                        items:
                          properties:
                            image:
                              maxLength: 512
                              type: string
                              x-kubernetes-validations:
                              - message: must be a full reference with a tag or a digest
                                rule: self.matches('^[!-~]*[:@][^/]+$')
                            name:
                              type: string
                          required:
                          - image
                          - name
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        maxItems: 8
                        type: array
                      tolerations:
                        description: Tolerations, as in a Pod.
                        items:
                          properties:
                            effect:
                              type: string
                            key:
                              type: string
                            operator:
                              type: string
                            tolerationSeconds:
                              format: int64
                              type: integer
                            value:
                              type: string
                          type: object
                        maxItems: 64
                        nullable: true
                        type: array
                      topologySpreadConstraints:
                        description: "Spread constraints, as in a Pod. Default: spread across nodes and zones where possible."
                        items:
                          properties:
                            labelSelector:
                              properties:
                                matchExpressions:
                                  items:
                                    properties:
                                      key:
                                        type: string
                                      operator:
                                        type: string
                                      values:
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
                                  type: object
                              type: object
                            matchLabelKeys:
                              items:
                                type: string
                              type: array
                            maxSkew:
                              format: int32
                              type: integer
                            minDomains:
                              format: int32
                              type: integer
                            nodeAffinityPolicy:
                              type: string
                            nodeTaintsPolicy:
                              type: string
                            topologyKey:
                              type: string
                            whenUnsatisfiable:
                              type: string
                          required:
                          - maxSkew
                          - topologyKey
                          - whenUnsatisfiable
                          type: object
                        maxItems: 16
                        nullable: true
                        type: array
                    type: object
                  descheduler:
                    description: Add-on that moves replicas which a member cluster cannot schedule.
                    nullable: true
                    properties:
                      affinity:
                        description: "Affinity, as in a Pod. Default: prefer nodes that run no other pod of this component."
                        nullable: true
                        properties:
                          nodeAffinity:
                            properties:
                              preferredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    preference:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchFields:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                      type: object
                                    weight:
                                      format: int32
                                      type: integer
                                  required:
                                  - preference
                                  - weight
                                  type: object
                                type: array
                              requiredDuringSchedulingIgnoredDuringExecution:
                                properties:
                                  nodeSelectorTerms:
                                    items:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchFields:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                      type: object
                                    type: array
                                required:
                                - nodeSelectorTerms
                                type: object
                            type: object
                          podAffinity:
                            properties:
                              preferredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    podAffinityTerm:
                                      properties:
                                        labelSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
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
                                              type: object
                                          type: object
                                        matchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                        mismatchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                        namespaceSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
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
                                              type: object
                                          type: object
                                        namespaces:
                                          items:
                                            type: string
                                          type: array
                                        topologyKey:
                                          type: string
                                      required:
                                      - topologyKey
                                      type: object
                                    weight:
                                      format: int32
                                      type: integer
                                  required:
                                  - podAffinityTerm
                                  - weight
                                  type: object
                                type: array
                              requiredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    labelSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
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
                                          type: object
                                      type: object
                                    matchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    mismatchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    namespaceSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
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
                                          type: object
                                      type: object
                                    namespaces:
                                      items:
                                        type: string
                                      type: array
                                    topologyKey:
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                type: array
                            type: object
                          podAntiAffinity:
                            properties:
                              preferredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    podAffinityTerm:
                                      properties:
                                        labelSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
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
                                              type: object
                                          type: object
                                        matchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                        mismatchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                        namespaceSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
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
                                              type: object
                                          type: object
                                        namespaces:
                                          items:
                                            type: string
                                          type: array
                                        topologyKey:
                                          type: string
                                      required:
                                      - topologyKey
                                      type: object
                                    weight:
                                      format: int32
                                      type: integer
                                  required:
                                  - podAffinityTerm
                                  - weight
                                  type: object
                                type: array
                              requiredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    labelSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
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
                                          type: object
                                      type: object
                                    matchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    mismatchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    namespaceSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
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
                                          type: object
                                      type: object
                                    namespaces:
                                      items:
                                        type: string
                                      type: array
                                    topologyKey:
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                type: array
                            type: object
                        type: object
                      enabled:
                        description: "Runs the add-on. Default: false. Turning it off removes it."
                        nullable: true
                        type: boolean
                      env:
                        description: Environment variables of the component's container, as in a Pod.
                        items:
                          properties:
                            name:
                              type: string
                            value:
                              type: string
                            valueFrom:
                              properties:
                                configMapKeyRef:
                                  properties:
                                    key:
                                      type: string
                                    name:
                                      type: string
                                    optional:
                                      type: boolean
                                  required:
                                  - key
                                  - name
                                  type: object
                                fieldRef:
                                  properties:
                                    apiVersion:
                                      type: string
                                    fieldPath:
                                      type: string
                                  required:
                                  - fieldPath
                                  type: object
                                resourceFieldRef:
                                  properties:
                                    containerName:
                                      type: string
                                    divisor:
                                      nullable: true
                                      x-kubernetes-int-or-string: true
                                    resource:
                                      type: string
                                  required:
                                  - resource
                                  type: object
                                secretKeyRef:
                                  properties:
                                    key:
                                      type: string
                                    name:
                                      type: string
                                    optional:
                                      type: boolean
                                  required:
                                  - key
                                  - name
                                  type: object
                              type: object
                          required:
                          - name
                          type: object
                        maxItems: 64
                        type: array
                      extraArgs:
                        additionalProperties:
                          type: string
                        description: |-
                          Extra flags, without leading dashes, such as `v: "4"`. They override the defaults. Flags that connect the
                          components (files, ports, addresses) are refused.
                        maxProperties: 64
                        type: object
                        x-kubernetes-validations:
                        - message: "write flag names without dashes in front, as in v: \"4\""
                          rule: self.all(key, key.matches('^[a-z][a-z0-9_-]*$'))
                        - message: set feature gates in featureGates
                          rule: "!('feature-gates' in self)"
                      extraVolumeMounts:
                        description: Where the component's container mounts `extraVolumes`, as in a Pod.
                        items:
                          properties:
                            mountPath:
                              type: string
                            mountPropagation:
                              type: string
                            name:
                              type: string
                            readOnly:
                              type: boolean
                            recursiveReadOnly:
                              type: string
                            subPath:
                              type: string
                            subPathExpr:
                              type: string
                          required:
                          - mountPath
                          - name
                          type: object
                        maxItems: 32
                        type: array
                      extraVolumes:
                        description: >-
                          More volumes, as in a Pod. A change of a Secret or ConfigMap rolls the pods.
                          `hostPath` is refused.
                        items:
                          properties:
                            name:
                              type: string
                          required:
                          - name
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        maxItems: 32
                        type: array
                      featureGates:
                        additionalProperties:
                          type: boolean
                        description: "Feature gates to turn on or off, such as `Failover: true`."
                        maxProperties: 64
                        type: object
                        x-kubernetes-validations:
                        - message: "a feature gate's name has only letters and digits, as in Failover: true"
                          rule: self.all(key, key.matches('^[A-Za-z0-9:]+$'))
                      image:
                        description: >-
                          Full image reference, with a tag or a digest. Overrides all registry and tag
                          settings.
                        maxLength: 512
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: >-
                            must be a full reference with a tag or a digest, such as
                            registry.example.com/karmada-webhook:v1.18.2
                          rule: >-
                            self.matches(r'^((([A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?([.][A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?)*|\[[0-9A-Fa-f:.]+\])(:[1-9][0-9]{0,4})?/)?[a-z0-9]+(([.]|__?|-+)[a-z0-9]+)*(/[a-z0-9]+(([.]|__?|-+)[a-z0-9]+)*)*(:[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}(@sha(256:[0-9a-f]{64}|512:[0-9a-f]{128}))?|@sha(256:[0-9a-f]{64}|512:[0-9a-f]{128})))$')
                      nodeSelector:
                        additionalProperties:
                          type: string
                        description: Node selector, as in a Pod.
                        maxProperties: 64
                        type: object
                      podAnnotations:
                        additionalProperties:
                          type: string
                        description: Extra annotations for the pods.
                        maxProperties: 64
                        type: object
                        x-kubernetes-validations:
                        - message: "the operator sets app.kubernetes.io/name, instance and managed-by, and all of karmada-install.io/: use another key"
                          rule: >-
                            self.all(key, !(key in ['app.kubernetes.io/name', 'app.kubernetes.io/instance',
                            'app.kubernetes.io/managed-by']) && !key.startsWith('karmada-install.io/'))
                      podLabels:
                        additionalProperties:
                          type: string
                        description: Extra labels for the pods.
                        maxProperties: 64
                        type: object
                        x-kubernetes-validations:
                        - message: "the operator sets app.kubernetes.io/name, instance and managed-by, and all of karmada-install.io/: use another key"
                          rule: >-
                            self.all(key, !(key in ['app.kubernetes.io/name', 'app.kubernetes.io/instance',
                            'app.kubernetes.io/managed-by']) && !key.startsWith('karmada-install.io/'))
                      priorityClassName:
                        description: PriorityClass of the pods.
                        maxLength: 253
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: "must be an object's name: lower-case letters, digits, '-' and '.'"
                          rule: >-
                            self.matches(r'^([a-z0-9]([a-z0-9-]*[a-z0-9])?([.][a-z0-9]([a-z0-9-]*[a-z0-9])?)*)$')
                      replicas:
                        description: "Number of pods. Default: 1. A control plane component with more than one gets a PodDisruptionBudget."
                        format: int32
                        maximum: 100.0
                        minimum: 1.0
                        nullable: true
                        type: integer
                      resources:
                        description: Requests and limits of the container. They replace the default requests.
                        nullable: true
                        properties:
                          limits:
                            additionalProperties:
                              x-kubernetes-int-or-string: true
                            type: object
                          requests:
                            additionalProperties:
                              x-kubernetes-int-or-string: true
                            type: object
                        type: object
                      sidecarContainers:
                        description: >-
                          More containers, as in a Pod. They must meet the `restricted` Pod Security
                          level.
                        items:
                          properties:
                            image:
                              maxLength: 512
                              type: string
                              x-kubernetes-validations:
                              - message: must be a full reference with a tag or a digest
                                rule: self.matches('^[!-~]*[:@][^/]+$')
                            name:
                              type: string
                          required:
                          - image
                          - name
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        maxItems: 8
                        type: array
                      tolerations:
                        description: Tolerations, as in a Pod.
                        items:
                          properties:
                            effect:
                              type: string
                            key:
                              type: string
                            operator:
                              type: string
                            tolerationSeconds:
                              format: int64
                              type: integer
                            value:
                              type: string
                          type: object
                        maxItems: 64
                        nullable: true
                        type: array
                      topologySpreadConstraints:
                        description: "Spread constraints, as in a Pod. Default: spread across nodes and zones where possible."
                        items:
                          properties:
                            labelSelector:
                              properties:
                                matchExpressions:
                                  items:
                                    properties:
                                      key:
                                        type: string
                                      operator:
                                        type: string
                                      values:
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
                                  type: object
                              type: object
                            matchLabelKeys:
                              items:
                                type: string
                              type: array
                            maxSkew:
                              format: int32
                              type: integer
                            minDomains:
                              format: int32
                              type: integer
                            nodeAffinityPolicy:
                              type: string
                            nodeTaintsPolicy:
                              type: string
                            topologyKey:
                              type: string
                            whenUnsatisfiable:
                              type: string
                          required:
                          - maxSkew
                          - topologyKey
                          - whenUnsatisfiable
                          type: object
                        maxItems: 16
                        nullable: true
                        type: array
                    type: object
                    x-kubernetes-validations:
                    - message: "karmada-descheduler has no feature gates: remove featureGates"
                      rule: "!has(self.featureGates)"
                  kubeControllerManager:
                    description: >-
                      Runs garbage collection, namespace cleanup, token issuing and certificate
                      signing inside Karmada.
                    nullable: true
                    properties:
                      affinity:
                        description: "Affinity, as in a Pod. Default: prefer nodes that run no other pod of this component."
                        nullable: true
                        properties:
                          nodeAffinity:
                            properties:
                              preferredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    preference:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchFields:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                      type: object
                                    weight:
                                      format: int32
                                      type: integer
                                  required:
                                  - preference
                                  - weight
                                  type: object
                                type: array
                              requiredDuringSchedulingIgnoredDuringExecution:
                                properties:
                                  nodeSelectorTerms:
                                    items:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchFields:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                      type: object
                                    type: array
                                required:
                                - nodeSelectorTerms
                                type: object
                            type: object
                          podAffinity:
                            properties:
                              preferredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    podAffinityTerm:
                                      properties:
                                        labelSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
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
                                              type: object
                                          type: object
                                        matchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                        mismatchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                        namespaceSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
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
                                              type: object
                                          type: object
                                        namespaces:
                                          items:
                                            type: string
                                          type: array
                                        topologyKey:
                                          type: string
                                      required:
                                      - topologyKey
                                      type: object
                                    weight:
                                      format: int32
                                      type: integer
                                  required:
                                  - podAffinityTerm
                                  - weight
                                  type: object
                                type: array
                              requiredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    labelSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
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
                                          type: object
                                      type: object
                                    matchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    mismatchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    namespaceSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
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
                                          type: object
                                      type: object
                                    namespaces:
                                      items:
                                        type: string
                                      type: array
                                    topologyKey:
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                type: array
                            type: object
                          podAntiAffinity:
                            properties:
                              preferredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    podAffinityTerm:
                                      properties:
                                        labelSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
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
                                              type: object
                                          type: object
                                        matchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                        mismatchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                        namespaceSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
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
                                              type: object
                                          type: object
                                        namespaces:
                                          items:
                                            type: string
                                          type: array
                                        topologyKey:
                                          type: string
                                      required:
                                      - topologyKey
                                      type: object
                                    weight:
                                      format: int32
                                      type: integer
                                  required:
                                  - podAffinityTerm
                                  - weight
                                  type: object
                                type: array
                              requiredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    labelSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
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
                                          type: object
                                      type: object
                                    matchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    mismatchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    namespaceSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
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
                                          type: object
                                      type: object
                                    namespaces:
                                      items:
                                        type: string
                                      type: array
                                    topologyKey:
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                type: array
                            type: object
                        type: object
                      env:
                        description: Environment variables of the component's container, as in a Pod.
                        items:
                          properties:
                            name:
                              type: string
                            value:
                              type: string
                            valueFrom:
                              properties:
                                configMapKeyRef:
                                  properties:
                                    key:
                                      type: string
                                    name:
                                      type: string
                                    optional:
                                      type: boolean
                                  required:
                                  - key
                                  - name
                                  type: object
                                fieldRef:
                                  properties:
                                    apiVersion:
                                      type: string
                                    fieldPath:
                                      type: string
                                  required:
                                  - fieldPath
                                  type: object
                                resourceFieldRef:
                                  properties:
                                    containerName:
                                      type: string
                                    divisor:
                                      nullable: true
                                      x-kubernetes-int-or-string: true
                                    resource:
                                      type: string
                                  required:
                                  - resource
                                  type: object
                                secretKeyRef:
                                  properties:
                                    key:
                                      type: string
                                    name:
                                      type: string
                                    optional:
                                      type: boolean
                                  required:
                                  - key
                                  - name
                                  type: object
                              type: object
                          required:
                          - name
                          type: object
                        maxItems: 64
                        type: array
                      extraArgs:
                        additionalProperties:
                          type: string
                        description: |-
                          Extra flags, without leading dashes, such as `v: "4"`. They override the defaults. Flags that connect the
                          components (files, ports, addresses) are refused.
                        maxProperties: 64
                        type: object
                        x-kubernetes-validations:
                        - message: "write flag names without dashes in front, as in v: \"4\""
                          rule: self.all(key, key.matches('^[a-z][a-z0-9_-]*$'))
                        - message: set feature gates in featureGates
                          rule: "!('feature-gates' in self)"
                      extraVolumeMounts:
                        description: Where the component's container mounts `extraVolumes`, as in a Pod.
                        items:
                          properties:
                            mountPath:
                              type: string
                            mountPropagation:
                              type: string
                            name:
                              type: string
                            readOnly:
                              type: boolean
                            recursiveReadOnly:
                              type: string
                            subPath:
                              type: string
                            subPathExpr:
                              type: string
                          required:
                          - mountPath
                          - name
                          type: object
                        maxItems: 32
                        type: array
                      extraVolumes:
                        description: >-
                          More volumes, as in a Pod. A change of a Secret or ConfigMap rolls the pods.
                          `hostPath` is refused.
                        items:
                          properties:
                            name:
                              type: string
                          required:
                          - name
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        maxItems: 32
                        type: array
                      featureGates:
                        additionalProperties:
                          type: boolean
                        description: "Feature gates to turn on or off, such as `Failover: true`."
                        maxProperties: 64
                        type: object
                        x-kubernetes-validations:
                        - message: "a feature gate's name has only letters and digits, as in Failover: true"
                          rule: self.all(key, key.matches('^[A-Za-z0-9:]+$'))
                      image:
                        description: >-
                          Full image reference, with a tag or a digest. Overrides all registry and tag
                          settings.
                        maxLength: 512
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: >-
                            must be a full reference with a tag or a digest, such as
                            registry.example.com/karmada-webhook:v1.18.2
                          rule: >-
                            self.matches(r'^((([A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?([.][A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?)*|\[[0-9A-Fa-f:.]+\])(:[1-9][0-9]{0,4})?/)?[a-z0-9]+(([.]|__?|-+)[a-z0-9]+)*(/[a-z0-9]+(([.]|__?|-+)[a-z0-9]+)*)*(:[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}(@sha(256:[0-9a-f]{64}|512:[0-9a-f]{128}))?|@sha(256:[0-9a-f]{64}|512:[0-9a-f]{128})))$')
                      nodeSelector:
                        additionalProperties:
                          type: string
                        description: Node selector, as in a Pod.
                        maxProperties: 64
                        type: object
                      podAnnotations:
                        additionalProperties:
                          type: string
                        description: Extra annotations for the pods.
                        maxProperties: 64
                        type: object
                        x-kubernetes-validations:
                        - message: "the operator sets app.kubernetes.io/name, instance and managed-by, and all of karmada-install.io/: use another key"
                          rule: >-
                            self.all(key, !(key in ['app.kubernetes.io/name', 'app.kubernetes.io/instance',
                            'app.kubernetes.io/managed-by']) && !key.startsWith('karmada-install.io/'))
                      podLabels:
                        additionalProperties:
                          type: string
                        description: Extra labels for the pods.
                        maxProperties: 64
                        type: object
                        x-kubernetes-validations:
                        - message: "the operator sets app.kubernetes.io/name, instance and managed-by, and all of karmada-install.io/: use another key"
                          rule: >-
                            self.all(key, !(key in ['app.kubernetes.io/name', 'app.kubernetes.io/instance',
                            'app.kubernetes.io/managed-by']) && !key.startsWith('karmada-install.io/'))
                      priorityClassName:
                        description: PriorityClass of the pods.
                        maxLength: 253
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: "must be an object's name: lower-case letters, digits, '-' and '.'"
                          rule: >-
                            self.matches(r'^([a-z0-9]([a-z0-9-]*[a-z0-9])?([.][a-z0-9]([a-z0-9-]*[a-z0-9])?)*)$')
                      replicas:
                        description: "Number of pods. Default: 1. A control plane component with more than one gets a PodDisruptionBudget."
                        format: int32
                        maximum: 100.0
                        minimum: 1.0
                        nullable: true
                        type: integer
                      resources:
                        description: Requests and limits of the container. They replace the default requests.
                        nullable: true
                        properties:
                          limits:
                            additionalProperties:
                              x-kubernetes-int-or-string: true
                            type: object
                          requests:
                            additionalProperties:
                              x-kubernetes-int-or-string: true
                            type: object
                        type: object
                      sidecarContainers:
                        description: >-
                          More containers, as in a Pod. They must meet the `restricted` Pod Security
                          level.
                        items:
                          properties:
                            image:
                              maxLength: 512
                              type: string
                              x-kubernetes-validations:
                              - message: must be a full reference with a tag or a digest
                                rule: self.matches('^[!-~]*[:@][^/]+$')
                            name:
                              type: string
                          required:
                          - image
                          - name
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        maxItems: 8
                        type: array
                      tolerations:
                        description: Tolerations, as in a Pod.
                        items:
                          properties:
                            effect:
                              type: string
                            key:
                              type: string
                            operator:
                              type: string
                            tolerationSeconds:
                              format: int64
                              type: integer
                            value:
                              type: string
                          type: object
                        maxItems: 64
                        nullable: true
                        type: array
                      topologySpreadConstraints:
                        description: "Spread constraints, as in a Pod. Default: spread across nodes and zones where possible."
                        items:
                          properties:
                            labelSelector:
                              properties:
                                matchExpressions:
                                  items:
                                    properties:
                                      key:
                                        type: string
                                      operator:
                                        type: string
                                      values:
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
                                  type: object
                              type: object
                            matchLabelKeys:
                              items:
                                type: string
                              type: array
                            maxSkew:
                              format: int32
                              type: integer
                            minDomains:
                              format: int32
                              type: integer
                            nodeAffinityPolicy:
                              type: string
                            nodeTaintsPolicy:
                              type: string
                            topologyKey:
                              type: string
                            whenUnsatisfiable:
                              type: string
                          required:
                          - maxSkew
                          - topologyKey
                          - whenUnsatisfiable
                          type: object
                        maxItems: 16
                        nullable: true
                        type: array
                    type: object
                  metricsAdapter:
                    description: >-
                      Add-on that serves the metrics APIs across member clusters. FederatedHPAs need
                      it.
                    nullable: true
                    properties:
                      affinity:
                        description: "Affinity, as in a Pod. Default: prefer nodes that run no other pod of this component."
                        nullable: true
                        properties:
                          nodeAffinity:
                            properties:
                              preferredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    preference:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchFields:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                      type: object
                                    weight:
                                      format: int32
                                      type: integer
                                  required:
                                  - preference
                                  - weight
                                  type: object
                                type: array
                              requiredDuringSchedulingIgnoredDuringExecution:
                                properties:
                                  nodeSelectorTerms:
                                    items:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchFields:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                      type: object
                                    type: array
                                required:
                                - nodeSelectorTerms
                                type: object
                            type: object
                          podAffinity:
                            properties:
                              preferredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    podAffinityTerm:
                                      properties:
                                        labelSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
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
                                              type: object
                                          type: object
                                        matchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                        mismatchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                        namespaceSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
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
                                              type: object
                                          type: object
                                        namespaces:
                                          items:
                                            type: string
                                          type: array
                                        topologyKey:
                                          type: string
                                      required:
                                      - topologyKey
                                      type: object
                                    weight:
                                      format: int32
                                      type: integer
                                  required:
                                  - podAffinityTerm
                                  - weight
                                  type: object
                                type: array
                              requiredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    labelSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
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
                                          type: object
                                      type: object
                                    matchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    mismatchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    namespaceSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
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
                                          type: object
                                      type: object
                                    namespaces:
                                      items:
                                        type: string
                                      type: array
                                    topologyKey:
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                type: array
                            type: object
                          podAntiAffinity:
                            properties:
                              preferredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    podAffinityTerm:
                                      properties:
                                        labelSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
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
                                              type: object
                                          type: object
                                        matchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                        mismatchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                        namespaceSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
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
                                              type: object
                                          type: object
                                        namespaces:
                                          items:
                                            type: string
                                          type: array
                                        topologyKey:
                                          type: string
                                      required:
                                      - topologyKey
                                      type: object
                                    weight:
                                      format: int32
                                      type: integer
                                  required:
                                  - podAffinityTerm
                                  - weight
                                  type: object
                                type: array
                              requiredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    labelSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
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
                                          type: object
                                      type: object
                                    matchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    mismatchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    namespaceSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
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
                                          type: object
                                      type: object
                                    namespaces:
                                      items:
                                        type: string
                                      type: array
                                    topologyKey:
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                type: array
                            type: object
                        type: object
                      enabled:
                        description: "Runs the add-on. Default: false. Turning it off removes it."
                        nullable: true
                        type: boolean
                      env:
                        description: Environment variables of the component's container, as in a Pod.
                        items:
                          properties:
                            name:
                              type: string
                            value:
                              type: string
                            valueFrom:
                              properties:
                                configMapKeyRef:
                                  properties:
                                    key:
                                      type: string
                                    name:
                                      type: string
                                    optional:
                                      type: boolean
                                  required:
                                  - key
                                  - name
                                  type: object
                                fieldRef:
                                  properties:
                                    apiVersion:
                                      type: string
                                    fieldPath:
                                      type: string
                                  required:
                                  - fieldPath
                                  type: object
                                resourceFieldRef:
                                  properties:
                                    containerName:
                                      type: string
                                    divisor:
                                      nullable: true
                                      x-kubernetes-int-or-string: true
                                    resource:
                                      type: string
                                  required:
                                  - resource
                                  type: object
                                secretKeyRef:
                                  properties:
                                    key:
                                      type: string
                                    name:
                                      type: string
                                    optional:
                                      type: boolean
                                  required:
                                  - key
                                  - name
                                  type: object
                              type: object
                          required:
                          - name
                          type: object
                        maxItems: 64
                        type: array
                      extraArgs:
                        additionalProperties:
                          type: string
                        description: |-
                          Extra flags, without leading dashes, such as `v: "4"`. They override the defaults. Flags that connect the
                          components (files, ports, addresses) are refused.
                        maxProperties: 64
                        type: object
                        x-kubernetes-validations:
                        - message: "write flag names without dashes in front, as in v: \"4\""
                          rule: self.all(key, key.matches('^[a-z][a-z0-9_-]*$'))
                        - message: set feature gates in featureGates
                          rule: "!('feature-gates' in self)"
                      extraVolumeMounts:
                        description: Where the component's container mounts `extraVolumes`, as in a Pod.
                        items:
                          properties:
                            mountPath:
                              type: string
                            mountPropagation:
                              type: string
                            name:
                              type: string
                            readOnly:
                              type: boolean
                            recursiveReadOnly:
                              type: string
                            subPath:
                              type: string
                            subPathExpr:
                              type: string
                          required:
                          - mountPath
                          - name
                          type: object
                        maxItems: 32
                        type: array
                      extraVolumes:
                        description: >-
                          More volumes, as in a Pod. A change of a Secret or ConfigMap rolls the pods.
                          `hostPath` is refused.
                        items:
                          properties:
                            name:
                              type: string
                          required:
                          - name
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        maxItems: 32
                        type: array
                      featureGates:
                        additionalProperties:
                          type: boolean
                        description: "Feature gates to turn on or off, such as `Failover: true`."
                        maxProperties: 64
                        type: object
                        x-kubernetes-validations:
                        - message: "a feature gate's name has only letters and digits, as in Failover: true"
                          rule: self.all(key, key.matches('^[A-Za-z0-9:]+$'))
                      image:
                        description: >-
                          Full image reference, with a tag or a digest. Overrides all registry and tag
                          settings.
                        maxLength: 512
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: >-
                            must be a full reference with a tag or a digest, such as
                            registry.example.com/karmada-webhook:v1.18.2
                          rule: >-
                            self.matches(r'^((([A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?([.][A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?)*|\[[0-9A-Fa-f:.]+\])(:[1-9][0-9]{0,4})?/)?[a-z0-9]+(([.]|__?|-+)[a-z0-9]+)*(/[a-z0-9]+(([.]|__?|-+)[a-z0-9]+)*)*(:[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}(@sha(256:[0-9a-f]{64}|512:[0-9a-f]{128}))?|@sha(256:[0-9a-f]{64}|512:[0-9a-f]{128})))$')
                      nodeSelector:
                        additionalProperties:
                          type: string
                        description: Node selector, as in a Pod.
                        maxProperties: 64
                        type: object
                      podAnnotations:
                        additionalProperties:
                          type: string
                        description: Extra annotations for the pods.
                        maxProperties: 64
                        type: object
                        x-kubernetes-validations:
                        - message: "the operator sets app.kubernetes.io/name, instance and managed-by, and all of karmada-install.io/: use another key"
                          rule: >-
                            self.all(key, !(key in ['app.kubernetes.io/name', 'app.kubernetes.io/instance',
                            'app.kubernetes.io/managed-by']) && !key.startsWith('karmada-install.io/'))
                      podLabels:
                        additionalProperties:
                          type: string
                        description: Extra labels for the pods.
                        maxProperties: 64
                        type: object
                        x-kubernetes-validations:
                        - message: "the operator sets app.kubernetes.io/name, instance and managed-by, and all of karmada-install.io/: use another key"
                          rule: >-
                            self.all(key, !(key in ['app.kubernetes.io/name', 'app.kubernetes.io/instance',
                            'app.kubernetes.io/managed-by']) && !key.startsWith('karmada-install.io/'))
                      priorityClassName:
                        description: PriorityClass of the pods.
                        maxLength: 253
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: "must be an object's name: lower-case letters, digits, '-' and '.'"
                          rule: >-
                            self.matches(r'^([a-z0-9]([a-z0-9-]*[a-z0-9])?([.][a-z0-9]([a-z0-9-]*[a-z0-9])?)*)$')
                      replicas:
                        description: "Number of pods. Default: 1. A control plane component with more than one gets a PodDisruptionBudget."
                        format: int32
                        maximum: 100.0
                        minimum: 1.0
                        nullable: true
                        type: integer
                      resources:
                        description: Requests and limits of the container. They replace the default requests.
                        nullable: true
                        properties:
                          limits:
                            additionalProperties:
                              x-kubernetes-int-or-string: true
                            type: object
                          requests:
                            additionalProperties:
                              x-kubernetes-int-or-string: true
                            type: object
                        type: object
                      sidecarContainers:
                        description: >-
                          More containers, as in a Pod. They must meet the `restricted` Pod Security
                          level.
                        items:
                          properties:
                            image:
                              maxLength: 512
                              type: string
                              x-kubernetes-validations:
                              - message: must be a full reference with a tag or a digest
                                rule: self.matches('^[!-~]*[:@][^/]+$')
                            name:
                              type: string
                          required:
                          - image
                          - name
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        maxItems: 8
                        type: array
                      tolerations:
                        description: Tolerations, as in a Pod.
                        items:
                          properties:
                            effect:
                              type: string
                            key:
                              type: string
                            operator:
                              type: string
                            tolerationSeconds:
                              format: int64
                              type: integer
                            value:
                              type: string
                          type: object
                        maxItems: 64
                        nullable: true
                        type: array
                      topologySpreadConstraints:
                        description: "Spread constraints, as in a Pod. Default: spread across nodes and zones where possible."
                        items:
                          properties:
                            labelSelector:
                              properties:
                                matchExpressions:
                                  items:
                                    properties:
                                      key:
                                        type: string
                                      operator:
                                        type: string
                                      values:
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
                                  type: object
                              type: object
                            matchLabelKeys:
                              items:
                                type: string
                              type: array
                            maxSkew:
                              format: int32
                              type: integer
                            minDomains:
                              format: int32
                              type: integer
                            nodeAffinityPolicy:
                              type: string
                            nodeTaintsPolicy:
                              type: string
                            topologyKey:
                              type: string
                            whenUnsatisfiable:
                              type: string
                          required:
                          - maxSkew
                          - topologyKey
                          - whenUnsatisfiable
                          type: object
                        maxItems: 16
                        nullable: true
                        type: array
                    type: object
                    x-kubernetes-validations:
                    - message: "karmada-metrics-adapter has no feature gates: remove featureGates"
                      rule: "!has(self.featureGates)"
                  scheduler:
                    description: Places workloads on member clusters.
                    nullable: true
                    properties:
                      affinity:
                        description: "Affinity, as in a Pod. Default: prefer nodes that run no other pod of this component."
                        nullable: true
                        properties:
                          nodeAffinity:
                            properties:
                              preferredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    preference:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchFields:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                      type: object
                                    weight:
                                      format: int32
                                      type: integer
                                  required:
                                  - preference
                                  - weight
                                  type: object
                                type: array
                              requiredDuringSchedulingIgnoredDuringExecution:
                                properties:
                                  nodeSelectorTerms:
                                    items:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchFields:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                      type: object
                                    type: array
                                required:
                                - nodeSelectorTerms
                                type: object
                            type: object
                          podAffinity:
                            properties:
                              preferredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    podAffinityTerm:
                                      properties:
                                        labelSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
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
                                              type: object
                                          type: object
                                        matchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                        mismatchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                        namespaceSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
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
                                              type: object
                                          type: object
                                        namespaces:
                                          items:
                                            type: string
                                          type: array
                                        topologyKey:
                                          type: string
                                      required:
                                      - topologyKey
                                      type: object
                                    weight:
                                      format: int32
                                      type: integer
                                  required:
                                  - podAffinityTerm
                                  - weight
                                  type: object
                                type: array
                              requiredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    labelSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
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
                                          type: object
                                      type: object
                                    matchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    mismatchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    namespaceSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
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
                                          type: object
                                      type: object
                                    namespaces:
                                      items:
                                        type: string
                                      type: array
                                    topologyKey:
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                type: array
                            type: object
                          podAntiAffinity:
                            properties:
                              preferredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    podAffinityTerm:
                                      properties:
                                        labelSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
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
                                              type: object
                                          type: object
                                        matchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                        mismatchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                        namespaceSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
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
                                              type: object
                                          type: object
                                        namespaces:
                                          items:
                                            type: string
                                          type: array
                                        topologyKey:
                                          type: string
                                      required:
                                      - topologyKey
                                      type: object
                                    weight:
                                      format: int32
                                      type: integer
                                  required:
                                  - podAffinityTerm
                                  - weight
                                  type: object
                                type: array
                              requiredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    labelSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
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
                                          type: object
                                      type: object
                                    matchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    mismatchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    namespaceSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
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
                                          type: object
                                      type: object
                                    namespaces:
                                      items:
                                        type: string
                                      type: array
                                    topologyKey:
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                type: array
                            type: object
                        type: object
                      env:
                        description: Environment variables of the component's container, as in a Pod.
                        items:
                          properties:
                            name:
                              type: string
                            value:
                              type: string
                            valueFrom:
                              properties:
                                configMapKeyRef:
                                  properties:
                                    key:
                                      type: string
                                    name:
                                      type: string
                                    optional:
                                      type: boolean
                                  required:
                                  - key
                                  - name
                                  type: object
                                fieldRef:
                                  properties:
                                    apiVersion:
                                      type: string
                                    fieldPath:
                                      type: string
                                  required:
                                  - fieldPath
                                  type: object
                                resourceFieldRef:
                                  properties:
                                    containerName:
                                      type: string
                                    divisor:
                                      nullable: true
                                      x-kubernetes-int-or-string: true
                                    resource:
                                      type: string
                                  required:
                                  - resource
                                  type: object
                                secretKeyRef:
                                  properties:
                                    key:
                                      type: string
                                    name:
                                      type: string
                                    optional:
                                      type: boolean
                                  required:
                                  - key
                                  - name
                                  type: object
                              type: object
                          required:
                          - name
                          type: object
                        maxItems: 64
                        type: array
                      extraArgs:
                        additionalProperties:
                          type: string
                        description: |-
                          Extra flags, without leading dashes, such as `v: "4"`. They override the defaults. Flags that connect the
                          components (files, ports, addresses) are refused.
                        maxProperties: 64
                        type: object
                        x-kubernetes-validations:
                        - message: "write flag names without dashes in front, as in v: \"4\""
                          rule: self.all(key, key.matches('^[a-z][a-z0-9_-]*$'))
                        - message: set feature gates in featureGates
                          rule: "!('feature-gates' in self)"
                      extraVolumeMounts:
                        description: Where the component's container mounts `extraVolumes`, as in a Pod.
                        items:
                          properties:
                            mountPath:
                              type: string
                            mountPropagation:
                              type: string
                            name:
                              type: string
                            readOnly:
                              type: boolean
                            recursiveReadOnly:
                              type: string
                            subPath:
                              type: string
                            subPathExpr:
                              type: string
                          required:
                          - mountPath
                          - name
                          type: object
                        maxItems: 32
                        type: array
                      extraVolumes:
                        description: >-
                          More volumes, as in a Pod. A change of a Secret or ConfigMap rolls the pods.
                          `hostPath` is refused.
                        items:
                          properties:
                            name:
                              type: string
                          required:
                          - name
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        maxItems: 32
                        type: array
                      featureGates:
                        additionalProperties:
                          type: boolean
                        description: "Feature gates to turn on or off, such as `Failover: true`."
                        maxProperties: 64
                        type: object
                        x-kubernetes-validations:
                        - message: "a feature gate's name has only letters and digits, as in Failover: true"
                          rule: self.all(key, key.matches('^[A-Za-z0-9:]+$'))
                      image:
                        description: >-
                          Full image reference, with a tag or a digest. Overrides all registry and tag
                          settings.
                        maxLength: 512
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: >-
                            must be a full reference with a tag or a digest, such as
                            registry.example.com/karmada-webhook:v1.18.2
                          rule: >-
                            self.matches(r'^((([A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?([.][A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?)*|\[[0-9A-Fa-f:.]+\])(:[1-9][0-9]{0,4})?/)?[a-z0-9]+(([.]|__?|-+)[a-z0-9]+)*(/[a-z0-9]+(([.]|__?|-+)[a-z0-9]+)*)*(:[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}(@sha(256:[0-9a-f]{64}|512:[0-9a-f]{128}))?|@sha(256:[0-9a-f]{64}|512:[0-9a-f]{128})))$')
                      nodeSelector:
                        additionalProperties:
                          type: string
                        description: Node selector, as in a Pod.
                        maxProperties: 64
                        type: object
                      podAnnotations:
                        additionalProperties:
                          type: string
                        description: Extra annotations for the pods.
                        maxProperties: 64
                        type: object
                        x-kubernetes-validations:
                        - message: "the operator sets app.kubernetes.io/name, instance and managed-by, and all of karmada-install.io/: use another key"
                          rule: >-
                            self.all(key, !(key in ['app.kubernetes.io/name', 'app.kubernetes.io/instance',
                            'app.kubernetes.io/managed-by']) && !key.startsWith('karmada-install.io/'))
                      podLabels:
                        additionalProperties:
                          type: string
                        description: Extra labels for the pods.
                        maxProperties: 64
                        type: object
                        x-kubernetes-validations:
                        - message: "the operator sets app.kubernetes.io/name, instance and managed-by, and all of karmada-install.io/: use another key"
                          rule: >-
                            self.all(key, !(key in ['app.kubernetes.io/name', 'app.kubernetes.io/instance',
                            'app.kubernetes.io/managed-by']) && !key.startsWith('karmada-install.io/'))
                      priorityClassName:
                        description: PriorityClass of the pods.
                        maxLength: 253
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: "must be an object's name: lower-case letters, digits, '-' and '.'"
                          rule: >-
                            self.matches(r'^([a-z0-9]([a-z0-9-]*[a-z0-9])?([.][a-z0-9]([a-z0-9-]*[a-z0-9])?)*)$')
                      replicas:
                        description: "Number of pods. Default: 1. A control plane component with more than one gets a PodDisruptionBudget."
                        format: int32
                        maximum: 100.0
                        minimum: 1.0
                        nullable: true
                        type: integer
                      resources:
                        description: Requests and limits of the container. They replace the default requests.
                        nullable: true
                        properties:
                          limits:
                            additionalProperties:
                              x-kubernetes-int-or-string: true
                            type: object
                          requests:
                            additionalProperties:
                              x-kubernetes-int-or-string: true
                            type: object
                        type: object
                      sidecarContainers:
                        description: >-
                          More containers, as in a Pod. They must meet the `restricted` Pod Security
                          level.
                        items:
                          properties:
                            image:
                              maxLength: 512
                              type: string
                              x-kubernetes-validations:
                              - message: must be a full reference with a tag or a digest
                                rule: self.matches('^[!-~]*[:@][^/]+$')
                            name:
                              type: string
                          required:
                          - image
                          - name
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        maxItems: 8
                        type: array
                      tolerations:
                        description: Tolerations, as in a Pod.
                        items:
                          properties:
                            effect:
                              type: string
                            key:
                              type: string
                            operator:
                              type: string
                            tolerationSeconds:
                              format: int64
                              type: integer
                            value:
                              type: string
                          type: object
                        maxItems: 64
                        nullable: true
                        type: array
                      topologySpreadConstraints:
                        description: "Spread constraints, as in a Pod. Default: spread across nodes and zones where possible."
                        items:
                          properties:
                            labelSelector:
                              properties:
                                matchExpressions:
                                  items:
                                    properties:
                                      key:
                                        type: string
                                      operator:
                                        type: string
                                      values:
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
                                  type: object
                              type: object
                            matchLabelKeys:
                              items:
                                type: string
                              type: array
                            maxSkew:
                              format: int32
                              type: integer
                            minDomains:
                              format: int32
                              type: integer
                            nodeAffinityPolicy:
                              type: string
                            nodeTaintsPolicy:
                              type: string
                            topologyKey:
                              type: string
                            whenUnsatisfiable:
                              type: string
                          required:
                          - maxSkew
                          - topologyKey
                          - whenUnsatisfiable
                          type: object
                        maxItems: 16
                        nullable: true
                        type: array
                    type: object
                  schedulerEstimator:
                    description: karmada-scheduler-estimator, for each member that enables it.
                    nullable: true
                    properties:
                      affinity:
                        description: "Affinity, as in a Pod. Default: prefer nodes that run no other pod of this component."
                        nullable: true
                        properties:
                          nodeAffinity:
                            properties:
                              preferredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    preference:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchFields:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                      type: object
                                    weight:
                                      format: int32
                                      type: integer
                                  required:
                                  - preference
                                  - weight
                                  type: object
                                type: array
                              requiredDuringSchedulingIgnoredDuringExecution:
                                properties:
                                  nodeSelectorTerms:
                                    items:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchFields:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                      type: object
                                    type: array
                                required:
                                - nodeSelectorTerms
                                type: object
                            type: object
                          podAffinity:
                            properties:
                              preferredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    podAffinityTerm:
                                      properties:
                                        labelSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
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
                                              type: object
                                          type: object
                                        matchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                        mismatchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                        namespaceSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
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
                                              type: object
                                          type: object
                                        namespaces:
                                          items:
                                            type: string
                                          type: array
                                        topologyKey:
                                          type: string
                                      required:
                                      - topologyKey
                                      type: object
                                    weight:
                                      format: int32
                                      type: integer
                                  required:
                                  - podAffinityTerm
                                  - weight
                                  type: object
                                type: array
                              requiredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    labelSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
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
                                          type: object
                                      type: object
                                    matchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    mismatchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    namespaceSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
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
                                          type: object
                                      type: object
                                    namespaces:
                                      items:
                                        type: string
                                      type: array
                                    topologyKey:
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                type: array
                            type: object
                          podAntiAffinity:
                            properties:
                              preferredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    podAffinityTerm:
                                      properties:
                                        labelSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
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
                                              type: object
                                          type: object
                                        matchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                        mismatchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                        namespaceSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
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
                                              type: object
                                          type: object
                                        namespaces:
                                          items:
                                            type: string
                                          type: array
                                        topologyKey:
                                          type: string
                                      required:
                                      - topologyKey
                                      type: object
                                    weight:
                                      format: int32
                                      type: integer
                                  required:
                                  - podAffinityTerm
                                  - weight
                                  type: object
                                type: array
                              requiredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    labelSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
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
                                          type: object
                                      type: object
                                    matchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    mismatchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    namespaceSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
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
                                          type: object
                                      type: object
                                    namespaces:
                                      items:
                                        type: string
                                      type: array
                                    topologyKey:
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                type: array
                            type: object
                        type: object
                      env:
                        description: Environment variables of the component's container, as in a Pod.
                        items:
                          properties:
                            name:
                              type: string
                            value:
                              type: string
                            valueFrom:
                              properties:
                                configMapKeyRef:
                                  properties:
                                    key:
                                      type: string
                                    name:
                                      type: string
                                    optional:
                                      type: boolean
                                  required:
                                  - key
                                  - name
                                  type: object
                                fieldRef:
                                  properties:
                                    apiVersion:
                                      type: string
                                    fieldPath:
                                      type: string
                                  required:
                                  - fieldPath
                                  type: object
                                resourceFieldRef:
                                  properties:
                                    containerName:
                                      type: string
                                    divisor:
                                      nullable: true
                                      x-kubernetes-int-or-string: true
                                    resource:
                                      type: string
                                  required:
                                  - resource
                                  type: object
                                secretKeyRef:
                                  properties:
                                    key:
                                      type: string
                                    name:
                                      type: string
                                    optional:
                                      type: boolean
                                  required:
                                  - key
                                  - name
                                  type: object
                              type: object
                          required:
                          - name
                          type: object
                        maxItems: 64
                        type: array
                      extraArgs:
                        additionalProperties:
                          type: string
                        description: |-
                          Extra flags, without leading dashes, such as `v: "4"`. They override the defaults. Flags that connect the
                          components (files, ports, addresses) are refused.
                        maxProperties: 64
                        type: object
                        x-kubernetes-validations:
                        - message: "write flag names without dashes in front, as in v: \"4\""
                          rule: self.all(key, key.matches('^[a-z][a-z0-9_-]*$'))
                        - message: set feature gates in featureGates
                          rule: "!('feature-gates' in self)"
                      extraVolumeMounts:
                        description: Where the component's container mounts `extraVolumes`, as in a Pod.
                        items:
                          properties:
                            mountPath:
                              type: string
                            mountPropagation:
                              type: string
                            name:
                              type: string
                            readOnly:
                              type: boolean
                            recursiveReadOnly:
                              type: string
                            subPath:
                              type: string
                            subPathExpr:
                              type: string
                          required:
                          - mountPath
                          - name
                          type: object
                        maxItems: 32
                        type: array
                      extraVolumes:
                        description: >-
                          More volumes, as in a Pod. A change of a Secret or ConfigMap rolls the pods.
                          `hostPath` is refused.
                        items:
                          properties:
                            name:
                              type: string
                          required:
                          - name
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        maxItems: 32
                        type: array
                      featureGates:
                        additionalProperties:
                          type: boolean
                        description: "Feature gates to turn on or off, such as `Failover: true`."
                        maxProperties: 64
                        type: object
                        x-kubernetes-validations:
                        - message: "a feature gate's name has only letters and digits, as in Failover: true"
                          rule: self.all(key, key.matches('^[A-Za-z0-9:]+$'))
                      image:
                        description: >-
                          Full image reference, with a tag or a digest. Overrides all registry and tag
                          settings.
                        maxLength: 512
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: >-
                            must be a full reference with a tag or a digest, such as
                            registry.example.com/karmada-webhook:v1.18.2
                          rule: >-
                            self.matches(r'^((([A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?([.][A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?)*|\[[0-9A-Fa-f:.]+\])(:[1-9][0-9]{0,4})?/)?[a-z0-9]+(([.]|__?|-+)[a-z0-9]+)*(/[a-z0-9]+(([.]|__?|-+)[a-z0-9]+)*)*(:[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}(@sha(256:[0-9a-f]{64}|512:[0-9a-f]{128}))?|@sha(256:[0-9a-f]{64}|512:[0-9a-f]{128})))$')
                      nodeSelector:
                        additionalProperties:
                          type: string
                        description: Node selector, as in a Pod.
                        maxProperties: 64
                        type: object
                      podAnnotations:
                        additionalProperties:
                          type: string
                        description: Extra annotations for the pods.
                        maxProperties: 64
                        type: object
                        x-kubernetes-validations:
                        - message: "the operator sets app.kubernetes.io/name, instance and managed-by, and all of karmada-install.io/: use another key"
                          rule: >-
                            self.all(key, !(key in ['app.kubernetes.io/name', 'app.kubernetes.io/instance',
                            'app.kubernetes.io/managed-by']) && !key.startsWith('karmada-install.io/'))
                      podLabels:
                        additionalProperties:
                          type: string
                        description: Extra labels for the pods.
                        maxProperties: 64
                        type: object
                        x-kubernetes-validations:
                        - message: "the operator sets app.kubernetes.io/name, instance and managed-by, and all of karmada-install.io/: use another key"
                          rule: >-
                            self.all(key, !(key in ['app.kubernetes.io/name', 'app.kubernetes.io/instance',
                            'app.kubernetes.io/managed-by']) && !key.startsWith('karmada-install.io/'))
                      priorityClassName:
                        description: PriorityClass of the pods.
                        maxLength: 253
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: "must be an object's name: lower-case letters, digits, '-' and '.'"
                          rule: >-
                            self.matches(r'^([a-z0-9]([a-z0-9-]*[a-z0-9])?([.][a-z0-9]([a-z0-9-]*[a-z0-9])?)*)$')
                      replicas:
                        description: "Number of pods. Default: 1. A control plane component with more than one gets a PodDisruptionBudget."
                        format: int32
                        maximum: 100.0
                        minimum: 1.0
                        nullable: true
                        type: integer
                      resources:
                        description: Requests and limits of the container. They replace the default requests.
                        nullable: true
                        properties:
                          limits:
                            additionalProperties:
                              x-kubernetes-int-or-string: true
                            type: object
                          requests:
                            additionalProperties:
                              x-kubernetes-int-or-string: true
                            type: object
                        type: object
                      sidecarContainers:
                        description: >-
                          More containers, as in a Pod. They must meet the `restricted` Pod Security
                          level.
                        items:
                          properties:
                            image:
                              maxLength: 512
                              type: string
                              x-kubernetes-validations:
                              - message: must be a full reference with a tag or a digest
                                rule: self.matches('^[!-~]*[:@][^/]+$')
                            name:
                              type: string
                          required:
                          - image
                          - name
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        maxItems: 8
                        type: array
                      tolerations:
                        description: Tolerations, as in a Pod.
                        items:
                          properties:
                            effect:
                              type: string
                            key:
                              type: string
                            operator:
                              type: string
                            tolerationSeconds:
                              format: int64
                              type: integer
                            value:
                              type: string
                          type: object
                        maxItems: 64
                        nullable: true
                        type: array
                      topologySpreadConstraints:
                        description: "Spread constraints, as in a Pod. Default: spread across nodes and zones where possible."
                        items:
                          properties:
                            labelSelector:
                              properties:
                                matchExpressions:
                                  items:
                                    properties:
                                      key:
                                        type: string
                                      operator:
                                        type: string
                                      values:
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
                                  type: object
                              type: object
                            matchLabelKeys:
                              items:
                                type: string
                              type: array
                            maxSkew:
                              format: int32
                              type: integer
                            minDomains:
                              format: int32
                              type: integer
                            nodeAffinityPolicy:
                              type: string
                            nodeTaintsPolicy:
                              type: string
                            topologyKey:
                              type: string
                            whenUnsatisfiable:
                              type: string
                          required:
                          - maxSkew
                          - topologyKey
                          - whenUnsatisfiable
                          type: object
                        maxItems: 16
                        nullable: true
                        type: array
                    type: object
                  search:
                    description: Add-on that searches and proxies resources across member clusters.
                    nullable: true
                    properties:
                      affinity:
                        description: "Affinity, as in a Pod. Default: prefer nodes that run no other pod of this component."
                        nullable: true
                        properties:
                          nodeAffinity:
                            properties:
                              preferredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    preference:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchFields:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                      type: object
                                    weight:
                                      format: int32
                                      type: integer
                                  required:
                                  - preference
                                  - weight
                                  type: object
                                type: array
                              requiredDuringSchedulingIgnoredDuringExecution:
                                properties:
                                  nodeSelectorTerms:
                                    items:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchFields:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                      type: object
                                    type: array
                                required:
                                - nodeSelectorTerms
                                type: object
                            type: object
                          podAffinity:
                            properties:
                              preferredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    podAffinityTerm:
                                      properties:
                                        labelSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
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
                                              type: object
                                          type: object
                                        matchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                        mismatchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                        namespaceSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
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
                                              type: object
                                          type: object
                                        namespaces:
                                          items:
                                            type: string
                                          type: array
                                        topologyKey:
                                          type: string
                                      required:
                                      - topologyKey
                                      type: object
                                    weight:
                                      format: int32
                                      type: integer
                                  required:
                                  - podAffinityTerm
                                  - weight
                                  type: object
                                type: array
                              requiredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    labelSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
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
                                          type: object
                                      type: object
                                    matchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    mismatchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    namespaceSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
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
                                          type: object
                                      type: object
                                    namespaces:
                                      items:
                                        type: string
                                      type: array
                                    topologyKey:
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                type: array
                            type: object
                          podAntiAffinity:
                            properties:
                              preferredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    podAffinityTerm:
                                      properties:
                                        labelSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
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
                                              type: object
                                          type: object
                                        matchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                        mismatchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                        namespaceSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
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
                                              type: object
                                          type: object
                                        namespaces:
                                          items:
                                            type: string
                                          type: array
                                        topologyKey:
                                          type: string
                                      required:
                                      - topologyKey
                                      type: object
                                    weight:
                                      format: int32
                                      type: integer
                                  required:
                                  - podAffinityTerm
                                  - weight
                                  type: object
                                type: array
                              requiredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    labelSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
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
                                          type: object
                                      type: object
                                    matchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    mismatchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    namespaceSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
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
                                          type: object
                                      type: object
                                    namespaces:
                                      items:
                                        type: string
                                      type: array
                                    topologyKey:
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                type: array
                            type: object
                        type: object
                      enabled:
                        description: "Runs the add-on. Default: false. Turning it off removes it."
                        nullable: true
                        type: boolean
                      env:
                        description: Environment variables of the component's container, as in a Pod.
                        items:
                          properties:
                            name:
                              type: string
                            value:
                              type: string
                            valueFrom:
                              properties:
                                configMapKeyRef:
                                  properties:
                                    key:
                                      type: string
                                    name:
                                      type: string
                                    optional:
                                      type: boolean
                                  required:
                                  - key
                                  - name
                                  type: object
                                fieldRef:
                                  properties:
                                    apiVersion:
                                      type: string
                                    fieldPath:
                                      type: string
                                  required:
                                  - fieldPath
                                  type: object
                                resourceFieldRef:
                                  properties:
                                    containerName:
                                      type: string
                                    divisor:
                                      nullable: true
                                      x-kubernetes-int-or-string: true
                                    resource:
                                      type: string
                                  required:
                                  - resource
                                  type: object
                                secretKeyRef:
                                  properties:
                                    key:
                                      type: string
                                    name:
                                      type: string
                                    optional:
                                      type: boolean
                                  required:
                                  - key
                                  - name
                                  type: object
                              type: object
                          required:
                          - name
                          type: object
                        maxItems: 64
                        type: array
                      extraArgs:
                        additionalProperties:
                          type: string
                        description: |-
                          Extra flags, without leading dashes, such as `v: "4"`. They override the defaults. Flags that connect the
                          components (files, ports, addresses) are refused.
                        maxProperties: 64
                        type: object
                        x-kubernetes-validations:
                        - message: "write flag names without dashes in front, as in v: \"4\""
                          rule: self.all(key, key.matches('^[a-z][a-z0-9_-]*$'))
                        - message: set feature gates in featureGates
                          rule: "!('feature-gates' in self)"
                      extraVolumeMounts:
                        description: Where the component's container mounts `extraVolumes`, as in a Pod.
                        items:
                          properties:
                            mountPath:
                              type: string
                            mountPropagation:
                              type: string
                            name:
                              type: string
                            readOnly:
                              type: boolean
                            recursiveReadOnly:
                              type: string
                            subPath:
                              type: string
                            subPathExpr:
                              type: string
                          required:
                          - mountPath
                          - name
                          type: object
                        maxItems: 32
                        type: array
                      extraVolumes:
                        description: >-
                          More volumes, as in a Pod. A change of a Secret or ConfigMap rolls the pods.
                          `hostPath` is refused.
                        items:
                          properties:
                            name:
                              type: string
                          required:
                          - name
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        maxItems: 32
                        type: array
                      featureGates:
                        additionalProperties:
                          type: boolean
                        description: "Feature gates to turn on or off, such as `Failover: true`."
                        maxProperties: 64
                        type: object
                        x-kubernetes-validations:
                        - message: "a feature gate's name has only letters and digits, as in Failover: true"
                          rule: self.all(key, key.matches('^[A-Za-z0-9:]+$'))
                      image:
                        description: >-
                          Full image reference, with a tag or a digest. Overrides all registry and tag
                          settings.
                        maxLength: 512
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: >-
                            must be a full reference with a tag or a digest, such as
                            registry.example.com/karmada-webhook:v1.18.2
                          rule: >-
                            self.matches(r'^((([A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?([.][A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?)*|\[[0-9A-Fa-f:.]+\])(:[1-9][0-9]{0,4})?/)?[a-z0-9]+(([.]|__?|-+)[a-z0-9]+)*(/[a-z0-9]+(([.]|__?|-+)[a-z0-9]+)*)*(:[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}(@sha(256:[0-9a-f]{64}|512:[0-9a-f]{128}))?|@sha(256:[0-9a-f]{64}|512:[0-9a-f]{128})))$')
                      nodeSelector:
                        additionalProperties:
                          type: string
                        description: Node selector, as in a Pod.
                        maxProperties: 64
                        type: object
                      podAnnotations:
                        additionalProperties:
                          type: string
                        description: Extra annotations for the pods.
                        maxProperties: 64
                        type: object
                        x-kubernetes-validations:
                        - message: "the operator sets app.kubernetes.io/name, instance and managed-by, and all of karmada-install.io/: use another key"
                          rule: >-
                            self.all(key, !(key in ['app.kubernetes.io/name', 'app.kubernetes.io/instance',
                            'app.kubernetes.io/managed-by']) && !key.startsWith('karmada-install.io/'))
                      podLabels:
                        additionalProperties:
                          type: string
                        description: Extra labels for the pods.
                        maxProperties: 64
                        type: object
                        x-kubernetes-validations:
                        - message: "the operator sets app.kubernetes.io/name, instance and managed-by, and all of karmada-install.io/: use another key"
                          rule: >-
                            self.all(key, !(key in ['app.kubernetes.io/name', 'app.kubernetes.io/instance',
                            'app.kubernetes.io/managed-by']) && !key.startsWith('karmada-install.io/'))
                      priorityClassName:
                        description: PriorityClass of the pods.
                        maxLength: 253
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: "must be an object's name: lower-case letters, digits, '-' and '.'"
                          rule: >-
                            self.matches(r'^([a-z0-9]([a-z0-9-]*[a-z0-9])?([.][a-z0-9]([a-z0-9-]*[a-z0-9])?)*)$')
                      replicas:
                        description: "Number of pods. Default: 1. A control plane component with more than one gets a PodDisruptionBudget."
                        format: int32
                        maximum: 100.0
                        minimum: 1.0
                        nullable: true
                        type: integer
                      resources:
                        description: Requests and limits of the container. They replace the default requests.
                        nullable: true
                        properties:
                          limits:
                            additionalProperties:
                              x-kubernetes-int-or-string: true
                            type: object
                          requests:
                            additionalProperties:
                              x-kubernetes-int-or-string: true
                            type: object
                        type: object
                      sidecarContainers:
                        description: >-
                          More containers, as in a Pod. They must meet the `restricted` Pod Security
                          level.
                        items:
                          properties:
                            image:
                              maxLength: 512
                              type: string
                              x-kubernetes-validations:
                              - message: must be a full reference with a tag or a digest
                                rule: self.matches('^[!-~]*[:@][^/]+$')
                            name:
                              type: string
                          required:
                          - image
                          - name
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        maxItems: 8
                        type: array
                      tolerations:
                        description: Tolerations, as in a Pod.
                        items:
                          properties:
                            effect:
                              type: string
                            key:
                              type: string
                            operator:
                              type: string
                            tolerationSeconds:
                              format: int64
                              type: integer
                            value:
                              type: string
                          type: object
                        maxItems: 64
                        nullable: true
                        type: array
                      topologySpreadConstraints:
                        description: "Spread constraints, as in a Pod. Default: spread across nodes and zones where possible."
                        items:
                          properties:
                            labelSelector:
                              properties:
                                matchExpressions:
                                  items:
                                    properties:
                                      key:
                                        type: string
                                      operator:
                                        type: string
                                      values:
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
                                  type: object
                              type: object
                            matchLabelKeys:
                              items:
                                type: string
                              type: array
                            maxSkew:
                              format: int32
                              type: integer
                            minDomains:
                              format: int32
                              type: integer
                            nodeAffinityPolicy:
                              type: string
                            nodeTaintsPolicy:
                              type: string
                            topologyKey:
                              type: string
                            whenUnsatisfiable:
                              type: string
                          required:
                          - maxSkew
                          - topologyKey
                          - whenUnsatisfiable
                          type: object
                        maxItems: 16
                        nullable: true
                        type: array
                    type: object
                  webhook:
                    description: Karmada's admission and conversion webhooks.
                    nullable: true
                    properties:
                      affinity:
                        description: "Affinity, as in a Pod. Default: prefer nodes that run no other pod of this component."
                        nullable: true
                        properties:
                          nodeAffinity:
                            properties:
                              preferredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    preference:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchFields:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                      type: object
                                    weight:
                                      format: int32
                                      type: integer
                                  required:
                                  - preference
                                  - weight
                                  type: object
                                type: array
                              requiredDuringSchedulingIgnoredDuringExecution:
                                properties:
                                  nodeSelectorTerms:
                                    items:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchFields:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                      type: object
                                    type: array
                                required:
                                - nodeSelectorTerms
                                type: object
                            type: object
                          podAffinity:
                            properties:
                              preferredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    podAffinityTerm:
                                      properties:
                                        labelSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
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
                                              type: object
                                          type: object
                                        matchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                        mismatchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                        namespaceSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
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
                                              type: object
                                          type: object
                                        namespaces:
                                          items:
                                            type: string
                                          type: array
                                        topologyKey:
                                          type: string
                                      required:
                                      - topologyKey
                                      type: object
                                    weight:
                                      format: int32
                                      type: integer
                                  required:
                                  - podAffinityTerm
                                  - weight
                                  type: object
                                type: array
                              requiredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    labelSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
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
                                          type: object
                                      type: object
                                    matchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    mismatchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    namespaceSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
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
                                          type: object
                                      type: object
                                    namespaces:
                                      items:
                                        type: string
                                      type: array
                                    topologyKey:
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                type: array
                            type: object
                          podAntiAffinity:
                            properties:
                              preferredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    podAffinityTerm:
                                      properties:
                                        labelSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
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
                                              type: object
                                          type: object
                                        matchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                        mismatchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                        namespaceSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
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
                                              type: object
                                          type: object
                                        namespaces:
                                          items:
                                            type: string
                                          type: array
                                        topologyKey:
                                          type: string
                                      required:
                                      - topologyKey
                                      type: object
                                    weight:
                                      format: int32
                                      type: integer
                                  required:
                                  - podAffinityTerm
                                  - weight
                                  type: object
                                type: array
                              requiredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    labelSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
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
                                          type: object
                                      type: object
                                    matchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    mismatchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    namespaceSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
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
                                          type: object
                                      type: object
                                    namespaces:
                                      items:
                                        type: string
                                      type: array
                                    topologyKey:
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                type: array
                            type: object
                        type: object
                      env:
                        description: Environment variables of the component's container, as in a Pod.
                        items:
                          properties:
                            name:
                              type: string
                            value:
                              type: string
                            valueFrom:
                              properties:
                                configMapKeyRef:
                                  properties:
                                    key:
                                      type: string
                                    name:
                                      type: string
                                    optional:
                                      type: boolean
                                  required:
                                  - key
                                  - name
                                  type: object
                                fieldRef:
                                  properties:
                                    apiVersion:
                                      type: string
                                    fieldPath:
                                      type: string
                                  required:
                                  - fieldPath
                                  type: object
                                resourceFieldRef:
                                  properties:
                                    containerName:
                                      type: string
                                    divisor:
                                      nullable: true
                                      x-kubernetes-int-or-string: true
                                    resource:
                                      type: string
                                  required:
                                  - resource
                                  type: object
                                secretKeyRef:
                                  properties:
                                    key:
                                      type: string
                                    name:
                                      type: string
                                    optional:
                                      type: boolean
                                  required:
                                  - key
                                  - name
                                  type: object
                              type: object
                          required:
                          - name
                          type: object
                        maxItems: 64
                        type: array
                      extraArgs:
                        additionalProperties:
                          type: string
                        description: |-
                          Extra flags, without leading dashes, such as `v: "4"`. They override the defaults. Flags that connect the
                          components (files, ports, addresses) are refused.
                        maxProperties: 64
                        type: object
                        x-kubernetes-validations:
                        - message: "write flag names without dashes in front, as in v: \"4\""
                          rule: self.all(key, key.matches('^[a-z][a-z0-9_-]*$'))
                        - message: set feature gates in featureGates
                          rule: "!('feature-gates' in self)"
                      extraVolumeMounts:
                        description: Where the component's container mounts `extraVolumes`, as in a Pod.
                        items:
                          properties:
                            mountPath:
                              type: string
                            mountPropagation:
                              type: string
                            name:
                              type: string
                            readOnly:
                              type: boolean
                            recursiveReadOnly:
                              type: string
                            subPath:
                              type: string
                            subPathExpr:
                              type: string
                          required:
                          - mountPath
                          - name
                          type: object
                        maxItems: 32
                        type: array
                      extraVolumes:
                        description: >-
                          More volumes, as in a Pod. A change of a Secret or ConfigMap rolls the pods.
                          `hostPath` is refused.
                        items:
                          properties:
                            name:
                              type: string
                          required:
                          - name
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        maxItems: 32
                        type: array
                      featureGates:
                        additionalProperties:
                          type: boolean
                        description: "Feature gates to turn on or off, such as `Failover: true`."
                        maxProperties: 64
                        type: object
                        x-kubernetes-validations:
                        - message: "a feature gate's name has only letters and digits, as in Failover: true"
                          rule: self.all(key, key.matches('^[A-Za-z0-9:]+$'))
                      image:
                        description: >-
                          Full image reference, with a tag or a digest. Overrides all registry and tag
                          settings.
                        maxLength: 512
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: >-
                            must be a full reference with a tag or a digest, such as
                            registry.example.com/karmada-webhook:v1.18.2
                          rule: >-
                            self.matches(r'^((([A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?([.][A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?)*|\[[0-9A-Fa-f:.]+\])(:[1-9][0-9]{0,4})?/)?[a-z0-9]+(([.]|__?|-+)[a-z0-9]+)*(/[a-z0-9]+(([.]|__?|-+)[a-z0-9]+)*)*(:[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}(@sha(256:[0-9a-f]{64}|512:[0-9a-f]{128}))?|@sha(256:[0-9a-f]{64}|512:[0-9a-f]{128})))$')
                      nodeSelector:
                        additionalProperties:
                          type: string
                        description: Node selector, as in a Pod.
                        maxProperties: 64
                        type: object
                      podAnnotations:
                        additionalProperties:
                          type: string
                        description: Extra annotations for the pods.
                        maxProperties: 64
                        type: object
                        x-kubernetes-validations:
                        - message: "the operator sets app.kubernetes.io/name, instance and managed-by, and all of karmada-install.io/: use another key"
                          rule: >-
                            self.all(key, !(key in ['app.kubernetes.io/name', 'app.kubernetes.io/instance',
                            'app.kubernetes.io/managed-by']) && !key.startsWith('karmada-install.io/'))
                      podLabels:
                        additionalProperties:
                          type: string
                        description: Extra labels for the pods.
                        maxProperties: 64
                        type: object
                        x-kubernetes-validations:
                        - message: "the operator sets app.kubernetes.io/name, instance and managed-by, and all of karmada-install.io/: use another key"
                          rule: >-
                            self.all(key, !(key in ['app.kubernetes.io/name', 'app.kubernetes.io/instance',
                            'app.kubernetes.io/managed-by']) && !key.startsWith('karmada-install.io/'))
                      priorityClassName:
                        description: PriorityClass of the pods.
                        maxLength: 253
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: "must be an object's name: lower-case letters, digits, '-' and '.'"
                          rule: >-
                            self.matches(r'^([a-z0-9]([a-z0-9-]*[a-z0-9])?([.][a-z0-9]([a-z0-9-]*[a-z0-9])?)*)$')
                      replicas:
                        description: "Number of pods. Default: 1. A control plane component with more than one gets a PodDisruptionBudget."
                        format: int32
                        maximum: 100.0
                        minimum: 1.0
                        nullable: true
                        type: integer
                      resources:
                        description: Requests and limits of the container. They replace the default requests.
                        nullable: true
                        properties:
                          limits:
                            additionalProperties:
                              x-kubernetes-int-or-string: true
                            type: object
                          requests:
                            additionalProperties:
                              x-kubernetes-int-or-string: true
                            type: object
                        type: object
                      sidecarContainers:
                        description: >-
                          More containers, as in a Pod. They must meet the `restricted` Pod Security
                          level.
                        items:
                          properties:
                            image:
                              maxLength: 512
                              type: string
                              x-kubernetes-validations:
                              - message: must be a full reference with a tag or a digest
                                rule: self.matches('^[!-~]*[:@][^/]+$')
                            name:
                              type: string
                          required:
                          - image
                          - name
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        maxItems: 8
                        type: array
                      tolerations:
                        description: Tolerations, as in a Pod.
                        items:
                          properties:
                            effect:
                              type: string
                            key:
                              type: string
                            operator:
                              type: string
                            tolerationSeconds:
                              format: int64
                              type: integer
                            value:
                              type: string
                          type: object
                        maxItems: 64
                        nullable: true
                        type: array
                      topologySpreadConstraints:
                        description: "Spread constraints, as in a Pod. Default: spread across nodes and zones where possible."
                        items:
                          properties:
                            labelSelector:
                              properties:
                                matchExpressions:
                                  items:
                                    properties:
                                      key:
                                        type: string
                                      operator:
                                        type: string
                                      values:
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
                                  type: object
                              type: object
                            matchLabelKeys:
                              items:
                                type: string
                              type: array
                            maxSkew:
                              format: int32
                              type: integer
                            minDomains:
                              format: int32
                              type: integer
                            nodeAffinityPolicy:
                              type: string
                            nodeTaintsPolicy:
                              type: string
                            topologyKey:
                              type: string
                            whenUnsatisfiable:
                              type: string
                          required:
                          - maxSkew
                          - topologyKey
                          - whenUnsatisfiable
                          type: object
                        maxItems: 16
                        nullable: true
                        type: array
                    type: object
                type: object
              crds:
                description: "Where to read Karmada's `crds.tar.gz` from. Default: the copy in the operator's image."
                nullable: true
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
              deletionPolicy:
                description: |-
                  What happens to etcd's PVCs and the keys when this resource is deleted. `Retain` (the default) keeps them, so
                  applying the same manifest again resumes the control plane. `Delete` deletes them permanently.
                enum:
                - Retain
                - Delete
                - null
                nullable: true
                type: string
              encryption:
                description: Encryption of sensitive objects in etcd.
                nullable: true
                properties:
                  configSecretRef:
                    description: "Secret with your own `EncryptionConfiguration`, for example for a KMS plugin. Default key: `config.yaml`."
                    nullable: true
                    properties:
                      key:
                        description: >-
                          Key of the file. It can be left out if the object has the default key, or only
                          one key.
                        maxLength: 253
                        minLength: 1
                        nullable: true
                        type: string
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
                  enabled:
                    description: |-
                      Encrypts Secrets, ConfigMaps, Works, override policies and Clusters. Turning it on or off rewrites the objects
                      that exist. Default: true if `configSecretRef` is set, and otherwise false.
                    nullable: true
                    type: boolean
                  rotate:
                    description: Any text, such as a date. Each new value replaces the key once.
                    maxLength: 64
                    minLength: 1
                    nullable: true
                    type: string
                type: object
                x-kubernetes-validations:
                - message: "rotate applies only to the operator's own key: remove it, and change the key in the Secret instead"
                  rule: "!has(self.rotate) || !has(self.configSecretRef)"
              etcd:
                description: "The etcd that stores Karmada's data. Default: one member with a PersistentVolumeClaim."
                nullable: true
                properties:
                  affinity:
                    description: "Affinity, as in a Pod. Default: prefer nodes that run no other pod of this component."
                    nullable: true
                    properties:
                      nodeAffinity:
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            items:
                              properties:
                                preference:
                                  properties:
                                    matchExpressions:
                                      items:
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchFields:
                                      items:
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                  type: object
                                weight:
                                  format: int32
                                  type: integer
                              required:
                              - preference
                              - weight
                              type: object
                            type: array
                          requiredDuringSchedulingIgnoredDuringExecution:
                            properties:
                              nodeSelectorTerms:
                                items:
                                  properties:
                                    matchExpressions:
                                      items:
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchFields:
                                      items:
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                  type: object
                                type: array
                            required:
                            - nodeSelectorTerms
                            type: object
                        type: object
                      podAffinity:
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            items:
                              properties:
                                podAffinityTerm:
                                  properties:
                                    labelSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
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
                                          type: object
                                      type: object
                                    matchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    mismatchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    namespaceSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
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
                                          type: object
                                      type: object
                                    namespaces:
                                      items:
                                        type: string
                                      type: array
                                    topologyKey:
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                weight:
                                  format: int32
                                  type: integer
                              required:
                              - podAffinityTerm
                              - weight
                              type: object
                            type: array
                          requiredDuringSchedulingIgnoredDuringExecution:
                            items:
                              properties:
                                labelSelector:
                                  properties:
                                    matchExpressions:
                                      items:
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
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
                                      type: object
                                  type: object
                                matchLabelKeys:
                                  items:
                                    type: string
                                  type: array
                                mismatchLabelKeys:
                                  items:
                                    type: string
                                  type: array
                                namespaceSelector:
                                  properties:
                                    matchExpressions:
                                      items:
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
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
                                      type: object
                                  type: object
                                namespaces:
                                  items:
                                    type: string
                                  type: array
                                topologyKey:
                                  type: string
                              required:
                              - topologyKey
                              type: object
                            type: array
                        type: object
                      podAntiAffinity:
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            items:
                              properties:
                                podAffinityTerm:
                                  properties:
                                    labelSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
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
                                          type: object
                                      type: object
                                    matchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    mismatchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    namespaceSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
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
                                          type: object
                                      type: object
                                    namespaces:
                                      items:
                                        type: string
                                      type: array
                                    topologyKey:
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                weight:
                                  format: int32
                                  type: integer
                              required:
                              - podAffinityTerm
                              - weight
                              type: object
                            type: array
                          requiredDuringSchedulingIgnoredDuringExecution:
                            items:
                              properties:
                                labelSelector:
                                  properties:
                                    matchExpressions:
                                      items:
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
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
                                      type: object
                                  type: object
                                matchLabelKeys:
                                  items:
                                    type: string
                                  type: array
                                mismatchLabelKeys:
                                  items:
                                    type: string
                                  type: array
                                namespaceSelector:
                                  properties:
                                    matchExpressions:
                                      items:
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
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
                                      type: object
                                  type: object
                                namespaces:
                                  items:
                                    type: string
                                  type: array
                                topologyKey:
                                  type: string
                              required:
                              - topologyKey
                              type: object
                            type: array
                        type: object
                    type: object
                  env:
                    description: Environment variables of the component's container, as in a Pod.
                    items:
                      properties:
                        name:
                          type: string
                        value:
                          type: string
                        valueFrom:
                          properties:
                            configMapKeyRef:
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                              - name
                              type: object
                            fieldRef:
                              properties:
                                apiVersion:
                                  type: string
                                fieldPath:
                                  type: string
                              required:
                              - fieldPath
                              type: object
                            resourceFieldRef:
                              properties:
                                containerName:
                                  type: string
                                divisor:
                                  nullable: true
                                  x-kubernetes-int-or-string: true
                                resource:
                                  type: string
                              required:
                              - resource
                              type: object
                            secretKeyRef:
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                              - name
                              type: object
                          type: object
                      required:
                      - name
                      type: object
                    maxItems: 64
                    type: array
                  external:
                    description: >-
                      Use an etcd that the operator does not run. If this is set, no other field of
                      `etcd` may be set.
                    nullable: true
                    properties:
                      endpoints:
                        description: Client URLs, such as `https://etcd-0.example.com:2379`.
                        items:
                          maxLength: 270
                          type: string
                          x-kubernetes-validations:
                          - message: must be https://host:port
                            rule: >-
                              self.matches(r'^(https://([A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?([.][A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?)*|\[[0-9A-Fa-f:.]+\]):[1-9][0-9]{0,4})$')
                        maxItems: 16
                        minItems: 1
                        type: array
                      prefix:
                        description: |-
                          Prefix of every etcd key, so that several installs can share one etcd. Default: `/registry`. It cannot change
                          once there is data.
                        maxLength: 128
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: must be a path such as /karmada, with no slash at its end
                          rule: self.matches('^(/[A-Za-z0-9_-][A-Za-z0-9._-]*)+$')
                      secretRef:
                        description: >-
                          Secret with etcd's CA in `ca.crt`, and a client certificate in `tls.crt` and
                          `tls.key`.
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
                    - endpoints
                    - secretRef
                    type: object
                  extraArgs:
                    additionalProperties:
                      type: string
                    description: |-
                      Extra flags, without leading dashes, such as `v: "4"`. They override the defaults. Flags that connect the
                      components (files, ports, addresses) are refused.
                    maxProperties: 64
                    type: object
                    x-kubernetes-validations:
                    - message: "write flag names without dashes in front, as in v: \"4\""
                      rule: self.all(key, key.matches('^[a-z][a-z0-9_-]*$'))
                    - message: set feature gates in featureGates
                      rule: "!('feature-gates' in self)"
                  extraVolumeMounts:
                    description: Where the component's container mounts `extraVolumes`, as in a Pod.
                    items:
                      properties:
                        mountPath:
                          type: string
                        mountPropagation:
                          type: string
                        name:
                          type: string
                        readOnly:
                          type: boolean
                        recursiveReadOnly:
                          type: string
                        subPath:
                          type: string
                        subPathExpr:
                          type: string
                      required:
                      - mountPath
                      - name
                      type: object
                    maxItems: 32
                    type: array
                  extraVolumes:
                    description: >-
                      More volumes, as in a Pod. A change of a Secret or ConfigMap rolls the pods.
                      `hostPath` is refused.
                    items:
                      properties:
                        name:
                          type: string
                      required:
                      - name
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    maxItems: 32
                    type: array
                  image:
                    description: >-
                      Full image reference, with a tag or a digest. Overrides all registry and tag
                      settings.
                    maxLength: 512
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: >-
                        must be a full reference with a tag or a digest, such as
                        registry.example.com/karmada-webhook:v1.18.2
                      rule: >-
                        self.matches(r'^((([A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?([.][A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?)*|\[[0-9A-Fa-f:.]+\])(:[1-9][0-9]{0,4})?/)?[a-z0-9]+(([.]|__?|-+)[a-z0-9]+)*(/[a-z0-9]+(([.]|__?|-+)[a-z0-9]+)*)*(:[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}(@sha(256:[0-9a-f]{64}|512:[0-9a-f]{128}))?|@sha(256:[0-9a-f]{64}|512:[0-9a-f]{128})))$')
                  nodeSelector:
                    additionalProperties:
                      type: string
                    description: Node selector, as in a Pod.
                    maxProperties: 64
                    type: object
                  podAnnotations:
                    additionalProperties:
                      type: string
                    description: Extra annotations for the pods.
                    maxProperties: 64
                    type: object
                    x-kubernetes-validations:
                    - message: "the operator sets app.kubernetes.io/name, instance and managed-by, and all of karmada-install.io/: use another key"
                      rule: >-
                        self.all(key, !(key in ['app.kubernetes.io/name', 'app.kubernetes.io/instance',
                        'app.kubernetes.io/managed-by']) && !key.startsWith('karmada-install.io/'))
                  podLabels:
                    additionalProperties:
                      type: string
                    description: Extra labels for the pods.
                    maxProperties: 64
                    type: object
                    x-kubernetes-validations:
                    - message: "the operator sets app.kubernetes.io/name, instance and managed-by, and all of karmada-install.io/: use another key"
                      rule: >-
                        self.all(key, !(key in ['app.kubernetes.io/name', 'app.kubernetes.io/instance',
                        'app.kubernetes.io/managed-by']) && !key.startsWith('karmada-install.io/'))
                  priorityClassName:
                    description: PriorityClass of the pods.
                    maxLength: 253
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: "must be an object's name: lower-case letters, digits, '-' and '.'"
                      rule: >-
                        self.matches(r'^([a-z0-9]([a-z0-9-]*[a-z0-9])?([.][a-z0-9]([a-z0-9-]*[a-z0-9])?)*)$')
                  recovery:
                    description: |-
                      Ends a lost quorum by starting etcd again from the data of one member. The operator ignores a request that it
                      first sees while etcd has a quorum.
                    nullable: true
                    properties:
                      etcdutlImage:
                        description: >-
                          An etcd image that contains `etcdutl`. Needed only if the install's etcd image
                          does not contain it.
                        maxLength: 512
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: >-
                            must be a full reference with a tag or a digest, such as
                            registry.example.com/karmada-webhook:v1.18.2
                          rule: >-
                            self.matches(r'^((([A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?([.][A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?)*|\[[0-9A-Fa-f:.]+\])(:[1-9][0-9]{0,4})?/)?[a-z0-9]+(([.]|__?|-+)[a-z0-9]+)*(/[a-z0-9]+(([.]|__?|-+)[a-z0-9]+)*)*(:[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}(@sha(256:[0-9a-f]{64}|512:[0-9a-f]{128}))?|@sha(256:[0-9a-f]{64}|512:[0-9a-f]{128})))$')
                      fromMember:
                        description: The number at the end of the surviving member's name.
                        format: int32
                        maximum: 4.0
                        minimum: 0.0
                        type: integer
                      request:
                        description: Any text, such as today's date. The operator acts once on each value.
                        maxLength: 63
                        minLength: 1
                        type: string
                    required:
                    - fromMember
                    - request
                    type: object
                  registry:
                    description: Registry of these images, as `host[:port][/path]`. Overrides `spec.registry`.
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
                  replicas:
                    description: "Number of members: 1 (the default), 3 or 5. The operator adds or removes one member at a time."
                    format: int32
                    nullable: true
                    type: integer
                    x-kubernetes-validations:
                    - message: "must be 1, 3 or 5: an even count tolerates no more failures than the odd one below it"
                      rule: self in [1, 3, 5]
                  resources:
                    description: Requests and limits of the container. They replace the default requests.
                    nullable: true
                    properties:
                      limits:
                        additionalProperties:
                          x-kubernetes-int-or-string: true
                        type: object
                      requests:
                        additionalProperties:
                          x-kubernetes-int-or-string: true
                        type: object
                    type: object
                  sidecarContainers:
                    description: >-
                      More containers, as in a Pod. They must meet the `restricted` Pod Security
                      level.
                    items:
                      properties:
                        image:
                          maxLength: 512
                          type: string
                          x-kubernetes-validations:
                          - message: must be a full reference with a tag or a digest
                            rule: self.matches('^[!-~]*[:@][^/]+$')
                        name:
                          type: string
                      required:
                      - image
                      - name
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    maxItems: 8
                    type: array
                  storage:
                    description: >-
                      The PVC of each member. Once a PVC is bound, the only allowed change is a
                      larger size.
                    nullable: true
                    properties:
                      size:
                        description: "Size of the volume. Default: `8Gi`."
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: must be a size with a unit, such as 8Gi
                          rule: self.matches(r'^([1-9][0-9]{0,6}([.][0-9]{1,3})?[MGT]i?)$')
                      storageClassName:
                        description: |-
                          StorageClass of the volume. Default: the cluster's default class. An empty string selects a volume with no
                          class.
                        maxLength: 253
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: "must be a StorageClass's name: lower-case letters, digits, '-' and '.'"
                          rule: self.matches('^([a-z0-9]([a-z0-9.-]*[a-z0-9])?)?$')
                    type: object
                  tag:
                    description: >-
                      Image tag. The default depends on the Karmada minor version, not on the
                      operator's version.
                    maxLength: 128
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: "must be an image tag: letters, digits, '_', '.' and '-', not beginning with '.' or '-'"
                      rule: self.matches(r'^([A-Za-z0-9_][A-Za-z0-9_.-]{0,127})$')
                  tolerations:
                    description: Tolerations, as in a Pod.
                    items:
                      properties:
                        effect:
                          type: string
                        key:
                          type: string
                        operator:
                          type: string
                        tolerationSeconds:
                          format: int64
                          type: integer
                        value:
                          type: string
                      type: object
                    maxItems: 64
                    nullable: true
                    type: array
                  topologySpreadConstraints:
                    description: "Spread constraints, as in a Pod. Default: spread across nodes and zones where possible."
                    items:
                      properties:
                        labelSelector:
                          properties:
                            matchExpressions:
                              items:
                                properties:
                                  key:
                                    type: string
                                  operator:
                                    type: string
                                  values:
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
                              type: object
                          type: object
                        matchLabelKeys:
                          items:
                            type: string
                          type: array
                        maxSkew:
                          format: int32
                          type: integer
                        minDomains:
                          format: int32
                          type: integer
                        nodeAffinityPolicy:
                          type: string
                        nodeTaintsPolicy:
                          type: string
                        topologyKey:
                          type: string
                        whenUnsatisfiable:
                          type: string
                      required:
                      - maxSkew
                      - topologyKey
                      - whenUnsatisfiable
                      type: object
                    maxItems: 16
                    nullable: true
                    type: array
                type: object
                x-kubernetes-validations:
                - message: "with external, the operator runs no etcd: remove the other fields of etcd"
                  rule: "!has(self.external) || !(has(self.affinity) || has(self.env) || has(self.extraArgs) || has(self.extraVolumeMounts) || has(self.extraVolumes) || has(self.image) || has(self.nodeSelector) || has(self.podAnnotations) || has(self.podLabels) || has(self.priorityClassName) || has(self.recovery) || has(self.registry) || has(self.replicas) || has(self.resources) || has(self.sidecarContainers) || has(self.storage) || has(self.tag) || has(self.tolerations) || has(self.topologySpreadConstraints))"
              expose:
                description: How the Karmada API server is reached from outside the cluster.
                nullable: true
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations of the Service, such as those that configure a load balancer.
                    maxProperties: 64
                    type: object
                  externalAddress:
                    description: |-
                      The `host` or `host:port` at which clients outside the cluster reach the API server. The operator adds it to the
                      certificate, and to the key `external` of the admin kubeconfig Secret. The default port is the node port for a
                      `NodePort` Service, and otherwise 5443.
                    maxLength: 260
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: must be host or host:port without https://; write an IPv6 address in brackets
                      rule: >-
                        self.matches(r'^(([A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?([.][A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?)*|\[[0-9A-Fa-f:.]+\])(:[1-9][0-9]{0,4})?)$')
                  extraSANs:
                    description: More DNS names and IP addresses for the API server's certificate.
                    items:
                      maxLength: 253
                      type: string
                      x-kubernetes-validations:
                      - message: must be a DNS name or an IP address, without a scheme or brackets
                        rule: >-
                          self.matches(r'^(([*][.])?[A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?([.][A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?)*|[0-9A-Fa-f:.]+)$')
                    maxItems: 64
                    type: array
                  loadBalancerClass:
                    description: >-
                      The implementation of the load balancer, as on a Service. It cannot change
                      while the type is `LoadBalancer`.
                    maxLength: 317
                    minLength: 1
                    nullable: true
                    type: string
                  loadBalancerSourceRanges:
                    description: "The CIDRs from which the load balancer accepts clients, as on a Service. Default: all addresses."
                    items:
                      type: string
                    maxItems: 256
                    type: array
                  nodePort:
                    description: "A fixed node port. Default: the cluster picks a port."
                    format: int32
                    maximum: 65535.0
                    minimum: 1.0
                    nullable: true
                    type: integer
                  serviceType:
                    description: |-
                      Type of the API server's Service. Default: `ClusterIP`. When a load balancer gets its address, the operator adds
                      the address to the certificate and to the admin kubeconfig.
                    enum:
                    - ClusterIP
                    - NodePort
                    - LoadBalancer
                    - null
                    nullable: true
                    type: string
                type: object
                x-kubernetes-validations:
                - message: nodePort needs serviceType NodePort or LoadBalancer
                  rule: "!has(self.nodePort) || (has(self.serviceType) && self.serviceType != 'ClusterIP')"
                - message: loadBalancerClass and loadBalancerSourceRanges need serviceType LoadBalancer
                  rule: "!(has(self.loadBalancerClass) || has(self.loadBalancerSourceRanges)) || (has(self.serviceType) && self.serviceType == 'LoadBalancer')"
              failover:
                description: Whether workloads move away from a member cluster that has failed.
                nullable: true
                properties:
                  after:
                    description: |-
                      How long a member's API server must be down before its workloads move, from `10s` to `24h`. Default: `2m`. A
                      pull member whose agent is silent gets five more minutes.
                    maxLength: 32
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration in hours, minutes and seconds, such as 90s or 10m
                      rule: self.matches(r'^(([0-9]{1,5}[hms]){1,3})$')
                  enabled:
                    description: "Sets the feature gate, the flags and the ClusterTaintPolicy that cluster failover needs. Default: false."
                    nullable: true
                    type: boolean
                type: object
              imagePullPolicy:
                description: "Pull policy of every container. Default: `IfNotPresent`."
                enum:
                - Always
                - IfNotPresent
                - Never
                - null
                nullable: true
                type: string
              imagePullSecrets:
                description: >-
                  Pull Secrets for every pod, in this order. A missing Secret is only a warning,
                  unless an image pull fails.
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
              kubernetes:
                description: Images of kube-apiserver and kube-controller-manager.
                nullable: true
                properties:
                  registry:
                    description: Registry of these images, as `host[:port][/path]`. Overrides `spec.registry`.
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
                  tag:
                    description: >-
                      Image tag. The default depends on the Karmada minor version, not on the
                      operator's version.
                    maxLength: 128
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: "must be an image tag: letters, digits, '_', '.' and '-', not beginning with '.' or '-'"
                      rule: self.matches(r'^([A-Za-z0-9_][A-Za-z0-9_.-]{0,127})$')
                type: object
              networkPolicy:
                description: Which pods and addresses may reach the components.
                nullable: true
                properties:
                  apiServerFrom:
                    description: |-
                      Who else may reach the API server, as in the `from` of a NetworkPolicy. List your users, your GitOps tool and
                      the agents of pull members. Default: nobody.
                    items:
                      properties:
                        ipBlock:
                          properties:
                            cidr:
                              type: string
                            except:
                              items:
                                type: string
                              type: array
                          required:
                          - cidr
                          type: object
                        namespaceSelector:
                          properties:
                            matchExpressions:
                              items:
                                properties:
                                  key:
                                    type: string
                                  operator:
                                    type: string
                                  values:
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
                              type: object
                          type: object
                        podSelector:
                          properties:
                            matchExpressions:
                              items:
                                properties:
                                  key:
                                    type: string
                                  operator:
                                    type: string
                                  values:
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
                              type: object
                          type: object
                      type: object
                    maxItems: 256
                    type: array
                  enabled:
                    description: "Creates NetworkPolicies that let each pod be reached only by the pods that need it. Default: false."
                    nullable: true
                    type: boolean
                  metricsFrom:
                    description: "Who may reach the components' metrics ports, in the same form. Default: nobody."
                    items:
                      properties:
                        ipBlock:
                          properties:
                            cidr:
                              type: string
                            except:
                              items:
                                type: string
                              type: array
                          required:
                          - cidr
                          type: object
                        namespaceSelector:
                          properties:
                            matchExpressions:
                              items:
                                properties:
                                  key:
                                    type: string
                                  operator:
                                    type: string
                                  values:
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
                              type: object
                          type: object
                        podSelector:
                          properties:
                            matchExpressions:
                              items:
                                properties:
                                  key:
                                    type: string
                                  operator:
                                    type: string
                                  values:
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
                              type: object
                          type: object
                      type: object
                    maxItems: 64
                    type: array
                type: object
              registry:
                description: |-
                  Registry to pull every image from, as `host[:port][/path]`, such as `registry.example.com:5000/platform`.
                  Default: each image's upstream registry.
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
                description: |-
                  Path of the Karmada images in `registry`. `Flat` (the default) means `REGISTRY/karmada-webhook`. `Upstream`
                  means `REGISTRY/karmada/karmada-webhook`.
                enum:
                - Flat
                - Upstream
                - null
                nullable: true
                type: string
              restoreFrom:
                description: >-
                  The backup that a new install starts from. A restore never replaces existing
                  data.
                nullable: true
                properties:
                  claimRef:
                    description: A PersistentVolumeClaim in this namespace, to use instead of `s3`.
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
                  etcdutlImage:
                    description: >-
                      An etcd image that contains `etcdutl`. Needed only if the install's etcd image
                      does not contain it.
                    maxLength: 512
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: >-
                        must be a full reference with a tag or a digest, such as
                        registry.example.com/karmada-webhook:v1.18.2
                      rule: >-
                        self.matches(r'^((([A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?([.][A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?)*|\[[0-9A-Fa-f:.]+\])(:[1-9][0-9]{0,4})?/)?[a-z0-9]+(([.]|__?|-+)[a-z0-9]+)*(/[a-z0-9]+(([.]|__?|-+)[a-z0-9]+)*)*(:[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}(@sha(256:[0-9a-f]{64}|512:[0-9a-f]{128}))?|@sha(256:[0-9a-f]{64}|512:[0-9a-f]{128})))$')
                  file:
                    description: >-
                      The backup's path in the bucket or on the volume, as in `status.file` of its
                      KarmadaBackup.
                    maxLength: 1024
                    type: string
                    x-kubernetes-validations:
                    - message: must be a path of letters, digits, '.', '_' and '-', with no slash at either end
                      rule: self.matches('^[A-Za-z0-9_-][A-Za-z0-9._-]*(/[A-Za-z0-9_-][A-Za-z0-9._-]*)*$')
                  image:
                    description: |-
                      The operator's image, which the backup and restore pods run. Default: `REGISTRY/karmada-install`, tagged with
                      the operator's version.
                    maxLength: 512
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: >-
                        must be a full reference with a tag or a digest, such as
                        registry.example.com/karmada-webhook:v1.18.2
                      rule: >-
                        self.matches(r'^((([A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?([.][A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?)*|\[[0-9A-Fa-f:.]+\])(:[1-9][0-9]{0,4})?/)?[a-z0-9]+(([.]|__?|-+)[a-z0-9]+)*(/[a-z0-9]+(([.]|__?|-+)[a-z0-9]+)*)*(:[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}(@sha(256:[0-9a-f]{64}|512:[0-9a-f]{128}))?|@sha(256:[0-9a-f]{64}|512:[0-9a-f]{128})))$')
                  keySecretRef:
                    description: |-
                      Secret with an age key in `key.txt`, as `age-keygen` writes it. Keep a copy elsewhere: a backup cannot be
                      decrypted without this key.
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
                  s3:
                    description: A bucket in S3, or in an S3-compatible store.
                    nullable: true
                    properties:
                      bucket:
                        description: Name of the bucket, which must exist.
                        maxLength: 255
                        type: string
                        x-kubernetes-validations:
                        - message: must be a bucket's name, without a path
                          rule: self.matches('^[A-Za-z0-9][A-Za-z0-9._-]*$')
                      checksums:
                        description: "Sends a SHA-256 checksum with each upload, as a bucket with Object Lock requires. Default: true."
                        nullable: true
                        type: boolean
                      endpoint:
                        description: URL of the store without the bucket, such as `https://s3.example.com`.
                        maxLength: 512
                        type: string
                        x-kubernetes-validations:
                        - message: >-
                            must be http:// or https:// and a host, without a path, a user name or a
                            password
                          rule: self.matches(r'^https?://[^\s/@?#]+/?$')
                      prefix:
                        description: Folder in the bucket that holds all backup files.
                        maxLength: 512
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: must be a path of letters, digits, '.', '_' and '-', with no slash at either end
                          rule: self.matches('^[A-Za-z0-9_-][A-Za-z0-9._-]*(/[A-Za-z0-9_-][A-Za-z0-9._-]*)*$')
                      region:
                        description: "Region of the bucket. Default: `us-east-1`."
                        maxLength: 64
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: must be a region's name, such as eu-west-1
                          rule: self.matches('^[A-Za-z0-9_-]+$')
                      secretRef:
                        description: |-
                          Secret with `AWS_ACCESS_KEY_ID` and `AWS_SECRET_ACCESS_KEY`, and for temporary keys `AWS_SESSION_TOKEN`. Add
                          `ca.crt` if the store uses a private CA. With `webIdentity`, only `ca.crt` is read.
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
                      virtualHosted:
                        description: "Puts the bucket into the host's name, instead of the path. Default: false."
                        nullable: true
                        type: boolean
                      webIdentity:
                        description: >-
                          Logs in with a token of the ServiceAccount `karmada-backup`, which you create
                          in this namespace.
                        nullable: true
                        properties:
                          audience:
                            description: "The token's audience. Default: `sts.amazonaws.com`."
                            maxLength: 253
                            minLength: 1
                            nullable: true
                            type: string
                          roleARN:
                            description: The role to assume, such as `arn:aws:iam::111122223333:role/karmada-backup`.
                            maxLength: 2048
                            minLength: 1
                            type: string
                          stsEndpoint:
                            description: "URL of the token service. Default: `https://sts.<region>.amazonaws.com`."
                            maxLength: 512
                            nullable: true
                            type: string
                            x-kubernetes-validations:
                            - message: must be https:// and a host, without a user name, a password or a query
                              rule: self.matches(r'^https://[^\s/@?#]+(/[^\s?#]*)?$')
                        required:
                        - roleARN
                        type: object
                    required:
                    - bucket
                    - endpoint
                    type: object
                    x-kubernetes-validations:
                    - message: set secretRef or webIdentity
                      rule: has(self.secretRef) || has(self.webIdentity)
                required:
                - file
                - keySecretRef
                type: object
                x-kubernetes-validations:
                - message: set either s3 or claimRef
                  rule: has(self.s3) != has(self.claimRef)
              suspend:
                description: >-
                  Stops all changes and repairs. The operator still reports status, and deletion
                  still works.
                nullable: true
                type: boolean
              tag:
                description: >-
                  Tag of the Karmada images, such as `v1.18.2`. Kubernetes and etcd have tags of
                  their own.
                maxLength: 128
                type: string
                x-kubernetes-validations:
                - message: "must be an image tag: letters, digits, '_', '.' and '-', not beginning with '.' or '-'"
                  rule: self.matches(r'^([A-Za-z0-9_][A-Za-z0-9_.-]{0,127})$')
              version:
                description: |-
                  The Karmada release that `tag` contains, such as `v1.18.2`. Needed only if the tag does not begin with a
                  release.
                maxLength: 32
                nullable: true
                type: string
                x-kubernetes-validations:
                - message: must be a Karmada release, such as v1.18.2
                  rule: self.matches(r'^v?[0-9]{1,4}\.[0-9]{1,4}\.[0-9]{1,4}$')
            required:
            - tag
            type: object
            x-kubernetes-validations:
            - message: "tag does not begin with a Karmada release: set version to the release behind it, such as v1.18.2"
              rule: >-
                has(self.version) ||
                self.tag.matches('^v?[0-9]{1,4}[.][0-9]{1,4}[.][0-9]{1,4}([^0-9]|$)')
            - message: "this Karmada release is not supported: set tag, or version, to a v1.16, v1.17, v1.18 or v1.19 release"
              rule: "has(self.version) ? self.version.matches('^v?1[.](16|17|18|19)[.]') : !self.tag.matches('^v?[0-9]{1,4}[.][0-9]{1,4}[.][0-9]{1,4}([^0-9]|$)') || self.tag.matches('^v?1[.](16|17|18|19)[.]')"
            - message: "an external etcd is backed up and restored by whoever runs it: remove backup and restoreFrom"
              rule: "!has(self.etcd) || !has(self.etcd.external) || !(has(self.backup) || has(self.restoreFrom))"
            - message: "adoptFrom copies the old data into an etcd that the operator runs: remove restoreFrom and etcd.external"
              rule: "!has(self.adoptFrom) || !(has(self.restoreFrom) || (has(self.etcd) && has(self.etcd.external)))"
            - message: "adoptFrom keeps the old CA: remove certificates.caSecretRef, and set it when you remove adoptFrom"
              rule: "!has(self.adoptFrom) || !has(self.certificates) || !has(self.certificates.caSecretRef)"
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
              certificates:
                description: When the certificates expire.
                nullable: true
                properties:
                  caExpiry:
                    description: The earliest expiry time of any CA.
                    format: date-time
                    type: string
                  leafExpiry:
                    description: >-
                      The earliest expiry time of any leaf certificate. The operator renews the
                      certificate before then.
                    format: date-time
                    type: string
                required:
                - caExpiry
                - leafExpiry
                type: object
              components:
                description: The state of each component.
                items:
                  properties:
                    image:
                      description: The image in the component's pod template.
                      type: string
                    message:
                      description: What is wrong, if anything.
                      nullable: true
                      type: string
                    name:
                      description: Name of the component, as in the label `app.kubernetes.io/name`.
                      type: string
                    ready:
                      description: Whether every pod is up to date and ready.
                      type: boolean
                    readyReplicas:
                      description: Number of pods that are ready.
                      format: int32
                      type: integer
                    replicas:
                      description: Desired number of pods.
                      format: int32
                      type: integer
                  required:
                  - image
                  - name
                  - ready
                  - readyReplicas
                  - replicas
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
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
              lastBackup:
                description: The newest backup that was verified.
                nullable: true
                properties:
                  file:
                    description: Path of the backup file, for use in `restoreFrom.file`.
                    type: string
                  time:
                    description: When the backup began.
                    format: date-time
                    type: string
                required:
                - file
                - time
                type: object
              memberImages:
                description: The images of the components that run once per member cluster.
                nullable: true
                properties:
                  agent:
                    description: Image of karmada-agent, unless a member names another registry.
                    type: string
                  schedulerEstimator:
                    description: Image of karmada-scheduler-estimator.
                    type: string
                required:
                - agent
                - schedulerEstimator
                type: object
              observedGeneration:
                default: -1
                description: >-
                  The generation that this status describes. It is -1 until the operator has seen
                  the resource.
                format: int64
                nullable: true
                type: integer
              rolledOutSpec:
                description: >-
                  Digest of the last spec that was fully rolled out. It shows whether a suspended
                  install is behind its spec.
                nullable: true
                type: string
              version:
                description: The Karmada release that is running. It changes when a rollout has finished.
                nullable: true
                type: string
            type: object
        required:
        - spec
        title: KarmadaInstall
        type: object
        x-kubernetes-validations:
        - message: >-
            metadata.name must begin with a letter and have at most 34 lower-case letters,
            digits and dashes, because Service names are made from it
          rule: self.metadata.name.matches('^[a-z]([a-z0-9-]{0,32}[a-z0-9])?$')
    served: true
    storage: true
    subresources:
      status: {}
