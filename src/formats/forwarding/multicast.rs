//! The lines of a multicast table.

use std::io::{self, Write};

use super::Switch;
use crate::model::PortSet;
use crate::wire::smp::MulticastBlock;
use crate::wire::{Lid, PortNumber};

/// The column heads and the entries.
pub fn write(out: &mut impl Write, switch: &Switch, groups: &[(Lid, PortSet)]) -> io::Result<()> {
    let last_port = switch.node.info.port_count();
    if switch.selection.brief {
        writeln!(out, " MLid       Port Mask")?;
    } else {
        if last_port > 9 {
            let tens = |port| if port % 10 == 0 { b'0' + port / 10 } else { b' ' };
            write_marks(out, "", last_port, tens)?;
        }
        write_marks(out, "     Ports:", last_port, |port| b'0' + port % 10)?;
        writeln!(out, " MLid")?;
    }
    if switch.selection.verbose {
        let info = switch.node.switch.unwrap_or_default();
        let (capacity, top) = (info.multicast_capacity(), info.multicast_top());
        writeln!(out, "Switch multicast mlid capability is {capacity} top is {top:#x}")?;
    }
    for (lid, ports) in groups {
        if switch.selection.brief {
            let masks = &ports.0[..=usize::from(last_port) / MulticastBlock::PORTS];
            write!(out, "{lid:#06x}      ")?;
            masks.iter().try_for_each(|mask| write!(out, "{mask:04x}"))?;
            writeln!(out)?;
        } else {
            let mark = |port| if ports.contains(PortNumber(port)) { b'x' } else { b' ' };
            write_marks(out, &format!("{lid:#06x}"), last_port, mark)?;
        }
    }
    Ok(())
}

/// A line with a mark for each port.
fn write_marks(
    out: &mut impl Write,
    label: &str,
    last: u8,
    mark: impl Fn(u8) -> u8,
) -> io::Result<()> {
    write!(out, "{label:12}")?;
    (0..=last).try_for_each(|port| out.write_all(&[mark(port), b' ']))?;
    writeln!(out)
}
