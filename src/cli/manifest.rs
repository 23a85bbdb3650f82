//! `karmada-install manifest`

use std::collections::BTreeSet;

use anyhow::Result;

use super::common::{Format, parse_namespace};
use crate::api;
use crate::desired::{OPERATOR_NAMESPACE, is_dns_label};
use crate::object::{Kind, Object};
use crate::registry::Reference;
use crate::render::operator::Operator;

#[derive(clap::Args)]
#[command(after_help = "Example: karmada-install manifest --image IMAGE | kubectl apply -f -")]
pub struct Arguments {
    /// The operator's image, with a tag or a digest
    #[arg(long)]
    image: Reference,

    /// Namespace in which the operator runs
    #[arg(short, long, default_value = OPERATOR_NAMESPACE, value_parser = parse_namespace)]
    namespace: String,

    /// Leave out the Namespace object. Use this if the namespace holds anything else, such as an install
    #[arg(long)]
    existing_namespace: bool,

    /// Secret in the operator's namespace with the login for the operator's image. Can be repeated
    #[arg(long, value_name = "NAME", value_parser = parse_secret_name)]
    pull_secret: Vec<String>,

    /// Namespaces to watch, separated by commas. The operator gets rights only in these [default: all]
    #[arg(long, alias = "namespaces", value_name = "NAMESPACES", value_delimiter = ',', value_parser = parse_namespace)]
    watch_namespaces: Vec<String>,

    /// Output format: YAML documents, or one JSON List
    #[arg(short, long, default_value = "yaml")]
    output: Format,
}

fn parse_secret_name(text: &str) -> Result<String, &'static str> {
    let remedy = "the name of a Secret has at most 253 lower-case letters, digits, dashes and dots";
    (text.len() <= 253 && text.split('.').all(is_dns_label)).then(|| text.into()).ok_or(remedy)
}

pub fn run(arguments: Arguments) -> Result<String> {
    let operator = Operator {
        image: arguments.image.to_string(),
        // A watched namespace has installs, so deleting the printed objects must not delete it.
        namespace_exists: arguments.existing_namespace || arguments.watch_namespaces.contains(&arguments.namespace),
        namespace: arguments.namespace,
        pull_secrets: arguments.pull_secret,
        watched_namespaces: BTreeSet::from_iter(arguments.watch_namespaces).into_iter().collect(),
    };
    let crds = api::crds().into_iter().map(|crd| Object::typed(Kind::Crd.id(&crd.metadata), crd));
    arguments.output.list(&Vec::from_iter(crds.chain(operator.objects()?).map(|object| object.value())))
}
