//! The facts in output other than JSON, and what it is to lose a fact.

use std::collections::BTreeSet;

/// One a line, as in a record.
pub type Facts = BTreeSet<String>;

const COLUMNS: &str = "columns: ";
/// The labels whose values are words that a query would name.
const CODED_LABELS: [&str; 3] = ["collector", "counter", "uplink_type"];

/// The recorded facts that no longer hold, each with what was found in its place.
pub fn losses(recorded: &Facts, found: &Facts) -> Vec<String> {
    let mut losses = Vec::new();
    for fact in recorded.difference(found) {
        if found.iter().any(|now| adds_columns(fact, now)) {
            continue;
        }
        match found.difference(recorded).find(|now| subject(now) == subject(fact)) {
            Some(now) => losses.push(format!("was `{fact}`, is `{now}`")),
            None => losses.push(format!("lost `{fact}`")),
        }
    }
    losses
}

fn adds_columns(old: &str, new: &str) -> bool {
    old.starts_with(COLUMNS) && new.strip_prefix(old).is_some_and(|end| end.starts_with([' ', ',']))
}

fn subject(fact: &str) -> &str {
    fact.split([':', '=']).next().unwrap_or(fact)
}

/// From a command's help: each option, whether it takes a value, and which letter stands for it.
pub fn options(help: &str) -> Result<Facts, String> {
    let mut facts = Facts::new();
    for line in help.lines() {
        if !line.starts_with("  -") && !line.starts_with("      --") {
            continue;
        }
        let heading = line.trim_start().split("  ").next().unwrap_or_default();
        let kind = if heading.contains('<') { "value" } else { "flag" };
        let words = heading.split([' ', ',']).map(|word| word.trim_end_matches('.'));
        match words.filter(|word| word.starts_with('-')).collect::<Vec<_>>()[..] {
            [letter, long] => {
                facts.extend([format!("{letter}: {long}"), format!("{long}: {kind}")])
            }
            [name] => facts.extend([format!("{name}: {kind}")]),
            _ => return Err(format!("cannot understand the option `{heading}`")),
        }
    }
    Ok(facts)
}

/// The first word of each line, as of the candidates for completion.
pub fn words(output: &str) -> Result<Facts, String> {
    let words = output.lines().filter_map(|line| line.split_whitespace().next());
    Ok(words.map(String::from).collect())
}

/// The heading of a table, which starts with a word in capitals, or of comma-separated values.
pub fn columns(output: &str) -> Result<Facts, String> {
    for line in output.lines() {
        let words: Vec<_> = line.split_whitespace().collect();
        let Some(first) = words.first() else { continue };
        if first.contains(',') || first.chars().all(|letter| letter.is_ascii_uppercase()) {
            return Ok(Facts::from([format!("{COLUMNS}{}", words.join(" "))]));
        }
    }
    Err("there is no heading".into())
}

/// From Prometheus's text format: the type and the labels of each metric.
pub fn metrics(page: &str) -> Result<Facts, String> {
    let mut facts = Facts::new();
    for line in page.lines() {
        if let Some(declaration) = line.strip_prefix("# TYPE ") {
            facts.insert(declaration.replace(' ', ": "));
        }
        if line.starts_with('#') {
            continue;
        }
        let Some((name, labels)) = line.split_once('{') else { continue };
        for label in labels.split("\",") {
            let (label, value) = label.split_once("=\"").ok_or(format!("bad labels: {line}"))?;
            facts.insert(format!("{name}{{{label}}}"));
            if CODED_LABELS.contains(&label) {
                let value = value.split('"').next().unwrap_or_default();
                facts.insert(format!("{name}{{{label}}} = {value}"));
            }
        }
    }
    Ok(facts)
}
