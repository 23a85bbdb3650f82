//! Which images to check, and what their checks show.
//!
//! A check is a pod that runs the image. The operator cannot ask the registry itself, because its pod may not see the
//! registry, the mirrors or the CAs that a node sees.

use std::collections::BTreeMap;

use k8s_openapi::jiff::SignedDuration;

use crate::api::Reason;
use crate::desired::Desired;
use crate::object::Id;
use crate::observed::{Detail, Health, Healths, Observed, PodProblem};
use crate::progress::{DONE, Outcome, waiting};
use crate::release::Component;

/// The pod of a failed check is created again after this long. Otherwise the kubelet would back off for up to five
/// minutes.
const RETRY: SignedDuration = SignedDuration::from_secs(30);

/// The last failure of each check. It keeps the status from flapping while the pod is created again.
pub type Failures = BTreeMap<Id, PodProblem>;

pub struct Checks {
    pub to_create: Vec<Id>,
    pub to_delete: Vec<Id>,
    /// Every image that fails its check, in one message.
    pub problem: Option<PodProblem>,
    pub outcome: Outcome,
}

/// Returns the components whose images a node must pull before this spec may change any running pod.
pub fn before_change(desired: &Desired, observed: &Observed) -> Vec<Component> {
    let before = observed.accepted.as_ref().or(observed.was_rolled_out.then_some(desired));
    let runs = Component::all().any(|component| observed.children.any_running(component));
    // An adoption stops the pods of the old install.
    if runs || desired.adoption.is_some() { changed(before, desired) } else { Vec::new() }
}

/// A first install does not wait for image checks. Once a pull has failed, it checks the other images too, so that the
/// user sees every missing image at once.
pub fn after_failed_pull(observed: &Observed, health: &Healths, failures: &Failures) -> Vec<Component> {
    let fails_to_pull =
        |health: &Health| health.problem.as_ref().is_some_and(|problem| problem.reason == Reason::ImagePullFailed);
    let checks_all = observed.status.version.is_none() && (health.values().any(fails_to_pull) || !failures.is_empty());
    health.iter().filter(|(_, health)| checks_all && health.ready == 0).map(|(component, _)| *component).collect()
}

/// Returns the components whose images, pull Secrets or pull policy differ in `after`.
fn changed(before: Option<&Desired>, after: &Desired) -> Vec<Component> {
    let pull = |desired: &Desired, component| {
        let workload = desired.workloads.get(&component)?;
        let sidecars = Vec::from_iter(workload.extras.images().map(String::from));
        Some((workload.image.clone(), sidecars, desired.pull_secrets.clone(), desired.pull_policy))
    };
    after.components().filter(|one| before.and_then(|before| pull(before, *one)) != pull(after, *one)).collect()
}

/// `wanted` has the pod and the image of each check, sorted by image. The pods of all other checks are deleted.
pub fn check(wanted: &[(Id, &str)], observed: &Observed, failures: &mut Failures) -> Checks {
    let (mut to_create, mut to_delete, mut unproven, mut failing) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (id, image) in wanted {
        match observed.children.get(id).map(|child| (&child.detail, &child.problem)) {
            Some((Detail::ImageCheck { passed: true, .. }, _)) => {
                failures.remove(id);
                continue;
            }
            Some((Detail::ImageCheck { created, .. }, Some(problem))) => {
                let since = failures.get(id).map_or(problem.since, |first| first.since);
                failures.insert(id.clone(), PodProblem { since, ..problem.clone() });
                if *created + RETRY <= observed.now || observed.secrets.pull_secrets_changed() >= Some(*created) {
                    to_delete.push(id.clone());
                }
            }
            Some(_) => {}
            None => to_create.push(id.clone()),
        }
        unproven.push(*image);
        failing.extend(failures.get(id).map(|problem| (*image, problem.clone())));
    }
    let is_wanted = |id: &Id| wanted.iter().any(|(wanted, _)| wanted == id);
    failures.retain(|id, _| is_wanted(id));
    let checks = observed.children.all().filter(|(_, child)| matches!(child.detail, Detail::ImageCheck { .. }));
    to_delete.extend(checks.map(|(id, _)| id.clone()).filter(|id| !is_wanted(id)));
    // Several checks can have the same image, and `wanted` lists them together.
    unproven.dedup();
    failing.dedup_by_key(|(image, _)| *image);
    let outcome = match unproven.join(", ").as_str() {
        "" => DONE,
        images => waiting(Reason::CheckingImages, format!("the change waits until a node has pulled {images}")),
    };
    Checks { to_create, to_delete, problem: summary(&failing), outcome }
}

/// The summary names every image but only one cause, because the images usually fail for the same reason.
fn summary(failing: &[(&str, PodProblem)]) -> Option<PodProblem> {
    let (_, first) = failing.iter().min_by_key(|(_, problem)| problem.reason == Reason::PodBlocked)?;
    let images: Vec<_> = failing.iter().map(|(image, _)| *image).collect();
    let message = match images.as_slice() {
        [image] if first.reason == Reason::PodBlocked => format!("the pod that checks {image} {}", first.message),
        [_] => first.message.clone(),
        _ => format!("{} images fail their check: {}. For one: {}", images.len(), images.join(", "), first.message),
    };
    Some(PodProblem { message, ..first.clone() })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::desired::tests::desired;
    use crate::object::Kind;
    use crate::observed::Child;
    use crate::observed::tests::{add, at, observed};

    #[test]
    fn only_what_would_pull_differently_is_checked() {
        for (after, count) in [
            (json!({"components": {"webhook": {"replicas": 2}}}), 0),
            (json!({"etcd": {"tag": "3.6.7-0"}}), 1),
            (json!({"components": {"search": {"enabled": true}}}), 1),
            (json!({"etcd": {"sidecarContainers": [{"name": "a", "image": "a:1"}]}}), 1),
            (json!({"tag": "v1.18.3"}), 4),
            (json!({"registry": "r.io"}), 7),
            (json!({"imagePullSecrets": [{"name": "other"}]}), 7),
            (json!({"imagePullPolicy": "Always"}), 7),
        ] {
            assert_eq!(changed(Some(&desired(json!({}))), &desired(after.clone())).len(), count, "{after}");
        }
        assert_eq!(changed(None, &desired(json!({}))).len(), 7);
    }

    #[test]
    fn a_change_waits_until_its_check_has_passed_and_a_failed_check_is_repeated() {
        let id = Kind::Pod.named("check");
        let failure = PodProblem { reason: Reason::ImagePullFailed, message: "gone".into(), since: at(0) };
        let pod = |created, passed, problem: Option<&PodProblem>| {
            let detail = Detail::ImageCheck { created: at(created), passed };
            Some(Child { detail, problem: problem.cloned(), ..Child::default() })
        };
        // The steps share `failures`. The time is 1000. Each row has the numbers of created and deleted pods.
        let mut failures = Failures::new();
        for (pod, is_wanted, expected, fails, is_done) in [
            (None, true, (1, 0), false, false),
            (pod(990, false, Some(&failure)), true, (0, 0), true, false),
            (pod(960, false, Some(&failure)), true, (0, 1), true, false),
            (None, true, (1, 0), true, false),
            (pod(999, true, None), true, (0, 0), false, true),
            (pod(999, true, None), false, (0, 1), false, true),
        ] {
            let mut observed = observed();
            pod.into_iter().for_each(|pod| add(&mut observed, id.clone(), pod));
            let checks = check(&Vec::from_iter(is_wanted.then(|| (id.clone(), "r.io/a"))), &observed, &mut failures);
            let found =
                ((checks.to_create.len(), checks.to_delete.len()), checks.problem.is_some(), checks.outcome == DONE);
            assert_eq!(found, (expected, fails, is_done));
        }
    }
}
