//! Forwarding tables as `ibroute` and `dump_fts` list them, in text and in JSON.
//!
//! This file chooses a [`Switch`]'s entries. `unicast` and `multicast` word them, as `json` does.

mod json;
mod multicast;
mod unicast;

use std::collections::BTreeMap;
use std::io::{self, Write};

pub use self::json::DestinationJson;
use crate::fabric::Error;
use crate::model::{Destination, LidSpan, MulticastTable, NameMap, Node, PortSet, UnicastTable};
use crate::wire::smp::UnicastBlock;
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
    pub fn lids(&self, switch: &Node) -> LidSpan {
        let switch = switch.switch.unwrap_or_default();
        let table = match (self.multicast, self.all) {
            (false, _) => switch.unicast_lids(),
            (true, false) => switch.multicast_lids(),
            (true, true) => switch.multicast_room(),
        };
        let last = if self.last == Lid(0) { table.last } else { self.last.min(table.last) };
        LidSpan { first: self.first.max(table.first), last }
    }
}

/// A switch, and what was read from it. The table that is not selected is empty.
pub struct Switch<'a> {
    pub node: &'a Node,
    pub selection: Selection,
    pub unicast: UnicastTable,
    pub multicast: MulticastTable,
    /// The blocks that it did not give, in order.
    pub unread: Vec<(LidSpan, Error)>,
}

impl Switch<'_> {
    /// Whether an entry names a port that the switch has.
    fn leads_somewhere(&self, port: PortNumber) -> bool {
        port.0 <= self.node.info.port_count()
    }

    /// The selected unicast LIDs that have a route.
    pub fn routed_lids(&self) -> Vec<Lid> {
        let routes = self.unicast_entries().filter(|&(_, port)| self.leads_somewhere(port));
        routes.map(|(lid, _)| lid).collect()
    }

    fn unicast_entries(&self) -> impl Iterator<Item = (Lid, PortNumber)> {
        let port = |lid| self.unicast.port(lid).unwrap_or(PortNumber(UnicastBlock::NO_ROUTE));
        let known = self.selection.lids(self.node).iter().filter(|&lid| self.unicast.knows(lid));
        let entries = known.map(move |lid| (lid, port(lid)));
        entries.filter(|&(_, port)| self.selection.all || self.leads_somewhere(port))
    }

    fn multicast_entries(&self) -> impl Iterator<Item = (Lid, PortSet)> {
        let is_read = |lid| !self.unread.iter().any(|(block, _)| block.contains(lid));
        let lids = self.selection.multicast.then(|| self.selection.lids(self.node).iter());
        lids.into_iter().flatten().filter_map(move |lid| match self.multicast.get(&lid) {
            Some(&ports) => Some((lid, ports)),
            None => (self.selection.all && is_read(lid)).then(|| (lid, PortSet::default())),
        })
    }
}

/// The two legacy tools differ in small ways.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// Asks the destinations themselves, and breaks off at a block that was not read.
    Ibroute,
    /// Knows the destinations from a discovery, and passes over such a block.
    DumpFts,
}

/// Words the tables of any number of switches.
pub struct Listing<'a> {
    names: &'a NameMap,
    dialect: Dialect,
    /// By LID: who has it, and what follows its port. That is worded once for all switches.
    notes: Vec<Option<(&'a Destination, String)>>,
}

impl<'a> Listing<'a> {
    pub fn new(
        names: &'a NameMap,
        dialect: Dialect,
        owners: &'a BTreeMap<Lid, Destination>,
    ) -> Self {
        let mut notes = Vec::new();
        for (lid, owner) in owners {
            let Destination { node_type, node_guid, port_guid, description, .. } = owner;
            let name = names.legacy(*node_guid, description);
            notes.resize(lid.0.into(), None);
            notes.push(Some((owner, format!(": ({node_type} portguid {port_guid}: '{name}')"))));
        }
        Self { names, dialect, notes }
    }

    pub fn write(&self, out: &mut impl Write, switch: &Switch) -> io::Result<()> {
        let Switch { node, selection, .. } = *switch;
        let (kind, noun) =
            if selection.multicast { ("Multicast", "mlids") } else { ("Unicast", "lids") };
        let LidSpan { first, last } = selection.lids(node);
        let route = match (self.dialect, node.route) {
            (Dialect::DumpFts, Route::Directed(path)) => format!("DR path slid 0; dlid 0; {path}"),
            (_, route) => route.to_string(),
        };
        write!(out, "{kind} {noun} [{first:#x}-{last:#x}] of switch {route} ")?;
        writeln!(out, "guid {} ({}):", node.guid(), self.names.legacy_of(node))?;

        let cut = if self.dialect == Dialect::Ibroute { switch.unread.first() } else { None };
        let is_shown = |lid: Lid| cut.is_none_or(|(block, _)| lid < block.first);
        let groups: Vec<_> = switch.multicast_entries().take_while(|it| is_shown(it.0)).collect();
        let routes: Vec<_> = switch.unicast_entries().take_while(|it| is_shown(it.0)).collect();
        if selection.multicast {
            multicast::write(out, switch, &groups)?;
        } else {
            unicast::write(out, self, switch, &routes)?;
        }
        if cut.is_none() {
            let valid = if selection.all { "" } else { "valid " };
            writeln!(out, "{} {valid}{noun} dumped ", groups.len() + routes.len())?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
