//! The legacy wording of a link, as in iblinkinfo and `ibqueryerrors -r`:
//!
//! ```text
//! 20    2[  ] ==( 2X   53.125 Gbps Active/  LinkUp)==>   3    1[  ] "node001" (Could be 4X )
//!       socket  state                                    far end
//! ```

use std::fmt::{self, Display};

use crate::model::{Boards, NameMap, PortId, Topology};
use crate::wire::Width;
use crate::wire::smp::{ExtendedSpeeds, MlnxExtPortInfo, PortInfo, PortState};

/// Stands for the far end of a port that has none.
pub const NO_FAR_END: &str = "           [  ] \"\" ( )";

pub struct LinkText<'a> {
    pub topology: &'a Topology,
    pub names: &'a NameMap,
    boards: Boards,
}

impl<'a> LinkText<'a> {
    pub fn new(topology: &'a Topology, names: &'a NameMap) -> Self {
        Self { topology, names, boards: Boards::of(topology) }
    }

    /// A port that did not answer prints as all zeros.
    pub fn info(&self, port: PortId) -> PortInfo {
        self.topology[port.node].port_info(port.number).copied().unwrap_or_default()
    }

    fn vendor(&self, port: PortId) -> MlnxExtPortInfo {
        self.topology
            .port(port)
            .and_then(|port| port.vendor.as_deref().copied())
            .unwrap_or_default()
    }

    /// The port's number, and in brackets that of its socket on a director: `  19[ 1]`.
    pub fn socket(&self, port: PortId) -> impl Display {
        fmt::from_fn(move |f| match self.boards.external_port(self.topology, port) {
            Some(external) => write!(f, "{:4}[{external:2}]", port.number),
            None => write!(f, "{:4}[  ]", port.number),
        })
    }

    /// Width, speed and both states, in parentheses.
    pub fn state(&self, port: PortId) -> impl Display {
        fmt::from_fn(move |f| {
            let (node, info) = (&self.topology[port.node], self.info(port));
            let extended = info.extended_speed_active(node.capabilities(port.number));
            // Without the capabilities, the speed fields cannot be told apart.
            let (width, speed) = match node.end_port_info(port.number) {
                Some(_) => (info.width_active(), info.speed_active()),
                None => (0, 0),
            };
            let width = PortInfo::width_text(width);
            match extended {
                _ if info.state() == PortState::Down => write!(f, "({:13}", ""),
                ExtendedSpeeds(0) if self.vendor(port).runs_fdr10() => {
                    write!(f, "({width:>3} {:>18}", "10.0 Gbps (FDR10)")
                }
                ExtendedSpeeds(0) => write!(f, "({width:>3} {:>18}", PortInfo::speed_text(speed)),
                _ => write!(f, "({width:>3} {:>18}", extended.active_text()),
            }?;
            write!(f, " {:>6}/{:>8})", info.state(), info.physical_state())
        })
    }

    /// The LID, socket and name at the other end of a port's cable, and what the link could be.
    pub fn far_end(&self, port: PortId) -> Option<impl Display> {
        let peer = self.topology.peer(port)?;
        Some(fmt::from_fn(move |f| {
            let node = &self.topology[peer.node];
            let (lid, name) = (node.reported_lid(peer.number), self.names.legacy_of(node));
            write!(f, "{lid:6} {} \"{name}\" (", self.socket(peer))?;
            if self.has_rate_only(port) && self.has_rate_only(peer) {
                return f.write_str(" )");
            }
            self.could_be_wider(port, peer, f)?;
            f.write_str(" ")?;
            self.could_be_faster(port, peer, f)?;
            f.write_str(")")
        }))
    }

    /// A topology file says what a port runs at, but not what it supports.
    fn has_rate_only(&self, port: PortId) -> bool {
        let info = self.info(port);
        info.width_supported() | info.speed_supported() == 0 && self.topology.rate(port).is_some()
    }

    fn could_be_wider(&self, port: PortId, peer: PortId, f: &mut fmt::Formatter) -> fmt::Result {
        let (near, far) = (self.info(port), self.info(peer));
        let common = Width::in_mask(near.width_supported() & far.width_supported());
        match common.max().unwrap_or(Width::X1).bit() {
            best if best & near.width_active() != 0 => Ok(()),
            best => write!(f, "Could be {}", PortInfo::width_text(best)),
        }
    }

    fn could_be_faster(&self, port: PortId, peer: PortId, f: &mut fmt::Formatter) -> fmt::Result {
        let capabilities = |end: PortId| self.topology[end.node].capabilities(end.number);
        let extended = |end| self.info(end).extended_speeds_supported(capabilities(end)).0;
        let has_fdr10 = |end| self.vendor(end).speed_supported() & MlnxExtPortInfo::FDR10 != 0;
        let highest = |mask: u8| 1 << mask.max(1).ilog2();
        let near = self.info(port);

        if extended(port) != 0 && extended(peer) != 0 {
            let best = highest(extended(port) & extended(peer));
            if best & near.extended_speed_active(capabilities(port)).0 == 0 {
                write!(f, "Could be {}", ExtendedSpeeds(best).active_text())?;
            }
        } else if has_fdr10(port) && has_fdr10(peer) {
            // The vendor's attribute is read only on links that report QDR.
            if !self.vendor(port).runs_fdr10() {
                f.write_str("Could be FDR10 (Found link at QDR but expected speed is FDR10)")?;
            }
        } else {
            let best = highest(near.speed_supported() & self.info(peer).speed_supported());
            if best & near.speed_active() == 0 {
                write!(f, "Could be {}", PortInfo::speed_text(best))?;
            }
        }
        Ok(())
    }
}
