//! Cycles in a directed graph, in time and memory that are linear in its size.

use petgraph::Direction::{self, Incoming, Outgoing};
use petgraph::graph::{DiGraph, NodeIndex};

use crate::model::distances;

pub struct Cycles {
    /// By vertex: whether it lies on a cycle, or on a way from one cycle to another.
    pub involved: Vec<bool>,
    /// A short one: each vertex has an edge to the next, and the last to the first. A finding's id
    /// depends on it, so wherever there is a choice the lowest vertex is taken.
    pub example: Vec<usize>,
}

impl Cycles {
    /// `None` if there is no cycle.
    pub fn find(vertices: usize, edges: impl IntoIterator<Item = (usize, usize)>) -> Option<Self> {
        let mut graph = DiGraph::new();
        (0..vertices).for_each(|_| _ = graph.add_node(()));
        graph.extend_with_edges(edges.into_iter().map(|(from, to)| (from as u32, to as u32)));
        let mut involved = beyond_a_cycle(&graph, Outgoing);
        if !involved.contains(&true) {
            return None;
        }
        involved.iter_mut().zip(beyond_a_cycle(&graph, Incoming)).for_each(|(it, is)| *it &= is);

        // Each involved vertex leads to another, so a walk among them must come round.
        let mut seen = vec![false; vertices];
        let mut start = involved.iter().position(|&is| is)?;
        while !std::mem::replace(&mut seen[start], true) {
            start = adjacent(&graph, start, Outgoing).filter(|&next| involved[next]).min()?;
        }
        let way_back = distances(vertices, [start], |vertex| adjacent(&graph, vertex, Incoming));
        let example = std::iter::successors(Some(start), |&vertex| {
            let ways =
                adjacent(&graph, vertex, Outgoing).filter_map(|it| Some((way_back[it]?, it)));
            ways.min().map(|(_, nearest)| nearest).filter(|&nearest| nearest != start)
        });
        Some(Self { example: example.collect(), involved })
    }
}

fn adjacent(graph: &DiGraph<(), ()>, vertex: usize, way: Direction) -> impl Iterator<Item = usize> {
    graph.neighbors_directed(NodeIndex::new(vertex), way).map(NodeIndex::index)
}

/// What is left when vertices that nothing leads to are removed, again and again. petgraph's
/// searches for strong components recurse, or allocate for each of a million vertices.
fn beyond_a_cycle(graph: &DiGraph<(), ()>, way: Direction) -> Vec<bool> {
    let vertices = 0..graph.node_count();
    let mut incoming = vec![0_u32; vertices.len()];
    vertices.clone().flat_map(|at| adjacent(graph, at, way)).for_each(|to| incoming[to] += 1);
    let mut removable: Vec<_> = vertices.filter(|&at| incoming[at] == 0).collect();
    while let Some(vertex) = removable.pop() {
        for next in adjacent(graph, vertex, way) {
            incoming[next] -= 1;
            if incoming[next] == 0 {
                removable.push(next);
            }
        }
    }
    incoming.into_iter().map(|count| count > 0).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const VERTICES: usize = 8;

    fn on_a_cycle(edges: &[(usize, usize)]) -> Vec<usize> {
        let mut reaches = [[false; VERTICES]; VERTICES];
        edges.iter().for_each(|&(from, to)| reaches[from][to] = true);
        for via in 0..VERTICES {
            for from in 0..VERTICES {
                for to in 0..VERTICES {
                    reaches[from][to] |= reaches[from][via] && reaches[via][to];
                }
            }
        }
        (0..VERTICES).filter(|&vertex| reaches[vertex][vertex]).collect()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn cycles_agree_with_the_transitive_closure(
            edges in prop::collection::vec((0..VERTICES, 0..VERTICES), 0..12)
        ) {
            let (expected, cycles) = (on_a_cycle(&edges), Cycles::find(VERTICES, edges.clone()));
            prop_assert_eq!(cycles.is_some(), !expected.is_empty());
            if let Some(Cycles { involved, example }) = cycles {
                prop_assert!(expected.iter().all(|&vertex| involved[vertex]));
                let mut steps = example.iter().zip(example.iter().cycle().skip(1));
                prop_assert!(steps.all(|(&from, &to)| edges.contains(&(from, to))));
            }
        }
    }

    #[test]
    fn the_example_is_a_shortest_cycle_through_the_lowest_vertices() {
        let edges = [(0, 1), (1, 2), (1, 5), (1, 4), (2, 3), (3, 1), (4, 1), (5, 1)];
        assert_eq!(Cycles::find(6, edges).unwrap().example, [1, 4]);
    }

    #[test]
    fn a_long_cycle_needs_no_stack() {
        let edges: Vec<_> = (0..100_000).map(|vertex| (vertex, (vertex + 1) % 100_000)).collect();
        assert_eq!(Cycles::find(100_000, edges).unwrap().example.len(), 100_000);
    }
}
