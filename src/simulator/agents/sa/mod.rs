//! The subnet administrator, which answers from what the snapshot holds: as OpenSM would, and in
//! its order. No key is recorded, so any SM_Key but zero counts as the right one.
//!
//! Here each kind of record is led to its module: `topology`, `tables`, `path`, `multicast` or
//! `services`. `ports` tells them which ports a query is about, and in which order.

mod multicast;
mod path;
mod ports;
mod services;
mod tables;
#[cfg(test)]
mod tests;
mod topology;

use super::{NoAttribute, Outcome, Subnet, Visit};
use crate::model::{DataKind, Facts};
use crate::wire::sa::{
    self, GuidRecord, InformInfoRecord, LinkRecord, MemberRecord, MulticastRecord, NodeRecord,
    PKeyRecord, PathRecord, PortInfoRecord, Query, Record, Refusal, ServiceRecord, SlToVlRecord,
    SmInfoRecord, SwitchInfoRecord, UnicastRecord, VlArbitrationRecord,
};
use crate::wire::{Attribute, Class, ClassPortInfo, Key, MadStatus, Method, Peer};

type Records<R> = Result<Vec<R>, NoAttribute>;

impl From<Refusal> for NoAttribute {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal.into())
    }
}

pub fn answer(subnet: &mut Subnet, visit: Visit) -> Outcome {
    if subnet.lid_owner(subnet.sm_lid()) != Some(visit.agent) {
        return Err(NoAttribute::UNSUPPORTED);
    }
    let is_trusted = visit.request.sa_key() != Key(0);
    let mut reply = match (visit.request.attribute_id(), visit.request.method()) {
        (MemberRecord::ID, Method::SET | Method::DELETE) => multicast::change(subnet, visit),
        (_, method) if !method.only_reads() => Err(NoAttribute::UNSUPPORTED),
        (ClassPortInfo::ID, Method::GET) => class_port_info(subnet, visit),
        (PathRecord::ID, Method::GET) => path::get(subnet, visit),
        (PathRecord::ID, _) => select(subnet, visit, path::table),
        (NodeRecord::ID, _) => select(subnet, visit, topology::nodes),
        (PortInfoRecord::ID, _) => select(subnet, visit, topology::ports),
        (SwitchInfoRecord::ID, _) => select(subnet, visit, topology::switches),
        (LinkRecord::ID, _) => select(subnet, visit, topology::links),
        (SmInfoRecord::ID, _) => select(subnet, visit, topology::managers),
        (UnicastRecord::ID, _) => select(subnet, visit, tables::unicast),
        (MulticastRecord::ID, _) => select(subnet, visit, tables::multicast),
        (GuidRecord::ID, _) => select(subnet, visit, tables::guids),
        (SlToVlRecord::ID, _) => select(subnet, visit, tables::sl_to_vl),
        (VlArbitrationRecord::ID, _) => select(subnet, visit, tables::arbitration),
        (PKeyRecord::ID, _) if is_trusted => select(subnet, visit, tables::pkeys),
        (PKeyRecord::ID, _) => Err(Refusal::Invalid.into()),
        (MemberRecord::ID, _) => {
            select(subnet, visit, |subnet, query| multicast::members(subnet, query, is_trusted))
        }
        (ServiceRecord::ID, _) => select(subnet, visit, services::services),
        (InformInfoRecord::ID, _) => select(subnet, visit, services::subscriptions),
        _ => Err(visit.unknown(subnet)),
    }?;
    reply.set_sa_key(Key(0));
    Ok(reply)
}

/// Answers a Get or a GetTable with the records that `find` gives.
fn select<R: Record>(
    subnet: &Subnet,
    visit: Visit,
    find: impl FnOnce(&Subnet, Query<R>) -> Records<R>,
) -> Outcome {
    let records = find(subnet, Query::of(visit.request))?;
    match (visit.request.method(), &records[..]) {
        (Method::GET, [record]) => visit.reply(record),
        (Method::GET, []) => Err(Refusal::NoRecords.into()),
        (Method::GET, _) => Err(Refusal::TooManyRecords.into()),
        _ => {
            let mut reply = visit.request.reply(MadStatus::OK);
            sa::write_table(&mut reply, &records);
            Ok(reply)
        }
    }
}

fn class_port_info(subnet: &Subnet, visit: Visit) -> Outcome {
    if !subnet.is_simulated() {
        return visit.recall(subnet);
    }
    const MULTICAST_AND_CAPABILITY_MATCHING: u16 = 0x2200;
    let mut info = ClassPortInfo::default();
    info.set_base_version(1);
    info.set_class_version(Class::SA.version());
    info.set_capability_mask(MULTICAST_AND_CAPABILITY_MATCHING);
    info.set_capability_mask2(sa::REPORTS_MULTICAST_TOP);
    info.set_response_time_value(16);
    info.set_redirect_qp(1);
    info.set_redirect_qkey(Peer::GSI_QKEY);
    visit.reply(&info)
}

fn not_recorded(what: &str) -> NoAttribute {
    NoAttribute::NotRecorded(what.to_owned())
}

fn require_kind(subnet: &Subnet, kind: DataKind, what: &str) -> Result<(), NoAttribute> {
    subnet.snapshot.kinds.contains(kind).then_some(()).ok_or_else(|| not_recorded(what))
}

/// A topology read from text has only the outline of each attribute.
fn require_details(subnet: &Subnet, what: &str) -> Result<(), NoAttribute> {
    subnet.snapshot.facts.contains(Facts::DETAILS).then_some(()).ok_or_else(|| not_recorded(what))
}
