//! The names of backup files, and which of them may be deleted.

use k8s_openapi::jiff::Timestamp;
use k8s_openapi::jiff::civil::DateTime;

const ENDING: &str = ".tar.age";
const TIME: &str = "%Y%m%dT%H%M%SZ";
/// No resource's name has an underscore, so no other backup can end like this.
const SCHEDULED: &str = "_scheduled";

/// `name` is that of the KarmadaBackup, or `None` for a scheduled one.
pub fn file(folder: &str, time: Timestamp, name: Option<&str>) -> String {
    let which = name.map_or(SCHEDULED.into(), |name| format!("-{name}"));
    format!("{folder}/{}{which}{ENDING}", time.strftime(TIME))
}

/// The file beside a backup that says that the backup has been read back.
pub fn checksum_file(file: &str) -> String {
    format!("{file}.sha256")
}

/// The folder and the name.
pub fn split(file: &str) -> (&str, &str) {
    file.rsplit_once('/').unwrap_or(("", file))
}

/// What follows the time, if the file is named as [`file`] names them.
fn after_time(file: &str) -> Option<&str> {
    let (time, rest) = split(file).1.strip_suffix(ENDING)?.split_at_checked("20260102T030405Z".len())?;
    DateTime::strptime(TIME, time).ok().map(|_| rest)
}

pub fn is_scheduled(file: &str) -> bool {
    after_time(file) == Some(SCHEDULED)
}

/// Whether `file` is a backup in the same folder as `other`.
pub fn is_beside(file: &str, other: &str) -> bool {
    split(file).0 == split(other).0 && after_time(file).is_some()
}

/// The scheduled backups that are older than the newest `keep` verified ones. A file with a later time than the one
/// just `taken` does not count, because a wrong clock must not push out the real backups.
pub fn surplus(mut files: Vec<String>, taken: &str, keep: usize) -> Vec<String> {
    files.sort();
    let counts = |file: &&String| is_scheduled(file) && is_beside(file, taken) && file.as_str() <= taken;
    let scheduled = Vec::from_iter(files.iter().filter(counts));
    let is_verified = |file: &&&String| files.binary_search(&checksum_file(file)).is_ok();
    let oldest_kept = scheduled.iter().rev().filter(is_verified).nth(keep.saturating_sub(1));
    scheduled.iter().filter(|file| oldest_kept.is_some_and(|kept| *file < kept)).map(|file| (*file).clone()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_verified_backups_count_and_only_scheduled_ones_go() {
        // A digit is a scheduled backup's time, and backup 3 has just been taken. `!` marks one that failed, `m` one
        // that someone asked for, `c` a renamed copy, and `f` a copy in a folder below.
        let name = |one: &str| {
            let time = Timestamp::from_second(one[..1].parse().unwrap()).unwrap();
            match &one[1..] {
                "m" => file("a/b", time, Some("scheduled")),
                "c" => file("a/b", time, None).replace('Z', "Z-copy"),
                "f" => file("a/b/0-kept", time, None),
                _ => file("a/b", time, None),
            }
        };
        for (had, keep, pruned) in [
            ("1 2 3", 2, "1"),
            ("1 2! 3!", 1, ""),
            ("1 2! 3", 2, ""),
            ("1! 2 3", 2, "1!"),
            ("1m 2 3", 1, "2"),
            ("1 2m 3m", 1, ""),
            ("1c 1f 3", 1, ""),
            ("2 3 8 9", 2, ""),
        ] {
            let files = had.split(' ').flat_map(|one| {
                (!one.ends_with('!')).then(|| checksum_file(&name(one))).into_iter().chain([name(one)])
            });
            assert_eq!(
                surplus(files.collect(), &name("3"), keep),
                Vec::from_iter(pruned.split_whitespace().map(name)),
                "{had}"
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
