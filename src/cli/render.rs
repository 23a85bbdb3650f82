//! `karmada-install render`

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde_json::json;

use super::{Format, files};
use crate::manifest::Planned;
use crate::pki::Files;
use crate::plan::{Record, is_dns_label};
use crate::render::host::Host;
use crate::render::workload::RunAs;

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(short, long, required = true, value_name = "FILE", help = files::HELP)]
    filename: Vec<PathBuf>,

    /// Namespace of the installs that name none
    #[arg(short, long, default_value = "default")]
    namespace: String,

    /// YAML documents, or one JSON List
    #[arg(short, long, default_value = "yaml")]
    output: Format,
}

pub fn run(arguments: &Arguments) -> Result<String> {
    ensure!(
        is_dns_label(&arguments.namespace),
        "--namespace must have at most 63 lower-case letters, digits and dashes"
    );
    let mut objects = Vec::new();
    for Planned { install, plan } in &files::read(&arguments.filename, &arguments.namespace)? {
        let host = Host { plan, owner: None };
        objects.push(host.keys_secret(&Files::new(), &Record::new(plan)).value());
        objects.extend(
            host.outline(&install.spec, RunAs::in_namespace(&BTreeMap::new()))?.iter().map(|object| object.value()),
        );
    }
    for object in objects.iter_mut().filter_map(|object| object.as_object_mut()) {
        object.remove("data");
    }
    match arguments.output {
        Format::Json => Format::Json.write(&json!({"apiVersion": "v1", "kind": "List", "items": objects})),
        Format::Yaml => objects.iter().map(|object| Ok(format!("---\n{}", Format::Yaml.write(object)?))).collect(),
    }
}
