use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::desired::tests::{desired, install};

fn at(minutes: i64) -> Timestamp {
    Timestamp::UNIX_EPOCH + SignedDuration::from_mins(minutes)
}

fn healthy(desired: &Desired) -> Report {
    let health =
        desired.components().map(|component| (component, Health { ready: 1, rolled_out: true, ..Health::default() }));
    Report {
        desired: Some(desired.clone()),
        health: health.collect(),
        missing_pull_secrets: Some(vec![]),
        ..Report::default()
    }
}

fn unpullable(desired: &Desired) -> Report {
    let problem = Some(PodProblem { reason: Reason::ImagePullFailed, message: "cannot pull".into(), since: at(0) });
    let mut report = healthy(desired);
    report.health.insert(Component::Scheduler, Health { problem, ..Health::default() });
    report
}

/// Stores the next status, and returns the conditions that are True.
fn step(install: &mut KarmadaInstall, report: &Report, minutes: i64) -> String {
    let status = install.status.insert(next(&install.clone(), report, at(minutes)));
    let true_types: Vec<_> =
        status.summary.conditions.iter().filter(|c| c.status == "True").map(|c| c.type_.as_str()).collect();
    true_types.join(" ")
}

#[test]
fn only_a_routine_reconcile_waits_for_the_routine_delay() {
    let (install, desired) = (install(json!({})), desired(json!({})));
    let failed = Report { not_ready: Some(NotReady::waiting(Reason::RequestFailed, "")), ..healthy(&desired) };
    let mut unbound = unpullable(&desired);
    unbound.health.get_mut(&Component::Scheduler).unwrap().problem.as_mut().unwrap().reason = Reason::VolumeUnbound;
    for (report, alone, among_many) in
        [(healthy(&desired), 30, 100), (unpullable(&desired), 5, 100), (unbound, 5, 5), (failed, 1, 1)]
    {
        let status = next(&install, &report, at(0));
        let requeue_after =
            |routine_delay| next_reconcile(&status, &report, Duration::from_secs(routine_delay), at(0)).as_secs();
        assert_eq!([requeue_after(0), requeue_after(100)], [alone, among_many]);
    }
}

#[test]
fn a_failing_probe_explains_the_wait_and_stalls_the_install_after_five_minutes() {
    let (mut install, mut report) = (install(json!({})), healthy(&desired(json!({}))));
    let failing_probe = Some(PodProblem { reason: Reason::ProbeFailing, message: "got 401".into(), since: at(0) });
    report.health.insert(Component::ApiServer, Health { failing_probe, ..Health::default() });
    for (minute, expected) in
        [(1, "Reconciling RollingOut: waiting for karmada-apiserver; got 401"), (6, "Stalled ProbeFailing: got 401")]
    {
        let true_types = step(&mut install, &report, minute);
        let ready = &install.status.as_ref().unwrap().summary.conditions[0];
        assert_eq!(format!("{true_types} {}: {}", ready.reason, ready.message), expected);
    }
}

#[test]
fn a_failing_pod_stalls_after_five_minutes_and_a_new_spec_resets_the_timeout() {
    let (mut install, desired) = (install(json!({})), desired(json!({})));
    assert_eq!(step(&mut install, &unpullable(&desired), 0), "Reconciling");
    assert_eq!(step(&mut install, &unpullable(&desired), 4), "Reconciling");
    assert_eq!(step(&mut install, &unpullable(&desired), 5), "Stalled");
    assert_eq!(step(&mut install, &unpullable(&desired), 6), "Stalled");
    assert_eq!(install.status.as_ref().unwrap().version, None);
    install.metadata.generation = Some(2);
    assert_eq!(step(&mut install, &unpullable(&desired), 7), "Reconciling");
    assert_eq!(step(&mut install, &unpullable(&desired), 8), "Reconciling");
    assert_eq!(step(&mut install, &healthy(&desired), 9), "Ready");
    assert_eq!(install.status.unwrap().version.unwrap(), "v1.18.2");
}

#[test]
fn a_missing_pull_secret_is_a_warning_and_never_a_failure() {
    let spec = json!({"imagePullSecrets": [{"name": "regcred"}]});
    let (mut install, desired) = (install(spec.clone()), desired(spec));
    let without_secret = |report| Report { missing_pull_secrets: Some(vec!["regcred".into()]), ..report };
    for minutes in [0, 60] {
        assert_eq!(step(&mut install, &without_secret(unpullable(&desired)), minutes), "Reconciling");
    }
    assert_eq!(step(&mut install, &without_secret(healthy(&desired)), 61), "Ready");
    assert!(install.status.as_ref().unwrap().summary.find(PULL_SECRETS_FOUND).unwrap().message.contains("regcred"));
    assert_eq!(step(&mut install, &healthy(&desired), 62), "Ready PullSecretsFound");
}

#[test]
fn a_suspended_install_is_ready_only_while_it_matches_its_spec() {
    let (mut install, desired) = (install(json!({})), desired(json!({})));
    step(&mut install, &healthy(&desired), 0);
    install.spec.suspend = Some(true);
    assert_eq!(step(&mut install, &healthy(&desired), 1), "Ready Suspended");
    assert_eq!(step(&mut install, &unpullable(&desired), 2), "Suspended");
    install.spec.tag = "v1.18.3".into();
    assert_eq!(step(&mut install, &healthy(&desired), 3), "Suspended");
}

#[test]
fn only_a_change_to_a_serving_install_that_can_still_end_is_mid_change() {
    let (mut install, desired) = (install(json!({})), desired(json!({})));
    let pending = Report { pending: Some(NotReady::waiting(Reason::CheckingImages, "")), ..healthy(&desired) };
    for (minutes, report, expected) in [
        (0, unpullable(&desired), false),
        (1, healthy(&desired), false),
        (2, pending, false),
        (3, unpullable(&desired), true),
        (9, unpullable(&desired), false),
    ] {
        step(&mut install, &report, minutes);
        assert_eq!(is_mid_change(install.status.as_ref().unwrap(), at(minutes)), expected, "at minute {minutes}");
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn any_history_gives_exactly_one_true_condition_and_a_stable_status(
        history in prop::collection::vec((0..5, 0..7i64, any::<bool>()), 1..12),
    ) {
        let (mut install, desired) = (install(json!({})), desired(json!({})));
        let mut minutes = 0;
        for (kind, elapsed, edited) in history {
            minutes += elapsed;
            install.metadata.generation = install.metadata.generation.map(|generation| generation + i64::from(edited));
            let report = match kind {
                0 => healthy(&desired),
                1 => unpullable(&desired),
                2 => Report { not_ready: Some(NotReady::waiting(Reason::NotAnswering, "503")), ..healthy(&desired) },
                3 => Report { not_ready: Some(NotReady::stalled(Reason::KeysLost, "gone")), ..unpullable(&desired) },
                _ => Report { not_ready: Some(NotReady::stalled(Reason::InvalidSpec, "bad")), ..Report::default() },
            };
            let verdict = step(&mut install, &report, minutes);
            prop_assert!(["Ready", "Reconciling", "Stalled"].contains(&verdict.as_str()), "{verdict}");
            prop_assert_eq!(verdict == "Ready", kind == 0);
            prop_assert_eq!(install.status.as_ref().unwrap().summary.observed_generation, install.metadata.generation);

            step(&mut install, &report, minutes);
            let settled = install.status.clone();
            step(&mut install, &report, minutes);
            prop_assert_eq!(&install.status, &settled);
        }
    }
}

#[test]
fn a_time_at_the_end_of_the_calendar_causes_no_panic() {
    let (mut install, desired) = (install(json!({})), desired(json!({})));
    let mut report = unpullable(&desired);
    report.health.get_mut(&Component::Scheduler).unwrap().problem.as_mut().unwrap().since = Timestamp::MAX;
    install.status =
        Some(KarmadaInstallStatus { version: Some("v1.18.2".into()), ..next(&install, &report, Timestamp::MAX) });
    assert_eq!(step(&mut install, &report, 0), "Reconciling");
    assert!(is_mid_change(install.status.as_ref().unwrap(), at(0)));
}
