//! Reduces a watched host object to the facts that decisions and status need.

use k8s_openapi::api::core::v1::{ContainerStatus, PodStatus};
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;
use kube::core::DynamicObject;
use serde::Deserialize;
use serde_json::Value;

use super::crash::{self, Crash, one_line};
use crate::api::{INSTANCE_LABEL, NAME_LABEL, Reason};
use crate::desired::claims::{OFFERED_ANNOTATION, OWNED_ANNOTATION};
use crate::desired::{ServiceAddresses, bytes};
use crate::object::Kind;
use crate::release::Component;
use crate::render::backup::RESTORE;
use crate::render::image_check::IMAGE_CHECK;
use crate::render::protection;

#[derive(Clone, Debug, Default)]
pub struct ObservedState {
    pub component: Option<Component>,
    /// For an object of an estimator: the install whose schedulers should call the estimator.
    pub estimator_of: Option<String>,
    /// The UID of the object's controller.
    pub owner: Option<String>,
    pub problem: Option<PodProblem>,
    pub detail: Detail,
}

#[derive(Clone, Debug, Default)]
pub enum Detail {
    Workload(Rollout),
    Pod(Pod),
    ImageCheck {
        created: Timestamp,
        passed: bool,
    },
    Service(ServiceAddresses),
    Claim(Claim),
    /// A pod of a restore.
    Restore,
    #[default]
    None,
}

#[derive(Clone, Debug, Default)]
pub struct Rollout {
    pub ready: i32,
    /// Fewer pods exist than are wanted.
    pub lacks_pods: bool,
    /// Every pod has the current template and is ready, and no old pod is left.
    pub complete: bool,
    /// For a StatefulSet: the revision that its pods should have.
    pub revision: Option<String>,
    /// For a StatefulSet: the image in its template.
    pub etcd_image: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Pod {
    pub created: Timestamp,
    pub running: bool,
    pub ready: bool,
    pub revision: Option<String>,
    /// Meaningful for etcd only.
    pub crash: Option<Crash>,
}

#[derive(Clone, Debug)]
pub struct Claim {
    pub uid: String,
    pub is_bound: bool,
    /// The PVC's volume no longer exists.
    pub is_lost: bool,
    pub bytes: u64,
    /// The PVC has every annotation that the operator sets on a PVC.
    pub is_annotated: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PodProblem {
    pub reason: Reason,
    pub message: String,
    pub since: Timestamp,
}

impl ObservedState {
    pub fn of(kind: &Kind, object: &DynamicObject) -> Self {
        let name = object.labels().get(NAME_LABEL);
        let component = Component::all().find(|component| name.is_some_and(|name| name == component.name()));
        let (detail, problem) = match kind {
            _ if object.metadata.deletion_timestamp.is_some() => (Detail::None, None),
            Kind::Deployment | Kind::StatefulSet => (Detail::Workload(rollout(object)), refused_pods(object)),
            Kind::Pod if name.is_some_and(|name| name == IMAGE_CHECK) => image_check(object),
            Kind::Pod if name.is_some_and(|name| name == RESTORE) => (Detail::Restore, None),
            Kind::Pod => pod(object),
            Kind::Service => (Detail::Service(addresses(&object.data)), None),
            Kind::Claim => (Detail::Claim(claim(object)), unbound(object)),
            _ => (Detail::None, None),
        };
        let is_estimator = *kind != Kind::Pod && name.is_some_and(|name| name == Component::Estimator.name());
        let estimator_of = object.labels().get(INSTANCE_LABEL).filter(|_| is_estimator).cloned();
        let owner = object.owner_references().iter().find(|owner| owner.controller == Some(true));
        Self { component, estimator_of, owner: owner.map(|owner| owner.uid.clone()), problem, detail }
    }
}

/// Whether a pod has the labels of `install`, but was started by neither the install nor one of its workloads. The
/// operator must not count such a pod, and must not delete it.
pub fn is_foreign_pod(pod: &DynamicObject, install: &str) -> bool {
    let label = |key| pod.labels().get(key).map_or("", String::as_str);
    let workload = format!("{install}-{}", label(NAME_LABEL));
    let controller = pod.owner_references().iter().find(|owner| owner.controller == Some(true));
    !controller.is_some_and(|owner| match owner.kind.as_str() {
        "StatefulSet" => owner.name == workload,
        "ReplicaSet" => owner.name == format!("{workload}-{}", label("pod-template-hash")),
        kind => kind == Kind::Install.name() && owner.name == install,
    })
}

fn rollout(workload: &DynamicObject) -> Rollout {
    let status = &workload.data["status"];
    let count = |field| i32::deserialize(&status[field]).unwrap_or(0);
    let wanted = i32::deserialize(&workload.data["spec"]["replicas"]).unwrap_or(1);
    let observed = status["observedGeneration"].as_i64() == workload.metadata.generation;
    let image = workload.data["spec"]["template"]["spec"]["containers"][0]["image"].as_str();
    Rollout {
        ready: count("readyReplicas"),
        lacks_pods: count("replicas") < wanted,
        complete: observed
            && ["replicas", "updatedReplicas", "readyReplicas"].into_iter().all(|field| count(field) == wanted),
        revision: status["updateRevision"].as_str().filter(|_| observed).map(str::to_owned),
        etcd_image: image.filter(|_| workload.data["spec"]["serviceName"].is_string()).map(one_line),
    }
}

/// Reports a quota or an admission policy that refuses the pods. No pod exists then, so only the Deployment shows it.
fn refused_pods(deployment: &DynamicObject) -> Option<PodProblem> {
    let conditions = deployment.data["status"]["conditions"].as_array()?;
    let failure =
        conditions.iter().find(|condition| condition["type"] == "ReplicaFailure" && condition["status"] == "True")?;
    Some(PodProblem {
        reason: Reason::PodBlocked,
        message: format!("cannot create a pod: {}", one_line(failure["message"].as_str()?)),
        since: failure["lastTransitionTime"].as_str()?.parse().ok()?,
    })
}

fn claim(claim: &DynamicObject) -> Claim {
    let (phase, size) = (&claim.data["status"]["phase"], &claim.data["spec"]["resources"]["requests"]["storage"]);
    let annotations = claim.annotations();
    let is_marked = annotations.get(OWNED_ANNOTATION) == claim.metadata.uid.as_ref()
        || annotations.contains_key(OFFERED_ANNOTATION);
    Claim {
        is_annotated: is_marked && protection::missing(&claim.metadata).is_empty(),
        uid: claim.uid().unwrap_or_default(),
        is_bound: phase == "Bound",
        is_lost: phase == "Lost",
        bytes: bytes(size.as_str().unwrap_or_default()),
    }
}

fn unbound(claim: &DynamicObject) -> Option<PodProblem> {
    let class = match claim.data["spec"]["storageClassName"].as_str() {
        Some(class) => format!("StorageClass {class:?}"),
        None => "no StorageClass, and no default one".into(),
    };
    (claim.data["status"]["phase"] != "Bound").then(|| PodProblem {
        reason: Reason::VolumeUnbound,
        message: format!(
            "PersistentVolumeClaim {} is not bound ({class}); provide a volume, or change spec.etcd.storage",
            claim.name_any()
        ),
        since: created(claim),
    })
}

fn addresses(service: &Value) -> ServiceAddresses {
    let ingress = service["status"]["loadBalancer"]["ingress"].as_array().into_iter().flatten();
    ServiceAddresses {
        node_port: u16::deserialize(&service["spec"]["ports"][0]["nodePort"]).ok(),
        load_balancer: ingress
            .flat_map(|entry| [&entry["hostname"], &entry["ip"]])
            .filter_map(Value::as_str)
            .map(str::to_owned)
            .collect(),
    }
}

pub(super) fn pod(object: &DynamicObject) -> (Detail, Option<PodProblem>) {
    let status = PodStatus::deserialize(&object.data["status"]).unwrap_or_default();
    // An evicted pod is not deleted, and its status says nothing about its replacement.
    if matches!(status.phase.as_deref(), Some("Failed" | "Succeeded")) {
        return (Detail::None, None);
    }
    let containers = status.container_statuses.unwrap_or_default();
    let condition = |name: &str| {
        status.conditions.iter().flatten().find(|condition| condition.type_ == name && condition.status == "False")
    };
    let unscheduled = condition("PodScheduled").map(|condition| {
        (
            Reason::PodBlocked,
            format!("cannot be scheduled: {}", one_line(condition.message.as_deref().unwrap_or_default())),
        )
    });
    let since = condition("Ready")
        .and_then(|condition| condition.last_transition_time.as_ref())
        .map_or(created(object), |time| time.0);
    let problem = containers.iter().find_map(|container| container_problem(container, since)).or(unscheduled);
    let pod = Pod {
        created: created(object),
        running: containers
            .iter()
            .any(|container| container.state.as_ref().is_some_and(|state| state.running.is_some())),
        ready: status
            .conditions
            .iter()
            .flatten()
            .any(|condition| condition.type_ == "Ready" && condition.status == "True"),
        revision: object.labels().get("controller-revision-hash").cloned(),
        crash: containers.iter().filter(|container| !container.ready).find_map(|one| Crash::in_log(last_log_line(one))),
    };
    (Detail::Pod(pod), problem.map(|(reason, message)| PodProblem { reason, message, since }))
}

fn last_log_line(container: &ContainerStatus) -> &str {
    let state = container.state.as_ref().filter(|state| state.running.is_none());
    let exit = state.and_then(|state| state.terminated.as_ref().or(container.last_state.as_ref()?.terminated.as_ref()));
    exit.and_then(|exit| exit.message.as_deref()).unwrap_or_default()
}

fn image_check(object: &DynamicObject) -> (Detail, Option<PodProblem>) {
    let mut containers = object.data["status"]["containerStatuses"].as_array().into_iter().flatten();
    let container = containers.find(|container| container["name"] == IMAGE_CHECK).unwrap_or(&Value::Null);
    let exit = &container["state"]["terminated"];
    let problem = match exit["exitCode"].as_i64() {
        None if object.data["status"]["phase"] == "Failed" => {
            let message = format!(
                "was rejected by its node: {}",
                one_line(object.data["status"]["message"].as_str().unwrap_or_default())
            );
            Some(PodProblem { reason: Reason::PodBlocked, message, since: created(object) })
        }
        None => pod(object).1,
        Some(0) => None,
        Some(code) => {
            let cause = crash::cause(exit["message"].as_str().unwrap_or_default());
            let message = format!(
                "cannot run the program in {}: exit code {code}: {cause}",
                object.data["spec"]["containers"][0]["image"].as_str().unwrap_or_default()
            );
            Some(PodProblem { reason: Reason::ImageUnusable, message, since: created(object) })
        }
    };
    (Detail::ImageCheck { created: created(object), passed: exit["exitCode"] == 0 }, problem)
}

pub(super) fn container_problem(container: &ContainerStatus, unready_since: Timestamp) -> Option<(Reason, String)> {
    let state = container.state.as_ref().filter(|_| !container.ready)?;
    let waiting = state.waiting.as_ref();
    let reason = waiting.and_then(|waiting| waiting.reason.as_deref()).unwrap_or_default();
    let message = waiting.and_then(|waiting| waiting.message.as_deref()).unwrap_or_default();
    if reason.contains("Image") || reason == "RegistryUnavailable" {
        // During back-off, the kubelet adds a prefix to the same cause. Remove it, so that the status does not change.
        let cause = message.split_once("ErrImagePull: ").map_or(message, |(_, cause)| cause);
        // Each layer of the runtime repeats the image's name before the cause.
        let cause = cause.rsplit(&format!("{}\": ", container.image)).next().unwrap_or(cause);
        let cause = cause.strip_prefix(&format!("{}: ", container.image)).unwrap_or(cause);
        return Some((Reason::ImagePullFailed, format!("cannot pull {}: {}", container.image, one_line(cause))));
    }
    if reason.starts_with("CreateContainer") {
        return Some((Reason::PodBlocked, format!("cannot start: {}", one_line(message))));
    }
    // One restart is not a crash loop: the program may have started before its dependencies.
    let looping = reason == "CrashLoopBackOff" || container.restart_count > i32::from(state.running.is_some());
    let exit = state.terminated.as_ref().or(container.last_state.as_ref()?.terminated.as_ref()).filter(|_| looping)?;
    // A crash from before the container became unready is not the cause.
    if state.running.is_some() && exit.finished_at.as_ref().is_some_and(|ended| ended.0 < unready_since) {
        return None;
    }
    let cause = crash::cause(exit.message.as_deref().or(exit.reason.as_deref()).unwrap_or_default());
    Some((Reason::CrashLooping, format!("keeps exiting with code {}: {cause}", exit.exit_code)))
}

pub(super) fn created(object: &DynamicObject) -> Timestamp {
    object.creation_timestamp().map_or(Timestamp::UNIX_EPOCH, |time| time.0)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn state(kind: Kind, data: Value) -> ObservedState {
        let mut object = DynamicObject::new("x", &kind.resource()).data(data);
        object.metadata.generation = Some(2);
        ObservedState::of(&kind, &object)
    }

    #[test]
    fn a_rollout_is_complete_only_when_no_old_or_unready_pod_is_left() {
        for (generation, all, updated, ready, complete) in
            [(2, 2, 2, 2, true), (1, 2, 2, 2, false), (2, 3, 2, 2, false), (2, 2, 1, 2, false), (2, 2, 2, 1, false)]
        {
            let status = json!({"observedGeneration": generation, "replicas": all,
                "updatedReplicas": updated, "readyReplicas": ready});
            let seen = state(Kind::Deployment, json!({"spec": {"replicas": 2}, "status": status})).detail;
            assert!(matches!(seen, Detail::Workload(rollout) if rollout.complete == complete), "{status}");
        }
    }

    #[test]
    fn a_pod_is_the_installs_only_by_its_controller() {
        for (name, controller, is_foreign) in [
            ("etcd", Some(("StatefulSet", "demo-etcd")), false),
            ("etcd", Some(("StatefulSet", "copy")), true),
            ("etcd", None, true),
            ("karmada-search", Some(("ReplicaSet", "demo-karmada-search-abc")), false),
            ("karmada-search", Some(("ReplicaSet", "demo-karmada-search-canary-abc")), true),
            ("image-check", Some(("KarmadaInstall", "demo")), false),
        ] {
            let owners = controller.map(|(kind, name)| {
                json!([{"apiVersion": "v1", "kind": kind, "name": name, "uid": "1", "controller": true}])
            });
            let metadata = json!({"labels": {NAME_LABEL: name, "pod-template-hash": "abc"}, "ownerReferences": owners});
            let pod = serde_json::from_value(json!({"metadata": metadata})).unwrap();
            assert_eq!(is_foreign_pod(&pod, "demo"), is_foreign, "{controller:?}");
        }
    }

    #[test]
    fn a_check_that_its_node_rejects_has_failed() {
        let rejected = DynamicObject::new("x", &Kind::Pod.resource())
            .data(json!({"status": {"phase": "Failed", "message": "OutOfpods"}}));
        assert_eq!(image_check(&rejected).1.unwrap().message, "was rejected by its node: OutOfpods");
    }

    #[test]
    fn a_container_problem_is_described_in_one_line() {
        let waiting = |reason, message| json!({"waiting": {"reason": reason, "message": message}});
        let crash = json!({"terminated": {"exitCode": 1, "message": "starting\nError: unknown flag: --x\n\n"}});
        let killed = json!({"terminated": {"exitCode": 137, "reason": "OOMKilled"}});
        let running = json!({"running": {}});
        for (now, before, restarts, expected) in [
            (waiting("ContainerCreating", ""), json!({}), 0, None),
            (
                waiting("ErrImagePull", r#"pull "r.io/a:1": resolve "r.io/a:1": r.io/a:1: gone"#),
                json!({}),
                0,
                Some("cannot pull r.io/a:1: gone"),
            ),
            (waiting("ErrImagePull", "401"), json!({}), 0, Some("cannot pull r.io/a:1: 401")),
            (
                waiting("ImagePullBackOff", "Back-off pulling image: ErrImagePull: 401"),
                json!({}),
                0,
                Some("cannot pull r.io/a:1: 401"),
            ),
            (
                waiting("CrashLoopBackOff", ""),
                crash.clone(),
                1,
                Some("keeps exiting with code 1: Error: unknown flag: --x"),
            ),
            (killed, crash.clone(), 1, Some("keeps exiting with code 137: OOMKilled")),
            (running.clone(), crash.clone(), 1, None),
            (running.clone(), json!({"terminated": {"exitCode": 1, "finishedAt": "1960-01-01T00:00:00Z"}}), 2, None),
            (running, crash, 2, Some("keeps exiting with code 1: Error: unknown flag: --x")),
        ] {
            let container =
                json!({"name": "a", "image": "r.io/a:1", "state": now, "lastState": before, "restartCount": restarts});
            let problem = state(Kind::Pod, json!({"status": {"containerStatuses": [container]}})).problem;
            assert_eq!(problem.map(|problem| problem.message).as_deref(), expected);
        }
    }
}
