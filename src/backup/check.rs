//! Reads a stored backup to its end, which verifies its encryption and etcd's checksum.

use std::io;

use anyhow::Result;
use aws_lc_rs::digest::{Context as Hasher, SHA256};

use super::archive::{self, Head, Keyring};
use super::store::{Store, reader};
use crate::backup_names;
use crate::object::Digest;

pub struct Checked {
    pub head: Head,
    pub size: u64,
    /// The content of the backup's checksum file, in the format of `sha256sum`.
    pub checksum_line: String,
}

pub fn check(store: &Store, keys: &Keyring, file: &str) -> Result<Checked> {
    let (mut hasher, mut size) = (Hasher::new(&SHA256), 0);
    let chunks = store.read(file)?.inspect(|chunk| {
        let bytes = chunk.as_deref().unwrap_or_default();
        hasher.update(bytes);
        size += bytes.len() as u64;
    });
    let head = archive::read(reader(chunks), keys, Some(&mut io::sink()))?;
    Ok(Checked {
        head,
        size,
        checksum_line: format!("{}  {}\n", Digest::from(hasher.finish()), backup_names::split(file).1),
    })
}
