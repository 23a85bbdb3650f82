//! Replaces pods that Kubernetes would leave stuck long after their cause is gone.

use k8s_openapi::jiff::Timestamp;

use super::error::Error;
use crate::api::Reason;
use crate::cluster::{Cluster, View, stamp};
use crate::object::Id;
use crate::release::Component;
use crate::status::{Detail, Pod, State};

pub fn any_running(view: &View<State>, component: Component) -> bool {
    pods(view).any(|(_, state, pod)| state.component == Some(component) && pod.running)
}

/// `etcd_revision` is that of the StatefulSet as last applied.
pub async fn replace_stuck(
    host: &Cluster,
    view: &View<State>,
    pull_secrets_changed: Option<Timestamp>,
    etcd_revision: Option<&str>,
) -> Result<(), Error> {
    for id in stuck(view, pull_secrets_changed, etcd_revision) {
        delete_as_seen(host, id, view).await?;
    }
    Ok(())
}

/// Names are reused, so the live pod may already be the replacement of the one in the view.
pub async fn delete_as_seen(host: &Cluster, id: &Id, view: &View<State>) -> Result<(), Error> {
    match host.metadata(id).await?.filter(|live| stamp(live) == view[id].stamp) {
        Some(live) => Ok(host.delete(id, &live).await?),
        None => Ok(()),
    }
}

fn stuck<'a>(
    view: &'a View<State>,
    pull_secrets_changed: Option<Timestamp>,
    etcd_revision: Option<&str>,
) -> Vec<&'a Id> {
    let troubled: Vec<_> =
        pods(view).filter_map(|(id, state, pod)| Some((id, state.trouble.as_ref()?.reason, pod))).collect();
    // Only the pods of a StatefulSet have a revision.
    let is_outdated = |pod: &Pod| Some(pod.revision.as_deref()? != etcd_revision?);
    // If the new template fails too, a replacement would fare no better than the member that it replaces.
    let template_is_sound = !troubled.iter().any(|(_, _, pod)| is_outdated(pod) == Some(false));
    let is_stuck = |reason, pod: &Pod| {
        // The kubelet would back off for up to five minutes before it tried the new Secret.
        let predates_secret =
            reason == Reason::ImagePullFailed && pull_secrets_changed.is_some_and(|changed| pod.created <= changed);
        // A StatefulSet does not replace a pod that never became ready, even when its template is corrected.
        predates_secret || (template_is_sound && is_outdated(pod) == Some(true))
    };
    troubled.iter().filter(|(_, reason, pod)| is_stuck(*reason, pod)).map(|(id, ..)| *id).collect()
}

fn pods(view: &View<State>) -> impl Iterator<Item = (&Id, &State, &Pod)> {
    view.iter().filter_map(|(id, seen)| match &seen.state.detail {
        Detail::Pod(pod) => Some((id, &seen.state, pod)),
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::Reason::{CrashLooping, ImagePullFailed};
    use crate::cluster::Seen;
    use crate::object::{Digest, Kind};
    use crate::status::Trouble;

    #[test]
    fn only_a_pod_whose_cause_is_gone_is_replaced() {
        let at = |second| Timestamp::from_second(second).unwrap();
        for (pods, secret_changed, replaced) in [
            (vec![(None, Some(ImagePullFailed))], 9, ""),
            (vec![(None, Some(ImagePullFailed)), (None, Some(CrashLooping)), (None, None)], 11, "0"),
            (vec![(Some("old"), None), (Some("bad"), Some(CrashLooping))], 0, "1"),
            (vec![(Some("old"), Some(CrashLooping)), (Some("new"), Some(ImagePullFailed))], 0, ""),
        ] {
            let seen = |(ordinal, (revision, reason)): (usize, &(Option<&str>, Option<Reason>))| {
                let state = State {
                    detail: Detail::Pod(Pod { created: at(10), revision: revision.map(str::to_owned), running: false }),
                    trouble: reason.map(|reason| Trouble { reason, message: String::new(), since: at(10) }),
                    component: None,
                };
                (Kind::Pod.named(ordinal.to_string()), Seen { stamp: Digest::default(), state }.into())
            };
            let view = pods.iter().enumerate().map(seen).collect();
            let names: String =
                stuck(&view, Some(at(secret_changed)), Some("new")).iter().map(|id| id.name.as_str()).collect();
            assert_eq!(names, replaced, "{pods:?}");
        }
    }
}
