//! The names of backup files, and which of them may be deleted.

use k8s_openapi::jiff::Timestamp;
use k8s_openapi::jiff::civil::DateTime;

const EXTENSION: &str = ".tar.age";
const TIME_FORMAT: &str = "%Y%m%dT%H%M%SZ";
/// A resource's name cannot contain an underscore, so only a scheduled backup has this suffix.
const SCHEDULED: &str = "_scheduled";

/// The path of a backup file. `name` is the name of the KarmadaBackup, or `None` for a scheduled backup.
pub fn file(folder: &str, time: Timestamp, name: Option<&str>) -> String {
    let suffix = name.map_or(SCHEDULED.into(), |name| format!("-{name}"));
    format!("{folder}/{}{suffix}{EXTENSION}", time.strftime(TIME_FORMAT))
}

/// The name of a backup's checksum file. That file exists only after the backup has been read back and verified.
pub fn checksum_file(file: &str) -> String {
    format!("{file}.sha256")
}

/// Splits a path into the folder and the file name.
pub fn split(file: &str) -> (&str, &str) {
    file.rsplit_once('/').unwrap_or(("", file))
}

/// Returns the time in the name and the part after it, or `None` if the name does not have the form that [`file`] gives.
fn parse(file: &str) -> Option<(DateTime, &str)> {
    let (time, rest) = split(file).1.strip_suffix(EXTENSION)?.split_at_checked("20260102T030405Z".len())?;
    Some((DateTime::strptime(TIME_FORMAT, time).ok()?, rest))
}

/// The time in UTC at which the backup began, unless the file was renamed.
pub fn time(file: &str) -> Option<DateTime> {
    Some(parse(file)?.0)
}

pub fn is_backup(file: &str) -> bool {
    file.ends_with(EXTENSION)
}

pub fn is_scheduled(file: &str) -> bool {
    parse(file).is_some_and(|(_, rest)| rest == SCHEDULED)
}

/// Whether `file` is a backup in the same folder as `other`.
pub fn is_sibling_backup(file: &str, other: &str) -> bool {
    split(file).0 == split(other).0 && parse(file).is_some()
}

/// Returns the scheduled backups that are older than the newest `keep` verified ones. Files with a later time than
/// `just_taken` are ignored, so that files from a wrong clock cannot cause real backups to be pruned.
pub fn to_prune(mut files: Vec<String>, just_taken: &str, keep: usize) -> Vec<String> {
    files.sort();
    let is_candidate =
        |file: &&String| is_scheduled(file) && is_sibling_backup(file, just_taken) && file.as_str() <= just_taken;
    let scheduled = Vec::from_iter(files.iter().filter(is_candidate));
    let is_verified = |file: &&&String| files.binary_search(&checksum_file(file)).is_ok();
    let oldest_kept = scheduled.iter().rev().filter(is_verified).nth(keep.saturating_sub(1));
    scheduled.iter().filter(|file| oldest_kept.is_some_and(|kept| *file < kept)).map(|file| (*file).clone()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_verified_backups_count_and_only_scheduled_ones_are_pruned() {
        // A digit is the time of a scheduled backup, and backup 3 has just been taken. `!` marks a failed backup, `m` a
        // manual backup, `c` a renamed copy, and `f` a copy in a subfolder.
        let name = |code: &str| {
            let time = Timestamp::from_second(code[..1].parse().unwrap()).unwrap();
            match &code[1..] {
                "m" => file("a/b", time, Some("scheduled")),
                "c" => file("a/b", time, None).replace('Z', "Z-copy"),
                "f" => file("a/b/0-kept", time, None),
                _ => file("a/b", time, None),
            }
        };
        for (existing, keep, pruned) in [
            ("1 2 3", 2, "1"),
            ("1 2! 3!", 1, ""),
            ("1 2! 3", 2, ""),
            ("1! 2 3", 2, "1!"),
            ("1m 2 3", 1, "2"),
            ("1 2m 3m", 1, ""),
            ("1c 1f 3", 1, ""),
            ("2 3 8 9", 2, ""),
        ] {
            let files = existing.split(' ').flat_map(|code| {
                (!code.ends_with('!')).then(|| checksum_file(&name(code))).into_iter().chain([name(code)])
            });
            assert_eq!(
                to_prune(files.collect(), &name("3"), keep),
                Vec::from_iter(pruned.split_whitespace().map(name)),
                "{existing}"
            );
        }
    }

    #[test]
    fn the_names_stay_as_they_were_released() {
        let time = "2026-01-02T03:04:05Z".parse().unwrap();
        assert_eq!(file("a/b", time, None), "a/b/20260102T030405Z_scheduled.tar.age");
        assert_eq!(checksum_file(&file("a/b", time, Some("now"))), "a/b/20260102T030405Z-now.tar.age.sha256");
    }
}
