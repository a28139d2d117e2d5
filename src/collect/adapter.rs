//! The local adapter, for a fabric that has no driver to describe it.

use crate::fabric::{Error, Fabric};
use crate::model::{Adapter, AdapterPort, Facts};
use crate::transport::LocalPort;
use crate::wire::smp::{MlnxExtPortInfo, NodeInfo, PortInfo};
use crate::wire::{Rate, Route, Width};

/// Asks the local node about itself and about the port in use.
pub async fn local_adapter(fabric: &Fabric, local: LocalPort) -> Result<Adapter, Error> {
    let here = Route::LOCAL.into();
    let node: NodeInfo = fabric.get(here, 0).await?;
    let info: PortInfo = fabric.get(here, local.number.into()).await?;
    let vendor: Option<MlnxExtPortInfo> = fabric.get(here, local.number.into()).await.ok();
    let speed = info.speed(info.capabilities(), vendor.as_ref());
    let rate = Width::from_bit(info.width_active()).zip(speed);
    let has_details = fabric.facts().contains(Facts::DETAILS);
    let port = AdapterPort {
        number: local.number,
        state: Some(local.state),
        physical_state: Some(local.physical_state),
        rate: rate.map(|(width, speed)| Rate { width, speed }.into()),
        lid: Some(local.lid),
        lmc: Some(local.lmc),
        sm_lid: has_details.then_some(local.sm_lid),
        capability_mask: has_details.then_some(info.capability_mask()),
        gid: Some(local.gid),
        link_layer: Some("InfiniBand".into()),
    };
    Ok(Adapter {
        name: local.device,
        node_type: Some(node.node_type()),
        model: node.has_vendor_port_info().then(|| format!("MT{}", node.device_id())),
        firmware_version: None,
        hardware_version: has_details.then(|| format!("{:#x}", node.revision())),
        node_guid: Some(node.node_guid()),
        system_guid: fabric.facts().contains(Facts::SYSTEM_GUIDS).then_some(node.system_guid()),
        ports: vec![port],
    })
}
