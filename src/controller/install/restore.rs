//! Starts an install from a backup: one pod verifies the backup, then another fills the first member's volume.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use reqwest::redirect::Policy;

use super::execute;
use super::inputs::Inputs;
use crate::api::Reason;
use crate::backup::archive;
use crate::controller::location::check_location;
use crate::decide::jobs::{self, Purpose};
use crate::decide::{Action, Decision};
use crate::desired::{DesiredRestore, Target, job};
use crate::object::{Id, Object};
use crate::observed::{Detail, parse_pod};
use crate::pki::SecretData;
use crate::progress::{DONE, Error, Outcome, Progress, done};
use crate::render::backup::JobPods;
use crate::state::{KeysSecret, RestoredFrom, State};
use crate::{validate, web};

/// Returns the keys and the state from the backup. It creates nothing except the pod that verifies the backup.
pub async fn inspect_backup(inputs: &Inputs<'_>, restore: &DesiredRestore) -> Outcome<(SecretData, State)> {
    let Inputs { context, id, desired, observed, .. } = inputs;
    let keyring = check_location(context, id, &restore.from.location, "restoreFrom").await?;
    let pod = JobPods { host: inputs.host(), run_as: observed.run_as }.inspection_pod(restore);
    let start =
        read_start(&done!(run_pod(inputs, pod, Purpose::restore("checking the backup")).await).unwrap_or_default())
            .await?;
    let failed = |cause| Error::Stalled(Reason::RestoreFailed, cause);
    let head = archive::read(&*start, &keyring, None).map_err(|error| failed(format!("{error:#}")))?;
    let versions = head.description.record.versions().ok().flatten();
    let versions =
        versions.ok_or_else(|| failed("the backup does not say which Karmada release has run on its data".into()))?;
    validate::check_backup(&versions, desired)?;
    let from = RestoredFrom { file: restore.from.file.clone(), install_uid: observed.metadata.uid.clone() };
    Ok(Progress::Done((head.keys, State::restoring(desired, from, &versions))))
}

/// Gets the start of the backup, still encrypted, from the pod that has verified it.
async fn read_start(address: &str) -> Result<Vec<u8>, Error> {
    let unreachable = |cause: String| {
        Error::Retry(Reason::NotAnswering, format!("the pod that has checked the backup does not answer: {cause}"))
    };
    let address =
        SocketAddr::new(address.parse::<IpAddr>().map_err(|error| unreachable(error.to_string()))?, job::PORT);
    let start = async {
        let client = web::client().no_proxy().redirect(Policy::none()).timeout(Duration::from_secs(5)).build()?;
        web::read(client.get(format!("http://{address}/")).send().await?, archive::MAX_HEAD as usize).await
    };
    start.await.map_err(|error| match error {
        web::ReadError::TooLarge(_) => Error::Stalled(
            Reason::RestoreFailed,
            format!(
                "cannot use the reply of the pod that checks the backup: {error}; set spec.restoreFrom.image to the \
                 operator's image"
            ),
        ),
        _ => unreachable(error.to_string()),
    })
}

/// The outcome is done once nothing is left to restore.
pub async fn fill_volume(inputs: &Inputs<'_>, target: &Target, keys: &mut KeysSecret) -> Outcome {
    if let Some(restore) = inputs.desired.restore.as_ref().filter(|_| keys.state.is_restoring()) {
        let pod = prepare_volume(inputs, target).await?.restore_pod(restore);
        done!(run_to_end(inputs, pod, Purpose::restore("filling etcd's volume")).await);
        let mut state = keys.state.clone();
        state.finish_restore();
        let event = Action::EmitEvent(Reason::Restoring, format!("etcd has the data of {}", restore.from.file));
        done!(execute::decision(inputs, keys, Decision::new(DONE).storing(state).with([event])).await);
    }
    // A recovery from a lost quorum has a pod of the same kind.
    if keys.state.recovery().is_some_and(|recovery| !recovery.is_copied) {
        DONE
    } else {
        delete_pods(inputs, None).await.and(DONE)
    }
}

/// Creates the first member's PVC, and returns the builder of the pods that fill it.
pub async fn prepare_volume<'a>(inputs: &'a Inputs<'_>, target: &'a Target) -> Result<JobPods<'a>, Error> {
    let (host, pods) = (&inputs.context.host, JobPods { host: inputs.workloads(target).host(), run_as: target.run_as });
    if let Some(claim) = pods.first_claim()
        && host.metadata(&claim.id).await?.is_none()
    {
        host.create(&claim, false).await?;
    }
    Ok(pods)
}

/// The outcome is done once the pod has succeeded.
pub async fn run_to_end(inputs: &Inputs<'_>, pod: Object, purpose: Purpose) -> Outcome {
    done!(run_pod(inputs, pod, purpose).await).map_or(DONE, |_| purpose.waiting())
}

/// Runs the pod. Returns its address once it is ready, or `None` once it has succeeded.
async fn run_pod(inputs: &Inputs<'_>, pod: Object, purpose: Purpose) -> Outcome<Option<String>> {
    let host = &inputs.context.host;
    delete_pods(inputs, Some(&pod.id)).await?;
    let Some(live) = host.get(&pod.id).await?.map(parse_pod) else {
        host.create(&pod, false).await?;
        return purpose.waiting();
    };
    let (outcome, is_due_again) = jobs::restore(&live, &inputs.id.name, purpose, inputs.observed.now);
    if is_due_again {
        host.delete(&pod.id, &live.metadata).await?;
    }
    outcome
}

pub async fn delete_pods(inputs: &Inputs<'_>, except: Option<&Id>) -> Result<(), Error> {
    let pods = inputs
        .observed
        .children
        .all()
        .filter(|(id, child)| matches!(child.detail, Detail::Restore) && Some(*id) != except);
    for (id, _) in Vec::from_iter(pods) {
        execute::delete_pod(inputs, id).await?;
    }
    Ok(())
}
