//! karmada-agent: what runs in a pull member, and what it may do inside Karmada.

use serde_json::json;

use super::{Credential, namespace, system};
use crate::api::{MANAGED_BY_LABEL, NAME_LABEL, PRODUCT};
use crate::desired::{CLUSTER_NAMESPACE, DesiredMember, Invalid, MemberNames, SYSTEM_NAMESPACE, Workload};
use crate::kubeconfig::Endpoint;
use crate::object::{Digest, Id, Kind, Object, text_map, without_nulls};
use crate::pki::SecretData;
use crate::release::Component::Agent;
use crate::render::pod::{Pod, RunAs};
use crate::render::rbac::{self, READ, only, rule};
use crate::render::{flags, host, workload};

pub fn deployment() -> Id {
    Kind::Deployment.within(SYSTEM_NAMESPACE, Agent.name())
}

pub fn identity() -> Id {
    Kind::Secret.within(SYSTEM_NAMESPACE, "karmada-agent-identity")
}

pub fn in_member(
    member: &DesiredMember,
    agent: &Workload,
    endpoint: &Endpoint,
    files: &SecretData,
    pull_secrets: &[Credential],
    run_as: RunAs,
) -> Result<Vec<Object>, Invalid> {
    let account = Kind::ServiceAccount.within(SYSTEM_NAMESPACE, "karmada-agent-sa");
    let copies = member.pull_secret_copies();
    let pod = Pod {
        component: Agent,
        workload: agent,
        labels: text_map([("app", Agent.name()), (NAME_LABEL, Agent.name()), (MANAGED_BY_LABEL, PRODUCT)]),
        arguments: flags::agent(member.install, &member.names, &endpoint.server, endpoint.proxy.as_deref())?,
        identity_secret: identity().name,
        etcd_secret: None,
        pull_secrets: &copies,
        pull_policy: member.install.pull_policy,
        run_as,
        credentials: Some(Digest::of(files)),
    };
    let mut template = pod.template();
    template["spec"]["serviceAccountName"] = json!(account.name);
    template["spec"]["automountServiceAccountToken"] = json!(true);
    // A selector cannot change, and this is the one that `karmadactl register` gives.
    let spec = without_nulls(workload::deployment(agent.replicas, json!({"app": Agent.name()}), template));

    let role = Kind::ClusterRole.named(Agent.name());
    let mut objects = Vec::from(rbac::grant(role, system(), rbac::everything(), rbac::account(&account)));
    objects.extend([
        namespace(SYSTEM_NAMESPACE),
        Object::new(account, system(), json!({})),
        Object::new(identity(), system(), host::data(files)),
        Object::new(deployment(), system(), json!({"spec": spec})),
    ]);
    objects.extend(pull_secrets.iter().map(|secret| secret.copy_into(SYSTEM_NAMESPACE)));
    Ok(objects)
}

/// Its own Works, status and leases, and nothing of any other cluster's but the Cluster objects.
pub fn rights(names: &MemberNames, cluster_id: &str) -> Vec<Object> {
    const CLUSTERS: &str = "cluster.karmada.io";
    let leases = |verbs| rule("coordination.k8s.io", &["leases"], verbs);
    let everywhere = vec![
        rule(CLUSTERS, &["clusters"], READ),
        only(&names.cluster, rule(CLUSTERS, &["clusters/status"], &["update", "patch"])),
        rule(
            "config.karmada.io",
            &["resourceinterpretercustomizations", "resourceinterpreterwebhookconfigurations"],
            READ,
        ),
        only(CLUSTER_NAMESPACE, rule("", &["namespaces"], &["get"])),
        // To find interpreter webhooks.
        rule("", &["services"], &["list", "watch"]),
        rule("", &["events"], &["create", "update", "patch"]),
    ];
    let heartbeat = vec![leases(&["create"]), only(&names.cluster, leases(&["get", "update"]))];
    let works = vec![
        rule("work.karmada.io", &["works"], &["get", "list", "watch", "create", "update", "patch", "delete"]),
        rule("work.karmada.io", &["works/status"], &["update", "patch"]),
        leases(&["get", "create", "update"]),
    ];
    let name = |suffix| format!("system:karmada:{}:agent{suffix}", names.cluster);
    let roles = [
        (Kind::ClusterRole.named(name("")), everywhere),
        (Kind::Role.within(CLUSTER_NAMESPACE, name("-secret")), heartbeat),
        (Kind::Role.within(&names.execution_space(), name("-work")), works),
    ];
    let user = rbac::user(&names.agent_user(cluster_id));
    roles.into_iter().flat_map(|(role, rules)| rbac::grant(role, system(), rules, user.clone())).collect()
}
