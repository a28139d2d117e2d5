use serde_json::{Value, json};

use crate::cli::testing::{Run, run, run_on};
use crate::simulator::{Builder, Fault, Faulty, demo};
use crate::wire::sa::{MemberRecord, NodeRecord, Refusal, ServiceRecord};
use crate::wire::{Key, Layout, MadStatus};

fn records(words: &str) -> Vec<Value> {
    run(&format!("--demo --json saquery {words}")).json()["records"].as_array().unwrap().clone()
}

fn faulty() -> Faulty {
    Faulty::new(demo(Default::default()))
}

fn suffering(fault: Fault) -> Run {
    let fabric = faulty();
    fabric.rule(move |_| Some(fault));
    run_on(fabric, "saquery --json")
}

#[test]
fn every_kind_of_record_is_on_the_demo() {
    for kind in super::TOOL.operations {
        let run = run(&format!("--demo saquery --smkey 1 --slid 3 {kind}"));
        assert_eq!(run.status, 0, "{run:?}");
        assert_eq!(run.stdout.starts_with("NodeRecord"), *kind == "NodeRecord", "{kind}");
        assert!(run.stdout.contains("\n\t\t"), "{kind}");
    }
}

#[test]
fn an_sa_that_is_absent_busy_or_refuses_says_which() {
    for (run, status, kind, words) in [
        (suffering(Fault::Lose), 110, "timeout", "the SA does not answer"),
        (suffering(Fault::Refuse(MadStatus::BUSY)), 5, "busy", "the SA is busy"),
        (suffering(Fault::Refuse(Refusal::NoResources.into())), 5, "busy", "the SA is busy"),
        (suffering(Fault::Refuse(Refusal::Denied.into())), 5, "refused", "the SA refuses"),
        (run("--demo --json saquery PKTR"), 5, "refused", "needs the SM_Key"),
    ] {
        assert_eq!((run.status, &run.json()["error"]["kind"]), (status, &json!(kind)));
        assert!(run.stderr.contains(words), "{}", run.stderr);
    }
    let unmanaged = Faulty::new(Builder::fat_tree(1, 1, 2).without_manager().build());
    let run = run_on(unmanaged, "saquery --json");
    assert_eq!((run.status, &run.json()["error"]["kind"]), (255, &json!("no_subnet_manager")));
}

#[test]
fn a_bad_number_is_refused_by_name_before_anything_is_sent() {
    for (words, name) in [
        ("NR 3-4", "LID"),
        ("PIR 3/1-4", "port"),
        ("PIR 3/x", "port"),
        ("PIR node00003/256", "port"),
        ("MFTR 101/16", "position"),
        ("PR --sl 16", "service level"),
        ("PR --pkey 0x10000", "P_Key"),
        ("MCMR -F 0x100000", "flow label"),
        ("-m group", "multicast LID"),
    ] {
        let fabric = faulty();
        let run = run_on(fabric.clone(), &format!("saquery {words}"));
        assert_eq!((run.status, fabric.sent().len()), (22, 0), "{words}");
        assert!(run.stderr.starts_with(&format!("saquery: {name} ")), "{}", run.stderr);
    }
}

#[test]
fn a_filter_is_sent_whole() {
    let fabric = faulty();
    run_on(fabric.clone(), "saquery MCMR -F 0xabcde -H 255");
    let mad = &fabric.sent()[0].packet.mad;
    let sent: MemberRecord = mad.attribute();
    assert_eq!(
        (sent.flow_label(), sent.hop_limit(), mad.component_mask()),
        (0xabcde, 255, 3 << 13)
    );
}

#[test]
fn any_name_stands_for_a_lid() {
    for (name, lid) in
        [("'node00003 mlx5_0'", 3), ("node00003", 3), ("MF0;leaf002:MQM8700/U1", 102)]
    {
        assert_eq!(records(&format!("PIR {name}/1"))[0]["lid"], lid, "{name}");
    }
    assert_eq!(run("--demo saquery NR nobody").status, 64);
}

#[test]
fn text_from_the_fabric_is_whole_and_harmless() {
    let description = format!("é\"\x1b[2J{}", "x".repeat(57));
    let ask = |line| {
        let (fabric, description) = (faulty(), description.clone());
        fabric.patch(move |sent, reply| {
            let at = if sent.is::<NodeRecord>() { 44 } else { 48 };
            reply.write_at(56 + at, description.as_bytes());
        });
        run_on(fabric, line)
    };
    let blanked = format!("...  \" [2J{}\n", "x".repeat(57));
    assert!(ask("saquery NR 3").stdout.contains(&blanked));
    assert!(ask("saquery SR").stdout.contains(&blanked));
    assert_eq!(ask("saquery NR 3 --json").json()["records"][0]["name"], description);
}

#[test]
fn keys_are_shown_only_when_asked_for() {
    let ask = |line| {
        let fabric = faulty();
        fabric.patch(|_, reply| {
            let mut service: ServiceRecord = reply.attribute();
            service.set_key([Key(0x5ec2e7); 2]);
            reply.write_at(56, service.bytes());
        });
        run_on(fabric, line).stdout.contains("5ec2e7")
    };
    let lines = ["saquery -S", "saquery -S --json", "saquery -SK", "saquery -SK --json"];
    assert_eq!(lines.map(ask), [false, false, true, true]);
    assert_eq!(records("PIR 3")[0]["port_info"]["m_key"], Value::Null);
    assert_eq!(records("-K PIR 3")[0]["port_info"]["m_key"], "0x0000000000000000");
}

#[test]
fn json_of_paths_and_members() {
    assert_eq!(
        records("--src-to-dst 3:4"),
        [json!({
            "service_id": "0x0000000000000000",
            "destination_gid": "fe80::b859:9f03:0:401", "source_gid": "fe80::b859:9f03:0:301",
            "destination_lid": 4, "source_lid": 3, "raw_traffic": false, "flow_label": 0,
            "hop_limit": 0, "traffic_class": 0, "reversible": true, "path_count": 0, "pkey": 65535,
            "qos_class": 0, "sl": 0, "mtu_selector": "exactly", "mtu_bytes": 4096,
            "rate_selector": "exactly", "rate_gbps": 200.0, "packet_life_selector": "exactly",
            "packet_life": 18, "preference": 0,
        })]
    );
    assert_eq!(
        records("--smkey 1 -m 0xc000")[2],
        json!({
            "group_gid": "ff12:401b:ffff::ffff:ffff", "port_gid": "fe80::b859:9f03:0:301",
            "qkey": 2843, "group_lid": 49152, "mtu_selector": "exactly", "mtu_bytes": 2048,
            "traffic_class": 0, "pkey": 65535, "rate_selector": "exactly", "rate_gbps": 10.0,
            "packet_life_selector": "exactly", "packet_life": 18, "sl": 0, "flow_label": 0,
            "hop_limit": 0, "scope": 2, "join_state": 1, "proxy_join": false,
            "name": "node00003 mlx5_0",
        })
    );
}

#[test]
fn json_keys_of_the_other_records() {
    let keys =
        |value: &Value| value.as_object().unwrap().keys().cloned().collect::<Vec<_>>().join(" ");
    for (words, expected) in [
        ("-D", "lid node_info description name"),
        ("PIR 3", "lid port options port_info"),
        ("SWIR", "lid switch_info"),
        ("SMIR", "lid sm_info"),
        ("LR 3", "from_lid from_port to_port to_lid"),
        ("LFTR 101", "lid block ports"),
        ("MFTR 101", "lid position block port_masks"),
        ("GIR 3", "lid block port_guids"),
        ("--smkey 1 PKTR 3", "lid block port pkeys"),
        ("SL2VL 3", "lid input_port output_port lanes"),
        ("VLAR 3", "lid port block entries"),
        ("SR", "service_id gid pkey lease_seconds key name data8 data16 data32 data64"),
        (
            "IIR",
            "subscriber_gid subscriber_index gid first_lid last_lid is_generic subscribe \
             trap_type trap_number queue_pair response_time_value producer_type",
        ),
    ] {
        assert_eq!(keys(&records(words)[0]), expected);
    }
    assert_eq!(keys(&run("--demo --json saquery -s").json()), "is_sm is_sm_disabled");
    assert_eq!(keys(&run("--demo --json saquery -c").json()), "class_port_info");
}
