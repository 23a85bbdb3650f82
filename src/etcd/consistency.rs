//! Finds members whose data differs from that of the others.
//!
//! etcd has no checksum on stored values, so a member serves a damaged value without any error.

use futures::future::join_all;

use super::client::{Client, Hash};
use crate::observed::etcd::Consistency;

/// `voters` has the ordinal and the client URL of every voting member, including members that are down.
pub async fn check(client: &Client, voters: &[(usize, String)]) -> Consistency {
    if voters.len() < 2 {
        return Consistency::Agreed;
    }
    let first = compare(&hashes(client, voters).await, voters.len());
    if !first.has_mismatch() {
        return first;
    }
    // A mismatch causes a member to be replaced, so a second check must confirm it.
    let second = compare(&hashes(client, voters).await, voters.len());
    if second == first { first } else { Consistency::Unknown }
}

/// The hashes of the members that answer, all taken at the newest revision that they all have.
async fn hashes(client: &Client, voters: &[(usize, String)]) -> Vec<(usize, Hash)> {
    let statuses = join_all(voters.iter().map(|(_, url)| client.status(url))).await;
    let healthy = || {
        voters.iter().zip(&statuses).filter_map(|(voter, status)| {
            status.as_ref().ok().filter(|status| status.has_leader).map(|status| (voter, status.revision))
        })
    };
    let Some(revision) = healthy().map(|(_, revision)| revision).min() else { return Vec::new() };
    let mut hashes = Vec::new();
    // Ask one member at a time, because a member commits nothing while it reads its whole database.
    for ((ordinal, url), _) in Vec::from_iter(healthy()) {
        hashes.extend(client.hash(url, revision).await.ok().map(|hash| (*ordinal, hash)));
    }
    hashes
}

fn compare(hashes: &[(usize, Hash)], voters: usize) -> Consistency {
    let Some((_, first)) = hashes.first() else { return Consistency::Unknown };
    if hashes.iter().any(|(_, hash)| hash.compact_revision != first.compact_revision) {
        return Consistency::Unknown;
    }
    let is_majority = |wanted: &&Hash| hashes.iter().filter(|(_, hash)| hash == *wanted).count() * 2 > voters;
    let majority = hashes.iter().map(|(_, hash)| hash).find(is_majority);
    let others = hashes.iter().filter(|(_, hash)| Some(hash) != majority).map(|(ordinal, _)| *ordinal).collect();
    match (majority, hashes.iter().all(|(_, hash)| hash == first)) {
        (Some(_), true) => Consistency::Agreed,
        (Some(_), false) => Consistency::Corrupt(others),
        (None, true) => Consistency::Unknown,
        (None, false) => Consistency::NoMajority(others),
    }
}

#[cfg(test)]
mod tests {
    use super::Consistency::*;
    use super::*;

    #[test]
    fn a_member_is_corrupt_only_if_a_majority_of_all_voters_has_other_data() {
        // A letter is a member's hash. A capital letter is one after another compaction, and `-` is no answer.
        for (members, expected) in [
            ("aaa", Agreed),
            ("aa-", Agreed),
            ("a--", Unknown),
            ("---", Unknown),
            ("aaB", Unknown),
            ("aba", Corrupt(vec![1])),
            ("baaac", Corrupt(vec![0, 4])),
            ("ab", NoMajority(vec![0, 1])),
            ("abc", NoMajority(vec![0, 1, 2])),
            ("a-b", NoMajority(vec![0, 2])),
            ("aab--", NoMajority(vec![0, 1, 2])),
        ] {
            let hash = |letter: char| Hash { hash: letter.into(), compact_revision: letter.is_uppercase().to_string() };
            let answers = members.chars().enumerate().filter(|(_, letter)| *letter != '-');
            let hashes = Vec::from_iter(answers.map(|(ordinal, letter)| (ordinal, hash(letter))));
            assert_eq!(compare(&hashes, members.len()), expected, "{members}");
        }
    }
}
