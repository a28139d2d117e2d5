//! The lines of a unicast table. They are put together by hand: a large fabric has millions.

use std::io::{self, Write};

use super::{Dialect, Listing, Switch};
use crate::wire::{Guid, Lid, PortNumber};

/// The LIDs of the port that was last named. Its further LIDs are listed as paths to it.
#[derive(Default)]
struct Paths {
    base: i32,
    last: i32,
    guid: Guid,
}

/// The column heads and the entries.
pub fn write(
    out: &mut impl Write,
    listing: &Listing,
    switch: &Switch,
    routes: &[(Lid, PortNumber)],
) -> io::Result<()> {
    writeln!(out, "  Lid  Out   Destination\n       Port     Info ")?;
    let mut paths = Paths::default();
    for &(lid, port) in routes {
        out.write_all(&lid_and_port(lid, port))?;
        let is_routed = switch.leads_somewhere(port);
        match listing.notes.get(usize::from(lid.0)) {
            _ if switch.selection.brief => {}
            _ if i32::from(lid.0) <= paths.last => paths.write(out, lid, is_routed)?,
            _ if !is_routed => write!(out, ": (illegal port)")?,
            Some(Some((owner, note))) => {
                if owner.lmc > 0 {
                    let base = i32::from(owner.base_lid.0);
                    paths =
                        Paths { base, last: base + (1 << owner.lmc) - 1, guid: owner.port_guid };
                }
                out.write_all(note.as_bytes())?;
            }
            _ => {
                paths.guid = Guid(0);
                match listing.dialect {
                    Dialect::Ibroute => write!(out, ": (unknown node and type)")?,
                    Dialect::DumpFts => write!(out, ": (node info not available fabric scan)")?,
                }
            }
        }
        out.write_all(b"\n")?;
    }
    Ok(())
}

impl Paths {
    fn write(&self, out: &mut impl Write, lid: Lid, is_routed: bool) -> io::Result<()> {
        let (index, count) = (i32::from(lid.0) - self.base, self.last - self.base + 1);
        match self.guid {
            _ if !is_routed => write!(out, ": (path #{index} - illegal port)"),
            Guid(0) => write!(out, ": (path #{} out of {count})", index + 1),
            guid => write!(out, ": (path #{} out of {count}: portguid {guid})", index + 1),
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
