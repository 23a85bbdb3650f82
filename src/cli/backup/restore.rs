//! `karmada-install restore`: prints the manifest that restores a backup. It changes nothing.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use k8s_openapi::api::core::v1::Namespace;
use kube::core::ObjectMeta;
use serde_json::{Value, json};

use super::source::{Source, SourceFlags};
use crate::api::{Location, NameRef, RestoreFrom, S3};
use crate::backup::KEY_FILE;
use crate::backup::archive::{self, Head};
use crate::backup::resources::Resources;
use crate::backup::store::reader;
use crate::cli::common::{Format, print_stderr};
use crate::cli::connection::Flags;
use crate::cli::files;
use crate::object::{Id, Kind, Object, without_nulls};
use crate::render::common::secret;

#[derive(clap::Args)]
#[command(after_help = "Example:
  karmada-install restore --endpoint https://s3.example.com --bucket backups --key-file key.txt | kubectl create -f -

The new install gets the namespace of the backup, unless you pass -n.")]
pub struct Arguments {
    /// A file as `backup list` shows it, or a folder [default: the newest backup]
    #[arg(default_value = "", hide_default_value = true)]
    backup: String,

    /// Name of the new install [default: that of the backup]
    #[arg(long)]
    name: Option<String>,

    /// Take the spec from the KarmadaInstall in this file, instead of the backup
    #[arg(short, long, value_name = "FILE")]
    filename: Option<PathBuf>,

    /// The PVC that holds the same files as --dir
    #[arg(long, value_name = "NAME", requires = "dir")]
    claim: Option<String>,

    /// Print only the KarmadaInstall, without its namespace, Secrets and ConfigMaps
    #[arg(long)]
    install_only: bool,

    /// Output format
    #[arg(short, long, default_value = "yaml")]
    output: Format,

    #[command(flatten)]
    connection: Flags,

    #[command(flatten)]
    source: SourceFlags,
}

pub fn run(arguments: &Arguments) -> Result<String> {
    let runtime = super::runtime()?;
    let source = arguments.source.open(&runtime, &arguments.connection)?;
    ensure!(
        source.s3.is_some() || arguments.claim.is_some(),
        "--dir needs --claim, the PVC that the restore reads the same files from"
    );
    let (keyring, file) = (source.keyring()?, source.choose(&arguments.backup)?);
    // The operator verifies the whole file before it creates anything.
    let head = source
        .store
        .read(&file)
        .and_then(|chunks| archive::read(reader(chunks), &keyring, None))
        .context(file.clone())?;
    let (namespace, name) = head.description.install.split_once('/').unwrap_or_default();
    let namespace = arguments.connection.namespace.as_deref().unwrap_or(namespace);
    let install = Kind::Install.within(namespace, arguments.name.as_deref().unwrap_or(name));
    let resources = resources(&head, arguments.filename.as_ref())?;
    let mut objects = manifest(&install, &resources, &source, &file, arguments.claim.clone());
    // This finds what the API server would refuse, such as a name that is too long.
    let checked = files::check(&json!(objects.last()).to_string(), "the restored install")?;

    print_stderr(&format!(
        "{file}: a backup of {} from {}",
        head.description.install,
        head.description.time.strftime("%FT%TZ")
    ));
    let versions = head.description.versions();
    if versions.zip(checked.installs.first()).is_some_and(|(versions, desired)| versions.next_stage(desired).is_some())
    {
        print_stderr(&format!(
            "warning: this manifest also upgrades Karmada. To roll back instead, set its tags to those of the backup:\n  {}",
            images(&head)
        ));
    }
    if let Some(claim) = &arguments.claim {
        print_stderr(&format!(
            "note: the namespace {namespace} must have the PVC {claim}, with the file at that same path"
        ));
    }
    if arguments.install_only {
        objects.drain(..objects.len() - 1);
        let keys = Vec::from_iter(source.login.keys().map(String::as_str).chain([KEY_FILE])).join(", ");
        print_stderr(&format!(
            "note: create {} with {keys}, and the other objects that the spec names",
            access_secret(&install)
        ));
    } else {
        print_stderr("note: this manifest holds Secrets; keep it secret");
        resources
            .left_out
            .iter()
            .for_each(|id| print_stderr(&format!("note: the backup lacks {id}; create it yourself")));
    }
    print_stderr("note: the old install must not run any more. Apply your members and sources again, too");
    arguments.output.list(&objects)
}

/// The images that ran when the backup was taken, each on an indented line.
fn images(head: &Head) -> String {
    let versions = head.description.versions();
    Vec::from_iter(versions.into_iter().flat_map(|versions| versions.images.into_values())).join("\n  ")
}

fn resources(head: &Head, manifest: Option<&PathBuf>) -> Result<Resources> {
    let Some(path) = manifest else {
        let images = images(head);
        let remedy = || {
            format!(
                "this backup does not hold its install's spec; pass a manifest to -f. These images ran:\n  {images}"
            )
        };
        return head.resources.clone().filter(|resources| resources.spec.is_object()).with_context(remedy);
    };
    let installs = files::read(std::slice::from_ref(path), "default")?.installs;
    ensure!(installs.len() == 1, "{} must have exactly one KarmadaInstall", path.display());
    Ok(Resources { spec: without_nulls(json!(*installs[0].spec)), ..head.resources.clone().unwrap_or_default() })
}

/// This Secret has the key and the login that the command itself has used, so they are known to work.
fn access_secret(install: &Id) -> Id {
    install.sibling(Kind::Secret, format!("{}-restore", install.name))
}

/// The install is the last object.
fn manifest(install: &Id, resources: &Resources, source: &Source, file: &str, claim: Option<String>) -> Vec<Value> {
    let (access, mut spec) = (access_secret(install), resources.spec.clone());
    let reference = || NameRef { name: access.name.clone() };
    let image_in = |fields: &[&str], name: &str| {
        fields.iter().find_map(|field| resources.spec[field][name].as_str()).map(String::from)
    };
    let location = Location {
        s3: source.s3.clone().map(|s3| S3 { secret_ref: Some(reference()), ..s3 }),
        claim_ref: claim.map(|name| NameRef { name }),
        key_secret_ref: reference(),
        // With `backup`, the spec may come from the backup itself, and its `restoreFrom` may name an outdated operator.
        image: image_in(&[if spec["backup"].is_null() { "restoreFrom" } else { "backup" }], "image"),
    };
    spec.as_object_mut().and_then(|fields| fields.remove("adoptFrom"));
    let etcdutl_image = image_in(&["restoreFrom", "adoptFrom"], "etcdutlImage");
    spec["restoreFrom"] = without_nulls(json!(RestoreFrom { location, file: file.into(), etcdutl_image }));
    let mut data = source.login.clone();
    data.extend(source.key.clone().map(|key| (KEY_FILE.into(), key)));

    let mut objects = vec![
        Object::typed(Kind::Namespace.named(install.namespace()), Namespace::default()).value(),
        secret(access.clone(), ObjectMeta::default(), &data).value(),
    ];
    let stored =
        resources.secrets.iter().map(|one| json!(one)).chain(resources.config_maps.iter().map(|one| json!(one)));
    for mut object in
        stored.filter(|object| object["metadata"]["name"] != access.name || object["kind"] != Kind::Secret.name())
    {
        object["metadata"]["namespace"] = json!(install.namespace());
        objects.push(object);
    }
    objects.push(Object::with_spec(install.clone(), ObjectMeta::default(), spec).value());
    objects
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backup::store::Store;

    #[test]
    fn a_restore_keeps_the_images_that_the_spec_names() {
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        let store = Store::on_volume(&runtime, &std::env::temp_dir()).unwrap();
        let source = Source { store, s3: None, login: Default::default(), key: None };
        let own = json!({"image": "a:1", "etcdutlImage": "b:1"});
        for (spec, expected) in [
            (json!({"backup": {"image": "c:1"}}), json!(["c:1", null])),
            (json!({"restoreFrom": own}), json!(["a:1", "b:1"])),
            (json!({"backup": {}, "restoreFrom": own}), json!([null, "b:1"])),
            (json!({"backup": {}, "adoptFrom": own}), json!([null, "b:1"])),
        ] {
            let resources = Resources { spec, ..Resources::default() };
            let objects = manifest(&Kind::Install.within("a", "demo"), &resources, &source, "file", None);
            let from = &objects.last().unwrap()["spec"]["restoreFrom"];
            assert_eq!(json!([from["image"], from["etcdutlImage"]]), expected);
        }
    }
}
