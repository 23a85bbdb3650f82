//! Plan and facts to objects. Nothing here does I/O or makes a key.

pub mod backup;
pub mod flags;
pub mod host;
pub mod image_check;
pub mod karmada;
pub mod member;
pub mod pod;
pub mod protection;
mod rbac;
mod roles;
mod workload;

#[cfg(test)]
mod golden;
#[cfg(test)]
mod tests;
