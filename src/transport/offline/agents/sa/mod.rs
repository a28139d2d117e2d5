//! The subnet administrator, which answers from what the snapshot holds.

mod path;

use super::{Failure, Outcome, Subnet, Visit};
use crate::wire::sa::PathRecord;
use crate::wire::{Attribute, MadStatus, Method};

const NO_RECORDS: Failure = Failure::Refused(MadStatus(0x0300));

pub fn answer(subnet: &mut Subnet, visit: Visit) -> Outcome {
    if subnet.lid_owner(subnet.sm_lid()) != Some(visit.agent) {
        return Err(Failure::UNSUPPORTED);
    }
    match (visit.request.attribute_id(), visit.request.method()) {
        (PathRecord::ID, Method::GET) => path::get(subnet, visit),
        _ => Err(visit.unknown(subnet)),
    }
}
