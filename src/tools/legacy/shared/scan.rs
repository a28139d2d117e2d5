//! The legacy commands' other ways to a topology: a partial scan, and a cache.

use std::num::NonZeroU32;
use std::path::Path;

use crate::cli::{Context, Failure};
use crate::collect::{self, Scope};
use crate::fabric::Fabric;
use crate::formats::{FileError, cache, read_bytes};
use crate::model::Topology;
use crate::wire::Route;

/// A partial scan, as the legacy tools make one. It is empty if `start` does not answer.
pub fn discover_around(
    ctx: &Context,
    fabric: &Fabric,
    start: Route,
    hop_limit: NonZeroU32,
) -> Result<Topology, Failure> {
    let local_lid = fabric.local_port()?.lid;
    let scope = Scope { start, hop_limit: Some(hop_limit), local_lid, ..ctx.connection.scope() };
    let mut topology = match ctx.connection.survey(fabric, &scope) {
        Err(failure) if fabric.breakdown().is_none() => {
            ctx.output.warn(failure.message());
            Topology::default()
        }
        result => result?,
    };
    ctx.connection.report_gaps(&topology)?;
    if !ctx.output.is_json() {
        recable_as_legacy(ctx, &mut topology, &scope);
    }
    Ok(topology)
}

fn recable_as_legacy(ctx: &Context, topology: &mut Topology, scope: &Scope) {
    let Some(start) = topology.origin else { return };
    let truth = topology.peer(start);
    collect::recable_as_legacy(topology, scope);
    if let Some(peer) = truth.filter(|&peer| topology.peer(start) != Some(peer)) {
        let label = |node| ctx.args.names().label(&topology[node]);
        ctx.output.warn(format_args!(
            "{} is really cabled to port {} of {}; a scan that starts at an adapter shows that \
                 link wrongly, as rdma-core does, except with --json",
            label(start.node),
            peer.number,
            label(peer.node),
        ));
    }
}

/// The topology in a file that `ibnetdiscover --cache` wrote.
pub fn load_cache(path: &Path) -> Result<Topology, Failure> {
    let bytes = read_bytes(path, cache::SIZE_LIMIT)?;
    Ok(cache::read(&bytes).map_err(|error| FileError::new(path, error))?)
}
