//! `karmada-install demote`: sets `spec.demote` of a KarmadaPromotion, follows it, and shows the result.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::json;

use super::common::{EXIT_STALLED, Format, parse_duration, print, print_stderr, table};
use super::connection::Flags;
use super::following::{follow, print_summary};
use crate::api::{Demote, DemotedObject, DemotionOutcome, KarmadaPromotion, PromotionPhase};
use crate::object::Kind;
use crate::promotion::policy;

#[derive(clap::Args)]
#[command(after_help = "Exit code: 0 when done, 3 on a timeout, 4 if the demotion is blocked, 1 on any other failure.")]
pub struct Arguments {
    /// Name of the KarmadaPromotion, as `kubectl get karmadapromotions` lists it
    name: String,

    /// Only show what would be removed from Karmada
    #[arg(long, visible_alias = "dry-run")]
    preview: bool,

    /// Stop waiting after this long. The operator continues a demotion that has passed its preview
    #[arg(long, default_value = "15m", value_parser = parse_duration)]
    timeout: Duration,

    #[command(flatten)]
    connection: Flags,

    /// Print the whole resource in this format, instead of the table
    #[arg(short, long)]
    output: Option<Format>,
}

/// What an earlier request has left. The operator repeats a preview only after a change of the spec.
#[derive(Debug, PartialEq)]
enum Found {
    RunningDemotion,
    NoPreview,
    /// The objects are promoted, so the command can remove `spec.demote` to get a new preview.
    RemovablePreview,
    /// Without `spec.demote`, the operator would promote the objects.
    PreviewThatMustStay,
}

impl Found {
    fn in_promotion(promotion: &KarmadaPromotion) -> Self {
        let status = promotion.status.clone().unwrap_or_default();
        let has_its_policy = status.policy == Some(policy::name(promotion));
        match status.phase {
            Some(PromotionPhase::Demoting) => Self::RunningDemotion,
            _ if promotion.spec.demote != Some(Demote::Preview) => Self::NoPreview,
            Some(PromotionPhase::TakingOver | PromotionPhase::Promoted) if has_its_policy => Self::RemovablePreview,
            _ => Self::PreviewThatMustStay,
        }
    }
}

#[tokio::main(flavor = "current_thread")]
pub async fn run(arguments: Arguments) -> Result<ExitCode> {
    let (host, id, before) =
        arguments.connection.open_resource::<KarmadaPromotion>(Kind::Promotion, &arguments.name).await?;
    ensure!(before.spec.preview != Some(true), "{id} is a preview; remove its spec.preview if it was promoted before");
    let phase = before.status.as_ref().and_then(|status| status.phase);
    if phase == Some(PromotionPhase::Demoted)
        && before.spec.demote == Some(Demote::Run)
        && !has(&before, DemotionOutcome::Kept)
    {
        print_stderr(&format!("{id} is demoted already"));
        return print(arguments.output.map_or(Ok(String::new()), |format| format.resource(&before))?);
    }
    let set = async |demote: Option<Demote>| host.merge(&id, json!({"spec": {"demote": demote}}), false).await;
    let request = async |demote| {
        set(Some(demote)).await?;
        follow(&host, &id, arguments.timeout, |_| false).await
    };
    // A preview comes first, so that a blocked demotion leaves no request that could run unattended later.
    let preview_then_run = async || {
        let preview = request(Demote::Preview).await;
        let has_passed =
            preview.as_ref().is_ok_and(|(promotion, code)| *code == 0 && !has(promotion, DemotionOutcome::Blocked));
        if has_passed && !arguments.preview {
            return request(Demote::Run).await;
        }
        if before.spec.demote.is_none() {
            set(None).await?;
        }
        preview
    };

    let (promotion, code) = match Found::in_promotion(&before) {
        Found::RunningDemotion => {
            ensure!(!arguments.preview, "{id} is being demoted already; leave out --preview to wait for that");
            request(Demote::Run).await?
        }
        Found::NoPreview => preview_then_run().await?,
        Found::RemovablePreview => {
            set(None).await?;
            preview_then_run().await?
        }
        Found::PreviewThatMustStay if arguments.preview => {
            print_stderr("note: this preview is from the time when spec.demote was set to Preview");
            request(Demote::Preview).await?
        }
        Found::PreviewThatMustStay => {
            let (promotion, code) = request(Demote::Run).await?;
            if has(&promotion, DemotionOutcome::Blocked) {
                set(Some(Demote::Preview)).await?;
            }
            (promotion, code)
        }
    };
    let status = promotion.status.clone().unwrap_or_default();
    let report = status.demotion.clone().unwrap_or_default();
    print(arguments.output.map_or_else(|| Ok(rows(&report.objects)), |format| format.resource(&promotion))?)?;
    print_summary(&status, report.counts.values().sum(), report.objects.len());
    if has(&promotion, DemotionOutcome::Blocked) {
        print_stderr("correct what is Blocked, and run this command again");
        return Ok(EXIT_STALLED.into());
    }
    if has(&promotion, DemotionOutcome::Kept) {
        print_stderr("Karmada still manages what is Kept; run this command again once nothing needs it");
    }
    Ok(code.into())
}

fn has(promotion: &KarmadaPromotion, outcome: DemotionOutcome) -> bool {
    let report = promotion.status.as_ref().and_then(|status| status.demotion.as_ref());
    report.is_some_and(|report| report.counts.contains_key(&outcome.to_string()))
}

fn rows(objects: &[DemotedObject]) -> String {
    let row = |DemotedObject { kind, namespace, name, outcome, message }: &DemotedObject| {
        let namespace = namespace.as_ref().map_or(String::new(), |namespace| format!("{namespace}/"));
        [format!("{kind} {namespace}{name}"), outcome.to_string(), message.clone().unwrap_or_default()]
    };
    table(&Vec::from_iter(objects.iter().map(row)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_earlier_preview_is_removed_only_if_that_starts_no_promotion() {
        for (demote, phase, has_its_policy, expected) in [
            (None, Some("Promoted"), true, Found::NoPreview),
            (Some("Run"), Some("Demoted"), true, Found::NoPreview),
            (Some("Preview"), Some("Demoting"), true, Found::RunningDemotion),
            (Some("Preview"), Some("Promoted"), true, Found::RemovablePreview),
            (Some("Preview"), Some("TakingOver"), true, Found::RemovablePreview),
            (Some("Preview"), Some("Promoted"), false, Found::PreviewThatMustStay),
            (Some("Preview"), Some("Demoted"), true, Found::PreviewThatMustStay),
            (Some("Preview"), None, true, Found::PreviewThatMustStay),
        ] {
            let spec =
                json!({"installRef": {"name": "demo"}, "cluster": "edge", "namespaces": ["shop"], "demote": demote});
            let mut promotion: KarmadaPromotion =
                serde_json::from_value(json!({"metadata": {"name": "web"}, "spec": spec})).unwrap();
            let policy = if has_its_policy { policy::name(&promotion) } else { "of-an-earlier-spec".into() };
            promotion.status = serde_json::from_value(json!({"phase": phase, "policy": policy})).unwrap();
            assert_eq!(Found::in_promotion(&promotion), expected, "{demote:?} {phase:?} {has_its_policy}");
        }
    }
}
