//! Keeping resets from the wrong node, where a LID is stale or shared.

use futures_util::future::join_all;
use rustc_hash::FxHashSet;

use super::extent::Extent;
use crate::cli::{Context, Failure};
use crate::collect::{Owners, Ownership};
use crate::fabric::Fabric;
use crate::model::{NamedNode, NodeId, PortId, Topology};

/// Fails for a single node that cannot be confirmed. Of a whole fabric, it leaves out the nodes
/// whose LIDs may lead to others.
pub fn confirm(
    ctx: &Context,
    fabric: &Fabric,
    extent: &Extent,
    topology: &Topology,
    nodes: &mut Vec<NodeId>,
) -> Result<(), Failure> {
    if !extent.is_whole_fabric() {
        for (id, port) in topology.end_ports().filter(|(id, _)| nodes.contains(&id.node)) {
            if let Some(lid) = topology.lid(id) {
                fabric.block_on(ctx.connection.confirm_lid(fabric, lid, port.guid))?;
            }
        }
        return Ok(());
    }
    let chosen: FxHashSet<NodeId> = nodes.iter().copied().collect();
    let agents: Vec<PortId> = topology.agents().filter(|it| chosen.contains(&it.node)).collect();
    let owners = Owners::new(&fabric.briefly(), topology);
    let verdicts = fabric.block_on(join_all(agents.iter().map(|&agent| owners.of(agent))));
    let (mut left_out, mut lines) = (FxHashSet::default(), Vec::new());
    for (agent, verdict) in agents.iter().zip(verdicts) {
        if let Ownership::Elsewhere(why) = verdict {
            left_out.insert(agent.node);
            let node = NamedNode::new(&topology[agent.node], ctx.args.names());
            lines.push(format!("{node}: {why}"));
        }
    }
    nodes.retain(|node| !left_out.contains(node));
    ctx.output.warn_of_each("some nodes were neither read nor reset", lines);
    Ok(())
}
