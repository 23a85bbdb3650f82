//! Notices members whose data is lost, unreadable, or different from that of the others.

use super::membership::MemberSlot;
use crate::api::Reason;
use crate::desired::Names;
use crate::observed::etcd::Consistency;
use crate::observed::{Children, Crash};
use crate::progress::{DONE, Error, NotReady, Outcome, Progress, waiting};
use crate::state::Members;

fn crashes(children: &Children, ordinal: usize) -> bool {
    let problem = children.get(&children.names.etcd_pod(ordinal)).and_then(|pod| pod.problem.as_ref());
    let is_sidecars = children.etcd_pod(ordinal).is_some_and(|pod| pod.only_sidecar_fails);
    problem.is_some_and(|problem| problem.reason == Reason::CrashLooping) && !is_sidecars
}

/// A pod that is only down, or that fails for another reason, does not count as having lost its data.
pub fn has_lost_data(members: &Members, children: &Children, ordinal: usize) -> bool {
    let log_shows_loss = match children.etcd_pod(ordinal).and_then(|pod| pod.crash) {
        Some(Crash::CannotJoin) => members.claims.contains_key(&ordinal),
        crash => crash == Some(Crash::LostData),
    };
    let is_replaced = |uid| crashes(children, ordinal) && members.had_another_claim(ordinal, uid);
    log_shows_loss || children.etcd_claim(ordinal).is_some_and(|claim| claim.is_lost || is_replaced(&claim.uid))
}

/// Fails if a member crashes because it cannot read its files. The operator does not replace such a member by itself,
/// because a log is weak evidence on which to delete a volume.
pub fn check_files(members: &Members, children: &Children) -> Outcome {
    let has_quorum =
        (0..members.pods).filter(|ordinal| children.is_etcd_pod_ready(*ordinal)).count() * 2 > members.pods;
    for ordinal in (0..members.pods).filter(|one| crashes(children, *one) && !has_lost_data(members, children, *one)) {
        let cause = match children.etcd_pod(ordinal).and_then(|pod| pod.crash) {
            Some(Crash::DamagedFiles) => "its database or its log is damaged",
            Some(Crash::StackTrace) if has_quorum => {
                "it ends with a stack trace while the others run, so its database is probably damaged"
            }
            _ => continue,
        };
        let (name, claim) = (children.names.etcd_member(ordinal), children.names.etcd_claim(ordinal));
        let remedy = if has_quorum {
            &format!(
                "The other members have the data. To replace this one, delete {claim} and then Pod {name}. The PVC \
                 stays until the pod is gone, so use --wait=false"
            )
        } else {
            "No majority of members runs, so keep its claim. Bring back the other members, if there are any, or \
             restore a backup into a new install; see docs/backups.md"
        };
        return Err(Error::Stalled(
            Reason::EtcdDamaged,
            format!("etcd member {name} keeps crashing: {cause}. {remedy}"),
        ));
    }
    DONE
}

/// Marks the members that a majority has outvoted, and returns a message that names them. A new member copies the
/// leader's data, so with `adds_member` the members must have been compared.
pub fn mark_corrupt(
    slots: &mut [MemberSlot],
    found: &Consistency,
    adds_member: bool,
    names: &Names,
) -> Outcome<Option<String>> {
    let list = |ordinals: &[usize]| Vec::from_iter(ordinals.iter().map(|one| names.etcd_member(*one))).join(", ");
    match found {
        Consistency::Unknown if adds_member => {
            waiting(Reason::ChangingEtcd, "waiting until the members' data can be compared")
        }
        Consistency::Agreed | Consistency::Unknown => Ok(Progress::Done(None)),
        Consistency::NoMajority(members) => Err(Error::Stalled(
            Reason::EtcdInconsistent,
            format!(
                "the etcd members {} do not have the same data, and no majority shows which is right. The operator \
                 changes no member and takes no backup. Bring back any member that is down, or restore a backup into \
                 a new install; see docs/etcd.md",
                list(members)
            ),
        )),
        Consistency::Corrupt(members) => {
            for ordinal in members {
                slots[*ordinal].member.iter_mut().for_each(|member| member.is_corrupt = true);
            }
            let members = list(members);
            let message =
                format!("the data of etcd member {members} differs from the majority's, so the operator replaces it");
            Ok(Progress::Done(Some(message)))
        }
    }
}

/// While a corrupt member is replaced, the status names the corruption as the cause of each step.
pub fn explain(corruption: Option<String>, step: Outcome) -> Outcome {
    match corruption.zip(NotReady::of(&step).filter(|step| !step.stalled)) {
        Some((cause, step)) => waiting(Reason::EtcdInconsistent, format!("{cause}: {}", step.message)),
        None => step,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::decide::etcd::membership::Member;
    use crate::observed::tests::{add_claim, observed, with_etcd_pods};
    use crate::progress::reason_of;

    #[test]
    fn a_member_has_lost_its_data_only_if_its_log_says_so_or_it_crashes_on_another_claim() {
        for (pod, uid, expected) in [
            ("emptied", "known", true),
            ("crashing", "other", true),
            ("crashing", "known", false),
            ("down", "other", false),
        ] {
            let members = Members { claims: [(0, "known".into())].into(), ..Members::new(1, "8Gi".into(), None) };
            let mut observed = with_etcd_pods(pod);
            add_claim(&mut observed, 0, uid);
            assert_eq!(has_lost_data(&members, &observed.children, 0), expected, "{pod} {uid}");
        }
    }

    #[test]
    fn the_user_is_told_to_delete_a_damaged_volume_only_while_a_majority_runs() {
        for (pods, expected) in [
            ("up up damaged", "delete PersistentVolumeClaim data-demo-etcd-2"),
            ("up panicking up", "delete PersistentVolumeClaim data-demo-etcd-1"),
            ("up down damaged", "keep its claim"),
            ("damaged", "keep its claim"),
            ("panicking", ""),
            ("up up crashing", ""),
        ] {
            let members = Members::new(pods.split(' ').count(), "8Gi".into(), None);
            let message =
                NotReady::of(&check_files(&members, &with_etcd_pods(pods).children)).map(|found| found.message);
            assert!(
                message.as_ref().map_or(expected.is_empty(), |text| !expected.is_empty() && text.contains(expected)),
                "{pods}"
            );
        }
    }

    #[test]
    fn only_an_outvoted_member_is_corrupt_and_none_is_added_without_a_comparison() {
        for (found, adds_member, reason, corrupt) in [
            (Consistency::Agreed, true, None, [false; 3]),
            (Consistency::Unknown, false, None, [false; 3]),
            (Consistency::Unknown, true, Some(Reason::ChangingEtcd), [false; 3]),
            (Consistency::NoMajority(vec![0, 1]), false, Some(Reason::EtcdInconsistent), [false; 3]),
            (Consistency::Corrupt(vec![1]), false, None, [false, true, false]),
        ] {
            let mut slots = [MemberSlot { member: Some(Member::default()), ..MemberSlot::default() }; 3];
            let outcome = mark_corrupt(&mut slots, &found, adds_member, &observed().children.names);
            assert_eq!((reason_of(&outcome), slots.map(|slot| slot.member.unwrap().is_corrupt)), (reason, corrupt));
        }
    }
}
