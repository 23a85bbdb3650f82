//! The files that a restore writes on the first etcd member's volume.

use std::fs::{self, File};
use std::path::Path;

use anyhow::Result;

use crate::desired::job::{SNAPSHOT, STAGING};

/// This file holds the UID of the install whose restore wrote the data.
const RESTORED_BY: &str = "restored";
pub const FOREIGN_DATA: &str = "the volume already holds etcd data, so it is left alone";

pub fn has_data(volume: &Path) -> bool {
    volume.join("data").exists()
}

pub fn restored_by(volume: &Path) -> Option<String> {
    fs::read_to_string(volume.join(RESTORED_BY)).ok()
}

pub fn create_snapshot(volume: &Path) -> Result<File> {
    Ok(File::create(volume.join(SNAPSHOT))?)
}

/// etcdutl refuses a folder that an earlier run has left.
pub fn clear_staging(volume: &Path) -> Result<()> {
    if volume.join(STAGING).exists() {
        fs::remove_dir_all(volume.join(STAGING))?;
    }
    Ok(())
}

/// Moves the restored data into place. If an earlier run has done that already, its data is kept.
pub fn finish(volume: &Path, owner: &str) -> Result<()> {
    fs::write(volume.join(RESTORED_BY), owner)?;
    File::open(volume.join(RESTORED_BY))?.sync_all()?;
    if has_data(volume) {
        fs::remove_dir_all(volume.join(STAGING))?
    } else {
        fs::rename(volume.join(STAGING), volume.join("data"))?
    }
    fs::remove_file(volume.join(SNAPSHOT))?;
    Ok(File::open(volume)?.sync_all()?)
}
