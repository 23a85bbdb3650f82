//! The versions that have run on an install's data, and how far an upgrade has come.

use std::collections::BTreeMap;
use std::fmt;

use crate::desired::Desired;
use crate::release::{Component, Origin, Release, STAGES};

#[derive(Clone, Debug, PartialEq)]
pub struct Versions {
    pub karmada: Minor,
    /// The next three are `None` if the image's tag does not show the version.
    pub kubernetes: Option<Minor>,
    pub etcd: Option<Minor>,
    pub etcd_release: Option<EtcdRelease>,
    /// For each component, the image that the upgrade has reached.
    pub images: BTreeMap<Component, String>,
    /// For each Karmada component, the minor that the upgrade has reached. A pinned image does not show the minor.
    pub releases: BTreeMap<Component, Minor>,
    /// True from the backup before an upgrade until the upgrade ends.
    pub is_upgrading: bool,
}

impl Versions {
    pub fn new(karmada: Minor) -> Self {
        let (images, releases) = (BTreeMap::new(), BTreeMap::new());
        Self { karmada, kubernetes: None, etcd: None, etcd_release: None, images, releases, is_upgrading: false }
    }

    /// Returns what still holds for a copy of the data on new volumes.
    pub fn only_minors(&self) -> Self {
        Self { kubernetes: self.kubernetes, etcd: self.etcd, ..Self::new(self.karmada) }
    }

    /// The image that the component keeps until its stage starts. `None` if it already has the desired version.
    pub fn held_image(&self, desired: &Desired, component: Component) -> Option<&String> {
        let (released, wanted) = (self.images.get(&component)?, &desired.workload(component)?.image);
        (image_version(released) != image_version(wanted)).then_some(released)
    }

    /// Whether the component still waits for its stage. When Karmada's minor changes, a pinned image waits too.
    pub fn is_pending(&self, desired: &Desired, component: Component) -> bool {
        let has_other_minor = self.released_minor(component).is_some_and(|minor| minor != Minor::of_karmada(desired));
        self.held_image(desired, component).is_some() || (has_other_minor && desired.workload(component).is_some())
    }

    /// The Karmada minor that the upgrade has reached for this component. It defaults to the install's minor.
    pub fn released_minor(&self, component: Component) -> Option<Minor> {
        let is_known = component.origin() == Origin::Karmada && self.images.contains_key(&component);
        is_known.then(|| *self.releases.get(&component).unwrap_or(&self.karmada))
    }

    /// Records the desired image and minor for each of these components, which lets them roll out.
    pub fn release(&mut self, desired: &Desired, components: &[Component]) {
        for component in components {
            self.images.remove(component);
            self.releases.remove(component);
            let Some(workload) = desired.workload(*component) else { continue };
            self.images.insert(*component, workload.image.clone());
            if component.origin() == Origin::Karmada {
                self.releases.insert(*component, Minor::of_karmada(desired));
            }
        }
    }

    /// The first stage that has a pending component.
    pub fn next_stage(&self, desired: &Desired) -> Option<usize> {
        STAGES.iter().position(|stage| stage.iter().any(|component| self.is_pending(desired, *component)))
    }

    /// Adds the versions of the components that are rolled out. From then on, a downgrade from them is refused.
    pub fn after_running(&self, desired: &Desired, is_rolled_out: impl Fn(Component) -> bool) -> Self {
        let (pending, not_pending): (Vec<_>, Vec<_>) =
            STAGES.concat().into_iter().partition(|component| self.is_pending(desired, *component));
        let runs = |component| is_rolled_out(component) && not_pending.contains(&component);
        let has_run = |component| Minor::of(desired, component).filter(|_| runs(component));
        let mut next = self.clone();
        // A pending component would otherwise follow `karmada`, which may change below.
        next.releases.extend(pending.iter().filter_map(|one| Some((*one, self.released_minor(*one)?))));
        // A rollback is safe until the controller manager runs: the webhook and the aggregated API server write nothing
        // that the earlier minor cannot read.
        if runs(Component::ControllerManager) && !pins_earlier_controllers(desired) {
            next.karmada = Minor::of_karmada(desired);
        }
        next.kubernetes = has_run(Component::ApiServer).or(self.kubernetes);
        next.etcd = has_run(Component::Etcd).or(self.etcd);
        if runs(Component::Etcd) {
            next.etcd_release = EtcdRelease::of(desired);
        }
        next.release(desired, &not_pending);
        next
    }

    /// If no release is recorded, this uses the recorded image, unless an upgrade has just moved it to another minor.
    pub fn running_etcd(&self) -> Option<EtcdRelease> {
        let from_image = self.images.get(&Component::Etcd).and_then(|image| EtcdRelease::parse(image_version(image)));
        self.etcd_release.or(from_image.filter(|release| self.etcd == Some(release.0)))
    }
}

/// Whether the spec pins the controller manager to an image of an earlier minor than its tag.
pub fn pins_earlier_controllers(desired: &Desired) -> bool {
    let pinned = desired.workload(Component::ControllerManager).and_then(|one| Minor::of_karmada_image(&one.image));
    pinned.is_some_and(|pinned| pinned < Minor::of_karmada(desired))
}

/// Returns the tag and the digest. Moving an image to another registry is not an upgrade.
pub fn image_version(image: &str) -> &str {
    let name = image.rsplit('/').next().unwrap_or(image);
    name.find([':', '@']).map_or("", |start| &name[start + 1..])
}

const SEPARATORS: [char; 4] = ['.', '-', '@', '_'];

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Minor(pub u32, pub u32);

impl Minor {
    /// Reads the start of a tag.
    pub fn parse(tag: &str) -> Option<Self> {
        let mut parts = tag.trim_start_matches('v').split(SEPARATORS);
        Some(Self(parts.next()?.parse().ok()?, parts.next()?.parse().ok()?))
    }

    pub fn of_karmada(desired: &Desired) -> Self {
        Self(1, desired.release.minor.number())
    }

    /// The supported Karmada minor that an image's tag names.
    pub fn of_karmada_image(image: &str) -> Option<Self> {
        Release::at_start_of(image_version(image)).map(|release| Self(1, release.minor.number()))
    }

    /// The minor of etcd or the API server. `None` if the tag lacks the project's major version, as a date does.
    pub fn of(desired: &Desired, component: Component) -> Option<Self> {
        Self::of_image(&desired.workload(component)?.image, component)
    }

    pub fn of_image(image: &str, component: Component) -> Option<Self> {
        Self::parse(image_version(image)).filter(|minor| minor.0 == if component == Component::Etcd { 3 } else { 1 })
    }
}

impl fmt::Display for Minor {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

/// The minor and the patch.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct EtcdRelease(pub Minor, pub u32);

impl EtcdRelease {
    /// Reads the start of a tag.
    pub fn parse(tag: &str) -> Option<Self> {
        let patch = tag.split(SEPARATORS).nth(2)?.parse().ok()?;
        Some(Self(Minor::parse(tag).filter(|minor| minor.0 == 3)?, patch))
    }

    pub fn of(desired: &Desired) -> Option<Self> {
        Self::parse(image_version(&desired.workload(Component::Etcd)?.image))
    }
}

impl fmt::Display for EtcdRelease {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}
