//! The keys that encrypt objects in etcd, and the steps in which they change.
//!
//! One entry of the keys Secret holds both. So each step is one write, and every backup has the keys of its data.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::providers::{self, NamedKey, Provider};
use super::secret::{Error, SecretData};
use crate::object::Digest;

/// The entry of the keys Secret. It exists only while some data may be encrypted.
pub const ENTRY: &str = "encryption.json";
/// The start of the name of the API servers' configuration file.
pub const FILE_PREFIX: &str = "encryption-";

/// The names of the fields and variants below are part of format 2 of the keys Secret.
#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Encryption {
    /// The scheme that objects are written with.
    pub current: Scheme,
    pub change: Option<Change>,
}

#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Scheme {
    #[default]
    Plain,
    /// `rotate` is the value of `spec.encryption.rotate` that the key was made for.
    OwnKey {
        key: NamedKey,
        rotate: Option<String>,
    },
    UserConfig(Vec<Provider>),
}

#[derive(Clone, PartialEq, Deserialize, Serialize)]
pub struct Change {
    pub step: Step,
    /// The scheme that objects can also be read with. It is the next one until `Rewriting`, and then the previous one.
    pub other: Scheme,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Step {
    /// The API servers learn to read with the next scheme. Nothing is written with it yet.
    Adding,
    /// Every API server can read with the next scheme. Backups that began earlier lack it, so they must end first.
    Added,
    /// The API servers write with the new scheme, and every object is written again.
    Rewriting,
    /// etcd drops the values that were replaced before this revision.
    Compacting(u64),
}

/// The scheme that a spec asks for. The operator's own key does not exist until it is needed.
#[derive(Clone)]
pub enum Wanted {
    Plain,
    OwnKey { rotate: Option<String> },
    UserConfig(Vec<Provider>),
}

impl Scheme {
    pub fn new(wanted: &Wanted) -> Result<Self, Error> {
        Ok(match wanted.clone() {
            Wanted::Plain => Self::Plain,
            Wanted::OwnKey { rotate } => {
                let mut secret = [0; 32];
                aws_lc_rs::rand::fill(&mut secret).map_err(|_| Error::NoRandomness)?;
                let name = format!("key-{:.8}", Digest::of_bytes(&secret).to_string());
                Self::OwnKey { key: NamedKey { name, secret: BASE64_STANDARD.encode(secret) }, rotate }
            }
            Wanted::UserConfig(providers) => Self::UserConfig(providers),
        })
    }

    fn satisfies(&self, wanted: &Wanted) -> bool {
        match (self, wanted) {
            (Self::Plain, Wanted::Plain) => true,
            (Self::OwnKey { rotate, .. }, Wanted::OwnKey { rotate: wanted }) => wanted.is_none() || wanted == rotate,
            (Self::UserConfig(providers), Wanted::UserConfig(wanted)) => providers == wanted,
            _ => false,
        }
    }

    /// The operator uses secretbox, because AES-CBC is not authenticated, and an AES-GCM key is safe only for a limited
    /// number of writes.
    fn providers(&self) -> Vec<Provider> {
        match self {
            Self::Plain => vec![Provider::Identity {}],
            Self::OwnKey { key, .. } => vec![Provider::Secretbox { keys: vec![key.clone()] }],
            Self::UserConfig(providers) => providers.clone(),
        }
    }
}

impl Change {
    fn has_written(&self) -> bool {
        matches!(self.step, Step::Rewriting | Step::Compacting(_))
    }
}

impl Encryption {
    pub fn load(files: &SecretData) -> Result<Self, Error> {
        let Some(text) = files.get(ENTRY) else { return Ok(Self::default()) };
        serde_json::from_str(text).map_err(|_| Error::Damaged(ENTRY))
    }

    pub fn store(&self, files: &mut SecretData) {
        if *self == Self::default() {
            files.remove(ENTRY);
        } else {
            files.insert(ENTRY.into(), json!(self).to_string());
        }
    }

    /// The first provider writes. Plain text always stays readable, so that no object is ever locked away.
    pub fn providers(&self) -> Vec<Provider> {
        let mut all = self.current.providers();
        let other_is_newer = self.change.as_ref().is_some_and(|change| !change.has_written());
        for provider in self.change.iter().flat_map(|change| change.other.providers()).chain([Provider::Identity {}]) {
            match all.iter_mut().find(|known| known.is_same_as(&provider)) {
                Some(known) if other_is_newer => *known = provider,
                Some(_) => {}
                None => all.push(provider),
            }
        }
        all
    }

    /// The providers that stored objects may have been written with.
    pub fn in_use(&self) -> Vec<Provider> {
        Self { current: self.current.clone(), change: self.change.clone().filter(Change::has_written) }.providers()
    }

    /// Returns the name and the content of the API servers' configuration, unless they need none.
    ///
    /// The name has a digest of the content. So a pod's flags prove which keys it has, even if its kubelet was slow to
    /// see the new Secret.
    pub fn file(&self) -> Option<(String, String)> {
        let providers = Some(self.providers()).filter(|all| *all != [Provider::Identity {}])?;
        let content = providers::write(providers);
        Some((format!("{FILE_PREFIX}{}.json", Digest::of_bytes(content.as_bytes())), content))
    }

    /// Begins, abandons or reverses a change, so that it leads to `wanted`. A change whose new scheme is in use already
    /// is finished before another begins.
    pub fn towards(&self, wanted: &Wanted) -> Result<Self, Error> {
        let current = self.current.clone();
        Ok(match &self.change {
            Some(change) if change.has_written() => {
                let is_old_key = matches!((&current, &change.other), (Scheme::OwnKey { .. }, Scheme::OwnKey { .. }));
                if current.satisfies(wanted) || !change.other.satisfies(wanted) || is_old_key {
                    return Ok(self.clone());
                }
                Self { current: change.other.clone(), change: Some(Change { step: Step::Rewriting, other: current }) }
            }
            Some(change) if change.other.satisfies(wanted) => self.clone(),
            _ if current.satisfies(wanted) => Self { current, change: None },
            _ => Self { current, change: Some(Change { step: Step::Adding, other: Scheme::new(wanted)? }) },
        })
    }

    /// Returns the next step. Call this only when the current one is complete. `revision` is etcd's revision after the
    /// rewrite, or `None` for an external etcd, which the operator does not compact.
    pub fn advance(&self, revision: Option<u64>) -> Self {
        let (current, Some(Change { step, other })) = (self.current.clone(), self.change.clone()) else {
            return self.clone();
        };
        match (step, revision) {
            (Step::Adding, _) => Self { current, change: Some(Change { step: Step::Added, other }) },
            (Step::Added, _) => Self { current: other, change: Some(Change { step: Step::Rewriting, other: current }) },
            (Step::Rewriting, Some(revision)) => {
                Self { current, change: Some(Change { step: Step::Compacting(revision), other }) }
            }
            (Step::Rewriting | Step::Compacting(_), _) => Self { current, change: None },
        }
    }

    /// A backup reads the keys a moment before it takes the snapshot. From `Added` on, the snapshot may therefore have
    /// objects of both schemes, and all of them must be written again.
    pub fn after_restore(mut self) -> Self {
        if let Some(change) = self.change.as_mut().filter(|change| change.step != Step::Adding) {
            change.step = Step::Rewriting;
        }
        self
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn requests() -> Vec<Wanted> {
        let own = |rotate: &str| Wanted::OwnKey { rotate: Some(rotate.into()) };
        let users = |provider| Wanted::UserConfig(vec![serde_json::from_value(provider).unwrap()]);
        let kms =
            |timeout| json!({"kms": {"apiVersion": "v2", "name": "a", "endpoint": "unix:///a", "timeout": timeout}});
        let aes = json!({"aescbc": {"keys": [{"name": "a", "secret": "a"}]}});
        vec![Wanted::Plain, own("1"), own("2"), users(aes), users(kms("3s")), users(kms("9s"))]
    }

    fn reads_all(server: &Encryption, stored: &[Provider]) -> bool {
        stored.iter().all(|writer| server.providers().iter().any(|reader| reader.can_read(writer)))
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        /// In the model, servers of every configuration since the last finished rollout run and write side by side.
        #[test]
        fn every_server_can_read_every_object_whatever_the_user_asks_for_and_whenever(
            events in prop::collection::vec((0..6usize, 0..4usize), 1..12),
        ) {
            let (requests, mut state) = (requests(), Encryption::default());
            let (mut servers, mut stored) = (vec![state.clone()], state.providers());
            let last = events[events.len() - 1].0;
            for (request, steps) in events.into_iter().chain([(last, 10)]) {
                for step in 0..=steps {
                    state = state.towards(&requests[request]).unwrap();
                    servers.push(state.clone());
                    stored.extend(servers.iter().map(|server| server.providers().remove(0)));
                    prop_assert!(servers.iter().all(|server| reads_all(server, &stored)));
                    if step < steps && let Some(change) = &state.change {
                        servers = vec![state.clone()];
                        if change.step == Step::Rewriting {
                            stored = vec![state.providers().remove(0)];
                        }
                        state = state.advance(Some(1));
                    }
                }
            }
            prop_assert!(state.change.is_none() && state.current.satisfies(&requests[last]));
        }
    }

    #[test]
    fn a_key_is_replaced_only_for_a_new_value_of_rotate() {
        let own = |rotate: Option<&str>| Wanted::OwnKey { rotate: rotate.map(Into::into) };
        let state = Encryption { current: Scheme::new(&own(Some("1"))).unwrap(), change: None };
        let begins = [None, Some("1"), Some("2")].map(|rotate| state.towards(&own(rotate)).unwrap().change.is_some());
        assert_eq!(begins, [false, false, true]);
    }

    #[test]
    fn a_restore_keeps_the_next_key_if_the_snapshot_may_have_used_it() {
        let adding = Encryption::default().towards(&requests()[1]).unwrap();
        let kept = |backup: Encryption| backup.after_restore().towards(&Wanted::Plain).unwrap().providers().len();
        assert_eq!([kept(adding.clone()), kept(adding.advance(None))], [1, 2]);
    }

    #[test]
    fn the_stored_form_stays_as_it_is() {
        let own = json!({"ownKey": {"key": {"name": "key-1", "secret": "YQ=="}, "rotate": "now"}});
        let users = json!({"userConfig": [{"kms": {"apiVersion": "v2", "name": "a", "endpoint": "unix:///a"}}]});
        for stored in [
            json!({"current": own, "change": null}),
            json!({"current": "plain", "change": {"step": "adding", "other": own}}),
            json!({"current": users, "change": {"step": {"compacting": 7}, "other": own}}),
        ] {
            let (files, mut again) = (SecretData::from([(ENTRY.into(), stored.to_string())]), SecretData::new());
            Encryption::load(&files).unwrap().store(&mut again);
            assert_eq!(again, files);
        }
    }
}
