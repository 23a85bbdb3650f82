//! Tests of the built program, against real servers. `make test` starts what each module needs.

mod api;
mod bundle;
mod e2e;
mod empty_cluster;
mod etcd_upgrade;
mod faults;
mod fields;
mod kstatus;
mod kubectl;
mod long;
mod mirror;
mod offline;
mod openssl;
mod operator_upgrade;
mod real_karmada;
mod shipped;
mod site;
mod web;
mod writer;

const PROGRAM: &str = env!("CARGO_BIN_EXE_karmada-install");
