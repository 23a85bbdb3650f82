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
    let has_begun = phase == Some(PromotionPhase::Demoting);
    ensure!(!(has_begun && arguments.preview), "{id} is being demoted already; leave out --preview to wait for that");
    let set = async |demote: Option<Demote>| host.merge(&id, json!({"spec": {"demote": demote}}), false).await;
    let request = async |demote| {
        set(Some(demote)).await?;
        follow(&host, &id, arguments.timeout, |_| false).await
    };

    // The operator repeats a preview only after a change of the spec. The field can be removed for that only while the
    // objects are promoted. Otherwise the operator would promote them.
    let has_old_preview = !has_begun && before.spec.demote == Some(Demote::Preview);
    let is_promoted = matches!(phase, Some(PromotionPhase::TakingOver | PromotionPhase::Promoted))
        && before.status.as_ref().and_then(|status| status.policy.as_ref()) == Some(&policy::name(&before));
    if has_old_preview && is_promoted {
        set(None).await?;
    } else if has_old_preview && arguments.preview {
        print_stderr("note: this preview is from the time when spec.demote was set to Preview");
    }
    let skips_preview = has_begun || (has_old_preview && !is_promoted && !arguments.preview);
    // Otherwise a preview comes first, so that a blocked demotion leaves no request that could run unattended later.
    let mut result = request(if skips_preview { Demote::Run } else { Demote::Preview }).await;
    if !skips_preview {
        if !arguments.preview
            && result.as_ref().is_ok_and(|(promotion, code)| *code == 0 && !has(promotion, DemotionOutcome::Blocked))
        {
            result = request(Demote::Run).await;
        } else if before.spec.demote.is_none() {
            set(None).await?;
        }
    }
    let (promotion, code) = result?;
    if skips_preview && !has_begun && has(&promotion, DemotionOutcome::Blocked) {
        set(Some(Demote::Preview)).await?;
    }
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
