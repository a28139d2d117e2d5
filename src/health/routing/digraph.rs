//! Cycles in a directed graph, in time and memory that are linear in its size.

use std::collections::VecDeque;

pub struct Cycles {
    /// By vertex: whether it lies on a cycle, or on a way from one cycle to another.
    pub involved: Vec<bool>,
    /// A short one: each vertex has an edge to the next, and the last to the first.
    pub example: Vec<usize>,
}

impl Cycles {
    /// `None` if there is no cycle.
    pub fn find(vertices: usize, edges: &[(usize, usize)]) -> Option<Self> {
        let forward = Digraph::new(vertices, edges.iter().copied());
        let after_cycle = forward.after_a_cycle();
        if !after_cycle.contains(&true) {
            return None;
        }
        let backward = Digraph::new(vertices, edges.iter().map(|&(from, to)| (to, from)));
        let both = after_cycle.into_iter().zip(backward.after_a_cycle());
        let involved: Vec<_> = both.map(|(after, before)| after && before).collect();

        // Each involved vertex leads to another, so a walk among them must come round.
        let mut seen = vec![false; vertices];
        let mut vertex = involved.iter().position(|&is| is)?;
        while !std::mem::replace(&mut seen[vertex], true) {
            vertex = *forward.successors(vertex).iter().find(|&&next| involved[next])?;
        }
        Some(Self { example: forward.shortest_cycle(vertex)?, involved })
    }
}

struct Digraph {
    /// By vertex, and one more: where its successors start in `targets`.
    starts: Vec<usize>,
    targets: Vec<usize>,
}

impl Digraph {
    fn new(vertices: usize, edges: impl Iterator<Item = (usize, usize)> + Clone) -> Self {
        let mut starts = vec![0; vertices + 1];
        edges.clone().for_each(|(from, _)| starts[from + 1] += 1);
        (0..vertices).for_each(|vertex| starts[vertex + 1] += starts[vertex]);
        let (mut free, mut targets) = (starts.clone(), vec![0; starts[vertices]]);
        for (from, to) in edges {
            targets[free[from]] = to;
            free[from] += 1;
        }
        Self { starts, targets }
    }

    fn vertices(&self) -> usize {
        self.starts.len() - 1
    }

    fn successors(&self, vertex: usize) -> &[usize] {
        &self.targets[self.starts[vertex]..self.starts[vertex + 1]]
    }

    /// What is left when vertices that nothing leads to are removed, again and again.
    fn after_a_cycle(&self) -> Vec<bool> {
        let mut incoming = vec![0_u32; self.vertices()];
        self.targets.iter().for_each(|&to| incoming[to] += 1);
        let mut removable: Vec<_> = (0..self.vertices()).filter(|&at| incoming[at] == 0).collect();
        while let Some(vertex) = removable.pop() {
            for &next in self.successors(vertex) {
                incoming[next] -= 1;
                if incoming[next] == 0 {
                    removable.push(next);
                }
            }
        }
        incoming.into_iter().map(|count| count > 0).collect()
    }

    fn shortest_cycle(&self, start: usize) -> Option<Vec<usize>> {
        let mut reached_from = vec![None; self.vertices()];
        let mut queue = VecDeque::from([start]);
        while let Some(vertex) = queue.pop_front() {
            for &next in self.successors(vertex) {
                if next == start {
                    let back = std::iter::successors(Some(vertex), |&at| reached_from[at]);
                    let mut cycle: Vec<_> = back.collect();
                    cycle.reverse();
                    return Some(cycle);
                }
                if reached_from[next].is_none() {
                    reached_from[next] = Some(vertex);
                    queue.push_back(next);
                }
            }
        }
        None
    }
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
            let (expected, cycles) = (on_a_cycle(&edges), Cycles::find(VERTICES, &edges));
            prop_assert_eq!(cycles.is_some(), !expected.is_empty());
            if let Some(Cycles { involved, example }) = cycles {
                prop_assert!(expected.iter().all(|&vertex| involved[vertex]));
                let mut steps = example.iter().zip(example.iter().cycle().skip(1));
                prop_assert!(steps.all(|(&from, &to)| edges.contains(&(from, to))));
            }
        }
    }

    #[test]
    fn a_long_cycle_needs_no_stack() {
        let edges: Vec<_> = (0..100_000).map(|vertex| (vertex, (vertex + 1) % 100_000)).collect();
        assert_eq!(Cycles::find(100_000, &edges).unwrap().example.len(), 100_000);
    }
}
