//! Writing a host list that any version of Slurm reads.

use std::collections::BTreeMap;

/// A number of more digits may not fit 64 bits.
pub const MOST_DIGITS: usize = 18;

pub fn hostlist<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    // A name with no index is a group of its own, and an empty one.
    let mut groups: BTreeMap<(&str, bool), Vec<&str>> = BTreeMap::new();
    for name in names {
        let prefix = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let digits = &name[prefix.len()..];
        if (1..=MOST_DIGITS).contains(&digits.len()) {
            groups.entry((prefix, true)).or_default().push(digits);
        } else {
            groups.insert((name, false), Vec::new());
        }
    }
    let mut parts = Vec::new();
    for ((prefix, _), mut indexes) in groups {
        indexes.sort_by_key(|digits| (digits.len(), *digits));
        parts.push(match indexes[..] {
            [] | [_] => format!("{prefix}{}", indexes.concat()),
            _ => format!("{prefix}[{}]", ranges(&indexes)),
        });
    }
    parts.join(",")
}

pub fn ranges(indexes: &[&str]) -> String {
    let follows = |a: &&str, b: &&str| {
        a.parse::<u64>().is_ok_and(|value| format!("{:01$}", value + 1, a.len()) == *b)
    };
    let range = |run: &[&str]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run.concat(),
    };
    indexes.chunk_by(follows).map(range).collect::<Vec<_>>().join(",")
}

#[cfg(test)]
mod tests {
    use super::hostlist;

    #[test]
    fn padding_is_part_of_a_name() {
        assert_eq!(
            hostlist(["n10", "n9", "n8", "n", "login", "c003", "c001", "c002", "c005", "g1"]),
            "c[001-003,005],g1,login,n,n[8-10]"
        );
        assert_eq!(hostlist(["n1", "n02", "n09", "n10"]), "n[1,02,09-10]");
        assert_eq!(hostlist(["s10300030000", "s10300030001"]), "s[10300030000-10300030001]");
    }
}
