use serde_json::json;

use crate::cli::testing::{Run, run, run_on};
use crate::simulator::{Builder, Faulty};
use crate::wire::Layout;
use crate::wire::smp::UnicastBlock;

/// Two leaves with six hosts each, whose uplinks are the ports 37 and 38.
fn fabric() -> Faulty {
    Faulty::new(Builder::tree(2, 2, 6, 1, 38).build())
}

/// Saves a fabric's two files, lets `edit` at the tables, and checks them.
fn check(faulty: &Faulty, edit: fn(String) -> String, options: &str) -> Run {
    let folder = tempfile::tempdir().unwrap();
    let [tables, cache] = ["lfts", "cache"].map(|name| folder.path().join(name));
    std::fs::write(&tables, edit(run_on(faulty.clone(), "dump_lfts.sh").stdout)).unwrap();
    let (tables, cache) = (tables.display(), cache.display());
    assert_eq!(run_on(faulty.clone(), &format!("ibnetdiscover --cache {cache}")).status, 0);
    run(&format!("check_lft_balance.pl -l {tables} -i {cache} {options}"))
}

#[test]
fn an_idle_uplink_past_port_36_is_found() {
    let faulty = fabric();
    let even = check(&faulty, |text| text, "");
    assert_eq!((even.status, even.stdout.as_str()), (0, ""));

    faulty
        .patch_attribute("leaf001", |block: &mut UnicastBlock| block.bytes_mut()[7..=12].fill(38));
    let guid = faulty.subnet(|subnet| subnet.snapshot().topology[subnet.node("leaf001")].guid());
    let name = "MF0;leaf001:MQM8700/U1";
    assert_eq!(
        check(&faulty, |text| text.replace('\n', "\r\n"), "").stdout,
        format!("Unbalanced Switch Port Usage: {name}, {guid}\nPort 037: 0\nPort 038: 6\n")
    );
    assert_eq!(
        check(&faulty, |text| text, "--json").json(),
        json!({"switches": [{
            "name": name, "node_guid": guid, "balanced": false,
            "ports": [{"port": 37, "lids": 0}, {"port": 38, "lids": 6}],
        }]})
    );
}

#[test]
fn files_that_do_not_fit_are_errors() {
    let cut = check(&fabric(), |text| text[..text.find("valid").unwrap() - 3].into(), "");
    assert!(cut.status == 255 && cut.stderr.contains("truncated"), "{cut:#?}");
    let foreign = check(&fabric(), |text| text.replacen(" guid 0x0", " guid 0x7", 1), "");
    assert!(foreign.status == 255 && foreign.stderr.contains("has no switch 0x7"), "{foreign:#?}");
}

#[test]
fn only_the_demo_needs_no_files() {
    assert_eq!(run("--demo check_lft_balance -v").stdout.matches("Switch Port Usage").count(), 6);
    assert_eq!(run("check_lft_balance -v").status, 2);
}
