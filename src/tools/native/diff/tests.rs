use serde_json::json;

use crate::cli::testing::{Run, run, run_on};
use crate::model::Counter;
use crate::simulator::{Builder, Fault, Faulty, Offline, Subnet};
use crate::wire::perf::{PerfCapabilities, PortCounters};
use crate::wire::smp::{NodeType, SmState};

/// Two switches and the local host.
fn base() -> Builder {
    Builder::new()
        .switch("left", 8)
        .switch("right", 8)
        .cable(("left", 8), ("right", 8))
        .host("here", ("left", 1))
}

fn diff(old: Subnet, new: Subnet, options: &str) -> Run {
    let file = tempfile::NamedTempFile::new().unwrap();
    let path = file.path().display();
    assert_eq!(run_on(Offline::new(old), &format!("snapshot {path}")).status, 0);
    run_on(Offline::new(new), &format!("diff {options} {path}"))
}

/// The changes, apart from those of routes, which follow from most others.
#[track_caller]
fn changes(old: Subnet, new: Subnet) -> Vec<String> {
    let run = diff(old, new, "");
    assert_eq!(run.status, 1, "{run:?}");
    let lines = run.stdout.lines().filter(|line| !line.starts_with("routes"));
    lines.map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn traffic_is_not_a_change() {
    let mut busy = base().build();
    for counter in [Counter::TransmitDataWords, Counter::TransmitWait] {
        busy.count(busy.port(("left", 8)), counter, 1000);
    }
    let run = diff(base().build(), busy, "");
    assert_eq!((run.status, run.stdout.as_str()), (0, "No changes.\n"));
}

#[test]
fn a_node_stands_for_its_cables() {
    let with_host = || {
        base()
            .host("a", ("right", 2))
            .lid(("a", 1), 9)
            .lid(("left", 0), 2)
            .lid(("right", 0), 3)
            .build()
    };
    let host = "a (0xb8599f0300000200), on right port 2";
    assert_eq!(changes(base().build(), with_host()), [format!("node added {host}")]);
    assert_eq!(changes(with_host(), base().build()), [format!("node removed {host}")]);
    let mut hung = with_host();
    hung.hang(hung.node("a"));
    assert_eq!(changes(with_host(), hung), [format!("node silent {host}, no longer answers")]);
}

#[test]
fn what_is_behind_a_silent_switch_is_not_called_removed() {
    let with_host = || base().host("a", ("right", 2)).build();
    let mut hung = with_host();
    hung.hang(hung.node("right"));
    let changes = changes(with_host(), hung);
    assert!(
        changes.len() == 2 && changes.iter().all(|line| line.starts_with("node silent")),
        "{changes:?}"
    );
}

#[test]
fn counters_that_could_not_be_read_are_admitted() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let (path, fabric) = (file.path().display(), Faulty::new(base().build()));
    run_on(fabric.clone(), &format!("snapshot {path}"));
    fabric.rule(|sent| sent.is::<PortCounters>().then_some(Fault::Lose));
    let run = run_on(fabric, &format!("diff {path}"));
    assert!(run.stderr.contains("in the later state 3 of the nodes"), "{run:?}");
}

#[test]
fn counters_of_different_widths_are_not_compared() {
    let with = |errors| {
        let mut subnet = base().build();
        subnet.count(subnet.port(("left", 8)), Counter::SymbolError, errors);
        subnet
    };
    let mut narrow = with(100_000);
    narrow.set_perf_capabilities(narrow.node("left"), PerfCapabilities::empty());
    let run = diff(narrow, with(100_000), "");
    assert_eq!(run.stdout, "No changes.\n");
    assert!(run.stderr.contains("the errors of 9 ports are not compared"), "{run:?}");
    assert_eq!(
        changes(with(100_000), with(100_003)),
        ["errors left port 8: SymbolErrorCounter +3"]
    );
}

#[test]
fn mending_a_duplicate_port_guid_moves_no_cable() {
    let tree = || Builder::fat_tree(1, 0, 3).build();
    let mut twins = tree();
    let [first, second] = ["node00002", "node00003"].map(|name| twins.port((name, 1)));
    twins.edit(|it| {
        let guid = it.topology.port(first).unwrap().guid;
        it.topology[second.node].port_entry(second.number).unwrap().guid = guid;
    });
    assert_eq!(diff(twins, tree(), "").stdout, "No changes.\n");
}

#[test]
fn a_cache_cannot_tell_fdr10_from_qdr() {
    let at = |rate| base().link_rate(("left", 8), rate).build();
    let file = tempfile::NamedTempFile::new().unwrap();
    let path = file.path().display();
    run_on(Offline::new(at("4xFDR10")), &format!("ibnetdiscover --cache {path}"));
    assert_eq!(run_on(Offline::new(at("4xFDR10")), &format!("diff {path}")).status, 0);
    assert_eq!(run_on(Offline::new(at("1xFDR10")), &format!("diff {path}")).status, 1);
    assert_eq!(
        changes(at("4xFDR10"), at("4xQDR")),
        ["rate left port 8 to right port 8: from 4xFDR10 to 4xQDR"]
    );
}

#[test]
fn cables_come_go_and_move() {
    let cabled = |port| base().cable(("left", 7), ("right", port)).build();
    assert_eq!(changes(base().build(), cabled(7)), ["cable added left port 7 to right port 7"]);
    assert_eq!(changes(cabled(7), base().build()), ["cable removed left port 7 to right port 7"]);
    assert_eq!(
        changes(cabled(7), cabled(6)),
        ["cable moved left port 7: from right port 7 to right port 6"]
    );
    let hosts = |a, b| base().host("a", ("right", a)).host("b", ("right", b)).build();
    assert_eq!(
        changes(hosts(1, 2), hosts(2, 1)),
        [
            "cable moved a port 1: from right port 1 to right port 2",
            "cable moved b port 1: from right port 2 to right port 1"
        ]
    );
}

#[test]
fn another_adapter_on_the_same_cable_is_a_replacement() {
    let spare_first = base().node(NodeType::Adapter, "spare", 1).host("a", ("right", 2)).build();
    assert_eq!(
        changes(base().host("a", ("right", 2)).build(), spare_first),
        ["node replaced a (0xb8599f0300000200) by a (0xb8599f0300000300), on right port 2"]
    );
}

#[test]
fn settings_managers_and_errors_are_compared() {
    let mut new = base()
        .host("b\x1b", ("right", 2))
        .lid(("b\x1b", 1), 40)
        .link_rate(("left", 8), "1xEDR")
        .build();
    new.start_manager(new.port(("b\x1b", 1)), SmState::Standby, 1);
    new.count(new.port(("left", 1)), Counter::SymbolError, 7);
    assert_eq!(
        changes(base().host("a", ("right", 2)).build(), new),
        [
            "rate left port 8 to right port 8: from 4xHDR to 1xEDR",
            "name 0xb8599f0300000200: from \"a\" to \"b \"",
            "lid b port 1: from 2 to 40",
            "subnet manager b port 1: from none to standby",
            "errors left port 1: SymbolErrorCounter +7",
        ]
    );
}

#[test]
fn the_json_is_frozen() {
    let moved = diff(base().build(), base().lid(("right", 0), 9).build(), "--json").json();
    assert_eq!(moved["not_compared"], json!([]));
    assert_eq!(
        moved["changes"],
        json!([
            {
                "kind": "lid", "message": "right: from 3 to 9", "old": 3, "new": 9,
                "ports": [{"node_guid": "0x0c42a10300000200", "name": "right", "port": 0, "label": null, "port_guid": "0x0c42a10300000200", "lid": 9}],
            },
            {
                "kind": "routes", "message": "forwarding entries changed: 4; switches affected: 2", "ports": [],
                "old": null, "new": {"entries": 4, "switches": 2},
            },
        ])
    );
}

#[test]
fn files_of_different_kinds_describe_the_same_fabric() {
    for other in ["ibnetdiscover-p.txt", "opensm-subnet.lst", "iblinkinfo.txt"] {
        for files in [[other, "ibnetdiscover.txt"], ["ibnetdiscover.txt", other]] {
            let run = run(&format!(
                "diff tests/fixtures/mixed/{} tests/fixtures/mixed/{}",
                files[0], files[1]
            ));
            assert_eq!((run.status, run.stdout.as_str()), (0, "No changes.\n"));
            assert!(
                run.stderr.contains("not compared: subnet managers, errors, routes"),
                "{}",
                run.stderr
            );
        }
    }
    assert_eq!(run("diff Cargo.toml").status, 2);
}
