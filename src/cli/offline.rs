//! Opening the demo or a saved fabric.

use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use super::{Context, Failure};
use crate::collect::{Scope, Walk};
use crate::formats::{load_fabric, load_routes};
use crate::model::{Facts, Snapshot};
use crate::transport::Transport;
use crate::transport::offline::{Offline, Subnet, demo};

pub(super) fn open_demo(ctx: &Context) -> Box<dyn Transport> {
    const DAY_SECONDS: u64 = 86_400;
    // Traffic has flowed since midnight, so that its counters rise from one command to the next.
    let now = UNIX_EPOCH.elapsed().unwrap_or_default();
    let since_midnight = Duration::new(now.as_secs() % DAY_SECONDS, now.subsec_nanos());
    open(ctx, demo(since_midnight))
}

pub(super) fn open_saved(
    ctx: &Context,
    path: &Path,
    routes: Option<&Path>,
) -> Result<Box<dyn Transport>, Failure> {
    let mut snapshot = load_fabric(path)?;
    if let Some(routes) = routes {
        load_routes(routes, &mut snapshot)?;
    }
    ensure_same_port(ctx, &snapshot)?;
    if !snapshot.facts.contains(Facts::DETAILS) {
        explain_import(ctx, path, &snapshot);
    }
    Ok(open(ctx, Subnet::saved(snapshot)?))
}

fn open(ctx: &Context, subnet: Subnet) -> Box<dyn Transport> {
    ctx.nameplate.replace(subnet.snapshot().nameplate.clone());
    Box::new(Offline::new(subnet))
}

/// Another port may be on another subnet, which a script would then take this one for.
fn ensure_same_port(ctx: &Context, snapshot: &Snapshot) -> Result<(), Failure> {
    let (Some(device), Some(origin)) = (&snapshot.device, snapshot.topology.origin) else {
        return Ok(());
    };
    let given = ctx.given();
    let is_other_device = given.text("Ca").is_some_and(|name| name != device);
    let is_other_port =
        given.text("Port").is_some() && ctx.common.port.is_some_and(|port| port != origin.number);
    if !is_other_device && !is_other_port {
        return Ok(());
    }
    let message = format!("the fabric was saved through {device} port {} alone", origin.number);
    Err(ctx.failed_to_open(Failure::new("no_device", message).advice("leave out -C and -P")))
}

fn explain_import(ctx: &Context, path: &Path, snapshot: &Snapshot) {
    let (path, topology) = (path.display(), &snapshot.topology);
    ctx.note(format_args!(
        "{path} holds nodes, cables, LIDs and rates; other settings were not recorded, and \
         may show as 0"
    ));
    let reached = Walk::over(topology, &Scope::default()).arrivals().count();
    if let apart @ 1.. = topology.node_count() - reached {
        ctx.warn(format_args!("{path}: {apart} of its nodes cannot be reached from its start"));
    }
}
