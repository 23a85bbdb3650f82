//! Reads `flags.txt`.

/// The flags of `karmada-<component>` in a release such as `v1.18.2`.
pub fn accepted(release: &str, component: &str) -> Vec<&'static str> {
    let minor = release.rsplit_once('.').map_or(release, |(minor, _)| minor);
    let names = |list: &str, name: &str| list.split_whitespace().any(|item| item == "*" || item == name);
    let rows = include_str!("flags.txt").lines().filter(|line| !line.starts_with('#'));
    rows.filter_map(|row| match row.split('|').collect::<Vec<_>>()[..] {
        [releases, components, flags] if names(releases, minor) && names(components, component) => Some(flags),
        _ => None,
    })
    .flat_map(str::split_whitespace)
    .collect()
}
