//! A command's options: its own, the legacy common ones, and those new to every command.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Arg, ArgAction, Command, value_parser};

use super::{Extra, Tool};

/// The help heading of options that the legacy tools lack. These are never abbreviated, so that
/// every legacy abbreviation keeps its meaning.
pub const NEW_OPTIONS: &str = "ibdiag options";
const COMMON_OPTIONS: &str = "Common options";

/// The long name, which is also the id, then the letter, the name of its value if any, and the help.
const COMMON: [(&str, char, Option<&str>, &str); 16] = [
    ("config", 'z', Some("FILE"), "Read settings from this file, as well as from ibdiag.conf"),
    ("Ca", 'C', Some("DEVICE"), "Talk through this local device"),
    ("Port", 'P', Some("PORT"), "Talk through this port of the local device"),
    ("Direct", 'D', None, "Addresses are directed routes, such as 0,1,9"),
    ("Lid", 'L', None, "Addresses are LIDs or names (the default)"),
    ("Guid", 'G', None, "Addresses are port GUIDs, looked up at the SA"),
    ("timeout", 't', Some("MS"), "Wait this long for each reply [default: 1000]"),
    ("sm_port", 's', Some("LID"), "Ask the SA at this LID"),
    ("show_keys", 'K', None, "Show keys instead of hiding them"),
    ("m_key", 'y', Some("KEY"), "Send this M_Key; anything but a number asks for it"),
    ("pkey-idx", 'Y', Some("INDEX"), "Send GMPs with the P_Key at this index [default: 0]"),
    ("errors", 'e', None, "Log each failed request"),
    ("verbose", 'v', None, "Say more; may be repeated"),
    ("debug", 'd', None, "Log each packet"),
    ("help", 'h', None, "Show this help"),
    ("version", 'V', None, "Show the version"),
];
const ADDRESS_KINDS: [&str; 3] = ["Direct", "Lid", "Guid"];

fn option(long: &'static str, value: Option<&'static str>, help: &'static str) -> Arg {
    let arg = Arg::new(long).long(long).help(help);
    let arg = if long == "config" { arg.action(ArgAction::Append) } else { arg };
    match value {
        Some("FILE") => arg.value_name("FILE").value_parser(value_parser!(PathBuf)),
        Some(name) => arg.value_name(name),
        None if long == "help" => arg.action(ArgAction::Help),
        None if long == "version" => arg.action(ArgAction::Version),
        None if matches!(long, "verbose" | "debug") => arg.action(ArgAction::Count),
        None => arg.action(ArgAction::SetTrue),
    }
}

fn new_options() -> impl Iterator<Item = Arg> {
    let options = [
        option("json", None, "Print the result as JSON"),
        option("demo", None, "Use the built-in, simulated fabric").conflicts_with("fabric"),
        option(
            "fabric",
            Some("FILE"),
            "Use a saved fabric, read-only [environment: IBDIAG_FABRIC]",
        ),
        option("fabric-routes", Some("FILE"), "Add these forwarding tables to the saved fabric"),
        option("window", Some("N"), "Keep at most this many SMPs in flight [default: 16]"),
        option("dry-run", None, "Show each change that would be made, and send none"),
        option("pcap", Some("FILE"), "Record the packets for Wireshark"),
    ];
    options.into_iter().map(|arg| arg.help_heading(NEW_OPTIONS))
}

impl Extra {
    fn option(self) -> Arg {
        match self {
            Self::NameMap => option("node-name-map", Some("FILE"), "Name nodes as this file does"),
            Self::Outstanding => {
                option("outstanding_smps", Some("N"), "The same as --window").short('o')
            }
        }
    }
}

impl Tool {
    /// The command's whole grammar. Only the chosen command's is built, which saves start-up time.
    pub fn command(&self) -> Command {
        let mut command = (self.options)(Command::new(self.name))
            .about(self.summary)
            .long_about(None)
            .version(super::help::VERSION)
            .disable_help_flag(true)
            .disable_version_flag(true)
            .args_override_self(true)
            .args(self.extras.iter().map(|extra| extra.option()));
        let mut address_kinds = Vec::new();
        for (long, letter, value, help) in COMMON {
            let wanted = !self.without.contains(letter);
            let holder = command.get_arguments().find(|arg| arg.get_short() == Some(letter));
            let arg = option(long, value, help).help_heading(COMMON_OPTIONS);
            command = match holder.map(|holder| holder.get_id().clone()) {
                None if wanted => {
                    address_kinds.extend(ADDRESS_KINDS.into_iter().filter(|&kind| kind == long));
                    command.arg(arg.short(letter))
                }
                _ if long == "show_keys" => command.arg(arg.help_heading(NEW_OPTIONS)),
                Some(_) if !self.is_legacy() && wanted => command.arg(arg),
                Some(holder) if wanted && !has_long(&command, long) => command
                    .mut_args(|arg| if *arg.get_id() == holder { arg.alias(long) } else { arg }),
                _ => command,
            };
        }
        if !has_long(&command, "node-name-map") {
            // The map's names are addresses, also to a command that prints no names.
            command = command.arg(Extra::NameMap.option().help_heading(NEW_OPTIONS));
        }
        command.args(new_options()).mut_args(|arg| match arg {
            _ if address_kinds.contains(&arg.get_id().as_str()) => {
                let others: Vec<_> =
                    address_kinds.iter().filter(|&kind| arg.get_id() != kind).collect();
                arg.overrides_with_all(others)
            }
            _ if !arg.is_positional() && has_value(&arg) => arg.allow_hyphen_values(true),
            _ => arg,
        })
    }
}

/// An option may stand for a fixed value, and then takes none.
fn has_value(arg: &Arg) -> bool {
    arg.get_action().takes_values() && arg.get_num_args().is_none_or(|count| count.takes_values())
}

fn longs(arg: &Arg) -> impl Iterator<Item = &str> {
    arg.get_long().into_iter().chain(arg.get_all_aliases().unwrap_or_default())
}

fn has_long(command: &Command, long: &str) -> bool {
    command.get_arguments().flat_map(longs).any(|name| name == long)
}

/// Whether the word after this option is its value.
fn awaits_value<'a>(options: impl Iterator<Item = &'a Arg> + Clone, word: &str) -> bool {
    awaiting_value(options, word).is_some()
}

/// The option that this word ends with, if the next word is its value.
pub(super) fn awaiting_value<'a>(
    mut options: impl Iterator<Item = &'a Arg> + Clone,
    word: &str,
) -> Option<&'a Arg> {
    let takes_value = |arg: &Arg| has_value(arg) && !arg.is_require_equals_set();
    if let Some(long) = word.strip_prefix("--") {
        return options.find(|arg| longs(arg).any(|name| name == long) && takes_value(arg));
    }
    let letters = word.strip_prefix('-').unwrap_or_default();
    let with_value =
        |letter| options.clone().find(|arg| arg.get_short() == Some(letter) && takes_value(arg));
    let (at, option) =
        letters.char_indices().find_map(|(at, letter)| Some((at, with_value(letter)?)))?;
    (at + 1 == letters.len()).then_some(option)
}

/// The options that may stand before the command's name.
pub(super) fn leading_options() -> Vec<Arg> {
    let common = COMMON.map(|(long, letter, value, help)| option(long, value, help).short(letter));
    new_options().chain(common).chain([Extra::NameMap.option()]).collect()
}

/// Where the command's name stands among the words after `ibdiag`, past any options before it.
pub(super) fn name_position(words: &[OsString]) -> Option<usize> {
    let options = leading_options();
    let mut at = 0;
    while let Some(word) = words.get(at)?.to_str().filter(|word| word.starts_with('-')) {
        at += 1 + usize::from(awaits_value(options.iter(), word));
    }
    Some(at)
}

/// Spells out abbreviated legacy options, as `getopt_long` would understand them.
pub(super) fn expand_abbreviations(
    command: &Command,
    words: &mut [OsString],
) -> Result<(), String> {
    let options: Vec<&Arg> = command.get_arguments().collect();
    let mut words = words.iter_mut().take_while(|word| *word != "--");
    while let Some(word) = words.next() {
        if let Some(whole) =
            word.to_str().map(|text| spelled_out(command, text)).transpose()?.flatten()
        {
            *word = whole.into();
        }
        if word.to_str().is_some_and(|word| awaits_value(options.iter().copied(), word)) {
            words.next();
        }
    }
    Ok(())
}

fn spelled_out(command: &Command, word: &str) -> Result<Option<String>, String> {
    let Some(long) = word.strip_prefix("--") else { return Ok(None) };
    let (start, value) = long.split_at(long.find('=').unwrap_or(long.len()));
    if has_long(command, start) {
        return Ok(None);
    }
    let legacy = command.get_arguments().filter(|arg| arg.get_help_heading() != Some(NEW_OPTIONS));
    let candidates: Vec<_> =
        legacy.filter_map(|arg| longs(arg).find(|name| name.starts_with(start))).collect();
    match candidates[..] {
        [] => Ok(None),
        [name] => Ok(Some(format!("--{name}{value}"))),
        _ => Err(format!("--{start} is ambiguous: it could be --{}", candidates.join(" or --"))),
    }
}
