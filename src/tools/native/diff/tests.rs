use std::cell::Cell;
use std::rc::Rc;

use serde_json::json;

use crate::cli::testing::{Run, run, run_on};
use crate::model::Counter;
use crate::simulator::{Builder, Fault, Faulty, Offline, Subnet};
use crate::wire::perf::{PerfCapabilities, PortCounters};
use crate::wire::smp::{NodeType, SmState, VendorCapabilities};
use crate::wire::vendor::registers::ModuleType;
use crate::wire::vendor::{GeneralInfo, Version};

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
    let host = "a (0xb8599f0300000200), on right/2";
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
fn many_nodes_with_one_fate_are_a_host_list_and_in_json_each_a_change() {
    let tree = || Builder::tree(2, 1, 5, 1, 8).build();
    let hung = || {
        let mut subnet = tree();
        subnet.hang(subnet.node("leaf002"));
        subnet
    };
    let line = "node silent 6 nodes: leaf002,node[00006-00010], on spine001/2";
    assert_eq!(changes(tree(), hung()), [line]);
    assert_eq!(changes(hung(), tree()), [line.replace("silent", "added")]);
    let json = diff(tree(), hung(), "--json").json();
    let is_silent = |it: &&serde_json::Value| it["kind"] == "node_silent";
    assert_eq!(json["changes"].as_array().unwrap().iter().filter(is_silent).count(), 6);
}

#[test]
fn counters_that_could_not_be_read_are_admitted() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let (path, fabric) = (file.path().display(), Faulty::new(base().build()));
    run_on(fabric.clone(), &format!("snapshot {path}"));
    fabric.rule(|sent| sent.is::<PortCounters>().then_some(Fault::Lose));
    let run = run_on(fabric, &format!("diff {path}"));
    assert!(run.stderr.contains("in the later state here,left,right left"), "{run:?}");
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
    assert_eq!(changes(with(100_000), with(100_003)), ["errors left/8: SymbolErrorCounter +3"]);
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
        ["rate left/8 to right/8: from 4xFDR10 to 4xQDR"]
    );
}

#[test]
fn cables_come_go_and_move() {
    let cabled = |port| base().cable(("left", 7), ("right", port)).build();
    assert_eq!(changes(base().build(), cabled(7)), ["cable added left/7 to right/7"]);
    assert_eq!(changes(cabled(7), base().build()), ["cable removed left/7 to right/7"]);
    assert_eq!(changes(cabled(7), cabled(6)), ["cable moved left/7: from right/7 to right/6"]);
    let hosts = |a, b| base().host("a", ("right", a)).host("b", ("right", b)).build();
    assert_eq!(
        changes(hosts(1, 2), hosts(2, 1)),
        ["cable moved a/1: from right/1 to right/2", "cable moved b/1: from right/2 to right/1"]
    );
}

#[test]
fn another_adapter_on_the_same_cable_is_a_replacement() {
    let spare_first = base().node(NodeType::Adapter, "spare", 1).host("a", ("right", 2)).build();
    assert_eq!(
        changes(base().host("a", ("right", 2)).build(), spare_first),
        ["node replaced a (0xb8599f0300000200) by a (0xb8599f0300000300), on right/2"]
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
            "rate left/8 to right/8: from 4xHDR to 1xEDR",
            "name 0xb8599f0300000200: from \"a\" to \"b \"",
            "lid b/1: from 2 to 40",
            "subnet manager b/1: from none to standby",
            "errors left/1: SymbolErrorCounter +7",
        ]
    );
}

fn with_sensors(builder: Builder) -> Subnet {
    let mut subnet = builder.build();
    subnet.fit_sensors(|_| false);
    subnet
}

fn plug(subnet: &mut Subnet, port: (&str, u8), kind: ModuleType, serial_number: &str) {
    subnet.change_module(subnet.port(port), |module| {
        module.set_kind(kind);
        module.set_serial_number(serial_number.into());
    });
}

/// The link between the switches has a module with each of these serial numbers.
fn linked_by(kind: ModuleType, [left, right]: [&str; 2]) -> Subnet {
    let mut subnet = with_sensors(base());
    plug(&mut subnet, ("left", 8), kind, left);
    plug(&mut subnet, ("right", 8), kind, right);
    subnet
}

#[test]
fn a_replaced_cable_is_one_change_and_a_transceiver_is_one_end() {
    let cable = |serial| linked_by(ModuleType::ActiveCable, [serial; 2]);
    assert_eq!(
        changes(cable("A"), cable("B")),
        ["cable replaced left/8 to right/8: from serial A to B"]
    );
    let optics = |serials| linked_by(ModuleType::Transceiver, serials);
    assert_eq!(
        changes(optics(["A", "B"]), optics(["A", "D"])),
        ["module replaced right/8: from serial B to D"]
    );
    let both = &diff(optics(["A", "B"]), optics(["C", "D"]), "--json").json()["changes"];
    assert_eq!(both.as_array().unwrap().len(), 1);
    assert_eq!(
        [&both[0]["kind"], &both[0]["old"], &both[0]["new"], &both[0]["ports"][1]["name"]],
        [&json!("cable_replaced"), &json!(["A", "B"]), &json!(["C", "D"]), &json!("right")]
    );
}

#[test]
fn a_splitter_is_one_cable() {
    let split = |serial: &str| {
        let mut subnet = with_sensors(base().host("a", ("right", 1)).host("b", ("right", 2)));
        for (number, host) in [(1, "a"), (2, "b")] {
            plug(&mut subnet, ("right", number), ModuleType::PassiveCopper, serial);
            plug(&mut subnet, (host, 1), ModuleType::PassiveCopper, &format!("{serial}-{number}"));
        }
        subnet
    };
    assert_eq!(
        changes(split("X"), split("Y")),
        ["cable replaced right/1 to a/1 and right/2 to b/1: \
          from serial X, X-1 and X-2 to Y, Y-1 and Y-2"]
    );
}

#[test]
fn a_module_that_moved_or_was_not_read_is_not_replaced() {
    let optics = |serials| linked_by(ModuleType::Transceiver, serials);
    for (old, new) in [(["A", "B"], ["B", "A"]), (["A", "B"], ["A", ""]), (["", "B"], ["A", "B"])] {
        assert_eq!(diff(optics(old), optics(new), "").stdout, "No changes.\n");
    }
    let unread = diff(optics(["A", "B"]), base().build(), "");
    assert_eq!(unread.status, 0);
    assert!(unread.stderr.contains("not compared: modules"), "{unread:?}");

    let moved_to = |port| {
        let mut subnet = with_sensors(base().cable(("left", 7), ("right", port)));
        plug(&mut subnet, ("right", 6), ModuleType::ActiveCable, "LOOSE");
        plug(&mut subnet, ("right", port), ModuleType::ActiveCable, "A");
        plug(&mut subnet, ("left", 7), ModuleType::ActiveCable, "A");
        subnet
    };
    assert_eq!(changes(moved_to(7), moved_to(6)), ["cable moved left/7: from right/7 to right/6"]);
}

#[test]
fn a_spare_from_an_idle_port_is_a_replacement() {
    let mut old = linked_by(ModuleType::Transceiver, ["A", "B"]);
    plug(&mut old, ("left", 5), ModuleType::Transceiver, "SPARE");
    assert_eq!(
        changes(old, linked_by(ModuleType::Transceiver, ["SPARE", "B"])),
        ["module replaced left/8: from serial A to SPARE"]
    );
}

#[test]
fn devices_with_the_same_change_of_firmware_are_one_host_list() {
    let running = |minor: fn(u32) -> u32| {
        let mut subnet = with_sensors(Builder::fat_tree(1, 0, 6));
        for host in 1..=6 {
            let port = subnet.port((&format!("node{host:05}"), 1));
            subnet.flash(port, Version([20, minor(host), 1]));
        }
        subnet
    };
    let (old, new) = (|| running(|_| 31), || running(|host| [31, 40, 39][host as usize / 3]));
    assert_eq!(
        changes(old(), new()),
        [
            "firmware from 20.31.1 to 20.39.1 on 1 device: node00006",
            "firmware from 20.31.1 to 20.40.1 on 3 devices: node[00003-00005]"
        ]
    );
    let change = &diff(old(), new(), "--json").json()["changes"][1];
    assert_eq!([&change["old"], &change["new"]], ["20.31.1", "20.40.1"]);
    assert_eq!(change["ports"].as_array().unwrap().len(), 3);
}

#[test]
fn firmware_without_registers_is_asked_only_of_devices_that_gave_it() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let path = file.path().display();
    let running = |minor| {
        let mut subnet = base().build();
        subnet.flash(subnet.port(("here", 1)), Version([2, minor, 0]));
        Faulty::new(subnet)
    };
    let questions = |fabric: &Faulty| {
        let asked = Rc::new(Cell::new(0));
        let counted = asked.clone();
        fabric.rule(move |sent| {
            let is_vendors = sent.is::<GeneralInfo>() || sent.is::<VendorCapabilities>();
            counted.set(counted.get() + usize::from(is_vendors));
            None
        });
        asked
    };
    run_on(running(40), &format!("snapshot {path}"));
    let later = running(42);
    let asked = questions(&later);
    assert_eq!(run_on(later, &format!("diff {path}")).status, 0);
    assert_eq!(asked.get(), 0);

    run_on(running(40), &format!("snapshot --full {path}"));
    let flashed = run_on(running(42), &format!("diff {path}"));
    assert_eq!(flashed.stdout, "firmware        from 2.40.0 to 2.42.0 on 1 device: here\n");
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
