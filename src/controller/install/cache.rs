//! What the controller keeps in memory between the reconciles of one install.

use std::sync::Arc;

use super::session::Session;
use super::{encryption, etcd};
use crate::cluster::{Applier, Cluster, Place, Receipts};
use crate::controller::loads::Loads;
use crate::controller::plane::Locks;
use crate::decide::images::Failures;
use crate::object::Id;
use crate::observed::SpecVersion;
use crate::ownership::Owner;
use crate::release::crds::Crd;

pub struct ResourceCache {
    pub applier: Applier,
    pub receipts: Arc<Receipts>,
    /// The spec whose objects the API server has accepted in a dry run.
    pub dry_run_passed: Option<SpecVersion>,
    pub image_failures: Failures,
    pub crds: Loads<Vec<Crd>>,
    pub session: Option<Session>,
    /// The spec for which `purgeMode` has been renamed in every object.
    pub renamed_purge_modes: Option<SpecVersion>,
    /// The spec for which the failover policy is known to be gone.
    pub removed_failover: Option<SpecVersion>,
    pub etcd: etcd::Cache,
    pub encryption: encryption::Cache,
    pub locks: Arc<Locks>,
}

impl ResourceCache {
    pub fn new(host: &Cluster, install: &Id) -> Self {
        let receipts = Arc::default();
        Self {
            applier: Applier::new(host.clone(), Owner::Install(install.name.clone()), Place::Host, &receipts),
            receipts,
            dry_run_passed: None,
            image_failures: Failures::new(),
            crds: Loads::default(),
            session: None,
            renamed_purge_modes: None,
            removed_failover: None,
            etcd: etcd::Cache::default(),
            encryption: encryption::Cache::default(),
            locks: Arc::default(),
        }
    }

    pub fn take_repaired(&self) -> Vec<String> {
        let on_host = self.applier.take_repaired().into_iter().map(|id| id.to_string());
        let in_karmada = self.session.iter().flat_map(|session| session.applier.take_repaired());
        on_host.chain(in_karmada.map(|id| format!("{id} inside Karmada"))).collect()
    }
}
