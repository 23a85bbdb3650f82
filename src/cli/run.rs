//! `karmada-install run`: the operator's process.

use std::io::IsTerminal;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use clap::{ArgAction, ValueEnum};
use futures::FutureExt;
use strum::VariantNames;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::common::parse_namespace;
use crate::api::PRODUCT;
use crate::cluster::Cluster;
use crate::cluster::lease::Lease;
use crate::controller::upgradeable::Changing;
use crate::controller::{self, Settings};
use crate::desired::provider::Grant;
use crate::kubeconfig::Allowance;
use crate::object::Kind;
use crate::telemetry::{self, Metrics};

#[derive(clap::Args)]
pub struct Arguments {
    /// Namespaces to watch, separated by commas. If empty or unset, all namespaces are watched.
    #[arg(long, env = "WATCH_NAMESPACE", value_delimiter = ',', value_parser = parse_optional_namespace)]
    namespaces: Vec<String>,

    /// Other namespaces whose kubeconfig Secrets a KarmadaMemberSource may read, separated by commas. Each entry is a
    /// name, a prefix such as cluster-*, or karmada=cluster-* to allow only the sources in the namespace karmada.
    #[arg(long, env = "KARMADA_INSTALL_SOURCE_NAMESPACES", value_delimiter = ',', value_name = "NAMESPACES")]
    source_namespaces: Vec<Grant>,

    /// Unsafe features to allow in members' kubeconfigs, separated by commas: exec, auth-provider, files,
    /// impersonation, proxy or insecure. Each one gives more privileges to anyone who can write a kubeconfig Secret.
    #[arg(long, env = "KARMADA_INSTALL_ALLOW_KUBECONFIG", value_delimiter = ',', value_name = "FEATURES")]
    #[arg(value_parser = parse_allowance)]
    allow_kubeconfig: Vec<std::option::Option<Allowance>>,

    /// Folder that holds <minor>/crds.tar.gz, such as v1.18/crds.tar.gz.
    #[arg(long, env = "KARMADA_INSTALL_CRDS_DIR", default_value = "/crds")]
    crds_dir: PathBuf,

    /// Address of /healthz, /readyz and /metrics. The default is port 8080 on every address.
    #[arg(long, env = "KARMADA_INSTALL_LISTEN", value_name = "IP:PORT")]
    listen: Option<SocketAddr>,

    /// Reconcile only while holding the Lease, so that several replicas can run.
    #[arg(long, env = "KARMADA_INSTALL_LEADER_ELECT", default_value_t = true, action = ArgAction::Set)]
    #[arg(num_args = 0..=1, default_missing_value = "true")]
    leader_elect: bool,

    /// Namespace of the Lease. The default is the operator's own namespace.
    #[arg(long, env = "KARMADA_INSTALL_LEASE_NAMESPACE", value_parser = parse_optional_namespace)]
    lease_namespace: Option<String>,

    /// Name of the OperatorCondition in which to tell OLM whether an upgrade is safe. OLM sets it.
    #[arg(long, env = "OPERATOR_CONDITION_NAME", value_name = "NAME")]
    operator_condition: Option<String>,

    /// The container's memory limit, in bytes. The operator refuses input that would take it past this limit.
    #[arg(long, env = "KARMADA_INSTALL_MEMORY_LIMIT", value_name = "BYTES", default_value_t = 1 << 30)]
    #[arg(value_parser = clap::value_parser!(u64).range(32 << 20..))]
    memory_limit: u64,

    /// Format of the log lines.
    #[arg(long, env = "KARMADA_INSTALL_LOG_FORMAT", default_value = "text")]
    log_format: LogFormat,

    /// Lowest level that is logged: error, warn, info or debug.
    #[arg(long, env = "KARMADA_INSTALL_LOG_LEVEL", default_value = "info")]
    log_level: tracing::Level,
}

#[derive(Clone, Copy, ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

/// An empty variable names no namespace.
fn parse_optional_namespace(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() { Ok(String::new()) } else { parse_namespace(text.trim()) }
}

/// An empty variable allows nothing.
fn parse_allowance(text: &str) -> Result<Option<Allowance>, String> {
    let name = Some(text.trim()).filter(|name| !name.is_empty());
    name.map(str::parse).transpose().map_err(|_| format!("choose from {}", Allowance::VARIANTS.join(", ")))
}

#[tokio::main(flavor = "current_thread")]
pub async fn run(mut arguments: Arguments) -> Result<()> {
    start_logging(arguments.log_format, arguments.log_level);
    crate::memory::set_limit(arguments.memory_limit.try_into().unwrap_or(usize::MAX));
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let stop = async move {
        tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
        tracing::info!("stopping");
    }
    .shared();

    let host = Cluster::ambient().await?;
    let metrics = Arc::new(Metrics::new());
    let listener = match arguments.listen {
        Some(address) => TcpListener::bind(address).await,
        None => crate::web::listen_on_all_addresses(8080).await,
    }
    .context("cannot listen for health checks; choose another address with --listen")?;
    tracing::info!(version = env!("CARGO_PKG_VERSION"), address = %listener.local_addr()?, "started");
    tokio::spawn(telemetry::serve(listener, metrics.clone()));

    arguments.namespaces.retain(|namespace| !namespace.is_empty());
    arguments.namespaces.sort();
    arguments.namespaces.dedup();
    let identity = identity()?;
    let changing = Changing::default();
    let own_namespace = host.client().default_namespace().to_owned();
    let condition = arguments
        .operator_condition
        .filter(|name| !name.is_empty())
        .map(|name| Kind::OperatorCondition.within(&own_namespace, name));
    let settings = Settings {
        namespaces: arguments.namespaces,
        source_namespaces: arguments.source_namespaces,
        kubeconfig_allowances: arguments.allow_kubeconfig.into_iter().flatten().collect(),
        crds_dir: arguments.crds_dir,
        identity: identity.clone(),
        own_namespace: own_namespace.clone(),
        changing: changing.clone(),
        logs_json: matches!(arguments.log_format, LogFormat::Json),
    };
    let work = async {
        tracing::info!(namespaces = ?settings.namespaces, "leading");
        metrics.became_leader();
        tokio::select! {
            () = controller::run(&host, settings, &metrics, stop.clone()) => {}
            never = changing.report(&host, condition) => match never {},
        }
    };
    if !arguments.leader_elect {
        work.await;
        return Ok(());
    }

    let namespace = arguments.lease_namespace.filter(|name| !name.is_empty()).unwrap_or(own_namespace);
    let mut lease = tokio::select! {
        lease = Lease::acquire(host.clone(), Kind::Lease.within(&namespace, PRODUCT), identity) => lease,
        () = stop.clone() => return Ok(()),
    };
    tokio::select! {
        biased;
        // This drops `work`, which stops all writes before a standby replica can take over.
        () = lease.hold() => bail!("lost the lease; another replica may be leading"),
        () = work => {}
    }
    lease.release().await;
    Ok(())
}

/// The pod's name with a random suffix, so that processes on the same host have different identities.
fn identity() -> Result<String> {
    let mut random = [0; 4];
    aws_lc_rs::rand::fill(&mut random).ok().context("cannot get random bytes")?;
    Ok(format!("{}_{:08x}", std::env::var("HOSTNAME").unwrap_or_else(|_| PRODUCT.into()), u32::from_be_bytes(random)))
}

/// Logs from libraries are dropped at every level, because they can include the content of a Secret.
fn start_logging(format: LogFormat, level: tracing::Level) {
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
    let lines = match format {
        LogFormat::Text => lines.with_ansi(std::io::stderr().is_terminal()).boxed(),
        LogFormat::Json => lines.json().flatten_event(true).with_span_list(false).boxed(),
    };
    tracing_subscriber::registry().with(lines).with(Targets::new().with_target(env!("CARGO_CRATE_NAME"), level)).init();
}
