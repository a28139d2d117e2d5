//! Links at 2x, in files that do not say which widths are enabled.

use super::*;
use crate::cli::testing::run;

/// The findings, which are the same whether or not the file gives models.
#[track_caller]
fn kinds_in_text(builder: Builder, narrow: &[(&str, u8)]) -> Vec<String> {
    kinds_at("2xHDR", builder, narrow)
}

#[track_caller]
fn kinds_at(rate: &str, builder: Builder, narrow: &[(&str, u8)]) -> Vec<String> {
    let fabric =
        Faulty::new(narrow.iter().fold(builder, |it, &end| it.link_rate(end, rate)).build());
    let [with_models, without] = ["ibnetdiscover", "ibnetdiscover -p"].map(|command| {
        let saved = file(&run_on(fabric.clone(), command).stdout);
        let run = run(&format!("check --json --only link-degraded {}", option("fabric", &saved)));
        Checked { json: run.json(), status: run.status }.kinds()
    });
    assert_eq!(with_models, without);
    with_models
}

const FOUND: [&str; 1] = ["warning link-degraded"];
const QUIET: [&str; 0] = [];

fn leaves() -> Builder {
    Builder::tree(4, 4, 12, 1, 40)
}

#[test]
fn a_lone_narrow_link_is_found() {
    assert_eq!(kinds_in_text(leaves(), &[("leaf002", 3)]), FOUND);
    assert_eq!(kinds_in_text(leaves(), &[("spine002", 3)]), FOUND);
    assert_eq!(kinds_in_text(leaves(), &[("leaf001", 2), ("leaf002", 3)]), [FOUND[0]; 2]);
}

#[test]
fn a_hosts_other_adapter_shows_what_it_should_be() {
    let (first, second) = (("spine001", 20), ("spine002", 21));
    let with_admin = || leaves().host("admin HCA-1", first).host("admin HCA-2", second);
    assert_eq!(kinds_in_text(with_admin(), &[first]), FOUND);
    assert_eq!(kinds_in_text(with_admin(), &[first, second]), QUIET);
}

#[test]
fn a_split_switch_may_have_any_host_at_2x() {
    assert_eq!(kinds_in_text(Builder::tree(2, 2, 12, 1, 81), &[("leaf002", 3)]), QUIET);
}

#[test]
fn narrow_adapters_in_a_pattern_are_by_design() {
    let all = Vec::from_iter((1..=12).map(|port| ("leaf002", port)));
    assert_eq!(kinds_in_text(leaves(), &all), QUIET);
    assert_eq!(kinds_in_text(leaves(), &all[..4]), QUIET);
    assert_eq!(kinds_in_text(leaves(), &all[..2]), ["info link-degraded"; 2]);

    let same_socket = ["leaf001", "leaf002", "leaf003"].map(|leaf| (leaf, 12));
    assert_eq!(kinds_in_text(leaves(), &same_socket), QUIET);

    let ends = [("leaf001", 20), ("leaf002", 21)];
    assert_eq!(
        kinds_in_text(leaves().host("store1", ends[0]).host("store2", ends[1]), &ends),
        QUIET
    );

    let second_adapters = leaves().host("a mlx5_1", ends[0]).host("b mlx5_1", ends[1]);
    let hosts = second_adapters.host("a mlx5_0", ("leaf003", 22)).host("b mlx5_0", ("leaf004", 23));
    assert_eq!(kinds_in_text(hosts, &ends), QUIET);
}

#[test]
fn a_leaf_whose_uplinks_are_all_narrow_is_by_design() {
    let uplinks = ["spine001", "spine002", "spine003", "spine004"].map(|spine| (spine, 2));
    assert_eq!(kinds_in_text(leaves(), &uplinks), QUIET);
}

#[test]
fn a_trunk_that_is_both_narrow_and_slow_is_found() {
    for rate in ["4xEDR", "2xEDR", "2xSDR"] {
        assert_eq!(kinds_at(rate, leaves(), &[("spine002", 3)]), FOUND, "{rate}");
    }
}

#[test]
fn links_that_have_fallen_back_are_no_generation() {
    let hosts = Vec::from_iter((1..=12).map(|port| ("leaf001", port)));
    for rate in ["1xSDR", "1xHDR", "4xSDR"] {
        for fallen in [3, 9] {
            let kinds = kinds_at(rate, Builder::fat_tree(1, 0, 12), &hosts[..fallen]);
            assert_eq!(kinds, FOUND.repeat(fallen), "{rate}");
        }
    }
}
