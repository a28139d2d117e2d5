//! Faults of the physical layer.
//!
//! `cable` and `device` judge one cable or one device, for `check` as for `link`, `cables` and
//! `inventory`, so that they agree. `cable_checks` and `device_checks` make findings of that.

mod ber;
mod cable;
mod cable_checks;
mod device;
mod device_checks;
mod module;

pub use self::ber::is_too_brief;
pub use self::cable::{CableEnd, JudgedCable, Symptom, sockets};
pub(super) use self::cable_checks::{Survey, bit_errors, modules};
pub use self::device::{DeviceFault, Part, device_faults};
pub(super) use self::device_checks::{hardware, pcie};

use super::Inputs;
use super::finding::Findings;
use crate::error::ErrorKind;
use crate::model::DataKind;
use crate::text::count;

/// Why a check has nothing to look at.
const NO_REGISTERS: &str = "no device gave NVIDIA's registers";

/// Says which devices have no registers, where others have. That is no fault of theirs.
fn admit_unequipped(inputs: &Inputs, kind: DataKind, found: &mut Findings) {
    let topology = inputs.topology();
    let lacking = inputs.snapshot.unread(kind).filter(|&(port, why)| {
        why.kind == ErrorKind::Unsupported && topology.end_port(port) == port
    });
    let mut nodes: Vec<_> = lacking.map(|(port, _)| port.node).collect();
    nodes.dedup();
    if !nodes.is_empty() {
        let (number, names) = (count(nodes.len(), "device"), inputs.node_set(nodes));
        found.leave_out(format!("there are no registers to read in {number}: {names}"));
    }
}
