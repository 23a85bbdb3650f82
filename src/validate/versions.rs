//! Which changes of a version are allowed.

use crate::api::Reason;
use crate::desired::{Desired, Invalid};
use crate::progress::Error;
use crate::release::Component::{ApiServer, ControllerManager, Etcd};
use crate::release::{Origin, STAGES};
use crate::state::{EtcdRelease, Minor, Versions, pins_earlier_controllers};

/// An upgrade from an earlier 3.5 release can bring back removed members, or turn voters into learners.
const OLDEST_UPGRADABLE_TO_3_6: EtcdRelease = EtcdRelease(Minor(3, 5), 32);

/// Checks that Karmada, Kubernetes and etcd each move only forwards, and by at most one minor.
pub fn check(versions: &Versions, desired: &Desired) -> Result<(), Invalid> {
    let field = if pins_earlier_controllers(desired) { desired.version_field(ControllerManager) } else { "tag".into() };
    check_step("Karmada", field, Some(versions.karmada), Some(Minor::of_karmada(desired)))?;
    check_step("Kubernetes", desired.version_field(ApiServer), versions.kubernetes, Minor::of(desired, ApiServer))?;
    check_step("etcd", desired.version_field(Etcd), versions.etcd, Minor::of(desired, Etcd))
}

/// Checks that the spec can run on the data of a backup.
pub fn check_backup(backed_up: &Versions, desired: &Desired) -> Result<(), Error> {
    check(backed_up, desired)
        .map_err(|invalid| Error::stalled(Reason::UnsupportedChange, format!("for this backup, {invalid}")))
}

/// Checks each Karmada component on its own, and etcd's patch release.
pub fn check_change(versions: &Versions, desired: &Desired) -> Result<(), Invalid> {
    let target = Some(Minor::of_karmada(desired));
    for component in STAGES.concat().into_iter().filter(|component| component.origin() == Origin::Karmada) {
        let Some((workload, image)) = desired.workload(component).zip(versions.images.get(&component)) else {
            continue;
        };
        // A stuck stage may be rolled back, so only steps forward are checked here.
        let released = versions.released_minor(component);
        if released < target {
            check_step(component.name(), "tag".into(), released, target)?;
        }
        let (had, wanted) = (Minor::of_karmada_image(image), Minor::of_karmada_image(&workload.image));
        // During an upgrade, the controller manager's recorded image may never have run.
        let has_run = !versions.is_upgrading || had <= Some(versions.karmada);
        if had < wanted || (component == ControllerManager && has_run) {
            check_step(component.name(), desired.version_field(component), had, wanted)?;
        }
    }
    match (versions.running_etcd(), EtcdRelease::of(desired)) {
        (Some(had), Some(wanted)) if had < OLDEST_UPGRADABLE_TO_3_6 && had.0 == Minor(3, 5) && wanted.0 > had.0 => {
            let remedy = format!(
                "etcd {had} has run on the data, and etcd supports an upgrade to 3.6 only from \
                 {OLDEST_UPGRADABLE_TO_3_6} or later; first set it to such a 3.5 release, and wait for Ready"
            );
            Err(Invalid::new(desired.version_field(Etcd), remedy))
        }
        _ => Ok(()),
    }
}

fn check_step(name: &str, field: String, had: Option<Minor>, wanted: Option<Minor>) -> Result<(), Invalid> {
    let Some((had, wanted)) = had.zip(wanted) else { return Ok(()) };
    let next = Minor(had.0, had.1.saturating_add(1));
    let v = if matches!(name, "Kubernetes" | "etcd") { "" } else { "v" };
    let remedy = match wanted {
        _ if wanted < had => {
            format!("downgrades are not supported; go back to a {v}{had} release, or restore a backup")
        }
        _ if wanted > next => {
            format!("no minor can be skipped; first set it to a {v}{next} release, and wait for Ready")
        }
        _ => return Ok(()),
    };
    Err(Invalid::new(
        field,
        format!("{name} {v}{had} has run on the data, and the spec leads to {v}{wanted}: {remedy}"),
    ))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::decide::upgrade::tests as upgrade;
    use crate::desired::tests::desired;
    use crate::release::Component::{self, Agent};

    fn ran(spec: Value) -> Versions {
        upgrade::ran(spec).versions().unwrap().clone()
    }

    #[test]
    fn a_downgrade_or_a_skipped_minor_is_refused_with_the_remedy() {
        let old = json!({"tag": "v1.16.3", "kubernetes": {"tag": "v1.33.4"}, "etcd": {"tag": "3.5.16-0"}});
        for (before, after, expected) in [
            (json!({"tag": "v1.16.3"}), json!({"tag": "v1.17.5"}), ""),
            (json!({}), json!({"tag": "v1.18.0", "kubernetes": {"tag": "2026.1"}}), ""),
            (
                json!({"tag": "v1.16.3"}),
                json!({}),
                "spec.tag: Karmada v1.16 has run on the data, and the spec leads to v1.18: \
                 no minor can be skipped; first set it to a v1.17",
            ),
            (
                json!({}),
                json!({"tag": "v1.17.5"}),
                "spec.tag: Karmada v1.18 has run on the data, and the spec leads to v1.17: \
                 downgrades are not supported",
            ),
            (
                old,
                json!({"tag": "v1.17.5"}),
                "spec.kubernetes.tag: Kubernetes 1.33 has run on the data, and the spec leads to 1.35",
            ),
            (
                json!({}),
                json!({"etcd": {"image": "r.io:5000/etcd:v3.5.1@sha256:ab"}}),
                "spec.etcd.image: etcd 3.6 has run",
            ),
        ] {
            let error = check(&ran(before), &desired(after)).err().map(|error| error.to_string()).unwrap_or_default();
            assert!(error.starts_with(expected) && error.is_empty() == expected.is_empty(), "{error}");
        }
    }

    fn pinning(tag: &str, component: &str, image: &str) -> Value {
        json!({"tag": tag, "kubernetes": {"tag": "v1.34.3"}, "components": {component: {"image": image}}})
    }

    /// Rolls out stage after stage, up to and including the stage of `last`.
    fn roll_out(versions: &mut Versions, desired: &Desired, last: Component) {
        while let Some(stage) = versions.next_stage(desired).filter(|_| versions.is_pending(desired, last)) {
            versions.release(desired, STAGES[stage]);
            *versions = versions.after_running(desired, |_| true);
        }
        versions.is_upgrading = versions.next_stage(desired).is_some();
    }

    fn refusal(versions: &Versions, spec: Value) -> String {
        let desired = desired(spec);
        let checked = check(versions, &desired).and(check_change(versions, &desired));
        checked.err().map(|error| error.to_string()).unwrap_or_default()
    }

    #[test]
    fn a_pinned_controller_manager_waits_for_its_stage_like_any_other() {
        let spec = |tag| pinning(tag, "controllerManager", "r.io/patched@sha256:ab");
        let (mut versions, target) = (ran(spec("v1.16.3")), desired(spec("v1.17.5")));
        versions = versions.after_running(&target, |_| true);
        assert_eq!((versions.karmada, &*refusal(&versions, spec("v1.16.3"))), (Minor(1, 16), ""));
        assert!(refusal(&versions, spec("v1.18.2")).contains("no minor can be skipped"));

        roll_out(&mut versions, &target, ControllerManager);
        assert_eq!(versions.karmada, Minor(1, 17));
        assert!(refusal(&versions, spec("v1.18.2")).starts_with("spec.tag: karmada-scheduler-estimator v1.16 has run"));
        roll_out(&mut versions, &target, Agent);
        assert_eq!(refusal(&versions, spec("v1.18.2")), "");
    }

    #[test]
    fn the_tag_of_a_pinned_image_follows_the_same_rules() {
        let spec = |tag, pinned| pinning(tag, "controllerManager", &format!("r.io/controllers:{pinned}"));
        let mut versions = ran(spec("v1.16.3", "v1.16.3"));
        let field = "spec.components.controllerManager.image";
        assert!(refusal(&versions, spec("v1.16.3", "v1.18.2")).starts_with(field));

        roll_out(&mut versions, &desired(spec("v1.17.5", "v1.16.3")), Agent);
        assert_eq!(refusal(&versions, spec("v1.16.3", "v1.16.3")), "");
        assert!(refusal(&versions, spec("v1.18.2", "v1.16.3")).starts_with(field));
        roll_out(&mut versions, &desired(spec("v1.17.5", "v1.17.5")), ControllerManager);
        assert!(refusal(&versions, spec("v1.17.5", "v1.16.3")).contains("downgrades are not supported"));
    }

    #[test]
    fn etcd_moves_to_3_6_only_from_a_late_3_5() {
        let etcd = |tag| json!({"etcd": {"tag": tag}});
        for (before, after, is_refused) in [
            ("3.5.16-0", "3.6.6-0", true),
            ("3.5.16-0", "3.5.32-0", false),
            ("v3.5.32", "3.6.6-0", false),
            ("3.6.0-0", "3.6.3-0", false),
            ("3.6.0-0", "3.6.4-0", false),
            ("3.6.4-0", "3.6.4-0", false),
            ("ours", "3.6.6-0", false),
        ] {
            let versions = ran(etcd(before));
            for versions in [Versions { etcd_release: None, ..versions.clone() }, versions] {
                assert_eq!(
                    refusal(&versions, etcd(after)).contains("only from 3.5.32"),
                    is_refused,
                    "{before} {after}"
                );
            }
        }
    }
}
