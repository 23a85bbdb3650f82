//! Checks whether a registry has a whole image.

use std::sync::Arc;

use super::error::Error;
use super::image::Filter;
use super::reference::Reference;
use super::registries::Registries;
use super::repository::{Repository, none_if_missing};
use super::source::Source;

/// Returns the reason why a node could not pull `image`, or `None` if the image is complete.
pub async fn check(registries: &Arc<Registries>, image: &Reference) -> Result<Option<String>, Error> {
    let repository = Repository::new(registries, image, false)?;
    match repository.digest(image.version()).await {
        Ok(Some(_)) => {}
        Ok(None) => return Ok(Some("not in the registry".into())),
        Err(Error::Denied(_) | Error::Forbidden(_)) => {
            return Ok(Some("not in the registry, or this login may not read it".into()));
        }
        Err(error) => return Err(error),
    }
    let Some(parsed) =
        none_if_missing(Source::Registry(repository.clone()).image(image.version(), &Filter::default()).await)?
    else {
        return Ok(Some("its index names a platform that is not in the registry".into()));
    };
    for blob in parsed.manifests().flat_map(|manifest| &manifest.contents) {
        if !repository.has_blob(blob).await? {
            return Ok(Some(format!("its blob {} is not in the registry", blob.digest)));
        }
    }
    Ok(None)
}
