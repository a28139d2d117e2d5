use serde_json::json;

use super::TOOL;
use crate::cli::testing::{run, run_on};
use crate::simulator::{Builder, Faulty};
use crate::wire::smp::{NodeDescription, PortInfo};
use crate::wire::{Key, Layout};

fn fabric() -> Faulty {
    Faulty::new(Builder::new().switch("leaf", 2).host("a", ("leaf", 1)).build())
}

#[test]
fn each_operation_has_its_json() {
    let expected = [
        "address port node_info",
        "address node_guid description name",
        "address port switch_info",
        "address capacity port_guids",
        "address port port_info",
        "address port port_info_extended",
        "address port vendor_port_info",
        "address port capacity pkeys",
        "address port sl_to_vl",
        "address port low high",
    ];
    for (operation, expected) in TOOL.operations.iter().zip(expected) {
        let json = run(&format!("--demo --json smpquery {operation} 101 1")).json();
        let keys: Vec<_> = json.as_object().unwrap().keys().map(String::as_str).collect();
        assert_eq!(keys.join(" "), expected, "{json}");
    }
}

#[test]
fn a_key_shows_only_when_asked_for() {
    let key = |option| {
        let fabric = fabric();
        fabric.patch_attribute("a", |info: &mut PortInfo| info.set_m_key(Key(0xabcd)));
        run_on(fabric, &format!("--json smpquery {option} portinfo 1")).json()["port_info"]["m_key"]
            .take()
    };
    assert_eq!([key(""), key("-K")], [json!(null), json!("0x000000000000abcd")]);
}

#[test]
fn a_description_that_fills_its_field_is_shown_whole_and_harmless() {
    let description = format!("\"#\x1bé{}", "x".repeat(59));
    let query = |option| {
        let (fabric, bytes) = (fabric(), description.clone());
        fabric.patch_attribute("a", move |held: &mut NodeDescription| {
            *held = NodeDescription::from_bytes(bytes.as_bytes())
        });
        run_on(fabric, &format!("smpquery {option} nodedesc 1"))
    };
    assert_eq!(query("").stdout, format!("Node Description:.\"#   {}\n", "x".repeat(59)));
    assert_eq!(query("--json").json()["description"], description);
}
