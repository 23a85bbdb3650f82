//! Finds the store and the key of backups, from flags or from an install, and chooses one backup in it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use k8s_openapi::api::core::v1::Secret;
use tokio::runtime::Runtime;

use crate::api::{KarmadaInstall, S3};
use crate::backup::archive::Keyring;
use crate::backup::store::Store;
use crate::backup::{ACCESS_KEYS, CA_FILE, KEY_FILE, LOGIN_FILES};
use crate::backup_names as names;
use crate::cli::connection::Flags;
use crate::cli::files::read_bytes;
use crate::object::Kind;
use crate::pki::{SecretData, files};

#[derive(clap::Args)]
#[command(next_help_heading = "The store (without these flags, the install's spec.backup is used)")]
pub struct SourceFlags {
    /// URL of the S3 store. The login comes from AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN
    #[arg(long, value_name = "URL", requires = "bucket", value_parser = parse_endpoint)]
    endpoint: Option<String>,

    /// Name of the bucket
    #[arg(long, requires = "endpoint", value_parser = parse_name)]
    bucket: Option<String>,

    /// Region of the bucket [default: us-east-1]
    #[arg(long, requires = "endpoint", value_parser = parse_name)]
    region: Option<String>,

    /// Folder in the bucket that holds all backups
    #[arg(long, requires = "endpoint")]
    prefix: Option<String>,

    /// Put the bucket into the host's name, instead of the path
    #[arg(long, requires = "endpoint")]
    virtual_hosted: bool,

    /// Also trust the CAs in this PEM file
    #[arg(long, value_name = "FILE", requires = "endpoint")]
    ca_file: Option<PathBuf>,

    /// Local copy of the root folder of a backup PVC, instead of a bucket
    #[arg(long, value_name = "FOLDER", conflicts_with = "endpoint")]
    dir: Option<PathBuf>,

    /// File with the age key. It is needed with --endpoint and --dir
    #[arg(long, value_name = "FILE")]
    key_file: Option<PathBuf>,

    /// Name of the KarmadaInstall. It can be left out if the namespace has only one
    #[arg(long, value_name = "NAME", conflicts_with_all = ["endpoint", "dir"])]
    install: Option<String>,
}

fn parse_endpoint(text: &str) -> Result<String, &'static str> {
    let url = reqwest::Url::parse(text).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    let is_plain = url.is_some_and(|url| url.path() == "/") && !text.contains(['@', '?', '#']);
    is_plain.then(|| text.into()).ok_or("write http:// or https:// and a host, without a path or a login")
}

fn parse_name(text: &str) -> Result<String, &'static str> {
    let is_valid = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
    is_valid.then(|| text.into()).ok_or("write only letters, digits, '.', '_' and '-'")
}

pub struct Source<'a> {
    pub store: Store<'a>,
    /// `None` for a folder.
    pub s3: Option<S3>,
    pub login: SecretData,
    /// The content of the key file.
    pub key: Option<String>,
}

/// One backup in a store.
#[derive(serde::Serialize)]
pub struct Listed {
    pub file: String,
    pub bytes: u64,
    /// Whether the operator has read the file back after writing it.
    pub verified: bool,
}

impl SourceFlags {
    pub fn open<'a>(&self, runtime: &'a Runtime, connection: &Flags) -> Result<Source<'a>> {
        let key = self.key_file.as_deref().map(read_text).transpose()?;
        if let Some(folder) = &self.dir {
            ensure!(folder.is_dir(), "--dir: {} is not a folder", folder.display());
            return Ok(Source { store: Store::on_volume(runtime, folder)?, s3: None, login: SecretData::new(), key });
        }
        let (s3, login, key) = match self.endpoint.clone().zip(self.bucket.clone()) {
            Some((endpoint, bucket)) => (self.s3(endpoint, bucket), self.login()?, key),
            None => {
                let (s3, login, stored_key) = runtime.block_on(self.of_install(connection))?;
                (s3, login, key.or(stored_key))
            }
        };
        Ok(Source { store: Store::in_bucket(runtime, &s3, &login)?, s3: Some(s3), login, key })
    }

    fn s3(&self, endpoint: String, bucket: String) -> S3 {
        let prefix =
            self.prefix.as_ref().map(|prefix| prefix.trim_matches('/').to_owned()).filter(|text| !text.is_empty());
        let (region, virtual_hosted) = (self.region.clone(), self.virtual_hosted.then_some(true));
        S3 { endpoint, bucket, region, prefix, virtual_hosted, secret_ref: None, web_identity: None, checksums: None }
    }

    fn login(&self) -> Result<SecretData> {
        let variables = LOGIN_FILES.into_iter().filter(|name| *name != CA_FILE);
        let mut login =
            SecretData::from_iter(variables.filter_map(|name| Some((name.into(), std::env::var(name).ok()?))));
        let [id, secret] = ACCESS_KEYS;
        ensure!(
            login.contains_key(id) && login.contains_key(secret),
            "set the variables {id} and {secret} to the store's login"
        );
        login.extend(self.ca_file.as_deref().map(read_text).transpose()?.map(|pem| (CA_FILE.into(), pem)));
        Ok(login)
    }

    async fn of_install(&self, connection: &Flags) -> Result<(S3, SecretData, Option<String>)> {
        let hint = "name the store with --endpoint and --bucket, or with --dir";
        let (host, id) =
            connection.open(self.install.as_ref()).await.map_err(|error| anyhow!("{error:#}. Or {hint}"))?;
        let install: KarmadaInstall = host.get(&id).await?.with_context(|| format!("there is no {id}; {hint}"))?;
        let location = install.spec.backup.with_context(|| format!("{id} has no spec.backup; {hint}"))?.location;
        let on_pvc =
            || format!("{id} keeps its backups on a PVC; copy its files into a folder, and name that with --dir");
        let mut s3 = location.s3.with_context(on_pvc)?;
        let read =
            async |name: &str| anyhow::Ok(files(host.get::<Secret>(&id.sibling(Kind::Secret, name)).await?.as_ref()));
        let mut login = match &s3.secret_ref {
            Some(secret) => read(&secret.name).await?,
            None => SecretData::new(),
        };
        // Only a pod has the token for a web identity, so the user's own login is needed.
        if s3.web_identity.take().is_some() {
            login.extend(self.login()?);
        }
        login.retain(|name, _| LOGIN_FILES.contains(&name.as_str()));
        Ok((s3, login, read(&location.key_secret_ref.name).await?.remove(KEY_FILE)))
    }
}

fn read_text(path: &Path) -> Result<String> {
    Ok(String::from_utf8_lossy(&read_bytes(path)?).into_owned())
}

impl Source<'_> {
    pub fn keyring(&self) -> Result<Keyring> {
        let text = self.key.as_ref().context("name the file with the backups' age key, with --key-file")?;
        Keyring::parse(text).map_err(|cause| anyhow!("the key is unusable: {cause}"))
    }

    /// Returns the backups below `folder`, sorted by their paths.
    pub fn list(&self, folder: &str) -> Result<Vec<Listed>> {
        let all = self.store.sizes(folder.trim_matches('/')).context("cannot list the backups")?;
        let listed = |(file, bytes): (&String, &u64)| Listed {
            file: file.clone(),
            bytes: *bytes,
            verified: all.contains_key(&names::checksum_file(file)),
        };
        Ok(all.iter().filter(|(file, _)| names::is_backup(file)).map(listed).collect())
    }

    /// `wanted` is a file, a folder, or empty.
    pub fn choose(&self, wanted: &str) -> Result<String> {
        if names::is_backup(wanted) {
            return Ok(wanted.into());
        }
        let all = self.list(wanted)?;
        ensure!(
            wanted.is_empty() || !all.is_empty(),
            "{} has no backup or folder {wanted}; see `backup list`",
            self.store.place
        );
        newest(&all).with_context(|| format!("cannot choose a backup in {}", self.store.place))
    }
}

/// An install that was created empty after a loss writes newer backups than the lost one. So the time alone never
/// decides between two installs.
fn newest(all: &[Listed]) -> Result<String> {
    let verified = all.iter().filter(|one| one.verified && names::time(&one.file).is_some());
    let by_folder = BTreeMap::from_iter(verified.map(|one| (names::split(&one.file).0, one.file.as_str())));
    match Vec::from_iter(by_folder.into_values()).as_slice() {
        [] => bail!("it has no verified backup there; check the prefix, or name a file"),
        [only] => Ok((*only).into()),
        several => bail!("it has the backups of several installs; name the newest of one:\n  {}", several.join("\n  ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_newest_verified_backup_is_chosen_only_if_there_is_one_install() {
        let listed = |code: &str| {
            let (folder, day) = code.trim_end_matches('?').split_once('/').unwrap();
            Listed {
                file: format!("{folder}/202601{day}T000000Z_scheduled.tar.age"),
                bytes: 1,
                verified: !code.ends_with('?'),
            }
        };
        for (files, expected) in [
            ("a/01 a/02 a/03?", Some("a/02")),
            ("a/01 a/renamed b/02?", Some("a/01")),
            ("a/01 b/02", None),
            ("a/01?", None),
        ] {
            let chosen = newest(&Vec::from_iter(files.split(' ').map(listed))).ok();
            assert_eq!(chosen, expected.map(|code| listed(code).file), "{files}");
        }
    }
}
