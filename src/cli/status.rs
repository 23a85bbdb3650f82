//! `karmada-install status`

use std::io::IsTerminal;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use futures::StreamExt;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;

use super::common::{Format, NOT_YET, STALLED, complain, duration, print, table};
use super::connection::Connection;
use crate::api::KarmadaInstall;
use crate::cluster::{self, Cluster, watch_metadata};
use crate::object::{Id, Kind};
use crate::status::PULL_SECRETS_FOUND;

#[derive(clap::Args)]
#[command(
    after_help = "Exit code: 0 if the install is Ready, 3 if it is not yet, 4 if it is Stalled, 1 on any other failure."
)]
pub struct Arguments {
    #[command(flatten)]
    connection: Connection,

    /// Follow the install until it is Ready or Stalled
    #[arg(short, long, visible_alias = "wait")]
    watch: bool,

    /// Give up following after this long
    #[arg(long, default_value = "15m", requires = "watch", value_parser = duration)]
    timeout: Duration,

    /// Print the whole resource in this form, in place of the summary
    #[arg(short, long)]
    output: Option<Format>,
}

#[tokio::main(flavor = "current_thread")]
pub async fn run(arguments: Arguments) -> Result<ExitCode> {
    let (cluster, id) = arguments.connection.open().await?;
    let mut install = read(&cluster, &id).await?;
    if arguments.watch
        && tokio::time::timeout(arguments.timeout, follow(&cluster, &id, &mut install))
            .await
            .ok()
            .transpose()?
            .is_none()
    {
        complain(&format!("still not Ready after {:?}", arguments.timeout));
    }
    print(arguments.output.map_or_else(
        || Ok(summary(&install, Timestamp::now())),
        |format| format.write(&crate::object::without_nulls(serde_json::json!(install))),
    )?)?;
    Ok(verdict(&install).unwrap_or(NOT_YET).into())
}

async fn read(cluster: &Cluster, id: &Id) -> Result<KarmadaInstall> {
    cluster.get(id).await?.with_context(|| format!("there is no {id} in the namespace {}", id.namespace()))
}

/// A terminal gets the summary, redrawn in place. A log gets one line for each change.
async fn follow(cluster: &Cluster, id: &Id, install: &mut KarmadaInstall) -> Result<()> {
    let mut changes = watch_metadata(cluster, Kind::Install, id.namespace.as_deref(), "");
    let screen = indicatif::ProgressBar::no_length()
        .with_style(indicatif::ProgressStyle::with_template("{msg}")?)
        .with_finish(indicatif::ProgressFinish::AndClear);
    let mut said = String::new();
    while verdict(install).is_none() {
        screen.set_message(summary(install, Timestamp::now()));
        let line = headline(install);
        if !std::io::stderr().is_terminal() && line != said {
            complain(&line);
            said = line;
        }
        // The timer serves users who may read an install but not watch it.
        let _ = tokio::time::timeout(Duration::from_secs(5), changes.next()).await;
        match read(cluster, id).await {
            Err(error)
                if matches!(
                    error.downcast_ref(),
                    Some(cluster::Error::Unanswered { .. } | cluster::Error::Refused { code: 500.., .. })
                ) => {}
            fresh => *install = fresh?,
        }
    }
    Ok(())
}

/// `None` unless the status describes the resource as it is now.
fn condition<'a>(install: &'a KarmadaInstall, type_: &str) -> Option<&'a Condition> {
    let summary = &install.status.as_ref()?.summary;
    let is_current = summary.observed_generation == install.metadata.generation;
    summary.find(type_).filter(|_| is_current && install.metadata.deletion_timestamp.is_none())
}

fn verdict(install: &KarmadaInstall) -> Option<u8> {
    let holds = |type_| condition(install, type_).is_some_and(|condition| condition.status == "True");
    [("Ready", 0), ("Stalled", STALLED)].into_iter().find(|(type_, _)| holds(type_)).map(|(_, code)| code)
}

fn headline(install: &KarmadaInstall) -> String {
    match (verdict(install), condition(install, "Ready")) {
        (Some(0), _) => "Ready".into(),
        (stalled, Some(ready)) => format!("{} ({}): {}", if stalled.is_some() { "Stalled" } else { "Not ready" }, ready.reason, ready.message),
        _ if install.metadata.deletion_timestamp.is_some() => "Being deleted".into(),
        _ => "Not ready: the operator has not seen this spec yet; if that lasts, check that it runs and serves this namespace".into(),
    }
}

fn summary(install: &KarmadaInstall, now: Timestamp) -> String {
    let status = install.status.clone().unwrap_or_default();
    let date = |time: &Time| {
        let left = time.0.duration_since(now);
        let left = match left.as_hours() {
            _ if left.is_negative() => "expired".into(),
            hours @ 48.. => format!("{} days left", hours / 24),
            _ => format!("{} minutes left", left.as_mins()),
        };
        format!("{} ({left})", time.0.strftime("%F"))
    };
    let mut facts = vec![
        ("Install", format!("{}/{}", install.namespace().unwrap_or_default(), install.name_any())),
        ("State", headline(install)),
    ];
    facts.extend(
        condition(install, PULL_SECRETS_FOUND)
            .filter(|found| found.status != "True")
            .map(|found| ("Warning", found.message.clone())),
    );
    facts.extend(condition(install, "Suspended").map(|suspended| ("Suspended", suspended.message.clone())));
    facts.extend(status.version.map(|version| ("Version", version)));
    facts.extend(
        status
            .certificates
            .iter()
            .flat_map(|ends| [("Certificates expire", date(&ends.leaf_expiry)), ("CAs expire", date(&ends.ca_expiry))]),
    );
    facts.extend(status.last_backup.iter().map(|backup| ("Last backup", backup.file.clone())));
    let mut text = table(&facts.into_iter().map(|(name, value)| [format!("{name}:"), value]).collect::<Vec<_>>());

    if !status.components.is_empty() {
        let mut rows = vec![["COMPONENT", "PODS", "STATE", "IMAGE"].map(String::from)];
        rows.extend(status.components.iter().map(|one| {
            let state = if one.ready {
                "Ready"
            } else if one.message.is_some() {
                "Failing"
            } else {
                "Waiting"
            };
            [one.name.clone(), format!("{}/{}", one.ready_replicas, one.replicas), state.into(), one.image.clone()]
        }));
        text += &format!("\n{}", table(&rows));
        text.extend(
            status.components.iter().filter_map(|one| Some(format!("\n{}: {}\n", one.name, one.message.as_ref()?))),
        );
    }
    text
}
