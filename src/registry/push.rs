//! Pushes images to their registries: first the blobs, then the manifests and signatures, and last the tags.
//!
//! So a tag never points at missing content, and a cluster that requires signatures never sees an unsigned image.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::future::{join_all, try_join_all};

use super::attachments::{self, Attachment};
use super::client::with_retries;
use super::copy::{Copied, Job, in_parallel};
use super::error::Error;
use super::image::{Blob, Image, Manifest};
use super::progress::{Event, Progress};
use super::registries::Registries;
use super::repository::Repository;
use super::source::Source;

struct Target<'a> {
    job: &'a Job,
    repository: Arc<Repository>,
}

/// A blob, and the repositories of one registry that need it.
struct Needed<'a> {
    blob: &'a Blob,
    holder: Option<&'a Target<'a>>,
    lacking: Vec<&'a Target<'a>>,
}

pub async fn push(
    registries: &Arc<Registries>,
    jobs: &[Job],
    parallel: usize,
    overwrite: bool,
) -> Result<Copied, Error> {
    let target = |job| Ok(Target { job, repository: Repository::new(registries, &job.target, true)? });
    let targets = jobs.iter().map(target).collect::<Result<Vec<_>, Error>>()?;
    let (current, needed) = tokio::try_join!(current_tags(&targets, overwrite), needed_blobs(&targets))?;
    needed.iter().try_for_each(Needed::ensure_available)?;
    let copied = match in_parallel(needed.iter().map(|one| one.push(&registries.progress)), parallel).await {
        Err(Error::NoRepository(_)) => return Err(missing_repositories(&needed).await),
        copied => copied?,
    };

    // Two tags of one repository can share their signatures, so the jobs of a repository run one after another.
    let mut by_repository = BTreeMap::<_, Vec<_>>::new();
    for (target, current) in targets.iter().zip(current) {
        by_repository
            .entry((&target.job.target.host, &target.job.target.repository))
            .or_default()
            .push((target, current));
    }
    let finish = async |targets: Vec<(&Target, Option<String>)>| {
        for (target, current) in targets {
            target.put_manifests(current.as_deref()).await?;
        }
        Ok::<_, Error>(())
    };
    try_join_all(by_repository.into_values().map(finish)).await?;
    Ok(copied)
}

/// Returns the digest that each target's tag has now. Fails if a tag would lose its content.
async fn current_tags(targets: &[Target<'_>], overwrite: bool) -> Result<Vec<Option<String>>, Error> {
    let look_up = async |Target { job, repository }: &Target| {
        let documents = job.attachments.iter().filter(|one| !one.is_list());
        let documents = documents.filter_map(|one| Some((one.tag.as_deref()?, &one.image)));
        let tags = Vec::from_iter([(job.version(), &job.image)].into_iter().chain(documents));
        let found = try_join_all(tags.iter().map(|(tag, _)| repository.digest_if_allowed(tag))).await?;
        let differing = tags
            .iter()
            .zip(&found)
            .filter(|((_, image), found)| found.as_ref().is_some_and(|one| one != image.digest()));
        let differing =
            differing.map(|((tag, _), _)| format!("\n  {}/{}:{tag}", job.target.host, job.target.repository));
        Ok::<_, Error>((found[0].clone(), String::from_iter(differing)))
    };
    let (current, differing): (Vec<_>, String) = try_join_all(targets.iter().map(look_up)).await?.into_iter().unzip();
    if !overwrite && !differing.is_empty() {
        return Err(Error::Refused(format!(
            "these tags exist with other content; add --overwrite to replace them:{differing}"
        )));
    }
    Ok(current)
}

/// The largest blob comes first, so that the push does not wait for it at the end.
async fn needed_blobs<'a>(targets: &'a [Target<'a>]) -> Result<Vec<Needed<'a>>, Error> {
    let mut all = BTreeMap::<_, (&Blob, BTreeMap<_, _>)>::new();
    for target in targets {
        let reference = &target.job.target;
        for blob in target.job.blobs() {
            let (_, repositories) =
                all.entry((Reverse(blob.size), &blob.digest, &reference.host)).or_insert((blob, BTreeMap::new()));
            repositories.entry(&reference.repository).or_insert(target);
        }
    }
    let look_up = async |(blob, targets): (&'a Blob, BTreeMap<&String, &'a Target<'a>>)| {
        let has = try_join_all(targets.values().map(|target| target.repository.has_blob(blob))).await?;
        let with = |wanted: bool| {
            targets.values().zip(&has).filter(move |(_, has)| **has == wanted).map(|(target, _)| *target)
        };
        Ok(Needed { blob, holder: with(true).next(), lacking: with(false).collect() })
    };
    try_join_all(all.into_values().map(look_up)).await
}

/// Some registries, such as ECR, do not create a repository on a push.
async fn missing_repositories(needed: &[Needed<'_>]) -> Error {
    let lacking = needed.iter().flat_map(|one| one.lacking.iter().map(move |target| (target, one.blob)));
    let by_name = BTreeMap::from_iter(
        lacking.map(|(target, blob)| ((&target.job.target.host, &target.job.target.repository), (target, blob))),
    );
    let answers = join_all(by_name.values().map(|(target, blob)| target.repository.begin_upload(blob, None))).await;
    let missing = answers
        .into_iter()
        .filter_map(|answer| if let Err(Error::NoRepository(name)) = answer { Some(name) } else { None });
    Error::NoRepository(Vec::from_iter(BTreeSet::from_iter(missing)).join("\n  "))
}

impl Needed<'_> {
    /// An archive that was saved with `--since` relies on the registry for the blobs that it leaves out.
    fn ensure_available(&self) -> Result<(), Error> {
        let mut lacking = self.lacking.iter().filter(|_| self.holder.is_none());
        match lacking.find_map(|target| Some((&target.job.target, target.job.source.left_to(self.blob)?))) {
            Some((target, earlier)) => Err(Error::Refused(format!(
                "the registry lacks {} of {target}, which this archive leaves out; first load {earlier}",
                self.blob.digest
            ))),
            None => Ok(()),
        }
    }

    /// The blob is uploaded once and mounted into the other repositories, if the registry allows that.
    async fn push(&self, progress: &Progress) -> Result<Vec<u64>, Error> {
        let (mut holder, mut lacking, mut sent) = (self.holder, self.lacking.as_slice(), Vec::new());
        if let (None, [first, rest @ ..]) = (holder, lacking) {
            sent.extend(with_retries(progress, async || first.upload(self.blob, progress).await).await?);
            (holder, lacking) = (Some(*first), rest);
        }
        let Some(holder) = holder else { return Ok(sent) };
        let mount = async |target: &&Target| {
            with_retries(progress, async || target.mount(self.blob, holder, progress).await).await
        };
        // A registry that mounts one blob mounts them all. If it does not, the uploads must keep to `--parallel`.
        while let [next, rest @ ..] = lacking {
            let Some(size) = mount(next).await? else {
                sent.extend(try_join_all(rest.iter().map(mount)).await?.into_iter().flatten());
                break;
            };
            sent.push(size);
            lacking = rest;
        }
        Ok(sent)
    }
}

impl Target<'_> {
    /// Returns the blob's size, or `None` if the registry did not need its content.
    async fn upload(&self, blob: &Blob, progress: &Progress) -> Result<Option<u64>, Error> {
        let begun = self.repository.begin_upload(blob, None);
        let (Some(location), chunks) = tokio::try_join!(begun, self.job.open(&self.job.source, blob, progress))? else {
            return Ok(None);
        };
        self.repository.upload(location, blob, chunks).await?;
        progress(Event::Finished { blob, image: &self.job.target });
        Ok(Some(blob.size))
    }

    /// Returns the blob's size if it had to be uploaded after all.
    async fn mount(&self, blob: &Blob, holder: &Self, progress: &Progress) -> Result<Option<u64>, Error> {
        let location = match self.repository.begin_upload(blob, Some(&holder.repository)).await {
            // Some registries do not mount blobs, or do not allow it for this login.
            Err(error) if !matches!(error, Error::Transient { .. }) => self.repository.begin_upload(blob, None).await,
            location => location,
        };
        let Some(location) = location? else { return Ok(None) };
        let source = match self.job.source.left_to(blob) {
            Some(_) => &Source::Registry(holder.repository.clone()),
            None => &self.job.source,
        };
        self.repository.upload(location, blob, self.job.open(source, blob, progress).await?).await?;
        progress(Event::Finished { blob, image: &self.job.target });
        Ok(Some(blob.size))
    }

    /// `current` is the digest that the tag has now.
    async fn put_manifests(&self, current: Option<&str>) -> Result<(), Error> {
        let Job { image, attachments, .. } = self.job;
        self.put_descendants(image).await?;
        if !attachments.is_empty() {
            // Some registries refuse a referrer whose subject they lack.
            self.put_by_digest(&image.root).await?;
            for attachment in attachments {
                self.put_attachment(attachment).await?;
            }
            self.list_referrers().await?;
        }
        if current == Some(image.digest()) {
            Ok(())
        } else {
            self.repository.put_manifest(self.job.version(), &image.root).await
        }
    }

    async fn put_descendants(&self, image: &Image) -> Result<(), Error> {
        let (platforms, indexes): (Vec<_>, Vec<_>) = image.descendants.iter().partition(|one| one.children.is_empty());
        try_join_all(platforms.into_iter().map(|manifest| self.put_by_digest(manifest))).await?;
        for index in indexes {
            self.put_by_digest(index).await?;
        }
        Ok(())
    }

    async fn put_by_digest(&self, manifest: &Manifest) -> Result<(), Error> {
        match self.repository.digest(&manifest.blob.digest).await {
            Ok(Some(_)) => Ok(()),
            Ok(None) | Err(Error::Forbidden(_)) => self.repository.put_manifest(&manifest.blob.digest, manifest).await,
            Err(error) => Err(error),
        }
    }

    async fn put_attachment(&self, attachment: &Attachment) -> Result<(), Error> {
        let new = &attachment.image.root;
        self.put_descendants(&attachment.image).await?;
        let Some(tag) = &attachment.tag else { return self.put_by_digest(new).await };
        let wanted = match self.repository.tagged(tag).await? {
            Some(current) if attachment.is_list() => attachments::with_signatures(&current, new)?,
            current => Some(new.clone()).filter(|new| current.is_none_or(|current| current.blob != new.blob)),
        };
        self.put_changed(tag, wanted).await
    }

    /// A registry without the referrers API needs an index for each subject.
    async fn list_referrers(&self) -> Result<(), Error> {
        let mut by_subject = BTreeMap::<_, Vec<_>>::new();
        for referrer in self.job.attachments.iter().filter(|one| one.tag.is_none()).map(|one| &one.image.root) {
            referrer.subject.iter().for_each(|subject| by_subject.entry(subject).or_default().push(referrer));
        }
        for (subject, referrers) in by_subject {
            if self.repository.referrers(subject).await?.is_none() {
                let tag = attachments::tag_of(subject);
                self.put_changed(
                    &tag,
                    attachments::with_referrers(self.repository.tagged(&tag).await?.as_ref(), &referrers)?,
                )
                .await?;
            }
        }
        Ok(())
    }

    async fn put_changed(&self, tag: &str, manifest: Option<Manifest>) -> Result<(), Error> {
        match manifest {
            Some(manifest) => self.repository.put_manifest(tag, &manifest).await,
            None => Ok(()),
        }
    }
}
