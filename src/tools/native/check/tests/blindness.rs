//! What could not be seen is a finding, unless a file never held it.

use std::time::Duration;

use serde_json::json;

use super::*;
use crate::cli::testing::run;
use crate::simulator::{Fault, Sent};
use crate::wire::smp::{MulticastBlock, PKeyBlock, SmInfo, SmState, SwitchInfo, UnicastBlock};
use crate::wire::{Attribute, Class, Layout, Lid, MadStatus, PKey, PortNumber};

type Requests = fn(&Sent) -> bool;

fn is_perf(sent: &Sent) -> bool {
    sent.packet.mad.class() == Class::PERF
}

/// With every kind of data: a partition, a multicast group and a standby subnet manager.
fn furnished() -> Subnet {
    let members = [("node00001", 1), ("node00006", 1)];
    let builder = Builder::fat_tree(4, 4, 4).partition(PKey(0x8001), members);
    let mut subnet = builder.multicast_group(Lid::FIRST_MULTICAST, members).build();
    subnet.start_manager(subnet.port(("node00006", 1)), SmState::Standby, 0);
    subnet
}

fn withholding(subnet: Subnet, name: &str, requests: Requests, fault: Fault) -> Faulty {
    let node = subnet.node(name);
    let fabric = Faulty::new(subnet);
    fabric.rule(move |sent| (sent.node == Some(node) && requests(sent)).then_some(fault));
    fabric
}

fn hung(name: &str) -> Subnet {
    let mut subnet = tree();
    subnet.hang(subnet.node(name));
    subnet
}

fn first_line(fabric: &Faulty, options: &str) -> String {
    run_on(fabric.clone(), &format!("check {options}")).stdout.lines().next().unwrap().to_owned()
}

fn saved(fabric: &Faulty) -> NamedTempFile {
    let saved = file("");
    run_on(fabric.clone(), &format!("snapshot {}", saved.path().display()));
    saved
}

#[test]
fn a_fabric_that_gives_no_counters_is_not_healthy() {
    let fabric = Faulty::new(tree());
    fabric.rule(|sent| is_perf(sent).then_some(Fault::Lose));
    let checked = check_on(&fabric, "");
    checked.only("warning errors").says("counters of 24 nodes could not be read");
    assert_eq!(checked.json["summary"]["seen"]["counters"], json!({"read": 0, "expected": 64}));
    assert!(first_line(&fabric, "").ends_with("; counters of 0 of 64 ports read)"));
    assert_eq!((checked.status, check_on(&fabric, "--only errors").status), (1, 3));
    check_on(&fabric, "--skip errors").only("warning congestion");
    check_on(&fabric, "--skip errors,congestion").assert_healthy();
}

#[test]
fn each_kind_of_data_is_missed_whether_ignored_or_refused_live_or_saved() {
    check(furnished(), "").assert_healthy();
    let kinds: [(&str, Requests, &str, &str); 5] = [
        ("leaf002", is_perf, "errors", "counters of 56 of 64 ports"),
        ("leaf002", Sent::is::<UnicastBlock>, "route", "forwarding tables of 7 of 8 switches"),
        ("leaf002", Sent::is::<MulticastBlock>, "multicast", "multicast tables of 7 of 8 switches"),
        ("node00006", Sent::is::<PKeyBlock>, "partition", "P_Keys of 3 of 4 ports"),
        ("node00006", Sent::is::<SmInfo>, "sm", "SMInfo of 1 of 2 subnet managers"),
    ];
    for (name, requests, check, figures) in kinds {
        for fault in [Fault::Lose, Fault::Refuse(MadStatus::INVALID_VALUE)] {
            let fabric = withholding(furnished(), name, requests, fault);
            let live = check_on(&fabric, "");
            let finding = live.only(&format!("warning {check}")).says(name);
            assert!(first_line(&fabric, "").contains(figures), "{}", first_line(&fabric, ""));

            let snapshot = saved(&fabric);
            let replay = run(&format!("check --json {}", option("fabric", &snapshot)));
            assert_eq!(replay.json()["findings"][0]["id"], finding.0["id"], "{figures}");
            assert_eq!(replay.json()["summary"]["seen"], live.json["summary"]["seen"]);
        }
    }
}

#[test]
fn a_node_that_withholds_several_kinds_is_one_finding() {
    let requests: Requests = |sent| is_perf(sent) || sent.is::<UnicastBlock>();
    let checked = check_on(&withholding(tree(), "spine002", requests, Fault::Lose), "");
    let found = checked.only("warning errors").says("counters and forwarding tables");
    assert_eq!(found.ports(), ["spine002/0"]);
}

#[test]
fn counters_that_stop_answering_were_not_watched() {
    let fabric = Faulty::new(tree());
    fabric.after(Duration::from_millis(500), |it| it.hang(it.node("node00006")));
    assert_eq!(check_on(&fabric, "").only("warning errors").ports(), ["node00006/1"]);
}

#[test]
fn counters_behind_a_broken_route_are_part_of_that_finding() {
    let mut subnet = tree();
    let leaf = subnet.node("leaf001");
    subnet.edit(|it| it.unicast.get_mut(&leaf).unwrap().set(Lid(6), PortNumber::ALL));
    let fabric = Faulty::new(subnet);
    check_on(&fabric, "").only("error route");
    assert_eq!(check_on(&fabric, "--skip route").only("warning errors").ports(), ["node00006/1"]);
}

#[test]
fn groups_that_a_silent_sa_keeps_to_itself_were_not_checked() {
    let fabric = Faulty::new(furnished());
    fabric.rule(|sent| (sent.packet.mad.class() == Class::SA).then_some(Fault::Lose));
    check_on(&fabric, "").assert_healthy();
    fabric.patch(|sent, reply| {
        if sent.is::<SwitchInfo>() {
            let mut info: SwitchInfo = reply.attribute();
            info.set_multicast_top(Lid(0));
            reply.write_at(SwitchInfo::OFFSET, info.bytes());
        }
    });
    check_on(&fabric, "").only("warning multicast").says("the SA did not list the groups");
}

#[test]
fn an_error_at_one_port_does_not_excuse_its_switch() {
    let fabric = withholding(hung("node00006"), "leaf002", Sent::is::<UnicastBlock>, Fault::Lose);
    assert_eq!(check_on(&fabric, "").kinds(), ["error unresponsive", "warning route"]);
}

#[test]
fn silence_is_told_of_whichever_checks_run() {
    let fabric = Faulty::new(hung("leaf003"));
    for options in ["--only errors,route", "--skip unresponsive", "--only link-state"] {
        let checked = check_on(&fabric, options);
        assert_eq!(checked.only("warning unresponsive").ports().len(), 4);
        assert!(first_line(&fabric, options).contains("nothing seen beyond 4 links"));
    }
    check(hung("node00006"), "--only errors").only("warning unresponsive");
    check(hung("node00006"), "--only link-state").assert_healthy();

    let requests: Requests = |sent| sent.is::<PortInfo>() && sent.packet.mad.modifier() & 0xff == 3;
    let fabric = withholding(tree(), "leaf002", requests, Fault::Lose);
    check_on(&fabric, "--only errors").only("warning unresponsive").says("ignored some requests");
}

#[test]
fn what_is_too_far_to_reach_is_a_warning() {
    let mut chain = Builder::new().switch("s1", 4).host("near mlx5_0", ("s1", 1));
    for number in 2..=64 {
        let (last, next) = (format!("s{}", number - 1), format!("s{number}"));
        chain = chain.switch(&next, 4).cable((&last, 2), (&next, 1));
    }
    let checked = check(chain.build(), "--only unresponsive");
    assert_eq!(checked.only("warning unresponsive").says("63 hops").ports(), ["s63/2"]);
}

#[test]
fn no_device_is_bound_to_tell_its_firmware() {
    let fabric = Faulty::new(tree());
    fabric.rule(|sent| (sent.packet.mad.class() == Class::MELLANOX).then_some(Fault::Lose));
    check_on(&fabric, "").assert_healthy();
}

#[test]
fn what_a_file_never_held_is_one_line_and_no_fault() {
    let fabric = Faulty::new(furnished());
    let text = file(&run_on(fabric.clone(), "ibnetdiscover").stdout);
    for (file, lacking) in [(saved(&fabric), "; firmware"), (text, "firmware, multicast")] {
        let run = run(&format!("check {}", option("fabric", &file)));
        let skipped: Vec<_> = run.stdout.lines().filter(|it| it.starts_with("Skipped")).collect();
        let remedy = format!("{lacking}: the file lacks the data, which `ibdiag snapshot --full`");
        assert!(skipped.len() == 1 && skipped[0].contains(&remedy), "{run:?}");
        assert!(run.status == 0 && !run.stdout.contains(" read)"), "{run:?}");
    }
}

#[test]
fn unread_counters_are_told_once_in_the_text_and_kept_in_json() {
    let fabric = withholding(tree(), "leaf002", is_perf, Fault::Lose);
    let report = run_on(fabric.clone(), "check").stdout;
    assert!(report.contains("could not be read") && !report.contains("Incomplete"), "{report}");
    assert!(check_on(&fabric, "").json["incomplete"].to_string().contains("1 node: leaf002"));
}
