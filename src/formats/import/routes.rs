//! Forwarding tables, as dump_fts, ibroute and OpenSM write them.

use std::collections::BTreeMap;

use super::as_printed;
use super::cursor::Cursor;
use crate::formats::ParseError;
use crate::formats::limits::Quota;
use crate::model::{DataKind, MulticastTable, NodeId, PortSet, Snapshot, Topology, UnicastTable};
use crate::wire::{Guid, Lid, PortNumber};

/// The limit on a file's size is so high that the wrong file must be refused by this one.
const OTHER_LINES: Quota = Quota::of(1 << 20, "lines that are no table's entries");
/// Towards that limit, a line also counts once for each time that it is this long.
const LONG_LINE: usize = 256;
/// Where port 0's mark stands in a line of a multicast table. Each port takes two columns.
const FIRST_MARK: usize = 12;

/// Tables by their switch's node GUID, each with the line that it starts on.
#[derive(Debug, Default)]
pub struct Routes {
    unicast: BTreeMap<Guid, ListedTable>,
    multicast: BTreeMap<Guid, (usize, MulticastTable)>,
    pub warnings: Vec<ParseError>,
}

/// A unicast table, and what its heading says.
#[derive(Debug)]
pub struct ListedTable {
    pub line: usize,
    pub guid: Guid,
    pub name: Option<String>,
    top: Lid,
    pub table: UnicastTable,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// Ends with a count, of its lines or of its LIDs.
    Unicast,
    /// opensm.fdbs, which has a line for every LID and no ending.
    EveryLid,
    Multicast {
        has_masks: bool,
    },
}

/// The table that is being read.
struct Section {
    kind: Kind,
    /// Of a multicast table, only the heading.
    listed: ListedTable,
    entries: usize,
    multicast: MulticastTable,
}

/// Reads the output of dump_fts or ibroute, or OpenSM's opensm-lfts.dump or opensm.fdbs.
pub struct RoutesReader {
    routes: Routes,
    section: Option<Section>,
    /// OpenSM dumps the same LIDs for every switch.
    common_top: Option<Lid>,
    lines_read: usize,
    other_lines: Quota,
    unicast_entries: Quota,
    multicast_entries: Quota,
}

impl Default for RoutesReader {
    fn default() -> Self {
        Self {
            routes: Routes::default(),
            section: None,
            common_top: None,
            lines_read: 0,
            other_lines: OTHER_LINES,
            unicast_entries: Quota::UNICAST_ENTRIES,
            multicast_entries: Quota::MULTICAST_ENTRIES,
        }
    }
}

impl RoutesReader {
    /// Takes the file's next lines.
    pub fn read(&mut self, lines: &str) -> Result<(), ParseError> {
        as_printed(lines).lines().try_for_each(|text| {
            self.lines_read += 1;
            self.line(text).map_err(|complaint| ParseError::at(self.lines_read, complaint))
        })
    }

    pub fn finish(mut self) -> Result<Routes, ParseError> {
        self.end_unmarked().map_err(|complaint| ParseError::at(self.lines_read, complaint))?;
        if self.routes.unicast.is_empty() && self.routes.multicast.is_empty() {
            return Err(ParseError::new(
                "not the output of dump_fts or ibroute, opensm-lfts.dump or opensm.fdbs: it holds no tables",
            ));
        }
        Ok(self.routes)
    }

    fn line(&mut self, untrimmed: &str) -> Result<(), String> {
        let text = untrimmed.trim();
        let (mut line, is_entry) = (Cursor(text), text.starts_with("0x"));
        self.other_lines.spend(usize::from(!is_entry) + untrimmed.len() / LONG_LINE)?;
        if is_entry {
            let section =
                self.section.as_mut().ok_or("an entry outside any table; is a line missing?")?;
            section.entry(text)
        } else if line.eat("Unicast lids [") {
            let (first, top) = (bound(&mut line)?, bound(line.expect("-")?)?);
            if first.0 > 1 {
                return Err(format!(
                    "only the part of a table from LID {first} on; dump it with no LID range"
                ));
            }
            line.until(" guid ")?;
            self.start(Kind::Unicast, line, top)
        } else if line.eat("Multicast mlids [") {
            line.until(" guid ")?;
            self.start(Kind::Multicast { has_masks: false }, line, Lid(0))
        } else if let Some((_, rest)) = text.split_once("dump_ucast_routes: Switch") {
            self.start(Kind::EveryLid, Cursor(rest), Lid(0))
        } else if text.ends_with("lids dumped") {
            let count = line.decimal("a count")?;
            self.end_with_count(count, line.eat("valid"))
        } else {
            if let Some(Section { kind: Kind::Multicast { has_masks }, .. }) = &mut self.section {
                *has_masks |= text.ends_with("Port Mask");
            }
            Ok(())
        }
    }

    fn start(&mut self, kind: Kind, mut rest: Cursor<'_>, top: Lid) -> Result<(), String> {
        self.end_unmarked()?;
        let guid = Guid(rest.hex("a GUID")?);
        let name = rest.0.trim().strip_prefix('(').and_then(|name| name.strip_suffix("):"));
        let (line, name) = (self.lines_read, name.map(String::from));
        let listed = ListedTable { line, guid, name, top, table: UnicastTable::default() };
        self.section = Some(Section { kind, listed, entries: 0, multicast: MulticastTable::new() });
        Ok(())
    }

    /// ibroute counts its lines, and mostly calls them valid. OpenSM gives its last LID instead.
    fn end_with_count(&mut self, count: usize, says_valid: bool) -> Result<(), String> {
        let headless = "the end of a table that has no heading; is a line missing?";
        let section @ Section { entries, .. } = self.section.take().ok_or(headless)?;
        if count != entries && (says_valid || count != usize::from(section.listed.top.0)) {
            return Err(format!("the table says that it has {count} entries, but has {entries}"));
        }
        self.keep(section)
    }

    fn end_unmarked(&mut self) -> Result<(), String> {
        let Some(section) = self.section.take() else { return Ok(()) };
        let ListedTable { line, top, .. } = section.listed;
        if section.kind != Kind::EveryLid || top != *self.common_top.get_or_insert(top) {
            return Err(format!(
                "the table that starts on line {line} is not whole; is the file truncated?"
            ));
        }
        self.keep(section)
    }

    fn keep(&mut self, mut section: Section) -> Result<(), String> {
        let ListedTable { line, guid, top, .. } = section.listed;
        // A heading alone claims a whole table.
        self.unicast_entries.spend(usize::from(top.0) + 1)?;
        let earlier = if let Kind::Multicast { .. } = section.kind {
            self.multicast_entries.spend(section.entries)?;
            self.routes.multicast.insert(guid, (line, section.multicast)).map(|earlier| earlier.0)
        } else {
            section.listed.table.complete(top);
            self.routes.unicast.insert(guid, section.listed).map(|earlier| earlier.line)
        };
        match earlier {
            Some(line) => Err(format!("switch {guid} has a table on line {line} already")),
            None => Ok(()),
        }
    }
}

/// One end of a table's range: hexadecimal from ibroute, decimal from OpenSM.
fn bound(line: &mut Cursor<'_>) -> Result<Lid, String> {
    let lid = if line.eat("0x") { line.hex("a LID") } else { line.decimal("a LID") };
    Ok(Lid(lid?).min(Lid::LAST_UNICAST))
}

impl Section {
    fn entry(&mut self, text: &str) -> Result<(), String> {
        let mut line = Cursor(text);
        let lid = Lid(line.hex("a LID")?);
        let ListedTable { top, table, .. } = &mut self.listed;
        self.entries += 1;
        if table.port(lid).is_some() || self.multicast.contains_key(&lid) {
            return Err(format!("the table has LID {lid} already"));
        }
        if self.entries > usize::from(Lid::FIRST_MULTICAST.0) {
            return Err("the table has more entries than there are LIDs".into());
        }
        match self.kind {
            Kind::Multicast { .. } if lid < Lid::FIRST_MULTICAST => {
                return Err(format!("{lid:#x} is no multicast LID"));
            }
            Kind::Multicast { has_masks } => {
                let ports =
                    if has_masks { ports_of_masks(line.word())? } else { ports_of_marks(text) };
                self.multicast.extend((!ports.is_empty()).then_some((lid, ports)));
                return Ok(());
            }
            Kind::EveryLid if usize::from(lid.0) != self.entries || !lid.is_unicast() => {
                return Err(format!("LID {lid} follows LID {top}; is a line missing?"));
            }
            Kind::EveryLid => {
                *top = lid;
                if line.expect(":")?.eat("UNREACHABLE") {
                    return Ok(());
                }
            }
            Kind::Unicast if lid > *top => {
                return Err(format!("LID {lid} is past the table's last, {top}"));
            }
            Kind::Unicast => {}
        }
        let digits = line.word();
        match digits.parse() {
            Ok(port) if digits.len() == 3 => table.set(lid, PortNumber(port)),
            _ => return Err("expected a port of three digits after the LID".into()),
        }
        Ok(())
    }
}

fn ports_of_marks(text: &str) -> PortSet {
    let mut ports = PortSet::default();
    let marks = (0..=u8::MAX).zip(text.bytes().skip(FIRST_MARK).step_by(2));
    marks.filter(|&(_, mark)| mark == b'x').for_each(|(port, _)| ports.insert(PortNumber(port)));
    ports
}

fn ports_of_masks(digits: &str) -> Result<PortSet, String> {
    let mut ports = PortSet::default();
    for (mask, start) in ports.0.iter_mut().zip((0..digits.len()).step_by(4)) {
        *mask = Cursor(digits.get(start..start + 4).unwrap_or_default()).hex("a port mask")?;
    }
    Ok(ports)
}

impl Routes {
    /// The unicast tables, in the order of the file.
    pub fn into_unicast(self) -> Vec<ListedTable> {
        let mut tables: Vec<_> = self.unicast.into_values().collect();
        tables.sort_by_key(|table| table.line);
        tables
    }

    /// Gives these tables to a fabric's switches, in place of any that they had.
    pub fn add_to(self, snapshot: &mut Snapshot) -> Result<(), ParseError> {
        for ListedTable { line, guid, top, table, .. } in self.unicast.into_values() {
            let id = switch(&snapshot.topology, guid, line)?;
            let info = snapshot.topology[id].switch.get_or_insert_default();
            info.set_unicast_top(top);
            info.set_unicast_capacity(info.unicast_capacity().max(top.0 + 1));
            snapshot.unicast.insert(id, table);
            snapshot.kinds.insert(DataKind::UNICAST);
        }
        for (guid, (line, table)) in self.multicast {
            let id = switch(&snapshot.topology, guid, line)?;
            let info = snapshot.topology[id].switch.get_or_insert_default();
            let top = table.keys().next_back().copied().unwrap_or(Lid::LAST_UNICAST);
            info.set_multicast_top(top);
            info.set_multicast_capacity(info.multicast_capacity().max(top.0 - Lid::LAST_UNICAST.0));
            snapshot.multicast.insert(id, table);
            snapshot.kinds.insert(DataKind::MULTICAST);
        }
        Ok(())
    }
}

fn switch(topology: &Topology, guid: Guid, line: usize) -> Result<NodeId, ParseError> {
    let complaint = format!("the fabric has no switch {guid}; are the two files from one fabric?");
    let id = topology.by_guid(guid).filter(|&id| topology[id].is_switch());
    id.ok_or_else(|| ParseError::at(line, complaint))
}
