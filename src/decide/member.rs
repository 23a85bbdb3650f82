//! Whether a cluster may join, when Karmada's pods must be restarted for it, and when it can leave safely.

use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use kube::core::ObjectMeta;

use crate::api::{Reason, SyncMode};
use crate::desired::MemberNames;
use crate::karmada::{KarmadaCluster, Work};
use crate::kubeconfig::Endpoint;
use crate::object::{Id, annotation, label};
use crate::observed::{Child, Children, Detail, one_line};
use crate::ownership::is_applied;
use crate::pki::files;
use crate::progress::{DONE, Error, NotReady, Outcome, Progress, done, waiting};
use crate::release::Component::{ControllerManager, MetricsAdapter, Search};

/// The Secret of a Cluster gets this annotation when the member's token or address changes. The annotation is removed
/// after Karmada's pods have been replaced.
pub const OUTDATED_ANNOTATION: &str = "karmada-install.io/clients-outdated";
/// The reason in the Ready condition of a Cluster that leaves.
pub const UNJOINING: &str = "Unjoining";

const MIN_RESTART_INTERVAL: SignedDuration = SignedDuration::from_mins(2);
/// After this time, an unjoin continues even if it cannot clean up the member.
const UNJOIN_TIMEOUT: SignedDuration = SignedDuration::from_secs(30);
/// An agent without access stops after it has failed to renew its Lease for ten seconds.
const AGENT_STOP_TIME: SignedDuration = SignedDuration::from_secs(15);

/// What Karmada has under the name of the member's Cluster.
pub enum Registration<'a> {
    /// No Cluster has the name. `joined_as` is another Cluster that has the member's ID.
    Free { joined_as: Option<&'a str> },
    /// `rival` is another KarmadaMember that exists and manages the Cluster.
    Taken { cluster: &'a KarmadaCluster, rival: Option<&'a str> },
}

/// `reported` comes from the cluster itself, so only a member with a kubeconfig has it.
pub fn cluster_id(in_spec: Option<String>, reported: Option<String>) -> Result<String, Error> {
    if let Some((_, other)) = in_spec.as_ref().zip(reported.as_ref()).filter(|(one, other)| one != other) {
        let message =
            format!("the kubeconfig points to the cluster with the ID {other:.64}; correct it or spec.clusterID");
        return Err(Error::stalled(Reason::ClusterChanged, message));
    }
    let remedy = "a member without a kubeconfig needs spec.clusterID; set it to what this prints in the cluster: \
                  kubectl get namespace kube-system -o jsonpath={.metadata.uid}";
    in_spec.or(reported).ok_or_else(|| Error::stalled(Reason::ClusterIDMissing, remedy))
}

/// A mistyped ID can be corrected for as long as no agent has reported on the member's Cluster.
pub fn may_change_id(names: &MemberNames, cluster: &KarmadaCluster, id: &str) -> bool {
    let has_report = cluster.status.as_ref().is_some_and(|status| status.kubernetes_version.is_some());
    cluster.is_managed_by(names)
        && cluster.spec.id != id
        && cluster.metadata.deletion_timestamp.is_none()
        && !has_report
}

/// Fails if the Cluster name is taken, or if the cluster with this ID is already joined under another name.
pub fn may_join(names: &MemberNames, mode: SyncMode, id: &str, registration: Registration) -> Outcome {
    let (name, stalled) = (&names.cluster, |reason, message| Err(Error::Stalled(reason, message)));
    let cluster = match registration {
        Registration::Free { joined_as: None } => return DONE,
        Registration::Free { joined_as: Some(other) } => {
            let remedy = format!("unjoin that Cluster, or adopt it with clusterName: {other}");
            return stalled(Reason::AlreadyJoined, format!("this cluster is already joined as {other}; {remedy}"));
        }
        Registration::Taken { rival: Some(other), .. } => {
            let message = format!("Cluster {name} belongs to KarmadaMember {other}; delete one of the two members");
            return stalled(Reason::NameTaken, message);
        }
        Registration::Taken { cluster, rival: None } => cluster,
    };
    match &cluster.spec.sync_mode {
        _ if cluster.metadata.deletion_timestamp.is_some() => {
            waiting(Reason::RollingOut, format!("Cluster {name} is being deleted; it will be joined again afterwards"))
        }
        _ if cluster.spec.id != id && cluster.is_managed_by(names) => stalled(
            Reason::ClusterChanged,
            format!(
                "the kubeconfig points to a different cluster than the one joined as {name}, or spec.clusterID does; \
                 correct it, or delete and recreate this member"
            ),
        ),
        _ if cluster.spec.id != id => stalled(
            Reason::NameTaken,
            format!("Karmada has another cluster named {name}; unjoin it, or choose another clusterName"),
        ),
        other if *other != mode.to_string() => stalled(
            Reason::NameTaken,
            format!(
                "Cluster {name} is joined in {other} mode; create this member with that syncMode, or unjoin the \
                 Cluster first"
            ),
        ),
        _ => DONE,
    }
}

/// Whether the live Cluster has everything that `wanted` sets. Users may add labels, a proxy and other fields.
pub fn is_current(live: &KarmadaCluster, wanted: &KarmadaCluster) -> bool {
    let mut spec = wanted.spec.clone();
    let theirs = live.spec.clone();
    spec.proxy_url = spec.proxy_url.or(theirs.proxy_url);
    spec.secret_ref = spec.secret_ref.or(theirs.secret_ref);
    spec.impersonator_secret_ref = spec.impersonator_secret_ref.or(theirs.impersonator_secret_ref);
    spec.provider = spec.provider.or(theirs.provider);
    spec.region = spec.region.or(theirs.region);
    spec.zones = spec.zones.or(theirs.zones);
    spec.taints = spec.taints.or(theirs.taints);
    spec.insecure_skip_tls_verification |= live.spec.insecure_skip_tls_verification;
    let (ObjectMeta { labels, annotations, .. }, live_metadata) = (&wanted.metadata, &live.metadata);
    spec == live.spec
        && labels.iter().flatten().all(|(key, value)| label(live_metadata, key) == Some(value))
        && annotations.iter().flatten().all(|(key, value)| annotation(live_metadata, key) == Some(value))
}

/// The outcome is done once Karmada reports the Cluster as Ready.
pub fn readiness(cluster: Option<&KarmadaCluster>) -> Outcome {
    match cluster.and_then(KarmadaCluster::ready) {
        Some(ready) if ready.is_true() => DONE,
        Some(ready) => {
            let message = one_line(ready.message.as_deref().unwrap_or_default());
            waiting(Reason::ClusterNotReady, format!("Karmada reports: {message}"))
        }
        None => waiting(Reason::Joining, "waiting for Karmada to report on the cluster"),
    }
}

/// The outcome is done once a Deployment is rolled out. `children` are the Deployment and its pods.
pub fn rollout<'a>(what: &str, children: impl IntoIterator<Item = &'a Child>, now: Timestamp) -> Outcome {
    let children = Vec::from_iter(children);
    if children.iter().any(|child| matches!(&child.detail, Detail::Workload(rollout) if rollout.complete)) {
        return DONE;
    }
    match children.iter().filter_map(|child| child.problem.as_ref()).find(|problem| problem.is_reportable(now)) {
        Some(problem) => problem.not_ready(what, now).into_outcome(),
        None => waiting(Reason::RollingOut, format!("waiting for {what}")),
    }
}

/// Whether the token, CA or address of a push member has changed. Karmada's watches keep using the values that they
/// started with, and never recover after such a change. `stored` is the Cluster's Secret.
pub fn clients_are_outdated(cluster: &KarmadaCluster, stored: &Secret, endpoint: &Endpoint, token: &str) -> bool {
    let data = files(Some(stored));
    // karmadactl reads the CA from another source, so a different CA in its Secret is not a change.
    let has_new_ca = is_applied(&stored.metadata) && data.get("caBundle") != Some(&endpoint.ca);
    annotation(&stored.metadata, OUTDATED_ANNOTATION).is_some()
        || data.get("token").map(String::as_str) != Some(token)
        || has_new_ca
        || cluster.spec.api_endpoint.trim_end_matches('/') != endpoint.server
}

/// Returns the Karmada pods that watch members. None is restarted while one of them is new, so that a member cannot
/// restart the control plane all the time.
pub fn clients_to_restart(install: &Children, now: Timestamp) -> Vec<&Id> {
    let clients = || {
        install
            .pods()
            .filter(|(_, child, _)| matches!(child.component, Some(ControllerManager | Search | MetricsAdapter)))
    };
    let any_is_new = clients().any(|(.., pod)| now.duration_since(pod.created) < MIN_RESTART_INTERVAL);
    clients().filter(|_| !any_is_new).map(|(id, ..)| id).collect()
}

/// Returns the cleanup's outcome while it is worth a retry. After that, the unjoin continues with the cause.
pub fn retry_or_give_up(
    cleanup: Outcome,
    was_joined: bool,
    failing_since: &mut Option<Timestamp>,
    now: Timestamp,
) -> Outcome<Option<String>> {
    *failing_since = (cleanup != DONE).then(|| failing_since.unwrap_or(now));
    let is_overdue = failing_since.is_some_and(|since| now.duration_since(since) >= UNJOIN_TIMEOUT);
    // Give up at once only on a cluster that was never reached. One failed request does not prove that.
    let gives_up = |failure: &NotReady| is_overdue || (!was_joined && failure.reason != Reason::RequestFailed);
    Ok(Progress::Done(match NotReady::of(&cleanup).filter(gives_up) {
        Some(failure) => Some(failure.message),
        None if is_overdue && matches!(cleanup, Err(Error::Conflict(_))) => {
            Some("it refuses every write as a conflict".into())
        }
        None => {
            done!(cleanup);
            None
        }
    }))
}

/// Whether Karmada can no longer delete workloads in the cluster. It deletes nothing in a cluster that is not ready.
pub fn is_cut_off(cluster: &KarmadaCluster, mode: SyncMode, now: Timestamp) -> bool {
    let leaving = cluster.ready().filter(|ready| ready.reason.as_deref() == Some(UNJOINING));
    let since = leaving.and_then(|leaving| leaving.last_transition_time.as_ref()?.parse::<Timestamp>().ok());
    let is_cut_off = match mode {
        SyncMode::Push => !cluster.is_ready(),
        // Only Karmada's heartbeat monitor sets Unknown, and only after the agent has been silent for long.
        SyncMode::Pull => {
            since.is_some_and(|since| now.duration_since(since) >= AGENT_STOP_TIME)
                || cluster.ready().is_some_and(|ready| ready.status == "Unknown")
        }
    };
    is_cut_off || (cluster.metadata.deletion_timestamp.is_some() && !cluster.is_ready())
}

/// Karmada retries forever to remove its labels from a preserved object, even if the object is deleted or unreachable.
pub fn is_stuck(work: &Work, cluster: &KarmadaCluster, now: Timestamp) -> bool {
    work.metadata.deletion_timestamp.as_ref().is_some_and(|since| {
        let is_preserved = work.spec.preserve_resources_on_deletion == Some(true);
        !cluster.is_ready() || (is_preserved && now.duration_since(since.0) >= UNJOIN_TIMEOUT)
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::api::MEMBER_LABEL;
    use crate::api::SyncMode::{Pull, Push};
    use crate::observed::tests::at;
    use crate::progress::reason_of;

    fn cluster(member: Option<&str>, id: &str, ready: Value) -> KarmadaCluster {
        let metadata = json!({"name": "edge", "annotations": member.map(|member| json!({MEMBER_LABEL: member}))});
        let status = json!({"conditions": Vec::from_iter(ready.as_object())});
        serde_json::from_value(json!({"metadata": metadata, "spec": {"id": id, "syncMode": "Push"}, "status": status}))
            .unwrap()
    }

    #[test]
    fn a_cluster_joins_once_and_a_name_belongs_to_one_cluster() {
        let names = MemberNames { member: "edge".into(), cluster: "edge".into(), ..MemberNames::default() };
        for (is_same_name, member, rival, id, mode, expected) in [
            (false, None, None, "other", Push, None),
            (false, None, None, "ours", Push, Some(Reason::AlreadyJoined)),
            (true, Some("edge"), None, "ours", Push, None),
            (true, None, None, "ours", Push, None),
            (true, Some("deleted"), None, "ours", Push, None),
            (true, Some("rival"), Some("rival"), "ours", Push, Some(Reason::NameTaken)),
            (true, Some("edge"), None, "other", Push, Some(Reason::ClusterChanged)),
            (true, None, None, "other", Push, Some(Reason::NameTaken)),
            (true, None, None, "ours", Pull, Some(Reason::NameTaken)),
        ] {
            let (cluster, joined_as) = (&cluster(member, id, Value::Null), (id == "ours").then_some("another"));
            let found =
                if is_same_name { Registration::Taken { cluster, rival } } else { Registration::Free { joined_as } };
            assert_eq!(reason_of(&may_join(&names, mode, "ours", found)), expected, "{is_same_name} {member:?} {id}");
        }
    }

    #[test]
    fn a_cluster_is_current_if_it_only_has_more_than_is_wanted() {
        let parse = |labels: Value, spec: Value| -> KarmadaCluster {
            serde_json::from_value(json!({"metadata": {"labels": labels}, "spec": spec})).unwrap()
        };
        let (plain, more) =
            (json!({"id": "a"}), json!({"id": "a", "proxyURL": "b", "insecureSkipTLSVerification": true}));
        for (live, wanted, expected) in [
            (parse(json!({"a": "1", "b": "2"}), more.clone()), parse(json!({"a": "1"}), plain.clone()), true),
            (parse(json!({"a": "2"}), plain.clone()), parse(json!({"a": "1"}), plain.clone()), false),
            (parse(json!({}), plain.clone()), parse(json!({}), more), false),
            (parse(json!({}), json!({"id": "b"})), parse(json!({}), plain), false),
        ] {
            assert_eq!(is_current(&live, &wanted), expected, "{}", json!([live.spec, wanted.spec]));
        }
    }

    #[test]
    fn a_pull_member_is_cut_off_only_once_its_agent_must_have_stopped() {
        for (mode, status, reason, now, expected) in [
            (Push, "True", "ClusterReady", 99, false),
            (Push, "False", "ClusterNotReachable", 0, true),
            (Pull, "False", "ClusterNotReachable", 99, false),
            (Pull, "False", UNJOINING, 14, false),
            (Pull, "False", UNJOINING, 15, true),
            (Pull, "Unknown", "ClusterStatusUnknown", 0, true),
        ] {
            let ready = json!({"type": "Ready", "status": status, "reason": reason, "lastTransitionTime": at(0)});
            assert_eq!(is_cut_off(&cluster(None, "", ready), mode, at(now)), expected, "{status} {reason} {now}");
        }
    }

    #[test]
    fn an_unjoin_gives_up_on_a_joined_cluster_only_after_a_while() {
        let failed = |reason| Err(Error::retry(reason, "cause"));
        for (cleanup, was_joined, seconds, gives_up) in [
            (failed(Reason::Unreachable), true, 29, false),
            (failed(Reason::Unreachable), true, 30, true),
            (failed(Reason::Unreachable), false, 0, true),
            (failed(Reason::RequestFailed), false, 0, false),
            (Err(Error::Conflict("cause".into())), false, 29, false),
            (Err(Error::Conflict("cause".into())), true, 30, true),
        ] {
            let outcome = retry_or_give_up(cleanup.clone(), was_joined, &mut Some(at(0)), at(seconds));
            assert_eq!(
                (matches!(outcome, Ok(Progress::Done(Some(_)))), outcome.is_err()),
                (gives_up, !gives_up),
                "{cleanup:?}"
            );
        }
    }

    #[test]
    fn the_cluster_id_comes_from_the_spec_or_the_cluster_and_they_must_agree() {
        for (in_spec, reported, expected) in [
            (Some("a"), None, Ok("a")),
            (None, Some("a"), Ok("a")),
            (Some("a"), Some("a"), Ok("a")),
            (Some("a"), Some("b"), Err(Some(Reason::ClusterChanged))),
            (None, None, Err(Some(Reason::ClusterIDMissing))),
        ] {
            let id = cluster_id(in_spec.map(Into::into), reported.map(Into::into));
            assert_eq!(id.as_deref().map_err(|error| reason_of::<()>(&Err(error.clone()))), expected);
        }
    }
}
