//! Reads from the host what a reconcile needs. A failed read ends the reconcile, and never counts as "not found".

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::future::try_join_all;
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Secret};
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;

use super::inputs::Inputs;
use crate::api::{INSTANCE_LABEL, KarmadaInstall, MANAGED_BY_LABEL, PRODUCT};
use crate::cluster::{Cluster, Error};
use crate::controller::context::Context;
use crate::controller::reconcile::owner_reference;
use crate::controller::referenced;
use crate::desired::{Desired, MAX_ETCD_MEMBERS, Names, RunAs};
use crate::object::{Id, Kind, label};
use crate::observed::claims::Claim;
use crate::observed::{Children, Observed, Secrets, accepted_spec};
use crate::pki::files;
use crate::status::Report;
use crate::validate;

pub async fn host<'a>(
    context: &'a Arc<Context>,
    install: &KarmadaInstall,
    desired: Desired,
    report: &mut Report,
) -> Result<Inputs<'a>, Error> {
    let (id, host) = (Kind::Install.id(&install.metadata), &context.host);
    // The objects of a refused spec stay subscribed, because the spec may wait for one of them.
    report.referenced_objects.extend(desired.referenced_objects());
    subscribe(context, &id, report.referenced_objects.clone());

    let children = Children { names: desired.names.clone(), view: context.children.view(&id) };
    let namespace = Kind::Namespace.named(id.namespace());
    let (secrets, namespace) = tokio::try_join!(secrets(host, &desired), host.metadata(&namespace))?;
    let to_parse = Vec::from_iter(desired.security.user_files().map(|file| &file.object));
    let referenced = referenced::read(host, id.namespace(), &Vec::from_iter(desired.references()), &to_parse).await?;
    if report.pending.is_none() {
        report.missing_pull_secrets = Some(secrets.missing_pull_secrets());
    }
    let mut observed = Observed {
        referenced,
        run_as: RunAs::in_namespace(&namespace.and_then(|namespace| namespace.annotations).unwrap_or_default()),
        has_estimators: context.children.any(
            |parent| parent.kind == Kind::Member && parent.namespace == id.namespace,
            |child| child.estimator_of.as_ref() == Some(&id.name),
        ),
        ..Observed::new(install, secrets, children, Timestamp::now())
    };
    let desired = desired.keeping_earlier_etcd(observed.etcd_image());
    if validate::needs_claims(&desired, &observed) {
        observed.claims = Some(claims(host, &desired.names).await.map_err(Into::into));
    }
    Ok(Inputs { context, id, owner: owner_reference(install), desired, observed })
}

/// Returns the resource with the last spec that was accepted, if there is one.
pub async fn last_accepted(context: &Context, install: &KarmadaInstall) -> Result<Option<KarmadaInstall>, Error> {
    let stored: Option<Secret> = context.host.get(&Names::of(install).spec_secret()).await?;
    // The Secret of a deleted install of the same name may not have been garbage-collected yet.
    let is_ours = |secret: &Secret| {
        secret.owner_references().iter().any(|owner| Some(&owner.uid) == install.metadata.uid.as_ref())
    };
    let Some(spec) = accepted_spec(&files(stored.filter(is_ours).as_ref())) else { return Ok(None) };
    let mut accepted = KarmadaInstall { spec, ..install.clone() };
    // An upgrade's backup is named after the generation, and this generation's name must stay free for its own spec.
    accepted.metadata.generation = install.metadata.generation.map(|generation| generation - 1);
    // Only the resource itself can suspend the install.
    accepted.spec.suspend.take_if(|is_suspended| *is_suspended);
    Ok(Some(accepted))
}

pub async fn claims(host: &Cluster, names: &Names) -> Result<Vec<Claim>, Error> {
    let read = async |ordinal| {
        let claim: Option<PersistentVolumeClaim> = host.get(&names.etcd_claim(ordinal)).await?;
        Ok::<_, Error>(claim.map(|claim| Claim {
            install: names.install.clone(),
            ordinal,
            is_bound: claim.spec.is_some_and(|spec| spec.volume_name.is_some()),
            metadata: claim.metadata,
        }))
    };
    Ok(try_join_all((0..MAX_ETCD_MEMBERS).map(read)).await?.into_iter().flatten().collect())
}

async fn secrets(host: &Cluster, desired: &Desired) -> Result<Secrets, Error> {
    let (names, id) = (&desired.names, |name: &str| desired.names.id(Kind::Secret, name));
    let labels = format!("{MANAGED_BY_LABEL}={PRODUCT},{INSTANCE_LABEL}={}", names.install);
    let pull = desired.pull_secrets.iter().map(async |name| Ok((name.clone(), host.metadata(&id(name)).await?)));
    let (own, pull) =
        tokio::try_join!(host.list::<Secret>(Kind::Secret, &names.namespace, &labels), try_join_all(pull))?;

    let mut by_name: BTreeMap<_, _> = own.into_iter().map(|secret| (secret.name_any(), secret)).collect();
    // The keys Secret is also read by name, because it may have lost its labels.
    let external = desired.external_etcd.as_ref().map(|etcd| etcd.secret_ref.name.clone());
    for name in [Some(names.keys_secret().name), desired.ca_secret.clone(), external].into_iter().flatten() {
        if !by_name.contains_key(&name) {
            by_name.extend(host.get(&id(&name)).await?.map(|secret| (name, secret)));
        }
    }
    Ok(Secrets { by_name, pull })
}

/// Subscribes to the objects that the spec names, to backups, and to the members' estimators, which change the
/// schedulers' flags.
fn subscribe(context: &Context, id: &Id, referenced: Vec<Id>) {
    let install = id.clone();
    context.subscribe(id, move |kind, changed| {
        changed.namespace == install.namespace
            && match kind {
                _ if referenced.iter().any(|id| id.kind == *kind && changed.name.as_ref() == Some(&id.name)) => true,
                Kind::Backup => true,
                Kind::Secret | Kind::Service | Kind::Deployment => {
                    label(changed, INSTANCE_LABEL) == Some(&install.name)
                }
                _ => false,
            }
    });
}
