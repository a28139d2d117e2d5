//! What a fabric's own design shows of the cables between switches, and of whole switches.

use super::fabrics::{FatTree, Hosts, RAILS, THREE_TIERS, TWO_TIERS};
use super::*;
use crate::model::Counter;
use crate::wire::smp::PhysicalState;

const ONLY: &str = "--only uplinks,rails,adapters";

#[test]
fn a_missing_uplink_is_found_with_its_port() {
    let mut subnet = tree();
    subnet.unplug(subnet.port(("leaf003", 6)));
    let checked = check(subnet, "");
    let found = checked.only("warning uplinks").says("has 3 uplinks, where others have 4");
    assert_eq!(found.ports(), ["leaf003/6", "spine002/3"]);
}

#[test]
fn a_leaf_with_fewer_hosts_may_have_fewer_uplinks() {
    let small = Builder::tree(3, 2, 4, 1, 8).switch("small", 8).host("last", ("small", 1));
    let small = small.cable(("small", 7), ("spine001", 4)).build();
    check(small, "").assert_healthy();
}

#[test]
fn an_empty_leaf_and_a_host_on_a_spine_raise_no_alarm() {
    let builder = Builder::tree(3, 2, 4, 1, 8).host("manager", ("spine002", 8)).switch("empty", 8);
    let builder = builder.cable(("empty", 7), ("spine001", 4)).cable(("empty", 8), ("spine002", 4));
    check(builder.build(), "").assert_healthy();
}

/// Pods of two leaves and two spines under two cores, without the spine that is `off`.
fn three_tiers(off: &str) -> Subnet {
    let mut builder = Builder::new().switch("core0", 4).switch("core1", 4);
    for pod in 1..=3 {
        let leaves = [0, 1].map(|number| format!("leaf{pod}{number}"));
        for leaf in &leaves {
            builder = builder.switch(leaf, 4).host(&format!("on-{leaf}"), (leaf, 1));
        }
        for plane in 0..2 {
            let spine = format!("spine{pod}{plane}");
            if spine != off {
                builder =
                    builder.switch(&spine, 4).cable((&spine, 4), (&format!("core{plane}"), pod));
                for (port, leaf) in (1..).zip(&leaves) {
                    builder = builder.cable((leaf, 3 + plane), (&spine, port));
                }
            }
        }
    }
    builder.build()
}

#[test]
fn a_spine_that_is_off_is_one_finding_for_its_pod() {
    check(three_tiers(""), "--only uplinks").assert_healthy();
    let checked = check(three_tiers("spine21"), "--only uplinks");
    assert_eq!(checked.only("warning uplinks").ports(), ["leaf20/4", "leaf21/4"]);
}

#[test]
fn a_core_that_is_off_is_one_finding_for_pods_of_any_size() {
    let cores = ["core00", "core10", "core11", "core20", "core21"];
    let mut builder = cores.iter().fold(Builder::new(), |it, core| it.switch(core, 8));
    for (pod, hosts) in [(1, 2), (2, 2), (3, 1)] {
        let leaf = format!("leaf{pod}");
        builder = builder.switch(&leaf, 8);
        for port in 1..=hosts {
            builder = builder.host(&format!("node{pod}{port}"), (&leaf, port));
        }
        for plane in 0..3 {
            let spine = format!("spine{pod}{plane}");
            builder = builder.switch(&spine, 8).cable((&leaf, 5 + plane), (&spine, 1));
            let above = cores.iter().filter(|core| core.starts_with(&format!("core{plane}")));
            for (port, core) in (2..).zip(above) {
                builder = builder.cable((&spine, port), (core, pod));
            }
        }
    }
    let checked = check(builder.build(), "--only uplinks");
    assert_eq!(checked.only("warning uplinks").ports(), ["spine10/3", "spine20/3", "spine30/3"]);
}

fn unplug(subnet: &mut Subnet, switch: &str, ports: impl IntoIterator<Item = u8>) {
    ports.into_iter().for_each(|port| subnet.unplug(subnet.port((switch, port))));
}

fn switch_off(subnet: &mut Subnet, switch: &str) {
    unplug(subnet, switch, 1..=40);
}

fn carry_traffic(subnet: &mut Subnet, switch: &str) {
    let links: Vec<_> = subnet.snapshot().topology.links_of(subnet.node(switch)).collect();
    for end in links.into_iter().flat_map(<[_; 2]>::from) {
        subnet.count(end, Counter::TransmitDataWords, 1000);
    }
}

#[test]
fn hosts_that_are_off_change_no_verdict_on_a_switch() {
    for hosts_off in [0, 1, 7, 8] {
        let mut subnet = TWO_TIERS.builder().build();
        unplug(&mut subnet, "leaf03", 1..=hosts_off);
        unplug(&mut subnet, "leaf05", 1..=8);
        check(subnet.clone(), ONLY).assert_healthy();
        unplug(&mut subnet, "leaf03", [24]);
        let checked = check(subnet, ONLY);
        let found = checked.only("warning uplinks").says("7 uplinks, where others have 8");
        assert_eq!(found.says("only the pattern suggests").ports(), ["leaf03/24", "spine02/6"]);
    }
}

#[test]
fn a_leaf_that_has_lost_most_uplinks_is_no_small_switch() {
    for lost in [21..=26, 23..=28] {
        let mut subnet = TWO_TIERS.builder().build();
        unplug(&mut subnet, "leaf03", lost.chain([8]));
        check(subnet, ONLY).only("warning uplinks").says("leaf03 has 2 uplinks");
    }
}

#[test]
fn tapered_leaves_are_compared_with_each_other() {
    let mut subnet = TWO_TIERS.builder().build();
    for leaf in ["leaf06", "leaf07", "leaf08"] {
        unplug(&mut subnet, leaf, [22, 24, 26, 28]);
    }
    check(subnet.clone(), ONLY).assert_healthy();
    unplug(&mut subnet, "leaf07", [25]);
    let checked = check(subnet, ONLY);
    let found = checked.only("warning uplinks").says("3 uplinks, where others have 4");
    assert_eq!(found.ports(), ["leaf07/25", "spine03/13"]);
}

#[test]
fn a_port_that_has_carried_traffic_shows_that_a_small_leaf_was_not_built_so() {
    let mut subnet = TWO_TIERS.builder().build();
    let mut used = subnet.clone();
    carry_traffic(&mut used, "leaf04");
    for subnet in [&mut subnet, &mut used] {
        unplug(subnet, "leaf04", (3..=8).chain(23..=28));
    }
    check(subnet, ONLY).assert_healthy();
    check(used, ONLY).only("warning uplinks").says("the ports have carried traffic");
}

#[test]
fn a_disabled_uplink_is_called_that() {
    let mut subnet = TWO_TIERS.builder().build();
    unplug(&mut subnet, "leaf03", [24]);
    change_port(&mut subnet, ("spine02", 6), |it| it.set_physical_state(PhysicalState::Disabled));
    let checked = check(subnet, ONLY);
    let found = checked.only("warning uplinks").says("spine02/6 is disabled");
    assert!(text(&found.0["advice"]).contains("ibportstate spine02 6 enable"), "{checked:#?}");
}

#[test]
fn a_spine_at_which_many_missing_cables_meet_is_named_first() {
    let mut subnet = TWO_TIERS.builder().build();
    unplug(&mut subnet, "spine03", [3, 4, 7, 12]);
    unplug(&mut subnet, "spine01", [15]);
    let checked = check(subnet, ONLY);
    assert_eq!(checked.kinds(), ["warning uplinks"; 5]);
    let found = checked.finding(0).says("4 of the 5 missing uplinks of its pod belong to spine03");
    assert_eq!(found.ports(), ["spine03/12", "spine03/3", "spine03/4", "spine03/7"]);
}

#[test]
fn a_spine_that_has_lost_most_of_its_cables_is_not_absent() {
    let mut subnet = TWO_TIERS.builder().build();
    unplug(&mut subnet, "spine02", 3..=14);
    check(subnet, ONLY)
        .finding(0)
        .says("12 of the 12 missing uplinks of its pod belong to spine02");
}

#[test]
fn an_absent_spine_is_one_finding() {
    let mut subnet = TWO_TIERS.builder().build();
    switch_off(&mut subnet, "spine02");
    let checked = check(subnet, "");
    let found =
        checked.only("warning uplinks").says("A spine is probably absent above leaf[01-08]");
    assert_eq!(found.says("leaf[01-08]/[23-24]").ports().len(), 16);
}

#[test]
fn the_last_of_a_row_of_switches_is_missed_only_if_its_ports_have_carried_nothing() {
    for (switch, words) in [("spine04", "A spine is"), ("leaf08", "A leaf is")] {
        let mut subnet = TWO_TIERS.builder().build();
        let mut used = subnet.clone();
        carry_traffic(&mut used, switch);
        switch_off(&mut subnet, switch);
        switch_off(&mut used, switch);
        check(subnet, ONLY).assert_healthy();
        check(used, ONLY).only("warning uplinks").says(words).says("have carried traffic");
    }
}

#[test]
fn an_absent_leaf_is_one_finding_with_the_hosts_that_it_leaves_short() {
    let mut subnet = RAILS.builder().build();
    switch_off(&mut subnet, "leaf07");
    let checked = check(subnet, "");
    let found = checked.only("warning uplinks").says("rail 3").says("8 hosts have 3 of 4 adapters");
    assert_eq!(found.says("gpu[009-016]").says("leaf06 and leaf08").ports()[0], "spine01/7");
}

#[test]
fn a_switch_that_has_hung_or_is_in_the_baseline_is_not_also_absent() {
    let whole = RAILS.builder().build();
    let before = snapshot_of(whole.clone());
    for switch in ["leaf07", "spine03"] {
        let (mut hung, mut gone) = (whole.clone(), whole.clone());
        hung.hang(hung.node(switch));
        check(hung, "").only("error unresponsive");
        switch_off(&mut gone, switch);
        check(gone, &option("baseline", &before)).only("error changed");
    }
}

#[test]
fn a_port_that_the_plan_leaves_empty_lacks_no_cable() {
    let mut subnet = TWO_TIERS.builder().build();
    unplug(&mut subnet, "leaf03", [24]);
    let plan = file(
        "#StartDevice,StartPort,EndDevice,EndPort\nleaf03,Port 24,,\nleaf03,Port 23,spine02,Port 5\n",
    );
    let checked = check(subnet, &format!("--only cabling,uplinks {}", option("plan", &plan)));
    checked.only("info cabling");
}

#[test]
fn management_hosts_on_any_tier_and_a_pod_that_is_off_raise_no_alarm() {
    let builder = THREE_TIERS.builder().host("ufm1 mlx5_0", ("core03", 40));
    let builder = builder.host("ufm2 mlx5_0", ("spine06", 40)).switch("side", 40);
    let builder = builder.cable(("side", 40), ("spine09", 39)).host("login mlx5_0", ("side", 1));
    let mut subnet = builder.build();
    for leaf in ["leaf13", "leaf14", "leaf15", "leaf16"] {
        unplug(&mut subnet, leaf, 1..=8);
    }
    check(subnet.clone(), ONLY).assert_healthy();
    unplug(&mut subnet, "leaf14", [21]);
    assert_eq!(check(subnet, ONLY).only("warning uplinks").ports(), ["leaf14/21", "spine13/3"]);
}

#[test]
fn a_last_pod_may_be_part_filled() {
    let mut subnet = FatTree { hosts: Hosts::Single(4), ..THREE_TIERS }.builder().build();
    for leaf in ["leaf16", "leaf15", "leaf14"] {
        switch_off(&mut subnet, leaf);
        check(subnet.clone(), ONLY).assert_healthy();
    }
}

#[test]
fn a_torus_gets_no_findings_of_a_tree() {
    let name = |x: u8, y: u8| format!("s{}{}", x % 5, y % 5);
    let places = || (0..5).flat_map(|x| (0..5).map(move |y| (x, y)));
    let mut builder = places().fold(Builder::new(), |it, (x, y)| it.switch(&name(x, y), 8));
    for (x, y) in places() {
        builder = builder.cable((&name(x, y), 5), (&name(x + 1, y), 6));
        builder = builder.cable((&name(x, y), 7), (&name(x, y + 1), 8));
        for port in 1..=(x + 2 * y + 3) % 4 {
            builder = builder.host(&format!("n{x}{y}{port}"), (&name(x, y), port));
        }
    }
    let mut subnet = builder.build();
    unplug(&mut subnet, "s22", [5, 7]);
    check(subnet, ONLY).assert_healthy();
}

#[test]
fn two_leaves_with_the_same_damage_do_not_excuse_each_other() {
    let mut subnet = FatTree { spines: 2, cables: 4, ..TWO_TIERS }.builder().build();
    let mut one_spine = subnet.clone();
    unplug(&mut subnet, "leaf02", [21, 27]);
    unplug(&mut subnet, "leaf06", [23, 25]);
    assert_eq!(check(subnet, ONLY).kinds(), ["warning uplinks"; 2]);
    for leaf in ["leaf02", "leaf06"] {
        unplug(&mut one_spine, leaf, 25..=28);
    }
    assert_eq!(check(one_spine, ONLY).kinds(), ["warning uplinks"; 2]);
}

#[test]
fn a_spine_that_has_lost_just_half_its_leaves_is_named() {
    let mut subnet = TWO_TIERS.builder().build();
    unplug(&mut subnet, "spine02", 5..=12);
    check(subnet, ONLY).finding(0).says("8 of the 8 missing uplinks of its pod belong to spine02");
}

#[test]
fn a_spine_that_has_lost_every_uplink_is_found() {
    let mut subnet = THREE_TIERS.builder().build();
    unplug(&mut subnet, "spine06", 21..=24);
    check(subnet, ONLY).only("warning uplinks").says("spine06 has 0 uplinks, where others have 4");
}

#[test]
fn each_of_several_absent_leaves_is_found() {
    let mut subnet = TWO_TIERS.builder().build();
    let mut used = subnet.clone();
    for leaf in ["leaf03", "leaf06"] {
        carry_traffic(&mut used, leaf);
        switch_off(&mut used, leaf);
        switch_off(&mut subnet, leaf);
    }
    assert_eq!(check(subnet, ONLY).kinds(), ["info uplinks"; 2]);
    let checked = check(used, ONLY);
    assert_eq!(checked.kinds(), ["warning uplinks"; 2]);
    let mut first_ports = [0, 1].map(|it| checked.finding(it).says("A leaf is").ports()[0].clone());
    first_ports.sort();
    assert_eq!(first_ports, ["spine01/11", "spine01/5"]);
}

#[test]
fn a_spines_port_that_is_kept_for_management_is_no_absent_leaf() {
    let mut builder = Builder::new()
        .switch("spine1", 8)
        .switch("spine2", 8)
        .switch("spine3", 8)
        .switch("spine4", 8);
    for leaf in 1..=4 {
        let name = format!("leaf{leaf}");
        builder = builder.switch(&name, 8);
        for port in 1..=4 {
            builder = builder.host(&format!("node{leaf}{port}"), (&name, port));
            builder = builder.cable((&name, 4 + port), (&format!("spine{port}"), leaf + 1));
        }
    }
    check(builder.host("ufm", ("spine1", 1)).build(), ONLY).assert_healthy();
}

#[test]
fn a_switch_on_the_side_is_no_guide_to_where_an_absent_spines_cables_led() {
    let builder = TWO_TIERS.builder().switch("side", 40).host("login mlx5_0", ("side", 1));
    let builder = builder.cable(("side", 24), ("spine03", 39)).cable(("side", 25), ("spine03", 40));
    let mut subnet = builder.build();
    switch_off(&mut subnet, "spine02");
    check(subnet, ONLY).only("warning uplinks").says("A spine is probably absent");
}

#[test]
fn both_far_ports_of_a_bundle_are_known_though_no_whole_bundle_is_left() {
    let mut subnet = TWO_TIERS.builder().build();
    unplug(&mut subnet, "leaf03", [21, 22, 24, 26, 28]);
    let checked = check(subnet, ONLY);
    let found = checked.only("warning uplinks");
    found.says("leaf03/21 has no link, and probably belongs to spine01/5");
    found.says("leaf03/22 has no link, and probably belongs to spine01/6");
}
