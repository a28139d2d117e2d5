//! smpquery: one subnet management attribute of one node.
//!
//! The table of operations leads to `attributes`, which print fields, and to `tables`.

mod attributes;
mod tables;
#[cfg(test)]
mod tests;

use std::io;
use std::rc::Rc;

use clap::Args;

use super::shared::agent::Agent;
use super::shared::operation::{self, Operation};
use crate::cli::{
    Arguments, Common, Context, Example, Failure, Needs, Outcome, Output, Purpose, ResultExt,
    Status, Tool,
};
use crate::wire::{Attribute, PortNumber};

pub static TOOL: Tool = Tool {
    name: "smpquery",
    purpose: Purpose::Query,
    summary: "Read a subnet management attribute of a node or port",
    description: "\
Asks one node's subnet management agent for an attribute, and prints its fields. It changes \
nothing. By directed route (-D) it works before any subnet manager has run.

The operations, in any letter case, with their short names: NodeInfo (NI), NodeDesc (ND), \
SwitchInfo (SI) and GUIDInfo (GI); and, each for a port, PortInfo (PI), PortInfoExtended (PIE), \
MlnxExtPortInfo (MEPI), PKeyTable (PKeys), SL2VLTable (SL2VL) and VLArbitration (VLArb).",
    examples: &[
        Example("nodeinfo 3", "What kind of node has LID 3?"),
        Example("-D portinfo 0,1 4", "Port 4 of the switch that local port 1 is cabled to."),
        Example("-c nodedesc 20 0,9", "The name of the node on port 9 of the switch with LID 20."),
    ],
    operations: &operation::names(&OPERATIONS),
    options: Options::augment_args,
    extras: &[Common::NAME_MAP],
    run,
    ..Tool::LEGACY
};

#[derive(Args)]
struct Options {
    /// The address is a LID, then a directed route onward from it
    #[arg(short, long, overrides_with_all = ["Direct", "Lid", "Guid"])]
    combined: bool,
    /// Tell the port that we understand extended link speeds
    #[arg(short = 'x', long)]
    extended: bool,
    /// The attribute to read
    operation: String,
    /// The node to ask
    address: String,
    /// The port's number or label, where the operation takes one [default: 0]
    #[arg(value_name = "PORT")]
    rest: Vec<String>,
}

#[derive(PartialEq, Eq)]
enum Subject {
    Node,
    Port,
}

type Show = fn(&Query) -> Result<(), Failure>;

static OPERATIONS: [Operation<(Subject, Show)>; 10] = [
    Operation("nodeinfo", "ni", (Subject::Node, Query::node_info)),
    Operation("nodedesc", "nd", (Subject::Node, Query::node_description)),
    Operation("switchinfo", "si", (Subject::Node, Query::switch_info)),
    Operation("guidinfo", "gi", (Subject::Node, Query::guids)),
    Operation("portinfo", "pi", (Subject::Port, Query::port_info)),
    Operation("portinfoextended", "pie", (Subject::Port, Query::port_info_extended)),
    Operation("mlnxextportinfo", "mepi", (Subject::Port, Query::vendor_port_info)),
    Operation("pkeytable", "pkeys", (Subject::Port, Query::pkeys)),
    Operation("sl2vltable", "sl2vl", (Subject::Port, Query::sl_to_vl)),
    Operation("vlarbitration", "vlarb", (Subject::Port, Query::vl_arbitration)),
];

fn run(ctx: &Context) -> Outcome {
    let Context { args, output, connection, .. } = ctx;
    let options: Options = args.options()?;
    let Operation(_, _, (subject, show)) = operation::find(&OPERATIONS, &options.operation)?;
    let mut rest = options.rest.iter();
    let target = if options.combined {
        let no_route = || Failure::usage("with -c, a directed route follows the LID");
        args.mixed_target(&options.address, rest.next().ok_or_else(no_route)?)?
    } else {
        args.target(&options.address)?
    };
    let is_of_port = *subject == Subject::Port;
    let port = match rest.next() {
        Some(text) if is_of_port => Some(args.port_name(text)?),
        _ => None,
    };
    output.warn_of_surplus(rest.as_slice());

    let agent = Agent::find(connection, connection.fabric(Needs::Smps)?, Some(target), port)?;
    show(&Query { args: args.clone(), output: output.clone(), options, agent, is_of_port })?;
    Ok(Status::SUCCESS)
}

struct Query {
    args: Rc<Arguments>,
    output: Rc<Output>,
    options: Options,
    agent: Agent,
    is_of_port: bool,
}

impl Query {
    /// `complaint` is the legacy wording of a failure.
    fn get<A: Attribute>(&self, modifier: u32, complaint: &str) -> Result<A, Failure> {
        self.agent.get(modifier).iberror(self.blame(complaint))
    }

    fn blame(&self, complaint: &str) -> String {
        format!("operation {}: {complaint}", self.options.operation)
    }

    /// For the operations that first read a capacity or a capability.
    fn ensure_details(&self) -> Result<(), Failure> {
        Ok(self.agent.fabric.ensure_details(&self.options.operation)?)
    }

    /// Begins the JSON.
    fn identify(&self, port: Option<PortNumber>) -> io::Result<()> {
        self.output.member("address", self.agent.address)?;
        self.output.member("port", port)
    }
}
