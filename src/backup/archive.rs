//! Backup format 1: a tar, encrypted with age. The tar holds `backup.json`, then `keys/*` and `resources.json`,
//! and last `snapshot.db`.

use std::io::{self, BufRead, BufReader, Read, Write};

use age::{Identity, IdentityFile, Recipient};
use anyhow::{Context, Result, anyhow, bail, ensure};
use aws_lc_rs::digest::{Context as Hasher, SHA256};
use k8s_openapi::jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::resources::Resources;
use crate::object::to_json;
use crate::pki::{Keys, SecretData};
use crate::state::{Record, Versions};

/// The name of the age key file in the Secret that `keySecretRef` names.
pub const KEY_FILE: &str = "key.txt";
const FORMAT: u32 = 1;
const DESCRIPTION: &str = "backup.json";
const RESOURCES: &str = "resources.json";
const SNAPSHOT: &str = "snapshot.db";
/// This many bytes of the encrypted file hold everything before the snapshot, which may have half this size.
pub const MAX_HEAD: u64 = 1 << 20;
/// The size limit for age's header, because age parses it in quadratic time. A header for one key has less than 2 kB.
const MAX_AGE_HEADER: u64 = 16 << 10;
const AGE_MAGIC: &[u8] = b"age-encryption.org/";
const NOT_A_BACKUP: &str = "the file is damaged or is not a backup; choose another";
/// The number of keys is limited, because age tries each key on each entry of the header.
const MAX_KEYS: usize = 100;
/// etcd appends a SHA-256 to the database.
pub const CHECKSUM_SIZE: u64 = 32;

#[derive(Clone, Deserialize, Serialize)]
pub struct Description {
    format: u32,
    pub time: Timestamp,
    /// The namespace and name of the install.
    pub install: String,
    /// The record includes the images, and the minor versions that have run on the data.
    pub record: Record,
}

impl Description {
    /// What had run on the data. `None` if the record does not say, or is damaged.
    pub fn versions(&self) -> Option<Versions> {
        self.record.versions().ok().flatten()
    }

    pub fn new(time: Timestamp, install: String, record: Record) -> Self {
        Self { format: FORMAT, time, install, record }
    }
}

/// Everything in a backup before the snapshot. This type has no `Debug`, because it holds the CAs' keys.
#[derive(Clone, Deserialize, Serialize)]
pub struct Head {
    pub description: Description,
    pub keys: SecretData,
    /// Older backups lack this, and older readers skip it.
    pub resources: Option<Resources>,
}

/// The keys in a file that `age-keygen` wrote. The first key encrypts, and any key can decrypt.
pub struct Keyring {
    first: Box<dyn Recipient + Send>,
    all: Vec<Box<dyn Identity + Send + Sync>>,
}

impl Keyring {
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let lines: Vec<_> = text.trim_start_matches('\u{feff}').lines().map(str::trim).collect();
        let file = || IdentityFile::from_buffer(lines.join("\n").as_bytes()).ok();
        let parsed = || {
            Some(Self {
                first: file()?.to_recipients().ok()?.into_iter().next()?,
                all: file()?.into_identities().ok()?,
            })
        };
        if lines.iter().filter(|line| line.starts_with("AGE-")).count() > MAX_KEYS {
            return Err("it has more than 100 keys; remove those that no backup needs");
        }
        parsed().ok_or("it is not an age key; make one with `age-keygen -o key.txt`")
    }
}

pub fn write<W: Write>(output: W, keys: &Keyring, head: &Head, snapshot: impl Read, size: u64) -> Result<W> {
    let encrypted = age::Encryptor::with_recipients([&*keys.first as _].into_iter())?.wrap_output(output)?;
    let mut archive = tar::Builder::new(encrypted);
    let mut append = |name: &str, size, content: &mut dyn Read| {
        let mut header = tar::Header::new_gnu();
        header.set_size(size);
        header.set_mode(0o600);
        header.set_mtime(head.description.time.as_second().try_into().unwrap_or_default());
        archive.append_data(&mut header, name, content)
    };
    let keys = head.keys.iter().map(|(name, text)| (format!("keys/{name}"), text.clone().into_bytes()));
    let resources = head.resources.iter().map(|resources| (RESOURCES.to_owned(), to_json(resources)));
    for (name, content) in
        [(DESCRIPTION.to_owned(), to_json(&head.description))].into_iter().chain(keys).chain(resources)
    {
        append(&name, content.len() as u64, &mut content.as_slice())?;
    }
    append(SNAPSHOT, size, &mut snapshot.take(size))?;
    Ok(archive.into_inner()?.finish()?)
}

/// Reads a backup. With `snapshot`, this reads the whole file and fails if any byte is damaged. Without `snapshot`, it
/// stops before the snapshot.
pub fn read(mut input: impl Read, keys: &Keyring, snapshot: Option<&mut dyn Write>) -> Result<Head> {
    let mut start = Vec::new();
    input.by_ref().take(MAX_AGE_HEADER).read_to_end(&mut start).context("cannot read the backup")?;
    let mut file = CountingReader { inner: start.as_slice().chain(input), bytes: 0, has_ended: false };
    let is_age = start.iter().zip(AGE_MAGIC).all(|(byte, expected)| byte == expected);
    let has_header = (start.len() as u64) < MAX_AGE_HEADER || start.windows(5).any(|bytes| bytes == b"\n--- ");
    ensure!(is_age && has_header, NOT_A_BACKUP);
    decrypt(BufReader::new(&mut file), keys, snapshot).map_err(|error| {
        // age cannot distinguish a truncated last block from a damaged one.
        if file.has_ended && is_from_age(&error) {
            let size = file.bytes;
            return anyhow!(
                "the backup cannot be used: the file is cut short at {size} bytes, or its end is damaged; \
                 copy it again, or choose another"
            );
        }
        error
    })
}

/// Errors from the disk or the store have other kinds than these two.
fn is_from_age(error: &anyhow::Error) -> bool {
    let kind = error.downcast_ref::<io::Error>().map(io::Error::kind);
    matches!(kind, Some(io::ErrorKind::UnexpectedEof | io::ErrorKind::InvalidData))
}

struct CountingReader<R> {
    inner: R,
    bytes: usize,
    has_ended: bool,
}

impl<R: Read> Read for CountingReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        self.bytes += count;
        self.has_ended |= count == 0 && !buffer.is_empty();
        Ok(count)
    }
}

fn decrypt(input: impl BufRead, keys: &Keyring, snapshot: Option<&mut dyn Write>) -> Result<Head> {
    let opened =
        age::Decryptor::new_buffered(input).and_then(|file| file.decrypt(keys.all.iter().map(|key| &**key as _)));
    let mut archive = tar::Archive::new(opened.map_err(|error| match error {
        age::DecryptError::NoMatchingKeys => {
            anyhow!("the key does not open this backup; give the key that it was made with")
        }
        age::DecryptError::Io(error) => anyhow!(error).context("cannot read the backup"),
        _ => anyhow!(NOT_A_BACKUP),
    })?);
    let reads_everything = snapshot.is_some();
    let head = unpack(&mut archive, snapshot).context("the backup cannot be used")?;
    // Only age's last block proves that the file is not truncated.
    if reads_everything {
        io::copy(&mut archive.into_inner(), &mut io::sink()).context("the backup cannot be used")?;
    }
    Ok(head)
}

fn unpack(archive: &mut tar::Archive<impl Read>, snapshot: Option<&mut dyn Write>) -> Result<Head> {
    let (mut description, mut keys, mut resources) = (None, SecretData::new(), None);
    // Entries are read raw, because otherwise the tar crate reads a long-name entry of any size into memory.
    for entry in archive.entries()?.raw(true) {
        let mut entry = entry?;
        let (name, size) = (String::from_utf8_lossy(&entry.path_bytes()).into_owned(), entry.size());
        if name == SNAPSHOT {
            Keys::load(&keys).map_err(|error| anyhow!("its keys are unusable: {error}"))?;
            snapshot.map(|output| copy_checked(&mut entry, size, output)).transpose()?;
            return Ok(Head { description: description.context("it has no description")?, keys, resources });
        }
        ensure!(
            entry.raw_file_position().saturating_add(size) < MAX_HEAD / 2,
            "it has too much data before its snapshot"
        );
        let text = io::read_to_string(entry)?;
        if name == DESCRIPTION {
            let value: serde_json::Value = serde_json::from_str(&text)?;
            // The format is checked first, because another format may have other fields.
            let format = value["format"].as_u64().unwrap_or_default();
            ensure!(format == u64::from(FORMAT), "it has format {format}, which only a newer operator can read");
            description = Some(serde_json::from_value(value)?);
        }
        if name == RESOURCES {
            // A restore does not depend on this entry, so one that cannot be read counts as missing.
            resources = serde_json::from_str(&text).ok();
        }
        keys.extend(name.strip_prefix("keys/").map(|file| (file.to_owned(), text)));
    }
    bail!("it has no snapshot")
}

fn copy_checked(snapshot: &mut impl Read, size: u64, output: &mut dyn Write) -> Result<()> {
    let (mut hasher, mut buffer) = (Hasher::new(&SHA256), vec![0; 1 << 16]);
    let mut database = snapshot.take(size.saturating_sub(CHECKSUM_SIZE));
    while let read @ 1.. = database.read(&mut buffer)? {
        hasher.update(&buffer[..read]);
        output.write_all(&buffer[..read])?;
    }
    let mut checksum = [0; CHECKSUM_SIZE as usize];
    database.into_inner().read_exact(&mut checksum)?;
    ensure!(hasher.finish().as_ref() == checksum, "its snapshot fails etcd's checksum");
    Ok(output.write_all(&checksum)?)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// The key and the CAs in this backup are used only for this fixture.
    const BACKUP: &[u8] = include_bytes!("../../tests/fixtures/backup-format-1.tar.age");
    const KEY: &str = include_str!("../../tests/fixtures/backup-format-1.key.txt");

    fn open(file: &[u8], key: &str) -> Result<(Head, Vec<u8>)> {
        let mut snapshot = Vec::new();
        Ok((read(file, &Keyring::parse(key).unwrap(), Some(&mut snapshot))?, snapshot))
    }

    #[test]
    fn format_1_stays_readable_and_is_what_is_written() {
        let (head, snapshot) = open(BACKUP, &format!("\u{feff}{KEY}").replace('\n', "\r\n")).unwrap();
        assert_eq!(
            (head.description.record.versions().unwrap().unwrap().karmada, head.keys.len()),
            (crate::state::Minor(1, 18), 7)
        );
        let key = &Keyring::parse(KEY).unwrap();
        let round_trip =
            |snapshot: &[u8]| open(&write(Vec::new(), key, &head, snapshot, snapshot.len() as u64).unwrap(), KEY);
        assert_eq!(
            round_trip(&snapshot).map(|(head, snapshot)| (head.keys, snapshot)).unwrap(),
            (head.keys.clone(), snapshot.clone())
        );
        assert!(format!("{:#}", round_trip(&snapshot[1..]).err().unwrap()).contains("checksum"));
    }

    #[test]
    fn the_error_for_a_wrong_key_says_so() {
        let other = age::pq::Identity::generate().to_string();
        let error = open(BACKUP, age::secrecy::ExposeSecret::expose_secret(&other)).err().unwrap();
        assert!(error.to_string().contains("the key does not open") && Keyring::parse("hunter2").is_err());
    }

    #[test]
    fn the_error_for_a_truncated_file_says_so() {
        for size in [0, 1, 30, 150, 200, 1000, BACKUP.len() / 2, BACKUP.len() - 1] {
            let error = open(&BACKUP[..size], KEY).err().unwrap().to_string();
            assert!(error.contains(&format!("the file is cut short at {size} bytes")), "{size}: {error}");
        }
    }

    #[test]
    fn an_endless_header_and_too_many_keys_are_refused() {
        let endless = [b"age-encryption.org/v1\n".as_slice(), &b"-> a\n\n".repeat(3000)].concat();
        assert_eq!(open(&endless, KEY).err().unwrap().to_string(), NOT_A_BACKUP);
        assert!(Keyring::parse(&KEY.repeat(100)).is_ok() && Keyring::parse(&KEY.repeat(101)).is_err());
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 48, ..crate::seeded() })]

        #[test]
        fn any_flipped_bit_and_any_truncation_is_detected(position in 0..BACKUP.len(), bit in 0..8u8) {
            let mut flipped = BACKUP.to_vec();
            flipped[position] ^= 1u8 << bit;
            prop_assert!(open(&flipped, KEY).is_err() && open(&BACKUP[..position], KEY).is_err());
        }

        /// Anyone who has the public key can encrypt any content, so the content must be checked too.
        #[test]
        fn damage_before_encryption_never_gives_a_different_snapshot(position: prop::sample::Index, bit in 0..8u8) {
            let (keys, original) = (Keyring::parse(KEY).unwrap(), open(BACKUP, KEY).unwrap().1);
            let mut tar = Vec::new();
            let file = age::Decryptor::new(BACKUP).unwrap();
            file.decrypt(keys.all.iter().map(|key| &**key as _)).unwrap().read_to_end(&mut tar).unwrap();
            let position = position.index(tar.len());
            let truncated = tar[..position].to_vec();
            tar[position] ^= 1u8 << bit;
            for damaged in [tar, truncated] {
                let encryptor = age::Encryptor::with_recipients([&*keys.first as _].into_iter()).unwrap();
                let mut file = encryptor.wrap_output(Vec::new()).unwrap();
                file.write_all(&damaged).unwrap();
                let opened = open(&file.finish().unwrap(), KEY).ok();
                prop_assert!(opened.is_none_or(|(_, snapshot)| snapshot == original));
            }
        }
    }
}
