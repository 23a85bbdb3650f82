//! The admission webhooks that karmada-webhook serves. They are the same in every supported release.

pub struct Hook {
    /// The part of the path after `/mutate-` or `/validate-`.
    pub subject: &'static str,
    /// The part of the webhook's name before `.karmada.io`.
    pub name: &'static str,
    pub group: &'static str,
    pub resource: &'static str,
    pub scope: &'static str,
    pub operations: &'static [&'static str],
    pub side_effects: &'static str,
    pub timeout_seconds: u8,
    /// Only objects that carry this label are sent to the hook.
    pub label: Option<&'static str>,
}

const fn namespaced(subject: &'static str, group: &'static str, resource: &'static str) -> Hook {
    Hook {
        subject,
        name: subject,
        group,
        resource,
        scope: "Namespaced",
        operations: &["CREATE", "UPDATE"],
        side_effects: "None",
        timeout_seconds: 3,
        label: None,
    }
}

const fn cluster(subject: &'static str, group: &'static str, resource: &'static str) -> Hook {
    Hook { scope: "Cluster", ..namespaced(subject, group, resource) }
}

/// Karmada refuses to delete an object that has this label set to `Always`.
pub const DELETION_PROTECTED: &str = "resourcetemplate.karmada.io/deletion-protected";

const POLICY: &str = "policy.karmada.io";
const WORK: &str = "work.karmada.io";
const AUTOSCALING: &str = "autoscaling.karmada.io";
const NETWORKING: &str = "networking.karmada.io";
const CONFIG: &str = "config.karmada.io";

const PROPAGATION: Hook = namespaced("propagationpolicy", POLICY, "propagationpolicies");
const CLUSTER_PROPAGATION: Hook = cluster("clusterpropagationpolicy", POLICY, "clusterpropagationpolicies");
const OVERRIDE: Hook = namespaced("overridepolicy", POLICY, "overridepolicies");
const BINDING: Hook = namespaced("resourcebinding", WORK, "resourcebindings");
const FEDERATED_HPA: Hook = namespaced("federatedhpa", AUTOSCALING, "federatedhpas");
const SERVICE: Hook = namespaced("multiclusterservice", NETWORKING, "multiclusterservices");

pub const MUTATING: [Hook; 8] = [
    PROPAGATION,
    CLUSTER_PROPAGATION,
    OVERRIDE,
    Hook { operations: &["CREATE"], ..BINDING },
    Hook { operations: &["CREATE"], ..cluster("clusterresourcebinding", WORK, "clusterresourcebindings") },
    namespaced("work", WORK, "works"),
    Hook { name: "autoscaling", ..FEDERATED_HPA },
    SERVICE,
];

pub const VALIDATING: [Hook; 14] = [
    PROPAGATION,
    CLUSTER_PROPAGATION,
    OVERRIDE,
    cluster("clusteroverridepolicy", POLICY, "clusteroverridepolicies"),
    namespaced("federatedresourcequota", POLICY, "federatedresourcequotas"),
    cluster("clustertaintpolicy", POLICY, "clustertaintpolicies"),
    Hook { side_effects: "NoneOnDryRun", ..BINDING },
    FEDERATED_HPA,
    namespaced("cronfederatedhpa", AUTOSCALING, "cronfederatedhpas"),
    namespaced("multiclusteringress", NETWORKING, "multiclusteringresses"),
    SERVICE,
    Hook {
        timeout_seconds: 10,
        ..cluster("resourceinterpretercustomization", CONFIG, "resourceinterpretercustomizations")
    },
    Hook {
        name: "config",
        ..cluster("resourceinterpreterwebhookconfiguration", CONFIG, "resourceinterpreterwebhookconfigurations")
    },
    Hook {
        scope: "*",
        operations: &["DELETE"],
        // Without the label, a webhook outage would block every deletion.
        label: Some(DELETION_PROTECTED),
        ..namespaced("resourcedeletionprotection", "*", "*")
    },
];
