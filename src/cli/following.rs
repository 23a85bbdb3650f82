//! Waits for the operator to act on a KarmadaPromotion.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};

use super::common::{EXIT_NOT_READY, EXIT_STALLED, print_stderr};
use crate::api::{KarmadaPromotion, KarmadaPromotionStatus};
use crate::cluster::Cluster;
use crate::object::Id;

/// Returns the promotion and the command's exit code. `is_far_enough` can end the wait before the promotion is Ready.
pub async fn follow(
    host: &Cluster,
    id: &Id,
    timeout: Duration,
    is_far_enough: impl Fn(&KarmadaPromotionStatus) -> bool,
) -> Result<(KarmadaPromotion, u8)> {
    let (started, mut last_reason) = (Instant::now(), String::new());
    let poll = async {
        loop {
            let promotion: KarmadaPromotion = host.get(id).await?.with_context(|| format!("{id} was deleted"))?;
            let status = promotion.status.clone().filter(|status| status.summary.is_current(&promotion.metadata));
            let status = status.unwrap_or_default();
            if let Some(code) = exit_code(&status, is_far_enough(&status), started.elapsed() > timeout) {
                return Ok((promotion, code));
            }
            let waiting = status.summary.true_condition("Reconciling");
            if let Some(waiting) = waiting.filter(|waiting| waiting.reason != last_reason) {
                print_stderr(&waiting.message);
                last_reason.clone_from(&waiting.reason);
            }
            tokio::time::sleep((started.elapsed() / 20).clamp(Duration::from_millis(100), Duration::from_secs(1)))
                .await;
        }
    };
    tokio::select! {
        followed = poll => followed,
        _ = tokio::signal::ctrl_c() => Err(anyhow!("interrupted")),
    }
}

/// Returns `None` while the command must keep waiting.
fn exit_code(status: &KarmadaPromotionStatus, is_far_enough: bool, has_timed_out: bool) -> Option<u8> {
    if status.summary.true_condition("Ready").is_some() || is_far_enough {
        Some(0)
    } else if status.summary.true_condition("Stalled").is_some() {
        Some(EXIT_STALLED)
    } else {
        has_timed_out.then_some(EXIT_NOT_READY)
    }
}

/// Prints how many objects the list leaves out, and the promotion's message.
pub fn print_summary(status: &KarmadaPromotionStatus, counted: i32, listed: usize) {
    let left_out = counted - listed as i32;
    if left_out > 0 {
        print_stderr(&format!("{left_out} more objects are not listed"));
    }
    print_stderr(status.summary.find("Ready").map_or(
        "the operator has not reconciled the promotion yet; check that it runs and serves this namespace",
        |ready| &ready.message,
    ));
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_command_waits_until_the_promotion_is_done_or_stalled_or_the_time_is_up() {
        for (condition, is_far_enough, has_timed_out, expected) in [
            ("Reconciling", false, false, None),
            ("Reconciling", false, true, Some(EXIT_NOT_READY)),
            ("Reconciling", true, false, Some(0)),
            ("Ready", false, true, Some(0)),
            ("Stalled", false, true, Some(EXIT_STALLED)),
            ("Stalled", true, false, Some(0)),
        ] {
            let condition = json!({"type": condition, "status": "True", "lastTransitionTime": "2026-01-01T00:00:00Z"});
            let status = serde_json::from_value(json!({"conditions": [condition]})).unwrap();
            assert_eq!(exit_code(&status, is_far_enough, has_timed_out), expected, "{condition}");
        }
    }
}
