//! What the word under the cursor could become. The shells' scripts ask for each word, so they
//! know nothing of any command's grammar.

use std::ffi::OsString;
use std::path::Path;

use clap::Arg;

use super::{Tool, grammar};

pub struct Candidate {
    pub word: String,
    pub help: String,
}

impl Candidate {
    fn new(word: impl Into<String>, help: Option<impl ToString>) -> Self {
        let help = help.map(|help| help.to_string()).unwrap_or_default();
        Self { word: word.into(), help: help.lines().next().unwrap_or_default().to_owned() }
    }
}

/// `before` is the words before the one being typed, the program's name first. With no candidate,
/// the shell offers files.
pub fn complete(tools: &[&Tool], before: &[&str], typed: &str) -> Vec<Candidate> {
    let named = |name: &str| tools.iter().find(|tool| tool.names().any(|known| known == name));
    let Some((program, words)) = before.split_first() else { return Vec::new() };
    let name_at = grammar::name_position(&words.iter().map(OsString::from).collect::<Vec<_>>());
    let commands = || tools.iter().map(|tool| Candidate::new(tool.name, Some(tool.summary)));

    let mut found =
        match (Path::new(program).file_name().and_then(|name| named(name.to_str()?)), name_at) {
            (Some(tool), _) => in_command(tool, words, typed),
            (None, Some(at)) if words[at..] == ["help"] => commands().collect(),
            (None, Some(at)) => named(words[at])
                .map(|tool| in_command(tool, &words[at + 1..], typed))
                .unwrap_or_default(),
            (None, None) => option_or_value(&grammar::leading_options(), words, typed)
                .unwrap_or_else(|| {
                    commands().chain([Candidate::new("help", Some("Explain a command"))]).collect()
                }),
        };
    // Operations are in any letter case, and options are not.
    let fold =
        |word: &str| if word.starts_with('-') { word.to_owned() } else { word.to_lowercase() };
    found.retain(|candidate| fold(&candidate.word).starts_with(&fold(typed)));
    found
}

fn in_command(tool: &Tool, words: &[&str], typed: &str) -> Vec<Candidate> {
    let arguments: Vec<Arg> = tool.command().get_arguments().cloned().collect();
    option_or_value(&arguments, words, typed).unwrap_or_else(|| {
        let positionals: Vec<_> = arguments.iter().filter(|arg| arg.is_positional()).collect();
        let index = operand_count(&arguments, words);
        if holds_operation(&positionals, index) && !tool.operations.is_empty() {
            return tool
                .operations
                .iter()
                .map(|&word| Candidate::new(word, None::<&str>))
                .collect();
        }
        positionals.get(index).map(|arg| values(arg, "")).unwrap_or_default()
    })
}

/// `None` if the word is an operand.
fn option_or_value(options: &[Arg], words: &[&str], typed: &str) -> Option<Vec<Candidate>> {
    let awaiting = |word| grammar::awaiting_value(options.iter(), word);
    if let Some(option) = words.last().and_then(|last| awaiting(last)) {
        return Some(values(option, ""));
    }
    if typed.starts_with("--")
        && let Some((name, _)) = typed.split_once('=')
    {
        return Some(
            awaiting(name).map(|option| values(option, &format!("{name}="))).unwrap_or_default(),
        );
    }
    let names = options.iter().filter(|option| !option.is_hide_set()).flat_map(|option| {
        let short = option.get_short().map(|letter| format!("-{letter}"));
        let names = short.into_iter().chain(option.get_long().map(|long| format!("--{long}")));
        names.map(|name| Candidate::new(name, option.get_help()))
    });
    typed.starts_with('-').then(|| names.collect())
}

fn values(arg: &Arg, prefix: &str) -> Vec<Candidate> {
    let values = arg.get_possible_values().into_iter().filter(|value| !value.is_hide_set());
    values
        .map(|value| Candidate::new(format!("{prefix}{}", value.get_name()), value.get_help()))
        .collect()
}

fn operand_count(options: &[Arg], words: &[&str]) -> usize {
    let (mut count, mut words) = (0, words.iter());
    while let Some(word) = words.next() {
        if grammar::awaiting_value(options.iter(), word).is_some() {
            words.next();
        }
        count += usize::from(!word.starts_with('-'));
    }
    count
}

/// Operations go where an operand is called `operation`, from where it is called `operations`, and
/// otherwise first.
fn holds_operation(positionals: &[&Arg], index: usize) -> bool {
    let position = |id: &str| positionals.iter().position(|arg| arg.get_id() == id);
    match position("operations") {
        Some(first) => index >= first,
        None => index == position("operation").unwrap_or(0),
    }
}
