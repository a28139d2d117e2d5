use serde_json::json;

use crate::cli::testing::{Run, run_on};
use crate::simulator::{Builder, Fault, Faulty, Offline};
use crate::wire::smp::NodeType;

fn export(fabric: Builder, options: &str) -> Run {
    let run = run_on(Offline::new(fabric.build()), &format!("topology {options}"));
    assert_eq!(run.status, 0, "{run:?}");
    run
}

fn slurm(fabric: Builder) -> Vec<String> {
    let text = export(fabric, "--format slurm").stdout;
    text.lines()
        .filter_map(|line| Some(line.strip_prefix("SwitchName=")?.split(" #").next()?.to_owned()))
        .collect()
}

#[test]
fn slurm_gets_ranges_of_hosts_and_switches() {
    assert_eq!(
        slurm(Builder::fat_tree(2, 1, 3)),
        [
            "leaf001 Nodes=node[00001-00003]",
            "leaf002 Nodes=node[00004-00006]",
            "spine001 Switches=leaf[001-002]"
        ]
    );
}

#[test]
fn slurm_gets_each_host_once_and_no_host_that_is_none() {
    let fabric = Builder::tree(2, 1, 1, 1, 8)
        .host("node00002.example.org mlx5_1", ("leaf001", 2))
        .host("MT4123 ConnectX6   Mellanox Technologies", ("leaf002", 2))
        .host("Mellanox Technologies Aggregation Node", ("leaf002", 3))
        .host("x,y=z\nSwitchName", ("leaf002", 4));
    let run = export(fabric, "--format slurm");
    let lines: Vec<_> = run.stdout.lines().filter(|line| !line.starts_with('#')).collect();
    assert_eq!(
        lines,
        ["SwitchName=leaf001 Nodes=node[00001-00002]", "SwitchName=spine001 Switches=leaf001"]
    );
    for note in ["aggregation nodes (1)", "a factory name (1)", "no host name (1)"] {
        assert!(run.stdout.contains(note) && run.stderr.contains(note), "{run:?}");
    }
}

#[test]
fn names_are_text_in_slurm_s_yaml() {
    let fabric = Builder::new().switch("007", 4).switch("no", 4).cable(("007", 4), ("no", 4));
    let fabric = fabric.host("1 HCA-1", ("007", 1)).host("2 HCA-1", ("007", 2));
    let fabric = fabric.host("null", ("no", 1)).host("\u{ffff}\n- x: y", ("no", 2));
    let expected = r#"# topology.yaml for Slurm 25.05 and later, written by ibdiag
# left out: adapters whose description is no host name (1), such as 0xb8599f0300000400 "  - x: y"
---
- topology: infiniband
  cluster_default: true
  tree:
    switches:
      - switch: "007"
        nodes: "[1-2]"
      - switch: "no"
        nodes: "null"
      - switch: "fabric" # no hardware: Slurm needs a tree
        children: "007,no"
"#;
    assert_eq!(export(fabric, "--format slurm-yaml").stdout, expected);
}

/// Two groups of four leaves, `leaf7` to `leaf14`, with `gpu01` to `gpu08` on the first and eight
/// more on the second. Each rail has its own spine. `leaf_of` a host and a rail, both counted from
/// 0, may move an adapter or take it away.
fn railed(leaf_of: impl Fn(u8, u8, u8) -> Option<u8>) -> Builder {
    let mut fabric = Builder::new().switch("core", 4);
    for rail in 0..4 {
        let spine = format!("spine{rail}");
        fabric = fabric.switch(&spine, 3).cable((&spine, 3), ("core", rail + 1));
        for group in 0..2 {
            let leaf = format!("leaf{}", 7 + 4 * group + rail);
            fabric = fabric.switch(&leaf, 20).cable((&leaf, 20), (&spine, group + 1));
        }
    }
    for (host, rail) in (0..16).flat_map(|host| (0..4).map(move |rail| (host, rail))) {
        let usual = 7 + host / 8 * 4 + rail;
        let Some(leaf) = leaf_of(host, rail, usual) else { continue };
        let port = if leaf == usual { host % 8 + 1 } else { 10 + rail };
        let adapter = format!("gpu{:02} mlx5_{rail}", host + 1);
        fabric = fabric.host(&adapter, (&format!("leaf{leaf}"), port));
    }
    fabric
}

#[test]
fn hosts_on_rails_are_grouped_alike_whichever_adapters_they_lack() {
    let whole = slurm(railed(|_, _, leaf| Some(leaf)));
    let expected = [
        "leaf11 Nodes=gpu[09-16]",
        "leaf7 Nodes=gpu[01-08]",
        "spine0 Switches=leaf[7,11]",
        "core Switches=spine0",
    ];
    assert_eq!(whole, expected);
    for lacking in 1..0b1111 {
        let has = |host, rail| ![2, 12].contains(&host) || lacking & (1 << rail) == 0;
        let short = railed(|host, rail, leaf| has(host, rail).then_some(leaf));
        assert_eq!(slurm(short), whole, "{lacking:04b}");
    }
    let astray = railed(|host, rail, leaf| Some(if (host, rail) == (12, 0) { 7 } else { leaf }));
    assert_eq!(slurm(astray), whole);
}

#[test]
fn rails_leave_a_server_on_its_own_leaf_and_avoid_a_leaf_without_hosts() {
    let served = slurm(railed(|_, _, leaf| Some(leaf)).host("store mlx5_0", ("leaf9", 15)));
    assert!(served.contains(&"leaf9 Nodes=store".to_owned()), "{served:?}");
    let bare = slurm(railed(|_, _, leaf| (leaf != 11).then_some(leaf)));
    assert_eq!(bare[..2], ["leaf12 Nodes=gpu[09-16]", "leaf8 Nodes=gpu[01-08]"]);
}

#[test]
fn no_switch_s_name_is_too_long_for_slurm() {
    let long = "s".repeat(63);
    let (a, b) = (format!("{long}?"), format!("{long}!"));
    let fabric = Builder::new().switch(&a, 4).switch(&b, 4).cable((&a, 4), (&b, 4));
    let lines = slurm(fabric.host("x", (&a, 1)).host("y", (&b, 1)));
    assert_eq!(lines[1], format!("{}-0c42a10300000200 Nodes=y", &long[..47]));
}

const FACTORY: &str = "MT4123 ConnectX6   Mellanox Technologies";

fn one_switch(hosts: &[&str]) -> Faulty {
    let plug = |it: Builder, (port, host): (u8, &&str)| it.host(host, ("s", port));
    Faulty::new((1..).zip(hosts).fold(Builder::new().switch("s", 8), plug).build())
}

#[track_caller]
fn assert_incomplete(fabric: &Faulty, cause: &str) {
    let is_told = |line: &str| line.starts_with("# INCOMPLETE: ") && line.contains(cause);
    for format in ["slurm", "slurm-yaml"] {
        let run = run_on(fabric.clone(), &format!("topology --format {format}"));
        assert!(
            run.status == 1 && run.stdout.lines().any(is_told) && run.stderr.contains(cause),
            "{run:?}"
        );
    }
    let run = run_on(fabric.clone(), "topology --format slurm --json");
    assert!(run.status == 1 && run.json()["incomplete"].to_string().contains(cause), "{run:?}");
}

#[test]
fn a_few_adapters_that_name_no_host_are_a_note() {
    let gateways = ["Voltaire 4036E IO gw1", "Voltaire 4036E IO gw2"];
    let fabric = one_switch(&["n01 HCA-1", "n02 HCA-1", " HCA-1", gateways[0], gateways[1]]);
    let run = run_on(fabric, "topology --format slurm");
    assert!(run.status == 0 && run.stdout.ends_with("SwitchName=s Nodes=n[01-02]\n"), "{run:?}");
    for note in ["gateways (2)", "no host name (1)"] {
        assert!(run.stdout.contains(note) && run.stderr.contains(note), "{run:?}");
    }
}

#[test]
fn a_file_that_lacks_most_hosts_names_is_incomplete() {
    assert_incomplete(&one_switch(&[FACTORY, FACTORY]), "2 of 2 adapters");
    assert_incomplete(&one_switch(&["admin", "localhost HCA-1", FACTORY]), "2 of 3 adapters");

    let map = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&map, "0xb8599f0300000100 \"n01\"\n0xb8599f0300000200 \"n02\"").unwrap();
    let line = format!("topology --format slurm --node-name-map {}", map.path().display());
    let run = run_on(one_switch(&[FACTORY, FACTORY]), &line);
    assert!(run.status == 0 && run.stdout.ends_with("Nodes=n[01-02]\n"), "{run:?}");
}

fn with_hung(names: &[&str]) -> Faulty {
    let fabric = Faulty::new(Builder::fat_tree(3, 2, 3).build());
    for name in names {
        fabric.at_node(name, Fault::Lose);
    }
    fabric
}

#[test]
fn a_file_that_may_lack_a_leaf_is_incomplete() {
    assert_incomplete(&with_hung(&["leaf002"]), "behind spine[001-002]/2");
    assert_incomplete(&with_hung(&["spine001", "spine002"]), "behind leaf001/[4-5]");
    assert_incomplete(&with_hung(&["leaf001"]), "no host was found");
    let hosts = ["node00002", "node00003", "node00005", "node00006", "node00008"];
    assert_incomplete(&with_hung(&hosts), "more nodes are silent");
}

#[test]
fn a_fabric_with_no_switch_makes_no_file_but_is_a_whole_answer_in_json() {
    let pair =
        Faulty::new(Builder::new().node(NodeType::Adapter, "a", 1).host("b", ("a", 1)).build());
    let text = run_on(pair.clone(), "topology --format slurm");
    assert!(text.status == 1 && text.stdout.contains("# INCOMPLETE: no host"), "{text:?}");
    assert_eq!(run_on(pair, "topology --format slurm --json").status, 0);
}

#[test]
fn a_hung_host_or_a_spine_of_two_is_a_note() {
    for name in ["node00005", "spine002"] {
        let run = run_on(with_hung(&[name]), "topology --format slurm");
        assert!(run.status == 0 && run.stdout.contains("# left out: what could not"), "{run:?}");
    }
}

#[test]
fn slurm_gets_a_tree_from_a_fabric_that_is_none() {
    let pair = Builder::new()
        .switch("a", 4)
        .switch("b", 4)
        .cable(("a", 4), ("b", 4))
        .host("x", ("a", 1))
        .host("y", ("b", 1));
    assert_eq!(slurm(pair), ["a Nodes=x", "b Nodes=y", "fabric Switches=a,b"]);
    let managed = slurm(Builder::tree(2, 1, 3, 1, 8).host("admin", ("spine001", 8)));
    assert_eq!(
        managed[2..],
        ["spine001-hosts Nodes=admin", "spine001 Switches=leaf[001-002],spine001-hosts"]
    );
}

#[test]
fn a_leaf_with_no_hosts_is_still_a_leaf() {
    let fabric =
        Builder::tree(2, 1, 3, 1, 8).switch("empty", 8).cable(("empty", 8), ("spine001", 8));
    let json = export(fabric, "--json").json();
    let switches =
        json["nodes"].as_array().unwrap().iter().filter(|node| node["node_type"] == "switch");
    let tiers: Vec<_> = switches.map(|node| &node["tier"]).collect();
    assert_eq!(json!(tiers), json!([0, 1, 0, 0]));
    assert_eq!(
        json["links"][0],
        json!({"rate": "4xHDR", "ports": [
            {"node_guid": "0xb8599f0300000100", "name": "node00001 mlx5_0", "port": 1, "label": null, "port_guid": "0xb8599f0300000101", "lid": 1},
            {"node_guid": "0x0c42a10300000100", "name": "MF0;leaf001:MQM8700/U1", "port": 1, "label": null, "port_guid": "0x0c42a10300000100", "lid": 7},
        ]})
    );
}

#[test]
fn descriptions_stay_text() {
    let fabric = || Builder::new().switch("s", 4).host("<b>\"&lt;\\N\x1b", ("s", 1));
    assert!(
        export(fabric(), "--format dot").stdout.contains(r#"[label="<b>\"&amp;lt;\\N", shape"#)
    );
    assert!(
        export(fabric(), "--format svg").stdout.contains(r"<title>&lt;b&gt;&quot;&amp;lt;\N (0x")
    );
}

#[test]
fn the_slurm_json_is_frozen() {
    let json = export(
        Builder::new().switch("s", 4).host("a", ("s", 1)).host("localhost", ("s", 2)),
        "--format slurm --json",
    )
    .json();
    assert_eq!(
        json["switches"],
        json!([{"name": "s", "node_guid": "0x0c42a10300000100", "hosts": ["a"], "switches": []}])
    );
    assert_eq!(
        json["left_out"],
        json!([{"node_guid": "0xb8599f0300000200", "name": "localhost", "reason": "no_host_name"}])
    );
}

#[test]
fn with_no_format_the_design_is_printed_with_what_it_lacks() {
    let mut subnet = Builder::tree(4, 2, 8, 2, 12).build();
    subnet.unplug(subnet.port(("leaf003", 12)));
    let fabric = Faulty::new(subnet);
    let text = run_on(fabric.clone(), "topology").stdout;
    let lines: Vec<_> =
        text.lines().map(|it| it.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    assert_eq!(lines[0], "A tree of 2 tiers, with no rails: 6 switches, 32 host adapters");
    assert!(lines[1].contains("lacks 1 uplink"), "{text}");
    assert!(lines.contains(&"leaves 4 MQM8700 1 4 2:1 2:1 2.67:1 at leaf003".into()), "{text}");

    let design = &run_on(fabric, "topology --json").json()["design"];
    assert_eq!(design["missing_uplinks"], 1);
    let ratios = &design["tiers"][0]["oversubscription"];
    assert_eq!([&ratios["as_built"], &ratios["worst"]], [2.0, 2.67]);
    assert_eq!(design["hosts"], json!([{"adapters": 1, "hosts": 32}]));
}
