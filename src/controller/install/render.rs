//! Issues the certificates that are due, and renders an install's objects on the host.

use std::collections::BTreeMap;

use super::inputs::Inputs;
use crate::api::CertificateStatus;
use crate::desired::{Security, Target};
use crate::object::{Digest, Object};
use crate::pki::encryption::{FILE_PREFIX, Step};
use crate::pki::{self, SecretData};
use crate::progress::Error;
use crate::release::Component;
use crate::render::server_files::{self, AUDIT_POLICY, AUTHENTICATION, DEFAULT_AUDIT_POLICY, MOUNTED};
use crate::state::KeysSecret;
use crate::validate::{UserFiles, Validated};

pub struct HostObjects {
    /// The Services, PodDisruptionBudgets and NetworkPolicies.
    pub without_keys: Vec<Object>,
    pub secrets: Vec<Object>,
    pub workloads: BTreeMap<Component, Object>,
    /// When the certificates in `secrets` expire.
    pub expiry: Option<CertificateStatus>,
}

pub fn on_host(
    inputs: &Inputs,
    target: &Target,
    keys: &KeysSecret,
    validated: &Validated,
) -> Result<HostObjects, Error> {
    let (render, signer, names) = (inputs.workloads(target), inputs.signer(&keys.keys), &target.desired.names);
    let (host, stored) = (render.host(), &inputs.observed.secrets);
    let mut issued = vec![signer.admin(&stored.stored(&names.admin_secret().name))?];
    let (mut secrets, mut workloads) = (vec![host.spec_secret(), host.admin_secret(&issued[0])], BTreeMap::new());
    for component in target.desired.components() {
        let stored = stored.stored(&names.identity_secret(component).name);
        let mut files = signer.identity(target, component, &stored)?;
        if component == Component::ApiServer {
            pki::chain::append(&mut files, &stored, &keys.keys.karmada, validated.user_ca.as_ref());
        }
        files.extend(settings_files(&target.desired.security, component, &validated.user_files, &stored));
        let mounted = Digest::of(&(&files, validated.external_etcd.as_ref().filter(|_| component.stores_in_etcd())));
        // If the new configuration does not work, the old pods go on serving, and must find their file after a restart.
        if keys.keys.encryption.change.as_ref().is_some_and(|change| change.step == Step::Adding) {
            for (name, content) in stored.into_iter().filter(|(name, _)| name.starts_with(FILE_PREFIX)) {
                files.entry(name).or_insert(content);
            }
        }
        secrets.push(render.identity_secret(component, &files));
        workloads.insert(component, render.workload(component, Some(mounted))?);
        issued.push(files);
    }
    Ok(HostObjects {
        without_keys: inputs.network_policies().into_iter().chain(host.services_and_budgets()).collect(),
        secrets,
        workloads,
        expiry: pki::expiry(&issued),
    })
}

/// Returns the entries of an identity Secret that follow from the user's settings and objects. If such an object is
/// missing or invalid, the `stored` entry stays, so that no pod is replaced by one that cannot start.
fn settings_files(security: &Security, component: Component, user: &UserFiles, stored: &SecretData) -> SecretData {
    let mounted = user.mounted.get(&component).cloned().unwrap_or(Ok(None));
    let mut files = vec![(MOUNTED, mounted.map(|digest| digest.map(|digest| digest.to_string())))];
    if component == Component::ApiServer {
        let default_policy = security.has_audit_log.then(|| DEFAULT_AUDIT_POLICY.into());
        files.push((AUDIT_POLICY, user.audit_policy.clone().map(|policy| policy.or(default_policy))));
        files.push((
            AUTHENTICATION,
            user.oidc_ca.clone().map(|ca| server_files::authentication(security, ca.as_deref())),
        ));
    }
    let entry = |(name, file): (&str, Result<_, Error>)| {
        Some((name.into(), file.unwrap_or_else(|_| stored.get(name).cloned())?))
    };
    files.into_iter().filter_map(entry).collect()
}
