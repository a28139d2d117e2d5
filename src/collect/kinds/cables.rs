//! Each port's module and bit errors, from NVIDIA's registers.
//!
//! Ports are addressed as mlxlink addresses them: by local port, which on a switch is looked up.
//! The module's latched flags are left alone, since reading them may clear them.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::future::ready;

use futures_util::{StreamExt, stream};

use super::{Definition, Frequency, offers};
use crate::collect::{Agent, Sweep};
use crate::error::ErrorKind;
use crate::model::{DataKind, PortId, Unread};
use crate::wire::Attribute;
use crate::wire::vendor::registers::{
    BitCounters, CoarseModulePage, DiagnosisPage, FecBins, FecHistogram, LaneMapping, LinkDownPage,
    LinkEvents, ModulePage, ModuleType, OperationPage, PortMapping,
};

pub const DEFINITION: Definition = Definition {
    kind: DataKind::CABLES,
    frequency: Frequency::EverySnapshot,
    read: |agent| Box::pin(read(agent)),
};

/// A node answers one at a time, so a second keeps it busy and more would only queue.
const AT_ONCE: usize = 2;

/// How much to read of each port.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Depth {
    /// Those alone, and likewise of the hardware.
    SerialNumbers,
    /// Those alone.
    BitErrors,
    /// The bit errors and the module, and of a port in trouble its FEC and what the firmware says of it.
    #[default]
    Verdict,
    /// Also the FEC of every link.
    Listing,
    Everything,
}

struct Reader<'a, 'sweep> {
    agent: &'a Agent<'sweep>,
    depth: Depth,
    /// Whether a module has shown in which unit this firmware gives powers.
    is_unit_known: Cell<bool>,
}

async fn read(agent: &Agent<'_>) {
    let Sweep { topology, wanted, .. } = agent.sweep;
    let depth = wanted.register_depth;
    let mut ports =
        if depth == Depth::BitErrors { agent.ports() } else { agent.ports_up_or_down() };
    // An adapter's planes share a module, and its first tells of them all.
    ports.retain(|&port| {
        let is_inside = topology.peer(port).is_some_and(|peer| topology.is_internal((port, peer)));
        !is_inside && topology.first_plane(port) == port
    });
    if ports.is_empty() || !offers::has_registers(agent).await {
        return;
    }
    let reader = Reader { agent, depth, is_unit_known: Cell::new(false) };
    // Few agents get this far, and the rest should not carry its weight.
    Box::pin(reader.read_ports(ports)).await;
}

impl Reader<'_, '_> {
    async fn read_ports(&self, ports: Vec<PortId>) {
        let local_ports = if self.agent.node.is_switch() {
            self.look_up(ports).await
        } else {
            ports.into_iter().map(|port| (port, port.number.into())).collect()
        };
        let read = |(port, local_port)| self.read_port(port, local_port);
        stream::iter(local_ports).for_each_concurrent(AT_ONCE, read).await;
    }

    /// Asks each local port which IB port it is, until all that are wanted have been found.
    async fn look_up(&self, ports: Vec<PortId>) -> Vec<(PortId, u32)> {
        let sought = RefCell::new(BTreeSet::from_iter(ports));
        let (found, failure) = (RefCell::new(Vec::new()), RefCell::new(None));
        let ask = async |local_port| match self.agent.register::<PortMapping>(local_port).await {
            Ok(Some(mapping)) => {
                let is_it = |port: &PortId| mapping.ib_port() == u16::from(port.number.0);
                let port = sought.borrow_mut().extract_if(.., is_it).next();
                found.borrow_mut().extend(port.map(|port| (port, local_port)));
            }
            Ok(None) => {}
            Err(why) => _ = failure.borrow_mut().get_or_insert(why),
        };
        stream::iter(1..=self.agent.node.info.last_local_port())
            .take_while(|_| ready(!sought.borrow().is_empty()))
            .for_each_concurrent(AT_ONCE, ask)
            .await;
        let unmapped = || Unread::new(ErrorKind::Unsupported, "it has no registers to read");
        let why = failure.into_inner().unwrap_or_else(unmapped);
        for port in sought.into_inner() {
            self.agent.note_unread(port, why.clone());
        }
        found.into_inner()
    }

    async fn read_port(&self, port: PortId, local_port: u32) {
        let subject = (port, local_port);
        if self.depth == Depth::SerialNumbers {
            self.get::<ModulePage>(subject).await;
            return;
        }
        // A route that was followed has its links, but not their PortInfo.
        let is_up = match self.agent.node.port_info(port.number) {
            Some(info) => info.is_link_up(),
            None => self.agent.sweep.topology.peer(port).is_some(),
        };
        let is_thorough = self.depth == Depth::Everything;
        let mut has_errors = false;
        if is_up || is_thorough {
            let counters = self.get::<BitCounters>(subject).await;
            has_errors = counters.is_some_and(|it| it.has_errors_after_fec());
        }
        if self.depth == Depth::BitErrors {
            return;
        }
        if is_thorough || has_errors || is_up && self.depth == Depth::Listing {
            self.get::<OperationPage>(subject).await;
        }
        let may_be_plugged = self.read_module(subject).await;
        if is_thorough || has_errors || may_be_plugged && !is_up {
            self.get::<DiagnosisPage>(subject).await;
        }
        if is_thorough || !is_up {
            let last_down = self.get::<LinkDownPage>(subject).await.and_then(|it| it.reason());
            if is_thorough || last_down.is_some() {
                self.get::<LinkEvents>(subject).await;
            }
        }
        if is_thorough && self.get::<FecBins>(subject).await.is_some_and(|it| it.count() > 0) {
            self.get::<FecHistogram>(subject).await;
        }
    }

    /// False if the cage is known to be empty.
    async fn read_module(&self, subject: (PortId, u32)) -> bool {
        let Some(page) = self.get::<ModulePage>(subject).await else { return true };
        let module = page.module();
        if module.kind() == ModuleType::Unplugged {
            return false;
        }
        if module.has_lane_readings() {
            self.get::<LaneMapping>(subject).await;
        }
        let is_needed = self.depth == Depth::Everything || !self.is_unit_known.get();
        if is_needed
            && module.power_signature().is_some()
            && self.get::<CoarseModulePage>(subject).await.is_some()
        {
            self.is_unit_known.set(true);
        }
        true
    }

    async fn get<A: Attribute>(&self, (port, local_port): (PortId, u32)) -> Option<A> {
        self.agent.register_of(port, local_port).await
    }
}
