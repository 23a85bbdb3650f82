//! `karmada-install promote`: creates a KarmadaPromotion, follows it, and shows the result as a tree.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::core::ObjectMeta;
use serde_json::json;

use super::common::{EXIT_STALLED, Format, parse_duration, print, print_stderr, table};
use super::connection::Flags;
use super::following::{follow, print_summary};
use crate::api::{
    KarmadaPromotion, KarmadaPromotionSpec, KarmadaPromotionStatus, NameRef, ObjectOutcome, ObjectReport,
    PromotionPhase, Selection,
};
use crate::cluster::Cluster;
use crate::object::{Digest, Id, Kind, Object, without_nulls};
use crate::ownership::is_applied;

/// A type such as `deploy` is looked up in these APIs on the host, which serves them like every member.
const COMMON_APIS: [&str; 7] = [
    "v1",
    "apps/v1",
    "batch/v1",
    "networking.k8s.io/v1",
    "policy/v1",
    "autoscaling/v2",
    "rbac.authorization.k8s.io/v1",
];

#[derive(clap::Args)]
#[command(after_help = "Examples:
  karmada-install promote -n karmada -C edge1 --from-namespace shop deployment/web --preview
  karmada-install promote -n karmada -C edge1 --from-namespace shop deploy,sts,svc,ing --all
  karmada-install promote -n karmada -C edge1 --from-namespace shop --whole-namespace
  karmada-install promote -n karmada -C edge1 --from-namespace shop CloneSet.v1alpha1.apps.kruise.io -l app=cart

Exit code: 0 when done, 3 on a timeout, 4 if the promotion is blocked, 1 on any other failure.")]
pub struct Arguments {
    /// TYPE/NAME, or types for --selector and --all. Write a custom kind as Kind.version.group
    #[arg(required_unless_present = "whole_namespace", value_delimiter = ',', value_name = "TYPE[/NAME]")]
    resources: Vec<String>,

    /// Name of the Cluster in which the objects run
    #[arg(short = 'C', long)]
    cluster: String,

    /// Namespace of the objects in that cluster. Leave it out for a cluster-scoped custom kind
    #[arg(long, value_name = "NAMESPACE")]
    from_namespace: Option<String>,

    /// For each type without a name, select the objects that have these labels
    #[arg(short = 'l', long, value_delimiter = ',', value_name = "KEY=VALUE", value_parser = parse_label)]
    selector: Vec<(String, String)>,

    /// For each type without a name, select all objects
    #[arg(long, conflicts_with = "selector")]
    all: bool,

    /// Select the objects of every kind in --from-namespace, except those that have an owner
    #[arg(long, requires = "from_namespace", conflicts_with = "selector")]
    whole_namespace: bool,

    /// Only show what would be promoted
    #[arg(long, visible_alias = "dry-run")]
    preview: bool,

    /// Return once the templates and the policy are in Karmada, before Karmada has applied them in the member
    #[arg(long, conflicts_with = "preview")]
    no_wait: bool,

    /// Stop waiting after this long. The operator continues the promotion
    #[arg(long, default_value = "15m", value_parser = parse_duration)]
    timeout: Duration,

    /// Name of the KarmadaPromotion and prefix of its policy's name [default: derived from the arguments]
    #[arg(long)]
    name: Option<String>,

    /// Name of the KarmadaInstall. It can be left out if the namespace has only one
    #[arg(long, value_name = "NAME")]
    install: Option<String>,

    #[command(flatten)]
    connection: Flags,

    /// Print the whole resource in this format, instead of the tree
    #[arg(short, long)]
    output: Option<Format>,
}

fn parse_label(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').filter(|(key, _)| !key.ends_with('!')).ok_or("write key=value")?;
    Ok((key.trim().into(), value.trim_start_matches('=').trim().into()))
}

#[tokio::main(flavor = "current_thread")]
pub async fn run(arguments: Arguments) -> Result<ExitCode> {
    let (host, install) = arguments.connection.open(arguments.install.as_ref()).await?;
    let mut resources = Vec::new();
    for text in &arguments.resources {
        resources.push(selection(&host, &arguments, text).await?);
    }
    let (install_ref, preview) = (NameRef { name: install.name.clone() }, arguments.preview.then_some(true));
    let namespaces = Vec::from_iter(arguments.from_namespace.clone().filter(|_| arguments.whole_namespace));
    let spec = KarmadaPromotionSpec {
        install_ref,
        cluster: arguments.cluster.clone(),
        resources,
        namespaces,
        preview,
        demote: None,
    };
    let spec = without_nulls(json!(spec));
    // The name depends on the spec, so a repeated command finds the same promotion. A preview always gets a new name.
    let prefix = arguments.from_namespace.as_ref().unwrap_or(&arguments.cluster);
    let name = match &arguments.name {
        _ if arguments.preview => format!("preview-{:08x}", fastrand::u32(..)),
        Some(name) => name.clone(),
        None => format!("{prefix:.48}-{:.6}", Digest::of(&spec).to_string()),
    };
    let id = install.sibling(Kind::Promotion, name);
    let was_promoted = apply(&host, &id, spec).await?;

    let is_far_enough = |status: &KarmadaPromotionStatus| {
        arguments.no_wait && matches!(status.phase, Some(PromotionPhase::TakingOver | PromotionPhase::Promoted))
    };
    let followed = follow(&host, &id, arguments.timeout, is_far_enough).await;
    if arguments.preview {
        host.delete_if(&id, is_applied).await?;
    }
    let (promotion, code) = followed?;
    let status = promotion.status.clone().unwrap_or_default();
    print(arguments.output.map_or_else(|| Ok(tree(&status.objects)), |format| format.resource(&promotion))?)?;
    print_summary(&status, status.counts.values().sum(), status.objects.len());
    if let Some(policy) = status.policy.filter(|_| status.counts.contains_key("Promoted")) {
        print_stderr(&format!("{id} created ClusterPropagationPolicy {policy} inside Karmada"));
        print_stderr(&format!("to back out: karmada-install demote -n {} {}", id.namespace(), id.name));
    }
    let delete_command = format!("kubectl -n {} delete karmadapromotion {}", id.namespace(), id.name);
    if was_promoted {
        print_stderr("this is the result of an earlier run");
    } else if code != 0 && !arguments.preview {
        print_stderr(&format!("the operator keeps trying; to stop it: {delete_command}"));
    }
    let is_blocked = status.objects.iter().any(|object| object.outcome <= ObjectOutcome::Conflict);
    Ok(if is_blocked { EXIT_STALLED } else { code }.into())
}

/// Applies the promotion, and returns whether a promotion with the same name and spec had already finished. An earlier
/// one that stalled before it promoted anything is recreated, so that its old status is not reported.
async fn apply(host: &Cluster, id: &Id, spec: serde_json::Value) -> Result<bool> {
    let earlier = host.get::<KarmadaPromotion>(id).await?;
    let status = earlier.as_ref().and_then(|earlier| earlier.status.clone()).unwrap_or_default();
    let is_same = earlier.as_ref().is_some_and(|earlier| without_nulls(json!(earlier.spec)) == spec);
    let has_demote = earlier.as_ref().is_some_and(|earlier| earlier.spec.demote.is_some());
    let is_from_this_command = earlier.is_some_and(|earlier| is_applied(&earlier.metadata));
    ensure!(
        status.phase != Some(PromotionPhase::Demoting),
        "{id} is being demoted; wait for that with `karmada-install demote -n {} {}`",
        id.namespace(),
        id.name
    );
    if is_from_this_command && status.summary.true_condition("Stalled").is_some() && status.phase.is_none() {
        host.delete_if(id, is_applied).await?;
        let deleted_at = Instant::now();
        while host.metadata(id).await?.is_some() {
            ensure!(
                deleted_at.elapsed() < Duration::from_mins(1),
                "the earlier {id} is still being deleted; check that the operator runs"
            );
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    }
    host.apply(&Object::with_spec(id.clone(), ObjectMeta::default(), spec), false).await?;
    if has_demote {
        host.merge(id, json!({"spec": {"demote": null}}), false).await?;
    }
    Ok(is_same && status.phase == Some(PromotionPhase::Promoted))
}

async fn selection(host: &Cluster, arguments: &Arguments, text: &str) -> Result<Selection> {
    let (type_, name) = text.split_once('/').map_or((text, None), |(type_, name)| (type_, Some(name.to_owned())));
    let selects = arguments.all || !arguments.selector.is_empty();
    ensure!(name.is_some() || selects, "{text} names no object; write {text}/NAME, or add --selector or --all");
    let (api_version, kind, namespaced) = match type_.splitn(3, '.').collect::<Vec<_>>()[..] {
        [kind, version, group] if version.starts_with('v') => {
            (format!("{group}/{version}"), kind.to_owned(), arguments.from_namespace.is_some())
        }
        _ => common_kind(host, &type_.to_lowercase()).await?,
    };
    ensure!(
        !namespaced || arguments.from_namespace.is_some(),
        "a {kind} has a namespace; name it with --from-namespace"
    );
    let match_labels = (!arguments.selector.is_empty()).then(|| arguments.selector.iter().cloned().collect());
    let selector = name.is_none().then_some(LabelSelector { match_labels, match_expressions: None });
    let namespace = arguments.from_namespace.clone().filter(|_| namespaced);
    Ok(Selection { api_version, kind, namespace, name, selector })
}

async fn common_kind(host: &Cluster, type_: &str) -> Result<(String, String, bool)> {
    for api_version in COMMON_APIS {
        for served in host.serves(api_version).await? {
            let (kind, word) =
                (&served.kind, type_.strip_suffix(&format!(".{}", served.kind.group())).unwrap_or(type_));
            if kind.plural() == word
                || kind.name().eq_ignore_ascii_case(word)
                || served.short_names.iter().any(|short| short == word)
            {
                return Ok((api_version.into(), kind.name().into(), served.namespaced));
            }
        }
    }
    bail!("{type_} is not a common type; write it as Kind.version.group, such as CloneSet.v1alpha1.apps.kruise.io")
}

/// Shows each object below the first object that depends on it.
fn tree(objects: &[ObjectReport]) -> String {
    let title = |object: &ObjectReport| {
        let namespace = object.namespace.as_ref().map_or(String::new(), |namespace| format!("{namespace}/"));
        format!("{} {namespace}{}", object.kind, object.name)
    };
    let titles: Vec<_> = objects.iter().map(title).collect();
    let parent_of = |index: usize| titles[..index].iter().position(|title| *title == objects[index].included_by);
    let parents: Vec<_> = (0..objects.len()).map(parent_of).collect();
    let children_of =
        |parent: Option<usize>| (0..objects.len()).rev().filter(|index| parents[*index] == parent).collect::<Vec<_>>();
    let (mut rows, mut stack) =
        (Vec::new(), Vec::from_iter(children_of(None).into_iter().map(|index| (index, String::new(), String::new()))));
    while let Some((index, branch, indent)) = stack.pop() {
        let ObjectReport { outcome, message, .. } = &objects[index];
        rows.push([format!("{branch}{}", titles[index]), outcome.to_string(), message.clone().unwrap_or_default()]);
        for (from_last, child) in children_of(Some(index)).into_iter().enumerate() {
            let (branch, more) = if from_last == 0 { ("└─ ", "   ") } else { ("├─ ", "│  ") };
            stack.push((child, format!("{indent}{branch}"), format!("{indent}{more}")));
        }
    }
    table(&rows)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_selector_is_refused_beside_a_whole_namespace_that_would_ignore_it() {
        let parse = |words: &str| {
            let command = <Arguments as clap::Args>::augment_args(clap::Command::new("promote"));
            command.try_get_matches_from(words.split(' ')).err().map(|error| error.kind())
        };
        let whole = "promote -n karmada -C edge --from-namespace shop --whole-namespace";
        assert_eq!(parse(whole), None);
        assert_eq!(parse(&format!("{whole} -l app=cart")), Some(clap::error::ErrorKind::ArgumentConflict));
    }

    #[test]
    fn dependencies_are_shown_below_the_object_that_needs_them() {
        let object = |kind: &str, included_by: &str| {
            let report = json!({
                "apiVersion": "v1", "kind": kind, "namespace": "a", "name": "b",
                "includedBy": included_by, "outcome": "Planned",
            });
            serde_json::from_value(report).unwrap()
        };
        let objects = [
            object("Job", "spec"),
            object("Pod", "spec"),
            object("Account", "Job a/b"),
            object("Map", "Job a/b"),
            object("Secret", "Account a/b"),
        ];
        let expected = "Job a/b           Planned\n├─ Account a/b    Planned\n│  └─ Secret a/b  Planned\n\
                        └─ Map a/b        Planned\nPod a/b           Planned\n";
        assert_eq!(tree(&objects), expected);
    }
}
