//! `karmada-install kubeconfig`

use std::time::Duration;

use anyhow::{Context, Result};
use k8s_openapi::api::core::v1::Secret;
use serde_json::{Value, json};

use super::common::{Format, parse_duration, print_stderr};
use super::connection::Connection;
use super::users;
use crate::cluster::Cluster;
use crate::desired::{Names, is_dns_label};
use crate::release::Component;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("action").args(["cluster_role", "revoke"]).requires("user"))]
pub struct Arguments {
    #[command(flatten)]
    connection: Connection,

    /// Use the address inside the cluster, even if the install has an external address
    #[arg(long)]
    internal: bool,

    /// Use this address, such as https://localhost:5443 for a forwarded port
    #[arg(long, value_name = "URL", conflicts_with = "internal", value_parser = parse_https_url)]
    server: Option<String>,

    /// Print a kubeconfig for this user instead of the admin's. The command must be able to reach Karmada
    #[arg(long, value_name = "NAME", requires = "action", value_parser = parse_user)]
    user: Option<String>,

    /// The ClusterRole in Karmada that the user gets, such as view or edit
    #[arg(long, value_name = "ROLE")]
    cluster_role: Option<String>,

    /// How long the user's kubeconfig works, from 10m to 720h
    #[arg(long, default_value = "8h", requires = "user", conflicts_with = "revoke", value_parser = parse_lifetime)]
    duration: Duration,

    /// End every kubeconfig of the user now
    #[arg(long)]
    revoke: bool,

    /// Output format
    #[arg(short, long, default_value = "yaml")]
    output: Format,
}

fn parse_https_url(text: &str) -> Result<String, &'static str> {
    reqwest::Url::parse(text)
        .is_ok_and(|url| url.scheme() == "https")
        .then(|| text.into())
        .ok_or("write https://host:port")
}

fn parse_user(text: &str) -> Result<String, &'static str> {
    let is_valid = text.len() <= 63 && text.split('.').all(is_dns_label);
    is_valid
        .then(|| text.into())
        .ok_or("write at most 63 lower-case letters, digits, dashes and dots, such as ci or a.name")
}

/// Kubernetes issues no token for less than ten minutes.
fn parse_lifetime(text: &str) -> Result<Duration, &'static str> {
    let allowed = Duration::from_mins(10)..=Duration::from_hours(720);
    parse_duration(text)
        .ok()
        .filter(|lifetime| allowed.contains(lifetime))
        .ok_or("write minutes or hours, from 10m to 720h")
}

#[tokio::main(flavor = "current_thread")]
pub async fn run(arguments: Arguments) -> Result<String> {
    let (cluster, install) = arguments.connection.open().await?;
    let names = Names { install: install.name, namespace: install.namespace.unwrap_or_default() };
    let id = names.admin_secret();
    let absent =
        || format!("{id} does not exist; see `karmada-install status -n {} {}`", names.namespace, names.install);
    let data = cluster.get::<Secret>(&id).await?.with_context(absent)?.data.unwrap_or_default();

    let external = data.get("external").filter(|_| !arguments.internal);
    let stored = external.or(data.get("value")).and_then(|text| serde_json::from_slice::<Value>(&text.0).ok());
    let mut kubeconfig = stored.with_context(|| format!("{id} holds no kubeconfig"))?;
    match (&arguments.server, kubeconfig.pointer_mut("/clusters/0/cluster/server")) {
        (Some(server), Some(stored)) => *stored = server.as_str().into(),
        _ if external.is_none() && !arguments.internal => print_stderr(&format!(
            "note: this address works only inside the cluster. From outside, \
             set spec.expose.externalAddress, or run\n  \
             kubectl -n {} port-forward service/{} 5443\nand add --server https://localhost:5443",
            names.namespace,
            names.component(Component::ApiServer)
        )),
        _ => {}
    }
    let Some(user) = &arguments.user else { return arguments.output.write(&kubeconfig) };

    // Whoever can edit the Secret must not be able to run a program on this machine, or to read its files.
    let edited = || format!("{id} is not as the operator writes it; delete it, and the operator creates it again");
    let valid = crate::kubeconfig::validate(kubeconfig.to_string().as_bytes(), &[]).ok().with_context(edited)?;
    let karmada = Cluster::from_validated(&valid).await.ok().with_context(edited)?;
    let Some(role) = &arguments.cluster_role else {
        users::revoke(&karmada, user).await?;
        print_stderr(&format!("revoked every kubeconfig of {user}"));
        return Ok(String::new());
    };
    let issued = users::grant(&karmada, user, role, arguments.duration).await?;
    print_stderr(&format!("{user} has the ClusterRole {role} until {}", issued.expiration_timestamp.0));
    let (cluster, user) = (&names.install, format!("{}-{user}", names.install));
    // This is built anew, so that nothing of the admin's login can be left in it.
    arguments.output.write(&json!({
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": kubeconfig["clusters"],
        "users": [{"name": user, "user": {"token": issued.token}}],
        "contexts": [{"name": user, "context": {"cluster": cluster, "user": user}}],
        "current-context": user,
    }))
}
