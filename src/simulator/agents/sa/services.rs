//! What the subnet manager's own port has registered in a simulated fabric.

use super::{Records, Subnet, not_recorded};
use crate::wire::sa::{InformInfoRecord, Query, ServiceRecord};
use crate::wire::{Gid, Guid, Lid, PKey};

fn manager_gid(subnet: &Subnet) -> Option<Gid> {
    let port = subnet.lid_owner(subnet.sm_lid())?;
    subnet.is_simulated().then(|| subnet.gid(port))
}

pub fn services(subnet: &Subnet, query: Query<ServiceRecord>) -> Records<ServiceRecord> {
    const FOREVER: u32 = u32::MAX;
    let mut record = ServiceRecord::default();
    record.set_gid(manager_gid(subnet).ok_or_else(|| not_recorded("the SA's services"))?);
    record.set_service_id(Guid(0x0200_0000_0000_0001));
    record.set_pkey(PKey(0xffff));
    record.set_lease_seconds(FOREVER);
    record.set_name("demo.boot".into());
    Ok(query.filter([record]))
}

/// To the traps that say that a port has come or gone.
pub fn subscriptions(subnet: &Subnet, query: Query<InformInfoRecord>) -> Records<InformInfoRecord> {
    const PORT_CAME_AND_WENT: [u16; 2] = [64, 65];
    const SUBNET_MANAGEMENT: u16 = 3;
    const CLASS_MANAGER: u32 = 4;
    let subscriber = manager_gid(subnet).ok_or_else(|| not_recorded("the SA's subscriptions"))?;
    Ok(query.filter((0..).zip(PORT_CAME_AND_WENT).map(|(index, trap)| {
        let mut record = InformInfoRecord::default();
        record.set_subscriber_gid(subscriber);
        record.set_subscriber_index(index);
        record.set_first_lid(Lid::PERMISSIVE);
        record.set_is_generic(1);
        record.set_subscribe(1);
        record.set_trap_type(SUBNET_MANAGEMENT);
        record.set_trap_number(trap);
        record.set_producer_type(CLASS_MANAGER);
        record
    })))
}
