//! The ports that words on the command line pick out of a fabric.
//!
//! A word is one pattern, which `finder` looks for; or else a host list of them; or else a serial
//! number. Where part of the fabric is silent, the SA's roster is searched as well.

mod finder;
mod serial_numbers;

use std::cell::OnceCell;
use std::collections::BTreeSet;

pub use self::finder::NameMatch;
use self::finder::{Finder, Pattern};
use super::Connection;
use crate::cli::Failure;
use crate::collect;
use crate::error::ErrorKind;
use crate::fabric::Fabric;
use crate::model::{PortId, SilentPort, Snapshot, Topology, port_set};
use crate::text::{HostList, ListError, MOST_NAMES, name_set, sanitize};

pub struct Matcher<'a> {
    connection: &'a Connection,
    fabric: &'a Fabric,
    finder: Finder<'a>,
    extent: NameMatch,
    /// Read only for a word that nothing else matches.
    serial_numbers: OnceCell<Result<Snapshot, String>>,
    finds_serial_numbers: bool,
    /// The kind of error for a port that its node lacks.
    no_such_port: ErrorKind,
    roster: OnceCell<Option<Topology>>,
}

/// What some words stand for. Each port is there once, in the order of the words and then of names.
#[derive(Default)]
pub struct Matches {
    /// Each by its first plane.
    pub ports: Vec<PortId>,
    pub silent: Vec<SilentPort>,
    /// The members of host lists that match nothing.
    pub unknown: Vec<String>,
    /// Each word that matches nothing at all, and why.
    pub unmatched: Vec<(String, Failure)>,
}

/// What one word stands for.
#[derive(Default)]
struct Found {
    ports: Vec<PortId>,
    /// Ports of the roster.
    unseen: Vec<PortId>,
    unknown: Vec<String>,
}

impl Found {
    fn is_empty(&self) -> bool {
        self.ports.is_empty() && self.unseen.is_empty()
    }

    fn extend(&mut self, more: Self) {
        self.ports.extend(more.ports);
        self.unseen.extend(more.unseen);
        self.unknown.extend(more.unknown);
    }
}

impl Connection {
    /// `topology` is a discovery's, or a [roster](collect::roster). `extent` does not apply to the
    /// members of a host list, which are whole names.
    pub fn matcher<'a>(
        &'a self,
        fabric: &'a Fabric,
        topology: &'a Topology,
        extent: NameMatch,
    ) -> Matcher<'a> {
        Matcher {
            connection: self,
            fabric,
            finder: Finder::new(self, topology),
            extent,
            serial_numbers: OnceCell::new(),
            finds_serial_numbers: true,
            no_such_port: ErrorKind::UnknownName,
            roster: OnceCell::new(),
        }
    }
}

impl Matcher<'_> {
    /// Refuses what no fabric could match, before any is asked. A word that is a bad host list
    /// may yet be a description.
    pub fn vet(words: &[String]) -> Result<(), Failure> {
        let mut names = 0;
        for word in words {
            if word.trim().is_empty() {
                return Err(Failure::invalid("a pattern is empty"));
            }
            match HostList::parse(word) {
                Ok(list) => names += list.count(),
                Err(why @ ListError::TooMany) => return Err(bad_list(word, &why)),
                Err(_) => {}
            }
        }
        if names > MOST_NAMES {
            return Err(Failure::invalid(format_args!(
                "the host lists stand for more than {MOST_NAMES} names, which is the limit"
            )));
        }
        Ok(())
    }

    /// The same, of words that are given as host lists.
    pub fn vet_lists(lists: &[String]) -> Result<(), Failure> {
        for list in lists {
            HostList::parse(list).map_err(|why| bad_list(list, &why))?;
        }
        Self::vet(lists)
    }

    /// So that a mistyped name reads no module.
    pub fn without_serial_numbers(self) -> Self {
        Self { finds_serial_numbers: false, ..self }
    }

    /// For words that stand where an address may: a port that its node lacks is a bad argument.
    pub(super) fn for_addresses(self) -> Self {
        Self { no_such_port: ErrorKind::InvalidArgument, ..self.without_serial_numbers() }
    }

    /// It fails if a word matches nothing at all.
    pub fn all_of(&self, words: &[String]) -> Result<Matches, Failure> {
        let mut matches = self.any_of(words);
        if matches.unmatched.is_empty() { Ok(matches) } else { Err(matches.unmatched.remove(0).1) }
    }

    pub fn any_of(&self, words: &[String]) -> Matches {
        let names = self.connection.args.names();
        let topology = self.finder.topology;
        let roster = self.roster.get_or_init(|| {
            self.fabric.block_on(self.connection.roster_beside(self.fabric, topology))
        });
        let in_roster = roster.as_ref().map(|roster| Finder::new(self.connection, roster));
        let (mut all, mut unmatched) = (Found::default(), Vec::new());
        for word in words {
            match self.word(in_roster.as_ref(), word) {
                Ok(mut found) => {
                    self.put_in_order(&mut found.ports);
                    all.extend(found);
                }
                Err(why) => unmatched.push((word.clone(), why)),
            }
        }
        let Found { mut ports, unseen, unknown } = all;
        let mut seen = BTreeSet::new();
        ports.retain(|&port| seen.insert(port));
        let mut silent = Vec::new();
        if let Some(Finder { topology, planes, .. }) = in_roster.filter(|_| !unseen.is_empty()) {
            let unseen = BTreeSet::from_iter(unseen.iter().map(|&port| planes.planes_of(port)[0]));
            let unseen = Vec::from_iter(unseen);
            silent =
                self.fabric.block_on(collect::silent_ports(self.fabric, topology, names, &unseen));
            silent.sort_by(|a, b| {
                alphanumeric_sort::compare_str(a.own.place.node(), b.own.place.node())
            });
        }
        Matches { ports, silent, unknown, unmatched }
    }

    fn word(&self, in_roster: Option<&Finder>, word: &str) -> Result<Found, Failure> {
        let mut why = match self.pattern(in_roster, word, self.extent) {
            Ok(found) if !found.is_empty() => return Ok(found),
            Ok(_) => None,
            Err(why) => Some(why.message()),
        };
        let kind = if why.is_some() { self.no_such_port } else { ErrorKind::UnknownName };
        let members = HostList::parse(word).map(|list| list.names());
        let mut first = word.trim();
        match &members {
            Ok(members) if members[..] != [first] || first.contains(' ') => {
                let found = self.members(in_roster, members);
                if !found.is_empty() {
                    return Ok(found);
                }
                first = &members[0];
                why = self.pattern(in_roster, first, NameMatch::Whole).err().map(|it| it.message());
            }
            Ok(_) => {}
            Err(fault) => why = Some(format!("as a host list, {fault}")),
        }
        if why.is_none() && self.finds_serial_numbers && first == word.trim() {
            match self.with_serial_number(word) {
                Ok(ports) if !ports.is_empty() => return Ok(Found { ports, ..Found::default() }),
                Ok(_) => {}
                Err(unread) => why = Some(unread),
            }
        }
        let why = why.or_else(|| match Pattern::new(first) {
            Pattern::Name(name) => self.finder.directory.did_you_mean(name),
            Pattern::Number(_) => Some("no port has that LID or GUID".into()),
        });
        let why = why.map(|why| format!("; {why}")).unwrap_or_default();
        let word = abbreviated(word);
        Err(Failure::new(kind, format_args!("nothing matches {word:?}{why}")))
    }

    fn members(&self, in_roster: Option<&Finder>, members: &[String]) -> Found {
        let whole = |text: &str| {
            self.pattern(in_roster, text, NameMatch::Whole).ok().filter(|found| !found.is_empty())
        };
        let mut all = Found::default();
        for member in members {
            if let Some(found) = whole(member) {
                all.extend(found);
                continue;
            }
            // Slurm parts names at blanks too, but here a name may have one.
            let words: Vec<_> = member.split_whitespace().map(|it| (it, whole(it))).collect();
            let is_name = |word| matches!(Pattern::new(word), Pattern::Name(_));
            let names =
                words.iter().filter(|(word, found)| found.is_some() && is_name(word)).count();
            if names < 2 && words.iter().any(|(_, found)| found.is_none()) {
                all.unknown.push(member.clone());
                continue;
            }
            for (word, found) in words {
                match found {
                    Some(found) => all.extend(found),
                    None => all.unknown.push(word.to_owned()),
                }
            }
        }
        all
    }

    /// A node's own word for its name goes before the SA's.
    fn pattern(
        &self,
        in_roster: Option<&Finder>,
        text: &str,
        extent: NameMatch,
    ) -> Result<Found, Failure> {
        let topology = self.finder.topology;
        let mut found = Found { ports: self.finder.ports(text, extent)?, ..Found::default() };
        let Some(in_roster) = in_roster else { return Ok(found) };
        for port in in_roster.ports(text, extent).unwrap_or_default() {
            let node = topology.by_guid(in_roster.topology[port.node].guid());
            match node.map(|node| node.port(port.number)) {
                Some(here) if topology[here.node].description.is_none() => {
                    found.ports.extend(topology.port(here).map(|_| here));
                }
                Some(here) if topology[here.node].is_switch() || topology.port(here).is_some() => {}
                _ => found.unseen.push(port),
            }
        }
        Ok(found)
    }

    fn put_in_order(&self, ports: &mut [PortId]) {
        let (Finder { topology, planes, .. }, names) = (&self.finder, self.connection.args.names());
        ports.iter_mut().for_each(|port| *port = planes.planes_of(*port)[0]);
        let mut keyed: Vec<_> =
            ports.iter().map(|&it| (names.label(&topology[it.node]), it)).collect();
        let place = |port: &PortId| (topology[port.node].guid(), port.number);
        keyed.sort_by(|(a_name, a), (b_name, b)| {
            alphanumeric_sort::compare_str(a_name, b_name).then(place(a).cmp(&place(b)))
        });
        ports.iter_mut().zip(keyed).for_each(|(port, (_, sorted))| *port = sorted);
    }
}

impl Matches {
    /// The ports that answered, and those that lead to the silent ones.
    pub fn ports_and_approaches(&self, topology: &Topology) -> Vec<PortId> {
        let approaches = self.silent.iter().filter_map(|silent| silent.behind(topology));
        let known = BTreeSet::from_iter(&self.ports);
        self.ports.iter().copied().chain(approaches.filter(|it| !known.contains(it))).collect()
    }

    /// A warning for what was named and is not there, and one for what does not answer.
    pub fn doubts(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if !self.unknown.is_empty() {
            let unknown = self.unknown.iter().map(|name| sanitize(name).into_owned());
            lines.push(format!("nothing matches {}", name_set(unknown)));
        }
        if !self.silent.is_empty() {
            lines.push(silence(&self.silent));
        }
        lines
    }

    /// The error for a command that can do nothing without the silent ports.
    pub fn unanswered(silent: &[SilentPort]) -> Failure {
        Failure::new(ErrorKind::Timeout, silence(silent))
            .advice("it may have hung, or a switch on the way may have; `ibdiag check` tells which")
    }
}

fn silence(silent: &[SilentPort]) -> String {
    let nodes = silent.iter().map(|it| it.own.place.node());
    let peers: Vec<_> = silent.iter().filter_map(|it| Some(it.peer.clone()?.place)).collect();
    let mut line = format!("no answer from {}", name_set(nodes));
    if !peers.is_empty() {
        line += &format!(", which the subnet manager last saw on {}", port_set(&peers));
    }
    line
}

fn bad_list(word: &str, why: &ListError) -> Failure {
    Failure::invalid(format_args!("bad host list {:?}: {why}", abbreviated(word)))
}

/// A list may fill a screen.
fn abbreviated(word: &str) -> String {
    const MOST_CHARACTERS: usize = 100;
    let cut = if word.chars().count() > MOST_CHARACTERS { "…" } else { "" };
    format!("{word:.MOST_CHARACTERS$}{cut}")
}
