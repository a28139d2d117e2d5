//! perfquery: the counters of one node's ports, read or reset.

mod counters;
mod details;
mod options;
#[cfg(test)]
mod tests;

use clap::Args;
use serde_json::json;

use self::options::{Options, Plan};
use crate::cli::{
    Common, Context, Example, Failure, Needs, Outcome, Purpose, ResultExt, Status, Tool,
};
use crate::engine::Reply;
use crate::error::ErrorKind;
use crate::fabric::Fabric;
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
where the device can add them up itself. Several ports are asked at once.

A reset clears the counters for every other reader too. MASK has a bit for each counter to clear, \
in the order in which they are shown: 0x0fff is the errors, and 0xf000 the traffic.",
    examples: &[
        Example("3 1", "The counters of port 1 of the node with LID 3."),
        Example("-x 3 1", "Its 64-bit counters."),
        Example("-a 3", "The sum over all its ports."),
        Example("-R 3 1 0x0fff", "Clear its error counters alone."),
    ],
    options: Options::augment_args,
    without: &[Common::DIRECTED, Common::SHOW_KEYS],
    run,
    ..Tool::LEGACY
};

/// A node's performance agent.
struct Agent<'a> {
    ctx: &'a Context,
    fabric: &'a Fabric,
    plan: &'a Plan,
    /// Where the node's subnet management agent is, which no redirect moves.
    node: Address,
    address: Address,
    info: ClassPortInfo,
}

/// An attribute, and the address that answered for it.
struct Answer<A> {
    from: Address,
    attribute: A,
}

fn run(ctx: &Context) -> Outcome {
    let options: Options = ctx.args.options()?;
    ctx.output.warn_of_surplus(&options.surplus);
    let mut plan = Plan::new(ctx, &options)?;
    let target = options.address.as_deref().map(|text| ctx.args.target(text)).transpose()?;

    let needs = Needs::GmpsOnly;
    let fabric = if plan.resets {
        ctx.connection.fabric_to_change(needs)
    } else {
        ctx.connection.fabric(needs)
    }?;
    fabric.block_on(async {
        let node;
        (node, plan.ports[0]) =
            ctx.connection.resolve_port(&fabric, target, Some(plan.ports[0])).await?;
        let agent = Agent::greet(ctx, &fabric, &plan, node).await?;
        match plan.detail {
            Some(detail) => agent.detail(detail).await?,
            None if plan.extended => agent.counters::<perf::PortCountersExtended>().await?,
            None => agent.counters::<perf::PortCounters>().await?,
        }
        Ok(Status::SUCCESS)
    })
}

impl<'a> Agent<'a> {
    /// Learns what the agent offers, and where it wants to be asked.
    async fn greet(
        ctx: &'a Context,
        fabric: &'a Fabric,
        plan: &'a Plan,
        node: Address,
    ) -> Result<Self, Failure> {
        let request = perf::get_class_port_info(node).with_payload(&[0, plan.ports[0].0]);
        let reply =
            fabric.request(ClassPortInfo::NAME, request).await.iberror("classportinfo query")?;
        // An address has no queue pair, so a redirect to another one is followed each time afresh.
        let has_moved = reply.redirected_to.is_some_and(|peer| peer.qp <= 1);
        let address = if has_moved { answerer(&reply, node) } else { node };
        let info = ClassPortInfo::from_bytes(reply.mad.payload());
        let has_lid = node.route.lid().is_some_and(Lid::is_unicast);
        let agent = Self {
            ctx,
            fabric,
            plan,
            node: if has_lid { node } else { Route::LOCAL.into() },
            address,
            info,
        };

        if plan.ports[0] == PortNumber::ALL
            && !plan.sums
            && !agent.offers(PerfCapabilities::ALL_PORTS)
        {
            return Err(Failure::new(
                ErrorKind::Unsupported,
                "the device cannot add up its ports as port 255",
            )
            .advice("-a adds them up for it")
            .iberror("AllPortSelect not supported"));
        }
        let masks = json!({"address": node, "capability_mask": info.capability_mask(), "capability_mask2": info.capability_mask2()});
        ctx.output.json_value(|| masks)?;
        Ok(agent)
    }

    fn offers(&self, capability: PerfCapabilities) -> bool {
        PerfCapabilities::from(&self.info).contains(capability)
    }

    /// The request is on its way before the future is awaited.
    fn read<A: Attribute>(
        &self,
        port: PortNumber,
    ) -> impl Future<Output = Result<Answer<A>, Failure>> {
        let reply = self.fabric.request(A::NAME, perf::get::<A>(self.address, port));
        async move {
            let reply = reply.await.context(format!("port {port}"))?;
            Ok(Answer { from: answerer(&reply, self.address), attribute: reply.mad.attribute() })
        }
    }

    /// Resets every port that it can, and then fails if any could not be.
    async fn reset<A: Attribute>(&self, ports: &[PortNumber], mask: u64) -> Result<(), Failure> {
        let ask = |&port| (port, self.fabric.call::<A>(perf::reset::<A>(self.address, port, mask)));
        let (mut done, mut failures) = (Vec::new(), Vec::new());
        for (port, reply) in ports.iter().map(ask).collect::<Vec<_>>() {
            match reply.await.context(format!("port {port} was not reset")) {
                Ok(_) if self.ctx.args.is_dry_run() => {}
                Ok(_) => done.push(port),
                Err(failure) => failures.push(failure),
            }
        }
        self.ctx.output.json_value(|| json!({"reset_ports": done}))?;
        let last = failures.pop();
        failures.iter().for_each(|failure| self.ctx.output.note(failure.message()));
        last.map_or(Ok(()), Err)
    }
}

fn answerer(reply: &Reply, asked: Address) -> Address {
    reply.redirected_to.map_or(asked, |peer| Address { route: Route::Lid(peer.lid), sl: peer.sl })
}
