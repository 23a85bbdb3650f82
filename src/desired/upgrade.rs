//! Which version changes are allowed, and in which order the components are upgraded.

use super::{Desired, Invalid, Record};
use crate::release::Component::{self, *};
use crate::release::{Origin, Release};

/// The stages of an upgrade. A stage starts when all earlier stages are rolled out and answer requests. Karmada's CRDs
/// are applied just before the webhook's stage.
pub const STAGES: [&[Component]; 7] = [
    &[Etcd],
    &[ApiServer],
    &[KubeControllerManager],
    &[Webhook, AggregatedApiServer],
    &[ControllerManager, Scheduler],
    &[Descheduler, Search, MetricsAdapter],
    &[Estimator, Agent],
];

/// Returns the tag and the digest. Moving an image to another registry is not an upgrade.
fn version(image: &str) -> &str {
    let name = image.rsplit('/').next().unwrap_or(image);
    name.find([':', '@']).map_or("", |start| &name[start + 1..])
}

/// The image that the component keeps until its stage starts. `None` if it already has the desired version.
pub fn held_image<'a>(record: &'a Record, desired: &Desired, component: Component) -> Option<&'a str> {
    let (released, wanted) = (record.images.get(component.name())?, &desired.workload(component)?.image);
    (version(released) != version(wanted)).then_some(released)
}

/// Whether the component still waits for its stage. When Karmada's minor changes, one with a pinned image waits too.
pub fn is_pending(record: &Record, desired: &Desired, component: Component) -> bool {
    let has_other_minor = released_minor(record, component).is_some_and(|minor| minor != desired.release.minor.name);
    held_image(record, desired, component).is_some() || (has_other_minor && desired.workload(component).is_some())
}

/// The Karmada minor that the upgrade has reached for this component. It defaults to the install's minor.
fn released_minor(record: &Record, component: Component) -> Option<&String> {
    let is_known = component.origin() == Origin::Karmada && record.images.contains_key(component.name());
    record.releases.get(component.name()).or(record.minor.as_ref()).filter(|_| is_known)
}

/// The first stage that has a pending component.
pub fn next_stage(record: &Record, desired: &Desired) -> Option<usize> {
    STAGES.iter().position(|stage| stage.iter().any(|component| is_pending(record, desired, *component)))
}

/// Whether the new release's CRDs must still wait. They are applied after the backup and the API server's upgrade, and
/// before any Karmada component is upgraded.
pub fn crds_must_wait(record: &Record, desired: &Desired) -> bool {
    let is_karmada_stage = |stage: usize| STAGES[stage].iter().all(|component| component.origin() == Origin::Karmada);
    is_pending(record, desired, Webhook)
        && !(record.upgrading && next_stage(record, desired).is_some_and(is_karmada_stage))
}

/// Records the desired image and minor for each of these components, which lets them roll out.
pub fn release(record: &mut Record, desired: &Desired, components: impl IntoIterator<Item = Component>) {
    for component in components {
        let name = component.name();
        record.images.remove(name);
        record.releases.remove(name);
        let Some(workload) = desired.workload(component) else { continue };
        record.images.insert(name.into(), workload.image.clone());
        if component.origin() == Origin::Karmada {
            record.releases.insert(name.into(), desired.release.minor.name.into());
        }
    }
}

/// Records which versions have run on the data. From then on, a downgrade from them is refused.
pub fn record_running(record: &mut Record, desired: &Desired, is_rolled_out: impl Fn(Component) -> bool) {
    let (pending, not_pending): (Vec<_>, Vec<_>) =
        STAGES.concat().into_iter().partition(|one| is_pending(record, desired, *one));
    let runs = |component: Component| is_rolled_out(component) && not_pending.contains(&component);
    // Record the minor of each pending component. Otherwise it would follow `record.minor`, which may change below.
    for component in pending {
        let minor = released_minor(record, component).cloned();
        record.releases.extend(minor.map(|minor| (component.name().into(), minor)));
    }
    let target = desired.release.minor.name;
    match record.minor.as_deref() {
        None if desired.components().any(|one| one.origin() == Origin::Karmada && runs(one)) => {
            record.minor = Some(target.into())
        }
        None => return,
        // A rollback is safe until the controller manager runs: the webhook and the aggregated API server write nothing
        // that the earlier minor cannot read.
        Some(_) if runs(ControllerManager) && !pins_earlier_controllers(desired) => record.minor = Some(target.into()),
        Some(_) => {}
    }
    let has_run = |component| minor_of(desired, component).filter(|_| runs(component)).map(|minor| minor.to_string());
    record.kubernetes = has_run(ApiServer).or(record.kubernetes.take());
    record.etcd = has_run(Etcd).or(record.etcd.take());
    if runs(Etcd) {
        record.etcd_release = desired_etcd(desired).map(|release| release.to_string());
    }
    release(record, desired, not_pending);
}

/// The Karmada minor that an image's tag names.
fn tagged_minor(image: &str) -> Option<Minor> {
    Minor::at_start_of(Release::at_start_of(version(image))?.minor.name)
}

fn pins_earlier_controllers(desired: &Desired) -> bool {
    let pinned = desired.workload(ControllerManager).and_then(|workload| tagged_minor(&workload.image));
    pinned.is_some() && pinned < Minor::at_start_of(desired.release.minor.name)
}

/// Checks that Karmada, Kubernetes and etcd each move only forwards, and by at most one minor.
pub fn check(record: &Record, desired: &Desired) -> Result<(), Invalid> {
    let target = Minor::at_start_of(desired.release.minor.name);
    let field = if pins_earlier_controllers(desired) { field(desired, ControllerManager, "tag") } else { "tag".into() };
    let recorded = |minor: &Option<String>| minor.as_deref().and_then(Minor::at_start_of);
    check_step("Karmada", field, recorded(&record.minor), target)?;
    let kubernetes = self::field(desired, ApiServer, "kubernetes.tag");
    check_step("Kubernetes", kubernetes, recorded(&record.kubernetes), minor_of(desired, ApiServer))?;
    check_step("etcd", self::field(desired, Etcd, "etcd.tag"), recorded(&record.etcd), minor_of(desired, Etcd))
}

/// The rules that apply only to a changed spec. A running install may already break them, and must still be repaired.
pub fn check_change(record: &Record, desired: &Desired) -> Result<(), Invalid> {
    let target = Minor::at_start_of(desired.release.minor.name);
    for component in STAGES.concat().into_iter().filter(|component| component.origin() == Origin::Karmada) {
        let (Some(workload), Some(image)) = (desired.workload(component), record.images.get(component.name())) else {
            continue;
        };
        let released = released_minor(record, component).and_then(|minor| Minor::at_start_of(minor));
        // A stuck stage may be rolled back, so only steps forward are checked here.
        if released < target {
            check_step(component.name(), "tag".into(), released, target)?;
        }
        let (had, wanted) = (tagged_minor(image), tagged_minor(&workload.image));
        // During an upgrade, the controller manager's recorded image may never have run.
        let has_run = !record.upgrading || had <= record.minor.as_deref().and_then(Minor::at_start_of);
        if had < wanted || (component == ControllerManager && has_run) {
            check_step(component.name(), field(desired, component, "tag"), had, wanted)?;
        }
    }
    match (running_etcd(record), desired_etcd(desired)) {
        (Some(had), Some(wanted)) if had < OLDEST_UPGRADABLE_TO_3_6 && had.0 == Minor(3, 5) && wanted.0 > had.0 => {
            let remedy = format!(
                "etcd {had} has run on the data, and etcd supports an upgrade to 3.6 only from \
                 {OLDEST_UPGRADABLE_TO_3_6} or later; first set it to such a 3.5 release, and wait for Ready"
            );
            Err(Invalid::new(field(desired, Etcd, "etcd.tag"), remedy))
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

/// The field that decides the component's version: its `image` if that is pinned, and otherwise `usual`.
fn field(desired: &Desired, component: Component, usual: &str) -> String {
    let pinned = desired.workload(component).filter(|workload| workload.settings.pods.image.is_some());
    pinned.map_or(usual.into(), |workload| format!("{}.image", workload.field))
}

/// An upgrade from an earlier 3.5 release can bring back removed members, or turn voters into learners.
const OLDEST_UPGRADABLE_TO_3_6: EtcdRelease = EtcdRelease(Minor(3, 5), 32);
/// These releases can crash at every start once a member has been promoted and removed.
const UNSAFE_TO_RESIZE: std::ops::Range<EtcdRelease> = EtcdRelease(Minor(3, 6), 0)..EtcdRelease(Minor(3, 6), 4);

/// Whether the number of etcd members may change now. Returns false while an unsafe release still runs, and an error if
/// the desired release is unsafe.
pub fn may_resize_etcd(record: &Record, desired: &Desired) -> Result<bool, Invalid> {
    let is_unsafe = |release: &EtcdRelease| UNSAFE_TO_RESIZE.contains(release);
    let Some(target) = desired_etcd(desired).filter(is_unsafe) else {
        return Ok(running_etcd(record).filter(is_unsafe).is_none());
    };
    let remedy = format!(
        "etcd {target} can crash after its members change; set spec.{} to {} or later, or set this back to {}",
        field(desired, Etcd, "etcd.tag"),
        UNSAFE_TO_RESIZE.end,
        record.served()
    );
    Err(Invalid::new("etcd.replicas", remedy))
}

fn desired_etcd(desired: &Desired) -> Option<EtcdRelease> {
    EtcdRelease::at_start_of(version(&desired.workload(Etcd)?.image))
}

/// If the record has no release, this uses the recorded image, unless an upgrade has just moved it to another minor.
fn running_etcd(record: &Record) -> Option<EtcdRelease> {
    let from_image = || {
        let release = EtcdRelease::at_start_of(version(record.images.get(Etcd.name())?))?;
        (record.etcd == Some(release.0.to_string())).then_some(release)
    };
    record.etcd_release.as_deref().and_then(EtcdRelease::at_start_of).or_else(from_image)
}

/// The minor and the patch.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct EtcdRelease(Minor, u32);

impl EtcdRelease {
    fn at_start_of(tag: &str) -> Option<Self> {
        let patch = tag.split(['.', '-', '@', '_']).nth(2)?.parse().ok()?;
        Some(Self(Minor::at_start_of(tag).filter(|minor| minor.0 == 3)?, patch))
    }
}

impl std::fmt::Display for EtcdRelease {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Minor(u32, u32);

impl Minor {
    fn at_start_of(tag: &str) -> Option<Self> {
        let mut parts = tag.trim_start_matches('v').split(['.', '-', '@', '_']);
        Some(Self(parts.next()?.parse().ok()?, parts.next()?.parse().ok()?))
    }
}

impl std::fmt::Display for Minor {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

/// Returns `None` if the tag does not have the project's major version, for example if the tag is a date.
fn minor_of(desired: &Desired, component: Component) -> Option<Minor> {
    Minor::at_start_of(version(&desired.workload(component)?.image))
        .filter(|minor| minor.0 == if component == Etcd { 3 } else { 1 })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::desired::tests::desired;

    fn ran(spec: Value) -> Record {
        let (desired, mut record) = (desired(spec.clone()), Record::new(&desired(spec)));
        record_running(&mut record, &desired, |_| true);
        record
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
    fn roll_out(record: &mut Record, desired: &Desired, last: Component) {
        record.upgrading = true;
        while let Some(stage) = next_stage(record, desired).filter(|_| is_pending(record, desired, last)) {
            release(record, desired, STAGES[stage].iter().copied());
            record_running(record, desired, |_| true);
        }
        record.upgrading = next_stage(record, desired).is_some();
    }

    fn refusal(record: &Record, spec: Value) -> String {
        let desired = desired(spec);
        check(record, &desired)
            .and(check_change(record, &desired))
            .err()
            .map(|error| error.to_string())
            .unwrap_or_default()
    }

    #[test]
    fn a_pinned_controller_manager_waits_for_its_stage_like_any_other() {
        let spec = |tag| pinning(tag, "controllerManager", "r.io/patched@sha256:ab");
        let (mut record, target) = (ran(spec("v1.16.3")), desired(spec("v1.17.5")));
        record_running(&mut record, &target, |_| true);
        assert_eq!((record.minor.as_deref(), &*refusal(&record, spec("v1.16.3"))), (Some("v1.16"), ""));
        assert!(refusal(&record, spec("v1.18.2")).contains("no minor can be skipped"));

        roll_out(&mut record, &target, ControllerManager);
        assert_eq!(record.minor.as_deref(), Some("v1.17"));
        assert!(refusal(&record, spec("v1.18.2")).starts_with("spec.tag: karmada-scheduler-estimator v1.16 has run"));
        roll_out(&mut record, &target, Agent);
        assert_eq!(refusal(&record, spec("v1.18.2")), "");
    }

    #[test]
    fn the_crds_wait_for_the_backup_even_if_the_webhook_is_pinned() {
        let spec = |tag| pinning(tag, "webhook", "r.io/patched:1");
        let mut record = ran(spec("v1.17.5"));
        assert!(crds_must_wait(&record, &desired(spec("v1.18.2"))));
        record.releases.clear();
        assert!(
            crds_must_wait(&record, &desired(spec("v1.18.2"))) && !crds_must_wait(&record, &desired(spec("v1.17.5")))
        );
    }

    #[test]
    fn the_tag_of_a_pinned_image_follows_the_same_rules() {
        let spec = |tag, pinned| pinning(tag, "controllerManager", &format!("r.io/controllers:{pinned}"));
        let mut record = ran(spec("v1.16.3", "v1.16.3"));
        let field = "spec.components.controllerManager.image";
        assert!(refusal(&record, spec("v1.16.3", "v1.18.2")).starts_with(field));

        roll_out(&mut record, &desired(spec("v1.17.5", "v1.16.3")), Agent);
        assert_eq!(refusal(&record, spec("v1.16.3", "v1.16.3")), "");
        assert!(refusal(&record, spec("v1.18.2", "v1.16.3")).starts_with(field));
        roll_out(&mut record, &desired(spec("v1.17.5", "v1.17.5")), ControllerManager);
        assert!(refusal(&record, spec("v1.17.5", "v1.16.3")).contains("downgrades are not supported"));
    }

    #[test]
    fn etcd_moves_to_3_6_only_from_a_late_3_5_and_an_early_3_6_is_not_resized() {
        let etcd = |tag| json!({"etcd": {"tag": tag}});
        for (before, after, is_refused, may_resize) in [
            ("3.5.16-0", "3.6.6-0", true, Some(true)),
            ("3.5.16-0", "3.5.32-0", false, Some(true)),
            ("v3.5.32", "3.6.6-0", false, Some(true)),
            ("3.6.0-0", "3.6.3-0", false, None),
            ("3.6.0-0", "3.6.4-0", false, Some(false)),
            ("3.6.4-0", "3.6.4-0", false, Some(true)),
            ("ours", "3.6.6-0", false, Some(true)),
        ] {
            let record = ran(etcd(before));
            for record in [Record { etcd_release: None, ..record.clone() }, record] {
                assert_eq!(refusal(&record, etcd(after)).contains("only from 3.5.32"), is_refused, "{before} {after}");
                assert_eq!(may_resize_etcd(&record, &desired(etcd(after))).ok(), may_resize, "{before} {after}");
            }
        }
    }

    #[test]
    fn an_upgrade_goes_stage_by_stage_and_can_be_rolled_back_until_the_controllers_run() {
        let pinned = |tag| json!({"tag": tag, "kubernetes": {"tag": "v1.34.3"}, "etcd": {"tag": "3.6.6-0"}});
        let (mut record, mut after, before) = (ran(pinned("v1.17.5")), pinned("v1.18.2"), desired(pinned("v1.17.5")));
        after["kubernetes"]["tag"] = json!("v1.34.4");
        let (target, mut steps) = (desired(after), Vec::new());
        assert!(crds_must_wait(&record, &desired(pinned("v1.18.2"))));
        record.upgrading = true;
        while let Some(stage) = next_stage(&record, &target) {
            let held_crds = crds_must_wait(&record, &target);
            release(&mut record, &target, STAGES[stage].iter().copied());
            record_running(&mut record, &target, |_| true);
            steps.push((STAGES[stage][0], held_crds, check(&record, &before).is_ok()));
            assert_eq!(
                target.at_current_step(&record).agent.image.ends_with("v1.18.2"),
                STAGES[stage].contains(&Agent)
            );
        }
        let expected = [
            (ApiServer, true, true),
            (KubeControllerManager, true, true),
            (Webhook, false, true),
            (ControllerManager, false, false),
            (Estimator, false, false),
        ];
        assert_eq!(steps, expected);
        assert_eq!(next_stage(&ran(json!({})), &desired(json!({"registry": "r.io:5000"}))), None);
    }
}
