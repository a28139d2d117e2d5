//! Where each table starts and ends, and what the tool said of it on standard error.

use std::collections::{BTreeMap, BTreeSet};

use super::section::{Kind, Section};
use super::{ListedTable, Routes};
use crate::formats::ParseError;
use crate::formats::import::cursor::Cursor;
use crate::formats::import::{as_printed, complaints, ibdiagnet};
use crate::formats::limits::Quota;
use crate::model::UnicastTable;
use crate::text::count;
use crate::wire::smp::UnicastBlock;
use crate::wire::{Guid, Lid};

/// How ibroute and dump_fts begin to say that a block did not answer.
const FAILED_GET: &str = "SubnGet(";
/// The limit on a file's size is so high that the wrong file must be refused by this one.
const OTHER_LINES: Quota = Quota::of(1 << 20, "lines that are no table's entries");
/// Towards that limit, a line also counts once for each time that it is this long.
const LONG_LINE: usize = 256;

/// What the dump lacks, each kind of which gets one warning.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Flaw {
    Uncounted,
    PartlyRead,
    FailedMulticast,
    PrivateTables,
}

/// Reads the output of dump_fts or ibroute, opensm-lfts.dump, or OpenSM's or ibdiagnet's fdbs.
pub struct RoutesReader {
    routes: Routes,
    section: Option<Section>,
    /// OpenSM dumps the same LIDs for every switch.
    common_top: Option<Lid>,
    /// ibdiagnet dumps each switch up to its own top.
    is_ibdiagnets: bool,
    /// The file began by saying when it was created, and has yet to say when it was closed.
    awaits_closing: bool,
    follows_blank_line: bool,
    /// Standard error overtakes standard output, so a failure may be told before its table.
    next_has_failed: bool,
    /// dump_fts fills them with whatever it read before.
    failed_blocks: BTreeMap<Guid, BTreeSet<usize>>,
    /// By switch, the line on which each shows.
    flaws: BTreeMap<Flaw, BTreeMap<Guid, usize>>,
    /// The start of a line that a complaint has split.
    fragment: String,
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
            is_ibdiagnets: false,
            awaits_closing: false,
            follows_blank_line: false,
            next_has_failed: false,
            failed_blocks: BTreeMap::new(),
            flaws: BTreeMap::new(),
            fragment: String::new(),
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
        let lines = as_printed(lines);
        let has_complaints = lines.contains(FAILED_GET) || lines.contains(complaints::WARNING);
        lines.lines().try_for_each(|text| {
            self.lines_read += 1;
            let is_mixed = has_complaints || !self.fragment.is_empty();
            let outcome = if is_mixed { self.mixed_line(text) } else { self.line(text) };
            outcome.map_err(|complaint| ParseError::at(self.lines_read, complaint))
        })
    }

    pub fn finish(mut self) -> Result<Routes, ParseError> {
        self.end_file().map_err(|complaint| ParseError::at(self.lines_read, complaint))?;
        self.forget_failed_blocks();
        let Self { mut routes, flaws, .. } = self;
        if routes.unicast.is_empty() && routes.multicast.is_empty() && flaws.is_empty() {
            return Err(ParseError::new(
                "not the output of dump_fts or ibroute, opensm-lfts.dump or an fdbs file: it holds no tables",
            ));
        }
        for (flaw, lines) in flaws {
            let Some((guid, &line)) = lines.iter().min_by_key(|&(_, line)| line) else { continue };
            let switches = match lines.len() - 1 {
                0 => format!("switch {guid}"),
                more => format!("switch {guid} and {}", count(more, "other")),
            };
            routes.warnings.push(ParseError::at(line, format!("{switches}: {}", flaw.in_words())));
        }
        Ok(routes)
    }

    /// A line that may end in a complaint from standard error, or go on after one.
    fn mixed_line(&mut self, text: &str) -> Result<(), String> {
        let start = text.find(complaints::WARNING).or_else(|| text.find(FAILED_GET));
        let is_complaint =
            |&at: &usize| at == 0 || !complaints::is_in_description(text[at..].trim_end());
        let Some(start) = start.filter(is_complaint) else {
            let joined = std::mem::take(&mut self.fragment) + text;
            return self.line(&joined);
        };
        self.other_lines.spend(1 + text.len() / LONG_LINE)?;
        self.fragment.push_str(&text[..start]);
        let mut complaint = Cursor(&text[start..]);
        if complaint.eat("SubnGet(LFT) failed") {
            complaint.until_last("Node GUID")?;
            let guid = Guid(complaint.hex("a GUID")?);
            complaint.until(" AM ")?;
            self.failed_blocks.entry(guid).or_default().insert(complaint.hex("a block")?);
        } else if complaint.eat("SubnGet() failed") {
            match &mut self.section {
                Some(section) if !section.has_failed => section.has_failed = true,
                _ => self.next_has_failed = true,
            }
        }
        Ok(())
    }

    fn line(&mut self, untrimmed: &str) -> Result<(), String> {
        let text = untrimmed.trim();
        let (mut line, is_entry) = (Cursor(text), text.starts_with("0x"));
        self.other_lines.spend(usize::from(!is_entry) + untrimmed.len() / LONG_LINE)?;
        self.follows_blank_line = text.is_empty();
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
        } else if let Some((function, rest)) = text.split_once("dump_ucast_routes: Switch") {
            self.is_ibdiagnets = function == "osm_ucast_mgr_";
            self.start(Kind::EveryLid, Cursor(rest), Lid(0))
        } else if text.ends_with("lids dumped") {
            let count = line.decimal("a count")?;
            self.end_with_count(count, line.eat("valid"))
        } else if line.eat("PLFT_NUM:") {
            if line.decimal::<u8>("a table's number")? > 0 {
                self.leave_out_private_tables();
            }
            Ok(())
        } else if let Some(section) = &mut self.section
            && text.contains("iberror: failed: dump tables")
        {
            section.has_failed = true;
            self.end_unmarked()
        } else if ibdiagnet::comment(text, ibdiagnet::CREATED).is_some() {
            self.awaits_closing = true;
            Ok(())
        } else if ibdiagnet::comment(text, ibdiagnet::CLOSED).is_some() {
            self.awaits_closing = false;
            self.end_unmarked()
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
        let is_private =
            self.flaws.get(&Flaw::PrivateTables).is_some_and(|it| it.contains_key(&guid));
        let kind = if is_private { Kind::Private } else { kind };
        self.section = Some(Section::new(kind, listed, std::mem::take(&mut self.next_has_failed)));
        Ok(())
    }

    fn note(&mut self, flaw: Flaw, guid: Guid, line: usize) {
        self.flaws.entry(flaw).or_default().entry(guid).or_insert(line);
    }

    /// Which of them a packet takes depends on its port and service level.
    fn leave_out_private_tables(&mut self) {
        let Some(section) = &mut self.section else { return };
        section.kind = Kind::Private;
        let guid = section.listed.guid;
        self.routes.unicast.remove(&guid);
        self.note(Flaw::PrivateTables, guid, self.lines_read);
    }

    /// ibroute counts its lines, and mostly calls them valid. OpenSM gives its last LID instead.
    fn end_with_count(&mut self, count: usize, says_valid: bool) -> Result<(), String> {
        let headless = "the end of a table that has no heading; is a line missing?";
        let section @ Section { entries, .. } = self.section.take().ok_or(headless)?;
        let top = section.listed.top;
        if count != entries && (says_valid || count != usize::from(top.0)) {
            return Err(format!("the table says that it has {count} entries, but has {entries}"));
        }
        // rdma-core does not read a last block that would hold only the top.
        let may_lack_top = says_valid && usize::from(top.0) % UnicastBlock::ENTRIES == 0;
        let read = if may_lack_top { Lid(top.0.saturating_sub(1)) } else { top };
        self.keep(section, Some(read))
    }

    fn end_unmarked(&mut self) -> Result<(), String> {
        let Some(section) = self.section.take() else { return Ok(()) };
        let ListedTable { line, guid, top, .. } = section.listed;
        match section.kind {
            Kind::Private => Ok(()),
            Kind::EveryLid if self.is_ibdiagnets || top == *self.common_top.get_or_insert(top) => {
                self.keep(section, Some(top))
            }
            // Blocks are printed whole and in order, so those up to the last entry were read.
            Kind::Unicast if section.has_failed => {
                let last = section.last;
                let flaw = if last == Some(top) { Flaw::Uncounted } else { Flaw::PartlyRead };
                self.note(flaw, guid, line);
                self.keep(section, last)
            }
            Kind::Multicast { .. } if section.has_failed => {
                self.note(Flaw::FailedMulticast, guid, line);
                Ok(())
            }
            _ => Err(not_whole(line)),
        }
    }

    fn end_file(&mut self) -> Result<(), String> {
        if self.awaits_closing {
            return Err("the file ends before \"# File closed at\"; is it truncated?".into());
        }
        // With no such line, a blank one or another table's top must vouch for the last table.
        if let Some(Section { kind: Kind::EveryLid, listed, .. }) = &self.section
            && self.is_ibdiagnets
            && !self.follows_blank_line
            && self.routes.unicast.values().map(|other| other.top).max() != Some(listed.top)
        {
            return Err(not_whole(listed.line));
        }
        self.end_unmarked()
    }

    /// A unicast table is known up to the LID `read`.
    fn keep(&mut self, mut section: Section, read: Option<Lid>) -> Result<(), String> {
        let ListedTable { line, guid, top, .. } = section.listed;
        // A heading alone claims a whole table.
        self.unicast_entries.spend(usize::from(top.0) + 1)?;
        let earlier = if let Kind::Multicast { .. } = section.kind {
            self.multicast_entries.spend(section.entries)?;
            self.routes.multicast.insert(guid, (line, section.multicast)).map(|earlier| earlier.0)
        } else {
            if let Some(read) = read {
                section.listed.table.complete(read);
            }
            self.routes.unicast.insert(guid, section.listed).map(|earlier| earlier.line)
        };
        match earlier {
            Some(line) => Err(format!("switch {guid} has a table on line {line} already")),
            None => Ok(()),
        }
    }

    fn forget_failed_blocks(&mut self) {
        for (guid, failed) in std::mem::take(&mut self.failed_blocks) {
            let Some(listed) = self.routes.unicast.get_mut(&guid) else { continue };
            let printed = std::mem::take(&mut listed.table);
            for number in (0..printed.block_count()).filter(|number| !failed.contains(number)) {
                if let Some(block) = printed.block(number) {
                    listed.table.set_block(number, &block);
                }
            }
            let line = listed.line;
            self.note(Flaw::PartlyRead, guid, line);
        }
    }
}

impl Flaw {
    fn in_words(self) -> &'static str {
        match self {
            Self::Uncounted => "the dump ends in an error, but the table reaches its last LID",
            Self::PartlyRead => "the dump failed for part of the table, whose routes are unknown",
            Self::FailedMulticast => "the dump of the multicast table failed, so it is left out",
            Self::PrivateTables => "one table cannot show its several private ones, so it has none",
        }
    }
}

fn not_whole(line: usize) -> String {
    format!("the table that starts on line {line} is not whole; is the file truncated?")
}

/// One end of a table's range: hexadecimal from ibroute, decimal from OpenSM.
fn bound(line: &mut Cursor<'_>) -> Result<Lid, String> {
    let lid = if line.eat("0x") { line.hex("a LID") } else { line.decimal("a LID") };
    Ok(Lid(lid?).min(Lid::LAST_UNICAST))
}
