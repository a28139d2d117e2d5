use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use super::*;
use crate::cli::testing::run;
use crate::simulator::Fault;
use crate::wire::Class;

type Ends = &'static [(&'static str, u8)];

/// The first uplink of the local leaf, which most directed routes take.
const UPLINK: Ends = &[("leaf001", 5)];
const SPINE: Ends = &[("spine001", 1), ("spine001", 2), ("spine001", 3), ("spine001", 4)];
const LEAF: Ends = &[("leaf003", 5), ("leaf003", 6), ("leaf003", 7), ("leaf003", 8)];

/// Replies take a millisecond, and a request that leads nowhere is waited for.
fn timed(subnet: Subnet) -> Faulty {
    let fabric = Faulty::new(subnet);
    fabric.rule(|sent| {
        Some(if sent.node.is_some() { Fault::Delay(Duration::from_millis(1)) } else { Fault::Lose })
    });
    fabric
}

/// The subnet manager routes round the cables `lag` later.
fn pull(fabric: &Faulty, ends: Ends, at: Duration, lag: Duration) {
    fabric.after(at, move |subnet| {
        let before = subnet.snapshot().clone();
        ends.iter().for_each(|&end| subnet.unplug(subnet.port(end)));
        subnet.edit(|it| (it.unicast, it.multicast) = (before.unicast, before.multicast));
    });
    fabric.after(at + lag, Subnet::sweep);
}

/// On a fabric that is left alone.
fn end_of_discovery(subnet: Subnet) -> Duration {
    let fabric = timed(subnet);
    run_on(fabric.clone(), "ibnetdiscover");
    fabric.elapsed()
}

fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

#[test]
fn a_cable_that_is_pulled_at_any_moment_is_one_finding() {
    // From discovery, through the reading, to between the counters' readings.
    let moments = (6..30).step_by(2).chain([500]).map(ms);
    for (at, lag) in moments.flat_map(|at| [(at, ms(0)), (at, ms(2500))]) {
        let fabric = timed(tree());
        pull(&fabric, UPLINK, at, lag);
        let checked = check_on(&fabric, "");
        let found = checked.only("warning changed").says("changed during the check");
        assert_eq!(found.ports()[0], "leaf001/5", "at {at:?}");
        assert_eq!(checked.json["incomplete"], serde_json::json!([]), "at {at:?}");
        assert_eq!((&checked.json["summary"]["hosts"], checked.skips("route")), (&16.into(), true));
    }
}

#[test]
fn so_is_a_switch_that_goes() {
    for (ends, name, hosts) in [(SPINE, "spine001", 16), (LEAF, "leaf003", 12)] {
        for at in [end_of_discovery(tree()), ms(500)] {
            let fabric = timed(tree());
            pull(&fabric, ends, at, ms(2500));
            let checked = check_on(&fabric, "");
            checked.only("error changed").says(name).says("can no longer be reached");
            assert_eq!(checked.json["summary"]["hosts"], hosts);
        }
    }
}

#[test]
fn a_host_that_goes_leaves_the_routes_checked_and_the_rest_unasked() {
    let fabric = timed(tree());
    pull(&fabric, &[("leaf002", 2)], ms(500), ms(0));
    let checked = check_on(&fabric, "");
    assert_eq!(checked.only("warning changed").ports(), ["leaf002/2", "node00006/1"]);
    assert_eq!(checked.json["summary"]["routes"], 240);
    assert!(fabric.elapsed() < Duration::from_secs(5), "{:?}", fabric.elapsed());
}

#[test]
fn new_tables_are_not_held_against_the_old_cables() {
    let large = || Builder::fat_tree(4, 4, 8).build();
    let fabric = timed(large());
    // No directed route takes this cable, so nothing is lost.
    pull(&fabric, &[("leaf003", 12)], end_of_discovery(large()), ms(0));
    let checked = check_on(&fabric, "--only route-balance");
    assert_eq!(checked.only("warning changed").ports(), ["leaf003/12", "spine004/3"]);
    assert_eq!(checked.status, 3);
}

#[test]
fn a_node_that_hangs_in_mid_sweep_is_waited_for_once_and_is_no_change() {
    let (fabric, is_reading) = (Faulty::new(tree()), Rc::new(Cell::new(false)));
    let spine = fabric.subnet(|it| it.node("spine001"));
    fabric.rule(move |sent| {
        is_reading.update(|was| was || sent.packet.mad.class() == Class::PERF);
        (is_reading.get() && sent.node == Some(spine)).then_some(Fault::Lose)
    });
    let checked = check_on(&fabric, "--interval 0");
    assert_eq!(checked.only("warning errors").ports(), ["spine001/0"]);
    assert!(checked.json["incomplete"].to_string().contains("spine001"));
    assert!(fabric.elapsed() < Duration::from_secs(4), "{:?}", fabric.elapsed());
}

#[test]
fn a_snapshot_holds_the_fabric_as_it_is_afterwards() {
    let large = || Builder::fat_tree(20, 2, 20).build();
    let (fabric, saved) = (timed(large()), file(""));
    pull(&fabric, &[("leaf001", 21)], end_of_discovery(large()), ms(500));
    let taken = run_on(fabric.clone(), &format!("snapshot --json {}", saved.path().display()));
    assert!(taken.stderr.contains("leaf001/21 <-> spine001/1"), "{taken:?}");
    let json = taken.json();
    assert_eq!((&json["nodes"], &json["links"]), (&422.into(), &439.into()));
    assert_eq!(json["unanswered"], serde_json::json!([]));
    assert_eq!(json["dropped_links"][0][0]["port"], 21);
    // Some 400 nodes lay beyond the break, and were not all waited for.
    assert!(fabric.elapsed() < Duration::from_secs(10), "{:?}", fabric.elapsed());

    let replay =
        run(&format!("check --json --only route,errors,unresponsive {}", option("fabric", &saved)));
    let replay = Checked { json: replay.json(), status: replay.status };
    replay.assert_healthy();
    assert_eq!(replay.json["incomplete"], serde_json::json!([]));
}
