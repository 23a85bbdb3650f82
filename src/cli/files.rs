//! Reads the resources in the files that `-f` names.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::desired::DesiredMember;
use crate::document::MAX_BYTES;
use crate::manifest::{Member, Resources};

pub const HELP: &str = "YAML or JSON file, or folder, with KarmadaInstalls and their members and sources. \
                        Use - for standard input. Can be repeated";

pub fn read(paths: &[PathBuf], namespace: &str) -> Result<Resources> {
    let (mut resources, mut problems) = (Resources::default(), Vec::new());
    for path in paths.iter().map(|path| expand(path)).collect::<Result<Vec<_>>>()?.concat() {
        let name = if path == Path::new("-") { "<stdin>".into() } else { path.display().to_string() };
        let refused = resources.read(&read_bytes(&path)?, namespace).err().unwrap_or_default();
        problems.extend(refused.iter().map(|problem| format!("{name}:{problem}")));
    }
    ensure!(problems.is_empty(), "{}", problems.join("\nerror: "));
    ensure!(!resources.installs.is_empty(), "the input has no KarmadaInstall; pass your install's manifest to -f");
    Ok(resources)
}

/// Validates a manifest that a command has written. `what` names it in the error.
pub fn check(manifest: &str, what: &str) -> Result<Resources> {
    let mut resources = Resources::default();
    let problems = resources.read(manifest.as_bytes(), "default").err().unwrap_or_default();
    ensure!(problems.is_empty(), "{what} would be refused: {}", problems[0].message);
    Ok(resources)
}

/// Reads at most one byte more than the size limit, so that the parser can report a file that is too large.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let input: Box<dyn Read> = if path == Path::new("-") {
        Box::new(std::io::stdin())
    } else {
        Box::new(File::open(path).with_context(|| format!("cannot open {}", path.display()))?)
    };
    let mut bytes = Vec::new();
    let read = input.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes);
    read.with_context(|| format!("cannot read {}", path.display()))?;
    Ok(bytes)
}

pub fn desired_member<'a>(resources: &'a Resources, member: &'a Member) -> Result<DesiredMember<'a>> {
    let Member { id, names, settings } = member;
    let (namespace, name) = (&names.namespace, &names.install);
    let install = resources.installs.iter().find(|one| one.names.namespace == *namespace && one.names.install == *name);
    let absent = || format!("{id} refers to KarmadaInstall {namespace}/{name}, which the input lacks; add it with -f");
    Ok(DesiredMember::new(names.clone(), settings, install.with_context(absent)?)?)
}

/// As with kubectl, a folder stands for the manifests directly in it.
fn expand(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let entries = std::fs::read_dir(path)
        .and_then(Iterator::collect::<Result<Vec<_>, _>>)
        .with_context(|| format!("cannot read {}", path.display()))?;
    let is_manifest = |file: &PathBuf| {
        file.is_file()
            && file.extension().is_some_and(|extension| ["yaml", "yml", "json"].iter().any(|known| extension == *known))
    };
    let mut files: Vec<_> = entries.iter().map(std::fs::DirEntry::path).filter(is_manifest).collect();
    files.sort();
    Ok(files)
}
