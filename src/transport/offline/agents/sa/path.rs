//! The path between two ports.

use super::{Failure, NO_RECORDS, Outcome, Subnet, Visit};
use crate::model::PortId;
use crate::wire::sa::PathRecord;
use crate::wire::{Gid, Lid, PKey};

/// Enough of a path to turn a GID into a LID, or the reverse.
pub fn get(subnet: &Subnet, visit: Visit) -> Outcome {
    let (asked, mask) = (visit.request.attribute::<PathRecord>(), visit.request.component_mask());
    let end = |by_gid: u64, gid: Gid, by_lid: u64, lid: Lid| -> Option<PortId> {
        if mask & by_gid != 0 {
            subnet.port_with_guid(gid.guid()).filter(|&port| subnet.gid(port) == gid)
        } else if mask & by_lid != 0 {
            subnet.lid_owner(lid)
        } else {
            Some(subnet.local)
        }
    };
    let source = end(
        PathRecord::BY_SOURCE_GID,
        asked.source_gid(),
        PathRecord::BY_SOURCE_LID,
        asked.source_lid(),
    );
    let destination = end(
        PathRecord::BY_DESTINATION_GID,
        asked.destination_gid(),
        PathRecord::BY_DESTINATION_LID,
        asked.destination_lid(),
    );
    let (source, destination) = source.zip(destination).ok_or(NO_RECORDS)?;
    // A service level matters to nothing that we send here, but of other paths it would be a claim.
    if source != subnet.local && !subnet.is_simulated() {
        return Err(Failure::NotRecorded("paths between other ports".into()));
    }

    let mut record = PathRecord::default();
    record.set_source_gid(subnet.gid(source));
    record.set_source_lid(subnet.topology().lid(source).ok_or(NO_RECORDS)?);
    record.set_destination_gid(subnet.gid(destination));
    record.set_destination_lid(subnet.topology().lid(destination).ok_or(NO_RECORDS)?);
    record.set_reversible(true);
    record.set_pkey(PKey(0xffff));
    visit.reply(&record)
}
