use std::time::Duration;

use serde_json::{Value, json};

use crate::cli::testing::{run, run_on};
use crate::simulator::{Builder, Fault, Faulty};

fn fabric() -> Faulty {
    Faulty::new(Builder::fat_tree(1, 1, 3).lid(("node00002", 1), 33).build())
}

fn slow_fabric() -> Faulty {
    let fabric = fabric();
    fabric.rule(|_| Some(Fault::Delay(Duration::from_millis(10))));
    fabric
}

#[test]
fn a_round_trip_of_ten_milliseconds_is_reported_as_that() {
    let ping = run_on(slow_fabric(), "ibping -c 2 33");
    assert_eq!(
        ping.stdout,
        "Pong from node00002 (Lid 33): time 10.000 ms\n\
         Pong from node00002 (Lid 33): time 10.000 ms\n\
         \n\
         --- node00002 (Lid 33) ibping statistics ---\n\
         2 packets transmitted, 2 received, 0% packet loss, time 1020 ms\n\
         rtt min/avg/max = 10.000/10.000/10.000 ms\n"
    );
    assert_eq!(ping.status, 0);
}

#[test]
fn silence_is_status_1() {
    let fabric = fabric();
    fabric.at_node("node00002", Fault::Lose);
    let ping = run_on(fabric, "ibping -c 1 33");
    assert_eq!(
        ping.stdout,
        "\n---  (Lid 33) ibping statistics ---\n\
         1 packets transmitted, 0 received, 100% packet loss, time 3000 ms\n\
         rtt min/avg/max = 0.000/0.000/0.000 ms\n"
    );
    assert!(ping.status == 1 && ping.stderr.contains("`ibping -S`"), "{ping:?}");
}

#[test]
fn a_flood_prints_only_the_summary_and_never_pauses() {
    let ping = run_on(slow_fabric(), "ibping -f -c 100 33");
    assert_eq!(ping.stdout.lines().count(), 4);
    assert!(ping.stdout.contains("100 received, 0% packet loss, time 1000 ms"), "{ping:?}");
}

#[test]
fn json_has_a_line_for_each_ping_and_one_for_the_summary() {
    let fabric = fabric();
    fabric.rule(|sent| {
        Some(if sent.at.is_zero() { Fault::Delay(Duration::from_millis(10)) } else { Fault::Lose })
    });
    let ping = run_on(fabric, "ibping --json -c 2 33");
    let lines: Vec<Value> = ping.stdout.lines().map(|line| line.parse().unwrap()).collect();
    let summary = json!({
        "event": "summary",
        "address": {"lid": 33, "directed_route": null},
        "host": "node00002",
        "transmitted": 2,
        "received": 1,
        "lost": 1,
        "elapsed_seconds": 4.01,
        "min_round_trip_seconds": 0.01,
        "mean_round_trip_seconds": 0.01,
        "max_round_trip_seconds": 0.01,
    });
    let reply =
        json!({"event": "reply", "sequence": 1, "host": "node00002", "round_trip_seconds": 0.01});
    assert_eq!(lines, [reply, json!({"event": "lost", "sequence": 2, "kind": "timeout"}), summary]);
}

#[test]
fn a_servers_name_cannot_steer_the_terminal() {
    let fabric = fabric();
    fabric.patch(|_, reply| reply.set_payload(b"a\x1b[2J\nb\0"));
    assert!(run_on(fabric, "ibping -c 1 33").stdout.starts_with("Pong from a [2J b (Lid 33)"));
}

#[test]
fn bad_numbers_are_refused_before_anything_is_sent() {
    for arguments in ["-c 1x 33", "-c -1 33", "-o 0x1000000 33", "-c 1 0"] {
        let fabric = fabric();
        assert_eq!(run_on(fabric.clone(), &format!("ibping {arguments}")).status, 255);
        assert!(fabric.sent().is_empty());
    }
}

#[test]
fn the_demos_hosts_answer_only_the_usual_oui() {
    assert_eq!(run("--demo ibping -c 1 3").status, 0);
    assert_eq!(run("--demo ibping -c 1 -o 7 3").status, 1);
}

#[test]
fn a_ping_that_could_not_be_sent_is_not_summed_up_as_no_loss() {
    let ping = run("--fabric tests/lab/cases/mixed.topo ibping -c 1 3");
    assert_eq!((ping.status, ping.stdout.as_str()), (255, ""));
}
