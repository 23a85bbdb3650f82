//! Issues the certificates that are due, and renders an install's objects on the host.

use std::collections::BTreeMap;

use super::inputs::Inputs;
use crate::api::CertificateStatus;
use crate::desired::Target;
use crate::object::{Digest, Object};
use crate::pki::{self, SecretData};
use crate::progress::Error;
use crate::release::Component;
use crate::state::KeysSecret;

pub struct HostObjects {
    pub services_and_budgets: Vec<Object>,
    pub secrets: Vec<Object>,
    pub workloads: BTreeMap<Component, Object>,
    /// When the certificates in `secrets` expire.
    pub expiry: Option<CertificateStatus>,
}

pub fn on_host(
    inputs: &Inputs,
    target: &Target,
    keys: &KeysSecret,
    external_etcd: Option<&SecretData>,
) -> Result<HostObjects, Error> {
    let (render, signer, names) = (inputs.workloads(target), inputs.signer(&keys.keys), &target.desired.names);
    let (host, stored) = (render.host(), &inputs.observed.secrets);
    let mut issued = vec![signer.admin(&stored.stored(&names.admin_secret().name))?];
    let (mut secrets, mut workloads) = (vec![host.spec_secret(), host.admin_secret(&issued[0])], BTreeMap::new());
    for component in target.desired.components() {
        let files = signer.identity(target, component, &stored.stored(&names.identity_secret(component).name))?;
        let mounted = Digest::of(&(&files, external_etcd.filter(|_| component.stores_in_etcd())));
        secrets.push(render.identity_secret(component, &files));
        workloads.insert(component, render.workload(component, Some(mounted))?);
        issued.push(files);
    }
    Ok(HostObjects {
        services_and_budgets: host.services_and_budgets(),
        secrets,
        workloads,
        expiry: pki::expiry(&issued),
    })
}
