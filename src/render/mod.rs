//! Plan and facts to objects. Nothing here does I/O or makes a key.

pub mod backup;
pub mod flags;
pub mod host;
pub mod image_check;
pub mod karmada;
pub mod member;
pub mod pod;
mod rbac;
mod roles;
mod workload;

use std::collections::BTreeMap;

use serde_json::Value;

pub fn text_map<const N: usize>(pairs: [(&str, &str); N]) -> BTreeMap<String, String> {
    pairs.into_iter().map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
}

/// Leaves out what is unset. In an apply, a null would claim the field.
pub fn without_nulls(mut value: Value) -> Value {
    match &mut value {
        Value::Object(fields) => fields.retain(|_, field| {
            *field = without_nulls(field.take());
            !field.is_null()
        }),
        Value::Array(items) => items.retain_mut(|item| {
            *item = without_nulls(item.take());
            !item.is_null()
        }),
        _ => {}
    }
    value
}

#[cfg(test)]
mod tests;
