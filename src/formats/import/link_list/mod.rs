//! The output of iblinkinfo, plain or `-l`: a row for each port, down ones too. `lines` reads one
//! line, and `cables` finds the two rows of each cable.
//!
//! It has no models, system GUIDs or node GUIDs, so each port of an adapter becomes a node, under
//! the port's GUID. With `-l` it has no node types either: the rows show which are switches, and a
//! router reads as an adapter.

mod cables;
mod lines;
#[cfg(test)]
mod tests;

use rustc_hash::FxHashMap;

pub use self::lines::is_row as starts_record;
use self::lines::{Heading, Row};
use super::draft::{FabricDraft, NodeDraft, PortDraft, name};
use super::{Imported, MOST_ADAPTER_PORTS, for_each_line};
use crate::formats::ParseError;
use crate::formats::limits::Quota;
use crate::model::{Facts, PortKey};
use crate::text::count;
use crate::wire::smp::{NodeType, PhysicalState, PortState};
use crate::wire::{Guid, PortNumber, Speed};

const RUN_INSTEAD: &str =
    "save all the output of ibnetdiscover, or of iblinkinfo with no option but -l or -p";

/// The rows of one GUID. There is at least one.
struct ListedNode<'a> {
    guid: Guid,
    /// As its heading says.
    kind: Option<NodeType>,
    rows: Vec<Row<'a>>,
}

#[derive(Default)]
struct Listing<'a> {
    nodes: Vec<ListedNode<'a>>,
    index: FxHashMap<Guid, usize>,
    heading: Option<Heading<'a>>,
    /// The line of a heading that no row has followed yet.
    bare_heading: Option<usize>,
    row_count: usize,
}

pub fn read(text: &str) -> Result<Imported, ParseError> {
    let mut listing = Listing::default();
    for_each_line(text, |number, line| listing.line(number, line))?;
    if let Some(line) = listing.bare_heading {
        return Err(ParseError::at(line, "the node has no ports; is the file truncated?"));
    }
    let mut draft = FabricDraft::new(text, Facts::DOWN_STATES);
    // A row's rate comes before its peer, so a row that is cut has not lost part of it.
    draft.unended_line = None;
    for node in &listing.nodes {
        node.add_to(&mut draft)?;
    }
    let cables = cables::pair(&listing.nodes)?;
    listing.ensure_links(&cables)?;
    for &(place, peer) in &cables {
        if let Some(port) = draft.port_mut(place) {
            port.peer = Some(peer);
        }
    }
    listing.add_best_rates(&mut draft);
    listing.add_unlisted_ports(&mut draft)?;
    draft.origin = listing.origin(&cables).map(|guid| (guid, guid));
    draft.warnings.extend(listing.unknown_rates());
    draft.finish()
}

impl<'a> Listing<'a> {
    fn line(&mut self, number: usize, line: &'a str) -> Result<(), String> {
        if let Some(heading) = lines::heading(line) {
            self.heading = Some(heading);
            if let Some(bare) = self.bare_heading.replace(number) {
                return Err(format!("the node on line {bare} has no ports; {RUN_INSTEAD}"));
            }
        } else if lines::is_row(line) {
            self.add_row(lines::row(number, line)?)?;
        }
        Ok(())
    }

    fn add_row(&mut self, mut row: Row<'a>) -> Result<(), String> {
        let (guid, kind) = match (row.near.guid, self.heading) {
            (Some(guid), _) => (guid, None),
            // Either the heading has the GUID, or each row has.
            (None, Some(heading)) if let Some(guid) = heading.guid.xor(row.port_guid) => {
                row.near.name = heading.name;
                self.bare_heading = None;
                (guid, Some(heading.kind))
            }
            (None, _) => return Err(format!("the port's node has no heading; {RUN_INSTEAD}")),
        };
        self.row_count += 1;
        Quota::PORTS.check(self.row_count)?;
        let index = *self.index.entry(guid).or_insert(self.nodes.len());
        if index == self.nodes.len() {
            Quota::NODES.check(index + 1)?;
            self.nodes.push(ListedNode { guid, kind, rows: vec![row] });
            return Ok(());
        }
        let node = &mut self.nodes[index];
        if let Some(same) = node.rows.iter().find(|it| it.near.number == row.near.number) {
            return Err(format!(
                "{} is on line {} already",
                name((guid, row.near.number)),
                same.line
            ));
        }
        let first = &node.rows[0];
        if node.kind != kind || first.near.name != row.near.name {
            return Err(format!("{guid} is another node on line {}", first.line));
        }
        node.rows.push(row);
        Ok(())
    }

    fn rows(&self) -> impl Iterator<Item = &Row<'a>> {
        self.nodes.iter().flat_map(|node| &node.rows)
    }

    /// The only whole listing with no cable is that of a host whose neighbour is silent. With
    /// `-l` that cannot be told from one line of a switch.
    fn ensure_links(&self, cables: &[(PortKey, PortKey)]) -> Result<(), ParseError> {
        let Some(last) = self.rows().last() else { return Ok(()) };
        let is_lone_host = self.row_count == 1
            && self.nodes[0].kind.is_some_and(|kind| kind != NodeType::Switch)
            && last.link.physical == PhysicalState::LinkUp;
        if cables.is_empty() && !is_lone_host {
            let message = format!("the listing ends here, and has no cable; {RUN_INSTEAD}");
            return Err(ParseError::at(last.line, message));
        }
        Ok(())
    }

    /// iblinkinfo leaves out a switch's port only if it did not answer. But a filter may have too,
    /// and then a healthy switch must not be blamed.
    fn add_unlisted_ports(&self, draft: &mut FabricDraft) -> Result<(), ParseError> {
        let has_idle_ports = self.rows().any(|row| row.link.physical == PhysicalState::Polling);
        let (mut example, mut total) = (None, 0);
        for (index, node) in self.nodes.iter().enumerate() {
            if node.kind() != NodeType::Switch {
                continue;
            }
            let line = node.rows[0].line;
            let mut unlisted: Vec<_> =
                (1..node.port_count()).map(|number| (node.guid, PortNumber(number))).collect();
            unlisted.retain(|&place| draft.port_mut(place).is_none());
            let Some(&first) = unlisted.first() else { continue };
            if !node.is_silent() {
                let is_start_lost = index == 0 && node.kind.is_none() && first.1 == PortNumber(1);
                // As `grep NAME` leaves a switch's neighbours.
                let is_picked_out = unlisted.len() > node.rows.len()
                    && node.rows.iter().all(|row| row.far.is_some() && !row.link.is_silent());
                if is_start_lost || is_picked_out || !has_idle_ports {
                    let message = format!("{} is not listed; {RUN_INSTEAD}", name(first));
                    return Err(ParseError::at(line, message));
                }
                example.get_or_insert((line, first));
                total += unlisted.len();
            }
            for place in unlisted {
                let port = PortDraft { line, is_silent: true, ..PortDraft::default() };
                draft.add_port(place, port).map_err(|complaint| ParseError::at(line, complaint))?;
            }
        }
        if let Some((line, place)) = example {
            let message = format!(
                "the listing lacks {}, such as {}; unless lines were lost, the switch did not answer",
                count(total, "port"),
                name(place)
            );
            draft.warnings.push(ParseError::at(line, message));
        }
        Ok(())
    }

    /// The node that was found first comes last. Of its ports, the one that was used leads to the
    /// last switch.
    fn origin(&self, cables: &[(PortKey, PortKey)]) -> Option<Guid> {
        let last_switch = self.nodes.iter().rposition(|node| node.kind() == NodeType::Switch);
        let used = last_switch.and_then(|at| {
            let to_it = cables.iter().filter(|(_, peer)| peer.0 == self.nodes[at].guid);
            to_it.map(|(place, _)| place.0).find(|guid| self.index[guid] > at)
        });
        used.or(self.nodes.last().map(|node| node.guid))
    }

    /// Gives both ends of a link the rate that it could have, as the best that they support.
    fn add_best_rates(&self, draft: &mut FabricDraft) {
        for node in &self.nodes {
            for row in &node.rows {
                let Some(best) = row.could_be else { continue };
                let near = (node.guid, row.near.number);
                let far = draft.port_mut(near).and_then(|port| port.peer);
                for end in far.into_iter().chain([near]) {
                    if let Some(port) = draft.port_mut(end) {
                        port.support(best);
                    }
                }
            }
        }
    }

    fn unknown_rates(&self) -> Option<ParseError> {
        let mut rows = self.rows().filter(|Row { link, .. }| {
            link.rate.is_none() && link.state != PortState::Down && !link.is_silent()
        });
        let (first, lines) = (rows.next()?.line, count(1 + rows.count(), "line"));
        let what = "the link's width or speed is not a known one, and is not recorded";
        Some(ParseError::at(first, format!("{what} ({lines} in all)")))
    }
}

impl ListedNode<'_> {
    fn port_count(&self) -> u8 {
        self.rows.iter().map(|row| row.near.number.0).max().unwrap_or_default()
    }

    fn is_silent(&self) -> bool {
        self.rows.iter().all(|row| row.link.is_silent())
    }

    fn kind(&self) -> NodeType {
        if let Some(kind) = self.kind {
            return kind;
        }
        // Only a switch's ports share a GUID, and planes. No switch of their age is so small.
        let is_plane = |row: &Row<'_>| row.link.rate.is_some_and(|rate| rate.speed >= Speed::Ndr);
        let shares_guid = self.rows.len() > 1 && !self.rows.iter().any(is_plane);
        // An adapter is listed by the ports through which it was reached.
        let has_down_port = self.rows.iter().any(|row| row.link.state == PortState::Down);
        let is_switch = shares_guid || has_down_port || self.port_count() > MOST_ADAPTER_PORTS;
        if is_switch { NodeType::Switch } else { NodeType::Adapter }
    }

    fn add_to(&self, draft: &mut FabricDraft) -> Result<(), ParseError> {
        let (first, kind) = (&self.rows[0], self.kind());
        let mut node = NodeDraft::new(kind, self.guid, self.port_count());
        node.description = Some(first.near.name.0.into());
        let mut management = PortDraft::with_lid(first.line, first.near.lid);
        management.is_silent = self.is_silent() && first.near.lid.0 == 0;
        draft.add_node(node, management).map_err(|it| ParseError::at(first.line, it))?;
        if self.kind.is_none() && kind == NodeType::Adapter && self.is_silent() {
            let message =
                "the node did not answer, and is taken for an adapter, but may be a switch";
            draft.warnings.push(ParseError::at(first.line, message));
        }
        for row in &self.rows {
            let mut port = row.port();
            if kind != NodeType::Switch {
                port.info.set_lid(row.near.lid);
            } else if row.near.lid != first.near.lid {
                let message =
                    format!("switch {} has another LID on line {}", self.guid, first.line);
                return Err(ParseError::at(row.line, message));
            }
            draft.declare(Facts::ACTIVE_RATES, port.rate.is_some());
            let place = (self.guid, row.near.number);
            draft.add_port(place, port).map_err(|it| ParseError::at(row.line, it))?;
        }
        Ok(())
    }
}

impl Row<'_> {
    fn port(&self) -> PortDraft {
        let Self { line, ref link, .. } = *self;
        let is_silent = link.is_silent();
        let mut port = PortDraft { line, rate: link.rate, is_silent, ..PortDraft::default() };
        port.info.set_state(link.state);
        port.info.set_physical_state(link.physical);
        port.info.set_hoq_life(link.hoq_life);
        port.info.set_vl_stall_count(link.vl_stall_count);
        port
    }
}
