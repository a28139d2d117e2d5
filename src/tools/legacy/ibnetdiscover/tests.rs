use serde_json::json;

use crate::cli::testing::{run, run_on};
use crate::simulator::{Builder, Fault, Faulty};
use crate::wire::Layout;
use crate::wire::smp::{NodeDescription, PortInfo};

fn small() -> Faulty {
    Faulty::new(
        Builder::new().switch("leaf", 3).host("a", ("leaf", 1)).host("b", ("leaf", 2)).build(),
    )
}

#[test]
fn a_record_lists_a_nodes_cables() {
    let stdout = run_on(small(), "ibnetdiscover").stdout;
    assert!(
        stdout.contains(
            "\nswitchguid=0xc42a10300000100(c42a10300000100)\n\
         Switch\t3 \"S-0c42a10300000100\"\t\t# \"leaf\" enhanced port 0 lid 3 lmc 0\n\
         [1]\t\"H-b8599f0300000100\"[1](b8599f0300000101) \t\t# \"a\" lid 1 4xHDR\n\
         [2]\t\"H-b8599f0300000200\"[1](b8599f0300000201) \t\t# \"b\" lid 2 4xHDR\n\n"
        ),
        "{stdout}"
    );
}

#[test]
fn the_json_holds_nodes_ports_and_gaps() {
    let network = small();
    network.at_node("b", Fault::Lose);
    let outcome = run_on(network, "ibnetdiscover --json -m -g");
    let mut document = outcome.json();
    let host = document["nodes"].take()[1].take();
    assert_eq!(
        document,
        json!({
            "gaps": [{
                "node_guid": "0x0c42a10300000100", "name": "leaf", "port": 2,
                "missing": "peer", "duplicate_node_guid": null,
            }],
            "origin": {
                "node_guid": "0xb8599f0300000100", "name": "a", "port": 1, "label": null,
                "port_guid": "0xb8599f0300000101", "lid": 1,
            },
            "max_hops": 2, "packets_sent": 16, "nodes": null, "chassis": [],
        })
    );
    assert_eq!(
        host,
        json!({
            "node_guid": "0xb8599f0300000100", "system_guid": "0xb8599f0300000100",
            "node_type": "adapter", "name": "a", "description": "a",
            "vendor_id": 0x2c9, "device_id": 0x101b, "port_count": 1,
            "lid": null, "lmc": null, "enhanced_port0": null,
            "route": {"lid": null, "directed_route": "0"},
            "ports": [{
                "node_guid": "0xb8599f0300000100", "name": "a",
                "port": 1, "label": null, "port_guid": "0xb8599f0300000101", "lid": 1, "lmc": 0,
                "state": "active", "physical_state": "link_up", "rate": "4xHDR",
                "vl_capacity": 4, "hoq_life": 16, "vl_stall_count": 7,
                "peer": {
                    "node_guid": "0x0c42a10300000100", "name": "leaf", "port": 1, "label": null,
                    "port_guid": "0x0c42a10300000100", "lid": 3,
                },
            }],
        })
    );
    assert_eq!(outcome.status, 0);
    assert_eq!(outcome.stderr.matches("leaf (0x0c42a10300000100) port 2: ").count(), 1);
}

#[test]
fn odd_descriptions_stay_text() {
    let described = |line| {
        let network = small();
        let odd = NodeDescription::from_bytes(&[b"\x1b[2J\xc3\xa9\"#", &[b'x'; 56][..]].concat());
        network
            .patch_attribute("leaf", move |description: &mut NodeDescription| *description = odd);
        run_on(network, line)
    };
    let tail = "x".repeat(56);
    for line in ["ibnetdiscover", "ibnetdiscover -p", "ibnetdiscover -l", "iblinkinfo", "ibnodes"] {
        assert!(described(line).stdout.contains(&format!(" [2J  \"#{tail}")), "{line}");
    }
    let listed = described("ibnetdiscover -S --json").json();
    assert_eq!(listed["nodes"][0]["description"], format!("\x1b[2Jé\"#{tail}"));
}

#[test]
fn a_diff_names_what_has_gone_and_what_has_changed() {
    let folder = tempfile::tempdir().unwrap();
    let cache = folder.path().join("cache").display().to_string();
    assert_eq!(run_on(small(), &format!("ibnetdiscover --cache {cache}")).status, 0);
    let changed = |options| {
        let network = small();
        network.subnet(|subnet| subnet.unplug(subnet.port(("leaf", 2))));
        run_on(network, &format!("ibnetdiscover --diff {cache} {options}"))
    };
    let text = changed("").stdout;
    let marked: Vec<_> = text.lines().filter(|line| line.starts_with(['<', '>'])).collect();
    assert_eq!(marked.len(), 7, "{text}");
    assert!(marked[0].starts_with("< [2]\t\"H-b8599f0300000200\""), "{text}");

    let document = changed("--json").json();
    let [switch, host] = [0, 1].map(|index| &document["differences"][index]);
    assert_eq!((&switch["change"], &host["change"]), (&json!("changed"), &json!("removed")));
    assert_eq!(switch["old"]["ports"][0]["peer"]["name"], "b");
    assert_eq!((&switch["new"]["ports"][0]["peer"], &host["new"]), (&json!(null), &json!(null)));
}

#[test]
fn a_switch_whose_port_0_is_silent_has_no_known_speeds() {
    let network = small();
    network.rule(|sent| {
        (sent.is::<PortInfo>() && sent.packet.mad.modifier() == 0).then_some(Fault::Lose)
    });
    let stdout = run_on(network, "ibnetdiscover").stdout;
    assert!(stdout.contains("# \"b\" lid 2 4x???\n"), "{stdout}");
}

#[test]
fn a_foreign_cache_file_is_named() {
    let refused = run("ibnetdiscover --load-cache Cargo.toml");
    assert_eq!(refused.stdout, "ibnetdiscover: iberror: failed: loading cached fabric failed\n\n");
    assert!(refused.stderr.contains("Cargo.toml: it is not a cache file"), "{}", refused.stderr);
    assert_eq!(refused.status, 255);
}
