//! ibdiagnet2.net_dump: a heading for each switch, and a row for each of its ports.
//!
//! Other nodes appear only as far ends, with one GUID, so each port of an adapter becomes a node.

use rustc_hash::FxHashMap;

use crate::formats::import::cursor::Cursor;
use crate::formats::import::draft::{FabricDraft, NodeDraft, PortDraft, name};
use crate::formats::import::{Imported, MOST_ADAPTER_PORTS, for_each_line};
use crate::formats::limits::Quota;
use crate::formats::{ParseError, opensm};
use crate::model::{Facts, PortKey};
use crate::wire::smp::{NodeDescription, NodeType, PhysicalState, PortState};
use crate::wire::{Guid, Lid, PortNumber};

/// `"name", Mellanox, 0xb0cf0e0300e5b940, LID 24`
fn heading(line: &str) -> Result<(NodeDraft, Lid), String> {
    let mut line = Cursor(line);
    let description = line.expect("\"")?.until_last("\"")?;
    line.until_last("0x")?;
    let mut node = NodeDraft::new(NodeType::Switch, Guid(line.hex("a GUID")?), 0);
    node.description = Some(description.into());
    Ok((node, Lid(line.expect(",")?.expect("LID")?.decimal("a LID")?)))
}

pub fn starts_record(line: &str) -> bool {
    line.starts_with('"') && heading(line).is_ok()
}

/// Where the cells are in a row. Versions differ, but the far end's description is always last.
struct Columns {
    count: usize,
    /// Versions without labels have the number in the first cell.
    number: usize,
    state: usize,
    physical_state: usize,
    width: usize,
    speed: usize,
    far_guid: usize,
    far_label: usize,
    far_lid: usize,
}

impl Columns {
    /// `# : IB# : Sta : PhysSta : … : Neighbor Guid : N# : NLID : Neighbor Description`
    fn are_named_by(line: &str) -> bool {
        let mut line = Cursor(line);
        line.eat("#") && line.eat(":")
    }

    fn named_by(line: &str) -> Result<Self, String> {
        let headings: Vec<_> = line.split(':').map(crate::model::folded).collect();
        let find = |name: &str| {
            let column = headings.iter().position(|heading| heading.eq_ignore_ascii_case(name));
            column.ok_or_else(|| format!("the heading has no column {name:?}"))
        };
        Ok(Self {
            count: find("Neighbor Description")? + 1,
            number: find("IB#").unwrap_or(0),
            state: find("Sta")?,
            physical_state: find("PhysSta")?,
            width: find("LWA")?,
            speed: find("LSA")?,
            far_guid: find("Neighbor Guid")?,
            far_label: find("N#")?,
            far_lid: find("NLID")?,
        })
    }
}

/// The far end of a cable, as the row of the near end tells it.
struct FarEnd<'a> {
    line: usize,
    near: PortKey,
    guid: Guid,
    label: &'a str,
    lid: Lid,
    description: &'a str,
}

struct Reader<'a> {
    draft: FabricDraft,
    columns: Option<Columns>,
    /// Each with the line of its heading, and the number of its rows.
    switches: Vec<(Guid, usize, usize)>,
    by_label: FxHashMap<(Guid, &'a str), PortNumber>,
    far_ends: Vec<FarEnd<'a>>,
}

pub fn read(text: &str) -> Result<Imported, ParseError> {
    super::is_closed(text)?;
    let mut reader = Reader {
        draft: FabricDraft::new(text, Facts::empty()),
        columns: None,
        switches: Vec::new(),
        by_label: FxHashMap::default(),
        far_ends: Vec::new(),
    };
    for_each_line(text, |number, line| reader.line(number, line))?;
    reader.count_rows()?;
    for end in std::mem::take(&mut reader.far_ends) {
        reader.connect(&end).map_err(|complaint| ParseError::at(end.line, complaint))?;
    }
    reader.draft.finish()
}

impl<'a> Reader<'a> {
    fn line(&mut self, number: usize, line: &'a str) -> Result<(), String> {
        if line.starts_with('"') {
            let (node, lid) = heading(line)?;
            self.switches.push((node.info.node_guid(), number, 0));
            self.draft.add_node(node, PortDraft::with_lid(number, lid))
        } else if Columns::are_named_by(line) {
            self.columns = Some(Columns::named_by(line)?);
            Ok(())
        } else if is_row(line) || self.draft.unended_line == Some(number) && may_start_row(line) {
            self.row(number, line)
        } else {
            Ok(())
        }
    }

    fn row(&mut self, number: usize, line: &'a str) -> Result<(), String> {
        let (Some(columns), Some((switch, _, rows))) = (&self.columns, self.switches.last_mut())
        else {
            return Err("a port before any switch's heading; is the start missing?".to_owned());
        };
        let cells: Vec<&str> = line.splitn(columns.count, ':').map(str::trim).collect();
        let cell = |column: usize| {
            let complaint = || "the row lacks some of its columns; is the file truncated?";
            cells.get(column).copied().ok_or_else(complaint)
        };
        let description = cell(columns.count - 1)?;
        let near = (*switch, PortNumber(Cursor(cell(columns.number)?).decimal("a port number")?));
        *rows += 1;

        let mut port = PortDraft { line: number, ..PortDraft::default() };
        port.info.set_state(opensm::state_named(cell(columns.state)?));
        port.info.set_physical_state(physical_state_named(cell(columns.physical_state)?));
        port.rate = opensm::rate_named(cell(columns.width)?, cell(columns.speed)?);
        if !matches!(cell(columns.far_guid)?, "" | "N/A") {
            Quota::PORTS.check(self.far_ends.len() + 1)?;
            self.far_ends.push(FarEnd {
                line: number,
                near,
                guid: Guid(Cursor(cell(columns.far_guid)?).hex("a GUID")?),
                label: cell(columns.far_label)?,
                lid: Lid(Cursor(cell(columns.far_lid)?).decimal("a LID")?),
                description: Cursor(description).expect("\"")?.until_last("\"")?,
            });
        }
        self.draft.declare(Facts::ACTIVE_RATES, port.rate.is_some());
        self.draft.make_room(near);
        self.draft.add_port(near, port)?;
        self.draft.add_label(near, cells[0])?;
        match self.by_label.insert((near.0, cells[0]), near.1) {
            Some(other) if !matches!(cells[0], "" | "N/A") => {
                Err(format!("{} has the label of port {other}", name(near)))
            }
            _ => Ok(()),
        }
    }

    /// A host's cable is on no other line, so only the numbering can show that its row is lost.
    fn count_rows(&mut self) -> Result<(), ParseError> {
        let mut short = None;
        for &(guid, line, rows) in &self.switches {
            if rows == 0 {
                return Err(ParseError::at(
                    line,
                    "the switch has no ports; is the file truncated?",
                ));
            }
            if self.draft.node(guid).is_some_and(|node| rows < node.info.port_count().into()) {
                short.get_or_insert(line);
            }
        }
        self.draft.declare(Facts::DOWN_STATES, short.is_none());
        let warning = "some ports of this switch have no row, and are taken to be down";
        self.draft.warnings.extend(short.map(|line| ParseError::at(line, warning)));
        Ok(())
    }

    fn connect(&mut self, end: &FarEnd<'_>) -> Result<(), String> {
        let far = if self.draft.node(end.guid).is_some_and(|node| node.info.is_switch()) {
            let labelled = self.by_label.get(&(end.guid, end.label)).copied();
            let number = labelled.or(end.label.parse().ok().map(PortNumber)).ok_or_else(|| {
                format!(
                    "switch {} has no port {:.64?}; is the file truncated?",
                    end.guid, end.label
                )
            })?;
            (end.guid, number)
        } else {
            self.add_end_port(end)?
        };
        if let Some(port) = self.draft.port_mut(end.near) {
            port.peer = Some(far);
        }
        Ok(())
    }

    fn add_end_port(&mut self, end: &FarEnd<'_>) -> Result<PortKey, String> {
        if is_on_a_switch(end) {
            return Err(format!("switch {} has no heading; is the file truncated?", end.guid));
        }
        // An adapter that has a label for its port has one port, or one for each plane.
        let switch = self.draft.node(end.near.0).and_then(|switch| switch.description);
        let implied = switch.and_then(|it| it.port_of_plane()).unwrap_or(PortNumber(1));
        let far = (end.guid, end.label.parse().map_or(implied, PortNumber));

        let is_router = end.description.ends_with("/RT");
        let kind = if is_router { NodeType::Router } else { NodeType::Adapter };
        let mut node = NodeDraft::new(kind, end.guid, far.1.0);
        node.description = Some(end.description.into());
        self.draft.mention_node(node, end.lid, end.line)?;

        let mut port = PortDraft::with_lid(end.line, end.lid);
        port.peer = Some(end.near);
        if let Some(near) = self.draft.port_mut(end.near) {
            port.rate = near.rate;
            port.info.set_state(near.info.state());
        }
        self.draft.add_port(far, port)?;
        self.draft.add_label(far, end.label)?;
        Ok(far)
    }
}

/// A label or a number, a colon, and then a number or a state. A clock's time is none.
fn is_row(line: &str) -> bool {
    let mut cells = line.split(':').map(str::trim);
    let (Some(label), Some(second)) = (cells.next(), cells.next()) else { return false };
    if !may_be_label(label) {
        return false;
    }
    let is_digit = |it: char| it.is_ascii_digit();
    let is_numbered =
        second.starts_with(is_digit) && cells.next().is_some_and(|it| !it.starts_with(is_digit));
    is_numbered || opensm::state_named(second) != PortState::NoChange
}

fn may_be_label(cell: &str) -> bool {
    cell.chars().all(|it| it.is_ascii_alphanumeric() || it == '/')
}

fn may_start_row(line: &str) -> bool {
    let first = line.split(':').next().unwrap_or_default().trim();
    may_be_label(first) && first.contains(|it: char| it.is_ascii_digit() || it == '/')
}

/// Whether a far end shows, by its port or by a chip's name, that it is no adapter.
fn is_on_a_switch(end: &FarEnd<'_>) -> bool {
    let is_cage = end.label.starts_with("sw")
        || end.label.contains('/') && end.label.starts_with(|it: char| it.is_ascii_digit());
    let slot = NodeDescription::from(end.description).slot().unwrap_or_default();
    is_cage
        || end.label.parse().is_ok_and(|number: u8| number > MOST_ADAPTER_PORTS)
        || slot.rsplit('/').next().is_some_and(|chip| chip.starts_with('U'))
}

fn physical_state_named(name: &str) -> PhysicalState {
    const PARTS: [(&str, PhysicalState); 7] = [
        ("UP", PhysicalState::LinkUp),
        ("POLL", PhysicalState::Polling),
        ("DISABLE", PhysicalState::Disabled),
        ("SLEEP", PhysicalState::Sleep),
        ("TRAIN", PhysicalState::Training),
        ("RECOVER", PhysicalState::ErrorRecovery),
        ("TEST", PhysicalState::PhyTest),
    ];
    let name = name.to_ascii_uppercase();
    let known = PARTS.into_iter().find(|(part, _)| name.contains(part));
    known.map_or(PhysicalState::NoChange, |(_, state)| state)
}
