use serde_json::json;

use crate::cli::testing::{run, run_on};
use crate::simulator::{Builder, Faulty};
use crate::wire::smp::{MulticastBlock, SwitchInfo, UnicastBlock};
use crate::wire::{Layout, Lid};

/// Hosts with the LIDs 1 and 2 on `left`, and 3 on `right`; two cables between the switches.
fn fabric() -> Faulty {
    let switches = Builder::new().switch("left", 16).switch("right", 16);
    let cabled = switches.cable(("left", 15), ("right", 14)).cable(("left", 14), ("right", 13));
    let hosts = cabled.host("a", ("left", 1)).host("b", ("left", 2)).host("c", ("right", 16));
    Faulty::new(hosts.multicast_group(Lid::FIRST_MULTICAST, [("b", 1), ("c", 1)]).build())
}

#[test]
fn the_demo_is_traced_by_name() {
    let traced = run("--demo ibtracert node00002 node00044");
    assert_eq!((traced.status, traced.stdout.lines().count()), (0, 6), "{traced:#?}");
}

#[test]
fn a_break_is_named_with_its_switch() {
    for (port, cause) in [
        (255, "\"right\" (LID 5): its forwarding table has no entry"),
        (200, "\"right\" (LID 5): its forwarding table sends the LID to port 200"),
        (0, "to the switch itself"),
        (1, "\"right\" (LID 5): the route leaves by port 1, whose link is down"),
        (14, "\"left\" (LID 4): the route has come round in a loop"),
    ] {
        let faulty = fabric();
        faulty
            .patch_attribute("right", move |block: &mut UnicastBlock| block.bytes_mut()[3] = port);
        let traced = run_on(faulty.clone(), "ibtracert 2 3");
        assert!(traced.stdout.ends_with("iberror: failed: Failed to get route information\n"));
        assert!(traced.status == 255 && traced.stderr.contains(cause), "{traced:#?}");
        assert!(faulty.elapsed().is_zero());
    }
}

#[test]
fn an_entry_beyond_the_top_is_warned_of() {
    let faulty = fabric();
    faulty.patch_attribute("right", |info: &mut SwitchInfo| info.set_unicast_top(Lid(2)));
    assert!(run_on(faulty, "ibtracert 2 3").stderr.contains("\"right\" (LID 5) drops LID 3"));
}

#[test]
fn a_group_is_followed_out_of_port_16() {
    let traced = run_on(fabric(), "ibtracert --json -m 0xc000 2 3").json();
    let hops = traced["routes"][0]["hops"].as_array().unwrap();
    assert_eq!(
        (hops.len(), &hops[0]["entry_port"], &hops[2]["exit_port"]),
        (3, &json!(2), &json!(16))
    );
    assert_eq!(run_on(fabric(), "ibtracert -m 0xc000 2 1").status, 255);
}

#[test]
fn a_tree_with_a_circle_ends() {
    let faulty = fabric();
    for switch in ["left", "right"] {
        faulty.patch_attribute(switch, |block: &mut MulticastBlock| block.bytes_mut().fill(0xff));
    }
    let traced = run_on(faulty, "ibtracert -m 0xc000 2 3");
    assert!(traced.stdout.starts_with("ERR: circle discovered at switch"), "{traced:#?}");
    assert!(traced.stdout.ends_with("port 1 lid 3-3 \"c\"\n"), "{traced:#?}");
}

#[test]
fn the_json_is_frozen() {
    let faulty = fabric();
    let stop = |name, kind, port, lid| {
        let info = faulty.subnet(|subnet| subnet.snapshot().topology[subnet.node(name)].info);
        json!({
            "name": name, "node_type": kind, "node_guid": info.node_guid(),
            "port_guid": info.port_guid(), "port": port, "label": null, "lid": lid, "lmc": 0,
        })
    };
    assert_eq!(
        run_on(faulty.clone(), "ibtracert --json 2 4").json(),
        json!({"routes": [{
            "source": stop("b", "adapter", 1, 2),
            "destination_lid": 4, "multicast_lid": null, "complete": true,
            "hops": [{"exit_port": 1, "entry_port": 2, "to": stop("left", "switch", 0, 4)}],
            "loops": [],
        }]})
    );
}
