//! Whether a model of device answers an attribute of a class that devices may ignore.
//!
//! To ask thousands of devices that never answer takes many timeouts, and with VS_Keys raises as
//! many traps. So a few of each model are asked first, and speak for the rest.

use std::cell::RefCell;
use std::collections::BTreeMap;

use futures_util::future::{LocalBoxFuture, Shared, join_all};
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};

use super::Sweep;
use crate::fabric::Cause;
use crate::model::{PortId, Topology};
use crate::wire::smp::NodeInfo;
use crate::wire::{Address, Topic};

const SCOUTS: usize = 4;

/// The vendor's and the device's ID.
type Model = (u32, u16);

/// The devices that have ignored it; none unless the whole model seems to.
type Ignoring = Shared<LocalBoxFuture<'static, Vec<PortId>>>;

#[derive(Default)]
pub struct Support(RefCell<BTreeMap<(Topic, Model), Ignoring>>);

impl Support {
    /// The devices whose silence has shown that an agent's model ignores a topic, if it has.
    pub fn ignoring(
        &self,
        sweep: &Sweep,
        agent: PortId,
        topic: Topic,
        name: &'static str,
    ) -> Ignoring {
        let model = model(&sweep.topology[agent.node].info);
        let mut known = self.0.borrow_mut();
        known.entry((topic, model)).or_insert_with(|| scout(sweep, model, topic, name)).clone()
    }
}

fn model(info: &NodeInfo) -> Model {
    (info.vendor_id(), info.device_id())
}

/// From all over the fabric, so that one broken route or one rack's firmware does not decide. The
/// local node is none of them, since it may answer its own host where the others do not.
fn scouts(topology: &Topology, wanted: Model) -> Vec<PortId> {
    let is_suitable = |agent: &PortId| {
        let node = &topology[agent.node];
        model(&node.info) == wanted
            && agent.number == node.main_port()
            && topology.lid(*agent).is_some()
            && topology.origin.is_none_or(|origin| origin.node != agent.node)
    };
    let all: Vec<_> = topology.agents().filter(is_suitable).collect();
    let count = all.len().min(SCOUTS);
    (0..count).map(|scout| all[(2 * scout + 1) * all.len() / (2 * count)]).collect()
}

fn scout(sweep: &Sweep, model: Model, topic: Topic, name: &'static str) -> Ignoring {
    let (topology, fabric) = (sweep.topology, sweep.fabric.briefly());
    let (paths, local) = (sweep.collector.paths.clone(), sweep.local.lid);
    let scouts: Vec<_> = scouts(topology, model)
        .into_iter()
        .filter_map(|port| Some((port, topology.lid(port)?, sweep.route(port))))
        .collect();
    let ignoring = async move {
        let is_answered = async |&(port, lid, route): &(PortId, _, _)| {
            let sl = paths.to(&fabric, local, lid).await.unwrap_or_default().sl();
            let by_lid = Address { sl, ..Address::from(lid) };
            let to = if topic.class.is_smp() { Address::from(route) } else { by_lid };
            let reply = fabric.request(name, topic.request(to, port.number, 0)).await;
            !reply.is_err_and(|error| *error.cause() == Cause::Timeout)
        };
        let answers: FuturesUnordered<_> = scouts.iter().map(is_answered).collect();
        if answers.any(async |is_answered| is_answered).await {
            return Vec::new();
        }
        // A device that has hung, or is only slow, says nothing of its model.
        let signs = scouts.iter().map(|&(.., route)| fabric.get::<NodeInfo>(route.into(), 0));
        let awake = scouts.iter().zip(join_all(signs).await).filter(|(_, sign)| sign.is_ok());
        awake.map(|(&(port, ..), _)| port).collect()
    };
    ignoring.boxed_local().shared()
}
