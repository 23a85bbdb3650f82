apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: karmadabackups.karmada-install.io
spec:
  conversion:
    strategy: None
  group: karmada-install.io
  names:
    categories:
    - karmada-install
    kind: KarmadaBackup
    listKind: KarmadaBackupList
    plural: karmadabackups
    shortNames:
    - kmb
    singular: karmadabackup
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.bytes
      name: Bytes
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
          One backup of an install. Deleting this resource does not delete the backup
          file.
        properties:
          spec:
            description: Which install to back up. The install's `spec.backup` sets the destination.
            properties:
              installRef:
                description: The KarmadaInstall to back up. It cannot change.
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
                - message: "it cannot change: make another backup for the other install"
                  rule: self == oldSelf
            required:
            - installRef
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
              bytes:
                description: Size of the file in bytes.
                format: int64
                nullable: true
                type: integer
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
              failure:
                description: Why the backup failed. A failed backup is not retried.
                nullable: true
                type: string
              file:
                description: >-
                  Path of the backup file, for use in `restoreFrom.file`. It is set once the file
                  has been read back and verified.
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
              version:
                description: The Karmada release that was running when the backup was taken.
                nullable: true
                type: string
            type: object
        required:
        - spec
        title: KarmadaBackup
        type: object
        x-kubernetes-validations:
        - message: metadata.name must have at most 63 characters
          rule: size(self.metadata.name) <= 63
    served: true
    storage: true
    subresources:
      status: {}
