//! Builds karmada-agent's objects in a pull member, and its roles in Karmada's API server.

use std::collections::BTreeSet;

use super::{Credential, namespace, service_account, system_metadata};
use crate::api::{MANAGED_BY_LABEL, NAME_LABEL, PRODUCT};
use crate::desired::{CLUSTER_NAMESPACE, DesiredMember, Invalid, MemberNames, RunAs, SYSTEM_NAMESPACE, Workload};
use crate::kubeconfig::Endpoint;
use crate::object::{Digest, Id, Kind, Object, text_map};
use crate::pki::SecretData;
use crate::release::Component::Agent;
use crate::render::common::secret;
use crate::render::pod::{ComponentPod, EtcdOptions};
use crate::render::rbac::{self, READ, only, rule};
use crate::render::{flags, workload};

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
    let pod = ComponentPod {
        component: Agent,
        workload: agent,
        labels: text_map([("app", Agent.name()), (NAME_LABEL, Agent.name()), (MANAGED_BY_LABEL, PRODUCT)]),
        arguments: flags::agent(member.install, &member.names, &endpoint.server, endpoint.proxy.as_deref())?,
        identity_secret: identity().name,
        service_account: Some(account.name.clone()),
        etcd: EtcdOptions::default(),
        pull_secrets: &copies,
        pull_policy: member.install.pull_policy,
        run_as,
        credentials: Some(Digest::of(files)),
    };
    // A selector is immutable, so this one must match the one that `karmadactl register` sets.
    let selector = text_map([("app", Agent.name())]);

    let role = Kind::ClusterRole.named(Agent.name());
    let mut objects =
        Vec::from(rbac::grant(role, system_metadata(), rbac::everything(), rbac::service_account(&account)));
    objects.extend([
        namespace(SYSTEM_NAMESPACE),
        service_account(account),
        secret(identity(), system_metadata(), files),
        workload::deployment(deployment(), system_metadata(), &pod, &selector),
    ]);
    objects.extend(pull_secrets.iter().map(|secret| secret.copy_into(SYSTEM_NAMESPACE)));
    Ok(objects)
}

/// Inside Karmada: the ClusterRoleBinding of the agent's user.
pub fn binding(names: &MemberNames) -> Id {
    Kind::ClusterRoleBinding.named(format!("system:karmada:{}:agent", names.cluster))
}

/// The agent may write its own Works, Cluster status and Leases. It may read other members' Clusters, but not their
/// Works or Secrets.
pub fn rights(names: &MemberNames, users: &BTreeSet<String>) -> Vec<Object> {
    const CLUSTERS: &str = "cluster.karmada.io";
    let leases = |verbs| rule("coordination.k8s.io", &["leases"], verbs);
    let cluster_wide = vec![
        rule(CLUSTERS, &["clusters"], READ),
        only(&names.cluster, rule(CLUSTERS, &["clusters/status"], &["update", "patch"])),
        rule(
            "config.karmada.io",
            &["resourceinterpretercustomizations", "resourceinterpreterwebhookconfigurations"],
            READ,
        ),
        only(CLUSTER_NAMESPACE, rule("", &["namespaces"], &["get"])),
        // The agent finds interpreter webhooks through Services.
        rule("", &["services"], &["list", "watch"]),
        rule("", &["events"], &["create", "update", "patch"]),
    ];
    let heartbeat = vec![leases(&["create"]), only(&names.cluster, leases(&["get", "update"]))];
    let works = vec![
        rule("work.karmada.io", &["works"], &["get", "list", "watch", "create", "update", "patch", "delete"]),
        rule("work.karmada.io", &["works/status"], &["update", "patch"]),
        leases(&["get", "create", "update"]),
    ];
    let name = |suffix| format!("{}{suffix}", binding(names).name);
    let roles = [
        (Kind::ClusterRole.named(name("")), cluster_wide),
        (Kind::Role.within(CLUSTER_NAMESPACE, name("-secret")), heartbeat),
        (Kind::Role.within(&names.execution_space(), name("-work")), works),
    ];
    let users = Vec::from_iter(users.iter().map(|name| rbac::user(name)));
    roles
        .into_iter()
        .flat_map(|(role, rules)| rbac::grant_to_all(role, system_metadata(), rules, users.clone()))
        .collect()
}
