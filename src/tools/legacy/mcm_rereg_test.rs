//! mcm_rereg_test: many ports leave and join a multicast group at once, to test an SA.

use std::path::{Path, PathBuf};

use clap::Args;
use futures_util::future::join_all;
use rustc_hash::FxHashSet;
use serde::Serialize;

use crate::cli::{Common, Context, Example, Needs, Outcome, Purpose, Status, Tool};
use crate::fabric::{Cause, Fabric, SaError};
use crate::formats::{FileError, ParseError, number, numbered_lines, read_text};
use crate::wire::sa::{MemberRecord, Query};
use crate::wire::{Guid, Method};

pub static TOOL: Tool = Tool {
    name: "mcm_rereg_test",
    purpose: Purpose::Test,
    summary: "Make ports leave and join the IP broadcast group, to test the SA",
    description: "\
Acts on behalf of the ports that a file lists, as they would after a new subnet manager has taken \
over: each leaves the IP broadcast group of the default partition, and joins it again. Then it \
asks the SA whether each is a member. The ports miss the group's traffic for a moment, and stay \
members afterwards, so this is for test fabrics.

The file has one port GUID a line; blank lines and # comments are passed over. The outcome is on \
standard error, and the status is 1 if any port is not a member at the end.",
    examples: &[
        Example("guids.txt", "Rejoin the ports in this file."),
        Example("--dry-run guids.txt", "Show the requests, and send none."),
    ],
    options: Options::augment_args,
    without: &[Common::ADDRESSING, Common::SHOW_KEYS, Common::M_KEY],
    run,
    ..Tool::LEGACY
};

#[derive(Args)]
struct Options {
    /// The port GUIDs
    #[arg(default_value = "port_guids.list")]
    file: PathBuf,
}

/// Room for every port of a full subnet.
const SIZE_LIMIT: u64 = 4 << 20;
/// An SA under load may refuse a join that it would otherwise take.
const MOST_JOINS: usize = 3;
const SOME_FAILED: Status = Status(1);

/// Each GUID once, in the order of the file.
fn read_guids(path: &Path) -> Result<Vec<Guid>, FileError> {
    const EXPECTED: &str = "expected a port GUID, such as 0x0002c90300001001";
    let text = read_text(path, SIZE_LIMIT)?;
    let (mut guids, mut seen) = (Vec::new(), FxHashSet::default());
    for (line, content) in numbered_lines(&text) {
        let word = content.split('#').next().unwrap_or_default();
        let guid = match number::parse(word) {
            Ok(numeral) if numeral.value != 0 && !numeral.misleading => Guid(numeral.value),
            _ => return Err(ParseError::at(line, EXPECTED).in_file(path)),
        };
        guids.extend(seen.insert(guid).then_some(guid));
    }
    if guids.is_empty() {
        return Err(FileError::new(path, "there is no port GUID in it"));
    }
    Ok(guids)
}

fn is_refusal<T>(result: &Result<T, SaError>) -> bool {
    result.as_ref().is_err_and(|error| matches!(error.cause(), Some(Cause::Status(_))))
}

async fn rejoin(fabric: &Fabric, port_guid: Guid) -> Result<(), SaError> {
    let membership = Query::all()
        .with(MemberRecord::set_group_gid, MemberRecord::IP_BROADCAST)
        .with(MemberRecord::set_port_gid, fabric.gid_of(port_guid)?)
        .with(MemberRecord::set_join_state, MemberRecord::FULL_MEMBER);
    // A port that is no member is refused leave, which is no fault.
    let left = fabric.sa_record(Method::DELETE, &membership).await;
    if !is_refusal(&left) {
        left?;
    }
    for attempt in 1..=MOST_JOINS {
        let joined = fabric.sa_record(Method::SET, &membership).await;
        if !is_refusal(&joined) || attempt == MOST_JOINS {
            joined?;
            break;
        }
    }
    if !fabric.settings().dry_run {
        fabric.sa_record(Method::GET, &membership).await?;
    }
    Ok(())
}

#[derive(Serialize)]
struct Membership {
    port_guid: Guid,
    is_member: bool,
    error: Option<String>,
}

fn run(Context { args, output, connection, .. }: &Context) -> Outcome {
    let guids = read_guids(&args.options::<Options>()?.file)?;
    let fabric = connection.fabric_to_change(Needs::GmpsOnly)?;
    // If the SA is absent, one question finds that out sooner than every port's would.
    fabric.block_on(fabric.sa_class_port_info())?;
    let results = fabric.block_on(join_all(guids.iter().map(|&guid| rejoin(&fabric, guid))));

    let (mut ports, mut failed) = (Vec::new(), Vec::new());
    for (port_guid, result) in guids.into_iter().zip(results) {
        let error = match result {
            Ok(()) => None,
            Err(local) if matches!(local.cause(), None | Some(Cause::Transport(_))) => Err(local)?,
            Err(error) => Some(error.to_string()),
        };
        failed.extend(error.as_ref().map(|error| format!("{port_guid}: {error}")));
        ports.push(Membership { port_guid, is_member: error.is_none(), error });
    }
    let status = if failed.is_empty() { Status::SUCCESS } else { SOME_FAILED };
    if !args.is_dry_run() {
        output.member("group_gid", MemberRecord::IP_BROADCAST)?;
        output.member("ports", &ports)?;
        let (count, rejoined) = (ports.len(), ports.len() - failed.len());
        output.note(format_args!("{rejoined} of {count} ports have rejoined"));
        output.warn_of_each("some have not", failed);
    }
    Ok(status)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::cli::testing::{Run, run_on};
    use crate::simulator::{Faulty, demo};

    /// The run, and the method of each request about a membership.
    fn rejoin_all(file: &str, options: &str) -> (Run, Vec<Method>) {
        let list = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&list, file).unwrap();
        let fabric = Faulty::new(demo(Default::default()));
        let run =
            run_on(fabric.clone(), &format!("mcm_rereg_test {options} {}", list.path().display()));
        let requests = fabric.sent().into_iter().filter(|sent| sent.is::<MemberRecord>());
        let method = |sent: crate::simulator::Sent| {
            assert_eq!(sent.packet.mad.bytes().len(), 256);
            sent.packet.mad.method()
        };
        (run, requests.map(method).collect())
    }

    #[test]
    fn a_port_leaves_joins_and_is_looked_up() {
        let file = "\u{feff}# hosts\r\n0xb8599f0300000301 # three\r\n\r\n0xb8599f0300000301\r\n";
        let (run, methods) = rejoin_all(file, "--json");
        assert_eq!(methods, [Method::DELETE, Method::SET, Method::GET]);
        let port = json!({"port_guid": "0xb8599f0300000301", "is_member": true, "error": null});
        assert_eq!(run.json(), json!({"group_gid": "ff12:401b:ffff::ffff:ffff", "ports": [port]}));
        assert_eq!(run.status, 0);
    }

    #[test]
    fn a_refused_join_is_tried_a_few_times_and_reported() {
        let (run, methods) = rejoin_all("0x1234\n", "");
        assert_eq!(methods, [Method::DELETE, Method::SET, Method::SET, Method::SET]);
        assert_eq!((run.status, run.stdout.as_str()), (1, ""));
        assert!(run.stderr.contains("0x0000000000001234: the SA refuses"), "{}", run.stderr);
    }

    #[test]
    fn a_bad_file_or_a_dry_run_changes_nothing() {
        let (run, methods) = rejoin_all("0xb8599f0300000301\nb8599f0300000401\n", "");
        assert_eq!((run.status, methods.len()), (255, 0));
        assert!(run.stderr.contains("line 2: expected a port GUID"), "{}", run.stderr);
        assert_eq!(rejoin_all("", "").0.status, 255);

        let (run, methods) = rejoin_all("0xb8599f0300000301\n", "--dry-run");
        assert_eq!((run.stdout.matches("Dry run").count(), methods.len()), (2, 0));
    }
}
