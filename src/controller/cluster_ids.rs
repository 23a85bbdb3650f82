//! Finds the Cluster that has a given ID, so that no cluster is joined under two names.
//!
//! Karmada cannot select Clusters by their ID, so this lists them all. The joins that wait at the same time share one
//! list. Otherwise the work for a fleet would grow with the square of its size.

use std::collections::HashMap;
use std::time::Instant;

use crate::cluster::{Cluster, Error};
use crate::karmada::KarmadaCluster;
use crate::object::Kind;

#[derive(Default)]
pub struct ClusterIds {
    /// When the request for the last complete list was sent.
    listed_at: Option<Instant>,
    names: HashMap<String, String>,
}

impl ClusterIds {
    /// Returns the name of the Cluster with this ID, from a list that is newer than `asked_at`.
    pub async fn find(&mut self, karmada: &Cluster, id: &str, asked_at: Instant) -> Result<Option<&str>, Error> {
        if self.listed_at.is_none_or(|listed_at| listed_at <= asked_at) {
            let started = Instant::now();
            let all: Vec<KarmadaCluster> = karmada.list(Kind::Cluster, "", "").await?;
            self.names = all.into_iter().map(|one| (one.spec.id, one.metadata.name.unwrap_or_default())).collect();
            self.listed_at = Some(started);
        }
        Ok(self.names.get(id).map(String::as_str))
    }

    /// Call this before the Cluster is written, because a write can succeed even if its reply is lost.
    pub fn add(&mut self, id: &str, name: &str) {
        self.names.insert(id.into(), name.into());
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicUsize, Ordering};

    use serde_json::json;

    use super::*;
    use crate::cluster;

    #[tokio::test]
    async fn joins_that_wait_together_share_a_list_and_see_each_others_clusters() {
        let lists = Arc::new(AtomicUsize::new(0));
        let counter = lists.clone();
        let karmada = &cluster::mock(move |_, _| {
            counter.fetch_add(1, Ordering::Relaxed);
            Some(json!({"metadata": {}, "items": [{"metadata": {"name": "old"}, "spec": {"id": "1"}}]}))
        })
        .await;
        let (asked_at, mut ids) = (Instant::now(), ClusterIds::default());
        assert_eq!(ids.find(karmada, "2", asked_at).await.unwrap(), None);
        ids.add("2", "new");
        assert_eq!(ids.find(karmada, "1", asked_at).await.unwrap(), Some("old"));
        assert_eq!(ids.find(karmada, "2", asked_at).await.unwrap(), Some("new"));
        assert_eq!(lists.load(Ordering::Relaxed), 1);
        // The write of `new` has failed, and a later join must not be refused because of it.
        assert_eq!(ids.find(karmada, "2", Instant::now()).await.unwrap(), None);
    }
}
