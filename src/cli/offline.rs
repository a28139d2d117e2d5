//! Opening the demo or a saved fabric.

use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use super::{Context, Failure};
use crate::formats::load_fabric;
use crate::transport::Transport;
use crate::transport::offline::{Offline, Subnet, demo};

pub(super) fn open_demo() -> Box<dyn Transport> {
    const DAY_SECONDS: u64 = 86_400;
    // Traffic has flowed since midnight, so that its counters rise from one command to the next.
    let now = UNIX_EPOCH.elapsed().unwrap_or_default();
    let since_midnight = Duration::new(now.as_secs() % DAY_SECONDS, now.subsec_nanos());
    Box::new(Offline::new(demo(since_midnight)))
}

pub(super) fn open_saved(
    _ctx: &Context,
    path: &Path,
    _routes: Option<&Path>,
) -> Result<Box<dyn Transport>, Failure> {
    Ok(Box::new(Offline::new(Subnet::saved(load_fabric(path)?)?)))
}
