//! Finding the port at which a request arrives.

use super::Subnet;
use crate::model::PortId;
use crate::wire::smp::{NodeInfo, PortInfo};
use crate::wire::{Class, DirectedPath, Lid, Packet, PortNumber};

/// A packet that has come this far is in a loop: no node is more than 63 hops from the start.
const LOOPING_HOPS: usize = 256;

/// What becomes of a packet at one node on its way.
enum Step {
    Leaves {
        by: PortId,
        arrives_at: PortId,
    },
    Dropped,
    /// The table was not recorded, or the next node did not answer, though it may well forward.
    Unknown,
}

impl Subnet {
    /// Where a request arrives, provided that an agent there is awake and its reply finds its way
    /// back.
    pub(super) fn deliver(&self, request: &Packet) -> Option<PortId> {
        let lid = request.peer.lid;
        let mut arrival = if lid == Lid::PERMISSIVE { self.local } else { self.round_trip(lid)? };
        if request.mad.class() == Class::SMP_DIRECTED {
            arrival = self.follow(arrival, &request.mad.path()?)?;
        }
        (!self.is_hung(arrival.node)).then_some(arrival)
    }

    fn round_trip(&self, lid: Lid) -> Option<PortId> {
        let arrival = self.forward(self.local, lid, |_| ())?;
        if let Some(home) = self.topology().lid(self.local) {
            self.forward(self.snapshot.topology.end_port(arrival), home, |_| ())?;
        }
        // A switch's own word on where it receives by LID outranks what the tables suggest.
        let said =
            self.snapshot.answers.get::<NodeInfo>(self.snapshot.topology.end_port(arrival), 0);
        Some(said.map_or(arrival, |info| arrival.node.port(info.local_port())))
    }

    /// Only switches pass an SMP on, and an adapter sends its own by the local port alone.
    fn follow(&self, start: PortId, path: &DirectedPath) -> Option<PortId> {
        path.hops().enumerate().try_fold(start, |at, (hop, number)| {
            let out = at.node.port(number);
            let may_leave = self.topology()[at.node].is_switch() || (hop == 0 && out == self.local);
            self.far_end(out).filter(|_| may_leave)
        })
    }

    /// Takes a packet from an end port to `lid`, and shows `leave` each port that it leaves by.
    /// Where the way is not known, the packet goes straight to the owner of the LID.
    pub(super) fn forward(
        &self,
        from: PortId,
        lid: Lid,
        mut leave: impl FnMut(PortId),
    ) -> Option<PortId> {
        let mut at = from;
        for hop in 0..LOOPING_HOPS {
            if self.has_lid(at, lid) {
                return Some(at);
            }
            match self.step(at, lid, hop == 0) {
                Step::Leaves { by, arrives_at } => {
                    leave(by);
                    at = arrives_at;
                }
                Step::Dropped => return None,
                Step::Unknown => return self.lid_owner(lid).map(|owner| self.entrance(owner)),
            }
        }
        None
    }

    fn has_lid(&self, port: PortId, lid: Lid) -> bool {
        let info = self.topology()[port.node].end_port_info(port.number);
        info.is_some_and(|info| info.lid().range(info.lmc()).any(|own| own == lid))
    }

    fn step(&self, at: PortId, lid: Lid, is_sender: bool) -> Step {
        let node = &self.topology()[at.node];
        let number = match self.snapshot.unicast.get(&at.node) {
            _ if !node.is_switch() => Some(at.number).filter(|_| is_sender),
            Some(_) if node.switch.is_some_and(|switch| lid > switch.unicast_top()) => None,
            Some(table) if table.knows(lid) => table.port(lid),
            _ => return Step::Unknown,
        };
        let Some(number) = number.filter(|&number| number != PortNumber::MANAGEMENT) else {
            return Step::Dropped;
        };
        let by = at.node.port(number);
        match self.topology().port(by) {
            Some(port) => match port.peer {
                Some(arrives_at) => Step::Leaves { by, arrives_at },
                None if port.info.as_ref().is_none_or(PortInfo::is_link_up) => Step::Unknown,
                None => Step::Dropped,
            },
            None if number.0 <= node.info.port_count() => Step::Unknown,
            None => Step::Dropped,
        }
    }

    /// The port by which an end port is reached: on a switch, the one that discovery came by.
    fn entrance(&self, owner: PortId) -> PortId {
        let node = &self.topology()[owner.node];
        if node.is_switch() { owner.node.port(node.info.local_port()) } else { owner }
    }
}
