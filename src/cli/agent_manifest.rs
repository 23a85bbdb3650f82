//! `karmada-install agent-manifest`

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use k8s_openapi::api::core::v1::Secret;
use serde_json::Value;

use super::common::{Format, print_stderr};
use super::connection::Flags;
use crate::api::{KarmadaMember, Reason, Summary};
use crate::desired::MemberNames;
use crate::object::Kind;
use crate::pki::files;
use crate::render::member::agent_delivery::MANIFEST_KEY;

/// The command often follows `kubectl apply` at once, so it gives the operator some time.
const DEADLINE: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
#[command(after_help = "Example:
  karmada-install agent-manifest -n karmada edge1 | kubectl --kubeconfig edge1.conf apply -f -")]
pub struct Arguments {
    /// Name of the KarmadaMember
    name: String,

    #[command(flatten)]
    connection: Flags,

    /// Output format
    #[arg(short, long, default_value = "yaml")]
    output: Format,
}

#[tokio::main(flavor = "current_thread")]
pub async fn run(arguments: Arguments) -> Result<String> {
    let (host, id, mut member) =
        arguments.connection.open_resource::<KarmadaMember>(Kind::Member, &arguments.name).await?;
    ensure!(
        member.spec.kubeconfig_secret_ref.is_none(),
        "{id} has a kubeconfig, so the operator itself installs what the cluster needs"
    );
    let started = Instant::now();
    while let Some(cause) = why_not_current(&member) {
        let is_stalled = current_summary(&member).is_some_and(|summary| summary.true_condition("Stalled").is_some());
        ensure!(!is_stalled && started.elapsed() < DEADLINE, "{id} has no current manifest: {cause}");
        tokio::time::sleep(Duration::from_millis(300)).await;
        member = host.get(&id).await?.with_context(|| format!("{id} was deleted"))?;
    }
    let secret = MemberNames::of(&member).agent_manifest();
    let stored = files(host.get::<Secret>(&secret).await?.as_ref()).remove(MANIFEST_KEY);
    let objects = stored.and_then(|text| serde_json::from_str::<Vec<Value>>(&text).ok());
    let objects =
        objects.with_context(|| format!("{secret} holds no manifest; the operator writes it again in 30 s"))?;
    print_stderr("note: this manifest holds the agent's private key and pull Secrets; keep it secret");
    arguments.output.list(&objects)
}

/// With the reasons that this accepts, the operator has written the manifest for the current spec.
fn why_not_current(member: &KarmadaMember) -> Option<String> {
    let written =
        [Reason::Ready, Reason::WaitingForAgent, Reason::AgentLockedOut, Reason::RollingOut, Reason::ClusterNotReady];
    match current_summary(member).and_then(|summary| summary.find("Ready")) {
        Some(ready) if written.iter().any(|reason| ready.reason == reason.to_string()) => None,
        Some(ready) => Some(ready.message.clone()),
        None => Some("the operator has not reconciled it; check that it runs and serves this namespace".into()),
    }
}

fn current_summary(member: &KarmadaMember) -> Option<&Summary> {
    Some(&member.status.as_ref()?.summary).filter(|summary| summary.is_current(&member.metadata))
}
