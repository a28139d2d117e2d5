//! Reading one node's counters, and judging them.

use futures_util::future::join_all;

use super::clear::Clearing;
use crate::collect::counters::{self, CounterReader, Failure};
use crate::fabric::{Error, Fabric};
use crate::formats::thresholds::Thresholds;
use crate::model::{Counter, Node, NodeId, PortReading};
use crate::wire::perf::{self, PerfCapabilities, PortRcvErrorDetails, PortXmitDiscardDetails};
use crate::wire::{Address, Attribute, Field, PortNumber};

/// What is asked of every node.
pub struct Inspector<'a> {
    pub fabric: &'a Fabric,
    pub reader: CounterReader,
    pub plan: &'a Plan,
}

pub struct Plan {
    pub subject: Subject,
    /// The counters that are held against their thresholds.
    pub checked: Vec<Counter>,
    pub suppressed: Vec<Counter>,
    pub thresholds: Thresholds,
    pub details: bool,
    pub clearing: Clearing,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Subject {
    Errors,
    /// The ports with errors, and their traffic.
    ErrorsAndTraffic,
    /// The traffic of every port.
    Traffic,
}

pub struct NodeReport {
    pub id: NodeId,
    /// The ports that have something to show, after their sum if that was read.
    pub ports: Vec<PortReport>,
    pub ports_checked: usize,
    /// One for each request that failed, or that a silent node was spared.
    pub unread: Vec<(PortNumber, Failure)>,
    pub uncleared: Vec<(PortNumber, Error)>,
}

pub struct PortReport {
    pub number: PortNumber,
    pub reading: PortReading,
    pub errors: Vec<Excess>,
    unread: Vec<Error>,
}

/// A counter that is over its threshold.
pub struct Excess {
    pub counter: Counter,
    pub value: u64,
    /// Those of its causes that have a count.
    pub details: Vec<(&'static Field, u64)>,
}

impl NodeReport {
    /// Returns whether the port has anything to show.
    fn add(
        &mut self,
        number: PortNumber,
        answer: Result<PortReport, Failure>,
        subject: Subject,
    ) -> bool {
        match answer {
            Ok(mut port) if subject == Subject::Traffic || !port.errors.is_empty() => {
                self.unread.extend(port.unread.drain(..).map(|error| (number, error.into())));
                self.ports.push(port);
                return true;
            }
            Ok(_) => {}
            Err(failure) => self.unread.push((number, failure)),
        }
        false
    }
}

impl Inspector<'_> {
    pub async fn inspect(&self, id: NodeId, node: &Node) -> NodeReport {
        let mut ports = counted_ports(node);
        let mut report = NodeReport {
            id,
            ports: Vec::new(),
            ports_checked: ports.len(),
            unread: Vec::new(),
            uncleared: Vec::new(),
        };
        let first = ports.first().copied().unwrap_or_default();
        let capabilities = match self.reader.capabilities(self.fabric, node, first).await {
            Ok(capabilities) => capabilities,
            Err(failure) => {
                report.unread.push((first, failure.clone()));
                let is_silent =
                    |port: &mut _| failure.is_timeout() && node.lid(*port) == node.lid(first);
                report
                    .unread
                    .extend(ports.extract_if(.., is_silent).map(|port| (port, failure.clone())));
                PerfCapabilities::empty()
            }
        };

        // Where the agent can add its ports up, one request shows that none of them has errors.
        let sums = capabilities.contains(PerfCapabilities::ALL_PORTS);
        if sums && self.plan.subject != Subject::Traffic {
            let sum = self.read_sum(node, first, capabilities).await;
            if !report.add(PortNumber::ALL, sum, self.plan.subject) {
                report.ports_checked = node.info.port_count().into();
                ports.clear();
            }
        }
        for (&port, answer) in ports.iter().zip(self.read_ports(node, &ports, capabilities).await) {
            report.add(port, answer, self.plan.subject);
        }

        let at = |via, port| Some((self.reader.address(node, via).ok()?, port));
        let cleared: Vec<_> = match sums {
            true => at(*ports.last().unwrap_or(&first), PortNumber::ALL).into_iter().collect(),
            false => ports.iter().filter_map(|&port| at(port, port)).collect(),
        };
        report.uncleared = self.plan.clearing.clear(self.fabric, &cleared, capabilities).await;
        report
    }

    fn wanted(&self) -> &[Counter] {
        match self.plan.subject {
            Subject::Traffic => Counter::traffic(),
            _ => &self.plan.checked,
        }
    }

    async fn read_sum(
        &self,
        node: &Node,
        via: PortNumber,
        capabilities: PerfCapabilities,
    ) -> Result<PortReport, Failure> {
        let (agent, all) = (self.reader.address(node, via)?, PortNumber::ALL);
        let reading = counters::read_port(self.fabric, agent, all, capabilities, self.wanted());
        Ok(self.judge(agent, all, reading.await?).await)
    }

    async fn read_ports(
        &self,
        node: &Node,
        ports: &[PortNumber],
        capabilities: PerfCapabilities,
    ) -> Vec<Result<PortReport, Failure>> {
        let readings =
            self.reader.read_ports(self.fabric, node, ports, capabilities, self.wanted()).await;
        let judged = ports.iter().zip(readings).map(async |(&port, reading)| {
            Ok(self.judge(self.reader.address(node, port)?, port, reading?).await)
        });
        join_all(judged).await
    }

    /// Finds the counters that are over their thresholds, and only then reads more about the port.
    async fn judge(&self, agent: Address, number: PortNumber, reading: PortReading) -> PortReport {
        let errors = self.plan.excesses(&reading);
        let mut port = PortReport { number, reading, errors, unread: Vec::new() };
        if !port.errors.is_empty() {
            // Boxed, so that the many ports with nothing to add do not pay for its size.
            Box::pin(self.follow_up(agent, &mut port)).await;
        }
        port
    }

    async fn follow_up(&self, agent: Address, port: &mut PortReport) {
        let (fabric, number) = (self.fabric, port.number);
        if self.plan.subject == Subject::ErrorsAndTraffic {
            let traffic = Counter::traffic();
            let completed = counters::complete(fabric, agent, number, &mut port.reading, traffic);
            port.unread.extend(completed.await.err());
        }
        for excess in port.errors.iter_mut().filter(|_| self.plan.details) {
            let causes = match excess.counter {
                Counter::ReceiveErrors => {
                    causes::<PortRcvErrorDetails>(fabric, agent, number).await
                }
                Counter::TransmitDiscards => {
                    causes::<PortXmitDiscardDetails>(fabric, agent, number).await
                }
                _ => continue,
            };
            match causes {
                Ok(causes) => excess.details = causes,
                Err(error) => port.unread.push(error),
            }
        }
    }
}

impl Plan {
    fn excesses(&self, reading: &PortReading) -> Vec<Excess> {
        let excess = |&counter: &Counter| {
            let value = reading.value(counter)?;
            let is_exceeded = self.thresholds.is_exceeded(counter, value);
            is_exceeded.then(|| Excess { counter, value, details: Vec::new() })
        };
        self.checked.iter().filter_map(excess).collect()
    }
}

/// A switch's port 0 has counters only if it is enhanced.
fn counted_ports(node: &Node) -> Vec<PortNumber> {
    let is_enhanced = node.switch.is_some_and(|switch| switch.enhanced_port0());
    let numbers = node.ports().map(|(number, _)| number);
    numbers.filter(|&number| is_enhanced || number != PortNumber::MANAGEMENT).collect()
}

async fn causes<A: Attribute>(
    fabric: &Fabric,
    agent: Address,
    port: PortNumber,
) -> Result<Vec<(&'static Field, u64)>, Error> {
    /// In bits: the fields before this select the port and the counters.
    const FIRST_COUNTER: usize = 32;
    let details: A = fabric.call(perf::get::<A>(agent, port)).await?;
    let counters = A::FIELDS.iter().filter(|field| field.offset >= FIRST_COUNTER);
    let counts = counters.map(|field| (field, field.read(details.bytes())));
    Ok(counts.filter(|&(_, count)| count != 0).collect())
}
