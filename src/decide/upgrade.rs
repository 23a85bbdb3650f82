//! Rolls out a new version, one stage at a time.

use super::decision::{Action, Decision};
use crate::api::Reason;
use crate::desired::Desired;
use crate::observed::Healths;
use crate::progress::{DONE, REQUEUE, waiting};
use crate::release::{Component, Origin, STAGES};
use crate::state::{Minor, State, Versions};

/// Whether an upgrade is due, and has not had its backup yet.
pub fn needs_backup(desired: &Desired, state: &State) -> bool {
    state.versions().is_some_and(|versions| !versions.is_upgrading && versions.next_stage(desired).is_some())
}

/// Whether the new release's CRDs must still wait. They are applied after the backup and the API server's upgrade, and
/// before any Karmada component is upgraded.
pub fn crds_must_wait(desired: &Desired, state: &State) -> bool {
    let is_karmada_stage = |stage: usize| STAGES[stage].iter().all(|component| component.origin() == Origin::Karmada);
    state.versions().is_some_and(|versions| {
        versions.is_pending(desired, Component::Webhook)
            && !(versions.is_upgrading && versions.next_stage(desired).is_some_and(is_karmada_stage))
    })
}

/// Whether to rename the old values of `purgeMode` now. Once the new CRDs are applied, nobody can write them again.
pub fn renames_purge_modes(desired: &Desired, state: &State) -> bool {
    state.versions().is_some_and(|versions| drops_old_purge_modes(desired, versions)) && !crds_must_wait(desired, state)
}

/// This holds until the controller manager of v1.19 has run on the data of an earlier minor.
fn drops_old_purge_modes(desired: &Desired, versions: &Versions) -> bool {
    versions.karmada < Minor(1, 19) && Minor::of_karmada(desired) >= Minor(1, 19)
}

/// Records what runs, and starts the next stage once the earlier ones are rolled out.
///
/// `all_answer` says that every server answered in this reconcile, and that every object in Karmada is applied.
/// `backup` is the decision about the backup before the upgrade. It counts only when the upgrade is about to begin.
pub fn next(desired: &Desired, state: &State, health: &Healths, all_answer: bool, backup: Decision) -> Decision {
    let runs = |component| health.get(&component).is_some_and(|health| health.rolled_out);
    let has_started = desired.components().any(|component| component.origin() == Origin::Karmada && runs(component));
    let first = has_started.then(|| Versions::new(Minor::of_karmada(desired)));
    let Some(before) = state.versions().cloned().or(first) else { return Decision::new(DONE) };
    let (mut versions, mut state) = (before.after_running(desired, runs), state.clone());
    let decision = match versions.next_stage(desired) {
        Some(stage) => start_stage(desired, &mut versions, stage, health, all_answer, backup),
        None => {
            versions.is_upgrading &= !desired.components().all(runs);
            Decision::new(DONE)
        }
    };
    state.serve(versions);
    decision.storing(state)
}

fn start_stage(
    desired: &Desired,
    versions: &mut Versions,
    stage: usize,
    health: &Healths,
    all_answer: bool,
    backup: Decision,
) -> Decision {
    let names = |components: &[Component]| Vec::from_iter(components.iter().map(|one| one.name())).join(", ");
    let lagging = |stages: &[&[Component]]| {
        Vec::from_iter(
            stages.concat().into_iter().filter(|one| health.get(one).is_some_and(|health| !health.rolled_out)),
        )
    };
    let (due, awaited) = (names(STAGES[stage]), lagging(&STAGES[..stage]));
    let wait = |what: &str| Decision::new(waiting(Reason::Upgrading, format!("waiting for {what}; next come {due}")));
    if !awaited.is_empty() {
        return wait(&names(&awaited));
    }
    // The user must be able to roll back a stage whose own pods fail, so only the earlier stages need to answer.
    // `all_answer` also shows that `purgeMode` has been renamed, which the new controller manager must not overtake.
    let needs_renaming =
        STAGES[stage].contains(&Component::ControllerManager) && drops_old_purge_modes(desired, versions);
    if !all_answer && (needs_renaming || lagging(&STAGES[stage..]).is_empty()) {
        return wait("every server to answer");
    }
    if !versions.is_upgrading {
        versions.is_upgrading = backup.outcome == DONE;
        // The next reconcile may have to apply the new CRDs before the first stage begins.
        return if versions.is_upgrading { Decision::new(REQUEUE) } else { backup };
    }
    versions.release(desired, STAGES[stage]);
    let message = format!("rolling out the new version of {due}");
    Decision::new(waiting(Reason::Upgrading, &message)).with([Action::EmitEvent(Reason::Upgrading, message)])
}

#[cfg(test)]
pub mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;
    use crate::decide::target;
    use crate::desired::RunAs;
    use crate::desired::tests::desired;
    use crate::observed::tests::healthy;
    use crate::progress::reason_of;
    use crate::release::Component::*;

    /// Takes one step while everything is healthy.
    pub fn step(state: &State, desired: &Desired) -> State {
        next(desired, state, &healthy(desired), true, Decision::new(DONE)).state.unwrap()
    }

    /// An install that has rolled out this spec.
    pub fn ran(spec: Value) -> State {
        step(&State::new(&desired(spec.clone())), &desired(spec))
    }

    #[test]
    fn purge_modes_are_renamed_only_between_the_crds_and_the_controller_manager_of_v1_19() {
        for (from, to, expected) in [
            ("v1.18.2", "v1.19.0", vec![false, true, false]),
            ("v1.17.5", "v1.18.2", vec![false]),
            ("v1.19.0", "v1.19.1", vec![false]),
        ] {
            let (desired, first) = (desired(json!({"tag": to})), ran(json!({"tag": from})));
            let states = std::iter::successors(Some(first), |state| Some(step(state, &desired)));
            let mut phases = Vec::from_iter(states.take(12).map(|state| renames_purge_modes(&desired, &state)));
            phases.dedup();
            assert_eq!(phases, expected, "{from} {to}");
        }
    }

    #[test]
    fn a_failing_scheduler_does_not_let_the_controller_manager_overtake_the_renaming() {
        let (desired, mut state) = (desired(json!({"tag": "v1.19.0"})), ran(json!({"tag": "v1.18.2"})));
        let mut health = healthy(&desired);
        health.get_mut(&Scheduler).unwrap().rolled_out = false;
        for _ in 0..12 {
            state = next(&desired, &state, &health, false, Decision::new(DONE)).state.unwrap();
        }
        assert!(renames_purge_modes(&desired, &state));
    }

    fn with_kubernetes(tag: &str, kubernetes: &str) -> Value {
        json!({"tag": tag, "kubernetes": {"tag": kubernetes}, "etcd": {"tag": "3.6.6-0"}})
    }

    fn images(desired: &Desired, state: &State) -> Vec<(Component, String)> {
        let now = target(desired, state, false, false, RunAs::default()).desired;
        STAGES.concat().into_iter().filter_map(|one| Some((one, now.workload(one)?.image.clone()))).collect()
    }

    #[test]
    fn an_install_has_served_once_a_karmada_component_is_rolled_out() {
        let desired = desired(json!({}));
        for (rolled_out, has_served) in [(0, false), (3, false), (4, true)] {
            let mut health = healthy(&desired);
            health.values_mut().skip(rolled_out).for_each(|health| health.rolled_out = false);
            let state = next(&desired, &State::new(&desired), &health, false, Decision::new(DONE)).state;
            assert_eq!(state.is_some_and(|state| state.has_served()), has_served);
        }
    }

    #[test]
    fn the_crds_wait_for_the_backup_even_if_the_webhook_is_pinned() {
        let spec = |tag| json!({"tag": tag, "components": {"webhook": {"image": "r.io/patched:1"}}});
        let mut state = ran(spec("v1.17.5"));
        assert!(crds_must_wait(&desired(spec("v1.18.2")), &state));
        state.serve(Versions { releases: Default::default(), ..state.versions().unwrap().clone() });
        assert!(
            crds_must_wait(&desired(spec("v1.18.2")), &state) && !crds_must_wait(&desired(spec("v1.17.5")), &state)
        );
    }

    #[test]
    fn an_upgrade_goes_stage_by_stage_and_can_be_rolled_back_until_the_controllers_run() {
        let (mut state, after) =
            (ran(with_kubernetes("v1.17.5", "v1.34.3")), desired(with_kubernetes("v1.18.2", "v1.34.4")));
        assert!(crds_must_wait(&desired(with_kubernetes("v1.18.2", "v1.34.3")), &state));
        state = step(&state, &after);
        let mut steps = Vec::new();
        while let Some(stage) = state.versions().unwrap().next_stage(&after) {
            let held_crds = crds_must_wait(&after, &state);
            state = step(&state, &after);
            let can_go_back = state.versions().unwrap().after_running(&after, |_| true).karmada == Minor(1, 17);
            steps.push((STAGES[stage][0], held_crds, can_go_back));
            assert_eq!(images(&after, &state).pop().unwrap().1.ends_with("v1.18.2"), STAGES[stage].contains(&Agent));
        }
        let expected = [
            (ApiServer, true, true),
            (KubeControllerManager, true, true),
            (Webhook, false, true),
            (ControllerManager, false, false),
            (Estimator, false, false),
        ];
        assert_eq!(steps, expected);
        assert!(!needs_backup(&desired(json!({"registry": "r.io:5000"})), &ran(json!({}))));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_image_changes_before_the_backup_or_while_an_earlier_stage_is_down(
            reconciles in prop::collection::vec((prop::option::of(0..7usize), any::<bool>(), any::<bool>()), 0..25),
        ) {
            let mut state = ran(with_kubernetes("v1.17.5", "v1.34.3"));
            let after = desired(with_kubernetes("v1.18.2", "v1.35.2"));
            let mut is_backed_up = false;
            for (down, all_answer, has_backup) in reconciles {
                let (mut health, down) = (healthy(&after), down.and_then(|index| after.components().nth(index)));
                down.inspect(|down| health.get_mut(down).unwrap().rolled_out = false);
                let backup = Decision::new(if has_backup { DONE } else { waiting(Reason::BackingUp, "") });
                let decision = next(&after, &state, &health, all_answer, backup);
                let before = images(&after, &state);
                state = decision.state.unwrap();
                let mut pairs = before.iter().zip(images(&after, &state));
                let changed = pairs.find(|(old, new)| *old != new).map(|(old, _)| old.0);
                let stage_of = |component| STAGES.iter().position(|stage| stage.contains(&component));
                if let Some(changed) = changed {
                    prop_assert!(is_backed_up && down.is_none_or(|down| stage_of(down) >= stage_of(changed)));
                    prop_assert_eq!(reason_of(&decision.outcome), Some(Reason::Upgrading));
                }
                is_backed_up |= has_backup;
            }
            let end = (0..8).fold(state, |state, _| step(&state, &after));
            let fresh = ran(with_kubernetes("v1.18.2", "v1.35.2"));
            prop_assert_eq!(end.versions(), fresh.versions());
        }
    }
}
