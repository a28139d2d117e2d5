//! ibcacheedit: changes GUIDs in a cache file, after hardware has been replaced.

use std::path::PathBuf;

use clap::Args;
use serde::Serialize;

use crate::cli::{
    Arguments, Common, Context, Example, Failure, Outcome, Purpose, ResultExt, Status, Tool,
};
use crate::error::ErrorKind;
use crate::formats::node_text::Words;
use crate::formats::{cache, write_atomically};
use crate::model::{NodeId, Topology};
use crate::tools::legacy::shared::scan;
use crate::wire::Guid;
use crate::wire::smp::NodeType;

pub static TOOL: Tool = Tool {
    name: "ibcacheedit",
    purpose: Purpose::Save,
    summary: "Change GUIDs in a cache file",
    description: "\
Copies a file that `ibnetdiscover --cache` wrote, with some GUIDs changed. After a switch or an \
adapter has been replaced, that keeps the file useful for --diff. It does not touch the fabric.

The changes are made in the order in which the options are listed here, and if one of them finds \
nothing to change, no file is written. The two files may be the same.",
    examples: &[
        Example(
            "--switchguid 0x0c42a10300010000:0x0c42a10300090000 old.cache new.cache",
            "A switch has been replaced.",
        ),
        Example(
            "--caguid 0x10:0x20 --portguid 0x20:0x11:0x21 old.cache new.cache",
            "An adapter has been replaced, and with it the GUID of its port.",
        ),
    ],
    options: Options::augment_args,
    without: &[Common::SENDING, Common::VERBOSE, Common::DEBUG],
    run,
    ..Tool::LEGACY
};

#[derive(Args)]
struct Options {
    /// Change a switch's node GUID, and that of its ports
    #[arg(long, value_name = "OLD:NEW")]
    switchguid: Option<String>,
    /// Change an adapter's node GUID
    #[arg(long, value_name = "OLD:NEW")]
    caguid: Option<String>,
    /// Change a system image GUID, in every node that has it
    #[arg(long, value_name = "OLD:NEW")]
    sysimgguid: Option<String>,
    /// Change a port GUID of the node with the GUID NODE
    #[arg(long, value_name = "NODE:OLD:NEW")]
    portguid: Option<String>,
    /// The cache file to read, and the one to write
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case", tag = "kind")]
enum Subject {
    Switch,
    Adapter,
    System,
    Port { node_guid: Guid },
}

#[derive(Clone, Copy, Serialize)]
struct Edit {
    #[serde(flatten)]
    subject: Subject,
    old_guid: Guid,
    new_guid: Guid,
}

fn run(Context { args, output, .. }: &Context) -> Outcome {
    let options: Options = args.options()?;
    let edits = edits(args, &options)?;
    let [source, destination, ..] = &options.files[..] else {
        let which = if options.files.is_empty() { "original" } else { "new" };
        let failure = Failure::invalid("name the cache file to read, and the one to write");
        return Err(failure.iberror(format_args!("{which} cache file not specified")));
    };

    let mut topology = scan::load_cache(source).iberror("loading original cached fabric failed")?;
    edits.iter().try_for_each(|edit| edit.apply(&mut topology))?;
    if args.is_dry_run() {
        output.note(format!("the changes can be made; {} was not written", destination.display()));
    } else {
        write_atomically(destination, |out| cache::write(out, &topology))
            .iberror("caching new cache data failed")?;
    }
    output.member("edits", edits)?;
    Ok(Status::SUCCESS)
}

fn edits(args: &Arguments, options: &Options) -> Result<Vec<Edit>, Failure> {
    let mut edits = Vec::new();
    for (subject, text) in [
        (Subject::Switch, &options.switchguid),
        (Subject::Adapter, &options.caguid),
        (Subject::System, &options.sysimgguid),
    ] {
        if let Some(text) = text {
            let [old_guid, new_guid] = guids(args, text)?;
            edits.push(Edit { subject, old_guid, new_guid });
        }
    }
    if let Some(text) = &options.portguid {
        let [node_guid, old_guid, new_guid] = guids(args, text)?;
        edits.push(Edit { subject: Subject::Port { node_guid }, old_guid, new_guid });
    }
    Ok(edits)
}

fn guids<const N: usize>(args: &Arguments, text: &str) -> Result<[Guid; N], Failure> {
    let malformed = || Failure::usage(format_args!("{text:?} is not {N} GUIDs joined by colons"));
    let words: Vec<&str> = text.split_terminator(':').collect();
    let words: [&str; N] = words.try_into().map_err(|_| malformed())?;
    let mut guids = [Guid(0); N];
    for (guid, word) in guids.iter_mut().zip(words) {
        *guid = Guid(args.number("GUID", word)?);
    }
    Ok(guids)
}

impl Edit {
    fn apply(self, topology: &mut Topology) -> Result<(), Failure> {
        let Self { subject, old_guid: old, new_guid: new } = self;
        match subject {
            Subject::Switch => self.rename(topology, NodeType::Switch),
            Subject::Adapter => self.rename(topology, NodeType::Adapter),
            Subject::System => {
                let has_it = |&id: &NodeId| topology[id].info.system_guid() == old;
                let nodes: Vec<NodeId> = topology.node_ids().filter(has_it).collect();
                nodes.iter().for_each(|&id| topology[id].info.set_system_guid(new));
                if nodes.is_empty() { Err(absent("sysimg", old)) } else { Ok(()) }
            }
            Subject::Port { node_guid } => match topology.by_guid(node_guid) {
                None => Err(absent("node", node_guid)),
                Some(id) if !topology[id].is_switch() => {
                    let port = topology[id].ports_mut().find(|(_, port)| port.guid == old);
                    port.map(|(_, port)| port.guid = new).ok_or_else(|| absent("port", old))
                }
                Some(_) if node_guid == old => self.rename(topology, NodeType::Switch),
                Some(_) => Err(absent("port", old)),
            },
        }
    }

    fn rename(self, topology: &mut Topology, kind: NodeType) -> Result<(), Failure> {
        let Self { old_guid: old, new_guid: new, .. } = self;
        let id = topology.by_guid(old).filter(|&id| topology[id].kind() == kind);
        let id = id.ok_or_else(|| absent(Words::of(kind).lower, old))?;
        if !topology.set_guid(id, new) {
            return Err(Failure::invalid(format!("another node in the file has the GUID {new}")));
        }
        if topology[id].is_switch() {
            topology[id].ports_mut().for_each(|(_, port)| port.guid = new);
        }
        Ok(())
    }
}

/// `kind` is the legacy word that goes before "guid".
fn absent(kind: &str, guid: Guid) -> Failure {
    let message = format!("the file has no {kind}guid {guid}, so nothing was written");
    Failure::new(ErrorKind::NotFound, message).iberror(format!("{kind}guid = {guid:x} not found"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use tempfile::NamedTempFile;

    use crate::cli::testing::{Run, run, run_on};
    use crate::simulator::{Builder, Faulty};

    const HOST: &str = "0xb8599f0300000100";

    /// Edits a cache file in place; gives the run, and the ports that the file then lists.
    fn edit(options: &str) -> (Run, String) {
        let file = NamedTempFile::new().unwrap();
        let path = file.path().display();
        let network = Faulty::new(Builder::new().switch("leaf", 1).host("a", ("leaf", 1)).build());
        run_on(network, &format!("ibnetdiscover --cache {path}"));
        let edited = run(&format!("ibcacheedit {options} {path} {path}"));
        (edited, run(&format!("ibnetdiscover -p --load-cache {path}")).stdout)
    }

    #[test]
    fn edits_apply_in_order_and_keep_the_cables() {
        let options = format!("--portguid 5:0xb8599f0300000101:6 --caguid {HOST}:5 --json");
        let (edited, ports) = edit(&options);
        assert!(ports.contains(" - CA     1  1 0x0000000000000006 ( 'leaf' - 'a' )"), "{ports}");
        assert_eq!(
            edited.json(),
            json!({"edits": [
                {"kind": "adapter", "old_guid": HOST, "new_guid": "0x0000000000000005"},
                {
                    "kind": "port", "node_guid": "0x0000000000000005",
                    "old_guid": "0xb8599f0300000101", "new_guid": "0x0000000000000006",
                },
            ]})
        );
    }

    #[test]
    fn a_refused_edit_or_a_dry_run_leaves_the_file() {
        let switch = "--switchguid 0x0c42a10300000100";
        for (options, status) in [
            (format!("{switch}:5 --caguid 1:2"), 255),
            (format!("{switch}:{HOST}"), 255),
            (format!("{switch}:5x"), 255),
            (format!("{switch}:5 --dry-run"), 0),
        ] {
            let (edited, ports) = edit(&options);
            assert_eq!((edited.status, ports), (status, edit("").1), "{options}");
        }
    }
}
