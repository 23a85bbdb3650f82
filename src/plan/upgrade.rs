//! Which changes of version are allowed, and in which order new versions reach the components.

use super::{Invalid, Plan, Record};
use crate::release::Component::{self, *};
use crate::release::Origin;

/// Each waits until all before it are rolled out and answer. Karmada's CRDs come just before the webhook.
pub const STAGES: [&[Component]; 7] = [
    &[Etcd],
    &[ApiServer],
    &[KubeControllerManager],
    &[Webhook, AggregatedApiServer],
    &[ControllerManager, Scheduler],
    &[Descheduler, Search, MetricsAdapter],
    &[Estimator, Agent],
];

/// The tag and the digest. A move to another registry is no upgrade.
fn version(image: &str) -> &str {
    let name = image.rsplit('/').next().unwrap_or(image);
    name.find([':', '@']).map_or("", |start| &name[start + 1..])
}

/// The image that the component keeps for now, if the plan has another version.
pub fn held<'a>(record: &'a Record, plan: &Plan, component: Component) -> Option<&'a str> {
    let (released, wanted) = (record.images.get(component.name())?, &plan.workload(component)?.image);
    (version(released) != version(wanted)).then_some(released)
}

/// The first stage that is held.
pub fn next_stage(record: &Record, plan: &Plan) -> Option<usize> {
    STAGES.iter().position(|stage| stage.iter().any(|component| held(record, plan, *component).is_some()))
}

/// The new release's CRDs wait for the backup and the API server, and come before any of its programs.
pub fn holds_crds(record: &Record, plan: &Plan) -> bool {
    let is_karmadas = |stage: usize| STAGES[stage].iter().all(|component| component.origin() == Origin::Karmada);
    held(record, plan, Webhook).is_some() && !(record.upgrading && next_stage(record, plan).is_some_and(is_karmadas))
}

/// Notes the plan's image for each of these components.
pub fn release(record: &mut Record, plan: &Plan, components: impl IntoIterator<Item = Component>) {
    for component in components {
        match plan.workload(component) {
            Some(workload) => record.images.insert(component.name().into(), workload.image.clone()),
            None => record.images.remove(component.name()),
        };
    }
}

/// Notes what has run on the data, and from where there is therefore no way back.
pub fn note(record: &mut Record, plan: &Plan, is_rolled_out: impl Fn(Component) -> bool) {
    let runs = |record: &Record, component| is_rolled_out(component) && held(record, plan, component).is_none();
    // In an upgrade, the webhook and the aggregated server write nothing that the earlier minor could not read.
    let is_decisive = |component: &Component| {
        if record.minor.is_none() { component.origin() == Origin::Karmada } else { *component == ControllerManager }
    };
    if plan.components().filter(is_decisive).any(|component| runs(record, component)) {
        record.minor = Some(plan.release.minor.name.into());
    }
    if record.minor.is_none() {
        return;
    }
    let has_run = |record: &Record, component| {
        minor_of(plan, component).filter(|_| runs(record, component)).map(|minor| minor.to_string())
    };
    record.kubernetes = has_run(record, ApiServer).or(record.kubernetes.take());
    record.etcd = has_run(record, Etcd).or(record.etcd.take());
    let free: Vec<_> =
        STAGES.concat().into_iter().filter(|component| held(record, plan, *component).is_none()).collect();
    release(record, plan, free);
}

/// Each of the three moves forwards only, and one minor at a time.
pub fn check(record: &Record, plan: &Plan) -> Result<(), Invalid> {
    let karmada = (&record.minor, Minor::at_start_of(plan.release.minor.name), "Karmada", "tag".to_owned());
    let other = |had, component, name, part: &str| {
        let is_own = plan.workload(component).is_some_and(|workload| workload.settings.pods.image.is_some());
        let field = plan
            .workload(component)
            .filter(|_| is_own)
            .map_or(format!("{part}.tag"), |workload| format!("{}.image", workload.field));
        (had, minor_of(plan, component), name, field)
    };
    for (had, wanted, name, field) in [
        karmada,
        other(&record.kubernetes, ApiServer, "Kubernetes", "kubernetes"),
        other(&record.etcd, Etcd, "etcd", "etcd"),
    ] {
        let Some((had, wanted)) = had.as_deref().and_then(Minor::at_start_of).zip(wanted) else { continue };
        let next = Minor(had.0, had.1.saturating_add(1));
        let v = if name == "Karmada" { "v" } else { "" };
        let remedy = match wanted {
            _ if wanted < had => format!("there is no way down; go back to a {v}{had} release, or restore a backup"),
            _ if wanted > next => {
                format!("no minor can be skipped; first set it to a {v}{next} release, and wait for Ready")
            }
            _ => continue,
        };
        return Err(Invalid::new(
            field,
            format!("{name} {v}{had} has run on the data, and the spec leads to {v}{wanted}: {remedy}"),
        ));
    }
    Ok(())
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

/// `None` for a tag that is not of the project's own major, as a date is not.
fn minor_of(plan: &Plan, component: Component) -> Option<Minor> {
    Minor::at_start_of(version(&plan.workload(component)?.image))
        .filter(|minor| minor.0 == if component == Etcd { 3 } else { 1 })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::plan::tests::plan;

    fn ran(spec: Value) -> Record {
        let (plan, mut record) = (plan(spec.clone()), Record::new(&plan(spec)));
        note(&mut record, &plan, |_| true);
        record
    }

    #[test]
    fn a_downgrade_or_a_skipped_minor_is_refused_with_the_path() {
        let old = json!({"tag": "v1.16.3", "kubernetes": {"tag": "v1.33.4"}, "etcd": {"tag": "3.5.16-0"}});
        for (before, after, expected) in [
            (json!({"tag": "v1.16.3"}), json!({"tag": "v1.17.5"}), ""),
            (json!({}), json!({"tag": "v1.18.0", "kubernetes": {"tag": "2026.1"}}), ""),
            (
                json!({"tag": "v1.16.3"}),
                json!({}),
                "spec.tag: Karmada v1.16 has run on the data, and the spec leads to v1.18: no minor can be skipped; first set it to a v1.17",
            ),
            (
                json!({}),
                json!({"tag": "v1.17.5"}),
                "spec.tag: Karmada v1.18 has run on the data, and the spec leads to v1.17: there is no way down",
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
            let error = check(&ran(before), &plan(after)).err().map(|error| error.to_string()).unwrap_or_default();
            assert!(error.starts_with(expected) && error.is_empty() == expected.is_empty(), "{error}");
        }
    }

    #[test]
    fn versions_pass_stage_by_stage_and_the_way_back_is_open_until_the_controllers_have_them() {
        let pinned = |tag| json!({"tag": tag, "kubernetes": {"tag": "v1.34.3"}, "etcd": {"tag": "3.6.6-0"}});
        let (mut record, mut after, before) = (ran(pinned("v1.17.5")), pinned("v1.18.2"), plan(pinned("v1.17.5")));
        after["kubernetes"]["tag"] = json!("v1.34.4");
        let (target, mut steps) = (plan(after), Vec::new());
        assert!(holds_crds(&record, &plan(pinned("v1.18.2"))));
        record.upgrading = true;
        while let Some(stage) = next_stage(&record, &target) {
            let held_crds = holds_crds(&record, &target);
            release(&mut record, &target, STAGES[stage].iter().copied());
            note(&mut record, &target, |_| true);
            steps.push((STAGES[stage][0], held_crds, check(&record, &before).is_ok()));
            assert_eq!(target.under(&record).agent.image.ends_with("v1.18.2"), STAGES[stage].contains(&Agent));
        }
        let expected = [
            (ApiServer, true, true),
            (KubeControllerManager, true, true),
            (Webhook, false, true),
            (ControllerManager, false, false),
            (Estimator, false, false),
        ];
        assert_eq!(steps, expected);
        assert_eq!(next_stage(&ran(json!({})), &plan(json!({"registry": "r.io:5000"}))), None);
    }
}
