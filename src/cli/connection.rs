//! The flags that select a cluster, as in kubectl, and the argument that selects an install in that cluster.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use kube::ResourceExt;
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::core::DynamicObject;
use serde::de::DeserializeOwned;

use crate::cluster::Cluster;
use crate::desired::is_dns_label;
use crate::object::{Id, Kind};

#[derive(clap::Args)]
pub struct Connection {
    /// Name of the KarmadaInstall. It can be left out if the namespace has only one
    name: Option<String>,

    #[command(flatten)]
    flags: Flags,
}

#[derive(clap::Args)]
pub struct Flags {
    /// Namespace of the install [default: the namespace of the context]
    #[arg(short, long)]
    pub namespace: Option<String>,

    /// Context in the kubeconfig [default: the current one]
    #[arg(long)]
    context: Option<String>,

    /// Kubeconfig of the host cluster [default: $KUBECONFIG, or ~/.kube/config]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
}

impl Connection {
    pub async fn open(&self) -> Result<(Cluster, Id)> {
        self.flags.open(self.name.as_ref()).await
    }

    /// Returns the cluster, the namespace, and the install's name if the user gave one.
    pub async fn open_namespace(&self) -> Result<(Cluster, String, Option<&str>)> {
        let (cluster, namespace) = self.flags.open_namespace(self.name.as_ref()).await?;
        Ok((cluster, namespace, self.name.as_deref()))
    }
}

impl Flags {
    pub async fn open_namespace(&self, name: Option<&String>) -> Result<(Cluster, String)> {
        let cluster = self.cluster().await?;
        let namespace = self.namespace.clone().unwrap_or_else(|| cluster.client().default_namespace().into());
        for name in name.into_iter().chain([&namespace]) {
            ensure!(is_dns_label(name), "{name:?} is not a valid name: write lower-case letters, digits and dashes");
        }
        Ok((cluster, namespace))
    }

    /// Reads the custom resource that a command's argument names.
    pub async fn open_resource<T: DeserializeOwned>(&self, kind: Kind, name: &str) -> Result<(Cluster, Id, T)> {
        let (cluster, namespace) = self.open_namespace(None).await?;
        let id = kind.within(&namespace, name);
        let absent = || format!("the namespace {namespace} has no {id}; see `kubectl get {} -A`", kind.plural());
        ensure!(!name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c)), absent());
        let resource = cluster.get(&id).await?.with_context(absent)?;
        Ok((cluster, id, resource))
    }

    pub async fn open(&self, name: Option<&String>) -> Result<(Cluster, Id)> {
        let (cluster, namespace) = self.open_namespace(name).await?;
        if let Some(name) = name {
            return Ok((cluster, Kind::Install.within(&namespace, name)));
        }
        let installs = match cluster.list::<DynamicObject>(Kind::Install, &namespace, "").await {
            Err(crate::cluster::Error::Refused { code: 404, .. }) => {
                bail!("this cluster has no KarmadaInstall CRD; deploy the operator, or choose another --context")
            }
            listed => listed?,
        };
        match installs.iter().map(ResourceExt::name_any).collect::<Vec<_>>().as_slice() {
            [] => bail!("the namespace {namespace} has no KarmadaInstall; choose another with -n"),
            [name] => Ok((cluster, Kind::Install.within(&namespace, name))),
            names => bail!("the namespace {namespace} has several installs; name one of {}", names.join(", ")),
        }
    }

    async fn cluster(&self) -> Result<Cluster> {
        // The parser's own message would quote the file, including its credentials.
        let redact = |error| match error {
            kube::config::KubeconfigError::Parse(_) => anyhow::anyhow!("it is not a valid kubeconfig"),
            other => anyhow::anyhow!("{other}"),
        };
        let in_a_pod = std::env::var_os("KUBERNETES_SERVICE_HOST").is_some()
            && self.kubeconfig.is_none()
            && self.context.is_none();
        let kubeconfig = match self.kubeconfig.as_ref().map_or_else(Kubeconfig::read, Kubeconfig::read_from) {
            Err(_) if in_a_pod => return Ok(Cluster::ambient().await?),
            read => read.map_err(redact).context("cannot read the kubeconfig")?,
        };
        let options = KubeConfigOptions { context: self.context.clone(), ..KubeConfigOptions::default() };
        let config = kube::Config::from_custom_kubeconfig(kubeconfig, &options).await;
        Ok(Cluster::new(config.map_err(redact).context("cannot use the kubeconfig")?)?)
    }
}
