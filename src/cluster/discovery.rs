//! API discovery: the version of an API server, and the kinds that it serves.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIGroup, APIGroupList, APIResourceList};
use k8s_openapi::apimachinery::pkg::version::Info;
use kube::core::ObjectMeta;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::client::{DEADLINE, PROBE_DEADLINE, api_path, get, segment};
use super::{Cluster, Error, in_parallel};
use crate::object::Kind;

#[derive(Clone)]
pub struct Served {
    pub kind: Kind,
    pub namespaced: bool,
    pub short_names: Vec<String>,
    /// False for kinds such as reviews and metrics, whose objects the server computes on request.
    pub is_stored: bool,
}

#[derive(Default)]
pub struct NamespacedKinds {
    pub kinds: Vec<Kind>,
    /// The versions of aggregated APIs whose servers do not answer.
    pub unavailable: Vec<String>,
}

/// A cache of the kinds that one cluster serves. It makes one request for each API version.
pub struct Kinds<'a> {
    cluster: &'a Cluster,
    known: BTreeMap<String, Vec<Served>>,
}

impl<'a> Kinds<'a> {
    pub fn of(cluster: &'a Cluster) -> Self {
        Self { cluster, known: BTreeMap::new() }
    }

    pub fn forget(&mut self, api_version: &str) {
        self.known.remove(api_version);
    }

    pub async fn find(&mut self, api_version: &str, kind: &str) -> Result<Option<Served>, Error> {
        if !self.known.contains_key(api_version) {
            self.known.insert(api_version.into(), self.cluster.serves(api_version).await?);
        }
        Ok(self.known[api_version].iter().find(|served| served.kind.name() == kind).cloned())
    }
}

impl Cluster {
    pub async fn version(&self) -> Result<String, Error> {
        let request = get("/version", "application/json");
        let answer: serde_json::Value = self.send("get /version".into(), request, PROBE_DEADLINE * 2).await?;
        Ok(Info::deserialize(answer).unwrap_or_default().git_version.chars().take(64).collect())
    }

    pub async fn serves(&self, api_version: &str) -> Result<Vec<Served>, Error> {
        let list: Option<APIResourceList> = self.discover(&api_path(api_version)).await?;
        let resources = list.into_iter().flat_map(|list| list.resources).filter(|one| {
            // Limit the length of these names, because they are copied for every object of the kind.
            !one.name.contains('/') && one.name.len().max(one.kind.len()) <= 253
        });
        let served = resources.map(|one| Served {
            kind: [api_version.into(), one.kind, one.name].into(),
            namespaced: one.namespaced,
            is_stored: ["create", "list"].iter().all(|needed| one.verbs.iter().any(|verb| verb == needed)),
            short_names: one.short_names.unwrap_or_default(),
        });
        Ok(served.collect())
    }

    /// Finds a resource's kind in the group's preferred version, or else in the first version that serves it.
    pub async fn preferred(&self, group: &str, plural: &str) -> Result<Option<Kind>, Error> {
        let group: Option<APIGroup> = self.discover(&format!("/apis/{}", segment(group))).await?;
        let Some(group) = group else { return Ok(None) };
        for version in group.preferred_version.iter().chain(&group.versions) {
            let served = self.serves(&version.group_version).await?;
            if let Some(served) = served.into_iter().find(|served| served.kind.plural() == plural) {
                return Ok(Some(served.kind));
            }
        }
        Ok(None)
    }

    /// Returns every namespaced kind that the server stores, once each. The version is chosen as in [`Self::preferred`].
    pub async fn namespaced_kinds(&self) -> Result<NamespacedKinds, Error> {
        let groups: APIGroupList = self.discover("/apis").await?.unwrap_or_default();
        let versions = groups.groups.iter().flat_map(|group| group.preferred_version.iter().chain(&group.versions));
        let mut versions = Vec::from_iter(std::iter::once("v1").chain(versions.map(|one| &*one.group_version)));
        versions.dedup();
        let answers = in_parallel(versions.iter().map(|version| self.serves(version))).await;
        let (mut found, mut seen) = (NamespacedKinds::default(), BTreeSet::new());
        for (version, answer) in versions.into_iter().zip(answers) {
            match answer {
                Err(error) if error.has_code(503) && version.contains('.') => found.unavailable.push(version.into()),
                answer => found.kinds.extend(
                    (answer?.into_iter().filter(|one| one.namespaced && one.is_stored).map(|one| one.kind))
                        .filter(|kind| seen.insert((kind.group().to_owned(), kind.name().to_owned()))),
                ),
            }
        }
        Ok(found)
    }

    async fn discover<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>, Error> {
        match self.send(format!("get {path}"), get(path, "application/json"), DEADLINE).await {
            Err(error) if error.has_code(404) => Ok(None),
            answer => answer.map(Some),
        }
    }

    /// Returns each `group/version` that clients find through discovery now.
    ///
    /// kube's types for this reply refuse `"verbs": null`. The API server sends that for a resource that has only
    /// subresources, as the resources of custom metrics do.
    pub async fn discovered(&self) -> Result<Vec<String>, Error> {
        #[derive(Deserialize)]
        struct Groups {
            items: Vec<Group>,
        }
        #[derive(Deserialize)]
        struct Group {
            metadata: ObjectMeta,
            versions: Vec<Version>,
        }
        #[derive(Deserialize)]
        struct Version {
            version: String,
            freshness: Option<String>,
        }
        let request = get("/apis", "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList");
        let groups: Groups = self.send("get /apis".into(), request, PROBE_DEADLINE).await?;
        let current = |group: Group| {
            let name = group.metadata.name.unwrap_or_default();
            let versions = group.versions.into_iter().filter(|version| version.freshness.as_deref() != Some("Stale"));
            versions.map(move |version| format!("{name}/{}", version.version))
        };
        Ok(groups.items.into_iter().flat_map(current).collect())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::cluster::mock;

    #[tokio::test]
    async fn discovery_accepts_a_resource_without_verbs_and_omits_stale_versions() {
        let versions = json!([
            {"version": "v1beta2", "freshness": "Current", "resources": [{"resource": "pods", "verbs": null}]},
            {"version": "v1beta1", "freshness": "Stale"},
        ]);
        let groups = json!({"items": [{"metadata": {"name": "custom.metrics.k8s.io"}, "versions": versions}]});
        let cluster = mock(move |_, _| Some(groups.clone())).await;
        assert_eq!(cluster.discovered().await.unwrap(), ["custom.metrics.k8s.io/v1beta2"]);
    }
}
