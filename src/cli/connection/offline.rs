//! Opening the demo or a saved fabric.

use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use super::Connection;
use crate::cli::arguments::CommonOptions;
use crate::cli::{Common, Failure, Output};
use crate::error::ErrorKind;
use crate::formats::{FileError, load_fabric, load_routes};
use crate::model::{Facts, NameMap, NamedNode, NodeId, Snapshot};
use crate::simulator::{Offline, Subnet, demo};
use crate::transport::Transport;

pub(super) fn open_demo(connection: &Connection) -> Box<dyn Transport> {
    const DAY_SECONDS: u64 = 86_400;
    // Traffic has flowed since midnight, so that its counters rise from one command to the next.
    let now = UNIX_EPOCH.elapsed().unwrap_or_default();
    let since_midnight = Duration::new(now.as_secs() % DAY_SECONDS, now.subsec_nanos());
    open(connection, demo(since_midnight))
}

pub(super) fn open_saved(
    connection: &Connection,
    path: &Path,
    routes: Option<&Path>,
) -> Result<Box<dyn Transport>, Failure> {
    let warn = |fault| connection.output.warn(fault);
    let mut snapshot = load_fabric(path, &warn)?;
    ensure_one_subnet(&connection.output, path, &snapshot)?;
    if let Some(routes) = routes {
        load_routes(routes, &mut snapshot, &warn)?;
    }
    ensure_same_port(connection, &snapshot)?;
    if !snapshot.facts.contains(Facts::DETAILS) {
        connection.output.note(format_args!(
            "{} holds nodes, cables, LIDs and rates; other settings were not recorded, and may \
             show as 0",
            path.display()
        ));
    } else if !snapshot.facts.contains(Facts::DOWN_STATES) {
        connection.output.note(format_args!(
            "{} says nothing of ports that are down; they show as polling, even if disabled",
            path.display()
        ));
    }
    Ok(open(connection, Subnet::saved(snapshot)?))
}

fn open(connection: &Connection, subnet: Subnet) -> Box<dyn Transport> {
    connection.nameplate.replace(subnet.snapshot().nameplate.clone());
    Box::new(Offline::new(subnet))
}

/// Another port may be on another subnet, which a script would then take this one for.
fn ensure_same_port(connection: &Connection, snapshot: &Snapshot) -> Result<(), Failure> {
    let (Some(device), Some(origin)) = (&snapshot.device, snapshot.topology.origin) else {
        return Ok(());
    };
    let CommonOptions { device: named, port, .. } = &connection.args.common;
    let is_other_device = connection.args.has(Common::DEVICE) && named.as_ref() != Some(device);
    let is_other_port =
        connection.args.has(Common::PORT) && port.is_some_and(|port| port != origin.number);
    if !is_other_device && !is_other_port {
        return Ok(());
    }
    let message = format!("the fabric was saved through {device} port {} alone", origin.number);
    let failure = Failure::new(ErrorKind::NoDevice, message).advice("leave out -C and -P");
    Err(connection.failed_to_open(failure))
}

/// No command would ever see what is cut off. That may be a spare adapter, or in a cache whatever
/// is behind a port that did not answer, but switches in a text file are another subnet.
fn ensure_one_subnet(output: &Output, path: &Path, snapshot: &Snapshot) -> Result<(), FileError> {
    let topology = &snapshot.topology;
    let apart: Vec<NodeId> = topology.cut_off().collect();
    let switch = apart.iter().find(|&&id| topology[id].is_switch());
    let Some(&example) = switch.or(apart.first()) else { return Ok(()) };
    let message = format!(
        "no cables lead from its starting port to {} of its {} nodes, such as {}",
        apart.len(),
        topology.node_count(),
        NamedNode::new(&topology[example], &NameMap::default())
    );
    if switch.is_some() && !snapshot.facts.contains(Facts::DETAILS) {
        return Err(FileError::new(path, format_args!("{message}; does it hold several subnets?")));
    }
    output.warn(FileError::new(path, message));
    Ok(())
}
