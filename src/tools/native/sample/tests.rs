use std::time::Duration;

use serde_json::{Value, json};

use crate::cli::testing::{Run, run, run_on};
use crate::model::Counter;
use crate::simulator::{Builder, Fault, Faulty, Subnet};
use crate::wire::Class;
use crate::wire::perf::PerfCapabilities;
use crate::wire::smp::{NodeType, PhysicalState};

const ODD: &str = "=cmd|\"x\",\\\x1b[2J";
const LOCAL: (&str, u8) = ("local", 1);

/// The local host, LID 1, sends 4,096,000 bytes a second to LID 2. The switch is LID 3.
fn net() -> Faulty {
    let builder =
        Builder::new().switch("leaf", 3).host("local", ("leaf", 1)).host(ODD, ("leaf", 2));
    let mut subnet = builder.build();
    subnet.stream(subnet.port(LOCAL), subnet.port((ODD, 1)), 4_096_000);
    Faulty::new(subnet)
}

fn seconds(seconds: f64) -> Duration {
    Duration::from_secs_f64(seconds)
}

fn lines(run: &Run) -> Vec<Value> {
    run.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn column(run: &Run, key: &str) -> Value {
    lines(run).iter().map(|line| line[key].clone()).collect()
}

#[test]
fn the_json_is_frozen() {
    let net = net();
    net.subnet(|subnet| subnet.keep_counting(subnet.port(LOCAL), Counter::SymbolError, 3));
    let local = net.subnet(|subnet| subnet.snapshot().topology[subnet.node("local")].info);
    let mut line = run_on(net, "sample --json --interval 2 --count 1").json();
    assert!(line["time"].take().as_str().unwrap().parse::<jiff::Timestamp>().is_ok());
    let expected = json!({
        "time": null, "node_guid": local.node_guid(), "port_guid": local.port_guid(),
        "name": "local", "port": 1, "label": null, "peer": false, "interval_seconds": 2.0,
        "transmit_bytes": 8_192_000, "transmit_bytes_per_second": 4_096_000.0,
        "receive_bytes": 0, "receive_bytes_per_second": 0.0,
        "transmit_packets": 2000, "transmit_packets_per_second": 1000.0,
        "receive_packets": 0, "receive_packets_per_second": 0.0,
        "errors": 6, "errors_per_second": 3.0,
        "transmit_wait": 0, "transmit_wait_per_second": 0.0,
        "error_counters": {"symbol_error": 6}, "reset": [], "saturated": [], "failure": null,
    });
    assert_eq!(line, expected);
}

#[test]
fn the_csv_has_a_column_for_each_key() {
    let line = run_on(net(), "sample --json --count 1").json();
    let csv = run_on(net(), "sample --csv --count 1").stdout;
    let rows: Vec<Vec<&str>> = csv.lines().map(|row| row.split(',').collect()).collect();
    assert_eq!(rows[0], line.as_object().unwrap().keys().collect::<Vec<_>>());
    for (key, field) in rows[0].iter().zip(&rows[1]).filter(|(key, _)| line[key].is_number()) {
        assert_eq!(line[key].to_string(), *field, "{key}");
    }
    assert_eq!(rows[1].len(), rows[0].len());
}

#[test]
fn the_peer_tells_the_same_story() {
    for (targets, port, key) in [("", 1, "transmit_bytes"), ("2", 2, "receive_bytes")] {
        let line = run_on(net(), &format!("sample --json --count 1 --peer {targets}")).json();
        assert_eq!(
            json!([line["name"], line["port"], line[key]]),
            json!(["leaf", port, 4_096_000])
        );
    }
    assert!(run_on(net(), "sample --count 1 --peer").stdout.contains(" peer of leaf/1  4.10M "));
}

#[test]
fn a_switch_means_all_its_ports_unless_one_is_named() {
    assert_eq!(
        column(&run_on(net(), "sample --json --count 1 3 3/2"), "port"),
        json!([1, 2, 3, 2])
    );
    assert!(run_on(net(), "sample 3/4").stderr.contains("there is no port 4"));
    assert!(run_on(net(), "sample --peer 3/3").stderr.contains("no peer"));
}

#[test]
fn a_description_stays_text() {
    let csv = run_on(net(), "sample --csv --count 1 2").stdout;
    let rows: Vec<_> = csv::Reader::from_reader(csv.as_bytes()).into_records().collect();
    assert_eq!(&rows[0].as_ref().unwrap()[3], "'=cmd|\"x\",\\ [2J");
    assert!(!run_on(net(), "sample --count 1 2").stdout.contains('\x1b'));
    assert_eq!(run_on(net(), "sample --json --count 1 2").json()["name"], ODD);
}

#[test]
fn a_32_bit_counter_is_reported_as_saturated_and_then_as_reset() {
    let net = net();
    net.subnet(|subnet| {
        subnet.set_perf_capabilities(subnet.node("local"), PerfCapabilities::empty());
        subnet.count(subnet.port(LOCAL), Counter::TransmitDataWords, u64::from(u32::MAX) - 10);
    });
    net.after(seconds(2.5), |subnet: &mut Subnet| {
        subnet.counters(subnet.port(LOCAL)).unwrap().basic = Some(Default::default());
    });
    let run = run_on(net, "sample --json --count 4");
    assert_eq!(column(&run, "transmit_bytes"), json!([40, null, 2_048_000, 4_096_000]));
    assert_eq!(column(&run, "transmit_bytes_per_second"), json!([null, null, 2.048e6, 4.096e6]));
    let lines = lines(&run);
    assert_eq!(lines[1]["saturated"], json!(["transmit_data_bytes"]));
    assert_eq!(lines[2]["reset"][0], "transmit_data_bytes");
    assert_eq!(lines[3]["transmit_wait"], Value::Null);
}

#[test]
fn sampling_outlasts_a_local_port_that_is_down() {
    let net = net();
    for (time, state) in [(1.5, PhysicalState::Disabled), (2.5, PhysicalState::Polling)] {
        net.after(seconds(time), move |net| net.set_physical_state(net.port(("leaf", 1)), state));
    }
    let run = run_on(net, "sample --json --count 3 --peer");
    assert_eq!(column(&run, "failure"), json!([null, "timeout", null]));
    assert_eq!(column(&run, "interval_seconds"), json!([1.0, null, 2.0]));
    assert_eq!(run.status, 0);
}

#[test]
fn a_port_that_is_never_read_is_a_failure() {
    let net = net();
    net.rule(|sent| (!sent.packet.mad.class().is_smp()).then_some(Fault::Lose));
    let run = run_on(net, "sample --count 1");
    assert_eq!(run.status, 1);
    assert!(run.stdout.contains("not read: "), "{run:?}");
}

#[test]
fn a_job_keeps_its_status_and_its_standard_output() {
    let run = run_on(net(), "sample --json -- sh -c 'exit 7'");
    assert_eq!((run.status, run.stdout.as_str()), (7, ""));
    let report: Value = serde_json::from_str(&run.stderr).unwrap();
    assert_eq!((&report["exit_status"], &report["ports"][0]["name"]), (&json!(7), &json!("local")));
    assert_eq!(run_on(net(), "sample -- sh -c 'kill -9 $$'").status, 137);
    assert_eq!(run_on(net(), "sample -- /no/such/program").status, 127);
}

#[test]
fn a_job_whose_start_was_missed_says_so() {
    let net = net();
    net.rule(|sent| {
        (sent.at < seconds(2.0) && !sent.packet.mad.class().is_smp()).then_some(Fault::Lose)
    });
    let run = run_on(net, "sample --json -- sleep 0.1");
    let report: Value = serde_json::from_str(&run.stderr).unwrap();
    assert_eq!(report["ports"][0]["failure"], "no_baseline");
}

#[test]
fn neither_the_fabric_nor_the_output_file_can_fail_a_job() {
    let unmeasured = run_on(net(), "sample 99 -- sh -c 'exit 3'");
    assert!(unmeasured.status == 3 && unmeasured.stderr.contains("unmeasured"), "{unmeasured:?}");
    let unwritten = run_on(net(), "sample --output /no/such/file -- true");
    assert!(unwritten.status == 0 && unwritten.stderr.contains("transmit bytes"), "{unwritten:?}");
}

#[test]
fn bad_numbers_are_refused() {
    for words in ["--interval 0", "--interval nan", "--count 0", "--count 1x", "3/1x", "3/256"] {
        let refused = run(&format!("sample --demo --json {words}"));
        assert_eq!(refused.json()["error"]["kind"], "invalid_argument", "{words}");
    }
}

/// gpu1 and gpu2 have two adapters, and store one of two ports.
fn cluster() -> Faulty {
    let mut builder = Builder::new().switch("MF0;leaf:MQM8700/U1", 8).host("login", ("leaf", 1));
    for (port, name) in (2..).zip(["gpu1 mlx5_0", "gpu1 mlx5_1", "gpu2 mlx5_0", "gpu2 mlx5_1"]) {
        builder = builder.host(name, ("leaf", port));
    }
    let builder = builder.node(NodeType::Adapter, "store mlx4_0", 2);
    Faulty::new(builder.cable(("store", 1), ("leaf", 6)).cable(("store", 2), ("leaf", 7)).build())
}

/// The ports of the rows, all of which must have been read.
fn sampled(fabric: Faulty, words: &str) -> String {
    let run = run_on(fabric, &format!("sample --count 1 {words}"));
    assert!(!run.stdout.contains("not read"), "{run:?}");
    let port = |row: &str| row.replace("peer of ", "").split_whitespace().nth(1).map(String::from);
    run.stdout.lines().skip(1).filter_map(port).collect::<Vec<_>>().join(" ")
}

#[test]
fn names_and_lists_give_the_same_ports_from_the_sa_as_by_discovery() {
    for (words, expected) in [
        ("gpu1", "gpu1/mlx5_0 gpu1/mlx5_1"),
        ("--hosts 'gpu[1-2]/mlx5_1' 1 leaf/2", "gpu1/mlx5_1 gpu2/mlx5_1 login/1 leaf/2"),
        ("store", "store/mlx4_0/1 store/mlx4_0/2"),
        ("store/mlx4_0/1 'leaf/[3-4]'", "store/mlx4_0/1 leaf/3 leaf/4"),
        ("--peer gpu2 leaf/7 store/1 login", "leaf/4 leaf/5 store/mlx4_0/2 leaf/6 leaf/1"),
    ] {
        assert_eq!(sampled(cluster(), words), expected);
        let fabric = cluster();
        fabric.rule(|sent| (sent.packet.mad.class() == Class::SA).then_some(Fault::Lose));
        assert_eq!(sampled(fabric, words), expected);
    }
    let json = run_on(cluster(), "sample --json --count 1 gpu1/mlx5_1 leaf/2");
    assert_eq!(column(&json, "name"), json!(["gpu1 mlx5_1", "MF0;leaf:MQM8700/U1"]));
    let guid = lines(&json)[0]["node_guid"].as_str().unwrap().to_owned();
    assert_eq!(sampled(cluster(), &guid), "gpu1/mlx5_1");
}

#[test]
fn a_member_that_matches_nothing_is_a_warning_and_a_whole_list_an_error() {
    let partly = run_on(cluster(), "sample --json --count 1 --hosts 'gpu[2-4]'");
    assert_eq!((partly.status, lines(&partly).len()), (0, 2));
    assert!(partly.stderr.contains("nothing matches gpu[3-4]"), "{partly:?}");
    for (list, kind) in [("gpu[3-4]", "unknown_name"), ("gpu[1", "invalid_argument")] {
        let run = run_on(cluster(), &format!("sample --json --hosts '{list}'"));
        assert_eq!(run.json()["error"]["kind"], kind);
    }
    let fabric = cluster();
    assert_eq!(run_on(fabric.clone(), "sample 'n[1-999999]'").status, 2);
    assert!(fabric.sent().is_empty());
}

#[test]
fn a_hung_member_is_reported_and_its_switch_port_can_stand_in() {
    let hung = || {
        let fabric = cluster();
        fabric.at_node("gpu2 mlx5_0", Fault::Lose);
        fabric
    };
    let run = run_on(hung(), "sample --json --count 1 gpu2");
    assert_eq!((run.status, column(&run, "name")), (1, json!(["gpu2 mlx5_1"])));
    assert!(run.stderr.contains("gpu2/mlx5_0, which the subnet manager last saw on leaf/4"));
    let job = run_on(hung(), "sample --json gpu2 -- true").stderr;
    let report: Value = serde_json::from_str(job.lines().last().unwrap()).unwrap();
    let port = &report["ports"][1];
    assert_eq!(json!([port["name"], port["failure"]]), json!(["gpu2 mlx5_0", "timeout"]));
    assert_eq!(sampled(hung(), "--peer gpu2"), "leaf/5 leaf/4");
}

#[test]
fn each_plane_of_a_named_port_is_read() {
    let mut subnet = Builder::planar_tree(2, 1, 2).build();
    subnet.keep_counting(subnet.port(("node00003", 3)), Counter::SymbolError, 5);
    let fabric = Faulty::new(subnet);
    let run = run_on(fabric.clone(), "sample --json --count 1 node00003");
    assert_eq!(column(&run, "errors"), json!([0, 0, 5, 0]));
    let expected = "leaf002/U1/1 leaf002/U2/1 leaf002/U3/1 leaf002/U4/1";
    assert_eq!(sampled(fabric.clone(), "leaf002/1"), expected);
    assert_eq!(sampled(fabric, "--peer node00003"), expected);
}

#[test]
fn a_switchs_own_port_can_be_named_and_an_empty_port_fails_no_list() {
    assert_eq!(run("--demo sample --count 1 leaf003/0").status, 0);
    let run = run("--demo sample --count 1 --peer leaf001/5 leaf002/20");
    assert!(
        run.status == 0 && run.stderr.contains("no peer with a LID is cabled to port 20"),
        "{run:?}"
    );
}
