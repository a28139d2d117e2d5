use super::*;
use crate::wire::smp::{Mtu, NodeInfo, VirtualLanes};

#[test]
fn a_link_below_what_both_ends_enable_is_degraded() {
    for rate in ["1xHDR", "2xHDR", "4xEDR", "4xSDR"] {
        let mut subnet = tree();
        subnet.run_at(subnet.port(("leaf002", 5)), rate.parse().unwrap());
        let checked = check(subnet, "");
        let found = checked.only("warning link-degraded").says(rate).says("4xHDR enabled");
        assert_eq!(
            (found.ports(), checked.status),
            (vec!["leaf002/5".into(), "spine001/2".into()], 1)
        );
    }
}

#[test]
fn an_older_adapter_at_its_best_is_found_only_if_more_is_expected() {
    let fabric = Faulty::new(Builder::fat_tree(4, 4, 4).rate(("node00005", 1), "4xEDR").build());
    fabric.patch_attribute("node00005", |info: &mut NodeInfo| info.set_device_id(0x1013));
    check_on(&fabric, "").assert_healthy();
    check_on(&fabric, "--expect 4xEDR").assert_healthy();
    check_on(&fabric, "--expect 4xhdr").only("warning link-degraded").says("4xHDR is expected");
}

#[test]
fn the_odd_one_out_is_found_but_not_a_split_port_or_a_generation() {
    let with_slow = |hosts: u8, rate| {
        let names = (1..=hosts).map(|number| format!("node{number:05}"));
        let slow = |it: Builder, name: String| it.link_rate((&name, 1), rate);
        check(names.fold(Builder::fat_tree(4, 4, 4), slow).build(), "")
    };
    with_slow(1, "4xEDR").only("warning link-degraded").says("15 other links");
    with_slow(1, "2xHDR").assert_healthy();
    with_slow(4, "4xEDR").assert_healthy();
}

/// As `ibnetdiscover -p` saves it, which gives no models.
fn check_without_models(builder: Builder) -> Checked {
    let ports = file(&run_on(Faulty::new(builder.build()), "ibnetdiscover -p").stdout);
    let line = format!("check --json --only link-degraded {}", option("fabric", &ports));
    let run = crate::cli::testing::run(&line);
    Checked { json: run.json(), status: run.status }
}

#[test]
fn without_models_a_link_that_no_older_device_explains_is_degraded() {
    let with = |end, rate| check_without_models(Builder::fat_tree(4, 4, 4).link_rate(end, rate));
    for rate in ["1xSDR", "1xHDR", "4xSDR"] {
        let checked = with(("node00006", 1), rate);
        let found = checked.only("warning link-degraded").says("15 other links");
        assert_eq!(found.ports(), ["leaf002/2", "node00006/1"]);
    }
    with(("leaf002", 5), "4xEDR").only("warning link-degraded").says("4xHDR");
}

#[test]
fn without_models_an_adapter_that_may_be_older_is_only_noted() {
    let checked =
        check_without_models(Builder::fat_tree(4, 4, 4).link_rate(("node00006", 1), "4xEDR"));
    checked.only("info link-degraded").says("3 other links");
    assert_eq!(checked.status, 0);

    let model = "MT4123 ConnectX6   Mellanox Technologies";
    let twins =
        Builder::tree(1, 1, 3, 1, 8).host(model, ("leaf001", 4)).host(model, ("leaf001", 5));
    check_without_models(twins.rate(("leaf001", 5), "4xEDR")).only("warning link-degraded");
}

#[test]
fn without_models_a_host_whose_links_are_all_slower_is_an_older_one() {
    let (first, second) = (("leaf001", 8), ("leaf002", 8));
    let one_slow = || {
        let tree = Builder::tree(2, 1, 4, 1, 12);
        tree.host("admin HCA-1", first).host("admin HCA-2", second).link_rate(first, "4xEDR")
    };
    check_without_models(one_slow()).only("info link-degraded");
    check_without_models(one_slow().link_rate(second, "4xEDR")).assert_healthy();
}

#[test]
fn without_models_an_older_switch_and_its_hosts_raise_no_alarm() {
    let mut builder =
        Builder::tree(3, 1, 10, 1, 12).switch("old", 4).cable(("old", 4), ("spine001", 4));
    builder = builder.host("a", ("old", 1)).host("b", ("old", 2));
    let builder =
        [1, 2, 4].into_iter().fold(builder, |it, port| it.link_rate(("old", port), "4xFDR"));
    let checked = check_without_models(builder);
    assert_eq!(checked.only("info link-degraded").ports(), ["old/4", "spine001/4"]);
}

#[test]
fn mixed_generations_are_healthy() {
    let leaf = Builder::new().switch("leaf", 8);
    let rates = ["4xHDR", "2xHDR", "4xFDR10", "1xSDR", "4xFDR", "4xQDR"];
    let plug = |it: Builder, (port, rate)| it.host(rate, ("leaf", port)).link_rate((rate, 1), rate);
    check((1..).zip(rates).fold(leaf, plug).build(), "").assert_healthy();
}

#[test]
fn ends_that_disagree_are_one_finding() {
    let mut subnet = tree();
    change_port(&mut subnet, ("node00002", 1), |info| {
        info.set_neighbor_mtu_bytes(Mtu(3));
        info.set_operational_vls(VirtualLanes(5));
    });
    let checked = check(subnet, "");
    let found = checked.only("warning link-mismatch").says("1024").says("virtual lanes");
    assert_eq!(found.ports(), ["leaf001/2", "node00002/1"]);
}
