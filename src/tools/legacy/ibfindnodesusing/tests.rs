use serde_json::json;

use crate::cli::testing::{run, run_on};
use crate::simulator::{Builder, Faulty};

fn fabric() -> Faulty {
    let switches = Builder::new().switch("left", 4).switch("right", 4);
    let hosts = switches.host("n1", ("left", 1)).host("n2", ("left", 2)).host("n3", ("right", 1));
    Faulty::new(hosts.cable(("left", 4), ("right", 3)).build())
}

#[test]
fn both_directions_are_listed() {
    let found = run_on(fabric(), "ibfindnodesusing.pl left 4");
    let lines: Vec<_> = found.stdout.lines().collect();
    assert!(lines[0].contains(" 4 (\"left\" ") && lines[0].ends_with(" 3 (right)"), "{found:#?}");
    assert_eq!([lines[1], lines[2], lines[4]], [" n3", "", " n1-2"]);
}

#[test]
fn only_a_switch_will_do() {
    for switch in ["0x99", "leaf009", "node00002"] {
        let found = run(&format!("--demo ibfindnodesusing {switch} 1"));
        assert!(found.status == 1 && found.stdout.contains("\" not found\n"), "{found:#?}");
    }
}

#[test]
fn the_json_is_frozen() {
    let faulty = fabric();
    let info = |name| faulty.subnet(|subnet| subnet.snapshot().topology[subnet.node(name)].info);
    let (switch, host) = (info("right").node_guid(), info("n3"));
    assert_eq!(
        run_on(faulty.clone(), &format!("ibfindnodesusing --json {switch:x} 1")).json(),
        json!({
            "gaps": [],
            "switch": {"name": "right", "node_guid": switch, "port": 1, "label": null, "port_guid": switch, "lid": 5},
            "peer": {
                "name": "n3", "node_guid": host.node_guid(), "port": 1, "label": null,
                "port_guid": host.port_guid(), "lid": 3,
            },
            "outbound": [{
                "name": "n3", "node_type": "adapter", "node_guid": host.node_guid(),
                "port_guid": host.port_guid(), "lid": 3,
            }],
            "inbound": [],
        })
    );
}
