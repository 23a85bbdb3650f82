//! Takes one step of a change to etcd's membership.

use super::changing;
use super::observe::EtcdStatus;
use crate::api::Reason;
use crate::controller::error::ReconcileError;
use crate::controller::install::claims::Claim;
use crate::controller::install::keys::KeysSecret;
use crate::controller::install::pods::delete_as_seen;
use crate::controller::install::reconciler::Reconciler;
use crate::desired::InitialCluster;
use crate::etcd::Client;
use crate::etcd::membership::Step;
use crate::status::Detail;

impl Reconciler<'_> {
    /// The record is stored before the step is taken, so that the operator can resume after a crash.
    pub(super) async fn change_members(
        &self,
        step: Step,
        client: &Client,
        etcd_status: &EtcdStatus,
        keys_secret: &mut KeysSecret,
    ) -> Result<(), ReconcileError> {
        let (host, mut record) = (&self.context.host, keys_secret.record.clone());
        let claim_uid = |ordinal: usize| etcd_status.claims[ordinal].as_ref().map(Claim::uid);
        // If the other members have started an empty cluster, this member may have the only copy of the data.
        if matches!(step, Step::Remove(_) | Step::DeleteClaim(_))
            && record.has_served()
            && !client.holds_karmada(&self.url(etcd_status.leader)).await.map_err(changing)?
        {
            return Err(self.data_lost("etcd is empty"));
        }
        // The initial cluster is pinned in the record, so that a new replica count alone restarts no member.
        let initial_cluster = record.seed.get_or_insert_with(|| InitialCluster {
            members: (0..keys_secret.record.served()).collect(),
            existing: false,
        });
        match step {
            Step::AddLearner(new) => {
                let members =
                    (0..etcd_status.ids.len()).filter(|ordinal| *ordinal == new || etcd_status.ids[*ordinal].is_some());
                *initial_cluster =
                    InitialCluster { members: members.map(|ordinal| ordinal as i32).collect(), existing: true };
                record.volumes.remove(&(new as i32));
                // The new initial cluster replaces the pods anyway, so they can get the newer startup probe now.
                record.starts_on_livez = true;
            }
            Step::Remove(old) => {
                // The member's next pod must join the cluster, and not start a new one on its empty volume.
                initial_cluster.existing |= (old as i32) < self.target.store.replicas();
                claim_uid(old).inspect(|uid| record.note_removal(old as i32, uid));
            }
            // Recording the old UID lets the operator recognise the replacement claim as new.
            Step::DeleteClaim(old) => record.volumes.extend(claim_uid(old).map(|uid| (old as i32, uid.into()))),
            Step::Resize(pods) => record.resize(pods as i32),
            Step::Serve(members) => record.serve(members as i32),
            _ => record = keys_secret.record.clone(),
        }
        keys_secret.record(host, self.host(), record).await?;

        let (leader, name) =
            (self.url(etcd_status.leader), |ordinal: usize| self.desired.names.etcd_member(ordinal as i32));
        let id = |ordinal: usize| etcd_status.ids[ordinal].as_deref().unwrap_or_default();
        let is_follower = |ordinal: &usize| *ordinal != etcd_status.leader && etcd_status.ids[*ordinal].is_some();
        let followers = Vec::from_iter((0..etcd_status.ids.len()).filter(is_follower).map(|ordinal| self.url(ordinal)));
        let (done, message) = match step {
            Step::AwaitMember(ordinal) => return Err(changing(format!("waiting for {} to answer", name(ordinal)))),
            Step::AwaitVolume(ordinal) => {
                // A deleted claim stays for as long as a pod uses it.
                let pod = self.etcd_pod(ordinal as i32);
                if matches!(self.detail(&pod), Some(Detail::Pod(_))) {
                    delete_as_seen(host, &pod, self.view).await?;
                }
                return Err(changing(format!("waiting for the old claim of {} to go", name(ordinal))));
            }
            Step::AwaitClients => {
                return Err(changing("waiting for the API servers to stop using the members that leave"));
            }
            Step::NameTaken(ordinal) => return Err(self.claim_name_taken(ordinal as i32)),
            Step::Resize(_) | Step::Serve(_) => return Err(ReconcileError::Requeue),
            Step::AddLearner(new) => (
                client.add_learner(&leader, &followers, &self.peer_url(new)).await,
                format!("added {} as a learner", name(new)),
            ),
            Step::Promote(new) => {
                (client.promote(&leader, id(new)).await, format!("made {} a voting member", name(new)))
            }
            Step::Remove(old) => {
                (client.remove(&leader, &followers, id(old)).await, format!("removed the member {}", name(old)))
            }
            Step::MoveLeader { from, to } => {
                (client.move_leader(&self.url(from), id(to)).await, format!("made {} the leader", name(to)))
            }
            Step::DeleteClaim(old) => {
                if let Some(claim) = &etcd_status.claims[old] {
                    claim.delete_if_owned(host).await?;
                }
                (Ok(()), format!("deleted the claim of {}, which is no member", name(old)))
            }
        };
        done.map_err(changing)?;
        self.emit_event(Reason::ChangingEtcd, &message).await;
        Err(changing(message))
    }
}
