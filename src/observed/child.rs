//! Reduces one of the operator's objects to the few facts that are kept in memory.

use k8s_openapi::api::apps::v1::{Deployment, StatefulSet};
use k8s_openapi::api::core::v1::{self as core, PersistentVolumeClaim, Service};
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;
use kube::core::{DynamicObject, ObjectMeta};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::claims::{RECOVERED_ANNOTATION, is_annotated};
use super::crash::{self, one_line};
use super::pod::{self, Pod};
use super::problem::PodProblem;
use crate::api::{INSTANCE_LABEL, NAME_LABEL, Reason};
use crate::desired::{IMAGE_CHECK, PULL_CHECK, RESTORE, ServiceAddresses, bytes};
use crate::object::{Kind, annotation, created, label};
use crate::release::Component;

#[derive(Clone, Debug, Default)]
pub struct Child {
    pub component: Option<Component>,
    /// For an object of an estimator: the install whose schedulers should call the estimator.
    pub estimator_of: Option<String>,
    /// The UID of the object's controller.
    pub owner: Option<String>,
    /// For a pod: the node that it is scheduled to.
    pub node: Option<String>,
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
    Claim(CachedClaim),
    /// A pod of a restore, an adoption or a recovery.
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
pub struct CachedClaim {
    pub uid: String,
    pub is_bound: bool,
    /// The PVC's volume no longer exists.
    pub is_lost: bool,
    pub bytes: u64,
    /// The PVC has every annotation that the operator sets on a PVC.
    pub is_annotated: bool,
    pub recovered_at: Option<i64>,
}

type Summary = (Detail, Option<PodProblem>);

impl Child {
    pub fn of(kind: &Kind, object: &DynamicObject) -> Self {
        let (metadata, name) = (&object.metadata, label(&object.metadata, NAME_LABEL));
        let component = Component::all().find(|component| name == Some(component.name()));
        let node = object.data.pointer("/spec/nodeName").and_then(Value::as_str).map(one_line);
        let on_node = || pod::node_problem(&parse::<core::Pod>(object).status?, node.as_deref()?);
        let (detail, problem) = match kind {
            // Only its node can finish deleting a pod, and a StatefulSet creates no replacement until then.
            Kind::Pod if metadata.deletion_timestamp.is_some() && component == Some(Component::Etcd) => {
                (Detail::None, on_node())
            }
            _ if metadata.deletion_timestamp.is_some() => (Detail::None, None),
            Kind::Deployment => deployment(metadata, parse(object)),
            Kind::StatefulSet => (Detail::Workload(stateful_set(metadata, parse(object))), None),
            Kind::Pod if name == Some(IMAGE_CHECK) => image_check(metadata, parse(object)),
            Kind::Pod if name == Some(RESTORE) => (Detail::Restore, None),
            Kind::Pod => component_pod(metadata, parse(object), node.as_deref()),
            Kind::Service => (Detail::Service(addresses(parse(object))), None),
            Kind::Claim => claim(metadata, parse(object)),
            _ => (Detail::None, None),
        };
        let is_estimator = *kind != Kind::Pod && name == Some(Component::Estimator.name());
        let estimator_of = label(metadata, INSTANCE_LABEL).filter(|_| is_estimator).map(Into::into);
        let owner = object.owner_references().iter().find(|owner| owner.controller == Some(true));
        Self { component, estimator_of, owner: owner.map(|owner| owner.uid.clone()), node, problem, detail }
    }
}

/// The result has no metadata. An object that does not parse counts as one that is not ready.
fn parse<K: DeserializeOwned + Default>(object: &DynamicObject) -> K {
    K::deserialize(&object.data).unwrap_or_default()
}

/// Each way of parsing a pod spec adds much code, which counts as resident memory. So all callers share this one.
pub fn parse_pod(object: DynamicObject) -> core::Pod {
    let pod = parse(&object);
    core::Pod { metadata: object.metadata, ..pod }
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

/// `counts` are the numbers of all pods, of updated pods and of ready pods.
fn rollout(wanted: Option<i32>, is_observed: bool, counts: [Option<i32>; 3]) -> Rollout {
    let (wanted, counts @ [all, _, ready]) = (wanted.unwrap_or(1), counts.map(Option::unwrap_or_default));
    Rollout { ready, lacks_pods: all < wanted, complete: is_observed && counts == [wanted; 3], ..Rollout::default() }
}

fn deployment(metadata: &ObjectMeta, Deployment { spec, status, .. }: Deployment) -> Summary {
    let status = status.unwrap_or_default();
    let counts = [status.replicas, status.updated_replicas, status.ready_replicas];
    let rollout =
        rollout(spec.and_then(|spec| spec.replicas), status.observed_generation == metadata.generation, counts);
    // If a quota or an admission policy refuses the pods, no pod exists. Only the Deployment shows the cause then.
    let mut conditions = status.conditions.into_iter().flatten();
    let refused = conditions.find(|condition| condition.type_ == "ReplicaFailure" && condition.status == "True");
    let problem = refused.and_then(|refused| {
        let message = format!("cannot create a pod: {}", one_line(&refused.message?));
        Some(PodProblem { reason: Reason::PodBlocked, message, since: refused.last_transition_time?.0 })
    });
    (Detail::Workload(rollout), problem)
}

fn stateful_set(metadata: &ObjectMeta, StatefulSet { spec, status, .. }: StatefulSet) -> Rollout {
    let (spec, status) = (spec.unwrap_or_default(), status.unwrap_or_default());
    let is_observed = status.observed_generation == metadata.generation;
    Rollout {
        revision: status.update_revision.filter(|_| is_observed),
        etcd_image: first_image(spec.template.spec).as_deref().map(one_line),
        ..rollout(spec.replicas, is_observed, [Some(status.replicas), status.updated_replicas, status.ready_replicas])
    }
}

fn first_image(spec: Option<core::PodSpec>) -> Option<String> {
    spec?.containers.into_iter().next()?.image
}

fn claim(metadata: &ObjectMeta, PersistentVolumeClaim { spec, status, .. }: PersistentVolumeClaim) -> Summary {
    let (spec, phase) = (spec.unwrap_or_default(), status.and_then(|status| status.phase).unwrap_or_default());
    let size = spec.resources.and_then(|resources| resources.requests?.remove("storage"));
    let claim = CachedClaim {
        uid: metadata.uid.clone().unwrap_or_default(),
        is_bound: phase == "Bound",
        is_lost: phase == "Lost",
        bytes: size.map_or(0, |size| bytes(&size.0)),
        recovered_at: annotation(metadata, RECOVERED_ANNOTATION).and_then(|time| time.parse().ok()),
        is_annotated: is_annotated(metadata),
    };
    let class = match spec.storage_class_name {
        Some(class) => format!("StorageClass {class:?}"),
        None => "no StorageClass, and no default one".into(),
    };
    let problem = (!claim.is_bound).then(|| PodProblem {
        reason: Reason::VolumeUnbound,
        message: format!(
            "PersistentVolumeClaim {} is not bound ({class}); provide a volume, or change spec.etcd.storage",
            metadata.name.as_deref().unwrap_or_default()
        ),
        since: created(metadata),
    });
    (Detail::Claim(claim), problem)
}

fn addresses(Service { spec, status, .. }: Service) -> ServiceAddresses {
    let ingress = status.and_then(|status| status.load_balancer?.ingress).unwrap_or_default();
    ServiceAddresses {
        node_port: spec.and_then(|spec| spec.ports?.first()?.node_port?.try_into().ok()),
        load_balancer: ingress.into_iter().flat_map(|entry| [entry.hostname, entry.ip]).flatten().collect(),
    }
}

fn component_pod(metadata: &ObjectMeta, live: core::Pod, node: Option<&str>) -> Summary {
    let status = live.status.unwrap_or_default();
    if pod::has_ended(&status) {
        return (Detail::None, None);
    }
    let problem = node.and_then(|node| pod::node_problem(&status, node)).or_else(|| pod::problem(metadata, &status));
    (Detail::Pod(Pod::of(metadata, &status)), problem)
}

fn image_check(metadata: &ObjectMeta, live: core::Pod) -> Summary {
    let (status, since) = (live.status.unwrap_or_default(), created(metadata));
    let container = status.container_statuses.iter().flatten().find(|container| container.name == IMAGE_CHECK);
    let exit = container.and_then(|container| container.state.as_ref()?.terminated.as_ref());
    let passed = exit.is_some_and(|exit| exit.exit_code == 0) || has_pulled_sidecar(&status);
    let problem = match exit {
        _ if passed => None,
        None if status.phase.as_deref() == Some("Failed") => {
            let message = format!("was rejected by its node: {}", one_line(&status.message.unwrap_or_default()));
            Some(PodProblem { reason: Reason::PodBlocked, message, since })
        }
        None => pod::problem(metadata, &status),
        Some(exit) => {
            let (image, code) = (first_image(live.spec).unwrap_or_default(), exit.exit_code);
            let cause = crash::cause(exit.message.as_deref().unwrap_or_default());
            let message = format!("cannot run the program in {image}: exit code {code}: {cause}");
            Some(PodProblem { reason: Reason::ImageUnusable, message, since })
        }
    };
    (Detail::ImageCheck { created: since, passed }, problem)
}

/// The container's command does not exist. containerd reports that as an exit, and CRI-O as an error at creation.
fn has_pulled_sidecar(status: &core::PodStatus) -> bool {
    let container = status.container_statuses.iter().flatten().find(|container| container.name == PULL_CHECK);
    container.and_then(|container| container.state.as_ref()).is_some_and(|state| {
        let reason = state.waiting.as_ref().and_then(|waiting| waiting.reason.as_deref());
        let has_failed_to_start = state.terminated.as_ref().is_some_and(|exit| exit.container_id.is_some());
        has_failed_to_start || matches!(reason, Some("CreateContainerError" | "RunContainerError"))
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn state(kind: Kind, data: Value) -> Child {
        let mut object = DynamicObject::new("x", &kind.resource()).data(data);
        object.metadata.generation = Some(2);
        Child::of(&kind, &object)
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
        assert_eq!(
            image_check(&rejected.metadata, parse(&rejected)).1.unwrap().message,
            "was rejected by its node: OutOfpods"
        );
    }

    #[test]
    fn a_pod_that_is_unready_although_its_containers_are_ready_is_on_a_lost_node() {
        let time = "2020-01-01T00:00:00Z";
        for (name, is_deleted, containers, reason, is_on_lost_node) in [
            ("etcd", false, "True", None, true),
            ("etcd", true, "True", None, true),
            ("karmada-search", false, "True", None, true),
            ("karmada-search", true, "True", None, false),
            ("etcd", false, "False", Some("ContainersNotReady"), false),
            ("etcd", false, "True", Some("ReadinessGatesNotReady"), false),
        ] {
            let conditions = json!([
                {"type": "Ready", "status": "False", "reason": reason, "lastTransitionTime": time},
                {"type": "ContainersReady", "status": containers},
            ]);
            let metadata = json!({"labels": {NAME_LABEL: name}, "deletionTimestamp": is_deleted.then_some(time)});
            let spec = json!({"nodeName": "a", "containers": []});
            let pod = json!({"metadata": metadata, "spec": spec, "status": {"conditions": conditions}});
            let problem = Child::of(&Kind::Pod, &serde_json::from_value(pod).unwrap()).problem;
            let names_node = problem.map(|problem| problem.message.starts_with("runs on node a,"));
            assert_eq!(names_node, is_on_lost_node.then_some(true), "{name} {is_deleted} {reason:?}");
        }
    }

    #[test]
    fn a_run_that_could_not_start_has_the_time_of_the_attempt() {
        let exit = json!({"exitCode": 128, "startedAt": "1970-01-01T00:00:00Z", "finishedAt": "1970-01-01T00:01:00Z"});
        let status = json!({"containerStatuses": [{"lastState": {"terminated": exit}}]});
        let seen = state(Kind::Pod, json!({"status": status})).detail;
        assert!(matches!(seen, Detail::Pod(pod) if pod.last_run_started == Timestamp::from_second(60).ok()));
    }

    #[test]
    fn a_crashing_sidecar_is_named_and_its_log_says_nothing_about_etcds_data() {
        let crash = json!({"terminated": {"exitCode": 1, "message": "has already been bootstrapped"}});
        let containers = json!([
            {"name": "agent", "state": crash, "restartCount": 3},
            {"name": "etcd", "state": {"running": {}}, "ready": true},
        ]);
        let pod = json!({"metadata": {"labels": {NAME_LABEL: "etcd"}}, "status": {"containerStatuses": containers}});
        let Child { problem, detail, .. } = Child::of(&Kind::Pod, &serde_json::from_value(pod).unwrap());
        assert!(problem.unwrap().message.starts_with("its sidecar agent keeps exiting"));
        assert!(matches!(detail, Detail::Pod(pod) if pod.crash.is_none() && pod.only_sidecar_fails));
    }

    #[test]
    fn a_container_problem_is_described_in_one_line() {
        let waiting = |reason, message| json!({"waiting": {"reason": reason, "message": message}});
        let crash = json!({"terminated": {"exitCode": 1, "message": "starting\nError: unknown flag: --x\n\n"}});
        let killed = json!({"terminated": {"exitCode": 137, "reason": "OOMKilled"}});
        let rebooted = json!({"terminated": {"exitCode": 255, "reason": "Unknown"}});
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
            (running.clone(), rebooted.clone(), 2, None),
            (rebooted.clone(), crash.clone(), 1, None),
            (waiting("CrashLoopBackOff", ""), rebooted, 1, None),
            (running, crash, 2, Some("keeps exiting with code 1: Error: unknown flag: --x")),
        ] {
            let container =
                json!({"name": "a", "image": "r.io/a:1", "state": now, "lastState": before, "restartCount": restarts});
            let problem = state(Kind::Pod, json!({"status": {"containerStatuses": [container]}})).problem;
            assert_eq!(problem.map(|problem| problem.message).as_deref(), expected);
        }
    }
}
