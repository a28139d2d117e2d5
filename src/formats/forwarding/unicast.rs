//! The lines of a unicast table.

use std::io::{self, Write};

use super::{Dialect, Listing, Switch};
use crate::model::Destination;
use crate::wire::{Guid, Lid, PortNumber};

/// What follows each LID's port. It is worded once, and copied for every switch.
pub struct Notes<'a> {
    by_lid: Vec<Option<(&'a Destination, String)>>,
    unknown: &'static str,
    brief: bool,
}

/// The LIDs of the port that was last named. Its further LIDs are listed as paths to it.
#[derive(Default)]
struct Paths {
    base: i32,
    last: i32,
    port_guid: Guid,
}

impl<'a> Notes<'a> {
    pub fn new(listing: &'a Listing) -> Self {
        let mut by_lid = Vec::new();
        for (lid, destination) in &listing.destinations {
            let Destination { node_type, node_guid, port_guid, description, .. } = destination;
            let name = listing.names.legacy(*node_guid, description);
            by_lid.resize(lid.0.into(), None);
            by_lid.push(Some((
                destination,
                format!(": ({node_type} portguid {port_guid}: '{name}')"),
            )));
        }
        let unknown = match listing.dialect {
            Dialect::Ibroute => ": (unknown node and type)",
            Dialect::DumpFts => ": (node info not available fabric scan)",
        };
        Self { by_lid, unknown, brief: listing.selection.brief }
    }

    /// Writes the column heads and the entries, and returns the number of entries.
    pub fn write(
        &self,
        text: &mut Vec<u8>,
        switch: &Switch,
        entries: impl Iterator<Item = (Lid, PortNumber)>,
    ) -> io::Result<usize> {
        text.extend(b"  Lid  Out   Destination\n       Port     Info \n");
        let (mut paths, mut count) = (Paths::default(), 0);
        for (lid, port) in entries {
            text.extend(lid_and_port(lid, port));
            if !self.brief {
                self.write_note(text, lid, switch.leads_somewhere(port), &mut paths)?;
            }
            text.push(b'\n');
            count += 1;
        }
        Ok(count)
    }

    fn write_note(
        &self,
        text: &mut Vec<u8>,
        lid: Lid,
        is_routed: bool,
        paths: &mut Paths,
    ) -> io::Result<()> {
        if i32::from(lid.0) <= paths.last {
            return paths.write(text, lid, is_routed);
        }
        if !is_routed {
            return text.write_all(b": (illegal port)");
        }
        let Some(Some((destination, note))) = self.by_lid.get(usize::from(lid.0)) else {
            paths.port_guid = Guid(0);
            return text.write_all(self.unknown.as_bytes());
        };
        if destination.lmc > 0 {
            let base = i32::from(destination.base_lid.0);
            let last = base + (1 << destination.lmc) - 1;
            *paths = Paths { base, last, port_guid: destination.port_guid };
        }
        text.write_all(note.as_bytes())
    }
}

impl Paths {
    fn write(&self, text: &mut Vec<u8>, lid: Lid, is_routed: bool) -> io::Result<()> {
        let (index, count) = (i32::from(lid.0) - self.base, self.last - self.base + 1);
        match self.port_guid {
            _ if !is_routed => write!(text, ": (path #{index} - illegal port)"),
            Guid(0) => write!(text, ": (path #{} out of {count})", index + 1),
            guid => write!(text, ": (path #{} out of {count}: portguid {guid})", index + 1),
        }
    }
}

/// Such as `0x001f 010 `.
fn lid_and_port(lid: Lid, port: PortNumber) -> [u8; 11] {
    let [a, b, c, d] =
        [12, 8, 4, 0].map(|shift| b"0123456789abcdef"[usize::from(lid.0 >> shift & 15)]);
    let [x, y, z] = [100, 10, 1].map(|place| b'0' + port.0 / place % 10);
    [b'0', b'x', a, b, c, d, b' ', x, y, z, b' ']
}
