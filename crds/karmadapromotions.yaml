apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: karmadapromotions.karmada-install.io
spec:
  conversion:
    strategy: None
  group: karmada-install.io
  names:
    categories:
    - karmada-install
    kind: KarmadaPromotion
    listKind: KarmadaPromotionList
    plural: karmadapromotions
    shortNames:
    - kmp
    singular: karmadapromotion
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.cluster
      name: Cluster
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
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
          A one-time handover of workloads in a member, and of their dependencies, to
          Karmada.
        properties:
          spec:
            description: What to promote, and from where.
            properties:
              cluster:
                description: Name of the Cluster in which the workloads run.
                maxLength: 253
                type: string
                x-kubernetes-validations:
                - message: >-
                    must have at most 48 lower-case letters, digits and dashes, and not end in
                    impersonator
                  rule: >-
                    self.matches('^[a-z0-9]([a-z0-9-]{0,46}[a-z0-9])?$') &&
                    !self.matches('(^|-)impersonator$')
              demote:
                description: |-
                  `Run` undoes the promotion: it removes the templates and the policy from Karmada, and leaves the objects in the
                  members. `Preview` only lists what would be removed. Removing this field after a demotion promotes again.
                enum:
                - Preview
                - Run
                - null
                nullable: true
                type: string
              installRef:
                description: The KarmadaInstall to promote into. It cannot change.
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
                - message: "it cannot change: make another promotion for the other install"
                  rule: self == oldSelf
              namespaces:
                description: "Namespaces of the member to promote whole: the objects of every kind, except those that have an owner."
                items:
                  maxLength: 63
                  pattern: ^[a-z0-9]([a-z0-9-]*[a-z0-9])?$
                  type: string
                maxItems: 50
                minItems: 1
                type: array
              preview:
                description: >-
                  Only lists what would be promoted. A preview changes nothing in the member, and
                  leaves nothing in Karmada.
                nullable: true
                type: boolean
              resources:
                description: >-
                  The objects to promote. The operator finds their dependencies and promotes
                  those too.
                items:
                  properties:
                    apiVersion:
                      description: API version of the objects, such as `apps/v1`.
                      maxLength: 317
                      type: string
                      x-kubernetes-validations:
                      - message: must be a version with its group, such as apps/v1, or v1 alone
                        rule: self.matches('^([a-z0-9][a-z0-9.-]*/)?v[0-9][a-z0-9]*$')
                    kind:
                      description: Kind of the objects, such as `Deployment`.
                      maxLength: 63
                      type: string
                      x-kubernetes-validations:
                      - message: must be a kind as in a manifest, such as Deployment
                        rule: self.matches('^[A-Z][A-Za-z0-9]*$')
                    name:
                      description: Selects one object by name.
                      maxLength: 253
                      minLength: 1
                      nullable: true
                      type: string
                    namespace:
                      description: Namespace of the objects in the member. Leave it out for a cluster-scoped kind.
                      maxLength: 253
                      nullable: true
                      type: string
                      x-kubernetes-validations:
                      - message: "must be an object's name: lower-case letters, digits, '-' and '.'"
                        rule: >-
                          self.matches(r'^([a-z0-9]([a-z0-9-]*[a-z0-9])?([.][a-z0-9]([a-z0-9-]*[a-z0-9])?)*)$')
                    selector:
                      description: Selects all objects with these labels.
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
                  - apiVersion
                  - kind
                  type: object
                  x-kubernetes-validations:
                  - message: "set either name or selector; `selector: {}` takes all"
                    rule: has(self.name) != has(self.selector)
                maxItems: 200
                minItems: 1
                type: array
            required:
            - cluster
            - installRef
            type: object
            x-kubernetes-validations:
            - message: set resources or namespaces, or both
              rule: has(self.resources) || has(self.namespaces)
            - message: "preview is for a promotion: remove it, and set demote to Preview to preview a demotion"
              rule: "!(has(self.demote) && has(self.preview) && self.preview)"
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
              counts:
                additionalProperties:
                  format: int32
                  type: integer
                description: Number of objects with each outcome.
                type: object
              demotion:
                description: The result of `spec.demote`.
                nullable: true
                properties:
                  counts:
                    additionalProperties:
                      format: int32
                      type: integer
                    description: Number of objects with each outcome.
                    type: object
                  objects:
                    description: |-
                      The objects inside Karmada. If there are more than 500, those that need attention are listed in preference to
                      the others.
                    items:
                      properties:
                        kind:
                          description: Kind of the object.
                          type: string
                        message:
                          description: Why the object is kept, or why it blocks the demotion.
                          nullable: true
                          type: string
                        name:
                          description: Name of the object.
                          type: string
                        namespace:
                          description: Namespace of the object, unless it is cluster-scoped.
                          nullable: true
                          type: string
                        outcome:
                          description: What happens to the object inside Karmada.
                          enum:
                          - Blocked
                          - Kept
                          - Planned
                          - Removed
                          type: string
                      required:
                      - kind
                      - name
                      - outcome
                      type: object
                    type: array
                type: object
              objects:
                description: |-
                  The objects. A dependency follows the object that needs it. If there are more than 500, those that need
                  attention are listed in preference to the others.
                items:
                  properties:
                    apiVersion:
                      description: API version of the object.
                      type: string
                    includedBy:
                      description: >-
                        The entry of `spec.resources` or `spec.namespaces` that selects the object, or
                        the first object that depends on it.
                      type: string
                    kind:
                      description: Kind of the object.
                      type: string
                    message:
                      description: The reason for the outcome, or the fields that differ.
                      nullable: true
                      type: string
                    name:
                      description: Name of the object.
                      type: string
                    namespace:
                      description: Namespace of the object, unless it is cluster-scoped.
                      nullable: true
                      type: string
                    outcome:
                      description: What happened to the object.
                      enum:
                      - Failed
                      - Conflict
                      - Absent
                      - Skipped
                      - Reused
                      - Planned
                      - Promoted
                      type: string
                  required:
                  - apiVersion
                  - includedBy
                  - kind
                  - name
                  - outcome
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
              phase:
                description: |-
                  `Previewed` after a preview. `TakingOver` once the templates and the policy are in Karmada. `Promoted` once
                  Karmada has applied them all in the member. Unset before any of these. `Demoting` and `Demoted` during and after a
                  demotion.
                enum:
                - Previewed
                - TakingOver
                - Promoted
                - Demoting
                - Demoted
                - null
                nullable: true
                type: string
              policy:
                description: |-
                  Name of the ClusterPropagationPolicy inside Karmada that places the objects. In a preview, the name it would
                  have.
                nullable: true
                type: string
            type: object
        required:
        - spec
        title: KarmadaPromotion
        type: object
        x-kubernetes-validations:
        - message: metadata.name must have at most 63 characters
          rule: size(self.metadata.name) <= 63
    served: true
    storage: true
    subresources:
      status: {}
