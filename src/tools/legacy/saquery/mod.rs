//! saquery: the records of the subnet administrator.

mod filters;
mod listings;
mod operands;
mod options;
mod records;
#[cfg(test)]
mod tests;
mod text;

use std::time::Duration;

use clap::Args;

use self::options::{Options, Task};
use crate::cli::{
    Common, Context, Example, Failure, Needs, Outcome, Purpose, ResultExt, Status, Tool, key_or_ask,
};
use crate::engine::RetryPolicy;
use crate::fabric::{Cause, Fabric, SaError};
use crate::wire::sa::{Query, Record};

pub static TOOL: Tool = Tool {
    name: "saquery",
    purpose: Purpose::Query,
    summary: "Read the subnet administrator's records of nodes, paths, groups and tables",
    description: "\
Asks the subnet administrator (SA) for a table of records, and prints them. It changes nothing, \
and shows the fabric as the subnet manager last saw it. By default it lists the nodes.

The kinds of record, in any letter case, with their short names and what selects among them: \
NodeRecord (NR), SwitchInfoRecord (SWIR) and SMInfoRecord (SMIR) [LID]; PortInfoRecord (PIR) \
[LID/PORT/OPTIONS]; LinkRecord (LR) [LID/PORT [LID/PORT]]; LFTRecord (LFTR) and GUIDInfoRecord \
(GIR) [LID/BLOCK]; MFTRecord (MFTR) [LID/POSITION/BLOCK]; PKeyTableRecord (PKTR) and \
VLArbitrationTableRecord (VLAR) [LID/PORT/BLOCK]; SL2VLTableRecord (SL2VL) [LID/INPUT/OUTPUT]; \
InformInfoRecord (IIR) [GID]; PathRecord (PR) and MCMemberRecord (MCMR), which options select \
among; ServiceRecord (SR); and ClassPortInfo (CPI). A part after the LID may be empty or left out, \
and a node's name may stand for its LID.

Partition tables and the members of groups need the SM_Key. The SA is asked once, and given 5 \
seconds unless -t says otherwise. The status is 5 if it is busy or refuses, 110 if it does not \
answer, 64 if no node has the name, and 22 if a number is not valid.",
    examples: &[
        Example("-D", "The LID and the name of every adapter."),
        Example("PIR 3/1", "What the subnet manager knows of port 1 of the node with LID 3."),
        Example("--src-to-dst 3:4", "The MTU, rate and service level from LID 3 to LID 4."),
        Example("--smkey 1 -m 0xc000", "The members of a multicast group."),
    ],
    operations: &[
        "ClassPortInfo",
        "GUIDInfoRecord",
        "InformInfoRecord",
        "LFTRecord",
        "LinkRecord",
        "MCMemberRecord",
        "MFTRecord",
        "NodeRecord",
        "PKeyTableRecord",
        "PathRecord",
        "PortInfoRecord",
        "SL2VLTableRecord",
        "SMInfoRecord",
        "ServiceRecord",
        "SwitchInfoRecord",
        "VLArbitrationTableRecord",
    ],
    options: Options::augment_args,
    without: &[Common::ADDRESSING, Common::SM_PORT, Common::M_KEY],
    extras: &[Common::NAME_MAP],
    run,
    ..Tool::LEGACY
};

/// The legacy statuses are Linux's error numbers.
const REFUSED: Status = Status(5);
const INVALID: Status = Status(22);
const NO_SUCH_NODE: Status = Status(64);
const NO_REPLY: Status = Status(110);

/// A large table takes the SA seconds to make, and asking again would only add to its work.
const USUAL_TIMEOUT: Duration = Duration::from_secs(5);

/// The SA, and where its answers go.
struct Session<'a> {
    ctx: &'a Context,
    fabric: Fabric,
}

impl<'a> Session<'a> {
    fn open(ctx: &'a Context, options: &Options) -> Result<Self, Failure> {
        let key = options.smkey.as_deref().map(|text| key_or_ask("SM_Key", text));
        let key = key.transpose().status(INVALID)?.unwrap_or(ctx.args.common.fabric.sa_key);
        let timeout = ctx.args.common.timeout.unwrap_or(USUAL_TIMEOUT);
        let retry_policy = RetryPolicy { timeout, sends: 1, hurried: false };
        Ok(Self {
            ctx,
            fabric: ctx
                .connection
                .fabric(Needs::GmpsOnly)?
                .with_retry_policy(retry_policy)
                .with_sa_key(key),
        })
    }

    fn ask<T>(&self, answer: impl Future<Output = Result<T, SaError>>) -> Result<T, Failure> {
        self.fabric.block_on(answer).map_err(|error| match error.cause() {
            Some(Cause::Timeout) => Failure::from(error).status(NO_REPLY),
            Some(Cause::Status(_)) => Failure::from(error).status(REFUSED),
            _ => error.into(),
        })
    }

    fn table<R: Record>(&self, query: &Query<R>) -> Result<Vec<R>, Failure> {
        self.ask(self.fabric.sa_table(query))
    }

    fn style(&self) -> text::Style<'_> {
        text::Style {
            names: self.ctx.args.names(),
            keys: self.ctx.args.common.keys,
            multicast_top: false,
            facts: self.fabric.facts(),
        }
    }
}

fn run(ctx: &Context) -> Outcome {
    let options: Options = ctx.args.options()?;
    let task = options.task(ctx)?;
    let session = Session::open(ctx, &options)?;
    match task {
        Task::Records(selection) => session.records(*selection),
        Task::Nodes(listing) => session.nodes(&listing),
        Task::ManagerPorts => session.manager_ports(),
        Task::Groups => session.groups(),
        Task::Members(group) => session.members(group),
    }?;
    Ok(Status::SUCCESS)
}
