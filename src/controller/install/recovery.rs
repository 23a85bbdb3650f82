//! Takes the steps of a recovery from a lost quorum. [`crate::decide::etcd::recovery`] describes them.

use super::inputs::Inputs;
use super::{execute, restore};
use crate::api::Reason;
use crate::cluster::Applier;
use crate::decide::etcd::recovery as decide;
use crate::decide::{Action, Decision, jobs};
use crate::observed::parse_pod;
use crate::progress::{DONE, Outcome, REQUEUE, done, waiting};
use crate::release::Component::Etcd;
use crate::render::backup::JobPods;
use crate::state::{KeysSecret, Members};

/// The outcome is done unless a recovery is under way, or its request is refused.
pub async fn run(inputs: &Inputs<'_>, keys: &mut KeysSecret, applier: &Applier) -> Outcome {
    let (Inputs { desired, observed, .. }, host) = (inputs, &inputs.context.host);
    let children = &observed.children;
    done!(execute::decision(inputs, keys, decide::on_request(desired, &keys.state, children)).await);
    let (Some(members), Some(recovery), Some(wanted)) =
        (keys.state.members().cloned(), keys.state.recovery(), &desired.recovery)
    else {
        return DONE;
    };
    if !applier.is_current(&desired.names.workload(Etcd), &children.view) {
        return waiting(Reason::RecoveringEtcd, "waiting for etcd to stop");
    }
    done!(decide::are_all_stopped(children));

    let render = JobPods { host: inputs.host(), run_as: observed.run_as };
    let pod_of = |attempt| render.recovery_pod(&wanted.etcdutl_image, members.data_folder, attempt);
    let current = pod_of(recovery).id;
    restore::delete_pods(inputs, Some(&current)).await?;
    let Some(pod) = host.get(&current).await?.map(parse_pod) else {
        // The folder is stored first. A crash before the pod exists only skips one name.
        let attempt = decide::next_attempt(recovery, observed.now);
        let state = keys.state.with_members(Members { recovery: Some(attempt), ..members.clone() });
        done!(execute::decision(inputs, keys, Decision::new(DONE).storing(state)).await);
        host.create(&pod_of(attempt), false).await?;
        return waiting(Reason::RecoveringEtcd, "copying the database");
    };
    done!(jobs::recovery(&pod, &inputs.id.name, observed.now));
    let message = format!("etcd starts again with the data of {}", desired.names.etcd_member(recovery.member));
    let finished = Decision::new(REQUEUE).storing(keys.state.with_members(decide::finish(&members, recovery)));
    execute::decision(inputs, keys, finished.with([Action::EmitEvent(Reason::RecoveringEtcd, message)])).await
}
