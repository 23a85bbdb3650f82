//! Checks that images can be pulled, by starting a pod with each. The operator cannot ask the registry itself, because
//! its pod may not see the registry, the mirrors or the CAs that a node sees.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::jiff::SignedDuration;

use super::pods::delete_as_seen;
use super::reconciler::Reconciler;
use crate::api::Reason;
use crate::controller::error::ReconcileError;
use crate::desired::Desired;
use crate::object::Id;
use crate::release::Component;
use crate::status::{Detail, PodProblem};

/// The pod of a failed check is created again after this long. Otherwise the kubelet would back off for up to five
/// minutes.
const RETRY: SignedDuration = SignedDuration::from_secs(30);

/// The last failure of each check. It keeps the status from flapping while the pod is created again.
pub type Failures = BTreeMap<Id, PodProblem>;

pub struct CheckedImages {
    pub unproven: Vec<String>,
    pub problem: Option<PodProblem>,
}

/// Returns the components whose image, pull Secrets or pull policy differ in `after`.
pub fn changed(before: Option<&Desired>, after: &Desired) -> Vec<Component> {
    let pull = |desired: &Desired, component| {
        Some((desired.workloads.get(&component)?.image.clone(), desired.pull_secrets.clone(), desired.pull_policy))
    };
    after
        .components()
        .filter(|component| before.and_then(|before| pull(before, *component)) != pull(after, *component))
        .collect()
}

impl Reconciler<'_> {
    /// Starts a check for each of `components`, and deletes the pods of all other checks.
    pub async fn check_images(
        &self,
        components: &[Component],
        failures: &mut Failures,
    ) -> Result<CheckedImages, ReconcileError> {
        let (mut wanted, mut unproven, mut failing) = (BTreeSet::new(), Vec::new(), Vec::new());
        for component in components {
            let check = self.host().image_check(*component, self.run_as)?;
            let state = self.view.get(&check.id).map(|seen| &seen.state);
            wanted.insert(check.id.clone());
            match state.map(|state| (&state.detail, &state.problem)) {
                Some((Detail::ImageCheck { passed: true, .. }, _)) => {
                    failures.remove(&check.id);
                    continue;
                }
                Some((Detail::ImageCheck { created, .. }, Some(problem))) => {
                    let since = failures.get(&check.id).map_or(problem.since, |first| first.since);
                    failures.insert(check.id.clone(), PodProblem { since, ..problem.clone() });
                    if *created + RETRY <= self.now || self.secrets.pull_secrets_changed() >= Some(*created) {
                        delete_as_seen(&self.context.host, &check.id, self.view).await?;
                    }
                }
                Some(_) => {}
                None => match self.context.host.create(&check, false).await {
                    // The cache has not seen the pod yet.
                    Err(error) if error.is("AlreadyExists") => {}
                    created => drop(created?),
                },
            }
            let image = &self.desired.workloads[component].image;
            unproven.push(image.clone());
            failing.extend(failures.get(&check.id).map(|problem| (image.as_str(), problem.clone())));
        }
        failures.retain(|id, _| wanted.contains(id));
        for (id, _) in self
            .view
            .iter()
            .filter(|(id, seen)| matches!(seen.state.detail, Detail::ImageCheck { .. }) && !wanted.contains(id))
        {
            delete_as_seen(&self.context.host, id, self.view).await?;
        }
        Ok(CheckedImages { unproven, problem: summary(&failing) })
    }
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

    #[test]
    fn only_what_would_pull_differently_is_checked() {
        for (after, count) in [
            (json!({"components": {"webhook": {"replicas": 2}}}), 0),
            (json!({"etcd": {"tag": "3.6.7-0"}}), 1),
            (json!({"components": {"search": {"enabled": true}}}), 1),
            (json!({"tag": "v1.18.3"}), 4),
            (json!({"registry": "r.io"}), 7),
            (json!({"imagePullSecrets": [{"name": "other"}]}), 7),
            (json!({"imagePullPolicy": "Always"}), 7),
        ] {
            assert_eq!(changed(Some(&desired(json!({}))), &desired(after.clone())).len(), count, "{after}");
        }
        assert_eq!(changed(None, &desired(json!({}))).len(), 7);
    }
}
