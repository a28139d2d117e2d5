//! What has been lost or slowed since the baseline.

use super::finding::{Draft, Findings, Skipped, subject};
use super::inputs::link_rate;
use super::sets::{DisjointSets, group};
use super::tree::cables;
use super::{Check, Inputs, Severity};
use crate::model::{NamedLink, NamedPort, NodeId, PortId, Topology};
use crate::text::{count, excerpt, list};

pub fn check(inputs: &Inputs, found: &mut Findings) -> Result<(), Skipped> {
    let baseline = inputs.baseline.ok_or(Skipped("it needs --baseline SNAPSHOT"))?;
    let comparison = Comparison { inputs, before: &baseline.topology };
    let lost = comparison.lost_together();
    let mut drafts: Vec<_> =
        lost.iter().filter_map(|nodes| comparison.lost_nodes(found, nodes)).collect();
    let links = comparison.before.links().filter(|&link| !comparison.before.is_internal(link));
    drafts.extend(links.filter_map(|link| comparison.changed_link(found, link)));
    drafts.into_iter().for_each(|draft| found.add(draft));
    Ok(())
}

/// Node and port ids are those of `before`, unless they come from [`Self::now`].
struct Comparison<'a> {
    inputs: &'a Inputs<'a>,
    before: &'a Topology,
}

impl Comparison<'_> {
    fn now(&self, port: PortId) -> Option<PortId> {
        let node = self.inputs.topology().by_guid(self.before[port.node].guid())?;
        Some(node.port(port.number))
    }

    fn is_lost(&self, node: NodeId) -> bool {
        self.inputs.topology().by_guid(self.before[node].guid()).is_none()
    }

    fn cable(&self, port: PortId) -> NamedLink {
        NamedLink::new(self.before, self.inputs.names, port)
    }

    fn is_silent(&self, found: &Findings, port: PortId) -> bool {
        let checks = [Check::Unresponsive, Check::DuplicateGuid];
        found.blames(&checks, self.before[port.node].guid(), port.number)
    }

    /// The lost nodes, in groups: a switch takes with it what was cabled to it, and a machine
    /// all its adapters.
    fn lost_together(&self) -> Vec<Vec<NodeId>> {
        let lost: Vec<_> = self.before.nodes().filter(|(id, _)| self.is_lost(*id)).collect();
        let mut sets = DisjointSets::new(self.before.node_count());
        for (a, b) in self.before.links() {
            if self.is_lost(a.node) && self.is_lost(b.node) {
                sets.join(a.node.index(), b.node.index());
            }
        }
        let unplugged = lost.iter().filter(|(id, node)| {
            node.is_host() && cables(self.before, *id).all(|(_, peer)| !self.is_lost(peer.node))
        });
        let machines =
            unplugged.filter_map(|(id, node)| Some((node.description?.short_name()?, id)));
        for adapters in group(machines).values() {
            adapters.iter().for_each(|id| _ = sets.join(id.index(), adapters[0].index()));
        }
        group(lost.iter().map(|(id, _)| (sets.find(id.index()), *id))).into_values().collect()
    }

    fn lost_nodes(&self, found: &Findings, nodes: &[NodeId]) -> Option<Draft> {
        let links = nodes.iter().flat_map(|&node| cables(self.before, node));
        let border: Vec<_> = links.filter(|(_, peer)| !self.is_lost(peer.node)).collect();
        if border.iter().any(|&(_, peer)| self.is_silent(found, peer)) {
            return None;
        }
        let own_place = |node: NodeId| {
            NamedPort::new(self.before, self.inputs.names, node.port(self.before[node].main_port()))
        };
        let (switches, others): (Vec<_>, Vec<_>) =
            nodes.iter().partition(|&&node| self.before[node].is_switch());
        let main = if switches.is_empty() { &others } else { &switches };
        let main: Vec<_> = main.iter().map(|&node| own_place(node)).collect();
        let hosts = others.iter().filter(|&&node| self.before[node].is_host());
        let beneath: Vec<_> =
            hosts.filter(|_| !switches.is_empty()).map(|&node| own_place(node)).collect();

        let is_replaced = !border.is_empty() && border.iter().all(|&link| self.is_replaced(link));
        let (severity, fate, advice) = match (is_replaced, switches.is_empty()) {
            (true, _) => {
                (Severity::Info, "Replaced", "Take a new baseline with `ibdiag snapshot`.")
            }
            (_, true) => (Severity::Warning, "Gone", "See whether the machine is on and cabled."),
            (_, false) => (Severity::Error, "Gone", "Check the switch's power."),
        };
        let mut message =
            format!("{fate} since the baseline: {}", list(main.iter().map(NamedPort::node)));
        if !beneath.is_empty() {
            message += &format!(", with {} beneath", count(beneath.len(), "host"));
        }
        let were = || border.iter().map(|&(port, _)| self.cable(port));
        let switch_places = main.iter().filter(|_| border.is_empty() || !switches.is_empty());
        let ends = were().flat_map(|cable| cable.ends);
        Some(Draft {
            severity,
            subject: format!("node:{}", subject(&main)),
            message,
            ports: switch_places.cloned().chain(ends).chain(beneath).collect(),
            evidence: excerpt(were().map(|cable| format!("there was a cable {cable}"))),
            advice: advice.to_owned(),
        })
    }

    /// Whether a new device of the same name is on the cable that led to a lost one.
    fn is_replaced(&self, (lost, kept): (PortId, PortId)) -> bool {
        let topology = self.inputs.topology();
        self.now(kept).and_then(|port| topology.peer(port)).is_some_and(|peer| {
            let (old, new) = (&self.before[lost.node], &topology[peer.node]);
            self.before.by_guid(new.guid()).is_none() && old.description == new.description
        })
    }

    fn changed_link(&self, found: &Findings, (a, b): (PortId, PortId)) -> Option<Draft> {
        let topology = self.inputs.topology();
        let now = (self.now(a)?, self.now(b)?);
        let draft = |severity, message: &dyn Fn(&NamedLink) -> String, evidence, advice| {
            let cable = self.cable(a);
            let (subject, message) = (cable.key(), message(&cable));
            Some(Draft { severity, subject, message, ports: cable.ends, evidence, advice })
        };
        if topology.peer(now.0) == Some(now.1) {
            let (was, is) = (link_rate(self.before, (a, b))?, link_rate(topology, now)?);
            if is.data_bits_per_second() >= was.data_bits_per_second() {
                return None;
            }
            let reset = self.inputs.ibportstate(now.0, "reset");
            let advice = format!("Retrain it with {reset}. If it stays so, replace the cable.");
            let message = |cable: &NamedLink| format!("{cable} has slowed from {was} to {is}");
            return draft(Severity::Warning, &message, Vec::new(), advice);
        }
        if self.is_silent(found, a) || self.is_silent(found, b) {
            return None;
        }
        let cabled: Vec<_> =
            [now.0, now.1].into_iter().filter(|&end| topology.peer(end).is_some()).collect();
        let evidence =
            cabled.iter().map(|&end| format!("now {}", self.inputs.cable(end))).collect();
        if self.has_moved((a, b), now) {
            let advice = "If that is meant, take a new baseline with `ibdiag snapshot`.".to_owned();
            draft(Severity::Info, &|cable| format!("The cable {cable} has moved"), evidence, advice)
        } else {
            let query = self.inputs.ibportstate(now.0, "query");
            let advice =
                format!("Look at the cable and its plugs. {query} shows the port's state.");
            let message =
                |cable: &NamedLink| format!("The cable {cable} is gone since the baseline");
            draft(Severity::Warning, &message, evidence, advice)
        }
    }

    /// Whether nothing is lost by it: the host is on another port, or the two switches have as
    /// many cables between them as they had.
    fn has_moved(&self, (a, b): (PortId, PortId), now: (PortId, PortId)) -> bool {
        let topology = self.inputs.topology();
        let between = |topology, a: PortId, b: PortId| {
            cables(topology, a.node).filter(|(_, peer)| peer.node == b.node).count()
        };
        match [now.0, now.1].into_iter().find(|end| !topology[end.node].is_switch()) {
            Some(host) => topology.peer(host).is_some(),
            None => between(topology, now.0, now.1) >= between(self.before, a, b),
        }
    }
}
