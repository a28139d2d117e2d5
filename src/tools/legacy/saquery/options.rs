//! The command line, and which of its many forms was meant.

use clap::{Arg, ArgAction, Args, Command};

use super::filters::Filters;
use super::listings::NodeListing;
use super::records::{KINDS, Selection};
use super::{Client, INVALID};
use crate::cli::{Arguments, Context, Failure, Needs, ResultExt, Status, key_or_ask};
use crate::tools::legacy::shared::operation::{self, Operation};
use crate::wire::{Guid, Lid};

/// The id, the letter and the help of each option that chooses what to list.
const FLAGS: [(&str, char, &str); 15] = [
    ("nodes", 'N', "List the nodes, or those that have a name"),
    ("adapters", 'D', "List the LID and the name of each adapter"),
    ("lids", 'L', "Print the LIDs of the nodes that have a name"),
    ("first_lid", 'l', "Print only the first of those LIDs"),
    ("guids", 'G', "Print the port GUIDs of the nodes that have a name"),
    ("name_of_lid", 'O', "Print the name of the node that has a LID"),
    ("name_of_guid", 'U', "Print the name of the node that has a port GUID"),
    ("managers", 's', "List the ports that run a subnet manager, and those that may not"),
    ("groups", 'g', "List the multicast groups"),
    ("members", 'm', "List the members of all multicast groups, or of the one that has a LID"),
    ("class_port_info", 'c', "The same as ClassPortInfo"),
    ("paths", 'p', "The same as PathRecord"),
    ("links", 'x', "The same as LinkRecord"),
    ("services", 'S', "The same as ServiceRecord"),
    ("subscriptions", 'I', "The same as InformInfoRecord"),
];

/// A flag's long name is its letter, with one exception.
pub fn add_options(command: Command) -> Command {
    let flags = FLAGS.map(|(id, letter, help)| {
        let long = if letter == 'D' { "list".to_owned() } else { letter.to_string() };
        Arg::new(id).short(letter).long(long).action(ArgAction::SetTrue).help(help)
    });
    Options::augment_args(command.args(flags))
}

#[derive(Args)]
struct Options {
    /// Send this SM_Key; anything but a number asks for it
    #[arg(long, value_name = "KEY")]
    smkey: Option<String>,
    #[command(flatten)]
    filters: Filters,
    /// A kind of record and what selects among them, or the name, LID or GUID that an option needs
    #[arg(value_name = "OPERAND")]
    operands: Vec<String>,
}

/// The options that change how nodes are listed.
const NODE_FORMS: [&str; 6] =
    ["adapters", "lids", "first_lid", "guids", "name_of_lid", "name_of_guid"];
/// With those, the options that outrank any kind of record.
const COMMANDS: [&str; 5] = ["nodes", "managers", "groups", "members", "class_port_info"];
const SHORTHANDS: [&str; 6] =
    ["paths", "src_to_dst", "sgid_to_dgid", "links", "services", "subscriptions"];

/// Of these options, the one that stands last on the command line.
pub fn last<'a>(args: &Arguments, ids: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let given = ids.into_iter().filter_map(|id| Some((args.position_of(id)?, id)));
    given.max().map(|(_, id)| id)
}

pub fn run(ctx: &Context) -> Result<(), Failure> {
    let args = &ctx.args;
    let Options { smkey, filters, operands } = args.options()?;
    let wanted = filters.parse(ctx)?;
    let key = smkey.map(|text| key_or_ask("SM_Key", &text)).transpose().status(INVALID)?;
    let sa = &Client { ctx, key: key.unwrap_or(args.common.fabric.sa_key) };
    let first = operands.first().map(String::as_str);
    let command = last(args, NODE_FORMS.into_iter().chain(COMMANDS));
    let (kind, operands) = match (command.or(last(args, SHORTHANDS)), first) {
        (Some("managers"), _) => return sa.manager_ports(),
        (Some("groups"), _) => return sa.groups(),
        (Some("members"), _) => {
            let group = first.map(|text| args.number("multicast LID", text).map(Lid));
            return sa.members(group.transpose().status(INVALID)?);
        }
        (Some("class_port_info"), _) => ("ClassPortInfo", &operands[..]),
        (Some("paths" | "src_to_dst" | "sgid_to_dgid"), _) => ("PathRecord", &operands[..]),
        (Some("links"), _) => ("LinkRecord", &operands[..]),
        (Some("services"), _) => ("ServiceRecord", &operands[..]),
        (Some("subscriptions"), _) => ("InformInfoRecord", &operands[..]),
        (Some(_), _) => return sa.nodes(&node_listing(ctx, first)?),
        (None, Some(kind)) if operation::find(&KINDS, kind).is_ok() => (kind, &operands[1..]),
        // A first word that is no kind is a node.
        (None, _) => ("NodeRecord", &operands[..]),
    };
    let Operation(_, _, list) = operation::find(&KINDS, kind)?;
    list(Selection { sa, operands, wanted })
}

fn node_listing(ctx: &Context, operand: Option<&str>) -> Result<NodeListing, Failure> {
    let required = |what| operand.ok_or_else(|| Failure::usage(format_args!("which {what}?")));
    Ok(match last(&ctx.args, NODE_FORMS) {
        Some("adapters") => NodeListing::Adapters,
        Some("lids") => NodeListing::Lids(required("name")?.to_owned()),
        Some("first_lid") => NodeListing::FirstLid(required("name")?.to_owned()),
        Some("guids") => NodeListing::Guids(required("name")?.to_owned()),
        Some("name_of_lid") => {
            match ctx.connection.lid_value("LID", required("LID")?, Needs::GmpsOnly) {
                Ok(Lid(0)) => return Err(Failure::usage("no node has LID 0")),
                lid => NodeListing::NameOfLid(lid.status(Status(2))?),
            }
        }
        Some(_) => {
            let guid = ctx.args.number("port GUID", required("port GUID")?).status(INVALID)?;
            NodeListing::NameOfGuid(Guid(guid))
        }
        None => NodeListing::Records(operand.map(String::from)),
    })
}
