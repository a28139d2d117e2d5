//! A command's options: its own, the legacy common ones, and those new to every command.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Arg, ArgAction, Command, value_parser};

use super::Tool;

/// The help heading of options that the legacy tools lack. These are never abbreviated, so that
/// every legacy abbreviation keeps its meaning.
pub const NEW_OPTIONS: &str = "ibdiag options";
const COMMON_OPTIONS: &str = "Common options";

bitflags::bitflags! {
    /// The options that commands have in common.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Common: u32 {
        const CONFIG = 1 << 0;
        const DEVICE = 1 << 1;
        const PORT = 1 << 2;
        const DIRECTED = 1 << 3;
        const LID = 1 << 4;
        const GUID = 1 << 5;
        const TIMEOUT = 1 << 6;
        const SM_PORT = 1 << 7;
        const SHOW_KEYS = 1 << 8;
        const M_KEY = 1 << 9;
        const PKEY_INDEX = 1 << 10;
        const ERRORS = 1 << 11;
        const VERBOSE = 1 << 12;
        const DEBUG = 1 << 13;
        const HELP = 1 << 14;
        const VERSION = 1 << 15;
        const JSON = 1 << 16;
        const DEMO = 1 << 17;
        const FABRIC = 1 << 18;
        const FABRIC_ROUTES = 1 << 19;
        const WINDOW = 1 << 20;
        const DRY_RUN = 1 << 21;
        const PCAP = 1 << 22;
        const NAME_MAP = 1 << 23;
        const OUTSTANDING = 1 << 24;
        /// No option, but operands beyond the last, which most legacy commands ignore.
        const SURPLUS = 1 << 25;
        const KEYS = 1 << 26;
    }
}

impl Common {
    /// Those that say how to read an address.
    pub const ADDRESSING: Self = Self::DIRECTED.union(Self::LID).union(Self::GUID);
    /// The legacy ones, but for help and the version.
    pub const FABRIC_OPTIONS: Self = Self::from_bits_retain(Self::HELP.bits() - 1);
    /// Those that rdma-core leaves out of the commands that send no packets.
    pub const SENDING: Self = Self::FABRIC_OPTIONS
        .difference(Self::CONFIG.union(Self::PKEY_INDEX).union(Self::VERBOSE).union(Self::DEBUG));

    fn row(self) -> &'static Row {
        let mut rows = LEGACY.iter().chain(&NEW).chain(&EXTRA);
        rows.find(|row| row.0 == self).expect("each option has a row")
    }

    /// Its long name, which is also its id.
    pub(super) fn id(self) -> &'static str {
        self.row().1
    }
}

/// What follows an option.
#[derive(Clone, Copy)]
enum Takes {
    Nothing,
    /// Nothing, but repeating the option means more.
    Repeats,
    File,
    Folder,
    Value(&'static str),
}

/// An option, its long name, its letter, what follows it, and its help.
struct Row(Common, &'static str, Option<char>, Takes, &'static str);

#[rustfmt::skip]
static LEGACY: [Row; 16] = [
    Row(Common::CONFIG, "config", Some('z'), Takes::File, "Read settings from this file, as well as from ibdiag.conf"),
    Row(Common::DEVICE, "Ca", Some('C'), Takes::Value("DEVICE"), "Talk through this local device"),
    Row(Common::PORT, "Port", Some('P'), Takes::Value("PORT"), "Talk through this port of the local device"),
    Row(Common::DIRECTED, "Direct", Some('D'), Takes::Nothing, "Addresses are directed routes, such as 0,1,9"),
    Row(Common::LID, "Lid", Some('L'), Takes::Nothing, "Addresses are LIDs or names (the default)"),
    Row(Common::GUID, "Guid", Some('G'), Takes::Nothing, "Addresses are port GUIDs, looked up at the SA"),
    Row(Common::TIMEOUT, "timeout", Some('t'), Takes::Value("MS"), "Wait this long for each reply [default: 1000]"),
    Row(Common::SM_PORT, "sm_port", Some('s'), Takes::Value("LID"), "Ask the SA at this LID"),
    Row(Common::SHOW_KEYS, "show_keys", Some('K'), Takes::Nothing, "Show keys instead of hiding them"),
    Row(Common::M_KEY, "m_key", Some('y'), Takes::Value("KEY"), "Send this M_Key; anything but a number asks for it"),
    Row(Common::PKEY_INDEX, "pkey-idx", Some('Y'), Takes::Value("INDEX"), "Send GMPs with the P_Key at this index"),
    Row(Common::ERRORS, "errors", Some('e'), Takes::Nothing, "Log each failed request"),
    Row(Common::VERBOSE, "verbose", Some('v'), Takes::Repeats, "Say more; may be repeated"),
    Row(Common::DEBUG, "debug", Some('d'), Takes::Repeats, "Log each packet"),
    Row(Common::HELP, "help", Some('h'), Takes::Nothing, "Show this help"),
    Row(Common::VERSION, "version", Some('V'), Takes::Nothing, "Show the version"),
];

/// Every command has these.
#[rustfmt::skip]
static NEW: [Row; 8] = [
    Row(Common::JSON, "json", None, Takes::Nothing, "Print the result as JSON"),
    Row(Common::DEMO, "demo", None, Takes::Nothing, "Use the built-in, simulated fabric"),
    Row(Common::FABRIC, "fabric", None, Takes::File, "Use a saved fabric or ibdiagnet's folder, read-only [environment: IBDIAG_FABRIC]"),
    Row(Common::FABRIC_ROUTES, "fabric-routes", None, Takes::File, "Add these forwarding tables to the saved fabric"),
    Row(Common::KEYS, "keys", None, Takes::Folder, "Send each node its own key, from the subnet manager's files in this folder"),
    Row(Common::WINDOW, "window", None, Takes::Value("N"), "Keep at most this many SMPs in flight [default: 16]"),
    Row(Common::DRY_RUN, "dry-run", None, Takes::Nothing, "Show each change that would be made, and send none"),
    Row(Common::PCAP, "pcap", None, Takes::File, "Record the packets for Wireshark"),
];

/// A command has those that it lists as its `extras`.
#[rustfmt::skip]
static EXTRA: [Row; 3] = [
    Row(Common::NAME_MAP, "node-name-map", None, Takes::File, "Name nodes as this file does"),
    Row(Common::OUTSTANDING, "outstanding_smps", Some('o'), Takes::Value("N"), "The same as --window"),
    Row(Common::SURPLUS, "surplus", None, Takes::Value("SURPLUS"), ""),
];

impl Row {
    fn arg(&self) -> Arg {
        let Self(option, long, letter, takes, help) = *self;
        let arg = Arg::new(long).long(long).short(letter).help(help);
        let arg = match takes {
            Takes::Nothing => arg.action(ArgAction::SetTrue),
            Takes::Repeats => arg.action(ArgAction::Count),
            Takes::File => arg.value_name("FILE").value_parser(value_parser!(PathBuf)),
            Takes::Folder => arg.value_name("DIR").value_parser(value_parser!(PathBuf)),
            Takes::Value(name) => arg.value_name(name),
        };
        match option {
            Common::CONFIG => arg.action(ArgAction::Append),
            Common::HELP => arg.action(ArgAction::Help),
            Common::VERSION => arg.action(ArgAction::Version),
            Common::SURPLUS => arg.long(None).action(ArgAction::Append).num_args(1..).hide(true),
            Common::DEMO => arg.conflicts_with(Common::FABRIC.id()),
            _ => arg,
        }
    }
}

fn new_options() -> impl Iterator<Item = Arg> {
    NEW.iter().map(|row| row.arg().help_heading(NEW_OPTIONS))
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
            .args(self.extras.iter().map(|extra| extra.row().arg()));
        let mut address_kinds = Vec::new();
        let without: Common = self.without.iter().copied().collect();
        for row @ &Row(option, long, letter, ..) in &LEGACY {
            let wanted = !without.contains(option);
            let holder = command.get_arguments().find(|arg| arg.get_short() == letter);
            let arg = row.arg().short(None).help_heading(COMMON_OPTIONS);
            command = match holder.map(|holder| holder.get_id().clone()) {
                None if wanted => {
                    if Common::ADDRESSING.contains(option) {
                        address_kinds.push(long);
                    }
                    command.arg(arg.short(letter))
                }
                _ if option == Common::SHOW_KEYS => command.arg(arg.help_heading(NEW_OPTIONS)),
                Some(_) if !self.is_legacy() && wanted => command.arg(arg),
                Some(holder) if wanted && !has_long(&command, long) => command
                    .mut_args(|arg| if *arg.get_id() == holder { arg.alias(long) } else { arg }),
                _ => command,
            };
        }
        if !has_long(&command, Common::NAME_MAP.id()) {
            // The map's names are addresses, also to a command that prints no names.
            command = command.arg(Common::NAME_MAP.row().arg().help_heading(NEW_OPTIONS));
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
    let common = LEGACY.iter().map(Row::arg);
    new_options().chain(common).chain([Common::NAME_MAP.row().arg()]).collect()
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
