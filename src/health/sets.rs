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
