//! `karmada-install render`

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::common::Format;
use super::files;
use crate::decide;
use crate::desired::{OPERATOR_NAMESPACE, RunAs, is_dns_label};
use crate::object::{Kind, Object};
use crate::pki::SecretData;
use crate::render::member::estimator;
use crate::render::network;
use crate::render::workload::Workloads;
use crate::state::State;

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(short, long, required = true, value_name = "FILE", help = files::HELP)]
    filename: Vec<PathBuf>,

    /// Namespace for resources that do not set one
    #[arg(short, long, default_value = "default")]
    namespace: String,

    /// Output format: YAML documents, or one JSON List
    #[arg(short, long, default_value = "yaml")]
    output: Format,
}

pub fn run(arguments: &Arguments) -> Result<String> {
    ensure!(
        is_dns_label(&arguments.namespace),
        "--namespace must have at most 63 lower-case letters, digits and dashes"
    );
    let resources = files::read(&arguments.filename, &arguments.namespace)?;
    let (mut objects, mut members, run_as) = (Vec::new(), Vec::new(), RunAs::default());
    for member in &resources.members {
        let desired = files::desired_member(&resources, member)?;
        members.extend(desired.estimator.is_some().then_some((&member.id.kind, desired)));
    }
    for install in &resources.installs {
        let own_members = || members.iter().filter(|(_, member)| std::ptr::eq(member.install, install));
        let state = State::new(install);
        let target = &decide::target(install, &state, own_members().next().is_some(), false, run_as);
        let workloads = Workloads { target, owner: None };
        objects.push(workloads.host().keys_secret(&SecretData::new(), &state));
        objects.extend(workloads.manifests()?);
        objects.extend(network::policies(workloads.host(), OPERATOR_NAMESPACE));
        // The members of a source are not known yet.
        for (_, member) in own_members().filter(|(kind, _)| **kind == Kind::Member) {
            objects.extend(estimator::on_host(member, None, &SecretData::new(), run_as)?);
        }
    }
    let mut objects: Vec<_> = objects.iter().map(Object::value).collect();
    for object in objects.iter_mut().filter_map(|object| object.as_object_mut()) {
        object.remove("data");
    }
    arguments.output.list(&objects)
}
