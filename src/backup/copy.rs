//! Saves a snapshot of another installer's etcd on the new volume. This runs in a pod, and only reads from that etcd.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use k8s_openapi::jiff::Timestamp;

use super::volume;
use crate::etcd::Client;

/// A Service can send a new connection to another member, so one failure proves little.
const ATTEMPTS_PER_ENDPOINT: usize = 3;

pub async fn run(volume: &Path, client: &Client, endpoints: &[String]) -> Result<()> {
    set_earlier_copy_aside(volume)?;
    let mut result = Err(anyhow!("the old API server names no etcd"));
    for url in endpoints.iter().cycle().take(endpoints.len() * ATTEMPTS_PER_ENDPOINT) {
        result = save(client, url, volume::create_snapshot(volume)?)
            .await
            .map_err(|error| error.context(format!("cannot copy from {url}")));
        if result.is_ok() {
            // Delete the test copy only after the new snapshot is saved. The old etcd may have no volume.
            return volume::clear_staging(volume);
        }
    }
    result
}

/// The old install may have run since an earlier pod has finished, so that pod's copy cannot be used.
fn set_earlier_copy_aside(volume: &Path) -> Result<()> {
    if volume::has_data(volume) {
        ensure!(volume::restored_by(volume).is_some(), volume::FOREIGN_DATA);
        fs::rename(volume.join("data"), volume.join(format!("replaced-{}", Timestamp::now().as_millisecond())))?;
    }
    Ok(())
}

/// etcdutl verifies the checksum at the end of the snapshot.
async fn save(client: &Client, url: &str, file: File) -> Result<()> {
    let (member, mut file) = (client.member_id(url).await?, BufWriter::new(file));
    // This read is linearizable. After it, the member has every write that was ever acknowledged.
    ensure!(client.holds_karmada(url).await?, "this etcd holds no Karmada data");
    let mut snapshot = client.snapshot(url).await?;
    while let Some((chunk, _)) = snapshot.next().await? {
        file.write_all(&chunk)?;
    }
    ensure!(client.member_id(url).await? == member, "the connection has moved to another member");
    Ok(file.into_inner()?.sync_all()?)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::desired::job::STAGING;

    #[tokio::test]
    async fn the_test_copy_is_kept_if_the_old_etcd_cannot_be_read() {
        let (volume, (client, url)) = (tempfile::TempDir::new().unwrap(), crate::etcd::mock(axum::Router::new()).await);
        fs::create_dir(volume.path().join(STAGING)).unwrap();
        assert!(run(volume.path(), &client, &[url]).await.is_err() && volume.path().join(STAGING).exists());
    }

    #[test]
    fn an_earlier_copy_is_kept_under_another_name_and_other_data_is_left_alone() {
        let volume = tempfile::TempDir::new().unwrap();
        let (path, names) =
            (volume.path(), || fs::read_dir(volume.path()).unwrap().map(|entry| entry.unwrap().file_name()));
        fs::create_dir(path.join("data")).unwrap();
        assert!(set_earlier_copy_aside(path).is_err() && volume::has_data(path));

        fs::write(path.join("restored"), "uid").unwrap();
        set_earlier_copy_aside(path).unwrap();
        assert!(!volume::has_data(path) && names().any(|name| name.to_string_lossy().starts_with("replaced-")));
    }
}
