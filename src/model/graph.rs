//! Following the cables: what is next to what, and how far apart things are.

use std::collections::VecDeque;

use super::{NodeId, PortId, Topology};

/// For each vertex of a graph whose vertices are numbered below `count`, the fewest edges that
/// lead to it from any of `starts`.
pub fn distances<I: IntoIterator<Item = usize>>(
    count: usize,
    starts: impl IntoIterator<Item = usize>,
    neighbours: impl Fn(usize) -> I,
) -> Vec<Option<u32>> {
    let mut distances = vec![None; count];
    let mut queue: VecDeque<_> = starts.into_iter().map(|start| (start, 0)).collect();
    queue.iter().for_each(|&(start, _)| distances[start] = Some(0));
    while let Some((vertex, distance)) = queue.pop_front() {
        for next in neighbours(vertex) {
            if distances[next].is_none() {
                distances[next] = Some(distance + 1);
                queue.push_back((next, distance + 1));
            }
        }
    }
    distances
}

impl Topology {
    /// A port and, if it has one, its peer.
    pub fn link_ends(&self, port: PortId) -> impl Iterator<Item = PortId> + use<> {
        [port].into_iter().chain(self.peer(port))
    }

    /// A node's cabled ports, each with its peer.
    pub fn links_of(&self, id: NodeId) -> impl Iterator<Item = (PortId, PortId)> {
        self[id].ports().filter_map(move |(number, port)| Some((id.port(number), port.peer?)))
    }

    /// The node at the other end of each of a node's cables, once for each cable.
    pub fn neighbours(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        self.links_of(id).map(|(_, peer)| peer.node)
    }

    /// Those of the [`neighbours`](Self::neighbours) that are switches.
    pub fn neighbour_switches(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        self.neighbours(id).filter(|&neighbour| self[neighbour].is_switch())
    }

    /// The switch port by which packets come to an end port, which for a switch is its own port 0.
    pub fn last_exit(&self, end_port: PortId) -> Option<PortId> {
        self.link_ends(end_port).find(|end| self[end.node].is_switch())
    }

    /// For each node, how many of its cables lead to hosts.
    pub fn host_counts(&self) -> Vec<usize> {
        let count = |id| self.neighbours(id).filter(|&peer| self[peer].is_host()).count();
        self.node_ids().map(count).collect()
    }

    /// For each node, the number of cables to the nearest of `starts`, through switches alone.
    pub fn switch_distances(&self, starts: impl IntoIterator<Item = NodeId>) -> Vec<Option<u32>> {
        let neighbours = |index| self.neighbour_switches(NodeId(index as u32)).map(NodeId::index);
        distances(self.node_count(), starts.into_iter().map(NodeId::index), neighbours)
    }

    /// The nodes that no cables lead to from the starting port.
    pub fn cut_off(&self) -> impl Iterator<Item = NodeId> {
        let ends = self.starting_port().into_iter().flat_map(|port| self.link_ends(port));
        let first: Vec<NodeId> = ends.map(|port| port.node).collect();
        let distances =
            self.switch_distances(first.iter().copied().filter(|&id| self[id].is_switch()));
        let is_reached = move |id: NodeId| {
            first.contains(&id) || self.neighbours(id).any(|next| distances[next.index()].is_some())
        };
        self.node_ids().filter(move |&id| !is_reached(id))
    }
}
