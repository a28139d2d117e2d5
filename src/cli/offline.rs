//! Opening the demo or a saved fabric.

use std::path::Path;

use super::{Context, Failure};
use crate::transport::Transport;

pub(super) fn open_demo(_ctx: &Context) -> Result<Box<dyn Transport>, Failure> {
    Err(Failure::new("no_device", "this build has no demo"))
}

pub(super) fn open_saved(
    _ctx: &Context,
    _path: &Path,
    _routes: Option<&Path>,
) -> Result<Box<dyn Transport>, Failure> {
    Err(Failure::new("no_device", "this build cannot open a saved fabric"))
}
