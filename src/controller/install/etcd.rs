//! Queries etcd, and takes the next step that [`crate::decide::etcd`] chooses.

use std::time::{Duration, Instant};

use futures::future::join_all;
use kube_runtime::events::EventType;

use super::inputs::Inputs;
use super::{execute, observe};
use crate::api::Reason;
use crate::decide::etcd::membership::Step;
use crate::decide::etcd::{LocalEtcd, Slots, change, damage, note_claims, space};
use crate::desired::{MAX_ETCD_MEMBERS, Names};
use crate::etcd::{self, Client, Defragmenter, consistency};
use crate::observed::Healths;
use crate::observed::etcd::{Consistency, EtcdStatus};
use crate::progress::{DONE, Error, Outcome, done};
use crate::release::Component::Etcd;
use crate::state::KeysSecret;
use crate::telemetry::Metric;

/// The time between two queries of an etcd that needs no action.
const IDLE_INTERVAL: Duration = Duration::from_secs(25);
/// A comparison reads every member's whole database. So the pause after it grows with the time that it took.
const PAUSE_PER_SECOND: u32 = 200;
const SHORTEST_PAUSE: Duration = Duration::from_mins(1);
const LONGEST_PAUSE: Duration = Duration::from_mins(10);
/// A change of members may rely only on a comparison that is at most this old.
const RECENT: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Cache {
    /// The last time that etcd was found to need no action.
    idle_at: Option<Instant>,
    defragmenter: Defragmenter,
    comparison: Option<Comparison>,
}

/// The last comparison of the members' hashes.
struct Comparison {
    /// The members' IDs by ordinal. The result says nothing about any other members.
    ids: Vec<Option<String>>,
    result: Consistency,
    ended: Instant,
    took: Duration,
}

pub async fn run(inputs: &Inputs<'_>, keys: &mut KeysSecret, cache: &mut Cache, health: &Healths) -> Outcome {
    let (Inputs { desired, observed, .. }, names) = (inputs, &inputs.desired.names);
    done!(execute::decision(inputs, keys, note_claims(&keys.state, &observed.children)).await);
    let was_just_idle = cache.idle_at.is_some_and(|at| at.elapsed() < IDLE_INTERVAL);
    let Some(etcd) =
        LocalEtcd::of(desired, keys.history(), observed, health).filter(|etcd| etcd.needs_query(was_just_idle))
    else {
        return DONE;
    };

    let client = execute::etcd_client(inputs, &keys.keys)?;
    let (status, mut members) = match query(inputs, etcd, &client).await {
        Ok(answers) => answers,
        Err(error) => {
            done!(etcd.after_failed_query(error.clone()));
            if let (Error::Retry(_, cause), true) = (error, etcd.ready() == etcd.wanted()) {
                tracing::warn!("the operator cannot manage etcd's members or space: {cause}");
            }
            cache.idle_at = Some(Instant::now());
            return DONE;
        }
    };
    cache.idle_at = None;
    let adds_member = matches!(etcd.next_step(&members.slots), Some(Step::AddLearner(_)));
    let consistency = compare(&client, names, &members, adds_member, &mut cache.comparison).await;
    let corruption = done!(damage::mark_corrupt(&mut members.slots, consistency, adds_member, names));
    if let Some(message) = &corruption {
        execute::emit_event(inputs, EventType::Warning, Reason::EtcdInconsistent, message).await;
    }

    let Some(step) = etcd.next_step(&members.slots) else { return manage_space(inputs, &client, &status, cache).await };
    let leader = names.etcd_url(status.leader);
    let proof = if change::needs_proof(etcd, step) { client.holds_karmada(&leader).await } else { Ok(false) };
    let outcome = match proof.map(|has_proof| change::take(etcd, step, &status, &members.ids, has_proof)) {
        Ok(decision) => execute::decision(inputs, keys, decision).await,
        Err(error) => Err(error.into()),
    };
    damage::explain(corruption, outcome)
}

async fn query(inputs: &Inputs<'_>, etcd: LocalEtcd<'_>, client: &Client) -> Result<(EtcdStatus, Slots), Error> {
    let names = &inputs.desired.names;
    let ask = async |ordinal| {
        let may_answer = etcd.ready() > 0 && ordinal < etcd.members.pods;
        if may_answer { client.status(&names.etcd_url(ordinal)).await.ok() } else { None }
    };
    let statuses = join_all((0..MAX_ETCD_MEMBERS).map(ask)).await;
    let leader = statuses.iter().position(|status| status.as_ref().is_some_and(|status| status.is_leader));
    let leader = leader
        .ok_or_else(|| Error::retry(Reason::ChangingEtcd, "the operator reaches no leader of etcd on port 2379"))?;
    let listed = client.members(&names.etcd_url(leader)).await?;
    let status = EtcdStatus { statuses, leader, listed, claims: observe::claims(&inputs.context.host, names).await? };
    etcd.slots(&status).map(|slots| (status, slots))
}

/// Returns the last comparison if it is recent enough, and otherwise compares the members' data now.
async fn compare<'a>(
    client: &Client,
    names: &Names,
    members: &Slots,
    adds_member: bool,
    last: &'a mut Option<Comparison>,
) -> &'a Consistency {
    let is_current = |last: &Comparison| {
        let pause = (last.took * PAUSE_PER_SECOND).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        let is_routine = !adds_member && !last.result.has_mismatch();
        last.ids == members.ids && last.ended.elapsed() < if is_routine { pause } else { RECENT }
    };
    let comparison = match last.take().filter(is_current) {
        Some(last) => last,
        None => {
            let votes = |ordinal: &usize| members.slots[*ordinal].member.is_some_and(|member| !member.is_learner);
            let voters = Vec::from_iter((0..members.slots.len()).filter(votes).map(|one| (one, names.etcd_url(one))));
            let began = Instant::now();
            let result = consistency::check(client, &voters).await;
            Comparison { ids: members.ids.clone(), result, ended: Instant::now(), took: began.elapsed() }
        }
    };
    &last.insert(comparison).result
}

/// Defragments members, and brings etcd back from a space alarm.
async fn manage_space(inputs: &Inputs<'_>, client: &Client, etcd: &EtcdStatus, cache: &mut Cache) -> Outcome {
    let (Inputs { context, id, desired, observed, .. }, names) = (inputs, &inputs.desired.names);
    let (members, quota) = (Vec::from_iter(etcd.statuses.iter().map_while(Clone::clone)), space::quota(desired));
    context.metrics.set(
        id,
        Metric::EtcdSizeBytes,
        members.iter().filter_map(|member| member.size.try_into().ok()).max(),
    );
    context.metrics.set(id, Metric::EtcdQuotaBytes, quota.try_into().ok());

    let all_are_healthy =
        members.len() == etcd.listed.len() && observed.children.rollout(Etcd).is_some_and(|etcd| etcd.complete);
    let is_full = etcd.statuses.iter().flatten().any(|member| member.is_out_of_space);
    let failed =
        |error: etcd::Error| if is_full { space::reclaiming(quota, &error.to_string()) } else { Err(error.into()) };
    let step =
        space::next(&members, quota, |ordinal| cache.defragmenter.ran_recently(ordinal)).filter(|_| all_are_healthy);
    let (ordinal, compact_to) = match step {
        None if is_full => return space::reclaiming(quota, "the operator reclaims space once every member is ready"),
        None => {
            cache.idle_at = Some(Instant::now());
            return DONE;
        }
        Some(space::Step::Full) => return Err(space::full(quota)),
        Some(space::Step::ClearAlarm) => {
            if let Err(error) = client.clear_space_alarms(&names.etcd_url(etcd.leader)).await {
                return failed(error);
            }
            execute::emit_event(inputs, EventType::Normal, Reason::ChangingEtcd, "cleared etcd's space alarm").await;
            cache.defragmenter = Defragmenter::default();
            return DONE;
        }
        Some(space::Step::Defragment(ordinal)) => (ordinal, None),
        Some(space::Step::Reclaim(ordinal)) => (ordinal, Some(members[ordinal].revision)),
    };
    if let Err(error) = cache.defragmenter.run(client, ordinal, &names.etcd_url(ordinal), compact_to).await {
        return failed(error);
    }
    let message = format!("defragmented {}", names.etcd_member(ordinal));
    execute::emit_event(inputs, EventType::Normal, Reason::ChangingEtcd, &message).await;
    if is_full { space::reclaiming(quota, "the operator is reclaiming space") } else { DONE }
}
