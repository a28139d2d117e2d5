use std::time::Duration;

use serde_json::json;

use crate::cli::testing::{Run, run, run_on};
use crate::model::Counter;
use crate::simulator::{Builder, Fault, Faulty};
use crate::wire::perf::{
    PerfCapabilities, PortCounters, PortCountersExtended, PortRcvErrorDetails,
    PortXmitDiscardDetails,
};
use crate::wire::sa::PathRecord;
use crate::wire::{Class, MadStatus, Method};

/// A switch with two hosts, and errors on its port 2.
fn fabric(capabilities: PerfCapabilities) -> Faulty {
    let builder = Builder::new().switch("leaf", 3).host("a", ("leaf", 1)).host("b", ("leaf", 2));
    let mut subnet = builder.build();
    let port = subnet.port(("leaf", 2));
    subnet.set_perf_capabilities(port.node, capabilities);
    subnet.count(port, Counter::ReceiveErrors, 12);
    subnet.count(port, Counter::TransmitDiscards, 70_000);
    Faulty::new(subnet)
}

fn usual() -> Faulty {
    fabric(PerfCapabilities::ALL_PORTS | PerfCapabilities::EXTENDED)
}

fn query(faulty: &Faulty, options: &str) -> Run {
    run_on(faulty.clone(), &format!("ibqueryerrors {options}"))
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}

#[test]
fn the_demo_has_a_bad_cable() {
    let found = run("--demo ibqueryerrors");
    assert_eq!(found.status, 1, "{found:#?}");
    assert_has(&found.stdout, " port 5: [SymbolErrorCounter == ");
}

#[test]
fn each_detail_has_its_own_name() {
    let faulty = usual();
    faulty.patch_attribute("leaf", |it: &mut PortRcvErrorDetails| it.set_looping_errors(3));
    faulty.patch_attribute("leaf", |it: &mut PortXmitDiscardDetails| it.set_inactive_discards(4));
    assert_has(
        &query(&faulty, "--details").stdout,
        " port 2: [PortRcvErrors == 12] [PortLoopingErrors == 3] \
         [PortXmitDiscards == 65535] [PortInactiveDiscards == 4]\n",
    );
}

#[test]
fn wide_error_counters_are_used_only_if_they_exist() {
    let wide = fabric(PerfCapabilities::EXTENDED | PerfCapabilities::EXTENDED_ERRORS);
    assert_has(&query(&wide, "--data").stdout, "[PortXmitDiscards == 70000 (68.359K)]");
    let claimed = fabric(PerfCapabilities::EXTENDED_ERRORS);
    assert_has(&query(&claimed, "--data").stdout, "[PortXmitDiscards == 65535]");
}

#[test]
fn a_clean_switch_is_asked_only_for_its_sum() {
    let faulty = usual();
    assert_eq!(query(&faulty, "--switch -s portrcverrors,PortXmitDiscards").status, 0);
    let sent = faulty.sent();
    assert_eq!(sent.iter().filter(|sent| sent.packet.mad.class() == Class::PERF).count(), 2);
}

#[test]
fn a_name_that_suppresses_nothing_leaves_the_report_as_it_is() {
    let plain = query(&usual(), "--details -c");
    for (names, warnings) in [
        ("RcvErrors,XmtDiscards", &["now called PortRcvErrors", "now called PortXmitDiscards"][..]),
        ("PortRcvErors", &["the most similar is PortRcvErrors"]),
        ("PortLoopingErrors,PortInactiveDiscards", &[]),
    ] {
        let run = query(&usual(), &format!("--details -s {names},PortRcvSwitchRelayErrors"));
        assert_eq!((run.status, &run.stdout), (1, &plain.stdout));
        assert_eq!(run.stderr.lines().count(), warnings.len(), "{run:?}");
        warnings.iter().for_each(|warning| assert_has(&run.stderr, warning));
    }
}

#[test]
fn bad_input_is_refused_before_anything_is_sent() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("thresholds");
    std::fs::write(&file, "\u{feff}LinkDownedCounter = 1\r\nSymbolErrorCounter 10\r\n").unwrap();
    for (options, cause) in [
        (format!("--threshold-file {}", file.display()), "thresholds: line 2: "),
        ("--threshold-file no-such-file".to_owned(), "no-such-file: "),
        ("-G leaf".to_owned(), "GUID \"leaf\" is not a number"),
        ("-D 0,x -k".to_owned(), "\"x\" is not a port"),
        ("-G 010 -k".to_owned(), "nothing was changed"),
    ] {
        let faulty = usual();
        let refused = query(&faulty, &options);
        assert_has(&refused.stderr, cause);
        assert_eq!((refused.status, faulty.sent().len()), (255, 0), "{options}");
    }
}

#[test]
fn a_reset_that_fails_stops_no_other() {
    let faulty = usual();
    faulty.rule(|sent| {
        let is_reset = sent.packet.mad.method() == Method::SET;
        (is_reset && sent.is::<PortCountersExtended>())
            .then_some(Fault::Refuse(MadStatus::INVALID_VALUE))
    });
    let cleared = query(&faulty, "-kK");
    assert_eq!(cleared.status, 1);
    assert_has(&cleared.stderr, "could not be reset:\n  b (");
    assert_eq!(cleared.stderr.matches("Set PortCountersExtended").count(), 3);
    assert_eq!(query(&faulty, "").status, 0);
}

#[test]
fn a_dry_run_resets_nothing() {
    let faulty = usual();
    let changes = query(&faulty, "-k --dry-run --json").json()["dry_run"].clone();
    let changes = changes.as_array().unwrap();
    let mut lids: Vec<_> = changes.iter().map(|change| &change["to"]["lid"]).collect();
    lids.dedup();
    assert_eq!(lids, [1, 2, 3]);
    assert!(faulty.sent().iter().all(|sent| sent.packet.mad.method().only_reads()));
}

#[test]
fn a_silent_agent_is_waited_for_once_and_not_reset() {
    let faulty = usual();
    let leaf = faulty.subnet(|subnet| subnet.node("leaf"));
    faulty.rule(move |sent| {
        (sent.node == Some(leaf) && sent.packet.mad.class() == Class::PERF).then_some(Fault::Lose)
    });
    let found = query(&faulty, "-k");
    assert_has(&found.stdout, " PMA query failures\n");
    assert_has(&found.stderr, "could not be read:\n  leaf (");
    assert!(faulty.elapsed() < Duration::from_millis(3300));
    assert!(!faulty.sent().iter().any(|sent| sent.node == Some(leaf) && sent.is::<PortCounters>()));
}

#[test]
fn without_the_sa_json_is_an_error_and_skip_sl_works() {
    let faulty = usual();
    faulty.rule(|sent| sent.is::<PathRecord>().then_some(Fault::Lose));
    let text = query(&faulty, "");
    assert_eq!((text.status, text.stdout.as_str()), (0, ""));
    assert_has(&text.stderr, "--skip-sl");
    let json = query(&faulty, "--json");
    assert_eq!((json.status, json.json()["error"]["kind"].is_string()), (255, true));
    assert_eq!(query(&faulty, "--skip-sl").status, 1);
}

#[test]
fn the_json_is_frozen() {
    let faulty = fabric(PerfCapabilities::empty());
    let guids = |name| {
        let info = faulty.subnet(|subnet| subnet.snapshot().topology[subnet.node(name)].info);
        (info.node_guid(), info.port_guid())
    };
    let (leaf, host) = (guids("leaf"), guids("b"));
    assert_eq!(
        query(&faulty, "--json -r -c --data --details").json(),
        json!({
            "gaps": [],
            "summary": {
                "nodes_checked": 3, "nodes_with_errors": 1,
                "ports_checked": 6, "ports_with_errors": 1, "failed_queries": 0,
            },
            "thresholds": {},
            "suppressed": ["receive_switch_relay_errors"],
            "ports": [{
                "name": "leaf", "node_type": "switch", "node_guid": leaf.0, "port_guid": leaf.1,
                "lid": 3, "port": 2,
                "errors": {"receive_errors": 12, "transmit_discards": 65535},
                "details": {},
                "traffic": {
                    "transmit_data_words": 0, "receive_data_words": 0,
                    "transmit_packets": 0, "receive_packets": 0,
                },
                "saturated": ["transmit_discards"],
                "link": {
                    "state": "active", "physical_state": "link_up", "rate": "4xHDR",
                    "peer": {
                        "name": "b", "node_type": "adapter", "node_guid": host.0,
                        "port_guid": host.1, "lid": 2, "port": 1,
                    },
                },
            }],
            "unread": [],
            "uncleared": [],
        })
    );
}
