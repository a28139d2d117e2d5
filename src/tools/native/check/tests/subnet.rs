use std::time::Duration;

use super::*;
use crate::cli::Surroundings;
use crate::cli::testing::{Run, run, run_in};
use crate::simulator::Fault;
use crate::sys::sysfs::testing::Tree;
use crate::wire::{Class, Gid};

fn check_with(host: &Tree, subnet: Subnet, options: &str) -> Run {
    let transport = Box::new(Faulty::new(subnet));
    let surroundings =
        Surroundings { sysfs: host.sysfs(), transport: Some(transport), ..Surroundings::default() };
    run_in(surroundings, &format!("check --only sm {options}"))
}

#[test]
fn the_hosts_other_subnets_are_named() {
    let subnet = tree();
    let gid = |host| {
        let guid = subnet.snapshot().topology.port(subnet.port((host, 1))).unwrap().guid;
        Gid::new(Gid::DEFAULT_PREFIX, guid).to_string()
    };
    let (no_smi, split) = (("cap_mask", "0xa651ec48"), ("gids/0", "fe80:0:0:7::99"));
    let host = Tree::empty()
        .port("mlx5_0", 1, &[("gids/0", &gid("node00001")), no_smi])
        .port("smi0", 1, &[("gids/0", &gid("node00001"))])
        .port("mlx5_1", 1, &[("gids/0", &gid("node00009"))])
        .port("mlx5_2", 1, &[("link_layer", "Ethernet")])
        .port("mlx5_3", 1, &[("state", "1: DOWN")])
        .port("mlx5_4", 2, &[])
        .port("mlx5_5", 1, &[no_smi])
        .port("mlx5_6", 1, &[split, no_smi])
        .port("smi1", 1, &[split])
        .port("smi1", 2, &[split]);
    let page = file("");
    let run = check_with(&host, tree(), &option("html", &page));
    let line = "Not checked: this host's mlx5_4 port 2 and smi1 port 1, on other subnets";
    assert!(run.stdout.lines().nth(2).unwrap().starts_with(line) && run.status == 0, "{run:?}");
    let page = fs::read_to_string(page).unwrap();
    assert!(page.contains("Checked subnet 0xfe8") && page.contains("mlx5_4 port 2"));

    let json = check_with(&host, tree(), "--json").json();
    let expected = serde_json::json!({
        "device": "smi1", "port": 1, "port_guid": "0x0000000000000099",
        "prefix": "0xfe80000000000007", "sm_lid": 1,
    });
    assert_eq!(json["subnet"]["others"][1], expected);
}

#[test]
fn the_manager_is_named_whether_or_not_it_is_checked() {
    for options in ["", "--only no-lid"] {
        let checked = check(Builder::fat_tree(4, 4, 4).local(("node00009", 1)).build(), options);
        assert_eq!(checked.json["subnet"]["manager"]["name"], "node00001 mlx5_0");
        assert_eq!(checked.json["subnet"]["local_port"]["name"], "node00009 mlx5_0");
    }
    let unmanaged = check(Builder::fat_tree(1, 0, 2).without_manager().build(), "");
    assert_eq!(unmanaged.json["subnet"]["manager"], Value::Null);
}

#[test]
fn a_saved_fabric_says_only_what_it_knows() {
    let of =
        |saved| run(&format!("check --json {}", option("fabric", &saved))).json()["subnet"].take();
    let mut live = check(tree(), "").json["subnet"].take();
    live["others"] = Value::Null;
    assert_eq!(of(snapshot_of(tree())), live);
    let text = of(file(&run_on(Faulty::new(tree()), "ibnetdiscover").stdout));
    assert!(text.as_object().unwrap().values().all(Value::is_null), "{text}");
}

/// A credit loop, multicast groups and a hung host, each of which has a question for the SA.
fn ring_with_silent_sa() -> Faulty {
    let names = ["a", "b", "c", "d", "e"];
    let mut ring = names.iter().fold(Builder::new(), |ring, name| ring.switch(name, 4));
    for (name, next) in names.iter().zip(names.iter().cycle().skip(1)) {
        ring = ring.host(&format!("on-{name}"), (name, 1)).cable((name, 2), (next, 3));
    }
    let mut subnet = ring.host("hung", ("a", 4)).build();
    subnet.hang(subnet.node("hung"));
    let fabric = Faulty::new(subnet);
    fabric.rule(|sent| (sent.packet.mad.class() == Class::SA).then_some(Fault::Lose));
    fabric
}

#[test]
fn a_silent_sa_is_told_of_and_waited_for_once() {
    let alone = ring_with_silent_sa();
    let run = run_on(alone.clone(), "check --only errors --interval 0");
    let note = "the SA did not answer, so SL 0 was assumed";
    assert!(run.stdout.contains(note) && run.stdout.contains("sa_key in ibdiag.conf"), "{run:?}");

    for options in ["", "--only unresponsive,credit-loop", "--only multicast,credit-loop"] {
        let fabric = ring_with_silent_sa();
        let checked = check_on(&fabric, &format!("--interval 0 {options}"));
        assert!(checked.kinds().contains(&"warning credit-loop".to_owned()), "{checked:#?}");
        assert!(text(&checked.json["subnet"]["sa_failure"]).contains("did not answer"));
        let once = alone.elapsed().max(Duration::from_secs(3));
        assert!(fabric.elapsed() <= once, "{options}: {:?}", fabric.elapsed());
    }
}

#[test]
fn snapshot_tells_of_it_too() {
    let saved = file("");
    let fabric = Faulty::new(Builder::fat_tree(2, 1, 2).build());
    fabric.rule(|sent| (sent.packet.mad.class() == Class::SA).then_some(Fault::Lose));
    let run = run_on(fabric, &format!("snapshot {}", saved.path().display()));
    assert!(run.stderr.contains("SL 0 was assumed") && run.status == 0, "{run:?}");
}
