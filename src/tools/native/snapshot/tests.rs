use std::fs;
use std::time::Duration;

use serde_json::json;
use tempfile::NamedTempFile;

use crate::cli::Surroundings;
use crate::cli::testing::{Run, run, run_in, run_on};
use crate::collect::kinds::{self, Frequency};
use crate::simulator::{Offline, demo};

/// The lab's mixed fabric, in files that rdma-core, OpenSM and ibdiag wrote.
const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/mixed");

fn on_demo(line: &str) -> Run {
    run_on(Offline::with_virtual_clock(demo(Duration::from_secs(1))), line)
}

fn demo_snapshot(options: &str) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    assert_eq!(on_demo(&format!("snapshot {options} '{}'", file.path().display())).status, 0);
    file
}

fn on_file(file: &NamedTempFile, line: &str) -> Run {
    run(&format!("--fabric '{}' {line}", file.path().display()))
}

fn on_fixture(name: &str, line: &str) -> Run {
    run(&format!("--fabric '{FIXTURES}/{name}' {line}"))
}

fn undated(text: &str) -> Vec<&str> {
    text.lines().filter(|line| !line.contains("generated on")).collect()
}

#[track_caller]
fn assert_prints_fixture(run: &Run, name: &str) {
    let expected = fs::read_to_string(format!("{FIXTURES}/{name}")).unwrap();
    assert_eq!(undated(&run.stdout), undated(&expected), "{}", run.stderr);
}

#[test]
fn the_json_says_what_was_saved() {
    let mut report = on_demo("snapshot --json /dev/null").json();
    assert!(report["time"].take().as_str().unwrap().parse::<jiff::Timestamp>().is_ok());
    assert_eq!(report["gaps"].take()[0]["port"], 6);
    let parts: Vec<_> = kinds::at_least(Frequency::EverySnapshot).map(|kind| kind.0).collect();
    let released = ["unicast", "multicast", "pkeys", "counters", "subnet_managers", "port_extras"];
    assert!(parts.starts_with(&released) && !parts.contains(&"firmware"), "{parts:?}");
    let expected = json!({
        "gaps": null, "file": "/dev/null", "time": null, "parts": parts,
        "nodes": 49, "switches": 6, "links": 59, "unanswered": [], "dropped_links": [],
    });
    assert_eq!(report, expected);
}

#[test]
fn commands_print_from_a_snapshot_what_they_print_live() {
    let file = demo_snapshot("--full");
    for line in [
        "iblinkinfo -l -p",
        "ibqueryerrors --data -r",
        "dump_fts",
        "dump_fts -M",
        "ibtracert 3 42",
        "perfquery -x -a 103",
        "perfquery 3",
        "sminfo",
        "smpquery nodeinfo 17",
        "smpquery portinfo 202 3",
        "smpquery sl2vl 102 39",
        "smpquery vlarb 42",
        "smpquery pkeys 104 9",
        "smpquery -G guidinfo 0xb8599f0300002a01",
        "vendstat -N 31",
    ] {
        let (live, saved) = (on_demo(line), on_file(&file, line));
        assert_eq!(live.stdout.contains("iberror"), line.ends_with(" 17"), "{line}: {live:?}");
        assert_eq!((saved.stdout, saved.status), (live.stdout, live.status), "{line}");
    }
}

#[test]
fn a_snapshot_refuses_changes_and_admits_what_it_lacks() {
    let file = demo_snapshot("");
    for (line, kind) in [
        ("ibportstate 101 3 disable", "read_only"),
        ("perfquery -R 101 3", "read_only"),
        ("smpquery sl2vl 101 3", "not_recorded"),
        ("perfquery -X 101 3", "not_recorded"),
        ("vendstat -i 3", "not_recorded"),
        ("smpquery -C mlx5_1 nodeinfo 3", "no_device"),
    ] {
        let refused = on_file(&file, &format!("--json {line}"));
        assert_eq!(refused.json()["error"]["kind"], kind, "{line}");
        assert_ne!(refused.status, 0, "{line}");
    }
}

/// The fixtures are never to be written again.
#[test]
fn snapshots_of_every_format_version_can_be_read() {
    ["version1.snap", "version2.snap"].into_iter().for_each(assert_holds_the_mixed_fabric);
}

fn assert_holds_the_mixed_fabric(fixture: &str) {
    let read = |line| on_fixture(fixture, line);
    assert_prints_fixture(&read("ibnetdiscover -f"), "ibnetdiscover-f.txt");
    assert_prints_fixture(&read("dump_fts"), "dump_fts.txt");
    assert!(read("perfquery 3 1").stdout.contains("SymbolErrorCounter:..............77\n"));
    assert!(read("ibstat").stdout.contains("Firmware version: 20.31.1014"));
    assert!(read("saquery --src-to-dst 3:4").stdout.contains("pkt_life................0x92"));
    assert!(read("sminfo").stdout.contains("sm guid 0xb8599f0300001001"));
    assert!(read("smpquery pkeys 20 1").stdout.starts_with("   0: 0xffff 0x0000"));
    assert!(read("smpquery sl2vl 21 2").stdout.contains("in  8, out  2: | 0| 1| 2| 3|"));
}

#[test]
fn files_of_other_programs_are_recognised() {
    assert_prints_fixture(&on_fixture("ibnetdiscover-g.txt", "ibnetdiscover"), "ibnetdiscover.txt");
    for routes in ["dump_fts.txt", "opensm-lfts.dump", "opensm.fdbs"] {
        let line = format!("--fabric-routes '{FIXTURES}/{routes}' dump_fts");
        assert_prints_fixture(&on_fixture("opensm-subnet.lst", &line), "dump_fts.txt");
    }
    let cache = NamedTempFile::new().unwrap();
    on_demo(&format!("ibnetdiscover --cache '{}'", cache.path().display()));
    assert_eq!(on_file(&cache, "iblinkinfo").stdout, on_demo("iblinkinfo").stdout);
}

#[test]
fn a_timeout_in_a_capture_is_a_finding() {
    let complaint = "src/query_smp.c:195; umad (DR path slid 0; dlid 0; 0,1,3 Attr 0x11:0) \
                     bad status 110; Connection timed out\n";
    let records = fs::read_to_string(format!("{FIXTURES}/ibnetdiscover.txt")).unwrap();
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, complaint.to_owned() + &records).unwrap();
    let checked = on_file(&file, "check --only unresponsive");
    assert_eq!(checked.status, 2);
    assert!(checked.stdout.contains("id unresponsive:0x0c42a10300010000/3\n"), "{checked:?}");
}

#[test]
fn a_listing_of_links_is_a_baseline() {
    let line = format!("check --only changed --baseline '{FIXTURES}/iblinkinfo.txt'");
    assert_eq!(on_fixture("version2.snap", &line).status, 0);
    let listing = fs::read_to_string(format!("{FIXTURES}/iblinkinfo.txt")).unwrap();
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, listing.replace("( 2X", "( 1X")).unwrap();
    let checked = on_file(&file, &line);
    assert_eq!(checked.status, 1);
    assert!(checked.stdout.contains("2xHDR") && checked.stdout.contains("1xHDR"), "{checked:?}");
}

#[test]
fn what_a_topology_file_does_not_say_is_not_made_up() {
    let read = |line: &str| on_fixture("ibnetdiscover.txt", line);
    let port = &read("--json smpquery portinfo 3").json()["port_info"];
    assert_eq!((&port["lid"], &port["sm_lid"]), (&json!(3), &json!(null)));
    assert!(
        read("smpquery switchinfo 20").stdout.contains("LinearFdbTop:....................<not")
    );
    assert_eq!(read("dump_fts").stdout, "");
    assert!(read("ibstat").stdout.contains("SM lid: 0\n\t\tCapability mask: 0x00000000\n"));
    let switch = &on_fixture("ibnetdiscover-p.txt", "--json iblinkinfo -S 0x0002c90300020000")
        .json()["nodes"][0];
    let port = &switch["ports"][1];
    assert_eq!(port["rate"], "4xFDR10");
    for unknown in
        [&switch["system_guid"], &switch["vendor_id"], &switch["device_id"], &port["hoq_life"]]
    {
        assert!(unknown.is_null(), "{switch}");
    }
    for line in [
        "smpquery pkeys 3",
        "ibroute 20",
        "ibroute -M 20",
        "ibtracert 3 4",
        "ibportstate 20 1",
        "perfquery 3 1",
        "sminfo",
    ] {
        let refused = read(line);
        assert!(refused.stderr.contains("not recorded in the saved fabric"), "{line}: {refused:?}");
    }
}

#[test]
fn the_environment_names_a_fabric_and_standard_error_says_so() {
    let saved_fabric = Some(format!("{FIXTURES}/version1.snap").into());
    let listed = run_in(Surroundings { saved_fabric, ..Surroundings::default() }, "ibswitches");
    assert_eq!(listed.stdout.lines().count(), 4);
    assert!(listed.stderr.contains("IBDIAG_FABRIC"));
}

#[test]
fn a_file_that_is_no_fabric_is_named_with_the_cause() {
    let file = NamedTempFile::new().unwrap();
    let snapshot = fs::read(format!("{FIXTURES}/version1.snap")).unwrap();
    for (content, cause) in [
        (&b""[..], "is empty"),
        (b"hello\n", "describes no nodes"),
        (&snapshot[..999], "truncated"),
    ] {
        fs::write(&file, content).unwrap();
        let refused = on_file(&file, "ibswitches");
        let path = file.path().to_str().unwrap();
        assert!(refused.stderr.contains(path) && refused.stderr.contains(cause), "{refused:?}");
        assert_ne!(refused.status, 0);
    }
}

#[test]
fn part_of_a_fabric_is_never_passed_over_in_silence() {
    let file = NamedTempFile::new().unwrap();
    let text = |name: &str| fs::read_to_string(format!("{FIXTURES}/{name}")).unwrap();
    for (kind, id, is_refused) in [("Switch", 'S', true), ("Ca", 'H', false)] {
        let island = format!("{kind} 2 \"{id}-0000000000000099\" # \"spare\"\n");
        fs::write(&file, text("ibnetdiscover.txt") + &island).unwrap();
        let listed = on_file(&file, "ibswitches");
        assert!(listed.stderr.contains("1 of its 12 nodes, such as spare (0x"), "{listed:?}");
        assert_eq!(listed.status != 0, is_refused);
    }
    let tables = text("dump_fts.txt");
    fs::write(&file, &tables[..tables.rfind("Unicast").unwrap()]).unwrap();
    let line = format!("--fabric-routes '{}' ibswitches", file.path().display());
    let listed = on_fixture("ibnetdiscover.txt", &line);
    assert!(
        listed.stderr.contains("no table for 1 of the switches, such as MF0;leaf1"),
        "{listed:?}"
    );
}
