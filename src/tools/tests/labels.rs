//! A switch's port goes by its label too, in every command.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::cli::testing::{Run, run, run_on};
use crate::simulator::{Builder, Faulty, Subnet};
use crate::wire::smp::{NodeInfo, PhysicalState};

/// Hosts `a` and `b`, LIDs 1 and 2, on ports 1 and 27 of `leaf`, LID 3. The labels of `split`, LID 4,
/// are only inferred.
fn subnet() -> Subnet {
    let switches = Builder::new().quantum_2("leaf").switch("MF0;split:MQM8700/U1", 81);
    let hosts = switches.host("a mlx5_0", ("leaf", 1)).host("b mlx5_0", ("leaf", 27));
    hosts.cable(("leaf", 64), ("split", 27)).build()
}

/// A run, and the payloads of the requests that it sent to change something.
fn ask(line: &str) -> (Run, Vec<Vec<u8>>) {
    let fabric = Faulty::new(subnet());
    let run = run_on(fabric.clone(), line);
    let changes = fabric.sent().into_iter().filter(|sent| !sent.packet.mad.method().only_reads());
    (run, changes.map(|sent| sent.packet.mad.payload().to_vec()).collect())
}

#[track_caller]
fn assert_has(text: &str, words: &str) {
    assert!(text.contains(words), "{words:?} is not in {text}");
}

const READS: &[&str] = &[
    "smpquery portinfo NODE PORT",
    "smpquery sl2vl NODE PORT",
    "perfquery NODE PORT",
    "perfquery -x NODE 1,PORT",
    "perfquery -l NODE 25-PORT",
    "ibportstate NODE PORT",
    "ibaddr NODE PORT",
    "vendstat -i NODE PORT",
    "ibccquery SP NODE PORT",
    "ibfindnodesusing NODE PORT",
    "find NODE/PORT",
];

const CHANGES: &[&str] = &[
    "ibportstate NODE PORT disable",
    "perfquery -R NODE PORT",
    "vendstat -c 0,1 NODE PORT",
    "ibccconfig SP NODE PORT 1 0 0 0 0",
];

fn filled(line: &str, node: &str, port: &str) -> String {
    line.replace("NODE", node).replace("PORT", port)
}

#[test]
fn wherever_a_port_goes_its_label_does_the_same() {
    for line in READS.iter().chain(CHANGES) {
        let (by_number, changes) = ask(&filled(line, "leaf", "27"));
        assert_eq!(by_number.status, 0, "{line}: {by_number:?}");
        assert_eq!(changes.is_empty(), READS.contains(line), "{line}");
        for label in ["14/1", "1/14/1", "sw14p1"] {
            let line = filled(line, "leaf", label);
            let (by_label, own_changes) = ask(&line);
            assert_eq!((by_label.status, &by_label.stdout), (0, &by_number.stdout), "{line}");
            assert_eq!(own_changes, changes, "{line}");
        }
    }
}

#[test]
fn an_inferred_label_reads_a_port_and_says_so() {
    for line in READS {
        let [by_number, by_label] = ["27", "14/1"].map(|port| ask(&filled(line, "split", port)).0);
        assert_eq!((by_label.status, &by_label.stdout), (0, &by_number.stdout), "{line}");
        assert_has(&(by_label.stderr + &by_label.stdout), "inferred");
    }
}

#[test]
fn an_inferred_label_changes_nothing() {
    for line in CHANGES {
        let (run, changes) = ask(&filled(line, "split", "14/1"));
        assert!(run.status != 0 && changes.is_empty(), "{line}: {run:?}");
        assert_has(&run.stderr, "is probably port 27");
    }
}

#[test]
fn a_label_that_the_node_lacks_is_refused_with_those_that_it_has() {
    for line in READS.iter().chain(CHANGES) {
        let (run, changes) = ask(&filled(line, "leaf", "33/1"));
        assert!(run.status != 0 && changes.is_empty(), "{line}: {run:?}");
        assert_has(&run.stderr, "has no cage 33/1: its labels go from cage 1/1 to cage 32/2");
    }
    assert_has(&ask("perfquery a 1/1").0.stderr, "only a switch's ports have labels");
    assert_has(&run("--demo perfquery leaf001 1/1").stderr, "no labels are known for its model");
    assert_has(&ask("perfquery -l leaf 14/1-1/1").0.stderr, "does not rise");
}

#[test]
fn a_number_costs_no_question_and_legacy_text_shows_no_label() {
    let fabric = Faulty::new(subnet());
    assert_eq!(run_on(fabric.clone(), "smpquery portinfo 3 27").status, 0);
    assert!(!fabric.sent().iter().any(|sent| sent.is::<NodeInfo>()));
    for line in ["iblinkinfo", "ibnetdiscover", "ibtracert 1 2", "ibportstate 3 14/1"] {
        let (run, _) = ask(line);
        assert!(run.status == 0 && !run.stdout.contains("14/1"), "{line}: {run:?}");
    }
}

/// There a slash parts the operand, so `3/14/1` is block 1 of port 14.
#[test]
fn saquery_takes_a_label_that_starts_with_a_letter() {
    for line in ["PIR 'NODE/PORT'", "LR 'NODE/PORT' b/1", "LR b 'NODE/PORT'"] {
        let text = |node, port| ask(&format!("saquery {}", filled(line, node, port))).0.stdout;
        let by_number = text("3", "27");
        assert_has(&by_number, "..27\n");
        assert_eq!(text("3", "cage 14/1"), by_number, "{line}");
        assert_eq!(text("MF0;leaf:MQM9700/U1", "sw14p1"), by_number, "{line}");
    }
    assert_has(&ask("saquery PIR 3/sw33p1").0.stderr, "has no sw33p1");
}

#[test]
fn a_trap_may_be_about_a_label_of_the_local_switch() {
    let trap = |port: &str| {
        let subnet = Builder::new().quantum_2("leaf").host("a", ("leaf", 1)).local(("leaf", 0));
        let fabric = Faulty::new(subnet.build());
        run_on(fabric.clone(), &format!("ibsendtrap local_link_integrity {port}"));
        fabric.sent().pop().unwrap().packet.mad.payload().to_vec()
    };
    assert_eq!(trap("14/1"), trap("27"));
    assert_ne!(trap("14/1"), trap("14"));
}

#[test]
fn sample_tells_a_label_from_the_slashes_of_a_name() {
    for target in ["leaf/27", "leaf/14/1", "3/1/14/1", "MF0;leaf:MQM9700/U1/1/14/1"] {
        let line = ask(&format!("sample --json --count 1 {target}")).0.json();
        assert_eq!(json!([line["port"], line["label"]]), json!([27, "1/14/1"]), "{target}");
    }
    assert!(ask("sample --csv --count 1 leaf/27").0.stdout.ends_with(",cage 14/1\n"));
    assert!(ask("sample --csv --count 1 split/27").0.stdout.ends_with(",\n"));
    let slashed = Builder::new().quantum_2("row").switch("row/14", 2).host("a", ("row", 1));
    let fabric = Faulty::new(slashed.cable(("row", 2), ("row/14", 1)).build());
    let line = run_on(fabric, "sample --json --count 1 row/14/1").json();
    assert_eq!(json!([line["name"], line["port"]]), json!(["row/14", 1]));
}

#[test]
fn reports_show_a_label_after_the_number() {
    for line in ["find b", "path a b", "sample --count 1 leaf/27", "top", "topology --format dot"] {
        assert_has(&ask(line).0.stdout, "27 (cage 14/1)");
    }
    let mut subnet = subnet();
    subnet.set_physical_state(subnet.port(("leaf", 27)), PhysicalState::Disabled);
    assert_has(&run_on(Faulty::new(subnet), "check").stdout, "leaf/27 (cage 14/1) is disabled");
}

#[test]
fn an_inferred_label_is_marked_in_text_and_null_in_json() {
    assert_has(&ask("find leaf/64").0.stdout, "27 (cage 14/1, inferred)");
    let port = ask("find --json leaf/64").0.json()["ports"][0].take();
    assert_eq!(port["label"], "1/32/2");
    assert_eq!(port["peer"].get("label"), Some(&Value::Null));
}

#[test]
fn a_saved_fabric_s_label_goes_before_the_model_s() {
    let mut subnet = subnet();
    let key = subnet.snapshot().topology.key(subnet.port(("leaf", 27)));
    let mut snapshot = subnet.snapshot().clone();
    snapshot.topology.labels = BTreeMap::from([(key, "1/9/2".to_owned())]).into();
    subnet = Subnet::saved(snapshot).unwrap();
    let file = NamedTempFile::new().unwrap();
    let path = file.path().display();
    assert_eq!(run_on(Faulty::new(subnet), &format!("snapshot {path}")).status, 0);

    let saved = |line: &str| run(&format!("--fabric {path} {line}"));
    assert_eq!(saved("find --json b").json()["ports"][0]["peer"]["label"], "1/9/2");
    assert_eq!(saved("smpquery --json portinfo 3 9/2").json()["port"], 27);
    assert_has(&saved("smpquery portinfo 3 14/1").stderr, "its only known label is cage 9/2");
}

#[test]
fn a_label_means_all_the_planes_of_its_port() {
    let fabric = Faulty::new(Builder::planar_tree(2, 1, 2).build());
    let ports = run_on(fabric, "find --json leaf002/sw1p2").json()["ports"].take();
    assert_eq!(ports.as_array().unwrap().len(), 1);
    assert_eq!(json!([ports[0]["port"], ports[0]["rate"]]), json!([2, "4xXDR"]));
}
