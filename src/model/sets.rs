//! Putting things into groups, and what is usual in one.

use std::collections::{BTreeMap, BTreeSet};

/// The items that share each key, in their own order.
pub fn group<K: Ord, V>(items: impl IntoIterator<Item = (K, V)>) -> BTreeMap<K, Vec<V>> {
    let mut groups = BTreeMap::<K, Vec<V>>::new();
    for (key, item) in items {
        groups.entry(key).or_default().push(item);
    }
    groups
}

/// How often each value occurs.
pub fn tally<T: Ord>(values: impl IntoIterator<Item = T>) -> BTreeMap<T, usize> {
    let mut counts = BTreeMap::new();
    for value in values {
        *counts.entry(value).or_default() += 1;
    }
    counts
}

/// The commonest value and how often it occurs. Of two that are as common, the greater.
pub fn commonest<T: Ord>(values: impl IntoIterator<Item = T>) -> Option<(T, usize)> {
    tally(values).into_iter().max_by_key(|(_, count)| *count)
}

/// The commonest value, if it is at least `parts` in `of` of them all.
pub fn majority<T: Ord>(parts: usize, of: usize, values: impl IntoIterator<Item = T>) -> Option<T> {
    let values: Vec<T> = values.into_iter().collect();
    let all = values.len();
    let (value, count) = commonest(values)?;
    (count * of >= all * parts).then_some(value)
}

/// The values that more than half of the sets have; or of just two sets, that the larger has.
pub fn in_most<T: Ord, S: IntoIterator<Item = T>>(
    sets: impl IntoIterator<Item = S>,
) -> BTreeSet<T> {
    let sets: Vec<BTreeSet<T>> = sets.into_iter().map(BTreeSet::from_iter).collect();
    let all = sets.len();
    if all == 2 {
        return sets.into_iter().max_by_key(BTreeSet::len).unwrap_or_default();
    }
    let counts = tally(sets.into_iter().flatten()).into_iter();
    counts.filter(|(_, count)| 2 * count > all).map(|(value, _)| value).collect()
}

/// The value that `percent` of the others do not exceed. Of two in the middle, 50 gives the lesser.
pub fn percentile<T: Ord + Copy>(percent: usize, values: impl IntoIterator<Item = T>) -> Option<T> {
    let mut values: Vec<T> = values.into_iter().collect();
    let rank = values.len().checked_sub(1)? * percent / 100;
    Some(*values.select_nth_unstable(rank).1)
}
