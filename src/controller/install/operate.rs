//! The steps that follow the apply: a recovery, etcd, pods, backups, an upgrade, a CA rotation, encryption and failover.
//!
//! Each step observes what it needs, asks [`crate::decide`], and executes the decision.

use super::cache::ResourceCache;
use super::inputs::Inputs;
use super::{encryption, etcd, execute, failover, recovery};
use crate::api::{KarmadaBackup, KarmadaMember, Reason};
use crate::cluster::{self, Applier};
use crate::controller::error::in_karmada;
use crate::decide::backups::Backups;
use crate::decide::etcd::{LocalEtcd, damage};
use crate::decide::pods::EtcdRollout;
use crate::decide::{self, Action, Decision};
use crate::desired::Target;
use crate::object::Kind;
use crate::observed::{GRACE, Healths, PodProblem};
use crate::ownership::applied_at;
use crate::pki::rotation::needs_full_etcd_restart;
use crate::progress::{DONE, Error, Outcome, REQUEUE, done, first_cause, reason_of};
use crate::release::Component::Etcd;
use crate::state::KeysSecret;
use crate::status::Report;
use crate::validate::{UserFiles, is_wrong_data};

/// `applied` is the outcome of the apply. Returns the most useful of all outcomes.
pub async fn run(
    inputs: &Inputs<'_>,
    target: &Target,
    keys: &mut KeysSecret,
    user_files: &UserFiles,
    applied: Outcome,
    cache: &mut ResourceCache,
    report: &mut Report,
) -> Outcome {
    done!(recovery::run(inputs, keys, &cache.applier).await);
    // No other step may act on an etcd that is empty or belongs to another install.
    if is_wrong_data(&applied) {
        done!(replace_pods(inputs, target, keys, user_files, &cache.applier, true, &mut report.health).await);
        return applied;
    }
    let etcd = etcd::run(inputs, keys, &mut cache.etcd, &report.health).await;
    let local = LocalEtcd::of(&inputs.desired, keys.history(), &inputs.observed, &report.health);
    let damaged = local.map_or(DONE, |local| damage::check_files(local.members, &inputs.observed.children));
    let resized = local.map_or(DONE, LocalEtcd::may_resize);
    let expanded = execute::expand_claims(inputs, &keys.state, false).await.and(DONE);

    // A full etcd must not block the rollout, because a larger quota takes effect only in new pods.
    let may_roll_etcd = etcd == DONE || reason_of(&etcd) == Some(Reason::EtcdFull);
    done!(replace_pods(inputs, target, keys, user_files, &cache.applier, may_roll_etcd, &mut report.health).await);

    let has_bad_data = is_wrong_data(&etcd) || reason_of(&etcd) == Some(Reason::EtcdInconsistent);
    let backups = if has_bad_data { DONE } else { run_backup_schedule(inputs, keys, report).await };
    let all_answer = applied == DONE && etcd == DONE;
    let upgraded = upgrade(inputs, keys, &report.health, all_answer).await;
    let rotated =
        rotate(inputs, keys, cache, all_answer && report.health.values().all(|health| health.rolled_out)).await;
    let encrypted = encryption::run(inputs, keys, cache, &report.health, all_answer).await;
    let failover = failover::run(inputs, cache, &report.health, applied == DONE).await;
    first_cause([damaged, etcd, upgraded, rotated, encrypted, applied, failover, resized, expanded, backups])
}

async fn replace_pods(
    inputs: &Inputs<'_>,
    target: &Target,
    keys: &mut KeysSecret,
    user_files: &UserFiles,
    applier: &Applier,
    may_roll_etcd: bool,
    health: &mut Healths,
) -> Outcome {
    let children = &inputs.observed.children;
    let current = children.rollout(Etcd).filter(|_| applier.is_current(&children.names.workload(Etcd), &children.view));
    let rollout = match current.zip(target.desired.workload(Etcd)) {
        None => EtcdRollout::Held,
        Some(_) if !user_files.can_start(Etcd) => EtcdRollout::Held,
        Some(_) if needs_full_etcd_restart(&keys.files, inputs.observed.now) => EtcdRollout::AllAtOnce,
        Some((_, etcd)) if may_roll_etcd => EtcdRollout::OneAtATime(etcd.replicas as usize),
        Some(_) => EtcdRollout::OnlyUnready,
    };
    if let Some(health) = health.get_mut(&Etcd).filter(|_| current.is_some_and(|etcd| etcd.lacks_pods)) {
        health.problem = why_etcd_lacks_pods(inputs, target).await?.or(health.problem.take());
    }
    if let Some(health) = health.get_mut(&Etcd).filter(|health| health.problem.is_none() && !health.rolled_out) {
        health.problem = decide::pods::why_etcd_must_not_restart(&keys.state, &inputs.observed);
    }
    let decision = decide::pods::replace(&keys.state, &inputs.observed, rollout);
    execute::decision(inputs, keys, decision).await
}

/// Unlike a Deployment, a StatefulSet does not say why its pods are refused. A dry run of such a pod shows it.
async fn why_etcd_lacks_pods(inputs: &Inputs<'_>, target: &Target) -> Result<Option<PodProblem>, Error> {
    let Some(since) =
        inputs.observed.unready_since().filter(|since| inputs.observed.now.duration_since(*since) >= GRACE)
    else {
        return Ok(None);
    };
    Ok(match inputs.context.host.create(&inputs.workloads(target).etcd_pod()?, true).await {
        Err(cluster::Error::Refused { code: 400..500, message, .. }) => {
            Some(PodProblem { reason: Reason::PodBlocked, message: format!("cannot create a pod: {message}"), since })
        }
        _ => None,
    })
}

fn backups<'a>(inputs: &'a Inputs, keys: &KeysSecret) -> Backups<'a> {
    let names = &inputs.desired.names;
    Backups {
        names,
        folder: keys.state.backup_folder(names, keys.keys.fingerprint()) + "/",
        observed: &inputs.observed,
    }
}

async fn run_backup_schedule(inputs: &Inputs<'_>, keys: &mut KeysSecret, report: &mut Report) -> Outcome {
    let Some(desired) = inputs.desired.backup.as_ref().filter(|_| keys.state.has_served()) else { return DONE };
    let all: Vec<KarmadaBackup> = inputs.context.host.list(Kind::Backup, inputs.id.namespace(), "").await?;
    let backups = backups(inputs, keys);
    report.last_backup = Some(backups.last(&all));
    let (decision, mut unverified) = (backups.schedule(desired, &all), backups.unverified(desired, &all));
    let starts_one = decision.actions.iter().any(|action| matches!(action, Action::CreateBackup { .. }));
    let outcome = execute::decision(inputs, keys, decision).await;
    if starts_one && outcome == DONE {
        unverified.last_start = Some(inputs.observed.now);
    }
    report.unverified_backups = Some(unverified);
    outcome
}

async fn upgrade(inputs: &Inputs<'_>, keys: &mut KeysSecret, health: &Healths, all_answer: bool) -> Outcome {
    let backup = backup_before_upgrade(inputs, keys).await.unwrap_or_else(|error| Decision::new(Err(error)));
    let decision = decide::upgrade::next(&inputs.desired, &keys.state, health, all_answer, backup);
    execute::decision(inputs, keys, decision).await
}

/// The outcome is done only if the backup is verified, or if the spec asks for no backups.
async fn backup_before_upgrade(inputs: &Inputs<'_>, keys: &KeysSecret) -> Result<Decision, Error> {
    if inputs.desired.backup.is_none() {
        return Ok(Decision::new(DONE));
    }
    if !decide::upgrade::needs_backup(&inputs.desired, &keys.state) {
        return Ok(Decision::new(REQUEUE));
    }
    let (host, backups) = (&inputs.context.host, backups(inputs, keys));
    let backup: Option<KarmadaBackup> = host.get(&backups.upgrade_backup()).await?;
    let Some(spec) = host.metadata(&inputs.desired.names.spec_secret()).await? else {
        return Ok(Decision::new(REQUEUE));
    };
    Ok(backups.before_upgrade(backup.as_ref(), applied_at(&spec)))
}

/// `is_rolled_out` says that every pod has the current files, and every CA bundle inside Karmada is current.
async fn rotate(inputs: &Inputs<'_>, keys: &mut KeysSecret, cache: &ResourceCache, is_rolled_out: bool) -> Outcome {
    if is_rolled_out && decide::rotation::must_check_agents(keys) {
        let Some(session) = &cache.session else { return REQUEUE };
        let clusters = session.applier.cluster.list(Kind::Cluster, "", "").await.map_err(in_karmada)?;
        done!(decide::rotation::wait_for_unmanaged_agents(&clusters));
    }
    let mut members = is_rolled_out.then(Vec::new);
    let has_overlapped = decide::rotation::has_overlapped(&inputs.desired, keys, inputs.observed.now);
    if is_rolled_out && has_overlapped && decide::rotation::is_under_way(keys) {
        members =
            Some(match inputs.context.host.list::<KarmadaMember>(Kind::Member, inputs.id.namespace(), "").await {
                // If the KarmadaMember CRD is not installed, there are no members.
                Err(error) if error.has_code(404) => Vec::new(),
                listed => listed?,
            });
    }
    let decision = decide::rotation::advance(&inputs.desired, keys, members.as_deref(), &inputs.observed);
    execute::decision(inputs, keys, decision).await
}
