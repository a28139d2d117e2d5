//! ibccquery and ibccconfig: a node's congestion control agent.
//!
//! `query` and `config` are the commands, and `setting` parses the values that the second sends.
//! Here is what they share: the command line, and the way to the agent.

mod config;
mod query;
mod setting;
#[cfg(test)]
mod tests;

use std::rc::Rc;

use clap::Args;

pub use self::config::TOOL as CONFIG;
pub use self::query::TOOL as QUERY;
use super::shared::agent::{self, Agent, advise_if_silent};
use crate::cli::{
    Arguments, Connection, Context, Failure, Needs, Output, PortName, ResultExt, Target, key_or_ask,
};
use crate::fabric;
use crate::wire::smp::NodeInfo;
use crate::wire::{Attribute, Key, Keys, PortNumber};

const PORT_SETTING: &str = "SwitchPortCongestionSetting";
const NO_SUCH_PORT: &str = "invalid port number specified";

#[derive(Args)]
struct Options {
    /// Send this CC_Key; anything but a number asks for it
    #[arg(short, long, value_name = "KEY")]
    cckey: Option<String>,
    /// The attribute
    operation: String,
    /// The node to ask
    address: String,
    /// What the operation takes
    #[arg(value_name = "VALUE")]
    values: Vec<String>,
}

/// Whom to ask, and with which key.
struct Destination(Target, Option<Key>);

impl Options {
    fn destination(&self, args: &Arguments) -> Result<Destination, Failure> {
        let key = self.cckey.as_deref().map(|text| key_or_ask("CC_Key", text)).transpose()?;
        Ok(Destination(args.target(&self.address).iberror(self.unresolved())?, key))
    }

    /// `name` is the operation's in full.
    fn connect(
        &self,
        Context { args, output, connection, .. }: &Context,
        name: &'static str,
        Destination(target, cc_key): Destination,
        will_change: bool,
    ) -> Result<Exchange, Failure> {
        // Only an SMP tells how many ports a switch has.
        let needs = if name == PORT_SETTING { Needs::Smps } else { Needs::GmpsOnly };
        let fabric = agent::open(connection, needs, will_change)?;
        let address = fabric.block_on(connection.resolve_agent(&fabric, &target));
        let address = address.iberror(self.unresolved())?;
        let agent = Agent { fabric, address, port: PortNumber::default(), cc_key };
        Ok(Exchange { agent, output: output.clone(), keys: args.common.keys, name })
    }

    fn unresolved(&self) -> String {
        format!("can't resolve destination {}", self.address)
    }

    /// Puts the operation's name before the legacy wording of its failure.
    fn in_operation<T>(&self, result: Result<T, Failure>) -> Result<T, Failure> {
        let name = &self.operation;
        result.or_fail(|failure| failure.map_iberror(|what| format!("operation {name}: {what}")))
    }
}

/// The requests of one operation, and where their results go.
struct Exchange {
    agent: Agent,
    output: Rc<Output>,
    keys: Keys,
    name: &'static str,
}

impl Exchange {
    fn get<A: Attribute>(&self, modifier: u32) -> Result<A, Failure> {
        self.explain(self.agent.get(modifier), "query")
    }

    fn set<A: Attribute>(&self, modifier: u32, new: &A) -> Result<A, Failure> {
        self.explain(self.agent.set(modifier, new), "config")
    }

    /// The legacy wording of a failure spells out the name: `ca congestion setting query failed`.
    fn explain<T>(&self, reply: Result<T, fabric::Error>, verb: &str) -> Result<T, Failure> {
        const ADVICE: &str = "the node may have no congestion control, or guard it with a CC_Key \
                              (--keys or -c); `smpquery nodeinfo LID` tells whether it is there at all";
        let name = self.name.replace("CA", "Ca");
        let spaced = |c: char| if c.is_uppercase() { format!(" {c}") } else { c.into() };
        let words = name.chars().map(spaced).collect::<String>().to_lowercase();
        advise_if_silent(reply, ADVICE).iberror(format_args!("{} {verb} failed", words.trim()))
    }

    fn port_number(&self, connection: &Connection, port: &PortName) -> Result<PortNumber, Failure> {
        let Agent { fabric, address, .. } = &self.agent;
        fabric.block_on(connection.port_number(fabric, *address, port)).iberror(NO_SUCH_PORT)
    }

    /// A switch's last port. `verb` is the tool's in the legacy wording of a failure.
    fn last_port(&self, verb: &str) -> Result<PortNumber, Failure> {
        let info: NodeInfo = self.agent.get(0).iberror(format_args!("node info {verb} failed"))?;
        if !info.is_switch() {
            let failure = Failure::invalid(format_args!("{} is not a switch", self.agent.address));
            return Err(failure.iberror("destination not a switch"));
        }
        Ok(PortNumber(info.port_count()))
    }
}

fn ensure_port(port: PortNumber, last: PortNumber) -> Result<(), Failure> {
    if port <= last {
        return Ok(());
    }
    let failure =
        Failure::invalid(format_args!("the switch has no port {port}: its last is {last}"));
    Err(failure.iberror(NO_SUCH_PORT))
}
