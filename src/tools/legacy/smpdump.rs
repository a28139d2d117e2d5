//! smpdump: the raw bytes of any subnet management attribute.

use std::io::{self, Write};

use clap::Args;
use serde::Serialize;

use super::shared::agent::Agent;
use crate::cli::{
    Common, Context, Example, Failure, Needs, Outcome, Purpose, ResultExt, Status, Text, Tool,
};
use crate::wire::smp::NodeDescription;
use crate::wire::{Address, AttributeId, Class, Keys, Layout, Mad, Method, Request};

pub static TOOL: Tool = Tool {
    name: "smpdump",
    purpose: Purpose::Query,
    summary: "Show the raw bytes of any subnet management attribute",
    description: "\
Sends one Get for the attribute with the given number, and prints the 64 bytes of the reply in \
hexadecimal. It is for attributes that smpquery does not know, and changes nothing.

A status other than zero follows the bytes, and is not a failure. The reply to a directed route \
always has the direction bit, 0x8000, in its status. No reply at all is a failure.",
    examples: &[
        Example("3 0x11", "NodeInfo of the node with LID 3."),
        Example("-D 0,1 0x15 2", "PortInfo of port 2 of the switch next to us."),
        Example("-s 3 0x10", "The node's description, as text."),
    ],
    options: Options::augment_args,
    without: &[Common::GUID, Common::SM_PORT, Common::SHOW_KEYS],
    extras: &[Common::SURPLUS],
    run: |ctx| run(ctx).or_fail(Failure::without_iberror),
    ..Tool::LEGACY
};

#[derive(Args)]
struct Options {
    /// Print the bytes as text, up to the first zero
    #[arg(short, long)]
    string: bool,
    /// The node to ask
    address: String,
    /// The attribute's number
    attribute: String,
    /// The attribute modifier, such as a port or a block [default: 0]
    modifier: Option<String>,
}

#[derive(Serialize)]
struct Dump {
    address: Address,
    attribute: u16,
    modifier: u32,
    status: u16,
    data: String,
    text: Option<NodeDescription>,
}

fn run(Context { args, output, connection, .. }: &Context) -> Outcome {
    let options: Options = args.options()?;
    let target = args.target(&options.address)?;
    let attribute = args.number("attribute", &options.attribute)?;
    let modifier = options.modifier.map_or(Ok(0), |text| args.number("modifier", &text))?;

    let agent = Agent::find(connection, connection.fabric(Needs::Smps)?, Some(target), None)?;
    let address = agent.address;
    let request = Request::new(address, Class::SMP, Method::GET, AttributeId(attribute), modifier);
    let reply = match agent.without_retries().request("attribute", request) {
        Ok(reply) => reply.mad,
        Err(error) => error.refusal().cloned().ok_or(error)?,
    };

    if options.string {
        output.text(|out| write_string(out, &reply, output.terminals.stdout))?;
    } else {
        output.text(|out| write_words(out, reply.payload()))?;
    }
    output.text(|out| write_status(out, &reply))?;
    let shown = if args.common.keys == Keys::Shown { reply } else { reply.without_keys() };
    let (status, data) = (shown.status().0, hex(shown.payload()));
    let text = options.string.then(|| NodeDescription::from_bytes(shown.payload()));
    output.members(Dump { address, attribute, modifier, status, data, text })?;
    Ok(Status::SUCCESS)
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn write_words(out: &mut Text, bytes: &[u8]) -> io::Result<()> {
    bytes.chunks(16).try_for_each(|row| {
        writeln!(out, "{}", row.chunks(2).map(hex).collect::<Vec<_>>().join(" "))
    })
}

/// A pipe gets the bytes as they are, which is this tool's purpose. A terminal must not.
fn write_string(out: &mut Text, reply: &Mad, is_terminal: bool) -> io::Result<()> {
    let text = NodeDescription::from_bytes(reply.payload());
    let printable = text.printable();
    out.write_all(if is_terminal { printable.as_bytes() } else { text.raw() })?;
    writeln!(out)
}

fn write_status(out: &mut Text, reply: &Mad) -> io::Result<()> {
    const RETURNING: u16 = 0x8000;
    match reply.status().0 | if reply.class() == Class::SMP_DIRECTED { RETURNING } else { 0 } {
        0 => Ok(()),
        status => writeln!(out, "SMP status: {status:#x}"),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::cli::testing::{run, run_in, run_on};
    use crate::cli::{Surroundings, Terminals};
    use crate::simulator::{Builder, Faulty};
    use crate::wire::Key;
    use crate::wire::smp::PortInfo;

    fn fabric() -> Faulty {
        Faulty::new(Builder::new().switch("leaf", 2).host("a\x1b[2J", ("leaf", 1)).build())
    }

    #[test]
    fn silence_is_a_failure_and_not_zeros() {
        let run = run("--demo smpdump 17 0x11");
        assert_eq!((run.status, run.stdout.as_str()), (255, ""));
    }

    #[test]
    fn too_many_hops_are_refused() {
        let fabric = fabric();
        let run = run_on(fabric.clone(), &format!("smpdump -D 0{} 0x11", ",1".repeat(300)));
        assert!(
            run.status == 255 && run.stderr.contains("63 hops") && fabric.sent().is_empty(),
            "{run:?}"
        );
    }

    #[test]
    fn a_terminal_gets_no_control_byte() {
        let terminals = Terminals { stdout: true, ..Terminals::default() };
        let surroundings = Surroundings {
            terminals,
            transport: Some(Box::new(fabric())),
            ..Surroundings::default()
        };
        assert_eq!(run_in(surroundings, "smpdump -s 1 0x10").stdout, "a [2J\n");
    }

    #[test]
    fn the_json_holds_a_key_only_when_asked_to() {
        let dump = |option| {
            let fabric = fabric();
            fabric.patch_attribute("leaf", |info: &mut PortInfo| info.set_m_key(Key(u64::MAX)));
            run_on(fabric, &format!("--json smpdump {option} 2 0x15")).json()
        };
        let mut hidden = dump("");
        assert!(hidden["data"].take().as_str().unwrap().starts_with("0000000000000000fe80"));
        let address = json!({"lid": 2, "directed_route": null});
        assert_eq!(
            hidden,
            json!({"address": address, "attribute": 0x15, "modifier": 0, "status": 0, "data": null, "text": null})
        );
        assert!(dump("--show_keys")["data"].as_str().unwrap().starts_with("fffffffffffffffffe80"));
    }
}
