use std::time::Duration;

use serde_json::json;

use crate::cli::testing::{run, run_on};
use crate::simulator::{Fault, Faulty, demo};

#[test]
fn each_operation_prints_its_answer() {
    assert_eq!(run("--demo ibsysstat 3").stdout, "sysstat ping succeeded\n");
    assert_eq!(run("--demo ibsysstat 3 host").stdout, "node00003\n");
    let cpus = run("--demo ibsysstat 3 cpu").stdout;
    assert!(cpus.ends_with("\ncpu 7: model  Simulated processor MHZ  2400.000\n\n"), "{cpus}");
    assert_eq!(run("--demo ibsysstat 3 disk").status, 2);
}

#[test]
fn json_is_frozen() {
    let answer = |operation| run(&format!("--demo --json ibsysstat 3 {operation}")).json();
    let address = json!({"lid": 3, "directed_route": null});
    let cpus = vec![json!({"model": "Simulated processor", "clock_mhz": 2400.0}); 8];
    assert_eq!(answer("ping"), json!({"address": address, "answered": true}));
    assert_eq!(answer("host"), json!({"address": address, "host": "node00003"}));
    assert_eq!(answer("cpu"), json!({"address": address, "cpus": cpus}));
}

#[test]
fn a_silent_host_is_asked_once() {
    let fabric = Faulty::new(demo(Duration::ZERO));
    fabric.rule(|_| Some(Fault::Lose));
    let query = run_on(fabric.clone(), "ibsysstat 3");
    assert_eq!(
        query.stdout,
        "ibsysstat: iberror: failed: ibsystat to Lid 3: Connection timed out\n"
    );
    assert_eq!((query.status, fabric.sent().len()), (255, 1));
}

#[test]
fn a_refusal_is_no_success() {
    let query = run("--demo ibsysstat 101");
    assert!(query.status == 255 && query.stderr.contains("`ibsysstat -S`"), "{query:?}");
}
