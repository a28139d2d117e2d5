//! ibsendtrap: a made-up trap, to test a subnet manager.

use clap::Args;
use futures_util::future::join;
use serde::Serialize;

use super::shared::operation::{self, Operation};
use crate::cli::{
    Common, Context, Example, Failure, Needs, Outcome, PortName, Purpose, ResultExt, Status, Tool,
};
use crate::model::Label;
use crate::wire::smp::notice::{
    BadManagementKey, BadPacketKey, LocalChange, Notice, NoticeType, PortTrouble, SystemGuidChange,
};
use crate::wire::smp::{NodeInfo, PortInfo};
use crate::wire::{Attribute, Gid, Guid, Key, Lid, Method, PortNumber, Request, Route};

pub static TOOL: Tool = Tool {
    name: "ibsendtrap",
    purpose: Purpose::Test,
    summary: "Send a made-up trap to the subnet manager",
    description: "\
Sends the subnet manager a trap from the local port, to see how it reacts. It may log the trap, \
pass it on to subscribers, or sweep the fabric. Nothing confirms that a trap arrived: look in the \
subnet manager's log, and send it again if it is not there.

The traps, with their numbers: node_desc_change and link_speed_enabled_change (144), \
local_link_integrity (129), sys_image_guid_change (145), mkey_lid and mkey_dr (256), pkey (257) \
and qkey (258). The keys, GUIDs and GIDs in them are fixed dummies.",
    examples: &[
        Example("", "Make the subnet manager read this node's description again."),
        Example("local_link_integrity 2", "Report errors on port 2."),
    ],
    operations: &operation::names(&TRAPS),
    options: Options::augment_args,
    without: &[Common::ADDRESSING, Common::SHOW_KEYS],
    extras: &[Common::SURPLUS],
    run,
    ..Tool::LEGACY
};

#[derive(Args)]
struct Options {
    /// The trap to send
    #[arg(default_value = "node_desc_change")]
    trap: String,
    /// The port that local_link_integrity is about, by number or label
    #[arg(default_value = "1")]
    port: String,
}

/// What a trap may tell of its sender.
struct Sender {
    lid: Lid,
    capability_mask: u32,
    port: PortNumber,
}

const DUMMY: u64 = 0x1234_5678_1234_5678;

type Build = fn(&Sender) -> Notice;

/// These have no short names, and their letter case counts.
static TRAPS: [Operation<Build>; 8] = [
    Operation("node_desc_change", "", |it| local_change(it, LocalChange::DESCRIPTION)),
    Operation("link_speed_enabled_change", "", |it| local_change(it, LocalChange::SPEED_ENABLED)),
    Operation("local_link_integrity", "", link_integrity),
    Operation("sys_image_guid_change", "", |_| system_guid_change()),
    Operation("mkey_lid", "", |it| bad_m_key(it, &[])),
    Operation("mkey_dr", "", |it| bad_m_key(it, &[5, 6, 7, 8])),
    Operation("pkey", "", |_| bad_packet_key(257)),
    Operation("qkey", "", |_| bad_packet_key(258)),
];

fn local_change(sender: &Sender, change: u16) -> Notice {
    let mut details = LocalChange::default();
    details.set_lid(sender.lid);
    details.set_capability_mask(sender.capability_mask);
    details.set_has_other_changes(true);
    details.set_other_changes(change);
    Notice::generic(NoticeType::Informational, 144, &details)
}

fn link_integrity(sender: &Sender) -> Notice {
    let mut details = PortTrouble::default();
    details.set_lid(sender.lid);
    details.set_port(sender.port);
    Notice::generic(NoticeType::Urgent, 129, &details)
}

fn system_guid_change() -> Notice {
    let mut details = SystemGuidChange::default();
    details.set_system_guid(Guid(DUMMY));
    Notice::generic(NoticeType::Informational, 145, &details)
}

/// Of a Get of PortInfo, which came by LID if there is no path.
fn bad_m_key(sender: &Sender, return_path: &[u8]) -> Notice {
    let mut details = BadManagementKey::default();
    details.set_lid(sender.lid);
    details.set_directed_source(Lid::PERMISSIVE);
    details.set_method(Method::GET.0);
    details.set_attribute(PortInfo::ID.0);
    details.set_modifier(0x12);
    details.set_m_key(Key(DUMMY));
    details.set_is_directed(!return_path.is_empty());
    details.set_hop_count(return_path.len() as u8);
    details.set_return_path(return_path.to_vec());
    Notice::generic(NoticeType::Security, 256, &details)
}

fn bad_packet_key(trap_number: u16) -> Notice {
    const PREFIX: u64 = 0xf8c0_0000_0000_0001;
    let mut details = BadPacketKey::default();
    details.set_source_lid(Lid(1));
    details.set_destination_lid(Lid(2));
    details.set_key(DUMMY as u32);
    details.set_source_qp(0x01_0101);
    details.set_destination_qp(0x02_0202);
    details.set_source_gid(Gid::new(PREFIX, Guid(0x1111_2222_3333_4444)));
    details.set_destination_gid(Gid::new(PREFIX, Guid(0x5678_5678_1234_1234)));
    Notice::generic(NoticeType::Security, trap_number, &details)
}

#[derive(Serialize)]
struct Sent {
    trap: String,
    trap_number: u16,
    issuer_lid: Lid,
    sm_lid: Option<Lid>,
}

fn run(Context { args, output, connection, .. }: &Context) -> Outcome {
    let options: Options = args.options()?;
    let Operation(_, _, build) = TRAPS.iter().find(|it| it.0 == options.trap).ok_or_else(|| {
        let known = TOOL.operations.join(", ");
        Failure::usage(format_args!("there is no trap {:?}; the traps are {known}", options.trap))
    })?;
    let port = match Label::parse(&options.port) {
        Some(label) => PortName::Label(label),
        None => PortName::Number(PortNumber(args.decimal("port", &options.port)?)),
    };

    let fabric = connection.fabric_to_change(Needs::Smps)?;
    let manager = fabric.sa_address().iberror("can't resolve SM destination port")?;
    let (lid, here) = (fabric.local_port()?.lid, Route::LOCAL.into());
    let port = fabric.block_on(connection.port_number(&fabric, here, &port))?;
    let (node, info) =
        fabric.block_on(join(fabric.get::<NodeInfo>(here, 0), fabric.get::<PortInfo>(here, 0)));

    let mut notice = build(&Sender { lid, capability_mask: info?.capability_mask(), port });
    notice.set_producer_type(node?.node_type());
    notice.set_issuer_lid(lid);
    let request = Request::carrying(manager, Method::TRAP, 0, &notice).with_key(Key(0));
    fabric.notify::<Notice>(&request)?;
    let (trap_number, sm_lid) = (notice.trap_number(), manager.route.lid());
    output.members(Sent { trap: options.trap, trap_number, issuer_lid: lid, sm_lid })?;
    Ok(Status::SUCCESS)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::cli::testing::{run, run_on};
    use crate::simulator::{Builder, Faulty};

    /// The notices that a command sends, in hexadecimal and without their trailing zeros.
    fn sent(line: &str) -> Vec<String> {
        let fabric = Faulty::new(Builder::fat_tree(1, 1, 2).build());
        run_on(fabric.clone(), line);
        let traps =
            fabric.sent().into_iter().filter(|sent| sent.packet.mad.method() == Method::TRAP);
        let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
        traps.map(|sent| hex(sent.packet.mad.payload()).trim_end_matches("00").to_owned()).collect()
    }

    #[test]
    fn notices_are_laid_out_as_the_specification_says() {
        assert_eq!(sent("ibsendtrap local_link_integrity 010"), ["81000001008100010000000000010a"]);
        assert_eq!(
            sent("ibsendtrap mkey_dr"),
            ["8200000101000001000000000001ffff01000015000000121234567812345678008405060708"]
        );
        for trap in TOOL.operations {
            assert_eq!(sent(&format!("ibsendtrap {trap}")).len(), 1, "{trap}");
        }
    }

    #[test]
    fn bad_input_and_a_dry_run_send_nothing() {
        for line in ["nonsense", "local_link_integrity 256", "pkey 1x", "--dry-run"] {
            assert!(sent(&format!("ibsendtrap {line}")).is_empty(), "{line}");
        }
        assert_eq!(run("--demo ibsendtrap nonsense").status, 2);
    }

    #[test]
    fn json() {
        assert_eq!(
            run("--demo --json ibsendtrap").json(),
            json!({"trap": "node_desc_change", "trap_number": 144, "issuer_lid": 1, "sm_lid": 1})
        );
    }
}
