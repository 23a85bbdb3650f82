//! Takes the steps of a recovery from a lost quorum. [`crate::decide::etcd::recovery`] describes them.

use futures::future::join_all;

use super::inputs::Inputs;
use super::{execute, restore};
use crate::api::Reason;
use crate::cluster::Applier;
use crate::decide::etcd::recovery as decide;
use crate::decide::{Action, Decision, jobs};
use crate::observed::parse_pod;
use crate::progress::{DONE, Error, Outcome, REQUEUE, done, waiting};
use crate::release::Component::Etcd;
use crate::render::backup::JobPods;
use crate::state::{KeysSecret, Members, Recovery};

/// The outcome is done unless a recovery is under way, or its request is refused.
pub async fn run(inputs: &Inputs<'_>, keys: &mut KeysSecret, applier: &Applier) -> Outcome {
    let (desired, Some(members)) = (&inputs.desired, keys.state.members().cloned()) else { return DONE };
    let has_leader = decide::is_requested(desired, &members) && has_leader(inputs, keys, members.pods).await?;
    done!(
        execute::decision(inputs, keys, decide::on_request(desired, &keys.state, &inputs.observed, has_leader)).await
    );
    let Some(recovery) = members.recovery else { return DONE };
    if !applier.is_current(&desired.names.workload(Etcd), &inputs.observed.children.view) {
        return waiting(Reason::RecoveringEtcd, "waiting for etcd's StatefulSet");
    }
    if !recovery.is_copied {
        return copy(inputs, keys, &members, recovery).await;
    }
    let (name, url) = (desired.names.etcd_member(recovery.member), desired.names.etcd_url(recovery.member));
    match execute::etcd_client(inputs, &keys.keys)?.holds_karmada(&url).await {
        Ok(true) => {
            let finished = Decision::new(REQUEUE).storing(keys.state.with_members(decide::finish(&members, recovery)));
            let event = Action::EmitEvent(Reason::RecoveringEtcd, format!("etcd runs again with the data of {name}"));
            execute::decision(inputs, keys, finished.with([event])).await
        }
        Ok(false) => Err(Error::stalled(
            Reason::RecoveryFailed,
            format!("spec.etcd.recovery: {name} had no data; name another member"),
        )),
        Err(error) => waiting(Reason::RecoveringEtcd, format!("waiting for {name} to start with its copy: {error}")),
    }
}

async fn has_leader(inputs: &Inputs<'_>, keys: &KeysSecret, pods: usize) -> Result<bool, Error> {
    let client = execute::etcd_client(inputs, &keys.keys)?;
    let leads = async |ordinal| {
        client.status(&inputs.desired.names.etcd_url(ordinal)).await.is_ok_and(|status| status.is_leader)
    };
    Ok(join_all((0..pods).map(leads)).await.contains(&true))
}

async fn copy(inputs: &Inputs<'_>, keys: &mut KeysSecret, members: &Members, recovery: Recovery) -> Outcome {
    let (Inputs { desired, observed, .. }, host) = (inputs, &inputs.context.host);
    let Some(wanted) = &desired.recovery else { return REQUEUE };
    done!(decide::are_all_stopped(&observed.children));
    let mut store = async |recovery| {
        let state = keys.state.with_members(Members { recovery: Some(recovery), ..members.clone() });
        execute::decision(inputs, keys, Decision::new(DONE).storing(state)).await
    };
    let render = JobPods { host: inputs.host(), run_as: observed.run_as };
    let pod_of = |attempt| render.recovery_pod(&wanted.etcdutl_image, members.data_folder, attempt);
    let current = pod_of(recovery).id;
    restore::delete_pods(inputs, Some(&current)).await?;
    let Some(pod) = host.get(&current).await?.map(parse_pod) else {
        // The folder is stored first. A crash before the pod exists only skips one name.
        let attempt = decide::next_attempt(recovery, observed.now);
        done!(store(attempt).await);
        host.create(&pod_of(attempt), false).await?;
        return waiting(Reason::RecoveringEtcd, "copying the database");
    };
    done!(jobs::recovery(&pod, &inputs.id.name, observed.now));
    done!(store(Recovery { is_copied: true, ..recovery }).await);
    REQUEUE
}
