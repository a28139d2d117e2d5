use serde_json::json;

use crate::cli::testing::{Run, run, run_on};
use crate::simulator::{Builder, Faulty};

fn leaf() -> Builder {
    Builder::new().switch("leaf", 3).host("a", ("leaf", 1)).host("b", ("leaf", 2))
}

fn on(fabric: Builder, options: &str) -> Run {
    run_on(Faulty::new(fabric.build()), &format!("iblinkinfo {options}"))
}

#[test]
fn a_switch_takes_its_capabilities_from_port_0() {
    assert_eq!(
        on(leaf().link_rate(("b", 1), "2xHDR"), "--switches-only").stdout,
        "Switch: 0x0c42a10300000100 leaf:
           3    1[  ] ==( 4X        53.125 Gbps Active/  LinkUp)==>       1    1[  ] \"a\" ( )
           3    2[  ] ==( 2X        53.125 Gbps Active/  LinkUp)==>       2    1[  ] \"b\" ( )
           3    3[  ] ==(                Down/ Polling)==>             [  ] \"\" ( )\n"
    );
}

#[test]
fn a_link_below_what_both_ends_support_could_be_better() {
    let mut subnet = leaf().build();
    subnet.run_at(subnet.port(("b", 1)), "1xEDR".parse().unwrap());
    let stdout = run_on(Faulty::new(subnet), "iblinkinfo --cas-only").stdout;
    assert!(stdout.contains("\"leaf\" (Could be 4X Could be 53.125 Gbps)\n"), "{stdout}");
}

#[test]
fn a_topology_file_does_not_tell_what_a_link_could_be() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let path = file.path().display();
    run_on(Faulty::new(leaf().build()), &format!("ibnetdiscover {path}"));
    let stdout = run(&format!("iblinkinfo --fabric {path}")).stdout;
    assert!(stdout.contains("\"b\" ( )") && !stdout.contains("Could be"), "{stdout}");
}

#[test]
fn the_json_has_only_the_ports_that_are_shown() {
    let document = on(leaf(), "-d --json").json();
    assert_eq!(document["nodes"].as_array().unwrap().len(), 1);
    assert_eq!(
        document["nodes"][0]["ports"],
        json!([{
            "node_guid": "0x0c42a10300000100", "name": "leaf",
            "port": 3, "label": null, "port_guid": "0x0c42a10300000100", "lid": 3, "lmc": 0,
            "state": "down", "physical_state": "polling", "rate": null,
            "vl_capacity": null, "hoq_life": null, "vl_stall_count": null, "peer": null,
        }])
    );
}

#[test]
fn a_scan_from_an_adapter_says_where_it_is_really_cabled() {
    let text = on(leaf(), "-G 0xb8599f0300000201");
    assert!(text.stdout.contains("==>       3    1[  ] \"leaf\""), "{}", text.stdout);
    assert!(text.stderr.contains("b is really cabled to port 2 of leaf"), "{}", text.stderr);
    let document = on(leaf(), "-G 0xb8599f0300000201 --json").json();
    assert_eq!(document["nodes"][0]["ports"][0]["peer"]["port"], 2);
}

#[test]
fn a_change_to_a_single_node_is_not_kept_quiet() {
    let folder = tempfile::tempdir().unwrap();
    let cache = folder.path().join("cache").display().to_string();
    run_on(Faulty::new(leaf().build()), &format!("ibnetdiscover --cache {cache}"));
    let grown = || leaf().host("c", ("leaf", 3));
    let text = on(grown(), &format!("-D 0,1 --diff {cache}"));
    assert!(text.stdout.is_empty() && text.stderr.contains("has changed"), "{text:?}");
    let document = on(grown(), &format!("-D 0,1 --diff {cache} --json")).json();
    assert_eq!(document["differences"][0]["new"]["ports"][0]["peer"]["name"], "c");
}

#[test]
fn a_bad_number_is_refused_before_the_fabric_is_opened() {
    for (options, named) in [("-n 1x", "hops"), ("-S leaf3", "port GUID"), ("-D 0,x", "\"x\"")] {
        let refused = run(&format!("iblinkinfo {options}"));
        assert!(refused.status == 255 && refused.stderr.contains(named), "{refused:?}");
    }
}

#[test]
fn what_the_legacy_tool_passes_over_changes_nothing() {
    for options in ["surplus", "--diffcheck port,,lid,", "-o 1000"] {
        let listed = on(leaf(), options);
        assert_eq!((listed.status, listed.stdout), (0, on(leaf(), "").stdout), "{options}");
    }
    assert!(on(leaf(), "-o 1000").stderr.contains("at most 128"));
    assert_eq!(on(leaf(), "-D 1").stdout, on(leaf(), "-D 0").stdout);
}
