//! Which workloads run now, with which images, and in which order they are created.

use crate::desired::{Desired, EtcdStart, RunAs, Target};
use crate::observed::Observed;
use crate::pki::encryption::FILE_PREFIX;
use crate::release::Component::{self, *};
use crate::state::{Members, Recovery, State};

/// How far a reconcile got inside Karmada.
#[derive(Clone, Copy, Default)]
pub struct KarmadaApi {
    /// The namespace, CRDs, roles and admission are in place.
    pub has_base_objects: bool,
    /// The Cluster API and the webhook answer.
    pub serves_clusters: bool,
    /// The objects of disabled add-ons have been deleted.
    pub pruned: bool,
}

/// Returns the images and the storage to use now. They differ from the spec's until an upgrade or a change of etcd has
/// finished.
pub fn at_current_step(desired: &Desired, state: &State) -> Desired {
    let mut now = Desired { store: state.store(), ..desired.clone() };
    if let Some(etcd) = now.workloads.get_mut(&Etcd) {
        etcd.replicas =
            if state.recovery().is_some_and(|recovery| !recovery.is_copied) { 0 } else { state.etcd_pods() as i32 };
    }
    let for_members = [(&Estimator, &mut now.estimator), (&Agent, &mut now.agent)];
    for (component, workload) in now.workloads.iter_mut().chain(for_members) {
        if let Some(held) = state.versions().and_then(|versions| versions.held_image(desired, *component)) {
            workload.image = held.clone();
        }
    }
    now
}

/// Returns what should run now. The name of the encryption configuration is a placeholder, because it depends on keys.
pub fn target(desired: &Desired, state: &State, has_estimators: bool, is_rotating: bool, run_as: RunAs) -> Target {
    let copied = state.recovery().filter(|recovery| recovery.is_copied);
    let start = |members: &Members| EtcdStart {
        initial_cluster: copied.map_or_else(|| members.initial_cluster(), Recovery::initial_cluster),
        exists: members.state_in_secret.then_some(state.versions().is_some()),
        starts_on_livez: members.starts_on_livez,
        data_folder: copied.map_or(members.data_folder, |recovery| recovery.folder),
    };
    Target {
        desired: at_current_step(desired, state),
        etcd: state.members().map(start),
        has_estimators,
        is_rotating,
        encryption_file: desired.security.encrypts().then(|| format!("{FILE_PREFIX}config.json")),
        run_as,
    }
}

/// Returns what a new install with this spec would run.
pub fn first_target(desired: &Desired, run_as: RunAs) -> Target {
    target(desired, &State::new(desired), false, false, run_as)
}

/// A workload that exists is always repaired. A new one is created once its dependencies are up.
pub fn is_due(component: Component, desired: &Desired, observed: &Observed, karmada: KarmadaApi) -> bool {
    observed.has_workload(component)
        || match component {
            Etcd => true,
            ApiServer => desired.external_etcd.is_some() || observed.children.any_running(Etcd),
            KubeControllerManager | AggregatedApiServer | Webhook => karmada.has_base_objects,
            _ => karmada.serves_clusters,
        }
}

#[cfg(test)]
pub mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::desired::tests::desired;
    use crate::observed::Child;
    use crate::observed::tests::{add, observed, with_etcd_pods};
    use crate::state::Record;
    use crate::state::tests::{restoring, served};

    /// What a new install with this spec runs.
    pub fn first(spec: Value) -> Target {
        first_target(&desired(spec), RunAs::default())
    }

    #[test]
    fn each_workload_waits_for_what_it_needs() {
        let (desired, none) = (desired(json!({})), KarmadaApi::default());
        let base = KarmadaApi { has_base_objects: true, ..none };
        for (observed, karmada, due) in [
            (observed(), none, 1),
            (with_etcd_pods("down"), none, 2),
            (with_etcd_pods("up"), base, 5),
            (with_etcd_pods("up"), KarmadaApi { serves_clusters: true, ..base }, 7),
        ] {
            let found = desired.components().filter(|component| is_due(*component, &desired, &observed, karmada));
            assert_eq!(Vec::from_iter(found), Vec::from_iter(Component::all().take(due)));
        }
    }

    #[test]
    fn the_deployment_of_a_deleted_install_of_the_same_name_does_not_count_as_existing() {
        let is_due = |owner: Option<&str>, karmada| {
            let (desired, mut observed) = (desired(json!({})), observed());
            observed.metadata.uid = Some("ours".into());
            add(
                &mut observed,
                desired.names.workload(Scheduler),
                Child { owner: owner.map(Into::into), ..Child::default() },
            );
            is_due(Scheduler, &desired, &observed, karmada)
        };
        let (early, ready) = (KarmadaApi::default(), KarmadaApi { serves_clusters: true, ..KarmadaApi::default() });
        assert!(is_due(Some("ours"), early) && is_due(None, early));
        assert!(!is_due(Some("deleted"), early) && is_due(Some("deleted"), ready));
    }

    #[test]
    fn several_members_are_told_that_their_cluster_exists_once_karmada_has_run() {
        let three = json!({"etcd": {"replicas": 3}});
        let earlier = r#"{"store":{"local":{"replicas":3,"size":"8Gi","storageClassName":null}},"minor":"v1.18"}"#;
        for (state, exists) in [
            (State::new(&desired(three.clone())), Some(false)),
            (served(three.clone()), Some(true)),
            (served(json!({})), None),
            (restoring(three.clone(), "a", None), None),
            (Record::parse(earlier).unwrap(), None),
        ] {
            let target = target(&desired(three.clone()), &state, false, false, RunAs::default());
            assert_eq!(target.etcd.unwrap().exists, exists, "{state:?}");
        }
    }
}
