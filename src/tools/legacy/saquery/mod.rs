//! saquery: the records of the subnet administrator.
//!
//! `options` finds what was meant: `records` of one kind, selected by `operands` and `filters`, or
//! one of the short `listings`. `text` has the legacy form of each record.

mod filters;
mod listings;
mod operands;
mod options;
mod records;
#[cfg(test)]
mod tests;
mod text;

use std::fmt::{self, Formatter};
use std::io::Write;
use std::time::Duration;

use serde::Serialize;

use super::shared::operation;
use crate::cli::{Common, Context, Example, Failure, Needs, Purpose, Status, Tool};
use crate::engine::RetryPolicy;
use crate::fabric::{Cause, Fabric, SaError};
use crate::formats::json::Array;
use crate::wire::sa::{Query, Record};
use crate::wire::{ClassPortInfo, Key};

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
a node's name may stand for its LID, and a label such as 'cage 14/1' or sw14p1 for a port.

Partition tables and the members of groups need the SM_Key. The SA is asked once, and given 5 \
seconds unless -t says otherwise. The status is 5 if it is busy or refuses, 110 if it does not \
answer, 64 if no node has the name, and 22 if a number is not valid.",
    examples: &[
        Example("-D", "The LID and the name of every adapter."),
        Example("PIR 3/1", "What the subnet manager knows of port 1 of the node with LID 3."),
        Example("--src-to-dst 3:4", "The MTU, rate and service level from LID 3 to LID 4."),
        Example("--smkey 1 -m 0xc000", "The members of a multicast group."),
    ],
    operations: &operation::names(&records::KINDS),
    options: options::add_options,
    without: &[Common::ADDRESSING, Common::SM_PORT, Common::M_KEY],
    extras: &[Common::NAME_MAP],
    run: |ctx| options::run(ctx).map(|()| Status::SUCCESS),
    ..Tool::LEGACY
};

/// The legacy statuses are Linux's error numbers.
const REFUSED: Status = Status(5);
const INVALID: Status = Status(22);
const NO_SUCH_NODE: Status = Status(64);
const NO_REPLY: Status = Status(110);

/// A large table takes the SA seconds to make, and asking again would only add to its work.
const USUAL_TIMEOUT: Duration = Duration::from_secs(5);

/// The way to the SA, and where its answers go. The first question opens the fabric.
struct Client<'a> {
    ctx: &'a Context,
    key: Key,
}

impl Client<'_> {
    fn fabric(&self) -> Result<Fabric, Failure> {
        let timeout = self.ctx.args.common.timeout.unwrap_or(USUAL_TIMEOUT);
        let once = RetryPolicy { timeout, sends: 1, hurried: false, ..RetryPolicy::default() };
        let fabric = self.ctx.connection.fabric(Needs::GmpsOnly)?;
        Ok(fabric.with_retry_policy(once).with_sa_key(self.key))
    }

    fn table<R: Record>(&self, query: &Query<R>) -> Result<Vec<R>, Failure> {
        let fabric = self.fabric()?;
        fabric.block_on(fabric.sa_table(query)).map_err(with_legacy_status)
    }

    fn class_port_info(&self) -> Result<ClassPortInfo, Failure> {
        let fabric = self.fabric()?;
        fabric.block_on(fabric.sa_class_port_info()).map_err(with_legacy_status)
    }

    fn style(&self) -> Result<text::Style<'_>, Failure> {
        let (names, keys) = (self.ctx.args.names(), self.ctx.args.common.keys);
        Ok(text::Style { names, keys, multicast_top: false, facts: self.fabric()?.facts() })
    }

    /// Prints each record with `line`, or puts it under `key` in the JSON.
    fn report<R, J: Serialize>(
        &self,
        key: &str,
        records: &[R],
        line: impl Fn(&R, &mut Formatter<'_>) -> fmt::Result,
        json: impl Fn(&R) -> J,
    ) -> Result<(), Failure> {
        let text = fmt::from_fn(|f| records.iter().try_for_each(|record| line(record, f)));
        self.ctx.output.text(|out| write!(out, "{text}"))?;
        Ok(self.ctx.output.member(key, Array(|| records.iter().map(&json)))?)
    }

    /// Silence would look like a failure to someone at a terminal.
    fn note_if_none<R>(&self, records: &[R]) {
        if records.is_empty() && self.ctx.output.terminals.stderr {
            self.ctx.output.note("the SA has no such record");
        }
    }
}

fn with_legacy_status(error: SaError) -> Failure {
    match error.cause() {
        Some(Cause::Timeout) => Failure::from(error).status(NO_REPLY),
        Some(Cause::Status(_)) => Failure::from(error).status(REFUSED),
        _ => error.into(),
    }
}
