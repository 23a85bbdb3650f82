//! Shows the progress of transfers: as bars on a terminal, and as plain lines elsewhere.

use std::collections::HashMap;
use std::sync::Arc;

use indicatif::{DecimalBytes, MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use parking_lot::Mutex;

use super::common::print_stderr;
use crate::registry::{Event, Progress};

pub fn display() -> Progress {
    let screen = MultiProgress::new();
    let template =
        "{prefix:30!} {wide_bar} {decimal_bytes:>10} of {decimal_total_bytes:10} {decimal_bytes_per_sec:>12}";
    let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    let bars = Mutex::new(HashMap::<String, ProgressBar>::new());
    Arc::new(move |event| match event {
        Event::Started { blob, image } => {
            let bar = ProgressBar::new(blob.size).with_style(style.clone()).with_prefix(image.short_name().to_owned());
            bars.lock().insert(blob.digest.clone(), screen.add(bar.with_finish(ProgressFinish::AndClear)));
        }
        Event::Advanced { blob, bytes } => bars.lock().get(&blob.digest).into_iter().for_each(|bar| bar.inc(bytes)),
        Event::Finished { blob, image } => {
            bars.lock().remove(&blob.digest).iter().for_each(ProgressBar::finish_and_clear);
            if screen.is_hidden() {
                let size = DecimalBytes(blob.size);
                print_stderr(&format!("copied {:.19} of {} ({size})", blob.digest, image.short_name()));
            }
        }
        Event::Note(note) => screen.suspend(|| print_stderr(&note)),
    })
}
