//! Where a chip sits in a director switch.

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::{mellanox, voltaire};
use crate::model::{NodeId, PortId, Topology};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Line,
    Spine,
    Router,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Board {
    /// That of the chassis.
    pub model: Option<String>,
    pub role: Role,
    /// 0 where the cabling does not tell.
    pub slot: u8,
    pub chip: u8,
}

/// The chips whose place is known: Voltaire's by their cabling, Mellanox's by their description.
#[derive(Debug, Default)]
pub struct Boards(FxHashMap<NodeId, Board>);

impl Boards {
    pub fn of(topology: &Topology) -> Self {
        let mut boards = FxHashMap::default();
        for (id, switch) in topology.switches().rev() {
            let described = mellanox::board(switch).map(|board| (id, board));
            for (node, board) in described.into_iter().chain(voltaire::boards(topology, id)) {
                boards.entry(node).or_insert(board);
            }
        }
        Self(boards)
    }

    pub fn get(&self, node: NodeId) -> Option<&Board> {
        self.0.get(&node)
    }

    /// The number that is printed beside a port's socket.
    pub fn external_port(&self, topology: &Topology, port: PortId) -> Option<u8> {
        let (board, info) = (self.get(port.node)?, &topology[port.node].info);
        match info.vendor_id() {
            mellanox::VENDOR => mellanox::external_port(board, port.number),
            voltaire::VENDOR => voltaire::external_port(info, board, port.number),
            _ => None,
        }
    }
}
