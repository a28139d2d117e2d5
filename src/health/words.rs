//! Counts and lists in sentences.

use std::fmt::Display;

/// `1 switch`, `2 switches`.
pub fn count(number: impl Display, noun: &str) -> String {
    let number = number.to_string();
    match noun.strip_suffix('y') {
        _ if number == "1" => format!("1 {noun}"),
        Some(stem) => format!("{number} {stem}ies"),
        None if noun.ends_with("ch") => format!("{number} {noun}es"),
        None => format!("{number} {noun}s"),
    }
}

/// The first items, and how many more there are. A last one is shown rather than counted.
fn some(most: usize, items: impl IntoIterator<Item = impl Display>) -> (Vec<String>, usize) {
    let mut items = items.into_iter();
    let mut shown: Vec<_> = items.by_ref().take(most + 1).map(|item| item.to_string()).collect();
    match items.count() {
        0 => (shown, 0),
        rest => (shown.drain(..most).collect(), rest + 1),
    }
}

/// The first few lines of evidence that could run to thousands.
pub fn sample(lines: impl IntoIterator<Item = impl Display>) -> Vec<String> {
    let (mut shown, rest) = some(8, lines);
    shown.extend((rest > 0).then(|| format!("and {rest} more")));
    shown
}

/// `a`, `a and b`, or `a, b, c and 7 more`.
pub fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    let (mut shown, rest) = some(3, items);
    let last = if rest > 0 { format!("{rest} more") } else { shown.pop().unwrap_or_default() };
    if shown.is_empty() { last } else { format!("{} and {last}", shown.join(", ")) }
}

/// `LID 4`, `LIDs 4 and 5`.
pub fn numbered(noun: &str, items: impl IntoIterator<Item = impl Display>) -> String {
    let items: Vec<_> = items.into_iter().collect();
    format!("{noun}{} {}", if items.len() == 1 { "" } else { "s" }, list(&items))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nouns_agree_with_their_numbers() {
        let counts = [count(1, "entry"), count(2, "entry"), count(0, "switch"), count(3, "LID")];
        assert_eq!(counts, ["1 entry", "2 entries", "0 switches", "3 LIDs"]);
        assert_eq!(numbered("port", [7]), "port 7");
        assert_eq!(numbered("port", 1..=4), "ports 1, 2, 3 and 4");
        assert_eq!(numbered("port", 1..=10), "ports 1, 2, 3 and 7 more");
    }
}
