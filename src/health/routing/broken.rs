//! Routes that never arrive.

use std::collections::BTreeSet;

use super::network::{Lead, Network, Step, SwitchIndex};
use super::trace::{BadEntry, Fault, Flaw, Unrouted};
use crate::health::finding::{Draft, Findings, Skipped, subject};
use crate::health::{Check, Inputs, Severity};
use crate::model::PortId;
use crate::text::{count, excerpt, list, numbered};
use crate::wire::{Lid, PortNumber};

pub fn check(inputs: &Inputs, found: &mut Findings) -> Result<(), Skipped> {
    let routing = super::routing(inputs)?;
    let (wording, trace) = (Wording { inputs, network: &routing.network }, &routing.trace);
    let mut dead_ends = Vec::new();
    for (&(flaw, switch), fault) in &trace.faults {
        match flaw {
            Flaw::Loop => found.add(wording.looping(switch, fault)),
            Flaw::Inactive if wording.is_explained(found, switch, fault) => {}
            Flaw::Down | Flaw::Inactive => dead_ends.push((switch, fault)),
            Flaw::NoEntry => {
                found.add(wording.bad_table(switch, fault, "missing", "has no entry for"))
            }
            Flaw::WrongDestination => {
                found.add(wording.bad_table(switch, fault, "misdelivered", "misdelivers"));
            }
            Flaw::NoSuchPort => {
                let verb = "names a port that it does not have for";
                found.add(wording.bad_table(switch, fault, "no-such-port", verb));
            }
        }
    }
    if !dead_ends.is_empty() {
        found.add(wording.dead_ends(&dead_ends));
    }
    if !trace.unrouted.destinations.is_empty() {
        found.add(wording.unrouted(&trace.unrouted));
    }
    routing.admit_gaps(found);
    Ok(())
}

struct Wording<'a> {
    inputs: &'a Inputs<'a>,
    network: &'a Network,
}

impl Wording<'_> {
    fn port(&self, switch: SwitchIndex, number: PortNumber) -> PortId {
        self.network.switches[switch].node.port(number)
    }

    fn label(&self, switch: SwitchIndex) -> String {
        self.inputs.label(self.network.switches[switch].node)
    }

    /// The ports that a switch's bad entries name.
    fn exits(&self, switch: SwitchIndex, fault: &Fault) -> BTreeSet<PortId> {
        fault.examples.iter().filter_map(|entry| Some(self.port(switch, entry.port?))).collect()
    }

    fn is_explained(&self, found: &Findings, switch: SwitchIndex, fault: &Fault) -> bool {
        let causes = [Check::Sm, Check::NoLid, Check::LinkState];
        self.exits(switch, fault).into_iter().all(|port| {
            let mut ends = [port].into_iter().chain(self.inputs.topology().peer(port));
            ends.any(|end| self.inputs.is_blamed(found, &causes, end))
        })
    }

    fn destination(&self, entry: &BadEntry) -> String {
        format!("LID {} ({})", entry.lid, self.inputs.label(entry.destination.node))
    }

    /// The first LID, and how many more there are.
    fn destinations(&self, fault: &Fault) -> String {
        let first = self.destination(&fault.examples[0]);
        match fault.entries - 1 {
            0 => first,
            more => format!("{first} and {}", count(more, "other LID")),
        }
    }

    fn entry(&self, switch: SwitchIndex, entry: &BadEntry) -> String {
        let exit = entry.port.map(|number| self.port(switch, number));
        let fate = match exit.map(|port| (port.number, self.inputs.topology().peer(port))) {
            Some((number, Some(peer))) => format!("port {number}, to {}", self.inputs.place(peer)),
            Some((number, None)) => format!("port {number}"),
            None => "no port".to_owned(),
        };
        format!("{}: {} -> {fate}", self.label(switch), self.destination(entry))
    }

    fn advice(&self, entry: &BadEntry) -> String {
        let mut hosts = self.network.hosts.iter();
        let source =
            hosts.find(|host| host.switch == entry.source && host.port != entry.destination);
        let trace = source.map(|source| {
            format!(" `ibdiag ibtracert {} {}` follows one such route.", source.lid, entry.lid)
        });
        format!("{ROUTE_AGAIN}{}", trace.unwrap_or_default())
    }

    fn bad_table(&self, switch: SwitchIndex, fault: &Fault, kind: &str, verb: &str) -> Draft {
        let own = self.inputs.switch_place(self.network.switches[switch].node);
        let cabled = self.exits(switch, fault).into_iter();
        let cabled = cabled.filter(|&port| self.inputs.topology().peer(port).is_some());
        let destinations = fault.examples.iter().map(|entry| self.inputs.place(entry.destination));
        let routes = count(fault.routes, "route");
        Draft {
            severity: Severity::Error,
            subject: format!("{kind}:{}", own.node_guid),
            message: format!("{own} {verb} {}, which breaks {routes}", self.destinations(fault)),
            ports: [own].into_iter().chain(self.inputs.ends(cabled)).chain(destinations).collect(),
            evidence: excerpt(fault.examples.iter().map(|entry| self.entry(switch, entry))),
            advice: self.advice(&fault.examples[0]),
        }
    }

    /// The ports by which a LID goes round a loop that includes the switch.
    fn around(&self, start: SwitchIndex, lid: Lid) -> Vec<(SwitchIndex, PortId)> {
        let (mut exits, mut switch) = (Vec::new(), start);
        while let Step::Out(channel, Lead::Switch(next, _)) = self.network.step(switch, lid) {
            exits.push((switch, self.network.port(channel)));
            switch = next;
            if switch == start {
                break;
            }
        }
        exits
    }

    fn looping(&self, switch: SwitchIndex, fault: &Fault) -> Draft {
        let first = &fault.examples[0];
        let exits = self.around(switch, first.lid);
        let line = |&(switch, exit): &(SwitchIndex, PortId)| {
            self.entry(switch, &BadEntry { port: Some(exit.number), ..*first })
        };
        let mut ports: Vec<_> = exits.iter().map(|&(_, exit)| self.inputs.place(exit)).collect();
        ports.push(self.inputs.place(first.destination));
        Draft {
            severity: Severity::Error,
            subject: format!("loop:{}", ports[0].node_guid),
            message: format!(
                "A forwarding loop through {} traps {}, which breaks {}",
                list(exits.iter().map(|&(switch, _)| self.label(switch))),
                self.destinations(fault),
                count(fault.routes, "route"),
            ),
            ports,
            evidence: exits.iter().map(line).collect(),
            advice: self.advice(first),
        }
    }

    /// However many switches it concerns, the cause is that the routes are older than the cables.
    fn dead_ends(&self, faults: &[(SwitchIndex, &Fault)]) -> Draft {
        let exits = faults.iter().flat_map(|&(switch, fault)| self.exits(switch, fault));
        let exits: Vec<_> = exits.collect();
        let places: Vec<_> = exits.iter().map(|&port| self.inputs.place(port)).collect();
        let routes = count(faults.iter().map(|(_, fault)| fault.routes).sum::<u64>(), "route");
        let lines = faults.iter().flat_map(|&(switch, fault)| {
            let shown = if faults.len() == 1 { fault.examples.len() } else { 1 };
            fault.examples[..shown].iter().map(move |entry| self.entry(switch, entry))
        });
        Draft {
            severity: Severity::Error,
            subject: format!("dead-end:{}", subject(&places)),
            message: format!(
                "Forwarding tables send {routes} out of {}, with no active link there",
                list(&places)
            ),
            ports: self.inputs.ends(exits),
            evidence: excerpt(lines),
            advice: self.advice(&faults[0].1.examples[0]),
        }
    }

    fn unrouted(&self, Unrouted { destinations, switches, routes }: &Unrouted) -> Draft {
        let mut hosts: Vec<_> =
            destinations.iter().map(|&(_, port)| self.inputs.place(port)).collect();
        hosts.dedup();
        let switches = switches.iter().map(|&index| self.network.switches[index].node);
        let switches: Vec<_> = switches.map(|node| self.inputs.switch_place(node)).collect();
        let lids = numbered("LID", destinations.iter().map(|(lid, _)| lid));
        Draft {
            severity: Severity::Error,
            subject: format!("unrouted:{}", subject(&hosts)),
            message: format!(
                "Most switches have no route to {}, which breaks {}",
                list(&hosts),
                count(routes, "route")
            ),
            evidence: vec![format!("no entry for {lids} in {}", list(&switches))],
            ports: hosts.into_iter().chain(switches).collect(),
            advice: ROUTE_AGAIN.to_owned(),
        }
    }
}

const ROUTE_AGAIN: &str = "Have the subnet manager route again: send opensm SIGHUP.";
