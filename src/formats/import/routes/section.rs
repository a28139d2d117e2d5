//! One switch's table, as its entries come.

use super::ListedTable;
use crate::formats::import::cursor::Cursor;
use crate::model::{MulticastTable, PortSet};
use crate::wire::{Lid, PortNumber};

/// Where port 0's mark stands in a line of a multicast table. Each port takes two columns.
const FIRST_MARK: usize = 12;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Ends with a count, of its lines or of its LIDs.
    Unicast,
    /// An fdbs file's, which has a line for every LID and no ending.
    EveryLid,
    /// One of a switch's several private tables, which is passed over.
    Private,
    Multicast {
        has_masks: bool,
    },
}

/// The table that is being read.
pub struct Section {
    pub kind: Kind,
    /// Of a multicast table, only the heading.
    pub listed: ListedTable,
    pub entries: usize,
    /// The highest unicast LID among them.
    pub last: Option<Lid>,
    pub multicast: MulticastTable,
    /// ibroute said that it gave up on this table, and so will not count it.
    pub has_failed: bool,
}

impl Section {
    pub fn new(kind: Kind, listed: ListedTable, has_failed: bool) -> Self {
        Self { kind, listed, entries: 0, last: None, multicast: MulticastTable::new(), has_failed }
    }

    pub fn entry(&mut self, text: &str) -> Result<(), String> {
        if self.kind == Kind::Private {
            return Ok(());
        }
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
            Kind::EveryLid if lid.0 == 0 && self.entries == 1 => {
                self.entries = 0;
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
            Kind::Unicast | Kind::Private => {}
        }
        self.last = self.last.max(Some(lid));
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
