use serde_json::json;

use crate::cli::testing::{run, run_on};
use crate::simulator::{Builder, Faulty};
use crate::wire::Class;

fn found(patterns: &str) -> Vec<String> {
    let json = run(&format!("--demo --json find {patterns}")).json();
    let place = |port: &serde_json::Value| format!("{}/{}", port["lid"], port["port"]);
    json["ports"].as_array().unwrap().iter().map(place).collect()
}

#[test]
fn a_host_comes_with_its_switch_port_and_the_errors_of_both() {
    let run = run("--demo --json find node00027");
    let mut port = run.json()["ports"][0].take();
    assert!(port["peer"]["errors"]["symbol_error"].take().as_u64() >= Some(1200));
    let expected = json!({
        "node_guid": "0xb8599f0300001b00", "name": "node00027 mlx5_0", "node_type": "adapter",
        "port": 1, "label": null, "port_guid": "0xb8599f0300001b01", "lid": 27,
        "state": "active", "physical_state": "link_up", "rate": "4xHDR", "errors": {},
        "peer": {
            "node_guid": "0x0c42a10300000300", "name": "MF0;leaf003:MQM8700/U1", "node_type": "switch",
            "port": 5, "label": null, "port_guid": "0x0c42a10300000300", "lid": 103, "errors": {"symbol_error": null},
        },
    });
    assert_eq!((port, run.status), (expected, 0));
}

#[test]
fn every_kind_of_pattern_finds_the_same_port() {
    let guids =
        ["0xb8599f0300002a00", "0xb8599f0300002a01", "b8599f0300002a01", "b859:9f03:0000:2a00"];
    for pattern in
        ["NODE00042", "'42 mlx'", "00042", "42", "0x2a", "42 node00042"].into_iter().chain(guids)
    {
        assert_eq!(found(pattern), ["42/1"], "{pattern}");
    }
    assert_eq!(found("4 node0004"), ["4/1", "40/1", "41/1", "42/1", "43/1", "44/1"]);
    assert_eq!((found("leaf004").len(), found("104").len()), (40, 40));
}

#[test]
fn no_match_is_status_one() {
    let run = run("--demo find ndoe00042 999");
    assert_eq!((run.status, run.stdout.as_str()), (1, ""));
    assert!(run.stderr.contains("did you mean 'node00042'?"), "{}", run.stderr);
}

#[test]
fn counters_are_read_on_the_matching_link_alone() {
    let fabric = Faulty::new(Builder::fat_tree(3, 2, 4).build());
    assert_eq!(run_on(fabric.clone(), "find node00007").status, 0);
    let ends = fabric.subnet(|subnet| ["node00007", "leaf002"].map(|name| Some(subnet.node(name))));
    let asked: Vec<_> =
        fabric.sent().into_iter().filter(|sent| sent.packet.mad.class() == Class::PERF).collect();
    assert!(asked.len() <= 6 && asked.iter().all(|sent| ends.contains(&sent.node)), "{asked:?}");
}

#[test]
fn without_a_subnet_manager_only_the_errors_are_unknown() {
    let run =
        run_on(Faulty::new(Builder::fat_tree(2, 1, 2).without_manager().build()), "find node00003");
    let line: Vec<_> = run
        .stdout
        .lines()
        .nth(1)
        .unwrap()
        .split("  ")
        .map(str::trim)
        .filter(|cell| !cell.is_empty())
        .collect();
    assert_eq!(
        line[2..],
        [
            "-",
            "0xb8599f0300000301",
            "Initialize",
            "4xHDR",
            "MF0;leaf002:MQM8700/U1",
            "1",
            "unknown"
        ]
    );
}
