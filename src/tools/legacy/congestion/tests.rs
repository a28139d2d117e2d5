use serde_json::{Value, json};

use crate::cli::testing::{run, run_on};
use crate::simulator::{Builder, Faulty, demo};

fn query(words: &str) -> Value {
    run(&format!("--demo --json ibccquery {words}")).json()
}

#[test]
fn a_value_that_does_not_fit_is_refused_before_anything_is_sent() {
    for (words, name) in [
        ("CK 3 1 2 0 0", "cc_keyprotectbit"),
        ("SS 101 0x100000000 0 0 0 0 0 0:0 0", "control_map"),
        ("SS 101 0 0x 0 0 0 0 0:0 0", "the mask"),
        ("SS 101 0 0 0 16 0 0 0:0 0", "threshold"),
        ("SS 101 0 0 0 0 256 0 0:0 0", "packet_size"),
        ("SS 101 0 0 0 0 0 16 0:0 0", "cs_threshold"),
        ("SS 101 0 0 0 0 0 0 4:0 0", "shift"),
        ("SS 101 0 0 0 0 0 0 0:16384 0", "multiplier"),
        ("SS 101 0 0 0 0 0 0 0:0 65536", "marking_rate"),
        ("SP leaf001 256 1 0 0 0 0", "port"),
        ("SP 101 1-4 1 0 0 0 0", "port"),
        ("SP 101 1 2 0 0 0 0", "valid"),
        ("SP 101 1 1 2 0 0 0", "control_type"),
        ("SP 101 010 1 0 0 0 0", "leading zero"),
        ("-G CS 0xb8599f0300000301 0 0x10000 0 0 0 0", "control_map"),
        ("CS 3 0 1 65536 0 0 0", "ccti_timer"),
        ("CS 3 0 1 0 256 0 0", "ccti_increase"),
        ("CS 3 0 1 0 0 256 0", "trigger_threshold"),
        ("CS 3 0 1 0 0 0 256", "ccti_min"),
        ("CT 3 65536 0", "ccti_limit"),
        ("CT 3 0 1024", "index"),
        ("CT 3 3 0 0:0", "do not end at index 3"),
    ] {
        let fabric = Faulty::new(demo(Default::default()));
        let run = run_on(fabric.clone(), &format!("ibccconfig {words}"));
        assert_eq!((run.status, fabric.sent().len()), (255, 0), "{words}");
        assert!(run.stderr.contains(name), "{words}: {}", run.stderr);
    }
}

#[test]
fn a_port_of_a_large_switch_is_changed_and_no_other() {
    for port in [31, 32, 47, 48, 70] {
        let fabric = Faulty::new(Builder::new().switch("big", 80).host("a", ("big", 1)).build());
        let ports = || run_on(fabric.clone(), "ibccquery --json SP big").json()["ports"].clone();
        let mut expected = ports();
        assert_eq!(
            run_on(fabric.clone(), &format!("ibccconfig SP big {port} 1 1 2 3 4")).status,
            0
        );
        expected[port] = json!({
            "port": port, "valid": true, "control_type": 1, "threshold": 2, "packet_size": 3,
            "marking_rate": 4,
        });
        assert_eq!(ports(), expected);
    }
}

#[test]
fn a_dry_run_sends_no_set_and_shows_no_key() {
    let fabric = Faulty::new(demo(Default::default()));
    let run = run_on(fabric.clone(), "ibccconfig --dry-run -c 0x5ec2e7 CK 3 0x5ec2e7 1 30 0");
    assert!(fabric.sent().is_empty());
    assert!(run.stdout.contains("CC_KeyLeasePeriod: 30") && !run.stdout.contains("5ec2e7"));
}

#[test]
fn json_of_settings() {
    let setting =
        |words| run(&format!("--demo --json ibccconfig {words}")).json()["setting"].clone();
    assert_eq!(
        setting("SS 101 0x1f 0x106 0 15 8 1 2:3 4"),
        json!({
            "control_map": 31, "victim_ports": [1, 2, 8], "credit_ports": [], "threshold": 15,
            "packet_size": 8, "starvation_threshold": 1,
            "starvation_return_delay": {"shift": 2, "multiplier": 3}, "marking_rate": 4,
        })
    );
    assert_eq!(
        setting("CK 3 7 1 30 0"),
        json!({"cc_key": null, "protected": true, "lease_seconds": 30, "violations": 0})
    );
    assert_eq!(
        setting("CT 3 64 1 1:9"),
        json!({"last_index": 64, "block": 1, "entries": [{"shift": 1, "multiplier": 9}]})
    );
}

#[test]
fn json_of_queries() {
    let address = json!({"lid": 3, "directed_route": null});
    assert_eq!(
        query("CI 3"),
        json!({"address": address, "congestion_info": {"capabilities": 0, "table_capacity": 2}})
    );
    assert_eq!(
        query("CL 3")["log"],
        json!({
            "log_type": "adapter", "flags": 0, "event_count": 0, "sl_map": 0, "timestamp": 0,
            "events": [],
        })
    );
    assert_eq!(
        query("CS 3")["adapter_setting"]["service_levels"][15],
        json!({"timer": 150, "increase": 1, "trigger_threshold": 0, "minimum": 0})
    );
    assert_eq!(query("CT 3")["entries"][127], json!({"index": 127, "shift": 0, "multiplier": 127}));
    assert_eq!(query("CP 3")["class_port_info"]["class_version"], 2);
    assert!(query("TI 3")["timestamp"]["timestamp"].is_u64());
    assert_eq!(query("SS 3")["error"]["kind"], "refused");
}

#[test]
fn a_refused_key_is_not_quoted() {
    for key in ["0x5ec4e7z", "0777123", "0x5ec4e75ec4e75ec4e7"] {
        let run = run(&format!("ibccconfig --demo --json CK 3 {key} 0 0 0"));
        assert_eq!(run.json()["error"]["kind"], "invalid_argument");
        assert!(!run.stdout.contains(key) && !run.stderr.contains(key), "{}", run.stderr);
    }
}
