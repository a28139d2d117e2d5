//! Finding the port at which a request arrives.

use super::Subnet;
use crate::model::{NoExit, PortId};
use crate::wire::smp::NodeInfo;
use crate::wire::{Class, DirectedPath, Lid, Packet, PortNumber};

/// A packet that has come this far is in a loop: no node is more than 63 hops from the start.
const LOOPING_HOPS: usize = 256;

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
        // An adapter sends in whichever of its planes leads there.
        let send = |from, lid| {
            let planes = || self.topology().adapter_planes(from).into_iter();
            let in_plane = |plane| self.forward(plane, lid, |_| ());
            in_plane(from).or_else(|| planes().filter(|&it| it != from).find_map(in_plane))
        };
        let arrival = send(self.local, lid)?;
        let agent = self.topology().end_port(arrival);
        if let Some(home) = self.topology().lid(self.local) {
            send(agent, home)?;
        }
        // A switch's own word on where it receives by LID outranks what the tables suggest.
        let said = self.snapshot.answers.get::<NodeInfo>(agent, 0);
        Some(said.map_or(arrival, |info| arrival.node.port(info.local_port())))
    }

    /// Only switches pass an SMP on, and an adapter sends its own by the local port alone.
    fn follow(&self, start: PortId, path: &DirectedPath) -> Option<PortId> {
        path.hops().enumerate().try_fold(start, |at, (hop, number)| {
            let out = at.node.port(number);
            let may_leave = self.topology()[at.node].is_switch() || (hop == 0 && out == self.local);
            if may_leave { self.far_end(out) } else { None }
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
        let topology = self.topology();
        let mut at = from;
        for hop in 0..LOOPING_HOPS {
            let node = &topology[at.node];
            if node.end_port_info(at.number).is_some_and(|info| info.has_lid(lid)) {
                return Some(at);
            }
            let exit = match self.snapshot.unicast.get(&at.node) {
                _ if !node.is_switch() && hop == 0 => Ok(at.number),
                _ if !node.is_switch() => return None,
                Some(table) => table.exit(lid, node.unicast_top(), node.info.port_count()),
                None => Err(NoExit::Unread),
            };
            let exit = match exit {
                Ok(PortNumber::MANAGEMENT) | Err(NoExit::NoEntry | NoExit::NoSuchPort(_)) => {
                    return None;
                }
                Err(NoExit::Unread) => return self.entrance(lid),
                Ok(number) => at.node.port(number),
            };
            if topology.may_lead_further(exit) {
                return self.entrance(lid);
            }
            at = topology.peer(exit)?;
            leave(exit);
        }
        None
    }

    /// The port by which a LID's owner is reached: on a switch, the one that discovery came by.
    fn entrance(&self, lid: Lid) -> Option<PortId> {
        let owner = self.lid_owner(lid)?;
        let node = &self.topology()[owner.node];
        Some(if node.is_switch() { owner.node.port(node.info.local_port()) } else { owner })
    }
}
