//! Decides the next step from etcd's current members to the desired members.
//!
//! The decision depends only on what is observed. One member changes at a time, and each joins as a learner. A healthy
//! member is removed only if all remaining members are healthy, or if its data is corrupt.

/// One ordinal of the StatefulSet.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct MemberSlot {
    pub member: Option<Member>,
    pub volume: Volume,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Member {
    pub is_learner: bool,
    pub is_healthy: bool,
    pub is_leader: bool,
    /// From etcd 3.5.19 on, a learner's pod is not ready. It stays unready for a moment after the promotion.
    pub is_pod_ready: bool,
    /// The member's volume no longer has the data that the member wrote.
    pub has_lost_data: bool,
    /// A majority of the members agree on data that differs from this member's.
    pub is_corrupt: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Volume {
    #[default]
    None,
    /// The install's own PVC, which no member is known to have used.
    Fresh,
    /// The install's own PVC, which a member has used.
    Used,
    /// Someone else's PVC, which they have offered for a new member.
    Offered,
    /// Someone else's PVC.
    Foreign,
    /// A PVC that is being deleted.
    Leaving,
}

pub struct Layout<'a> {
    pub slots: &'a [MemberSlot],
    pub wanted: usize,
    pub pods: usize,
    /// The number of members that etcd's clients are configured to use.
    pub served: usize,
    /// Whether all pods of those clients have that configuration.
    pub clients_updated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    AddLearner(usize),
    Promote(usize),
    Remove(usize),
    MoveLeader {
        from: usize,
        to: usize,
    },
    /// Deletes the PVC of a slot that has no member.
    DeleteClaim(usize),
    /// Sets the number of pods.
    Resize(usize),
    /// Sets the number of members that clients use.
    Serve(usize),
    Await(Awaited),
    /// Someone else's PVC has the name that a new member needs.
    NameTaken(usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Awaited {
    Member(usize),
    Volume(usize),
    Clients,
}

impl Awaited {
    /// `name` gives the name of the member with an ordinal.
    pub fn message(self, name: impl Fn(usize) -> String) -> String {
        match self {
            Self::Member(ordinal) => format!("waiting for {} to answer", name(ordinal)),
            Self::Volume(ordinal) => format!("waiting for the old claim of {} to go", name(ordinal)),
            Self::Clients => "waiting for the API servers to stop using the members that leave".into(),
        }
    }
}

pub fn next(layout: &Layout) -> Option<Step> {
    let Layout { slots, wanted, pods, served, clients_updated } = *layout;
    let members: Vec<_> =
        slots.iter().enumerate().filter_map(|(ordinal, slot)| Some((ordinal, slot.member?))).collect();
    let find = |test: &dyn Fn(usize, Member) -> bool| {
        members.iter().rfind(|(ordinal, member)| test(*ordinal, *member)).copied()
    };
    let needed = members.last().map_or(0, |(top, _)| top + 1);

    // Remove these first. Removing a member that is down never loses the quorum, and etcd adds none while one is down.
    let should_remove = |ordinal, member: Member| {
        (!member.is_healthy && (member.has_lost_data || ordinal >= wanted)) || (member.is_learner && ordinal >= wanted)
    };
    if let Some((ordinal, _)) = find(&should_remove) {
        return Some(Step::Remove(ordinal));
    }
    let is_good_voter = |_, member: Member| member.is_healthy && !member.is_learner && !member.is_corrupt;
    if let Some((corrupt, member)) = find(&|_, member| member.is_corrupt) {
        // The majority with the correct data stays, so the quorum is kept.
        return Some(match find(&is_good_voter) {
            Some((successor, _)) if member.is_leader => Step::MoveLeader { from: corrupt, to: successor },
            Some(_) => Step::Remove(corrupt),
            None => Step::Await(Awaited::Member(corrupt)),
        });
    }
    if pods < needed || pods > needed.max(wanted) {
        return Some(Step::Resize(needed.max(pods.min(wanted))));
    }
    if let Some((ordinal, learner)) = find(&|_, member| member.is_learner) {
        return Some(if learner.is_healthy { Step::Promote(ordinal) } else { Step::Await(Awaited::Member(ordinal)) });
    }
    let is_stale = |(ordinal, slot): &(usize, &MemberSlot)| {
        slot.member.is_none() && (slot.volume == Volume::Used || (slot.volume == Volume::Fresh && *ordinal >= pods))
    };
    if let Some((ordinal, _)) = slots.iter().enumerate().find(is_stale) {
        return Some(Step::DeleteClaim(ordinal));
    }

    let down = find(&|_, member| !member.is_healthy).map(|(ordinal, _)| Step::Await(Awaited::Member(ordinal)));
    if let Some(vacant) = (0..wanted).find(|ordinal| slots[*ordinal].member.is_none()) {
        // Adding a learner changes the pod template, and an outdated pod that is not ready gets replaced.
        let unready = find(&|_, member| !member.is_pod_ready).map(|(ordinal, _)| Step::Await(Awaited::Member(ordinal)));
        return down.or(Some(match slots[vacant].volume {
            Volume::Leaving => Step::Await(Awaited::Volume(vacant)),
            Volume::Foreign => Step::NameTaken(vacant),
            _ => unready.unwrap_or(Step::AddLearner(vacant)),
        }));
    }
    if served != wanted {
        return Some(Step::Serve(wanted));
    }
    let (last, member) = find(&|ordinal, _| ordinal >= wanted)?;
    down.or(Some(match member.is_leader {
        _ if !clients_updated => Step::Await(Awaited::Clients),
        true => Step::MoveLeader { from: last, to: 0 },
        false => Step::Remove(last),
    }))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// A model of etcd and its StatefulSet, which carries out each step.
    struct Model {
        slots: [MemberSlot; 5],
        pods: usize,
        served: usize,
        clients_updated: bool,
    }

    impl Model {
        fn of(members: usize) -> Self {
            let slot = |ordinal| MemberSlot {
                member: Some(Member {
                    is_healthy: true,
                    is_pod_ready: true,
                    is_leader: ordinal + 1 == members,
                    ..Member::default()
                }),
                volume: Volume::Used,
            };
            Self {
                slots: std::array::from_fn(
                    |ordinal| if ordinal < members { slot(ordinal) } else { MemberSlot::default() },
                ),
                pods: members,
                served: members,
                clients_updated: true,
            }
        }

        fn voters(&self) -> Vec<Member> {
            self.slots.iter().filter_map(|slot| slot.member).filter(|member| !member.is_learner).collect()
        }

        fn has_quorum(&self) -> bool {
            self.voters().iter().filter(|member| member.is_healthy).count() * 2 > self.voters().len()
        }

        fn step(&mut self, wanted: usize) -> Option<Step> {
            let Self { pods, served, clients_updated, .. } = *self;
            let step = next(&Layout { slots: &self.slots, wanted, pods, served, clients_updated })?;
            let all_are_healthy = self.voters().iter().all(|member| member.is_healthy);
            let slots = &mut self.slots;
            match step {
                Step::AddLearner(ordinal) => {
                    assert!(slots.iter().filter_map(|slot| slot.member).all(|member| member.is_healthy
                        && member.is_pod_ready
                        && !member.is_learner
                        && !member.is_corrupt));
                    assert_ne!(slots[ordinal].volume, Volume::Used);
                    slots[ordinal].member = Some(Member { is_learner: true, ..Member::default() });
                }
                Step::Promote(ordinal) => {
                    let member = slots[ordinal].member.as_mut().unwrap();
                    assert!(member.is_learner && member.is_healthy);
                    member.is_learner = false;
                }
                Step::Remove(ordinal) => {
                    let member = slots[ordinal].member.take().unwrap();
                    if member.is_corrupt {
                        assert!(!member.is_leader);
                    } else if member.is_healthy && !member.is_learner {
                        assert!(all_are_healthy && !member.is_leader && ordinal >= served && clients_updated);
                    } else {
                        assert!(member.has_lost_data || ordinal >= wanted);
                    }
                    slots[ordinal].volume = Volume::Used;
                }
                Step::MoveLeader { from, to } => {
                    [from, to].into_iter().for_each(|one| slots[one].member.as_mut().unwrap().is_leader = one == to)
                }
                Step::DeleteClaim(ordinal) => {
                    assert_eq!(slots[ordinal].member, None);
                    assert!(matches!(slots[ordinal].volume, Volume::Used | Volume::Fresh));
                    slots[ordinal].volume = Volume::Leaving;
                }
                Step::Await(Awaited::Volume(ordinal)) => {
                    slots[ordinal].volume = if ordinal < self.pods { Volume::Fresh } else { Volume::None }
                }
                Step::Await(Awaited::Member(ordinal)) => {
                    assert!(ordinal < self.pods);
                    let member = slots[ordinal].member.as_mut().unwrap();
                    (member.is_healthy, member.is_pod_ready) = (true, !member.is_learner);
                    slots[ordinal].volume = Volume::Used;
                }
                Step::Resize(pods) => {
                    assert!(slots[pods..].iter().all(|slot| slot.member.is_none()));
                    self.pods = pods;
                }
                Step::Serve(served) => (self.served, self.clients_updated) = (served, false),
                Step::Await(Awaited::Clients) => self.clients_updated = true,
                Step::NameTaken(ordinal) => slots[ordinal].volume = Volume::Offered,
            }
            assert!(self.has_quorum(), "{step:?}");
            Some(step)
        }
    }

    fn steps(model: &mut Model, wanted: usize) -> Vec<Step> {
        std::iter::from_fn(|| model.step(wanted)).collect()
    }

    #[test]
    fn someone_elses_claim_is_never_deleted_and_is_used_only_if_it_is_offered() {
        let mut model = Model::of(1);
        (model.slots[1].volume, model.slots[2].volume) = (Volume::Foreign, Volume::Offered);
        assert_eq!(steps(&mut model, 1), []);
        assert_eq!(steps(&mut model, 3)[..2], [Step::NameTaken(1), Step::AddLearner(1)]);
    }

    #[test]
    fn a_corrupt_leader_hands_over_before_it_is_replaced() {
        use Step::*;
        let mut model = Model::of(3);
        model.slots[2].member.as_mut().unwrap().is_corrupt = true;
        let expected = [
            MoveLeader { from: 2, to: 1 },
            Remove(2),
            DeleteClaim(2),
            Await(Awaited::Volume(2)),
            AddLearner(2),
            Await(Awaited::Member(2)),
            Promote(2),
        ];
        assert_eq!(steps(&mut model, 3), expected);
    }

    #[test]
    fn one_member_becomes_three_through_learners_and_three_become_one_after_the_clients_know() {
        use Step::*;
        let joining =
            |ordinal| [AddLearner(ordinal), Resize(ordinal + 1), Await(Awaited::Member(ordinal)), Promote(ordinal)];
        assert_eq!(
            steps(&mut Model::of(1), 3),
            [&joining(1)[..], &[Await(Awaited::Member(1))], &joining(2), &[Serve(3)]].concat()
        );
        assert_eq!(
            steps(&mut Model::of(3), 1),
            [
                Serve(1),
                Await(Awaited::Clients),
                MoveLeader { from: 2, to: 0 },
                Remove(2),
                Resize(2),
                DeleteClaim(2),
                Remove(1),
                Resize(1),
                DeleteClaim(1)
            ]
        );
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_sequence_of_resizes_and_failures_keeps_the_quorum_and_ends_at_the_desired_size(
            start in 0..3usize,
            events in prop::collection::vec(
                (0..3usize, 0..12usize, prop::option::of((0..5usize, any::<bool>()))),
                1..8,
            ),
        ) {
            let (mut model, mut wanted) = (Model::of(start * 2 + 1), 0);
            for (size_index, steps, failure) in events {
                wanted = size_index * 2 + 1;
                if let Some((ordinal, has_lost_data)) = failure
                    && let Some(member) = model.slots[ordinal].member.filter(|member| member.is_healthy)
                {
                    model.slots[ordinal].member =
                        Some(Member { is_healthy: false, is_leader: false, has_lost_data, ..member });
                    if !model.has_quorum() {
                        model.slots[ordinal].member = Some(member);
                    }
                }
                (0..steps).for_each(|_| _ = model.step(wanted));
            }
            prop_assert!((0..60).any(|_| model.step(wanted).is_none()));
            prop_assert_eq!((model.voters().len(), model.pods, model.served), (wanted, wanted, wanted));
            prop_assert!(model.voters().iter().all(|member| !member.has_lost_data));
            let is_cleared =
                |slot: &MemberSlot| slot.member.is_none() && matches!(slot.volume, Volume::None | Volume::Leaving);
            prop_assert!(model.slots[wanted..].iter().all(is_cleared));
        }
    }
}
