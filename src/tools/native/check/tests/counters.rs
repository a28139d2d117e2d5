use super::*;
use crate::model::Counter;
use crate::simulator::Fault;
use crate::wire::Class;
use crate::wire::perf::PerfCapabilities;

fn counted(end: (&str, u8), counter: Counter, amount: u64) -> Subnet {
    let mut subnet = tree();
    subnet.count(subnet.port(end), counter, amount);
    subnet
}

fn rising(ends: &[(&str, u8)], counter: Counter, per_second: u64) -> Subnet {
    let mut subnet = tree();
    ends.iter().for_each(|&end| subnet.keep_counting(subnet.port(end), counter, per_second));
    subnet
}

#[test]
fn errors_count_from_their_threshold() {
    check(counted(("leaf002", 1), Counter::SymbolError, 10), "").assert_healthy();
    let checked = check(counted(("leaf002", 1), Counter::SymbolError, 11), "");
    let found = checked.only("warning errors").says("SymbolErrorCounter counted 11");
    assert_eq!(found.ports(), ["leaf002/1", "node00005/1"]);

    let thresholds = file("SymbolErrorCounter=11\nLinkDownedCounter=0");
    let own = option("threshold-file", &thresholds);
    check(counted(("leaf002", 1), Counter::SymbolError, 11), &own).assert_healthy();
    check(counted(("leaf002", 1), Counter::LinkDowned, 1), &own).only("warning errors");
}

#[test]
fn errors_that_rise_at_both_ends_are_one_error() {
    let bad_cable = || rising(&[("leaf002", 5), ("spine001", 2)], Counter::ReceiveErrors, 2);
    check(bad_cable(), "--interval 3").only("error errors").says("rose by 6 in 3.0 s");
    check(bad_cable(), "--interval 0").assert_healthy();
}

#[test]
fn a_few_dropped_management_packets_are_no_finding() {
    check(rising(&[("leaf002", 5)], Counter::Vl15Dropped, 3), "").assert_healthy();
    check(rising(&[("leaf002", 5)], Counter::Vl15Dropped, 300), "").only("warning errors");
}

#[test]
fn a_saturated_counter_is_said_to_be_so() {
    let on_old_switch = |counter, capabilities| {
        let mut subnet = counted(("leaf002", 1), counter, u32::MAX.into());
        subnet.set_perf_capabilities(subnet.node("leaf002"), capabilities);
        check(subnet, "--interval 0")
    };
    let narrow = PerfCapabilities::TRANSMIT_WAIT;
    on_old_switch(Counter::LinkDowned, narrow).only("warning errors").says("saturated at 255");
    on_old_switch(Counter::TransmitWait, narrow).only("info congestion").says("saturated");
    on_old_switch(Counter::TransmitDataWords, narrow).only("info errors").says("saturated");
    on_old_switch(Counter::TransmitDataWords, PerfCapabilities::EXTENDED).assert_healthy();
}

#[test]
fn errors_count_from_the_baseline() {
    let with = |amount| counted(("leaf002", 1), Counter::SymbolError, amount);
    let baseline = snapshot_of(with(5000));
    let since = option("baseline", &baseline);
    check(with(5000), &since).assert_healthy();
    check(with(5001), &since).only("warning errors").says("counted 1 since the baseline");
    check(with(5020), &since).only("warning errors").says("counted 20 since the baseline");
    check(with(30), &since).only("warning errors").says("counted 30");
}

#[test]
fn a_narrow_baseline_is_not_subtracted_from_a_wide_counter() {
    let with = |amount| counted(("leaf002", 1), Counter::SymbolError, amount);
    let mut narrow = with(5000);
    narrow.set_perf_capabilities(narrow.node("leaf002"), PerfCapabilities::empty());
    let baseline = snapshot_of(narrow);
    let checked = check(with(5020), &option("baseline", &baseline));
    checked.only("warning errors").says("counted 5020, where");
}

#[test]
fn congestion_is_reported_where_it_starts() {
    let back_pressure = [("leaf002", 1), ("spine001", 2), ("leaf003", 5), ("node00009", 1)];
    let checked = check(rising(&back_pressure, Counter::TransmitWait, 50_000_000), "");
    let found = checked.only("warning congestion").says("holds up 3 other ports");
    assert_eq!(found.0["ports"][1]["name"], "node00005 mlx5_0");
}

#[test]
fn waits_that_are_past_or_slight_are_no_warning() {
    check(counted(("leaf002", 1), Counter::TransmitWait, 1 << 30), "").only("info congestion");
    let mut busy = rising(&[("leaf002", 1)], Counter::TransmitWait, 1_000_000);
    busy.stream(busy.port(("node00006", 1)), busy.port(("node00005", 1)), 20_000_000_000);
    check(busy, "").only("info congestion").says("rose by");
    check(rising(&[("leaf002", 1)], Counter::TransmitWait, 500), "").assert_healthy();
}

#[test]
fn a_site_may_set_a_threshold_for_waits() {
    let thresholds = file("PortXmitWait=500");
    let waited = counted(("leaf002", 1), Counter::TransmitWait, 501);
    check(waited, &option("threshold-file", &thresholds)).only("warning congestion");
}

#[test]
fn counters_that_cannot_be_read_are_not_taken_for_zero() {
    let fabric = Faulty::new(tree());
    let leaf = fabric.subnet(|it| it.node("leaf002"));
    fabric.rule(move |sent| {
        (sent.packet.mad.class() == Class::PERF && sent.node == Some(leaf)).then_some(Fault::Lose)
    });
    let checked = check_on(&fabric, "");
    assert!(text(&checked.json["incomplete"][0]["reason"]).contains("leaf002"));

    fabric.rule(|sent| (sent.packet.mad.class() == Class::PERF).then_some(Fault::Lose));
    let checked = check_on(&fabric, "");
    assert!(checked.skips("errors") && checked.skips("congestion"));
}

#[test]
fn counters_behind_a_swapped_or_shared_lid_are_left_out_and_said_to_be() {
    for is_swapped in [false, true] {
        let mut subnet = tree();
        subnet.count(subnet.port(("leaf003", 2)), Counter::SymbolError, 99);
        let lid = |name| subnet.snapshot().topology.lid(subnet.port((name, 0))).unwrap();
        let (second, third) = (lid("leaf002"), lid("leaf003"));
        let fabric = Faulty::new(subnet);
        fabric.patch_attribute("leaf002", move |info: &mut PortInfo| info.set_lid(third));
        if is_swapped {
            fabric.patch_attribute("leaf003", move |info: &mut PortInfo| info.set_lid(second));
        }
        let checked = check_on(&fabric, "--only errors,unresponsive");
        assert_eq!(checked.only("warning errors").ports(), ["leaf002/0", "leaf003/0"]);
        let [omission] = &checked.json["incomplete"].as_array().unwrap()[..] else { panic!() };
        let reason = text(&omission["reason"]);
        assert!(reason.contains("leads to another node hides the counters of 2 nodes"), "{reason}");

        let findings = check_on(&fabric, "").json["findings"].clone();
        let [cause] = &findings.as_array().unwrap()[..] else { panic!("{findings}") };
        let kind = if is_swapped { "route:own-lid:" } else { "duplicate-lid:" };
        assert!(text(&cause["id"]).starts_with(kind), "{cause}");
    }
}
