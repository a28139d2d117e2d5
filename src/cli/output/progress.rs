//! The progress bar.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::Output;
use crate::collect::Progress;

/// A sweep that ends sooner shows no bar.
const BAR_DELAY: Duration = Duration::from_millis(300);

impl Output {
    /// Draws on standard error if that is a terminal, and is wiped when dropped.
    pub fn progress_bar(&self, label: &'static str) -> impl Fn(Progress) + use<> {
        let bar = self.terminals.stderr.then(|| {
            let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len} {elapsed}");
            ProgressBar::with_draw_target(None, ProgressDrawTarget::stderr())
                .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
                .with_message(label)
        });
        let shown_from = Instant::now() + BAR_DELAY;
        move |Progress { done, total }| {
            if let Some(bar) = &bar
                && Instant::now() >= shown_from
            {
                bar.update(|state| {
                    state.set_len(total);
                    state.set_pos(done);
                });
            }
        }
    }
}
