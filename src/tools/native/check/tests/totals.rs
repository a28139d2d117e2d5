//! Old totals, and those since a baseline: which matter, and which any fabric has.

use std::time::Duration;

use super::*;
use crate::model::Counter;
use crate::wire::perf::PerfCapabilities;

const RELAY: Counter = Counter::ReceiveSwitchRelayErrors;
const DOWNED: Counter = Counter::LinkDowned;
const LEAVES: [&str; 4] = ["leaf001", "leaf002", "leaf003", "leaf004"];

fn add(subnet: &mut Subnet, end: (&str, u8), counter: Counter, amount: u64) {
    subnet.count(subnet.port(end), counter, amount);
}

fn with(mut subnet: Subnet, counts: &[((&str, u8), Counter, u64)]) -> Subnet {
    counts.iter().for_each(|&(end, counter, amount)| add(&mut subnet, end, counter, amount));
    subnet
}

/// Months of reboots and multicast, on the ports that face hosts.
fn aged() -> Subnet {
    let mut subnet = tree();
    for leaf in LEAVES {
        for port in 1..=4 {
            add(&mut subnet, (leaf, port), DOWNED, 15 * u64::from(port));
            add(&mut subnet, (leaf, port), RELAY, 500 * u64::from(port));
        }
    }
    subnet
}

/// Four hosts, each with an adapter on that port of each leaf. The leaves' ports 5 and 6 lead to
/// two spines.
fn rails() -> Subnet {
    let mut builder = Builder::new().switch("spine1", 8).switch("spine2", 8);
    for (leaf, rail) in LEAVES.into_iter().zip(1..) {
        builder = builder.switch(leaf, 8);
        builder = builder.cable((leaf, 5), ("spine1", rail)).cable((leaf, 6), ("spine2", rail));
        for host in 1..=4 {
            builder = builder.host(&format!("gpu{host} mlx5_{rail}"), (leaf, host));
        }
    }
    builder.build()
}

fn rebooted(host: u8, times: u64) -> Subnet {
    with(rails(), &LEAVES.map(|leaf| ((leaf, host), DOWNED, times)))
}

fn errors(subnet: Subnet) -> Checked {
    check(subnet, "--only errors")
}

fn errors_since(before: Subnet, now: Subnet) -> Checked {
    let baseline = snapshot_of(before);
    check(now, &format!("--only errors {}", option("baseline", &baseline)))
}

#[test]
fn totals_that_every_link_has_are_one_note() {
    let checked = errors(aged());
    let note = checked.only("info errors").says("on 16 links").says("median 1000, at most 2000");
    assert_eq!((text(&note.says("multicast").0["id"]), checked.status), ("errors:everyday", 0));
}

#[test]
fn an_everyday_total_warns_if_it_stands_out_in_its_class() {
    errors(with(aged(), &[(("leaf002", 4), RELAY, 18_000)])).only("info errors");
    let checked = errors(with(aged(), &[(("leaf002", 4), RELAY, 18_001)]));
    assert_eq!(checked.kinds(), ["warning errors", "info errors"]);
    assert_eq!(checked.finding(0).says("have 2000 or fewer").ports(), ["leaf002/4", "node00008/1"]);

    // Hosts reboot, but no other trunk has dropped.
    let ends = [(("leaf002", 5), DOWNED, 20), (("spine001", 2), DOWNED, 20)];
    assert_eq!(errors(with(aged(), &ends)).finding(0).ports(), ["leaf002/5", "spine001/2"]);
}

#[test]
fn damage_warns_if_it_is_far_above_the_median() {
    let mut subnet = tree();
    for leaf in LEAVES {
        (1..=4).for_each(|port| add(&mut subnet, (leaf, port), Counter::SymbolError, 20));
    }
    let worse = [(("leaf001", 2), 180), (("leaf002", 2), 181), (("leaf003", 2), 5000)];
    let checked = errors(with(subnet, &worse.map(|(end, more)| (end, Counter::SymbolError, more))));
    assert_eq!(checked.kinds(), ["warning errors", "warning errors", "info errors"]);
    checked.finding(0).says("counted 5020");
    checked.finding(1).says("counted 201");
}

#[test]
fn a_small_fabric_has_peers_enough() {
    let pair = || Builder::fat_tree(1, 0, 2).build();
    errors(with(pair(), &[(("leaf001", 2), RELAY, 500)])).only("warning errors");
    errors(with(pair(), &[1, 2].map(|port| (("leaf001", port), RELAY, 500)))).only("info errors");

    // The only two trunks do not excuse each other's damage.
    let trunks = [1, 2].map(|port| (("spine001", port), Counter::SymbolError, 900));
    let checked = errors(with(Builder::fat_tree(2, 1, 4).build(), &trunks));
    assert_eq!(checked.kinds(), ["warning errors"; 2]);
}

#[test]
fn drops_that_all_of_a_hosts_adapters_share_are_reboots() {
    errors(rebooted(2, 90)).only("info errors").says("reboots");
    let checked = errors(with(rebooted(2, 90), &[(("leaf003", 2), DOWNED, 40)]));
    assert_eq!(checked.kinds(), ["warning errors", "info errors"]);
    assert_eq!(checked.finding(0).says("restarts explain 90").ports(), ["gpu2/1", "leaf003/2"]);
}

#[test]
fn a_threshold_that_the_site_names_rules_alone() {
    let thresholds = file("PortRcvSwitchRelayErrors=1500\nLinkDownedCounter=60");
    let own = option("threshold-file", &thresholds);
    assert_eq!(check(aged(), &own).kinds(), ["warning errors"; 4]);

    let baseline = snapshot_of(tree());
    let dropped = with(tree(), &[(("leaf002", 5), DOWNED, 8)]);
    check(dropped, &format!("{own} {}", option("baseline", &baseline))).assert_healthy();
}

#[test]
fn a_trunk_warns_from_its_first_drop_since_the_baseline() {
    let dropped = |times| with(tree(), &[(("leaf002", 5), DOWNED, times)]);
    errors(dropped(8)).assert_healthy();
    errors_since(dropped(7), dropped(7)).assert_healthy();
    errors_since(dropped(7), dropped(8)).only("warning errors").says("1 since the baseline");
}

#[test]
fn a_reboot_since_the_baseline_is_no_warning_and_nor_is_what_it_leaves() {
    let traces = [(("leaf001", 2), Counter::SymbolError, 3), (("leaf002", 2), DOWNED, 1)];
    errors_since(rails(), with(rebooted(2, 1), &traces)).only("info errors").says("reboots");
    errors_since(tree(), with(tree(), &traces[1..])).only("info errors");

    // Alone among its host's adapters, or too often for a reboot, it is the cable.
    errors_since(rails(), with(rails(), &traces[1..])).only("warning errors");
    errors_since(tree(), with(tree(), &[(("leaf002", 2), DOWNED, 11)])).only("warning errors");
    let damaged = with(rebooted(2, 1), &[(("leaf001", 2), Counter::SymbolError, 300)]);
    assert_eq!(errors_since(rails(), damaged).kinds(), ["warning errors", "info errors"]);
}

#[test]
fn a_switch_that_restarted_since_the_baseline_is_one_warning() {
    let mut subnet = with(rails(), &[(("spine1", 2), DOWNED, 1), (("spine2", 2), DOWNED, 1)]);
    for port in 1..=4 {
        let adapter = subnet.snapshot().topology.peer(subnet.port(("leaf002", port))).unwrap();
        subnet.count(adapter, DOWNED, 1);
    }
    let checked = errors_since(rails(), subnet);
    assert_eq!(
        checked.only("warning errors").ports(),
        ["leaf002/5", "leaf002/6", "spine1/2", "spine2/2"]
    );
}

#[test]
fn half_of_64_bits_is_no_count() {
    let end = ("leaf002", 1);
    let reading = |counter, value| with(tree(), &[(end, counter, value)]);
    let received = |value| reading(Counter::ReceiveErrors, value);
    errors(received((1 << 63) - 1)).only("warning errors").says("counted");
    for value in [1 << 63, u64::MAX - 39, u64::MAX] {
        errors(received(value)).only("warning errors").says("not credible");
        errors_since(received(5), received(value)).only("warning errors").says("not credible");
        errors_since(received(value), received(5)).assert_healthy();
        errors(reading(RELAY, value)).only("info errors").says("not credible");
        check(reading(Counter::TransmitWait, value), "").only("info congestion").says("credible");
    }

    let mut creeping = received(1 << 63);
    creeping.keep_counting(creeping.port(end), Counter::ReceiveErrors, 5);
    errors(creeping).only("warning errors").says("not credible");
    for (counter, kind) in
        [(Counter::SymbolError, "warning errors"), (Counter::TransmitWait, "info congestion")]
    {
        let leaping = Faulty::new(tree());
        leaping.after(Duration::from_millis(500), move |it| add(it, end, counter, u64::MAX - 39));
        check_on(&leaping, "").only(kind).says("not credible");
    }
}

#[test]
fn a_value_that_is_not_credible_excuses_no_peer() {
    let counts = [(("leaf001", 1), RELAY, 1 << 63), (("leaf001", 2), RELAY, 500)];
    let checked = errors(with(Builder::fat_tree(1, 0, 2).build(), &counts));
    assert_eq!(checked.finding(0).says("counted 500").0["severity"], "warning");
}

#[test]
fn flapping_trunks_do_not_excuse_each_other() {
    let dropped = |leaves: &[&str], last_port, times| {
        let mut subnet = tree();
        for &leaf in leaves {
            (5..=last_port).for_each(|port| add(&mut subnet, (leaf, port), DOWNED, times));
        }
        errors(subnet)
    };
    let checked = dropped(&LEAVES[..3], 7, 200);
    assert_eq!(checked.kinds(), ["warning errors"; 9]);
    checked.finding(0).says("counted 200, which no restart explains");
    dropped(&LEAVES[..3], 7, 50).only("info errors");
    // All the trunks of three leaves, and of three spines.
    dropped(&LEAVES[..3], 8, 200).only("info errors");
    dropped(&LEAVES, 7, 200).only("info errors");

    let one_of_each_host = [1, 2, 3, 4].map(|host| (("leaf001", host), DOWNED, 200));
    errors(with(rails(), &one_of_each_host)).only("info errors");
}

fn narrow(mut subnet: Subnet) -> Subnet {
    for leaf in LEAVES {
        subnet.set_perf_capabilities(subnet.node(leaf), PerfCapabilities::empty());
    }
    subnet
}

#[test]
fn a_baseline_does_not_hide_a_saturated_counter() {
    for counter in [DOWNED, Counter::SymbolError, RELAY] {
        let full = || narrow(with(tree(), &[(("leaf002", 1), counter, 70_000)]));
        errors_since(full(), full()).only("warning errors").says("saturated");
    }
    let dropped = |times| narrow(with(tree(), &[(("leaf002", 1), DOWNED, times)]));
    errors_since(dropped(254), dropped(300)).only("warning errors").says("saturated");

    let worn = || narrow(rebooted(2, 300));
    errors_since(worn(), worn()).only("info errors").says("median 255, at most 255");
    let (baseline, thresholds) = (snapshot_of(worn()), file("LinkDownedCounter=10"));
    let (since, own) = (option("baseline", &baseline), option("threshold-file", &thresholds));
    let checked = check(worn(), &format!("--only errors {since} {own}"));
    assert_eq!(checked.kinds(), ["warning errors"; 4]);
}

#[test]
fn totals_that_the_baseline_lacks_are_said_to_be_judged_whole() {
    let reason = |checked: &Checked| checked.json["incomplete"][0]["reason"].to_string();
    let topology = file(&run_on(Faulty::new(aged()), "ibnetdiscover").stdout);
    let checked = check(aged(), &format!("--only errors {}", option("baseline", &topology)));
    assert!(reason(&checked).contains("no counters, so totals are judged whole"), "{checked:?}");
    assert!(!text(&checked.only("info errors").0["advice"]).contains("--baseline"));

    // They are held against their peers' whole totals, and not against what is new.
    let mut before = aged();
    let leaf = before.node("leaf002");
    before.set_perf_capabilities(leaf, PerfCapabilities::empty());
    let checked = errors_since(before, aged());
    checked.only("info errors");
    assert!(reason(&checked).contains("on 1 node: leaf002"), "{checked:?}");
    assert_eq!(reason(&errors_since(aged(), aged())), "null");
}
