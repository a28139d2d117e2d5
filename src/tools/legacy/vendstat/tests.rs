use serde_json::json;

use crate::cli::testing::{run, run_on};
use crate::simulator::{Builder, Faulty};
use crate::wire::vendor::GeneralInfo;

fn fabric() -> Faulty {
    Faulty::new(Builder::new().switch("leaf", 2).host("a", ("leaf", 1)).build())
}

#[test]
fn a_psid_stops_at_the_end_of_its_field_and_brings_no_control_byte() {
    let fabric = fabric();
    fabric.patch_attribute("a", |info: &mut GeneralInfo| {
        info.set_psid("MT_\x1b456789abcdef".into());
        info.set_ini_version(u32::from_be_bytes(*b"junk"));
    });
    let text = run_on(fabric, "vendstat -N 1").stdout;
    assert!(text.contains("fw_psid:     'MT_ 456789abcdef'\n"), "{text}");
}

#[test]
fn the_json_has_the_versions() {
    let info = run("--demo --json vendstat -N node00031").json()["general_info"].take();
    let keys: Vec<_> = info.as_object().unwrap().keys().map(String::as_str).collect();
    assert_eq!(
        keys.join(" "),
        "device_id hardware_revision uptime_seconds firmware_version firmware_build firmware_date psid ini_version software_version"
    );
    assert_eq!(info["firmware_version"], "20.31.1014");
}

#[test]
fn reads_come_before_writes() {
    let json = run("--demo --json vendstat -W 10,1234,ff -R 0x10 3").json();
    assert_eq!(json["read"], json!([{"address": 16, "value": 0, "mask": u32::MAX}]));
    assert_eq!(json["written"], json!([{"address": 16, "value": 0x34, "mask": 0xff}]));
}

#[test]
fn no_answer_is_a_failure_whatever_was_asked() {
    for option in ["-N", "-i", "-c 0,1", "-R 10", "-W 10,1"] {
        assert_eq!(run(&format!("--demo vendstat {option} 17")).status, 255, "{option}");
    }
}

#[test]
fn a_write_that_cannot_be_made_as_given_sends_nothing() {
    for options in
        ["-W 10,5z", "-W 10,100000000", "-W 1,2,3,4", "-c 0,256", "-c 0,1x", &"-W 1,1 ".repeat(19)]
    {
        let fabric = fabric();
        let run = run_on(fabric.clone(), &format!("vendstat {options} 1"));
        assert!(run.status != 0 && fabric.sent().is_empty(), "{options}");
    }
}
