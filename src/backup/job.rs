//! What the operator's image does in the pods of a backup and of a restore. It has no access to any API server.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read};
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use bytes::{Buf, Bytes};
use serde::{Deserialize, Serialize};
use tokio::runtime::Runtime;

use super::KEY_FILE;
use super::archive::{self, CHECKSUM, Head, Keyring, MAX_HEAD};
use super::store::Store;
use crate::etcd;
use crate::pki::Files;
use crate::plan::job::{
    INSTALL_MOUNT, Job, KEY_MOUNT, LOGIN_MOUNT, Order, PORT, SNAPSHOT, STAGING, TASK_FILE, VOLUME_MOUNT,
};
use crate::render::flags::ETCD_DATA;

/// Names the install whose restore made the data.
const RESTORED: &str = "restored";

pub const ENDING: &str = ".tar.age";
/// Only these are ever pruned.
pub const SCHEDULED: &str = "_scheduled";
/// Beside a backup, once that has been read back. Only those that have it count.
const VERIFIED: &str = ".sha256";

/// The part of an order that is secret.
#[derive(Deserialize, Serialize)]
pub struct Task {
    pub file: String,
    pub head: Head,
    pub endpoints: Vec<String>,
    pub etcd_client: Files,
    /// The number of scheduled backups to leave.
    pub keep: usize,
}

#[derive(Deserialize, Serialize)]
pub struct Taken {
    pub file: String,
    pub bytes: u64,
    /// Why older ones could not be deleted.
    pub unpruned: Option<String>,
}

/// Gives the pod's termination message.
pub fn run(order: &str) -> Result<String> {
    let order: Order = serde_json::from_str(order).context("this image is not of the operator's version")?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let keys = fs::read_to_string(Path::new(KEY_MOUNT).join(KEY_FILE))?;
    let keys = Keyring::parse(&keys).map_err(|cause| anyhow!("{KEY_FILE}: {cause}"))?;
    let store = match &order.s3 {
        Some(s3) => Store::in_bucket(&runtime, s3, LOGIN_MOUNT.as_ref())?,
        None => Store::on_volume(&runtime, VOLUME_MOUNT.as_ref())?,
    };
    let open = |file: &str| store.read(file).with_context(|| format!("cannot read {file}"));
    match order.job {
        Job::Take => {
            let task = serde_json::from_slice(&fs::read(Path::new(INSTALL_MOUNT).join(TASK_FILE))?);
            let task = task.ok().context("this image is not of the operator's version")?;
            return Ok(serde_json::to_string(&take(&runtime, &store, &keys, &task)?)?);
        }
        Job::Inspect { file } => {
            let (mut start, mut input) = (Vec::new(), open(&file)?);
            (&mut input).take(MAX_HEAD).read_to_end(&mut start)?;
            archive::read(Read::chain(start.as_slice(), input), &keys, Some(&mut io::sink()))?;
            // It is still encrypted, so whoever else asks learns nothing.
            let routes = axum::Router::new().route("/", axum::routing::get(Bytes::from(start)));
            runtime.block_on(async { axum::serve(crate::web::listen_everywhere(PORT).await?, routes).await })?;
        }
        Job::Fetch { file } => fetch(ETCD_DATA.as_ref(), &order.owner, open(&file)?, &keys)?,
        Job::Finish => finish(ETCD_DATA.as_ref(), &order.owner)?,
    }
    Ok(String::new())
}

fn take(runtime: &Runtime, store: &Store, keys: &Keyring, task: &Task) -> Result<Taken> {
    let (file, mark) = (&task.file, format!("{}{VERIFIED}", task.file));
    let (folder, name) = file.rsplit_once('/').unwrap_or(("", file));
    // An earlier pod may have got this far, and a good backup is never written over.
    if !store.list(folder).context("cannot list the backups")?.contains(&mark) {
        let (snapshot, size) = snapshot(runtime, task)?;
        store
            .write(file, |output| archive::write(output, keys, &task.head, snapshot, size).map(drop))
            .with_context(|| format!("cannot write {file}"))?;
    }
    let mut stored = store.read(file)?;
    archive::read(&mut stored, keys, Some(&mut io::sink())).context("it fails its verification")?;
    let (digest, bytes) = stored.digest_and_size();
    store.put(&mark, format!("{digest}  {name}\n"))?;

    let prune = || {
        surplus(store.list(folder)?, task.keep)
            .iter()
            .try_for_each(|old| store.delete(&format!("{old}{VERIFIED}")).and_then(|()| store.delete(old)))
    };
    Ok(Taken { file: file.clone(), bytes, unpruned: prune().err().map(|error| format!("{error:#}")) })
}

/// The scheduled backups that are older than the newest `keep` verified ones. A name begins with its time.
fn surplus(mut files: Vec<String>, keep: usize) -> Vec<String> {
    files.sort();
    let scheduled: Vec<_> = files.iter().filter(|file| file.ends_with(&format!("{SCHEDULED}{ENDING}"))).collect();
    let oldest_kept =
        scheduled.iter().rev().filter(|file| files.contains(&format!("{file}{VERIFIED}"))).nth(keep.saturating_sub(1));
    scheduled.iter().filter(|file| oldest_kept.is_some_and(|kept| *file < kept)).map(|file| (*file).clone()).collect()
}

/// From the leader, which has every acknowledged write.
fn snapshot<'a>(runtime: &'a Runtime, task: &Task) -> Result<(Pieces<'a>, u64)> {
    runtime.block_on(async {
        let (client, mut cause) = (etcd::Client::new(&task.etcd_client)?, anyhow!("etcd has no leader"));
        for url in task.endpoints.iter().cycle().take(task.endpoints.len() * 10) {
            match client.status(url).await {
                Ok(status) if status.is_leader => {
                    let mut snapshot = client.snapshot(url).await?;
                    let (first, rest) = snapshot.next().await?.context("etcd sent no snapshot")?;
                    let size = first.len() as u64 + rest + CHECKSUM;
                    return Ok((Pieces { snapshot, piece: first.into(), runtime }, size));
                }
                Ok(_) => {}
                Err(error) => cause = error.into(),
            }
            tokio::time::sleep(std::time::Duration::from_millis(300)).await;
        }
        Err(cause)
    })
}

struct Pieces<'a> {
    snapshot: etcd::Snapshot,
    piece: Bytes,
    runtime: &'a Runtime,
}

impl Read for Pieces<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.piece.is_empty() {
            let next = self.runtime.block_on(self.snapshot.next()).map_err(io::Error::other)?;
            self.piece = next.ok_or_else(|| io::Error::other("etcd's snapshot ended early"))?.0.into();
        }
        (&mut self.piece).reader().read(buffer)
    }
}

fn fetch(volume: &Path, owner: &str, backup: impl Read, keys: &Keyring) -> Result<()> {
    ensure!(
        !volume.join("data").exists() || fs::read_to_string(volume.join(RESTORED)).is_ok_and(|by| by == owner),
        "the volume holds an etcd's data already, and is left alone"
    );
    if volume.join(STAGING).exists() {
        fs::remove_dir_all(volume.join(STAGING))?;
    }
    let mut snapshot = BufWriter::new(File::create(volume.join(SNAPSHOT))?);
    archive::read(backup, keys, Some(&mut snapshot))?;
    Ok(snapshot.into_inner()?.sync_all()?)
}

/// Data that an earlier run has put in place stays.
fn finish(volume: &Path, owner: &str) -> Result<()> {
    fs::write(volume.join(RESTORED), owner)?;
    File::open(volume.join(RESTORED))?.sync_all()?;
    if volume.join("data").exists() {
        fs::remove_dir_all(volume.join(STAGING))?
    } else {
        fs::rename(volume.join(STAGING), volume.join("data"))?
    }
    fs::remove_file(volume.join(SNAPSHOT))?;
    Ok(File::open(volume)?.sync_all()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_verified_backups_count_and_only_scheduled_ones_go() {
        // A digit is a scheduled backup's time; `!` marks one that failed, and `m` one that someone asked for.
        for (had, keep, pruned) in [
            ("1 2 3", 2, "1"),
            ("1 2! 3!", 1, ""),
            ("1 2! 3", 2, ""),
            ("1! 2 3", 2, "1"),
            ("1m 2 3", 1, "2"),
            ("1 2m 3m", 1, ""),
        ] {
            let files = had.split(' ').flat_map(|one| {
                let file =
                    format!("{}{}{ENDING}", &one[..1], if one.ends_with('m') { "-scheduled" } else { SCHEDULED });
                (!one.ends_with('!')).then(|| format!("{file}{VERIFIED}")).into_iter().chain([file])
            });
            assert_eq!(
                surplus(files.collect(), keep).iter().map(|file| &file[..1]).collect::<String>(),
                pruned,
                "{had}"
            );
        }
    }

    #[test]
    fn a_volume_that_holds_other_data_is_left_alone() {
        let volume = tempfile::TempDir::new().unwrap();
        fs::create_dir(volume.path().join("data")).unwrap();
        fs::write(volume.path().join(RESTORED), "earlier").unwrap();
        let keys = Keyring::parse(include_str!("../../tests/fixtures/backup-format-1.key.txt")).unwrap();
        assert!(fetch(volume.path(), "later", io::empty(), &keys).unwrap_err().to_string().contains("left alone"));
        assert_eq!(fs::read_dir(volume.path()).unwrap().count(), 2);
    }
}
