//! `-f`, and the images that its installs need.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;

use crate::api::{PRODUCT, RegistryLayout};
use crate::manifest::{self, MAX_BYTES, Planned};
use crate::plan::{self, Origins, Transfer};
use crate::registry::Reference;

pub const HELP: &str = "File or folder with KarmadaInstalls in YAML or JSON, or - for standard input. Can be repeated";

pub fn read(given: &[PathBuf], namespace: &str) -> Result<Vec<Planned>> {
    let (mut installs, mut problems) = (Vec::new(), Vec::new());
    for path in given.iter().map(|path| expand(path)).collect::<Result<Vec<_>>>()?.concat() {
        let is_stdin = path == Path::new("-");
        let name = if is_stdin { "<stdin>".into() } else { path.display().to_string() };
        let input: Box<dyn Read> = if is_stdin {
            Box::new(std::io::stdin())
        } else {
            Box::new(File::open(&path).with_context(|| format!("cannot open {name}"))?)
        };
        let mut bytes = Vec::new();
        input.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes).with_context(|| format!("cannot read {name}"))?;
        match manifest::read(&bytes, namespace) {
            Ok(found) => installs.extend(found),
            Err(found) => problems.extend(found.iter().map(|problem| format!("{name}:{problem}"))),
        }
    }
    ensure!(problems.is_empty(), "{}", problems.join("\nerror: "));
    ensure!(!installs.is_empty(), "the input has no KarmadaInstall; give -f the manifest that you will apply");
    Ok(installs)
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
            && file.extension().is_some_and(|ending| ["yaml", "yml", "json"].iter().any(|known| ending == *known))
    };
    let mut files: Vec<_> = entries.iter().map(std::fs::DirEntry::path).filter(is_manifest).collect();
    files.sort();
    Ok(files)
}

#[derive(clap::Args)]
#[command(next_help_heading = "Where images come from")]
pub struct Sources {
    /// Registry to take the images from, in place of their upstream homes
    #[arg(long, value_name = "HOST[/PATH]", value_parser = registry)]
    from: Option<String>,

    /// Layout of that registry, as in spec.registryLayout [default: flat]
    #[arg(long, requires = "from", ignore_case = true, value_name = "LAYOUT")]
    from_layout: Option<Layout>,

    /// Tag of the Karmada images at the source [default: the release, such as v1.18.2]
    #[arg(long, value_name = "TAG")]
    from_tag: Option<String>,

    /// Add the operator's own image, from where `make image` pushed it. Its target is REGISTRY/karmada-install
    #[arg(long, value_name = "IMAGE")]
    operator_image: Option<Reference>,

    /// Add any other image, such as an OLM bundle or catalog. Its target is REGISTRY/NAME. Can be repeated
    #[arg(long, value_name = "IMAGE")]
    extra_image: Vec<Reference>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Layout {
    Flat,
    Upstream,
}

fn registry(text: &str) -> Result<String, &'static str> {
    let registry = text.trim_end_matches('/');
    let probe = format!("{registry}/a/b:1");
    let is_valid = probe.parse::<Reference>().is_ok_and(|parsed| parsed.to_string() == probe);
    is_valid.then(|| registry.into()).ok_or("write host[:port][/path], without https://")
}

impl Sources {
    /// Sorted by target, each once.
    pub fn transfers(&self, installs: &[Planned]) -> Result<Vec<Transfer>> {
        let layout = self
            .from_layout
            .map(|layout| if matches!(layout, Layout::Flat) { RegistryLayout::Flat } else { RegistryLayout::Upstream });
        let origins = Origins { registry: self.from.clone(), layout, tag: self.from_tag.clone() };
        let mut all = Vec::new();
        for Planned { install, plan } in installs {
            all.extend(plan::transfers(&install.spec, plan, &origins));
            let operator = self.operator_image.iter().map(|source| (source, PRODUCT));
            let added = operator.chain(self.extra_image.iter().map(|source| (source, source.short_name())));
            all.extend(added.map(|(source, name)| beside(install.spec.registry.as_deref(), source, name)));
        }
        all.sort();
        all.dedup();
        if let Some([one, other]) = all.array_windows().find(|[one, other]| one.target == other.target) {
            let [one_source, other_source] =
                [one, other].map(|transfer| transfer.source.as_deref().unwrap_or("an image of your own"));
            bail!("{} would get different content from two sources: {one_source} and {other_source}", one.target);
        }
        Ok(all)
    }
}

/// The image under `name` in the install's registry, with its tag or digest unchanged.
fn beside(registry: Option<&str>, source: &Reference, name: &str) -> Transfer {
    let version = source.to_string().split_off(source.host.len() + 1 + source.repository.len());
    let target =
        registry.map_or(source.to_string(), |registry| format!("{}/{name}{version}", registry.trim_end_matches('/')));
    Transfer { target, source: Some(source.to_string()) }
}
