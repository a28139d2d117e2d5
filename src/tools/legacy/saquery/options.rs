//! The command line, and which of its many forms was meant.

use clap::Args;

use super::INVALID;
use super::filters::Filters;
use super::listings::NodeListing;
use super::records::Selection;
use crate::cli::{Context, Failure, Needs, ResultExt, Status};
use crate::wire::{Guid, Lid};

#[derive(Args)]
pub struct Options {
    /// List the nodes, or those that have a name
    #[arg(short = 'N', long = "N")]
    nodes: bool,
    /// List the LID and the name of each adapter
    #[arg(short = 'D', long = "list")]
    adapters: bool,
    /// Print the LIDs of the nodes that have a name
    #[arg(short = 'L', long = "L")]
    lids: bool,
    /// Print only the first of those LIDs
    #[arg(short = 'l', long = "l")]
    first_lid: bool,
    /// Print the port GUIDs of the nodes that have a name
    #[arg(short = 'G', long = "G")]
    guids: bool,
    /// Print the name of the node that has a LID
    #[arg(short = 'O', long = "O")]
    name_of_lid: bool,
    /// Print the name of the node that has a port GUID
    #[arg(short = 'U', long = "U")]
    name_of_guid: bool,
    /// List the ports that run a subnet manager, and those that may not
    #[arg(short = 's', long = "s")]
    managers: bool,
    /// List the multicast groups
    #[arg(short = 'g', long = "g")]
    groups: bool,
    /// List the members of all multicast groups, or of the one that has a LID
    #[arg(short = 'm', long = "m")]
    members: bool,
    /// The same as ClassPortInfo
    #[arg(short = 'c', long = "c")]
    class_port_info: bool,
    /// The same as PathRecord
    #[arg(short = 'p', long = "p")]
    paths: bool,
    /// The same as LinkRecord
    #[arg(short = 'x', long = "x")]
    links: bool,
    /// The same as ServiceRecord
    #[arg(short = 'S', long = "S")]
    services: bool,
    /// The same as InformInfoRecord
    #[arg(short = 'I', long = "I")]
    subscriptions: bool,
    /// Send this SM_Key; anything but a number asks for it
    #[arg(long, value_name = "KEY")]
    pub smkey: Option<String>,
    #[command(flatten)]
    filters: Filters,
    /// A kind of record and what selects among them, or the name, LID or GUID that an option needs
    #[arg(value_name = "OPERAND")]
    operands: Vec<String>,
}

pub enum Task {
    Records(Box<Selection>),
    Nodes(NodeListing),
    ManagerPorts,
    Groups,
    /// Of one group, or of all.
    Members(Option<Lid>),
}

/// The options that change how nodes are listed.
const NODE_FORMS: [&str; 6] =
    ["adapters", "lids", "first_lid", "guids", "name_of_lid", "name_of_guid"];
/// With those, the options that outrank any kind of record.
const COMMANDS: [&str; 5] = ["nodes", "managers", "groups", "members", "class_port_info"];
const KINDS: [&str; 6] =
    ["paths", "src_to_dst", "sgid_to_dgid", "links", "services", "subscriptions"];

/// Of these options, the one that stands last on the command line.
pub fn last<'a>(ctx: &Context, ids: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let given = ids.into_iter().filter_map(|id| Some((ctx.args.position_of(id)?, id)));
    given.max().map(|(_, id)| id)
}

impl Options {
    /// Checks every number, so that a bad one is refused before anything is sent.
    pub fn task(&self, ctx: &Context) -> Result<Task, Failure> {
        let filters = self.filters.parse(ctx)?;
        let operand = self.operands.first().map(String::as_str);
        let kind = match (last(ctx, NODE_FORMS.into_iter().chain(COMMANDS)), last(ctx, KINDS)) {
            (Some("managers"), _) => return Ok(Task::ManagerPorts),
            (Some("groups"), _) => return Ok(Task::Groups),
            (Some("members"), _) => {
                let group = operand.map(|text| ctx.args.number("multicast LID", text).map(Lid));
                return group.transpose().map(Task::Members).status(INVALID);
            }
            (Some("class_port_info"), _) => Some("ClassPortInfo"),
            (Some(_), _) => return node_listing(ctx, operand).map(Task::Nodes),
            (None, Some("links")) => Some("LinkRecord"),
            (None, Some("services")) => Some("ServiceRecord"),
            (None, Some("subscriptions")) => Some("InformInfoRecord"),
            (None, Some(_)) => Some("PathRecord"),
            (None, None) => None,
        };
        let words: Vec<_> =
            kind.into_iter().chain(self.operands.iter().map(String::as_str)).collect();
        let selection = Selection::parse(ctx, &words, filters).status(INVALID)?;
        Ok(Task::Records(selection.into()))
    }
}

fn node_listing(ctx: &Context, operand: Option<&str>) -> Result<NodeListing, Failure> {
    let required = |what| operand.ok_or_else(|| Failure::usage(format_args!("which {what}?")));
    Ok(match last(ctx, NODE_FORMS) {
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
