//! The ping and sysstat servers, which every simulated host runs.

use super::{NoAttribute, Outcome, Subnet, Visit, lacking};
use crate::wire::Oui;
use crate::wire::services::{Cpu, Host};

const CPUS: usize = 8;

pub fn answer(subnet: &Subnet, visit: Visit) -> Outcome {
    let node = &subnet.snapshot.topology[visit.agent.node];
    if !subnet.is_simulated() || node.is_switch() || visit.request.oui() != Oui::OPEN_FABRICS {
        return Err(lacking(subnet, visit.agent, "the ping or sysstat server"));
    }
    let description = node.description.unwrap_or_default().text().into_owned();
    let cpu = Cpu { model: Some("Simulated processor".into()), clock_mhz: Some(2400.0) };
    let name = description.split(' ').next().unwrap_or_default().to_owned();
    Host { name, cpus: vec![cpu; CPUS] }.answer(visit.request).ok_or(NoAttribute::Silent)
}
