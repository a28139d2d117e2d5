//! Keeping resets from the wrong node, where a LID is stale or shared.

use futures_util::future::join_all;

use super::extent::Extent;
use crate::cli::{Context, Failure};
use crate::collect::{Owners, Ownership};
use crate::fabric::Fabric;
use crate::model::{NamedNode, NodeId, Topology};

/// Fails for a single node that cannot be confirmed. Of a whole fabric, it leaves out the nodes
/// whose LIDs lead elsewhere.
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
    let owners = Owners::new(&fabric.briefly(), topology);
    let verdicts = fabric.block_on(join_all(topology.agents().map(|agent| owners.of(agent))));
    let (mut is_left_out, mut lines) = (vec![false; topology.node_count()], Vec::new());
    for (agent, verdict) in topology.agents().zip(verdicts) {
        if let Ownership::Elsewhere(why) = verdict {
            is_left_out[agent.node.index()] = true;
            lines.push(format!(
                "{}: {why}",
                NamedNode::new(&topology[agent.node], ctx.args.names())
            ));
        }
    }
    nodes.retain(|node| !is_left_out[node.index()]);
    ctx.output.warn_of_each("some nodes were neither read nor reset", lines);
    Ok(())
}
