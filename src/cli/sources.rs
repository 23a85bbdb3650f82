//! The images that resources need, and the flags that say where they come from.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::ValueEnum;

use super::files::{desired_member, read_bytes};
use crate::api::{PRODUCT, RegistryLayout};
use crate::config_sync::{self, Manifest};
use crate::desired::{self, Origins, Transfer};
use crate::manifest::{Member, Resources};
use crate::object::{Digest, Kind};
use crate::registry::Reference;

#[derive(clap::Args)]
#[command(next_help_heading = "Where images come from")]
pub struct Sources {
    /// Registry to take the images from, instead of their upstream registries
    #[arg(long, value_name = "HOST[/PATH]", value_parser = parse_registry)]
    from: Option<String>,

    /// Layout of that registry, as in spec.registryLayout [default: flat]
    #[arg(long, requires = "from", ignore_case = true, value_name = "LAYOUT")]
    from_layout: Option<Layout>,

    /// Tag of the Karmada images at the source [default: the release, such as v1.18.2]
    #[arg(long, value_name = "TAG")]
    from_tag: Option<String>,

    /// Config Sync's release manifest, for members whose manifest is not a ConfigMap in the input. Can be repeated
    #[arg(long, value_name = "FILE")]
    config_sync_manifest: Vec<PathBuf>,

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

fn parse_registry(text: &str) -> Result<String, &'static str> {
    let registry = text.trim_end_matches('/');
    let probe = format!("{registry}/a/b:1");
    let is_valid = probe.parse::<Reference>().is_ok_and(|parsed| parsed.to_string() == probe);
    is_valid.then(|| registry.into()).ok_or("write host[:port][/path], without https://")
}

impl Sources {
    /// The images to copy, sorted by target and without duplicates.
    pub fn transfers(&self, resources: &Resources) -> Result<Vec<Transfer>> {
        let layout = self
            .from_layout
            .map(|layout| if matches!(layout, Layout::Flat) { RegistryLayout::Flat } else { RegistryLayout::Upstream });
        let origins = Origins {
            registry: self.from.clone(),
            layout,
            tag: self.from_tag.clone(),
            operator: self.operator_image.as_ref().map(ToString::to_string),
        };
        let (mut all, mut sidecars) = (Vec::new(), Vec::new());
        for desired in &resources.installs {
            all.extend(desired::transfers(desired, &origins));
            sidecars.extend(desired::sidecar_transfers(
                desired.workloads.values(),
                desired.spec.registry.as_deref(),
                &origins,
            ));
            let operator = self.operator_image.iter().map(|source| (source, PRODUCT));
            let added = operator.chain(self.extra_image.iter().map(|source| (source, source.short_name())));
            all.extend(added.map(|(source, name)| extra_transfer(desired.spec.registry.as_deref(), source, name)));
        }
        for member in &resources.members {
            let images = self.config_sync_images(resources, member).with_context(|| member.id.to_string())?;
            let member = desired_member(resources, member)?;
            all.extend(desired::member_transfers(&member, &images, &origins));
            let (workloads, registry) = (member.agent.iter().chain(member.estimator), &member.install.spec.registry);
            sidecars.extend(desired::sidecar_transfers(workloads, registry.as_deref(), &origins));
        }
        // A component or `--extra-image` may already give the source of a sidecar's image.
        for sidecar in sidecars {
            if all.iter().all(|known| known.target != sidecar.target) {
                all.push(sidecar);
            }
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

    fn config_sync_images(&self, resources: &Resources, member: &Member) -> Result<Vec<String>> {
        let Some(source) = member.settings.config_sync.as_ref().map(|spec| &spec.manifest) else {
            return Ok(Vec::new());
        };
        let in_input = source.config_map_ref.as_ref().and_then(|reference| {
            let files = resources.config_maps.get(&member.id.sibling(Kind::ConfigMap, &reference.name))?;
            files.get(reference.key.as_deref().unwrap_or(config_sync::FILE_NAME)).cloned()
        });
        let mut files = match in_input {
            Some(file) => vec![file],
            None => self.config_sync_manifest.iter().map(|path| read_bytes(path)).collect::<Result<_>>()?,
        };
        ensure!(
            !files.is_empty(),
            "its Config Sync images are named in {}; pass that file to --config-sync-manifest",
            config_sync::FILE_NAME
        );
        files.retain(|file| {
            source.sha256.iter().all(|wanted| wanted.eq_ignore_ascii_case(&Digest::of_bytes(file).to_string()))
        });
        match files.as_slice() {
            [file] => {
                Ok(Manifest::read(file).map_err(|cause| anyhow!("cannot use Config Sync's manifest: {cause}"))?.images)
            }
            [] => bail!("no Config Sync manifest that was given has the SHA-256 in its configSync.manifest.sha256"),
            _ => bail!("several Config Sync manifests were given; select one with configSync.manifest.sha256"),
        }
    }
}

/// Copies `source` to `name` in the install's registry. The tag or digest stays the same.
fn extra_transfer(registry: Option<&str>, source: &Reference, name: &str) -> Transfer {
    let version = source.to_string().split_off(source.host.len() + 1 + source.repository.len());
    let target =
        registry.map_or(source.to_string(), |registry| format!("{}/{name}{version}", registry.trim_end_matches('/')));
    Transfer { target, source: Some(source.to_string()) }
}
