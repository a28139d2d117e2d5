use serde_json::{Value, json};

use crate::cli::testing::{run, run_on};
use crate::simulator::{Builder, Faulty};
use crate::wire::smp::{SwitchInfo, UnicastBlock};
use crate::wire::{Layout, Lid};

fn each(way: &Value, key: &str) -> Value {
    way["links"].as_array().unwrap().iter().map(|link| link[key].clone()).collect()
}

#[test]
fn a_narrow_link_on_the_way_back_is_the_bottleneck() {
    let json = run("--demo --json path node00014 node00001").json();
    assert_eq!(each(&json["there"], "bottleneck"), json!([false, false, false, false]));
    assert_eq!(each(&json["back"], "bottleneck"), json!([false, false, true, false]));
    let expected = json!({
        "from": {
            "node_guid": "0x0c42a10300000600", "name": "MF0;spine002:MQM8700/U1", "port": 3, "label": null,
            "port_guid": "0x0c42a10300000600", "lid": 202, "errors": {},
        },
        "to": {
            "node_guid": "0x0c42a10300000200", "name": "MF0;leaf002:MQM8700/U1", "port": 39, "label": null,
            "port_guid": "0x0c42a10300000200", "lid": 102, "errors": {},
        },
        "rate": "1xHDR", "data_bits_per_second": 50_000_000_000_u64, "transmit_wait": 0, "bottleneck": true,
        "ber": 0.0, "from_ber": 0.0, "to_ber": 0.0,
    });
    assert_eq!(json["back"]["links"][2], expected);
    assert_eq!((&json["back"]["source_lid"], &json["back"]["broken"]), (&json!(1), &Value::Null));
}

#[test]
fn errors_and_transmit_wait_are_pointed_out() {
    let text = run("--demo path 27 8").stdout;
    assert!(text.contains("receiver: SymbolErrorCounter 12"), "{text}");
    assert!(
        text.contains("Most transmit wait, the way there: MF0;leaf001:MQM8700/U1 port 8 ->"),
        "{text}"
    );
}

#[test]
fn given_lids_it_asks_only_the_nodes_on_the_way() {
    let fabric = Faulty::new(Builder::fat_tree(4, 1, 3).build());
    assert_eq!(run_on(fabric.clone(), "path 1 5").status, 0);
    let names = ["node00001", "leaf001", "spine001", "leaf002", "node00005"];
    let on_the_way = fabric.subnet(|subnet| names.map(|name| Some(subnet.node(name))));
    assert!(fabric.sent().iter().all(|sent| on_the_way.contains(&sent.node)));
}

#[test]
fn a_break_is_named_and_the_other_direction_still_followed() {
    let broken = |line| {
        let fabric = Faulty::new(Builder::fat_tree(2, 1, 2).build());
        fabric.patch_attribute("spine001", |block: &mut UnicastBlock| {
            block.bytes_mut()[3] = UnicastBlock::NO_ROUTE
        });
        let run = run_on(fabric, line);
        assert_eq!(run.status, 1);
        run.json()
    };
    let by_name = broken("--json path node00002 node00003");
    let breakage = &by_name["there"]["broken"];
    assert_eq!(
        (&breakage["kind"], &breakage["at"]["name"]),
        (&json!("no_entry"), &json!("MF0;spine001:MQM8700/U1"))
    );
    assert_eq!(each(&by_name["back"], "rate"), json!(["4xHDR", "4xHDR", "4xHDR", "4xHDR"]));
    assert_eq!(broken("--json path 2 3")["back"]["broken"]["before_source"], true);
}

#[test]
fn a_table_that_ends_too_soon_breaks_the_route() {
    let fabric = Faulty::new(Builder::fat_tree(2, 1, 2).build());
    fabric.patch_attribute("spine001", |info: &mut SwitchInfo| info.set_unicast_top(Lid(2)));
    let text = run_on(fabric, "path 1 3").stdout;
    assert!(text.contains("The route breaks at MF0;spine001:MQM8700/U1"), "{text}");
}

#[test]
fn switches_and_the_same_port_twice_are_ends_too() {
    let json = run("--demo --json path leaf001 spine002").json();
    assert_eq!(
        [each(&json["there"], "rate"), each(&json["back"], "rate")],
        [json!(["4xHDR"]), json!(["4xHDR"])]
    );
    assert!(run("--demo path 3 3").stdout.contains("They are the same port."));
}

#[test]
fn each_link_has_the_ber_of_its_worse_end() {
    let json = run("--demo --json path 27 8").json();
    assert_eq!(each(&json["there"], "ber"), json!([3e-13, 0.0, 0.0, 0.0]));
    let first = &json["there"]["links"][0];
    assert_eq!(json!([first["from_ber"], first["to_ber"]]), json!([0.0, 3e-13]));

    let text = run("--demo path 27 8").stdout;
    assert!(text.lines().nth(2).unwrap().ends_with("  3e-13"), "{text}");
    let highest = "\nHighest BER, both ways: node00027 mlx5_0 port 1 -> MF0;leaf003:MQM8700/U1 port 5, 3e-13.\n";
    assert!(text.contains(highest), "{text}");
}

#[test]
fn a_snapshot_gives_the_same_bers() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let path = file.path().display();
    run(&format!("--demo snapshot {path}"));
    let json = run(&format!("--fabric {path} --json path 27 8")).json();
    assert_eq!(each(&json["there"], "ber"), json!([3e-13, 0.0, 0.0, 0.0]));
}

#[test]
fn without_registers_the_ber_is_unknown_and_not_waited_for() {
    let fabric = Faulty::new(Builder::fat_tree(2, 1, 2).build());
    let traced = run_on(fabric.clone(), "--json path 1 3");
    assert_eq!(each(&traced.json()["there"], "ber"), json!([null, null, null, null]));
    assert!(traced.stderr.is_empty() && fabric.elapsed().is_zero());
}
