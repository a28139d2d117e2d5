//! Host names with their runs of numbers folded, as the legacy script writes them.

use std::collections::BTreeMap;

/// Such as `lx01-03` and `lx05`, by prefix and then by number.
pub fn folded<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut by_prefix = BTreeMap::<&str, Vec<(Option<u128>, &str)>>::new();
    for name in names {
        let prefix = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let digits = &name[prefix.len()..];
        by_prefix.entry(prefix).or_default().push((digits.parse().ok(), digits));
    }
    let follows = |(a, _): &(Option<u128>, _), (b, _): &(Option<u128>, _)| {
        b.is_some() && a.and_then(|a| a.checked_add(1)) == *b
    };
    let mut ranges = Vec::new();
    for (prefix, mut numbers) in by_prefix {
        numbers.sort_by_key(|(number, _)| *number);
        ranges.extend(numbers.chunk_by(follows).map(|run| match run {
            [(_, first), .., (_, last)] => format!("{prefix}{first}-{last}"),
            _ => format!("{prefix}{}", run[0].1),
        }));
    }
    ranges
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_fold_and_all_else_stays() {
        let names = ["lx10", "lx09", "lx05", "dev", "dev", "lx11", "a mlx5_1", "a mlx5_0"];
        assert_eq!(folded(names.into_iter()), ["a mlx5_0-1", "dev", "dev", "lx05", "lx09-11"]);
    }
}
