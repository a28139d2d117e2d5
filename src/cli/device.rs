//! Opening the local umad device.

use super::{Context, Failure, Needs};
use crate::transport::Transport;
use crate::transport::umad::{Selection, Umad};

pub(super) fn open(ctx: &Context, needs: Needs) -> Result<Box<dyn Transport>, Failure> {
    let (device, port) = (ctx.common.device.clone(), ctx.common.port);
    Ok(Box::new(Umad::open(&Selection { device, port, needs_smi: needs == Needs::Smps })?))
}
