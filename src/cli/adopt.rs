//! `karmada-install adopt`: prints the KarmadaInstall that takes over another installer's Karmada. It changes nothing.

use std::process::ExitCode;

use anyhow::{Result, anyhow, bail};
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::Node;
use k8s_openapi::jiff::Timestamp;

use super::common::{EXIT_STALLED, Format, print, print_stderr};
use super::connection::Flags;
use super::files;
use crate::adoption::spec::{self, Given};
use crate::adoption::{OldObjects, obstacles, undo};
use crate::api::{NAME_LABEL, PRODUCT};
use crate::cluster::Cluster;
use crate::controller::old_install;
use crate::desired::{Invalid, OldNames};
use crate::object::Kind;

#[derive(clap::Args)]
#[command(after_help = "Example:
  karmada-install adopt -n karmada-system >install.yaml
  kubectl apply -f install.yaml

The exit code is 4 if something would block the move.")]
pub struct Arguments {
    /// Name of the old Karmada resource or Helm release. It can be left out if the namespace has only one.
    /// The install of karmadactl is named karmada
    old: Option<String>,

    /// Name of the new install, which must differ from the old one's
    #[arg(long, default_value = "main")]
    name: String,

    /// The Karmada release that runs now, such as v1.18.2. Needed only if its tag shows none
    #[arg(long, value_name = "RELEASE")]
    karmada_version: Option<String>,

    /// The operator's image [default: the one that the operator runs]
    #[arg(long)]
    image: Option<String>,

    #[command(flatten)]
    connection: Flags,

    /// Output format
    #[arg(short, long, default_value = "yaml")]
    output: Format,
}

#[tokio::main(flavor = "current_thread")]
pub async fn run(arguments: Arguments) -> Result<ExitCode> {
    let (host, namespace) = arguments.connection.open_namespace(Some(&arguments.name)).await?;
    let objects = old_install::objects(&host, &namespace).await?;
    let names = choose(&objects, &namespace, arguments.old.as_deref())?;
    let old = old_install::with_files(&host, objects.find(&names).map_err(|cause| anyhow!(cause))?).await?;
    print_stderr(&format!("found {names}"));

    let image = if arguments.image.is_some() { arguments.image } else { operator_image(&host).await };
    let node_addresses = &node_addresses(&host).await;
    let given = Given { name: &arguments.name, version: arguments.karmada_version, image, node_addresses };
    let mut blockers = obstacles::in_old(&old, None, Timestamp::now());
    match old_install::resource(&host, &namespace, &names).await? {
        Some((id, resource)) => blockers.extend(obstacles::in_resource(&id, &resource)),
        None if names.resource(&namespace).is_some() => {
            print_stderr(
                "note: this cluster lacks the Karmada resource. If it is in another cluster, set its spec.suspend yourself",
            );
        }
        None => {}
    }
    match spec::write(&old, &objects, given) {
        // The replicas of a stopped install are all zero, so its manifest would be wrong.
        _ if undo::adopter(&old.api().metadata).is_some() => {}
        Ok((install, notes)) => {
            notes.iter().for_each(|note| print_stderr(&format!("note: {note}")));
            let manifest = arguments.output.resource(&install)?;
            match files::check(&manifest, "the manifest") {
                Ok(checked) => blockers.extend(checked.installs.iter().flat_map(|new| obstacles::in_spec(&old, new))),
                Err(error) => blockers.push(format!("{error}; correct that in the printed manifest")),
            }
            print(manifest)?;
        }
        Err(invalid) => blockers.push(as_flag(invalid)),
    }
    blockers.iter().for_each(|blocker| print_stderr(&format!("blocked: {blocker}")));
    if blockers.is_empty() {
        print_stderr("Applying this manifest stops the old install. First pause any GitOps tool that manages it.");
    }
    Ok(if blockers.is_empty() { ExitCode::SUCCESS } else { EXIT_STALLED.into() })
}

fn choose(objects: &OldObjects, namespace: &str, name: Option<&str>) -> Result<OldNames> {
    let mut found = objects.installs();
    found.retain(|one| name.is_none_or(|name| one.name == name));
    match found.as_slice() {
        [] => bail!(
            "the namespace {namespace} has no Karmada{} from Karmada's operator, its Helm chart or karmadactl; choose another with -n",
            name.map(|name| format!(" named {name}")).unwrap_or_default()
        ),
        [one] => Ok(one.clone()),
        several => {
            let names = Vec::from_iter(several.iter().map(|one| one.name.as_str())).join(", ");
            bail!("the namespace {namespace} has several installs; name one of {names}")
        }
    }
}

/// No manifest exists yet, so the remedy is a flag.
fn as_flag(invalid: Invalid) -> String {
    match invalid.field.as_str() {
        "tag" => {
            "the tag of the Karmada images shows no supported release; if one runs, pass it as --karmada-version".into()
        }
        "version" => format!("--karmada-version: {}", invalid.remedy),
        "adoptFrom.image" => {
            "the operator was not found in this cluster; deploy it, or pass its image as --image".into()
        }
        "adoptFrom.name" => "the new install needs another name than the old one; pass --name".into(),
        _ => invalid.to_string(),
    }
}

/// The user may have no rights outside the namespace, so a failed read only leaves the default empty.
async fn operator_image(host: &Cluster) -> Option<String> {
    let operators: Vec<Deployment> = host.list(Kind::Deployment, "", &format!("{NAME_LABEL}={PRODUCT}")).await.ok()?;
    operators.into_iter().next()?.spec?.template.spec?.containers.into_iter().next()?.image
}

async fn node_addresses(host: &Cluster) -> Vec<String> {
    let nodes: Vec<Node> = host.list(Kind::Node, "", "").await.unwrap_or_default();
    nodes.into_iter().filter_map(|node| node.status?.addresses).flatten().map(|one| one.address).collect()
}
