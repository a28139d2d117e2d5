//! Joining and leaving multicast groups.

use super::Subnet;
use crate::model::PortId;
use crate::wire::Lid;

impl Subnet {
    /// Each group with its members; `None` for a saved fabric, which does not record them.
    pub(in crate::simulator) fn groups(&self) -> Option<impl Iterator<Item = (Lid, &[PortId])>> {
        let groups = self.simulation.as_ref()?.groups.iter();
        Some(groups.map(|(&lid, members)| (lid, members.as_slice())))
    }

    /// The subnet manager routes the group afresh at once.
    pub(in crate::simulator) fn set_membership(
        &mut self,
        group: Lid,
        port: PortId,
        is_member: bool,
    ) {
        let members = self.simulation_mut().groups.entry(group).or_default();
        members.retain(|&member| member != port);
        members.extend(is_member.then_some(port));
        self.sweep();
    }
}
