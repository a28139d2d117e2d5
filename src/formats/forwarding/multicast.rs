//! The lines of a multicast table.

use std::io::{self, Write};

use super::{Selection, Switch};
use crate::model::PortSet;
use crate::wire::smp::MulticastBlock;
use crate::wire::{Lid, PortNumber};

/// Writes the column heads and the entries, and returns the number of entries.
pub fn write(
    text: &mut Vec<u8>,
    switch: &Switch,
    selection: &Selection,
    entries: impl Iterator<Item = (Lid, PortSet)>,
) -> io::Result<usize> {
    let last_port = switch.node.port_count();
    if selection.brief {
        text.extend(b" MLid       Port Mask\n");
    } else {
        write_ruler(text, last_port);
    }
    if selection.verbose {
        let (capacity, top) = (switch.info.multicast_capacity(), switch.info.multicast_top());
        writeln!(text, "Switch multicast mlid capability is {capacity} top is {top:#x}")?;
    }

    let mut count = 0;
    for (lid, ports) in entries {
        write!(text, "{lid:#06x}      ")?;
        if selection.brief {
            let masks = &ports.0[..=usize::from(last_port) / MulticastBlock::PORTS];
            masks.iter().try_for_each(|mask| write!(text, "{mask:04x}"))?;
            text.push(b'\n');
        } else {
            write_columns(text, last_port, |port| {
                if ports.contains(PortNumber(port)) { b'x' } else { b' ' }
            });
        }
        count += 1;
    }
    Ok(count)
}

/// The ports' numbers, tens above units.
fn write_ruler(text: &mut Vec<u8>, last_port: u8) {
    if last_port > 9 {
        text.extend(b"            ");
        write_columns(text, last_port, |port| if port % 10 == 0 { b'0' + port / 10 } else { b' ' });
    }
    text.extend(b"     Ports: ");
    write_columns(text, last_port, |port| b'0' + port % 10);
    text.extend(b" MLid\n");
}

/// A mark for each port, and the end of the line.
fn write_columns(text: &mut Vec<u8>, last_port: u8, mark: impl Fn(u8) -> u8) {
    text.extend((0..=last_port).flat_map(|port| [mark(port), b' ']));
    text.push(b'\n');
}
