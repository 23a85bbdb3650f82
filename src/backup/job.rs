//! The code that runs in the pods of a backup, a restore or an adoption, from the operator's image. It has no access to
//! any API server.

use std::fs;
use std::io::{self, BufWriter, Read};
use std::iter;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use bytes::Bytes;
use k8s_openapi::jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::runtime::Runtime;

use super::archive::{self, CHECKSUM_SIZE, Head, KEY_FILE, Keyring, MAX_HEAD};
use super::bucket::LOGIN_FILES;
use super::check::{Checked, check};
use super::store::{Store, reader};
use super::{copy, volume};
use crate::backup_names as names;
use crate::desired::job::{
    DEADLINE_SECONDS, INSTALL_MOUNT, Job, JobConfig, KEY_MOUNT, LOGIN_MOUNT, OLD_ETCD_MOUNT, PORT, TASK_FILE,
    VOLUME_MOUNT,
};
use crate::desired::{ETCD_CLIENT_FILES, ETCD_DATA};
use crate::etcd;
use crate::etcd::consistency;
use crate::observed::etcd::Consistency;
use crate::pki::SecretData;

const VERSION_MISMATCH: &str = "this image's version differs from the operator's version";

/// The secret part of a job's configuration. The pod reads it from a mounted Secret.
#[derive(Deserialize, Serialize)]
pub struct Task {
    pub file: String,
    pub head: Head,
    pub endpoints: Vec<String>,
    pub etcd_client: SecretData,
    /// The number of scheduled backups to keep.
    pub keep: usize,
}

/// The result of a backup. The operator reads it from the pod's termination message.
#[derive(Deserialize, Serialize)]
pub struct Taken {
    pub file: String,
    pub bytes: u64,
    /// The reason why older backups could not be pruned.
    pub unpruned: Option<String>,
}

/// Runs the job, and returns the pod's termination message.
pub fn run(config: &str) -> Result<String> {
    let config: JobConfig = serde_json::from_str(config).context(VERSION_MISMATCH)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let keys = || {
        let text = fs::read_to_string(Path::new(KEY_MOUNT).join(KEY_FILE))?;
        Keyring::parse(&text).map_err(|cause| anyhow!("{KEY_FILE}: {cause}"))
    };
    let store = || match &config.s3 {
        Some(s3) => Store::in_bucket(&runtime, s3, &read_files(LOGIN_MOUNT, &LOGIN_FILES)),
        None => Store::on_volume(&runtime, VOLUME_MOUNT.as_ref()),
    };
    let cannot_read = |file: &str| format!("cannot read {file}");
    match &config.job {
        Job::Take => return Ok(serde_json::to_string(&take(&runtime, &store()?, &keys()?, &read_task()?)?)?),
        Job::Clean => clean(&store()?, &read_task()?.file)?,
        Job::Inspect { file } => {
            let (keys, store) = (keys()?, store()?);
            let (mut start, mut input) = (Vec::new(), reader(store.read(file).context(cannot_read(file))?));
            (&mut input).take(MAX_HEAD).read_to_end(&mut start)?;
            archive::read(Read::chain(start.as_slice(), input), &keys, Some(&mut io::sink()))?;
            // The start of the file is served encrypted, so any other client learns nothing from it.
            let routes = axum::Router::new().route("/", axum::routing::get(Bytes::from(start)));
            runtime.block_on(async { axum::serve(crate::web::listen_on_all_addresses(PORT).await?, routes).await })?;
        }
        Job::Fetch { file } => {
            let (keys, store) = (keys()?, store()?);
            fetch(ETCD_DATA.as_ref(), &config.owner, reader(store.read(file).context(cannot_read(file))?), &keys)?;
        }
        Job::Copy { endpoints, .. } => {
            let client = etcd::Client::new(&read_files(OLD_ETCD_MOUNT, &ETCD_CLIENT_FILES))?;
            runtime.block_on(copy::run(ETCD_DATA.as_ref(), &client, endpoints))?;
        }
        Job::Finish => volume::finish(ETCD_DATA.as_ref(), &config.owner)?,
    }
    Ok(String::new())
}

/// Leaves out the files that do not exist.
fn read_files(folder: &str, names: &[&str]) -> SecretData {
    let read = |name: &&str| Some(((*name).to_owned(), fs::read_to_string(Path::new(folder).join(name)).ok()?));
    names.iter().filter_map(read).collect()
}

fn read_task() -> Result<Task> {
    let task = serde_json::from_slice(&fs::read(Path::new(INSTALL_MOUNT).join(TASK_FILE))?);
    task.ok().context(VERSION_MISMATCH)
}

fn take(runtime: &Runtime, store: &Store, keys: &Keyring, task: &Task) -> Result<Taken> {
    let (file, folder) = (&task.file, names::split(&task.file).0);
    let is_verified = store.list(folder).context("cannot list the backups")?.contains(&names::checksum_file(file));
    // The login may lack the permission to list uploads. The backup must still be taken.
    remove_partial_uploads(store, file).unwrap_or_else(|error| eprintln!("partial uploads may remain: {error:#}"));
    let client = etcd::Client::new(&task.etcd_client)?;
    let (leader, consistency) = runtime.block_on(checked_leader(&client, &task.endpoints))?;
    // An earlier pod may have written and verified the file already. A good backup is never overwritten.
    if !is_verified {
        let (snapshot, size) = snapshot_reader(runtime, runtime.block_on(client.snapshot(leader))?)?;
        store
            .write(file, |output| archive::write(output, keys, &task.head, snapshot, size).map(drop))
            .with_context(|| format!("cannot write {file}"))?;
    }
    let bytes = verify(store, keys, file)?;

    let prune = || {
        ensure!(consistency == Consistency::Agreed, "the data of etcd's members could not be compared");
        names::to_prune(store.list(folder)?, file, task.keep)
            .iter()
            .try_for_each(|old| store.delete(&names::checksum_file(old)).and_then(|()| store.delete(old)))
    };
    Ok(Taken { file: file.clone(), bytes, unpruned: prune().err().map(|error| format!("{error:#}")) })
}

/// Returns a blocking reader of etcd's snapshot, and the snapshot's size.
fn snapshot_reader(runtime: &Runtime, mut snapshot: etcd::Snapshot) -> Result<(impl Read, u64)> {
    let (first, remaining) = runtime.block_on(snapshot.next())?.context("etcd sent no snapshot")?;
    let size = remaining.saturating_add(first.len() as u64 + CHECKSUM_SIZE);
    let rest = iter::repeat_with(move || {
        let next = runtime.block_on(snapshot.next()).map_err(io::Error::other)?;
        Ok(next.ok_or_else(|| io::Error::other("etcd's snapshot ended early"))?.0.into())
    });
    Ok((reader(iter::once(Ok(first.into())).chain(rest)), size))
}

/// Reads the stored backup to its end, and then writes its checksum file. Returns the size of the backup.
fn verify(store: &Store, keys: &Keyring, file: &str) -> Result<u64> {
    let Checked { size, checksum_line, .. } =
        check(store, keys, file).context("the stored backup failed verification")?;
    store.put(&names::checksum_file(file), checksum_line)?;
    Ok(size)
}

/// Removes what the failed backup `file` has left. A verified file is a good backup, so it is kept.
fn clean(store: &Store, file: &str) -> Result<()> {
    if !store.list(names::split(file).0)?.contains(&names::checksum_file(file)) {
        store.delete(file)?;
    }
    remove_partial_uploads(store, file)
}

/// Removes the partial uploads of `file`, and those of the install's other backups whose pods must have ended by now.
fn remove_partial_uploads(store: &Store, file: &str) -> Result<()> {
    let is_old = |time: Timestamp| Timestamp::now().duration_since(time).as_secs() > 2 * DEADLINE_SECONDS;
    store.remove_uploads(names::split(file).0, |other, time| {
        other == file || (names::is_sibling_backup(other, file) && time.is_some_and(is_old))
    })
}

/// Finds the leader, because it has every acknowledged write. Fails if etcd's data is empty or damaged, because backups
/// of such data would prune the good ones.
async fn checked_leader<'a>(client: &etcd::Client, endpoints: &'a [String]) -> Result<(&'a str, Consistency)> {
    let leader = find_leader(client, endpoints).await?;
    ensure!(client.holds_karmada(leader).await?, "etcd holds no Karmada data; see the status of the install");
    let consistency = consistency::check(client, &Vec::from_iter(endpoints.iter().cloned().enumerate())).await;
    ensure!(!consistency.has_mismatch(), "etcd's members do not have the same data; see the status of the install");
    Ok((leader, consistency))
}

async fn find_leader<'a>(client: &etcd::Client, endpoints: &'a [String]) -> Result<&'a str> {
    let mut cause = anyhow!("etcd has no leader");
    for url in endpoints.iter().cycle().take(endpoints.len() * 10) {
        match client.status(url).await {
            Ok(status) if status.is_leader => return Ok(url),
            Ok(_) => {}
            Err(error) => cause = error.into(),
        }
        tokio::time::sleep(std::time::Duration::from_millis(300)).await;
    }
    Err(cause)
}

fn fetch(volume: &Path, owner: &str, backup: impl Read, keys: &Keyring) -> Result<()> {
    ensure!(
        !volume::has_data(volume) || volume::restored_by(volume).is_some_and(|uid| uid == owner),
        volume::FOREIGN_DATA
    );
    volume::clear_staging(volume)?;
    let mut snapshot = BufWriter::new(volume::create_snapshot(volume)?);
    archive::read(backup, keys, Some(&mut snapshot))?;
    Ok(snapshot.into_inner()?.sync_all()?)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::object::Digest;

    #[test]
    fn cleaning_up_removes_only_what_failed_backups_of_this_install_have_left() {
        let (volume, runtime) =
            (tempfile::TempDir::new().unwrap(), tokio::runtime::Builder::new_current_thread().build().unwrap());
        let (store, folder) = (Store::on_volume(&runtime, volume.path()).unwrap(), volume.path().join("a"));
        fs::create_dir(&folder).unwrap();
        let files = [
            ("20260101T000000Z-failed.tar.age#1", 0, false),
            ("20260101T000000Z-failed.tar.age", 0, false),
            ("20260101T000000Z-good.tar.age", 0, true),
            ("20260101T000000Z-good.tar.age.sha256", 0, true),
            ("20260101T000000Z-running.tar.age#1", 1, true),
            ("20260101T000000Z-abandoned.tar.age#1", 5, false),
            ("20260101T000000Z-unverified.tar.age", 5, true),
            ("notes#1", 5, true),
        ];
        for (name, hours_old, _) in files {
            let modified = std::time::SystemTime::now() - std::time::Duration::from_hours(hours_old);
            fs::File::create(folder.join(name)).unwrap().set_modified(modified).unwrap();
        }
        for backup in ["failed", "good"] {
            clean(&store, &format!("a/20260101T000000Z-{backup}.tar.age")).unwrap();
        }
        for (name, _, is_kept) in files {
            assert_eq!(folder.join(name).exists(), is_kept, "{name}");
        }
    }

    #[test]
    fn a_volume_that_holds_other_data_is_left_alone() {
        let volume = tempfile::TempDir::new().unwrap();
        fs::create_dir(volume.path().join("data")).unwrap();
        fs::write(volume.path().join("restored"), "earlier").unwrap();
        let keys = Keyring::parse(include_str!("../../tests/fixtures/backup-format-1.key.txt")).unwrap();
        assert!(fetch(volume.path(), "later", io::empty(), &keys).unwrap_err().to_string().contains("left alone"));
        assert_eq!(fs::read_dir(volume.path()).unwrap().count(), 2);
    }

    #[test]
    fn only_a_whole_backup_gets_a_checksum_file() {
        let backup = include_bytes!("../../tests/fixtures/backup-format-1.tar.age");
        let keys = Keyring::parse(include_str!("../../tests/fixtures/backup-format-1.key.txt")).unwrap();
        let volume = tempfile::TempDir::new().unwrap();
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        let store = Store::on_volume(&runtime, volume.path()).unwrap();
        fs::write(volume.path().join("whole"), backup).unwrap();
        fs::write(volume.path().join("short"), &backup[..backup.len() - 1]).unwrap();

        assert_eq!(verify(&store, &keys, "whole").unwrap(), backup.len() as u64);
        let checksum = fs::read_to_string(volume.path().join("whole.sha256")).unwrap();
        assert_eq!(checksum, format!("{}  whole\n", Digest::of_bytes(backup)));
        assert!(verify(&store, &keys, "short").is_err() && !volume.path().join("short.sha256").exists());
    }
}
