//! ibccquery and ibccconfig: a node's congestion control agent.

mod config;
mod query;
mod setting;
#[cfg(test)]
mod tests;

use clap::Args;

pub use self::config::TOOL as CONFIG;
pub use self::query::TOOL as QUERY;
use crate::cli::{Context, Failure, Needs, ResultExt, Target, Tool, key_or_ask};
use crate::error::ErrorKind;
use crate::fabric::Fabric;
use crate::wire::smp::NodeInfo;
use crate::wire::{Address, Attribute, Key, Method, PortNumber, Request};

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

#[derive(Clone, Copy, PartialEq, Eq)]
enum Operation {
    ClassPortInfo,
    Info,
    Key,
    Log,
    Switch,
    Ports,
    Adapter,
    Table,
    Timestamp,
}

impl Operation {
    fn named(name: &str) -> Option<Self> {
        Some(match name.to_ascii_lowercase().as_str() {
            "classportinfo" | "cp" => Self::ClassPortInfo,
            "congestioninfo" | "ci" => Self::Info,
            "congestionkeyinfo" | "ck" => Self::Key,
            "congestionlog" | "cl" => Self::Log,
            "switchcongestionsetting" | "ss" => Self::Switch,
            "switchportcongestionsetting" | "sp" => Self::Ports,
            "cacongestionsetting" | "cs" => Self::Adapter,
            "congestioncontroltable" | "ct" => Self::Table,
            "timestamp" | "ti" => Self::Timestamp,
            _ => return None,
        })
    }

    /// Only an SMP tells how many ports a switch has.
    fn needs(self) -> Needs {
        if self == Self::Ports { Needs::Smps } else { Needs::GmpsOnly }
    }
}

impl Options {
    fn operation(&self, tool: &Tool) -> Result<Operation, Failure> {
        let name = &self.operation;
        let offered = |&operation: &Operation| {
            tool.operations.iter().any(|name| Operation::named(name) == Some(operation))
        };
        Operation::named(name).filter(offered).ok_or_else(|| {
            Failure::invalid(format_args!("there is no operation {name:?}"))
                .advice(format_args!("the operations are {}", tool.operations.join(", ")))
                .iberror(format_args!("operation '{name}' not supported"))
        })
    }

    fn key(&self) -> Result<Key, Failure> {
        self.cckey.as_deref().map_or(Ok(Key(0)), |text| key_or_ask("CC_Key", text))
    }

    fn target(&self, ctx: &Context) -> Result<Target, Failure> {
        ctx.args.target(&self.address).iberror(self.unresolved())
    }

    fn resolve(&self, ctx: &Context, fabric: &Fabric, target: &Target) -> Result<Address, Failure> {
        fabric.block_on(ctx.connection.resolve(fabric, target)).iberror(self.unresolved())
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

const NO_SUCH_PORT: &str = "invalid port number specified";

/// One node's agent.
struct Agent<'a> {
    ctx: &'a Context,
    fabric: Fabric,
    address: Address,
    key: Key,
}

impl Agent<'_> {
    /// `what` is the attribute in the legacy wording of a failure.
    fn get<A: Attribute>(
        &self,
        modifier: u32,
        what: &'static str,
    ) -> impl Future<Output = Result<A, Failure>> + use<A> {
        let reply = self.fabric.call(Request::get::<A>(self.address, modifier).with_key(self.key));
        async move { reply.await.or_fail(explain).iberror(format_args!("{what} query failed")) }
    }

    async fn set<A: Attribute>(&self, modifier: u32, new: &A, what: &str) -> Result<A, Failure> {
        let request =
            Request::carrying(self.address, Method::SET, modifier, new).with_key(self.key);
        self.fabric
            .call(request)
            .await
            .or_fail(explain)
            .iberror(format_args!("{what} config failed"))
    }

    /// A switch's last port. `verb` is the tool's in the legacy wording of a failure.
    async fn last_port(&self, verb: &str) -> Result<PortNumber, Failure> {
        let info = self.fabric.get::<NodeInfo>(self.address, 0).await;
        let info = info.iberror(format_args!("node info {verb} failed"))?;
        if !info.is_switch() {
            let failure = Failure::invalid(format_args!("{} is not a switch", self.address));
            return Err(failure.iberror("destination not a switch"));
        }
        Ok(PortNumber(info.port_count()))
    }
}

fn explain(failure: Failure) -> Failure {
    match failure.kind() {
        ErrorKind::Timeout => failure.advice(
            "the node may have no congestion control, or guard it with a CC_Key (-c); \
             `smpquery nodeinfo LID` tells whether it is there at all",
        ),
        _ => failure,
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
