use std::time::Duration;

use serde_json::{Value, json};

use crate::cli::testing::{run, run_on};
use crate::simulator::{Builder, Fault, Faulty};
use crate::wire::perf::{PortCounters, PortExtendedSpeedsCounters};
use crate::wire::{ClassPortInfo, Layout, Lid, MadStatus, Method};

/// The switch has LID 3.
fn fabric() -> Faulty {
    Faulty::new(
        Builder::new().switch("leaf", 8).host("a", ("leaf", 1)).host("b", ("leaf", 2)).build(),
    )
}

fn with_capabilities(mask: u16) -> Faulty {
    let fabric = fabric();
    fabric.patch(move |_, reply| {
        if reply.attribute_id() == ClassPortInfo::ID {
            reply.set_payload(&[1, 1, (mask >> 8) as u8, mask as u8, 0, 0, 0, 0]);
        }
    });
    fabric
}

#[test]
fn qp1_dropped_is_not_vl15_dropped() {
    let fabric = fabric();
    fabric.patch_attribute("b", |counters: &mut PortCounters| {
        counters.bytes_mut()[20..24].copy_from_slice(&[0, 7, 0, 9])
    });
    let text = run_on(fabric, "perfquery 2 1").stdout;
    assert!(
        text.contains("QP1Dropped:......................7\nVL15Dropped:.....................9\n"),
        "{text}"
    );
}

#[test]
fn counters_that_a_device_lacks_are_not_zero() {
    let text = run_on(with_capabilities(0x0400), "perfquery -x 2 1").stdout;
    assert!(
        text.contains("PortRcvPkts") && !text.contains("Unicast") && !text.contains("Symbol"),
        "{text}"
    );
    let json = run_on(with_capabilities(0), "--json perfquery 2 1").json();
    let counters = &json["ports"][0]["counters"];
    assert_eq!((&counters["transmit_wait"], &counters["link_downed"]), (&Value::Null, &json!(0)));
}

#[test]
fn a_sum_stops_at_the_maximum_and_says_so() {
    let fabric = with_capabilities(0);
    fabric.patch_attribute("leaf", |counters: &mut PortCounters| {
        counters.set_link_downed(100);
        counters.set_symbol_error(100);
    });
    let json = run_on(fabric, "--json perfquery -a 3 1-3").json();
    let keys: Vec<_> = json.as_object().unwrap().keys().collect();
    assert_eq!(keys, ["address", "capability_mask", "capability_mask2", "attribute", "ports"]);
    let sum = &json["ports"][0];
    assert_eq!((&sum["port"], &sum["saturated"]), (&json!(255), &json!(["link_downed"])));
    assert_eq!(
        (&sum["counters"]["symbol_error"], &sum["counters"]["link_downed"]),
        (&json!(300), &json!(255))
    );
}

#[test]
fn ports_are_asked_at_once_and_shown_in_order() {
    let fabric = fabric();
    fabric.rule(|sent| {
        let port = sent.is::<PortCounters>().then(|| sent.packet.mad.payload()[1])?;
        Some(Fault::Delay(Duration::from_millis(10 - u64::from(port))))
    });
    let json = run_on(fabric.clone(), "--json perfquery -l 3 1-8").json();
    let ports: Value =
        json["ports"].as_array().unwrap().iter().map(|port| port["port"].clone()).collect();
    assert_eq!(ports, json!([1, 2, 3, 4, 5, 6, 7, 8]));
    assert_eq!(fabric.sent().iter().map(|sent| sent.in_flight).max(), Some(3));
}

#[test]
fn one_failed_reset_leaves_the_others_made() {
    let fabric = fabric();
    fabric.rule(|sent| {
        let mad = &sent.packet.mad;
        (mad.method() == Method::SET && mad.payload()[1] == 2)
            .then_some(Fault::Refuse(MadStatus::INVALID_VALUE))
    });
    let run = run_on(fabric, "--json perfquery -R 3 1-4");
    assert_eq!((run.status, &run.json()["reset_ports"]), (255, &json!([1, 3, 4])));
    assert!(run.stderr.contains("port 2 was not reset"), "{}", run.stderr);
}

#[test]
fn nothing_is_reset_that_could_not_be_read_or_was_mistyped() {
    for arguments in
        ["-r 3 8-9", "-R 3 1,x", "-R 3 1-300", "-R 3 010", "-R 3 1 0xfffg", "-R 3 1 0x100000000"]
    {
        let fabric = fabric();
        assert_eq!(
            run_on(fabric.clone(), &format!("perfquery {arguments}")).status,
            255,
            "{arguments}"
        );
        assert!(
            fabric.sent().iter().all(|sent| sent.packet.mad.method() == Method::GET),
            "{arguments}"
        );
    }
}

#[test]
fn an_agent_that_redirects_to_itself_is_given_up() {
    let fabric = fabric();
    fabric.patch(|_, reply| {
        let mut info = ClassPortInfo::default();
        info.set_redirect_lid(Lid(2));
        info.set_redirect_qp(1);
        reply.set_status(MadStatus::REDIRECT);
        reply.set_payload(info.bytes());
    });
    let run = run_on(fabric.clone(), "perfquery 2 1");
    assert!(
        run.status == 255 && run.stderr.contains("redirected") && fabric.sent().len() < 20,
        "{run:?}"
    );
}

#[test]
fn the_json_has_the_lanes_that_the_legacy_text_has_no_room_for() {
    let full = || {
        let fabric = fabric();
        fabric.patch_attribute("b", |counters: &mut PortExtendedSpeedsCounters| {
            counters.bytes_mut().fill(0xff)
        });
        fabric
    };
    assert!(run_on(full(), "perfquery -T 2 1").stderr.contains("--json has it all"));
    let json = run_on(full(), "--json perfquery -T 2 1").json();
    assert_eq!(json["ports"][0]["counters"]["uncorrectable_blocks_by_lane"][11], u32::MAX);
}

#[test]
fn every_attribute_works_on_the_demo() {
    for detail in &super::details::DETAILS {
        let run = run(&format!("--demo --json perfquery --{} 101 1", detail.long));
        assert!(run.status == 0 && run.json()["ports"][0]["counters"].is_object(), "{run:?}");
    }
}
