//! Tests of the built program, against real servers. `make test` starts what each module needs.

mod api;
mod e2e;
mod kubectl;
mod real_karmada;
mod shipped;
mod site;

const PROGRAM: &str = env!("CARGO_BIN_EXE_karmada-install");
