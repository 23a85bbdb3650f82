//! Parses an image reference in the same way as container runtimes do.

use std::fmt;
use std::str::FromStr;

use super::image::is_digest;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reference {
    /// The host includes the port, if the reference has one.
    pub host: String,
    pub repository: String,
    pub tag: Option<String>,
    pub digest: Option<String>,
}

impl Reference {
    /// The digest or tag to request from a registry. The digest has priority, as it does for the kubelet.
    pub fn version(&self) -> &str {
        self.digest.as_deref().or(self.tag.as_deref()).unwrap_or_default()
    }

    /// The last part of the repository.
    pub fn short_name(&self) -> &str {
        self.repository.rsplit('/').next().unwrap_or_default()
    }
}

impl FromStr for Reference {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (rest, digest) = text.split_once('@').map_or((text, None), |(rest, digest)| (rest, Some(digest)));
        let (name, tag) = rest
            .rsplit_once(':')
            .filter(|(_, tag)| !tag.contains('/'))
            .map_or((rest, None), |(name, tag)| (name, Some(tag)));
        let is_host = |first: &str| first == "localhost" || first.contains(['.', ':']);
        let (host, path) = name.split_once('/').filter(|(first, _)| is_host(first)).unwrap_or(("docker.io", name));
        let repository =
            if host == "docker.io" && !path.contains('/') { format!("library/{path}") } else { path.into() };

        // Each part goes into a URL, so it must have no character with a special meaning there.
        let is_safe = |word: &str, also_allowed: &str| {
            word.starts_with(|c: char| !".-".contains(c))
                && word.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c) || also_allowed.contains(c))
        };
        let is_valid = is_safe(host, ":[]")
            && repository.split('/').all(|part| is_safe(part, "") && part == part.to_lowercase())
            && tag.is_none_or(|tag| is_safe(tag, "") && tag.len() <= 128)
            && digest.is_none_or(is_digest)
            && tag.or(digest).is_some();
        let reference =
            Self { host: host.into(), repository, tag: tag.map(Into::into), digest: digest.map(Into::into) };
        is_valid.then_some(reference).ok_or_else(|| {
            format!("{text} is not an image reference: write host[:port]/path:tag or host[:port]/path@sha256:digest")
        })
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.host, self.repository)?;
        self.tag.iter().try_for_each(|tag| write!(f, ":{tag}"))?;
        self.digest.iter().try_for_each(|digest| write!(f, "@{digest}"))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_reference_is_split_like_a_container_runtime_splits_it() {
        let pinned = format!("r.io/a:1@sha256:{}", "0".repeat(64));
        for (text, host, repository, version) in [
            ("r.io:5000/a/b:m1", "r.io:5000", "a/b", "m1"),
            ("[fd00::1]:5000/a:1", "[fd00::1]:5000", "a", "1"),
            ("localhost/a:1", "localhost", "a", "1"),
            ("karmada/a:1", "docker.io", "karmada/a", "1"),
            ("a:1", "docker.io", "library/a", "1"),
            (&pinned, "r.io", "a", &pinned[9..]),
        ] {
            let reference: Reference = text.parse().unwrap();
            assert_eq!(
                (reference.host.as_str(), reference.repository.as_str(), reference.version()),
                (host, repository, version)
            );
            assert_eq!(reference.to_string().parse(), Ok(reference));
        }
    }

    #[test]
    fn incomplete_references_and_those_unsafe_in_a_url_are_refused() {
        for text in [
            "",
            "r.io/a",
            "r.io:5000/a",
            "https://r.io/a:1",
            "r.io/../a:1",
            "r.io/a:1?x",
            "r.io/A:1",
            "me@r.io/a:1",
            "r.io/a@sha256:../x",
        ] {
            assert!(text.parse::<Reference>().is_err(), "{text}");
        }
    }

    const WELL_FORMED: &str = concat!(
        r"(r\.io|localhost|\[fd00::1\])(:5000)?(/[a-z0-9][a-z0-9._-]{0,3}){1,3}",
        r"(:[A-Za-z0-9_][a-z.-]{0,3}|(:v1)?@sha256:[0-9a-f]{64})",
    );

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_full_reference_is_printed_as_it_was_written(text in WELL_FORMED) {
            prop_assert_eq!(text.parse::<Reference>().map(|reference| reference.to_string()), Ok(text));
        }

        #[test]
        fn an_accepted_reference_round_trips_and_is_safe_in_a_url(
            mut text in WELL_FORMED,
            position: prop::sample::Index,
            typo in "[a/:@.?#%é ]{0,3}",
        ) {
            let position = position.index(text.len());
            text.replace_range(position..=position, &typo);
            if let Ok(reference) = text.parse::<Reference>() {
                let path = format!("/v2/{}/manifests/{}", reference.repository, reference.version());
                let url = reqwest::Url::parse(&format!("https://{}{path}", reference.host)).ok();
                prop_assert!(url.is_none_or(|url| url.path() == path));
                prop_assert_eq!(reference.to_string().parse::<Reference>(), Ok(reference));
            }
        }
    }
}
