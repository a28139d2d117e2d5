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
        "state": "active", "physical_state": "link_up", "rate": "4xHDR", "errors": {}, "answers": true,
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
        ["-", "0xb8599f0300000301", "Initialize", "4xHDR", "leaf002", "1", "unknown"]
    );
}

#[test]
fn a_host_list_has_whole_names_and_what_it_lacks_is_told() {
    assert_eq!(found("'node[00009-00010],leaf003/[5,7]'"), ["103/5", "103/7", "9/1", "10/1"]);
    assert_eq!(found("'node00002 node00001' '[3-4]'"), ["1/1", "2/1", "3/1", "4/1"]);
    assert_eq!(found("'node[00001-00002]/mlx5_0' node00003.example.org"), ["1/1", "2/1", "3/1"]);
    assert_eq!(found("'leaf003/5 (cage 3/1)'"), ["103/5"]);
    let partly = run("--demo find 'node[00044-00047]'");
    assert!(partly.status == 0 && partly.stderr.contains("nothing matches node[00045-00047]"));
    assert_eq!(found("'node00001 nix node00002'"), ["1/1", "2/1"]);
    let ranges = run("--demo find 'node0000[1-3] node000[44-45]'");
    assert!(ranges.stderr.contains("nothing matches node00045\n"), "{}", ranges.stderr);
    for list in ["node000[0-1]", "node00001 mlx5_9", "node[1-"] {
        assert_eq!(run(&format!("--demo find '{list}'")).status, 1, "{list}");
    }
}

#[test]
fn a_list_past_the_limit_is_refused_before_anything_is_sent() {
    for lists in ["'n[1-999999999]'", "'n[1-60000]' 'm[1-60000]'"] {
        let fabric = Faulty::new(Builder::fat_tree(2, 1, 2).build());
        let run = run_on(fabric.clone(), &format!("find {lists}"));
        assert!(run.status == 2 && run.stderr.contains("more than 100000 names"), "{}", run.stderr);
        assert!(fabric.sent().is_empty());
    }
}

#[test]
fn a_host_that_has_hung_is_found_with_its_switch_port() {
    for pattern in ["node00017", "00017", "17", "node00017/mlx5_0", "'node[00017-00017]'"] {
        let run = run(&format!("--demo find {pattern}"));
        let row =
            run.stdout.lines().nth(1).unwrap().split_whitespace().collect::<Vec<_>>().join(" ");
        let expected =
            "node00017/mlx5_0 1 17 0xb8599f0300001101 does not answer 4xHDR leaf002 6 unknown";
        assert_eq!((row.as_str(), run.status), (expected, 0), "{pattern}");
    }
    let port = run("--demo --json find node00017").json()["ports"][0].take();
    assert_eq!(
        json!([port["answers"], port["state"], port["peer"]["port"]]),
        json!([false, null, 6])
    );
}

#[test]
fn a_hung_switch_and_the_hosts_behind_it_are_found() {
    let mut subnet = Builder::fat_tree(2, 1, 2).build();
    subnet.hang(subnet.node("leaf002"));
    let json = run_on(Faulty::new(subnet), "--json find leaf002 node00004").json();
    let ports = json["ports"].as_array().unwrap();
    assert!(ports.iter().all(|port| port["answers"] == false));
    let peers: Vec<_> = ports.iter().map(|port| port["peer"]["name"].as_str().unwrap()).collect();
    let (spine, leaf) = ("MF0;spine001:MQM8700/U1", "MF0;leaf002:MQM8700/U1");
    assert_eq!(peers, ["node00003 mlx5_0", "node00004 mlx5_0", spine, leaf]);
}
