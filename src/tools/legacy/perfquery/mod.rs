//! perfquery: the counters of one node's ports, read or reset.
//!
//! A [`Query`] first learns what the agent offers. Then `counters` handles the main counters, or
//! `details` the attribute that an option chooses instead.

mod counters;
mod details;
mod options;
#[cfg(test)]
mod tests;

use std::rc::Rc;

use clap::Args;

use self::details::{DETAILS, Detail};
use self::options::Options;
use super::shared::agent::{self, Agent};
use crate::cli::{
    Common, Context, Example, Failure, Needs, Outcome, Output, Purpose, ResultExt, Status, Tool,
};
use crate::engine::Reply;
use crate::error::ErrorKind;
use crate::wire::perf::{self, PerfCapabilities};
use crate::wire::{Address, Attribute, ClassPortInfo, Layout, Lid, PortNumber, Route};

pub static TOOL: Tool = Tool {
    name: "perfquery",
    purpose: Purpose::Query,
    summary: "Read or reset the counters of a node's ports",
    description: "\
Shows a port's error and traffic counters; with no address, those of the local port. Data is \
counted in words of 4 bytes. Counters stop at their maximum, which the 32-bit traffic counters \
reach within seconds on a busy link: -x shows the 64-bit ones.

PORTS is a port, a range such as 1-10, or a list such as 1,4,8. Port 255 stands for all of them, \
where the device can add them up itself. Several ports are asked at once. A switch's port may \
be given by its label, as in 14/1-16/2.

A reset clears the counters for every other reader too. MASK has a bit for each counter to clear, \
in the order in which they are shown: 0x0fff is the errors, and 0xf000 the traffic.",
    examples: &[
        Example("3 1", "The counters of port 1 of the node with LID 3."),
        Example("-x 3 1", "Its 64-bit counters."),
        Example("-a 3", "The sum over all its ports."),
        Example("-R 3 1 0x0fff", "Clear its error counters alone."),
    ],
    options: |command| Options::augment_args(command).args(DETAILS.iter().map(Detail::option)),
    without: &[Common::DIRECTED, Common::SHOW_KEYS],
    extras: &[Common::SURPLUS],
    run,
    ..Tool::LEGACY
};

struct Query {
    output: Rc<Output>,
    options: Options,
    /// Never empty.
    ports: Vec<PortNumber>,
    mask: Option<u64>,
    /// The node's subnet management agent, which no redirect moves.
    node: Agent,
    /// Where the performance agent wants to be asked.
    address: Address,
    info: ClassPortInfo,
    offered: PerfCapabilities,
}

fn run(Context { args, output, connection, .. }: &Context) -> Outcome {
    let options: Options = args.options()?;
    // Of several, the first in the table wins.
    let detail = DETAILS.iter().find(|detail| args.position_of(detail.long).is_some());
    let ports = options.ports(args)?;
    let masks = 0..=detail.map_or(u32::MAX.into(), |detail| detail.widest_mask);
    let mask = options.mask.as_ref().map(|text| args.number_in("mask", text, masks)).transpose()?;
    let target = options.address.as_ref().map(|text| args.target(text)).transpose()?;

    let fabric = agent::open(connection, Needs::GmpsOnly, options.resets())?;
    let is_local = target.is_none();
    let mut agent = Agent::find(connection, fabric, target, ports.first_number())?;
    let ports = if is_local { vec![agent.port] } else { ports.on(connection, &agent)? };
    agent.port = ports[0];
    let (address, info) = greet(&agent)?;
    let offered = PerfCapabilities::from(&info);
    let can_add = options.all_ports || offered.contains(PerfCapabilities::ALL_PORTS);
    if agent.port == PortNumber::ALL && !can_add {
        let message = "the device cannot add up its ports as port 255";
        let failure = Failure::new(ErrorKind::Unsupported, message);
        return Err(failure
            .advice("-a adds them up for it")
            .iberror("AllPortSelect not supported"));
    }
    output.member("address", agent.address)?;
    output.member("capability_mask", info.capability_mask())?;
    output.member("capability_mask2", info.capability_mask2())?;

    let has_lid = agent.address.route.lid().is_some_and(Lid::is_unicast);
    let node = if has_lid { agent } else { Agent { address: Route::LOCAL.into(), ..agent } };
    let query =
        Query { output: output.clone(), options, ports, mask, node, address, info, offered };
    match detail {
        Some(detail) => query.detail(detail)?,
        None if query.options.extended => query.counters::<perf::PortCountersExtended>()?,
        None => query.counters::<perf::PortCounters>()?,
    }
    Ok(Status::SUCCESS)
}

/// Where the agent wants to be asked, and what it offers.
fn greet(agent: &Agent) -> Result<(Address, ClassPortInfo), Failure> {
    let request = perf::get_class_port_info(agent.address).with_payload(&[0, agent.port.0]);
    let reply = agent.request(ClassPortInfo::NAME, request).iberror("classportinfo query")?;
    // An address has no queue pair, so a redirect to another one is followed each time afresh.
    let has_moved = reply.redirected_to.is_some_and(|peer| peer.qp <= 1);
    let address = if has_moved { answerer(&reply, agent.address) } else { agent.address };
    Ok((address, ClassPortInfo::from_bytes(reply.mad.payload())))
}

impl Query {
    /// Queues the request at once. Calling the result waits for who answers, and with what.
    fn read<A: Attribute>(
        &self,
        port: PortNumber,
    ) -> impl FnOnce() -> Result<(Address, A), Failure> {
        let reply = self.node.fabric.request(A::NAME, perf::get::<A>(self.address, port));
        move || {
            let reply = self.node.fabric.block_on(reply).context(format!("port {port}"))?;
            Ok((answerer(&reply, self.address), reply.mad.attribute()))
        }
    }

    /// Resets every port that it can, and then fails if any could not be.
    fn reset<A: Attribute>(&self, ports: &[PortNumber], mask: u64) -> Result<(), Failure> {
        let fabric = &self.node.fabric;
        let ask = |&port| (port, fabric.call::<A>(perf::reset::<A>(self.address, port, mask)));
        let (mut done, mut failures) = (Vec::new(), Vec::new());
        for (port, reply) in ports.iter().map(ask).collect::<Vec<_>>() {
            match fabric.block_on(reply).context(format!("port {port} was not reset")) {
                Ok(_) if fabric.settings().dry_run => {}
                Ok(_) => done.push(port),
                Err(failure) => failures.push(failure),
            }
        }
        self.output.member("reset_ports", done)?;
        let last = failures.pop();
        failures.iter().for_each(|failure| self.output.note(failure.message()));
        last.map_or(Ok(()), Err)
    }
}

fn answerer(reply: &Reply, asked: Address) -> Address {
    reply.redirected_to.map_or(asked, |peer| Address { route: Route::Lid(peer.lid), sl: peer.sl })
}
