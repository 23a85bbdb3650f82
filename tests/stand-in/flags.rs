//! Reads `flags.txt`.

/// The flags that `karmada-<component>` accepts in a release such as `v1.18.2`.
pub fn accepted(release: &str, component: &str) -> Vec<&'static str> {
    let minor = release.match_indices('.').nth(1).map_or(release, |(end, _)| &release[..end]);
    let includes = |list: &str, name: &str| list.split_whitespace().any(|item| item == "*" || item == name);
    let rows = include_str!("flags.txt").lines().filter(|line| !line.starts_with('#'));
    rows.filter_map(|row| match row.split('|').collect::<Vec<_>>()[..] {
        [releases, components, flags] if includes(releases, minor) && includes(components, component) => Some(flags),
        _ => None,
    })
    .flat_map(str::split_whitespace)
    .collect()
}
