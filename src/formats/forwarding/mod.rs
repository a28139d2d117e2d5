//! Forwarding tables as `ibroute` and `dump_fts` list them, in text and in JSON.

mod json;
mod multicast;
mod unicast;

use std::collections::BTreeMap;
use std::io::{self, Write};

use crate::fabric::Error;
use crate::model::{Destination, LidSpan, MulticastTable, NameMap, PortSet, UnicastTable};
use crate::wire::smp::{NodeDescription, NodeInfo, SwitchInfo, UnicastBlock};
use crate::wire::{Lid, PortNumber, Route};

/// Which entries to list, and how.
#[derive(Clone, Copy, Debug, Default)]
pub struct Selection {
    pub multicast: bool,
    /// Here and in `last`, 0 stands for the end of the table.
    pub first: Lid,
    pub last: Lid,
    /// The entries that lead nowhere too.
    pub all: bool,
    /// Unicast LIDs without their destinations; multicast ports as masks.
    pub brief: bool,
    pub verbose: bool,
}

impl Selection {
    /// The LIDs that it covers on a switch.
    pub fn lids(&self, switch: &SwitchInfo) -> LidSpan {
        let table = match (self.multicast, self.all) {
            (false, _) => switch.unicast_lids(),
            (true, false) => switch.multicast_lids(),
            (true, true) => switch.multicast_room(),
        };
        let last = if self.last == Lid(0) { table.last } else { self.last.min(table.last) };
        LidSpan { first: self.first.max(table.first), last }
    }
}

#[derive(Debug)]
pub enum Table {
    Unicast(UnicastTable),
    Multicast(MulticastTable),
}

/// A switch, and what was read from it.
#[derive(Debug)]
pub struct Switch {
    pub route: Route,
    pub node: NodeInfo,
    pub description: NodeDescription,
    pub info: SwitchInfo,
    pub table: Table,
    /// The blocks that it did not give, in order.
    pub unread: Vec<(LidSpan, Error)>,
}

impl Switch {
    /// Whether an entry names a port that the switch has.
    fn leads_somewhere(&self, port: PortNumber) -> bool {
        port.0 <= self.node.port_count()
    }

    /// The LIDs of the unicast table that have a route, within the selection.
    pub fn routed_lids(&self, selection: &Selection) -> Vec<Lid> {
        let routes = self.unicast_entries(selection);
        routes.filter(|&(_, port)| self.leads_somewhere(port)).map(|(lid, _)| lid).collect()
    }

    fn unicast_entries(&self, selection: &Selection) -> impl Iterator<Item = (Lid, PortNumber)> {
        let entry = |lid| match &self.table {
            Table::Unicast(table) if table.knows(lid) => {
                Some((lid, table.port(lid).unwrap_or(PortNumber(UnicastBlock::NO_ROUTE))))
            }
            _ => None,
        };
        let entries = selection.lids(&self.info).iter().filter_map(entry);
        entries.filter(|&(_, port)| selection.all || self.leads_somewhere(port))
    }

    fn multicast_entries(&self, selection: &Selection) -> impl Iterator<Item = (Lid, PortSet)> {
        let is_read = |lid| !self.unread.iter().any(|(block, _)| block.contains(lid));
        selection.lids(&self.info).iter().filter_map(move |lid| match &self.table {
            Table::Multicast(table) => match table.get(&lid) {
                Some(&ports) => Some((lid, ports)),
                None => (selection.all && is_read(lid)).then(|| (lid, PortSet::default())),
            },
            Table::Unicast(_) => None,
        })
    }
}

/// The tables of some switches, and who is at the LIDs in them.
#[derive(Debug)]
pub struct Listing {
    pub selection: Selection,
    pub switches: Vec<Switch>,
    pub destinations: BTreeMap<Lid, Destination>,
    pub names: NameMap,
    pub dialect: Dialect,
}

/// The two legacy tools differ in small ways.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// Asks the destinations themselves, and breaks off at a block that was not read.
    Ibroute,
    /// Knows the destinations from a discovery, and passes over such a block.
    DumpFts,
}

impl Dialect {
    fn route(self, route: Route) -> String {
        match (self, route) {
            (Self::DumpFts, Route::Directed(path)) => format!("DR path slid 0; dlid 0; {path}"),
            _ => route.to_string(),
        }
    }
}

impl Listing {
    pub fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let notes = unicast::Notes::new(self);
        // Lines are put together by hand in one buffer: a large fabric has millions of them.
        let mut text = Vec::new();
        for switch in &self.switches {
            let (kind, noun) = match switch.table {
                Table::Unicast(_) => ("Unicast", "lids"),
                Table::Multicast(_) => ("Multicast", "mlids"),
            };
            let LidSpan { first, last } = self.selection.lids(&switch.info);
            let (route, guid) = (self.dialect.route(switch.route), switch.node.node_guid());
            let name = self.names.legacy(guid, &switch.description);
            text.clear();
            writeln!(
                text,
                "{kind} {noun} [{first:#x}-{last:#x}] of switch {route} guid {guid} ({name}):"
            )?;

            let cut = switch.unread.first().filter(|_| self.dialect == Dialect::Ibroute);
            let is_shown = |lid: Lid| cut.is_none_or(|(block, _)| lid < block.first);
            let count = match switch.table {
                Table::Unicast(_) => {
                    let entries = switch.unicast_entries(&self.selection);
                    notes.write(&mut text, switch, entries.take_while(|entry| is_shown(entry.0)))?
                }
                Table::Multicast(_) => {
                    let entries = switch.multicast_entries(&self.selection);
                    let entries = entries.take_while(|entry| is_shown(entry.0));
                    multicast::write(&mut text, switch, &self.selection, entries)?
                }
            };
            if cut.is_none() {
                let valid = if self.selection.all { "" } else { "valid " };
                writeln!(text, "{count} {valid}{noun} dumped ")?;
            }
            out.write_all(&text)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
