//! `karmada-install kubeconfig`

use anyhow::{Context, Result};
use k8s_openapi::api::core::v1::Secret;
use serde_json::Value;

use super::common::{Format, print_stderr};
use super::connection::Connection;
use crate::desired::Names;
use crate::release::Component;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    connection: Connection,

    /// Use the address inside the cluster, even if the install has an external address
    #[arg(long)]
    internal: bool,

    /// Use this address, such as https://localhost:5443 for a forwarded port
    #[arg(long, value_name = "URL", conflicts_with = "internal", value_parser = parse_https_url)]
    server: Option<String>,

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
    match (arguments.server, kubeconfig.pointer_mut("/clusters/0/cluster/server")) {
        (Some(server), Some(stored)) => *stored = server.into(),
        _ if external.is_none() && !arguments.internal => print_stderr(&format!(
            "note: this address works only inside the cluster. From outside, \
             set spec.expose.externalAddress, or run\n  \
             kubectl -n {} port-forward service/{} 5443\nand add --server https://localhost:5443",
            names.namespace,
            names.component(Component::ApiServer)
        )),
        _ => {}
    }
    arguments.output.write(&kubeconfig)
}
