//! Opening the demo or a saved fabric.

use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use super::{Context, Failure};
use crate::formats::{FileError, load_fabric, load_routes};
use crate::model::{Facts, NameMap, NodeId, Parts, Snapshot, Topology};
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
    ensure_one_subnet(ctx, path, &snapshot)?;
    if let Some(routes) = routes {
        load_routes(routes, &mut snapshot)?;
        warn_of_missing_tables(ctx, routes, &snapshot);
    }
    ensure_same_port(ctx, &snapshot)?;
    if !snapshot.facts.contains(Facts::DETAILS) {
        ctx.note(format_args!(
            "{} holds nodes, cables, LIDs and rates; other settings were not recorded, and may \
             show as 0",
            path.display()
        ));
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

/// No command would ever see what is cut off. That may be a spare adapter, or in a cache whatever
/// is behind a port that did not answer, but switches in a text file are another subnet.
fn ensure_one_subnet(ctx: &Context, path: &Path, snapshot: &Snapshot) -> Result<(), FileError> {
    let topology = &snapshot.topology;
    let apart: Vec<NodeId> = topology.cut_off().collect();
    let switch = apart.iter().find(|&&id| topology[id].is_switch());
    let Some(&example) = switch.or(apart.first()) else { return Ok(()) };
    let message = format!(
        "no cables lead from its starting port to {} of its {} nodes, such as {}",
        apart.len(),
        topology.node_count(),
        label(topology, example)
    );
    if switch.is_some() && !snapshot.facts.contains(Facts::DETAILS) {
        return Err(FileError::new(path, format_args!("{message}; does it hold several subnets?")));
    }
    ctx.warn(FileError::new(path, message));
    Ok(())
}

/// A file that is cut between two tables shows it in no other way.
fn warn_of_missing_tables(ctx: &Context, routes: &Path, snapshot: &Snapshot) {
    let switches = snapshot.topology.switches().map(|(id, _)| id);
    let lacking: Vec<NodeId> = switches.filter(|id| !snapshot.unicast.contains_key(id)).collect();
    if let Some(&example) = lacking.first().filter(|_| snapshot.parts.contains(Parts::UNICAST)) {
        ctx.warn(format_args!(
            "{}: it has no table for {} of the switches, such as {}",
            routes.display(),
            lacking.len(),
            label(&snapshot.topology, example)
        ));
    }
}

fn label(topology: &Topology, id: NodeId) -> String {
    format!("{} ({})", NameMap::default().label(&topology[id]), topology[id].guid())
}
