//! `karmada-install mirror`

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use futures::future::join_all;
use indicatif::DecimalBytes;

use super::common::{EXIT_NOT_READY, print, print_stderr, table};
use super::sources::Sources;
use super::{files, progress};
use crate::api::KarmadaInstallSpec;
use crate::desired::{Rule, Transfer};
use crate::registry::{self, Earlier, Filter, Job, Platform, Reference, Registries, Repository, Source, attachments};
use crate::release::{MINORS, Origin};

/// Config Sync's upstream registry. [`Rule`] does not know it, because only Config Sync's manifest names it.
const CONFIG_SYNC_UPSTREAM: &str = "gcr.io/config-management-release/";

#[derive(clap::Args)]
#[command(after_help = "Examples:
  karmada-install mirror -f karmada.yaml                      copy to the manifest's registry
  karmada-install mirror -f karmada.yaml --save images.tar    save to an archive, outside the air gap
  karmada-install mirror -f karmada.yaml --save new.tar --since images.tar
                                                              save only what is new
  karmada-install mirror --load images.tar                    copy from the archive, inside the air gap
  karmada-install mirror -f karmada.yaml --check              list what is missing")]
pub struct Arguments {
    #[arg(short, long, required_unless_present = "load", value_name = "FILE", help = files::HELP)]
    filename: Vec<PathBuf>,

    /// Write the images to this archive, and do not contact the target registry
    #[arg(long, value_name = "ARCHIVE", conflicts_with_all = ["load", "check", "overwrite"])]
    save: Option<PathBuf>,

    /// Take the images from this archive. Their targets come from -f, or else from the manifest used with --save
    #[arg(long, value_name = "ARCHIVE", conflicts_with = "platform")]
    load: Option<PathBuf>,

    /// With --save, leave out the blobs that this earlier archive has brought to the site
    #[arg(long, value_name = "ARCHIVE", requires = "save")]
    since: Option<PathBuf>,

    /// With --load, refuse an archive that has another digest than this one, which --save has printed
    #[arg(long, value_name = "sha256:HEX", requires = "load", value_parser = parse_digest)]
    digest: Option<String>,

    /// Do not copy the images' signatures, attestations and SBOMs
    #[arg(long)]
    no_signatures: bool,

    /// Remove BuildKit's attestations from each index. This changes its digest
    #[arg(long, conflicts_with_all = ["load", "check"])]
    drop_build_attestations: bool,

    /// Copy nothing; list what the target lacks. The exit code is 3 if it lacks anything
    #[arg(long, conflicts_with_all = ["overwrite", "platform"])]
    check: bool,

    /// Keep only these platforms, such as linux/amd64. This changes the digest of an index
    #[arg(long, value_delimiter = ',', value_name = "OS/ARCH")]
    platform: Vec<Platform>,

    /// Replace tags that already exist in the target with different content
    #[arg(long)]
    overwrite: bool,

    /// Use plain HTTP for this registry. Can be repeated
    #[arg(long, value_delimiter = ',', value_name = "HOST[:PORT]")]
    plain_http: Vec<String>,

    /// Also trust the CAs in this PEM file. Can be repeated
    #[arg(long, value_name = "FILE")]
    ca_file: Vec<PathBuf>,

    /// Number of blobs to copy at the same time
    #[arg(long, default_value_t = 16, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=32))]
    parallel: u8,

    #[command(flatten)]
    sources: Sources,
}

#[tokio::main(flavor = "current_thread")]
pub async fn run(arguments: Arguments) -> Result<ExitCode> {
    let wanted = (!arguments.filename.is_empty())
        .then(|| arguments.sources.transfers(&files::read(&arguments.filename, "default")?))
        .transpose()?;
    let progress = progress::display();
    let registries = Registries::new(arguments.plain_http.clone(), &arguments.ca_file, progress.clone())?;
    let earlier = open_earlier(&arguments).await?;

    let mut jobs = match (&arguments.load, &wanted) {
        (_, Some(wanted)) if arguments.check => {
            let targets = wanted.iter().map(|transfer| parse(&transfer.target)).collect::<Result<_>>()?;
            return check(&registries, targets).await;
        }
        (Some(path), _) => from_archive(path, &arguments, wanted.as_deref()).await?,
        (None, _) => from_registries(&registries, wanted.as_deref().unwrap_or_default(), &arguments).await?,
    };
    if arguments.check {
        return check(&registries, jobs.into_iter().map(|job| job.target).collect()).await;
    }
    let (destination, copied) = match &arguments.save {
        Some(path) => {
            let saved = registry::save(path, &jobs, earlier.as_ref(), arguments.parallel.into(), &progress).await;
            let (digest, copied) = saved.context("the archive is not finished; the same command resumes it")?;
            print_stderr(&format!("the archive's digest is {digest}; pass it to --load as --digest"));
            (path.display().to_string(), copied)
        }
        None => {
            jobs.extract_if(.., |job| is_upstream(&job.target)).for_each(|job| {
                print_stderr(&format!("note: not copying {}, which is pulled from its upstream registry", job.target))
            });
            ensure!(
                !jobs.is_empty(),
                "there is nothing to copy; set spec.registry in the manifest that you give to -f"
            );
            (
                "their registry".into(),
                registry::push(&registries, &jobs, arguments.parallel.into(), arguments.overwrite).await?,
            )
        }
    };
    for job in &jobs {
        if let (target, Some(old)) = (&job.target, &job.image.original_digest) {
            let flag = if arguments.platform.is_empty() { "--drop-build-attestations" } else { "--platform" };
            print_stderr(&format!(
                "note: {flag} changed the index digest of {target}, so no signature of that index applies; at the source it is {old}"
            ));
        }
    }
    print(table(&jobs.iter().map(|job| [job.target.to_string(), job.image.digest().into()]).collect::<Vec<_>>()))?;
    let (blobs, size) = (copied.blobs, DecimalBytes(copied.bytes));
    if !arguments.no_signatures {
        print_signature_summary(&jobs);
    }
    print_stderr(&format!("{} images are in {destination}; {blobs} blobs ({size}) had to be copied", jobs.len()));
    Ok(ExitCode::SUCCESS)
}

/// Names the images without a signature only if others have one, because many sites use no signatures at all.
fn print_signature_summary(jobs: &[Job]) {
    let (unsigned, signed): (Vec<_>, Vec<_>) = jobs.iter().partition(|job| job.attachments.is_empty());
    print_stderr(&format!("{} of the images have signatures, attestations or SBOMs", signed.len()));
    if !signed.is_empty() {
        unsigned.iter().for_each(|job| print_stderr(&format!("note: {} has none", job.target)));
    }
}

async fn open_earlier(arguments: &Arguments) -> Result<Option<Earlier>> {
    let Some((path, new)) = arguments.since.as_ref().zip(arguments.save.as_ref()) else { return Ok(None) };
    let earlier = Earlier::open(path).await.with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(
        path.canonicalize().ok() != new.canonicalize().ok(),
        "--save would replace the archive that --since names; choose another name"
    );
    Ok(Some(earlier))
}

/// Reads every manifest before anything is copied, so that all missing images are reported at once.
async fn from_registries(registries: &Arc<Registries>, wanted: &[Transfer], arguments: &Arguments) -> Result<Vec<Job>> {
    let filter =
        Filter { platforms: arguments.platform.clone(), drops_attestations: arguments.drop_build_attestations };
    let read = async |transfer: &Transfer| {
        let target = parse(&transfer.target)?;
        let Some(origin) = transfer.source.clone() else { return Ok(skip_with_note(transfer)) };
        let from = parse(&origin)?;
        let repository = Repository::new(registries, &from, false)?;
        let source = Source::Registry(repository.clone());
        // Nothing is removed from an image that the spec pins by digest, because that would change the digest.
        let filter = if target.digest.is_some() { &Filter::default() } else { &filter };
        let image = match source.image(from.version(), filter).await {
            Ok(image) => image,
            Err(registry::Error::Missing(_)) if from.tag.is_none() => return Ok(skip_with_note(transfer)),
            Err(registry::Error::Missing(name))
                if name.split_once('@').is_some_and(|(_, digest)| digest != from.version()) =>
            {
                bail!(
                    "{origin} lists {name}, which does not exist; if that is an attestation, add --drop-build-attestations"
                )
            }
            Err(error @ (registry::Error::Unusable(_) | registry::Error::Altered(_))) => bail!("{origin}: {error}"),
            // Other errors name the host or image. They get no prefix, so a registry's error is shown only once.
            Err(error) => return Err(error.into()),
        };
        let found = if arguments.no_signatures { Ok(Vec::new()) } else { attachments::find(&repository, &image).await };
        let attachments = found
            .map_err(|error| anyhow!("cannot read the signatures of {origin}: {error}; --no-signatures skips them"))?;
        Ok(Some(Job { target, origin, source, image, attachments }))
    };
    collect_results(join_all(wanted.iter().map(read)).await)
}

async fn from_archive(path: &Path, arguments: &Arguments, wanted: Option<&[Transfer]>) -> Result<Vec<Job>> {
    let loaded = registry::load(path, arguments.digest.as_deref()).await;
    let (digest, mut saved) = loaded.with_context(|| format!("cannot load {}", path.display()))?;
    print_stderr(&format!("the archive's digest is {digest}"));
    saved.iter_mut().filter(|_| arguments.no_signatures).for_each(|job| job.attachments.clear());
    let Some(wanted) = wanted else { return Ok(saved) };
    let find = |transfer: &Transfer| {
        let target = parse(&transfer.target)?;
        let Some(origin) = &transfer.source else { return Ok(skip_with_note(transfer)) };
        // The registries may differ between --save and --load, so images are matched by their name and source version.
        let from = parse(origin)?;
        let has_same_origin = |job: &&Job| {
            parse(&job.origin)
                .is_ok_and(|saved| (saved.short_name(), saved.version()) == (from.short_name(), from.version()))
        };
        // Images in different folders can have the same name, so the longest common end of the path decides.
        let closeness = |job: &&Job| {
            let parts = job.target.repository.rsplit('/');
            let shared = parts.clone().zip(target.repository.rsplit('/')).take_while(|(saved, wanted)| saved == wanted);
            (job.origin == *origin, shared.count(), Reverse(parts.count()))
        };
        match saved
            .iter()
            .filter(has_same_origin)
            .max_by_key(closeness)
            .or(saved.iter().find(|job| job.target == target))
        {
            Some(job) => Ok(Some(Job { target, ..job.clone() })),
            None if from.tag.is_none() => Ok(skip_with_note(transfer)),
            None => Err(anyhow!("{} has no image for {target}; save it again from this manifest", path.display())),
        }
    };
    let jobs = collect_results(wanted.iter().map(find).collect())?;
    for Job { origin, .. } in saved.iter().filter(|one| jobs.iter().all(|job| job.origin != one.origin)) {
        print_stderr(&format!(
            "note: not loading {origin}, because -f does not need it; name it with --operator-image or --extra-image \
             to load it too"
        ));
    }
    Ok(jobs)
}

async fn check(registries: &Arc<Registries>, images: Vec<Reference>) -> Result<ExitCode> {
    let check_image =
        async |image| Ok(registry::check(registries, image).await?.map(|cause| [image.to_string(), cause]));
    let missing = collect_results(join_all(images.iter().map(check_image)).await)?;
    print(table(&missing))?;
    print_stderr(&format!("{} of {} images are in their registry", images.len() - missing.len(), images.len()));
    Ok(if missing.is_empty() { ExitCode::SUCCESS } else { EXIT_NOT_READY.into() })
}

/// Whether the image is where an install without `spec.registry` pulls from. Nothing is ever pushed there.
fn is_upstream(image: &Reference) -> bool {
    let (spec, image) = (KarmadaInstallSpec::default(), image.to_string());
    let rule = Rule::new(&spec, &MINORS[0]);
    let published = [Origin::Karmada, Origin::Kubernetes, Origin::Etcd].map(|origin| rule.reference(origin, "", None));
    let prefixes = published.iter().filter_map(|nameless| Some(nameless.rsplit_once(':')?.0));
    prefixes.chain([CONFIG_SYNC_UPSTREAM]).any(|prefix| image.starts_with(prefix))
}

fn skip_with_note(transfer: &Transfer) -> Option<Job> {
    print_stderr(&format!(
        "note: not copying {}, because no source was found for it; name one with --operator-image, --extra-image or \
         --from, or provide the image yourself",
        transfer.target
    ));
    None
}

fn parse_digest(text: &str) -> Result<String, &'static str> {
    let digest = format!("sha256:{}", text.trim().trim_start_matches("sha256:").to_lowercase());
    registry::is_digest(&digest).then_some(digest).ok_or("write sha256: and 64 hexadecimal digits")
}

fn parse(reference: &str) -> Result<Reference> {
    reference.parse().map_err(anyhow::Error::msg)
}

/// Returns the values that are present, or one error that lists every distinct error.
fn collect_results<T>(results: Vec<Result<Option<T>>>) -> Result<Vec<T>> {
    let errors: BTreeSet<_> = results.iter().filter_map(|result| Some(result.as_ref().err()?.to_string())).collect();
    ensure!(errors.is_empty(), "{}", Vec::from_iter(errors).join("\nerror: "));
    Ok(results.into_iter().flatten().flatten().collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_paths_that_projects_publish_to_are_upstream() {
        for (image, expected) in [
            ("karmada/karmada-webhook:m1", true),
            ("registry.k8s.io/etcd:3", true),
            ("gcr.io/config-management-release/reconciler:1", true),
            ("docker.io/karmada-team/karmada-webhook:m1", false),
            ("registry.k8s.io.example.com/etcd:3", false),
        ] {
            assert_eq!(is_upstream(&parse(image).unwrap()), expected, "{image}");
        }
    }

    #[test]
    fn a_repeated_error_is_reported_once() {
        let results = ["a", "b", "a"].map(|cause| Err(anyhow!(cause)));
        assert_eq!(collect_results::<()>(results.into()).unwrap_err().to_string(), "a\nerror: b");
    }
}
