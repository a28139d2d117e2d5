//! A device's part and serial numbers, temperatures, fans, supplies and PCIe link.

use super::cables::Depth;
use super::{Definition, Frequency, offers};
use crate::collect::Agent;
use crate::model::DataKind;
use crate::wire::vendor::registers::{
    FanAlarms, FanMap, FanSpeed, PcieInfo, PowerSupplies, SensorMap, SystemInfo, TemperatureSensor,
};

pub const DEFINITION: Definition = Definition {
    kind: DataKind::HARDWARE,
    frequency: Frequency::EverySnapshot,
    read: |agent| Box::pin(read(agent)),
};

async fn read(agent: &Agent<'_>) {
    let is_device = agent.port.number == agent.node.main_port()
        && !agent.sweep.topology.is_internal_node(agent.port.node);
    if is_device && offers::has_registers(agent).await {
        // Few agents get this far, and the rest should not carry its weight.
        Box::pin(read_device(agent)).await;
    }
}

/// One at a time: many of them wait on one slow bus.
async fn read_device(agent: &Agent<'_>) {
    let device = agent.port;
    agent.register_of::<SystemInfo>(device, 0).await;
    if agent.node.is_switch() {
        agent.register_of::<PowerSupplies>(device, 0).await;
    }
    if agent.sweep.wanted.register_depth == Depth::SerialNumbers {
        return;
    }
    agent.register_of::<TemperatureSensor>(device, TemperatureSensor::CHIP).await;
    if !agent.node.is_switch() {
        agent.register_of::<PcieInfo>(device, 0).await;
        return;
    }
    let fitted = agent.register_of::<SensorMap>(device, 0).await.unwrap_or_default().sensors();
    for sensor in TemperatureSensor::BOARD.filter(|sensor| fitted >> sensor & 1 != 0) {
        agent.register_of::<TemperatureSensor>(device, sensor).await;
    }
    agent.register_of::<FanAlarms>(device, 0).await;
    for fan in agent.register_of::<FanMap>(device, 0).await.unwrap_or_default().fans() {
        agent.register_of::<FanSpeed>(device, fan.into()).await;
    }
}
