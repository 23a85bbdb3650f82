//! `karmada-install backup create`: creates a KarmadaBackup, and waits for its result.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use k8s_openapi::jiff::Timestamp;

use crate::api::{KarmadaBackup, KarmadaInstall};
use crate::cli::common::{EXIT_NOT_READY, EXIT_STALLED, parse_duration, print, print_stderr};
use crate::cli::connection::Connection;
use crate::desired::Names;
use crate::render;

#[derive(clap::Args)]
#[command(
    after_help = "Exit code: 0 when verified, 3 on a timeout, 4 if the backup has failed or is blocked, 1 on any other failure."
)]
pub struct Arguments {
    #[command(flatten)]
    connection: Connection,

    /// Name of the KarmadaBackup [default: the install's name and the time]
    #[arg(long = "name", value_name = "NAME")]
    backup_name: Option<String>,

    /// Stop waiting after this long. The operator continues the backup
    #[arg(long, default_value = "15m", value_parser = parse_duration)]
    timeout: Duration,
}

/// Prints the path of the file.
pub async fn run(arguments: Arguments) -> Result<ExitCode> {
    let (host, id) = arguments.connection.open().await?;
    let install: KarmadaInstall =
        host.get(&id).await?.with_context(|| format!("there is no {id} in the namespace {}", id.namespace()))?;
    ensure!(install.spec.backup.is_some(), "{id} has no spec.backup; set it to say where backups are stored");
    let name =
        arguments.backup_name.unwrap_or_else(|| format!("{}-{}", id.name, Timestamp::now().strftime("%Y%m%d-%H%M%S")));
    let request = render::backup::request(&Names::of(&install), name, false);
    host.create(&request, false).await?;
    let (started, mut last_message) = (Instant::now(), String::new());
    while started.elapsed() < arguments.timeout {
        tokio::time::sleep(Duration::from_millis(500)).await;
        let backup: KarmadaBackup =
            host.get(&request.id).await?.with_context(|| format!("{} was deleted", request.id))?;
        let status = backup.status.unwrap_or_default();
        if let Some(file) = status.file {
            return print(file + "\n");
        }
        if let Some(ready) = status.summary.find("Ready").filter(|ready| ready.message != last_message) {
            print_stderr(&ready.message);
            last_message.clone_from(&ready.message);
        }
        if status.summary.true_condition("Stalled").is_some() {
            if status.failure.is_none() {
                print_stderr(&format!(
                    "{} has not begun; it begins once that is corrected, unless you delete it",
                    request.id
                ));
            }
            return Ok(EXIT_STALLED.into());
        }
    }
    print_stderr(&format!("{} is not verified yet; the operator continues it", request.id));
    Ok(EXIT_NOT_READY.into())
}
