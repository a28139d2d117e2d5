//! Whether a model of device answers an attribute that devices may ignore.
//!
//! To ask thousands of devices that never answer takes many timeouts, and with VS_Keys raises as
//! many traps. So a few of each model are asked first, and speak for the rest.

use std::cell::RefCell;
use std::collections::BTreeMap;

use futures_util::future::{LocalBoxFuture, Shared, join_all};
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};

use super::{Sweep, agents};
use crate::engine::RetryPolicy;
use crate::fabric::Cause;
use crate::model::{PortId, Question};
use crate::wire::smp::{Capabilities, NodeInfo};
use crate::wire::{Address, Topic};

const SCOUTS: usize = 4;

/// An SMP takes a route that discovery has just proven, so it gets only this share of a timeout,
/// except at a switch that announces the vendor's class, whose agent may be slow.
const SMP_TIMEOUT_DIVISOR: u32 = 25;

/// The vendor's and the device's ID.
type Model = (u32, u16);

/// The devices that have ignored it; none unless the whole model seems to.
type Ignoring = Shared<LocalBoxFuture<'static, Vec<PortId>>>;

#[derive(Default)]
pub struct Support(RefCell<BTreeMap<(Topic, Model), Ignoring>>);

impl Support {
    /// The devices whose silence has shown that an agent's model ignores a question, if it has.
    pub fn ignoring(&self, sweep: &Sweep, question: Question, name: &'static str) -> Ignoring {
        let model = model(&sweep.topology[question.port.node].info);
        let mut known = self.0.borrow_mut();
        let entry = known.entry((question.topic, model));
        entry.or_insert_with(|| scout(sweep, model, question, name)).clone()
    }
}

fn model(info: &NodeInfo) -> Model {
    (info.vendor_id(), info.device_id())
}

/// From all over what is wanted, so that one broken route or one rack's firmware does not decide.
/// The local node speaks only for itself, since it may answer its own host where the others do not.
fn scouts(&Sweep { topology, wanted, .. }: &Sweep, of: Model, topic: Topic) -> Vec<PortId> {
    let mut all = agents(topology, &wanted.ports);
    all.retain(|&agent| {
        let is_reachable = topic.class.is_smp() || topology.lid(agent).is_some();
        model(&topology[agent.node].info) == of && is_reachable
    });
    all.dedup_by_key(|agent| agent.node);
    if all.len() > 1 {
        all.retain(|agent| topology.origin.is_none_or(|origin| origin.node != agent.node));
    }
    let count = all.len().min(SCOUTS);
    (0..count).map(|scout| all[(2 * scout + 1) * all.len() / (2 * count)]).collect()
}

fn scout(sweep: &Sweep, model: Model, question: Question, name: &'static str) -> Ignoring {
    let Question { topic, index, port } = question;
    let mut fabric = sweep.fabric.briefly();
    if topic.class.is_smp() {
        let usual = sweep.fabric.settings().retry_policy.timeout;
        let node = &sweep.topology[port.node];
        let is_owed =
            node.is_switch() && node.capabilities(port.number).contains(Capabilities::VENDOR_CLASS);
        let timeout = if is_owed { usual } else { usual / SMP_TIMEOUT_DIVISOR };
        fabric = fabric.with_retry_policy(RetryPolicy { timeout, ..RetryPolicy::default() });
    }
    let (paths, local) = (sweep.collector.paths.clone(), sweep.local.lid);
    let scouts: Vec<_> = scouts(sweep, model, topic)
        .into_iter()
        .map(|port| (port, sweep.topology.lid(port), sweep.route(port)))
        .collect();
    let ignoring = async move {
        let is_answered = async |&(port, lid, route): &(PortId, _, _)| {
            let mut to = Address::from(route);
            if let Some(lid) = lid
                && !topic.class.is_smp()
            {
                let sl = paths.to(&fabric, local, lid).await.unwrap_or_default().sl();
                to = Address { sl, ..Address::from(lid) };
            }
            let reply = fabric.request(name, topic.request(to, port.number, index)).await;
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
