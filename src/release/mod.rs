//! What each supported Karmada release consists of, as data.

mod component;
pub mod crds;
pub mod webhooks;

use std::fmt;

pub use component::{Component, Origin, STAGES};

/// A supported Karmada minor, with its default Kubernetes and etcd tags.
#[derive(Debug, PartialEq)]
pub struct Minor {
    pub name: &'static str,
    pub kubernetes_tag: &'static str,
    pub etcd_tag: &'static str,
}

impl Minor {
    /// Returns 18 for v1.18.
    pub fn number(&self) -> u32 {
        self.name["v1.".len()..].parse().unwrap_or_default()
    }
}

pub const MINORS: [Minor; 4] = [
    Minor { name: "v1.16", kubernetes_tag: "v1.34.1", etcd_tag: "3.6.6-0" },
    Minor { name: "v1.17", kubernetes_tag: "v1.35.2", etcd_tag: "3.6.6-0" },
    Minor { name: "v1.18", kubernetes_tag: "v1.35.2", etcd_tag: "3.6.6-0" },
    Minor { name: "v1.19", kubernetes_tag: "v1.36.2", etcd_tag: "3.6.8-0" },
];

/// A Karmada minor and its earlier default etcd tag. Installs that run this tag keep it, so that etcd does not restart.
pub const EARLIER_ETCD_DEFAULT: (&str, &str) = ("v1.16", "3.6.0-0");

/// Kubernetes built this image itself, with only `etcd` and `etcdctl`. From 3.6.5 on, it publishes etcd's own image.
pub const ETCD_WITHOUT_ETCDUTL: &str = "3.6.0-0";
/// A restore takes `etcdutl` from this image instead. Sites have mirrored it, so it must not follow the newest default.
pub const ETCD_FOR_ETCDUTL: &str = "3.6.6-0";

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Release {
    pub minor: &'static Minor,
    patch: u16,
}

impl Release {
    /// The supported release that a tag begins with. `v1.18.2`, `1.18.2` and `v1.18.2-acme.1` give the same release.
    pub fn at_start_of(tag: &str) -> Option<Self> {
        MINORS.iter().find_map(|minor| {
            let rest = tag.strip_prefix('v').unwrap_or(tag).strip_prefix(&minor.name[1..])?.strip_prefix('.')?;
            let patch = rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?;
            Some(Self { minor, patch })
        })
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.minor.name, self.patch)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_release_is_read_from_the_start_of_a_tag() {
        for (tag, release) in [
            ("v1.18.2", Some("v1.18.2")),
            ("1.17.15", Some("v1.17.15")),
            ("v1.16.3-acme.1", Some("v1.16.3")),
            ("v1.19.0-rc.0", Some("v1.19.0")),
            ("m1", None),
            ("v1.18", None),
            ("v1.180.1", None),
            ("v1.15.0", None),
            ("vv1.18.2", None),
            ("v1.18.99999999999", None),
        ] {
            assert_eq!(Release::at_start_of(tag).map(|found| found.to_string()).as_deref(), release, "{tag}");
        }
    }

    #[test]
    fn every_minor_is_admitted_by_the_crd_and_has_a_pinned_archive() {
        let numbers: Vec<_> = MINORS.iter().map(|minor| &minor.name["v1.".len()..]).collect();
        let crd = serde_json::to_string(&crate::api::crds()).unwrap();
        assert!(crd.contains(&format!("1[.]({})[.]", numbers.join("|"))));
        let pins = std::fs::read_to_string("hack/crds.sha256").unwrap();
        assert!(MINORS.iter().all(|minor| pins.contains(&format!(" {}.", minor.name))));
    }
}
