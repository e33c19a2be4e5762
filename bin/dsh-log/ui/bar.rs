//! The progress bar, which appears only on a terminal and only once a job has taken a while.

use std::io::IsTerminal;
use std::sync::{Mutex, PoisonError, mpsc};
use std::time::Duration;

use dsh_log::Progress;
use indicatif::{ProgressBar, ProgressStyle};

const DELAY: Duration = Duration::from_millis(300);
const TICK: Duration = Duration::from_millis(80);

/// The bar on the screen, which remarks have to get out of the way.
static SHOWN: Mutex<Option<ProgressBar>> = Mutex::new(None);

pub fn during<T>(progress: &Progress, job: impl FnOnce() -> T) -> T {
    if !std::io::stderr().is_terminal() {
        return job();
    }
    std::thread::scope(|scope| {
        let (running, ended) = mpsc::channel::<()>();
        scope.spawn(move || draw(progress, &ended));
        let result = job();
        drop(running);
        result
    })
}

fn draw(progress: &Progress, ended: &mpsc::Receiver<()>) {
    let lasts = |time| ended.recv_timeout(time) == Err(mpsc::RecvTimeoutError::Timeout);
    if !lasts(DELAY) {
        return;
    }
    let template =
        if progress.total() > 0 { "{wide_bar} {bytes}/{total_bytes}" } else { "{spinner} {bytes}" };
    let style =
        ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::new(progress.total()).with_style(style);
    *shown() = Some(bar.clone());
    while lasts(TICK) {
        bar.set_length(progress.total().max(progress.done()));
        bar.set_position(progress.done());
    }
    *shown() = None;
    bar.finish_and_clear();
}

/// Prints something without tearing the bar.
pub(super) fn beneath(print: impl FnOnce()) {
    match &*shown() {
        Some(bar) => bar.suspend(print),
        None => print(),
    }
}

fn shown() -> std::sync::MutexGuard<'static, Option<ProgressBar>> {
    SHOWN.lock().unwrap_or_else(PoisonError::into_inner)
}
