//! The field of a `KarmadaInstall` that takes over a Karmada from another installer.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::schema::{self, rule};

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = rule(
    "self.installer == 'Karmadactl' || has(self.name)",
    "set name to the name of the Karmada resource or the Helm release",
))]
pub struct AdoptFrom {
    /// What has installed the old Karmada: `KarmadaOperator`, `Helm` or `Karmadactl`.
    pub installer: Installer,

    /// Name of the old Karmada resource or Helm release. `Karmadactl` needs none.
    #[schemars(transform = schema::object_name)]
    pub name: Option<String>,

    /// Stops this install for good, and starts the old one again with the data that it had when it was stopped.
    pub move_back: Option<bool>,

    /// The operator's image, which the pods that copy the data run. Default: `REGISTRY/karmada-install`, tagged with
    /// the operator's version.
    #[schemars(transform = schema::image)]
    pub image: Option<String>,

    /// An etcd image that contains `etcdutl`. Needed only if the install's etcd image does not contain it.
    #[schemars(transform = schema::image)]
    pub etcdutl_image: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub enum Installer {
    KarmadaOperator,
    Helm,
    Karmadactl,
}
