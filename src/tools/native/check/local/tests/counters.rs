use std::io::Write;
use std::{fs, thread};

use nix::sys::stat::Mode;

use super::{DOWN, Machine, verdict_of};
use crate::cli::testing::Run;

/// Runs while a counter of `mlx5_1` goes from one value to another, and other files of its port
/// change. The first reading comes through a pipe, so that nothing depends on time.
fn run_while(
    counter: &str,
    [from, to]: [&str; 2],
    changes: &[(&str, &str)],
    thresholds: &str,
) -> Run {
    let (host, file) = (Machine::with(2), format!("counters/{counter}"));
    let path = host.0.path(&format!("infiniband/mlx5_1/ports/1/{file}"));
    fs::remove_file(&path).unwrap();
    nix::unistd::mkfifo(&path, Mode::S_IRWXU).unwrap();
    let options = format!("--adapters 2 --threshold-file {}", host.file(thresholds));
    thread::scope(|scope| {
        scope.spawn(|| {
            let mut pipe = fs::OpenOptions::new().write(true).open(&path).unwrap();
            fs::remove_file(&path).unwrap();
            host.set_port("mlx5_1", &[(&file, to)]);
            host.set_port("mlx5_1", changes);
            pipe.write_all(from.as_bytes()).unwrap();
        });
        host.run(&options)
    })
}

fn verdict_while(counter: &str, values: [&str; 2]) -> String {
    verdict_of(&run_while(counter, values, &[], ""))
}

const HEALTHY: &str = "0 Healthy (7 checks of 2 adapters: mlx5_[0-1])";
const NOTED: &str = "0 Healthy, 1 note (7 checks of 2 adapters: mlx5_[0-1])";

#[test]
fn errors_of_the_link_that_rise_are_an_error() {
    let run = run_while("symbol_error", ["40", "43"], &[], "");
    assert_eq!(verdict_of(&run), "2 mlx5_1 SymbolErrorCounter rising");
    assert!(run.stdout.contains("SymbolErrorCounter rose by 3 in "), "{run:?}");
    assert_eq!(verdict_while("link_downed", ["0", "1"]), "2 mlx5_1 LinkDownedCounter rising");
    assert_eq!(
        verdict_while("port_rcv_errors", ["70000", "70001"]),
        "2 mlx5_1 PortRcvErrors rising"
    );
    assert_eq!(verdict_while("symbol_error", ["4000", "4000"]), HEALTHY);
}

#[test]
fn losses_caused_elsewhere_are_a_note_unless_the_site_has_a_threshold() {
    assert_eq!(verdict_while("port_xmit_discards", ["0", "5"]), NOTED);
    assert_eq!(verdict_while("VL15_dropped", ["0", "5"]), HEALTHY);
    let run = run_while("port_xmit_discards", ["0", "5"], &[], "PortXmitDiscards=100");
    assert_eq!(verdict_of(&run), "1 mlx5_1 PortXmitDiscards rising");
}

#[test]
fn a_reset_is_no_rise_but_what_is_counted_after_it_is() {
    assert_eq!(verdict_while("symbol_error", ["40", "0"]), HEALTHY);
    assert_eq!(verdict_while("symbol_error", ["40", "2"]), "2 mlx5_1 SymbolErrorCounter rising");
}

#[test]
fn a_port_that_drops_meanwhile_is_down_and_no_more() {
    assert_eq!(verdict_of(&run_while("link_downed", ["0", "1"], DOWN, "")), "2 mlx5_1 down");
}

#[test]
fn counters_that_can_show_nothing_are_noted() {
    assert_eq!(verdict_while("excessive_buffer_overrun_errors", ["15", "15"]), NOTED);
    assert_eq!(verdict_while("port_rcv_errors", ["0", "18446744073709551576"]), NOTED);
    let run = run_while("symbol_error", ["N/A (no PMA)", "7"], &[], "");
    assert_eq!(
        run.stdout.lines().nth(1),
        Some("Incomplete errors: counters are missing on mlx5_1")
    );
}

#[test]
fn a_physical_port_owes_its_counters() {
    let host = Machine::with(2);
    host.remove("mlx5_1/ports/1/counters");
    assert_eq!(host.verdict(""), "1 mlx5_1 counters unreadable");
    assert_eq!(host.run("--interval 0").status, 0);
}

#[test]
fn with_no_interval_only_the_sites_thresholds_are_judged() {
    let host = Machine::with(1);
    host.set_port("mlx5_0", &[("counters/link_downed", "6")]);
    assert_eq!(host.run("--interval 0 --only errors").status, 3);
    let verdict =
        |text| host.verdict(&format!("--interval 0 --threshold-file {}", host.file(text)));
    assert_eq!(verdict("LinkDownedCounter=5"), "1 mlx5_0 LinkDownedCounter over threshold");
    assert!(verdict("LinkDownedCounter=6").starts_with("0 Healthy (6 checks"));
}
