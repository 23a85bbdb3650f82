//! What an install should run now. [`crate::decide::target`] derives it from the spec and the stored state.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::ETCD_DATA;
use super::install::Desired;
use crate::release::Component;

/// Everything that the pod templates and the identity Secrets depend on, except the keys.
#[derive(Clone, Debug)]
pub struct Target {
    /// The images and the size of etcd lag behind the spec's until an upgrade or a change of members reaches them.
    pub desired: Desired,
    /// `None` for an external etcd.
    pub etcd: Option<EtcdStart>,
    /// Whether any member has an estimator.
    pub has_estimators: bool,
    /// Whether both old and new CAs are trusted.
    pub is_rotating: bool,
    /// The name of the API servers' encryption configuration in their identity Secrets, if they have one.
    pub encryption_file: Option<String>,
    pub run_as: RunAs,
}

impl Target {
    /// Whether the component calls estimators.
    pub fn asks_estimators(&self, component: Component) -> bool {
        self.has_estimators && matches!(component, Component::Scheduler | Component::Descheduler)
    }
}

/// How an etcd member starts.
#[derive(Clone, Debug)]
pub struct EtcdStart {
    pub initial_cluster: InitialCluster,
    /// Whether a member without data must join the existing cluster, rather than start a new one. Members read this
    /// from their Secret. If it is `None`, `initial_cluster` decides.
    pub exists: Option<bool>,
    pub starts_on_livez: bool,
    pub data_folder: DataFolder,
}

/// The folder on a member's volume that holds its data. A recovery from a lost quorum moves every member to a new folder,
/// which is named after its time in Unix seconds. So it overwrites nothing, and no member can start with the old data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct DataFolder(pub Option<i64>);

impl DataFolder {
    pub fn is_original(&self) -> bool {
        self.0.is_none()
    }

    pub fn path(self) -> String {
        format!("{ETCD_DATA}/data{}", self.0.map(|time| format!("-{time}")).unwrap_or_default())
    }
}

/// etcd's `--initial-cluster` and `--initial-cluster-state`. Only a member without data reads them.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct InitialCluster {
    pub members: Vec<usize>,
    pub existing: bool,
}

/// The user and group IDs that pods run as. The images set no user, so the pod spec must.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RunAs {
    pub user: u32,
    pub volume_group: u32,
}

impl RunAs {
    /// Takes the first IDs of the ranges that OpenShift has given the namespace. The default is the usual non-root ID.
    pub fn in_namespace(annotations: &BTreeMap<String, String>) -> Self {
        let first =
            |key| annotations.get(key)?.split(['/', '-', ',']).next()?.trim().parse().ok().filter(|id| *id != 0);
        let user = first("openshift.io/sa.scc.uid-range").unwrap_or(65532);
        Self { user, volume_group: first("openshift.io/sa.scc.supplemental-groups").unwrap_or(user) }
    }
}

impl Default for RunAs {
    fn default() -> Self {
        Self::in_namespace(&BTreeMap::new())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::object::text_map;

    #[test]
    fn pods_run_under_the_ids_that_openshift_assigns() {
        let (users, groups) = ("openshift.io/sa.scc.uid-range", "openshift.io/sa.scc.supplemental-groups");
        for (annotations, user, volume_group) in [
            (text_map([]), 65532, 65532),
            (text_map([(users, "1000680000/10000")]), 1_000_680_000, 1_000_680_000),
            (text_map([(users, "5000-5999"), (groups, "7000/10,9000/10")]), 5000, 7000),
            (text_map([(users, "0/10"), (groups, "junk")]), 65532, 65532),
        ] {
            assert_eq!(RunAs::in_namespace(&annotations), RunAs { user, volume_group });
        }
    }
}
