//! `karmada-install status`

use std::io::IsTerminal;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use futures::StreamExt;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;

use super::common::{EXIT_NOT_READY, EXIT_STALLED, Format, parse_duration, print, print_stderr, table};
use super::connection::Connection;
use crate::api::KarmadaInstall;
use crate::cluster::Error::{Refused, Unanswered};
use crate::cluster::{Cluster, watch_metadata};
use crate::object::{Id, Kind};
use crate::status::{BACKED_UP, PULL_SECRETS_FOUND, REPLICAS_SPREAD};

#[derive(clap::Args)]
#[command(
    after_help = "Exit code: 0 if the install is Ready, 3 if it is not yet, 4 if it is Stalled, 1 on any other failure."
)]
pub struct Arguments {
    #[command(flatten)]
    connection: Connection,

    /// Watch the install until it is Ready or Stalled
    #[arg(short, long, visible_alias = "wait")]
    watch: bool,

    /// Stop watching after this long
    #[arg(long, default_value = "15m", requires = "watch", value_parser = parse_duration)]
    timeout: Duration,

    /// Print the whole resource in this format, instead of the summary
    #[arg(short, long)]
    output: Option<Format>,
}

#[tokio::main(flavor = "current_thread")]
pub async fn run(arguments: Arguments) -> Result<ExitCode> {
    let (cluster, id) = arguments.connection.open().await?;
    let mut seen = read(&cluster, &id).await?;
    if arguments.watch {
        match tokio::time::timeout(arguments.timeout, follow(&cluster, &id, &mut seen)).await {
            Ok(followed) => followed?,
            Err(_) => print_stderr(&format!("still not Ready after {:?}", arguments.timeout)),
        }
    }
    match arguments.output {
        Some(format) => {
            seen.warning.inspect(|warning| print_stderr(&format!("warning: {warning}")));
            print(format.resource(&seen.install)?)?
        }
        None => print(summary(&seen, Timestamp::now()))?,
    };
    Ok(exit_code(&seen.install).unwrap_or(EXIT_NOT_READY).into())
}

struct Observed {
    install: KarmadaInstall,
    /// Why the install's status may be outdated.
    warning: Option<&'static str>,
}

async fn read(cluster: &Cluster, id: &Id) -> Result<Observed> {
    let (install, warning) = tokio::join!(cluster.get(id), cluster.operator_warning());
    let absent = || format!("there is no {id} in the namespace {}", id.namespace());
    Ok(Observed { install: install?.with_context(absent)?, warning })
}

/// On a terminal, the summary is redrawn in place. Otherwise, one line is printed for each change.
async fn follow(cluster: &Cluster, id: &Id, seen: &mut Observed) -> Result<()> {
    let mut changes = watch_metadata(cluster, Kind::Install, id.namespace.as_deref(), "");
    let screen = indicatif::ProgressBar::no_length()
        .with_style(indicatif::ProgressStyle::with_template("{msg}")?)
        .with_finish(indicatif::ProgressFinish::AndClear);
    let mut last_line = String::new();
    while exit_code(&seen.install).is_none() {
        screen.set_message(summary(seen, Timestamp::now()));
        let line = headline(&seen.install) + &seen.warning.map(|text| format!("\nwarning: {text}")).unwrap_or_default();
        if !std::io::stderr().is_terminal() && line != last_line {
            print_stderr(&line);
            last_line = line;
        }
        // The timeout makes this loop poll, for users who may read an install but not watch it.
        let _ = tokio::time::timeout(Duration::from_secs(5), changes.next()).await;
        match read(cluster, id).await {
            Err(error) if matches!(error.downcast_ref(), Some(Unanswered { .. } | Refused { code: 500.., .. })) => {}
            fresh => *seen = fresh?,
        }
    }
    Ok(())
}

/// Returns `None` if the status is for an older generation, or if the install is being deleted.
fn condition<'a>(install: &'a KarmadaInstall, type_: &str) -> Option<&'a Condition> {
    let summary = &install.status.as_ref()?.summary;
    summary
        .find(type_)
        .filter(|_| summary.is_current(&install.metadata) && install.metadata.deletion_timestamp.is_none())
}

/// The exit code, if the install is Ready or Stalled.
fn exit_code(install: &KarmadaInstall) -> Option<u8> {
    let is_true = |type_| condition(install, type_).is_some_and(|condition| condition.status == "True");
    [("Ready", 0), ("Stalled", EXIT_STALLED)].into_iter().find(|(type_, _)| is_true(type_)).map(|(_, code)| code)
}

fn headline(install: &KarmadaInstall) -> String {
    match (exit_code(install), condition(install, "Ready")) {
        (Some(0), _) => "Ready".into(),
        (stalled, Some(ready)) => {
            let state = if stalled.is_some() { "Stalled" } else { "Not ready" };
            format!("{state} ({}): {}", ready.reason, ready.message)
        }
        _ if install.metadata.deletion_timestamp.is_some() => "Being deleted".into(),
        _ => "Not ready: the operator has not seen this spec yet; \
              if that lasts, check that it runs and serves this namespace"
            .into(),
    }
}

fn summary(Observed { install, warning }: &Observed, now: Timestamp) -> String {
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
    let mut fields = vec![
        ("Install", format!("{}/{}", install.namespace().unwrap_or_default(), install.name_any())),
        ("State", headline(install)),
    ];
    fields.extend(warning.map(|warning| ("Warning", warning.into())));
    let checks =
        [PULL_SECRETS_FOUND, REPLICAS_SPREAD, BACKED_UP].into_iter().filter_map(|type_| condition(install, type_));
    fields.extend(checks.filter(|check| check.status != "True").map(|check| ("Warning", check.message.clone())));
    fields.extend(condition(install, "Suspended").map(|suspended| ("Suspended", suspended.message.clone())));
    fields.extend(status.version.map(|version| ("Version", version)));
    fields.extend(status.certificates.iter().flat_map(|expiry| {
        [("Certificates expire", date(&expiry.leaf_expiry)), ("CAs expire", date(&expiry.ca_expiry))]
    }));
    fields.extend(status.last_backup.iter().map(|backup| ("Last backup", backup.file.clone())));
    let mut text = table(&fields.into_iter().map(|(name, value)| [format!("{name}:"), value]).collect::<Vec<_>>());

    if !status.components.is_empty() {
        let mut rows = vec![["COMPONENT", "PODS", "STATE", "IMAGE"].map(String::from)];
        rows.extend(status.components.iter().map(|row| {
            let state = match (row.ready, &row.message) {
                (true, _) => "Ready",
                (false, Some(_)) => "Failing",
                (false, None) => "Waiting",
            };
            [row.name.clone(), format!("{}/{}", row.ready_replicas, row.replicas), state.into(), row.image.clone()]
        }));
        text += &format!("\n{}", table(&rows));
        text.extend(
            status.components.iter().filter_map(|row| Some(format!("\n{}: {}\n", row.name, row.message.as_ref()?))),
        );
    }
    text
}
