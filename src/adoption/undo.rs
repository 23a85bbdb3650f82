//! Records each change to an object of the old install on that object, in the same write.
//!
//! The record is the JSON merge patch (RFC 7386) that undoes the change. So the way back needs nothing from the new
//! install, and `kubectl patch` can take it too.

use kube::core::ObjectMeta;
use serde_json::{Value, json};

use crate::object::annotation;

/// Holds `INSTALL/DEPLOYMENT`: the KarmadaInstall that has changed the object, and the old API server's Deployment.
const ADOPTED_BY: &str = "karmada-install.io/adopted-by";
const UNDO: &str = "karmada-install.io/undo-patch";

/// Returns the names of the KarmadaInstall and of the old API server's Deployment.
pub fn adopter(metadata: &ObjectMeta) -> Option<(&str, &str)> {
    annotation(metadata, ADOPTED_BY)?.split_once('/')
}

/// Adds the record to `change`. An object that has a record keeps it, because that one describes the original state.
pub fn recorded(mut change: Value, mut undo: Value, live: &ObjectMeta, (install, from): (&str, &str)) -> Value {
    if adopter(live).is_none() {
        undo["metadata"]["annotations"] = json!({ADOPTED_BY: null, UNDO: null});
        change["metadata"]["annotations"] = json!({ADOPTED_BY: format!("{install}/{from}"), UNDO: undo.to_string()});
    }
    change
}

/// Returns `None` unless `install` has changed the object. The error says that the record is damaged.
pub fn patch(metadata: &ObjectMeta, install: &str) -> Option<Result<Value, String>> {
    adopter(metadata).filter(|(adopter, _)| *adopter == install)?;
    let patch = annotation(metadata, UNDO).and_then(|text| serde_json::from_str::<Value>(text).ok());
    let patch = patch.filter(|patch| patch["metadata"].is_object());
    Some(patch.ok_or_else(|| {
        format!("its annotation {UNDO} is damaged; restore the object by hand, and remove {ADOPTED_BY}")
    }))
}
