//! smpquery: one subnet management attribute of one node.

mod attributes;
mod tables;
#[cfg(test)]
mod tests;

use clap::Args;

use crate::cli::{
    Common, Context, Example, Failure, Needs, Outcome, Purpose, ResultExt, Status, Tool,
};
use crate::fabric::Fabric;
use crate::wire::{Address, Attribute, PortNumber};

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
    operations: &[
        "nodeinfo",
        "nodedesc",
        "switchinfo",
        "guidinfo",
        "portinfo",
        "portinfoextended",
        "mlnxextportinfo",
        "pkeytable",
        "sl2vltable",
        "vlarbitration",
    ],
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
    /// The port, where the operation takes one [default: 0]
    #[arg(value_name = "PORT")]
    rest: Vec<String>,
}

#[derive(Clone, Copy)]
enum Operation {
    NodeInfo,
    NodeDescription,
    SwitchInfo,
    Guids,
    PortInfo,
    PortInfoExtended,
    VendorPortInfo,
    PKeys,
    SlToVl,
    VlArbitration,
}

impl Operation {
    fn named(name: &str) -> Option<Self> {
        Some(match name.to_ascii_lowercase().as_str() {
            "nodeinfo" | "ni" => Self::NodeInfo,
            "nodedesc" | "nd" => Self::NodeDescription,
            "switchinfo" | "si" => Self::SwitchInfo,
            "guidinfo" | "gi" => Self::Guids,
            "portinfo" | "pi" => Self::PortInfo,
            "portinfoextended" | "pie" => Self::PortInfoExtended,
            "mlnxextportinfo" | "mepi" => Self::VendorPortInfo,
            "pkeytable" | "pkeys" => Self::PKeys,
            "sl2vltable" | "sl2vl" => Self::SlToVl,
            "vlarbitration" | "vlarb" => Self::VlArbitration,
            _ => return None,
        })
    }

    /// Whether it first reads a capacity or a capability.
    fn needs_details(self) -> bool {
        matches!(self, Self::Guids | Self::PKeys | Self::VlArbitration | Self::PortInfoExtended)
    }

    fn takes_port(self) -> bool {
        !matches!(self, Self::NodeInfo | Self::NodeDescription | Self::SwitchInfo | Self::Guids)
    }
}

struct Query<'a> {
    ctx: &'a Context,
    fabric: &'a Fabric,
    address: Address,
    port: PortNumber,
}

impl Query<'_> {
    /// `complaint` is the legacy wording of a failure.
    fn get<A: Attribute>(
        &self,
        modifier: u32,
        complaint: &'static str,
    ) -> impl Future<Output = Result<A, Failure>> + use<A> {
        let reply = self.fabric.get(self.address, modifier);
        async move { reply.await.iberror(complaint) }
    }
}

fn run(ctx: &Context) -> Outcome {
    let options: Options = ctx.args.options()?;
    let name = &options.operation;
    let operation = Operation::named(name).ok_or_else(|| {
        Failure::invalid(format_args!("there is no operation {name:?}"))
            .advice(format_args!("the operations are {}", TOOL.operations.join(", ")))
            .iberror(format_args!("operation '{name}' not supported"))
    })?;
    let mut rest = options.rest.iter();
    let target = if options.combined {
        let path = rest
            .next()
            .ok_or_else(|| Failure::usage("with -c, a directed route follows the LID"))?;
        ctx.args.mixed_target(&options.address, path)?
    } else {
        ctx.args.target(&options.address)?
    };
    let port = rest
        .next()
        .filter(|_| operation.takes_port())
        .map(|text| ctx.args.port_number(text))
        .transpose()?;
    ctx.output.warn_of_surplus(rest.as_slice());

    let fabric = ctx.connection.fabric(Needs::Smps)?;
    if operation.needs_details() {
        fabric.ensure_details(name)?;
    }
    fabric.block_on(async {
        let (address, port) = ctx.connection.resolve_port(&fabric, Some(target), port).await?;
        let query = Query { ctx, fabric: &fabric, address, port };
        let result = match operation {
            Operation::NodeInfo => query.node_info().await,
            Operation::NodeDescription => query.node_description().await,
            Operation::SwitchInfo => query.switch_info().await,
            Operation::Guids => query.guids().await,
            Operation::PortInfo => query.port_info(options.extended).await,
            Operation::PortInfoExtended => {
                query.ensure_port_info_extended(name).await?;
                query.port_info_extended().await
            }
            Operation::VendorPortInfo => query.vendor_port_info().await,
            Operation::PKeys => query.pkeys().await,
            Operation::SlToVl => query.sl_to_vl().await,
            Operation::VlArbitration => query.vl_arbitration().await,
        };
        result.or_fail(|failure| {
            failure.map_iberror(|complaint| format!("operation {name}: {complaint}"))
        })?;
        Ok(Status::SUCCESS)
    })
}
