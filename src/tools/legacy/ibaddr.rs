//! ibaddr: a port's GID and LIDs.

use std::io::Write;

use clap::Args;
use futures_util::future::try_join;
use serde::Serialize;

use crate::cli::{Common, Context, Example, Needs, Outcome, Purpose, ResultExt, Status, Tool};
use crate::wire::smp::{NodeInfo, PortInfo};
use crate::wire::{Gid, Guid, Lid};

pub static TOOL: Tool = Tool {
    name: "ibaddr",
    purpose: Purpose::Query,
    summary: "Show a port's GID and its range of LIDs",
    description: "\
Asks a port for its addresses, and so turns any one kind of address into the others: a name, a \
GUID or a directed route into a LID, or a LID into a GID. With no address it asks the local port.

A port has more than one LID when the subnet manager gives it a LID mask control (LMC) above zero.",
    examples: &[
        Example("", "The local port's addresses."),
        Example("-L 3", "The LIDs, in decimal, of the port that has LID 3."),
        Example("-D 0,1", "The addresses of the switch next to us."),
    ],
    options: Options::augment_args,
    without: &[Common::LID, Common::SHOW_KEYS],
    extras: &[Common::SURPLUS],
    run,
    ..Tool::LEGACY
};

#[derive(Args)]
struct Options {
    /// Show the GID
    #[arg(short = 'g', long = "gid_show")]
    gid: bool,
    /// Show the LIDs, in hexadecimal
    #[arg(short = 'l', long = "lid_show")]
    hexadecimal_lids: bool,
    /// Show the LIDs, in decimal
    #[arg(short = 'L', long = "Lid_show")]
    decimal_lids: bool,
    /// The node to ask [default: the local port]
    address: Option<String>,
    /// Its port's number or label [default: the one that the address leads to]
    port: Option<String>,
}

#[derive(Serialize)]
struct Addresses {
    gid: Gid,
    port_guid: Guid,
    lid: Option<Lid>,
    last_lid: Option<u32>,
    lmc: u8,
}

fn run(Context { args, output, connection, .. }: &Context) -> Outcome {
    let options: Options = args.options()?;
    let port = options.port.as_deref().map(|text| args.port_name(text)).transpose()?;
    let target = options.address.as_deref().map(|text| args.target(text)).transpose()?;

    let fabric = connection.fabric(Needs::Smps)?;
    let (address, port) = fabric.block_on(connection.resolve_port(&fabric, target, port))?;
    let asked = try_join(fabric.get(address, 0), fabric.get(address, port.into()));
    let (node, info): (NodeInfo, PortInfo) =
        fabric.block_on(asked).iberror("can't resolve requested address")?;

    let gid = Gid::new(info.gid_prefix().0, node.port_guid());
    let first = u32::from(info.lid().0);
    let last = first + (1 << info.lmc()) - 1;
    output.text(|out| {
        if options.gid || !(options.hexadecimal_lids || options.decimal_lids) {
            write!(out, "GID {gid} ")?;
        }
        if options.decimal_lids {
            write!(out, "LID start {first} end {last}")?;
        } else if options.hexadecimal_lids || !options.gid {
            write!(out, "LID start {first:#x} end {last:#x}")?;
        }
        writeln!(out)
    })?;
    let lid = info.lid().assigned();
    let last_lid = lid.and(Some(last));
    output.members(Addresses {
        gid,
        port_guid: node.port_guid(),
        lid,
        last_lid,
        lmc: info.lmc(),
    })?;
    Ok(Status::SUCCESS)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::cli::testing::{run, run_on};
    use crate::simulator::{Builder, Faulty};

    #[test]
    fn the_json_has_every_address() {
        let expected = json!({"gid": "fe80::b859:9f03:0:301", "port_guid": "0xb8599f0300000301", "lid": 3, "last_lid": 3, "lmc": 0});
        assert_eq!(run("--demo --json ibaddr -g node00003").json(), expected);
    }

    #[test]
    fn an_unassigned_lid_is_null() {
        let fabric = Faulty::new(Builder::fat_tree(1, 1, 1).without_manager().build());
        let json = run_on(fabric, "--json ibaddr").json();
        assert!(
            json["lid"].is_null() && json["last_lid"].is_null() && json["gid"].is_string(),
            "{json}"
        );
    }
}
