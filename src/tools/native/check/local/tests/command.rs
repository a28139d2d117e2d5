use serde_json::json;

use super::{DOWN, Machine, verdict_of};
use crate::cli::testing::run;

#[test]
fn the_first_line_names_every_fault_and_the_rest_explains_them() {
    let host = Machine::with(8).add("mlx5_bond_0", 1, &[("link_layer", "Ethernet")]);
    host.set_port("mlx5_2", DOWN);
    host.set_port("mlx5_3", DOWN);
    host.set_port("mlx5_2", &[("counters/link_downed", "1")]);
    host.set_port("mlx5_3", &[("counters/port_xmit_packets", "72")]);
    host.set_port("mlx5_5", &[("rate", "100 Gb/sec (2X HDR)")]);
    let expected = "\
mlx5_[2-3] down; mlx5_5 at 2xHDR, not 4xHDR
2 errors, 1 warning (7 checks of 8 adapters: mlx5_[0-7])
Passed over mlx5_bond_0 (Ethernet)

error    mlx5_2 is down
         its counters show that it has had a link
         > Check its cable, and the switch's port.
         id link-state:mlx5_2/1
";
    let run = host.run("--adapters 8");
    assert!(run.stdout.starts_with(expected), "{}", run.stdout);
}

#[test]
fn a_name_cannot_break_the_first_line() {
    let host = Machine::with(0).add("a\"$(b)|\x1b\n`c", 1, DOWN);
    let run = host.run("");
    assert_eq!(verdict_of(&run), "2 a__(b)____c down");
    assert!(!run.stdout.contains('\x1b'), "{run:?}");
}

#[test]
fn an_ignored_finding_leaves_the_first_line() {
    let host = Machine::with(2).add("ibP1s0", 1, DOWN);
    host.set("mlx5_0", "fw_ver", "20.1.1");
    let ignoring = |ids| host.verdict(&format!("--ignore {}", host.file(ids)));
    assert_eq!(ignoring("firmware:mlx5_0"), "2 ibP1s0 down");
    assert!(ignoring("firmware:mlx5_0\nlink-state:ibP1s0/1").starts_with("0 Healthy, 2 ignored"));
}

#[test]
fn only_the_command_line_narrows_the_check_to_a_device_or_port() {
    let host = Machine::with(1).add("mlx4_0", 1, &[]).add("mlx4_0", 2, DOWN);
    for options in ["-C mlx5_0", "-P 1", "-C mlx4_0 -P 1", "-C mlx4_0:1"] {
        assert_eq!(host.run(options).status, 0, "{options}");
    }
    assert_eq!(host.verdict("-C mlx4_0"), "2 mlx4_0/2 down");
    for (options, words) in [("-C mlx5_9", "no device \"mlx5_9\""), ("-P 3", "no such port 3")] {
        let run = host.run(options);
        assert!(run.status == 3 && run.stderr.contains(words), "{run:?}");
    }
    assert_eq!(host.verdict(&format!("-z {}", host.file("CA=mlx5_0"))), "2 mlx4_0/2 down");
}

#[test]
fn excluding_what_has_vanished_hides_no_fault() {
    let run = Machine::with(1).run("--adapters 2 --exclude mlx5_3");
    assert_eq!(verdict_of(&run), "2 1 of 2 adapters up");
    assert!(run.stderr.contains("--exclude names mlx5_3, which this host lacks"), "{run:?}");
}

#[test]
fn options_that_do_not_fit_are_refused() {
    let all_skipped = "--skip no-lid,link-state,link-degraded,adapters,errors,pcie,firmware";
    let wrong =
        ["--plan x", "--baseline x", "--html x", "--worklist x", "--hosts x", "--only pcie,route"];
    let idle = ["--adapters 1 --skip adapters", "--expect 4xHDR --only pcie"];
    for options in wrong.into_iter().chain([all_skipped, "--adapters 0"]).chain(idle) {
        let run = Machine::with(1).run(&format!("--json {options}"));
        assert_eq!((run.status, &run.json()["error"]["kind"]), (3, &json!("usage")), "{options}");
    }
    for options in ["--adapters 1", "--exclude mlx5_0"] {
        assert_eq!(run(&format!("--demo check --json {options}")).json()["error"]["kind"], "usage");
    }
    assert_eq!(Machine::with(1).run("--exclude mlx5_[").status, 3);
}

#[test]
fn the_demo_has_one_adapter_and_a_saved_fabric_no_host() {
    let demo = run("--demo check --local --adapters 1");
    let expected =
        "Healthy (5 checks of 1 adapter: mlx5_0)\nSkipped errors, pcie: the demo has no sysfs\n";
    assert_eq!((demo.status, &*demo.stdout), (0, expected));
    assert_eq!(run("--demo check --local --exclude mlx5_0").status, 2);
    let saved = run("--fabric tests/lab/cases/mixed.topo check --local --json");
    assert_eq!((saved.status, &saved.json()["error"]["kind"]), (3, &json!("not_recorded")));
}

#[test]
fn json_has_the_reason_the_adapters_and_findings_like_any_other() {
    let host =
        Machine::with(1).add("mlx5_1", 1, DOWN).add("rxe0", 1, &[("link_layer", "Ethernet")]);
    let json = host.run("--json --only link-state,pcie").json();
    let summary = json!({
        "status": "errors", "errors": 1, "warnings": 0, "infos": 0, "ignored": 0,
        "reason": "mlx5_1 down", "links": 1, "checks": ["link-state", "pcie"],
    });
    assert_eq!(json["summary"], summary);
    assert_eq!(json["passed_over"], json!([{"name": "rxe0", "reason": "ethernet"}]));
    assert_eq!(json["adapters"][0]["pcie"]["active"], json!({"generation": 4, "lanes": 16}));
    assert_eq!(json["adapters"][0]["ports"][0]["rate"], "4xHDR");
    let port = json!({
        "name": "mlx5_1", "node_guid": "0x0002c90300001000", "port": 1, "label": null,
        "port_guid": "0x0002c90300000002", "lid": null,
    });
    assert_eq!(json["findings"][0]["ports"], json!([port]));
}

#[test]
fn a_host_with_no_link_is_faulty_though_a_check_that_was_asked_for_has_nothing_to_do() {
    let host = Machine::with(0).add("mlx5_0", 1, DOWN);
    assert_eq!(host.verdict("--only link-state,no-lid"), "2 mlx5_0 down");
}
