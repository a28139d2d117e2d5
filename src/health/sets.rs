//! Putting things into groups.

use std::collections::BTreeMap;

/// The items that share each key, in their own order.
pub fn group<K: Ord, V>(items: impl IntoIterator<Item = (K, V)>) -> BTreeMap<K, Vec<V>> {
    let mut groups = BTreeMap::<K, Vec<V>>::new();
    for (key, item) in items {
        groups.entry(key).or_default().push(item);
    }
    groups
}

/// The commonest value and how often it occurs. Of two that are as common, the greater.
pub fn commonest<T: Ord>(values: impl IntoIterator<Item = T>) -> Option<(T, usize)> {
    let groups = group(values.into_iter().map(|value| (value, ())));
    groups.into_iter().map(|(value, all)| (value, all.len())).max_by_key(|(_, count)| *count)
}

/// Numbers that start apart and are joined into ever larger sets.
pub struct DisjointSets {
    parents: Vec<usize>,
}

impl DisjointSets {
    pub fn new(count: usize) -> Self {
        Self { parents: (0..count).collect() }
    }

    /// The least member of the set, which stands for it.
    pub fn find(&mut self, mut member: usize) -> usize {
        while self.parents[member] != member {
            self.parents[member] = self.parents[self.parents[member]];
            member = self.parents[member];
        }
        member
    }

    /// False if they were in one set already.
    pub fn join(&mut self, a: usize, b: usize) -> bool {
        let (a, b) = (self.find(a), self.find(b));
        self.parents[a.max(b)] = a.min(b);
        a != b
    }
}
