//! Which old install to take over, and the names that its installer gives to its workloads.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::backup::RestoreImages;
use super::images::Rule;
use super::invalid::Invalid;
use super::names::Names;
use crate::api::{AdoptFrom, Installer, KarmadaInstallSpec};
use crate::object::{Id, Kind};
use crate::release::Component::{self, Etcd, KubeControllerManager};

#[derive(Clone, Debug)]
pub struct DesiredAdoption {
    pub from: OldNames,
    pub moves_back: bool,
    pub images: RestoreImages,
}

/// The names of the fields are part of the keys Secret's record.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct OldNames {
    pub installer: Installer,
    pub name: String,
}

impl DesiredAdoption {
    pub fn new(spec: &KarmadaInstallSpec, names: &Names, from: &AdoptFrom, images: &Rule) -> Result<Self, Invalid> {
        let old = OldNames::new(from.installer, from.name.as_deref());
        if from.installer != Installer::Karmadactl && old.name == names.install {
            let remedy = "both installs would need the same names and labels; give the KarmadaInstall another name";
            return Err(Invalid::new("adoptFrom.name", remedy));
        }
        let images = RestoreImages::new(spec, "adoptFrom", from.image.as_ref(), from.etcdutl_image.as_ref(), images)?;
        Ok(Self { from: old, moves_back: from.move_back == Some(true), images })
    }
}

impl OldNames {
    pub fn new(installer: Installer, name: Option<&str>) -> Self {
        // karmadactl always uses the same names.
        let name = name.filter(|_| installer != Installer::Karmadactl).unwrap_or("karmada").into();
        Self { installer, name }
    }

    /// The name of the component's Deployment, or of etcd's StatefulSet.
    pub fn workload(&self, component: Component) -> String {
        let (name, suffix) = (&self.name, component.name().trim_start_matches("karmada-"));
        match (self.installer, component) {
            (Installer::KarmadaOperator, _) if !name.contains("karmada") => format!("{name}-karmada-{suffix}"),
            (Installer::Helm, Etcd) | (Installer::Karmadactl, Etcd | KubeControllerManager) => suffix.into(),
            _ => format!("{name}-{suffix}"),
        }
    }

    /// The custom resource that Karmada's operator reconciles.
    pub fn resource(&self, namespace: &str) -> Option<Id> {
        (self.installer == Installer::KarmadaOperator).then(|| Kind::OperatorKarmada.within(namespace, &self.name))
    }
}

impl fmt::Display for OldNames {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.installer {
            Installer::KarmadaOperator => write!(f, "the Karmada resource {}", self.name),
            Installer::Helm => write!(f, "the Helm release {}", self.name),
            Installer::Karmadactl => write!(f, "the install of karmadactl"),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::desired::Desired;
    use crate::desired::tests::install;
    use crate::release::Component::ApiServer;

    #[test]
    fn each_installer_has_its_own_names() {
        for (installer, name, expected) in [
            (Installer::KarmadaOperator, "a", "a-karmada-etcd a-karmada-apiserver a-karmada-kube-controller-manager"),
            (
                Installer::KarmadaOperator,
                "karmada-a",
                "karmada-a-etcd karmada-a-apiserver karmada-a-kube-controller-manager",
            ),
            (Installer::Helm, "a", "etcd a-apiserver a-kube-controller-manager"),
            (Installer::Karmadactl, "a", "etcd karmada-apiserver kube-controller-manager"),
        ] {
            let names = OldNames::new(installer, Some(name));
            assert_eq!([Etcd, ApiServer, KubeControllerManager].map(|one| names.workload(one)).join(" "), expected);
        }
    }

    #[test]
    fn the_new_install_needs_another_name_than_the_old_one() {
        let spec = json!({"registry": "r.io", "adoptFrom": {"installer": "Helm", "name": "demo"}});
        assert_eq!(Desired::new(&install(spec)).unwrap_err().field, "adoptFrom.name");
    }
}
