//! Finds what keeps Karmada from propagating an object, and says what to do about it.

use std::collections::BTreeMap;

use super::{Entry, Placement, policy};
use crate::api::ObjectOutcome::Failed;
use crate::object::{Id, Kind};

const MAX_NAME: usize = 253;
/// Karmada names a Work after its object, with a dash and a hash of up to ten characters.
const WORK_SUFFIX: usize = 11;

const TOO_LARGE: &str = "it is too large for Karmada's etcd, which by default stores 1.5 MiB of JSON in one object; \
                         split it, or move its data into a volume";

/// Karmada names a template's binding and Work after it, and both names must be DNS subdomains. The names of some
/// kinds, such as Roles, need not be.
fn invalid_name(id: &Id, binding: &Id) -> Option<String> {
    let is_label = |label: &str| {
        let has_valid_ends = !(label.is_empty() || label.starts_with('-') || label.ends_with('-'));
        has_valid_ends && label.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    };
    let longest = MAX_NAME - WORK_SUFFIX.max(id.kind.name().len() + 1);
    if id.name.len() > longest {
        Some(format!(
            "Karmada adds a suffix to its name, which is then too long; rename it to at most {longest} characters"
        ))
    } else if binding.name.split('.').all(is_label) {
        None
    } else {
        Some(format!("Karmada would name its binding {:?}, which is not a DNS subdomain; rename it", binding.name))
    }
}

/// Fails each object for which Karmada cannot create a binding of its own.
pub fn check_names(entries: &mut [Entry]) {
    let mut owners = BTreeMap::<Id, Id>::new();
    for entry in entries.iter_mut().filter(|entry| entry.placement == Placement::Ours) {
        let binding = policy::binding_of(&entry.id);
        let invalid = invalid_name(&entry.id, &binding);
        let owner = owners.entry(binding).or_insert_with(|| entry.id.clone());
        let shared = (*owner != entry.id).then(|| {
            format!("Karmada would give it the same binding as {owner} in {}; rename one", owner.kind.api_version())
        });
        if let Some(cause) = invalid.or(shared) {
            entry.exclude(Failed, cause);
        }
    }
}

/// Explains a reply of Karmada's API server to the creation of a template. Returns `None` if the object is not the
/// cause, so that a retry may succeed.
pub fn refusal(id: &Id, code: u16, message: &str) -> Option<String> {
    // etcd and its client refuse a large object, and the API server reports that as its own failure.
    let is_too_large = ["request is too large", "message larger than max"].iter().any(|text| message.contains(text));
    Some(match code {
        413 => TOO_LARGE.into(),
        500 if is_too_large => TOO_LARGE.into(),
        // A webhook may quote the Secret in its message.
        400 | 403 | 422 if id.kind == Kind::Secret => "Karmada refuses it".into(),
        422 if id.kind == Kind::Service && message.contains("not in the valid range") => format!(
            "Karmada refuses it: {message}; change the port, or set the flag service-node-port-range of \
             spec.components.apiServer to the member's range"
        ),
        400 | 403 | 422 => format!("Karmada refuses it: {message}"),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::promotion::IncludedBy;

    #[test]
    fn an_object_fails_unless_karmada_can_give_it_a_binding_and_a_work_of_its_own() {
        let (longest, too_long) = ("a".repeat(242), "a".repeat(243));
        let cases = [
            ("system:Reader.v1", ""),
            (&longest, ""),
            ("team::reader", r#""team..reader-role", which is not a DNS subdomain"#),
            ("read_only", "not a DNS subdomain"),
            ("reader:", "not a DNS subdomain"),
            ("lecteur-générique", "not a DNS subdomain"),
            (&too_long, "at most 242 characters"),
            ("system.reader:v1", "the same binding as Role system:Reader.v1"),
        ];
        let mut entries = cases.map(|(name, _)| Entry::new(Kind::Role.within("shop", name), IncludedBy::Spec(0)));
        check_names(&mut entries);
        for (entry, (name, cause)) in entries.iter().zip(cases) {
            assert_eq!(entry.outcome == Failed, !cause.is_empty(), "{name}");
            assert!(entry.message.as_deref().unwrap_or_default().contains(cause), "{name}: {:?}", entry.message);
        }
    }

    #[test]
    fn a_refusal_blames_the_object_only_if_a_retry_cannot_help_and_never_quotes_a_secret() {
        for (kind, code, message, expected) in [
            (Kind::Secret, 403, "hunter2 is weak", Some("Karmada refuses it")),
            (Kind::Pod, 422, "no image", Some("Karmada refuses it: no image")),
            (Kind::Secret, 500, "etcdserver: request is too large", Some(TOO_LARGE)),
            (Kind::Pod, 413, "limit is 3145728", Some(TOO_LARGE)),
            (Kind::Pod, 500, "etcdserver: leader changed", None),
            (Kind::Pod, 429, "slow down", None),
        ] {
            assert_eq!(refusal(&kind.named("a"), code, message).as_deref(), expected);
        }
    }
}
