//! The commands on the files of an ibdiagnet run.

use std::collections::BTreeSet;
use std::fs;
use std::io::Write;
use std::path::Path;

use flate2::{Compression, write::GzEncoder};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::cli::testing::{Run, run};
use crate::formats::load_fabric;
use crate::model::Snapshot;

const FOLDER: &str = "tests/fixtures/ibdiagnet2";
const TOPOLOGIES: [&str; 4] = ["db_csv", "net_dump", "lst", "ibnetdiscover"];

fn file(extension: &str) -> String {
    format!("{FOLDER}/ibdiagnet2.{extension}")
}

fn content(extension: &str) -> String {
    fs::read_to_string(file(extension)).unwrap()
}

fn on(path: impl AsRef<Path>, line: &str) -> Run {
    run(&format!("--fabric '{}' {line}", path.as_ref().display()))
}

fn folder_of(files: &[(&str, String)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, content) in files {
        fs::write(folder.path().join(name), content).unwrap();
    }
    folder
}

/// Each finding's severity, check and message.
fn findings(run: &Run) -> Vec<String> {
    let line = |it: &Value| {
        ["severity", "check", "message"].map(|key| it[key].as_str().unwrap()).join(" ")
    };
    run.json()["findings"].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn any_of_the_files_is_a_baseline_and_a_plan_for_any_other() {
    let all = || TOPOLOGIES.map(file).into_iter().chain([FOLDER.to_owned()]);
    for (old, new) in all().flat_map(|old| all().map(move |new| (old.clone(), new))) {
        let diff = run(&format!("diff {old} {new}"));
        assert_eq!(diff.status, 0, "{old} {new}: {diff:?}");
        let check =
            on(&new, &format!("check --only changed,cabling --baseline {old} --plan {old}"));
        assert!(check.stdout.starts_with("Healthy"), "{old} {new}: {check:?}");
    }
}

#[test]
fn check_judges_all_that_the_folder_holds() {
    let checked = on(FOLDER, "check --json");
    let found = findings(&checked);
    let expected = [
        "error errors SymbolErrorCounter rose by 25 in 10.0 s, from 70000",
        "warning firmware Firmware 31.2012.1024 on 0x0002c90300000b00",
        "info link-state 0x0002c90300000c00/2 (cage 1/2) is disabled",
        "info duplicate-name 2 switches are called \"Quantum-2 Mellanox Technologies\"",
    ];
    assert_eq!(found.len(), expected.len(), "{found:#?}");
    for (finding, start) in found.iter().zip(expected) {
        assert!(finding.starts_with(start), "{finding}");
    }
    assert_eq!(checked.json()["summary"]["routes"], 6);
}

#[test]
fn a_snapshot_of_the_folder_loses_nothing() {
    let folder = TempDir::new().unwrap();
    let fresh = folder.path().join("fresh.snap");
    assert_eq!(on(FOLDER, &format!("snapshot --full '{}'", fresh.display())).status, 0);
    // The fixture is never to be written again.
    for saved in [&fresh, Path::new("tests/fixtures/imported.snap")] {
        let check = "check --skip module,ber,hardware,pcie";
        for line in [check, "dump_fts", "iblinkinfo", "perfquery -x 2 1 --json", "sminfo"] {
            assert_eq!(on(saved, line).stdout, on(FOLDER, line).stdout, "{line}");
        }
    }
    assert_eq!(on(&fresh, "check").stdout, on(FOLDER, "check").stdout);
}

fn load(path: impl AsRef<Path>) -> Snapshot {
    load_fabric(path.as_ref(), &|fault| panic!("{fault}")).unwrap()
}

/// What each port's and each device's registers say, and the firmware.
fn readings(snapshot: &Snapshot) -> BTreeSet<String> {
    let topology = &snapshot.topology;
    let ports = topology.ports().map(|(id, _)| {
        let firmware = snapshot.firmware(id.node).map(|it| it.firmware_version());
        let readings = (snapshot.physical(id), snapshot.hardware(id.node), firmware);
        format!("{:?} {readings:?}", topology.key(id))
    });
    ports.collect()
}

fn with_cables(content_of_cables: impl AsRef<[u8]>) -> TempDir {
    let folder = folder_of(&[("ibdiagnet2.db_csv", content("db_csv"))]);
    fs::write(folder.path().join("ibdiagnet2.cables"), content_of_cables).unwrap();
    folder
}

#[test]
fn a_plain_snapshot_of_the_folder_keeps_modules_temperatures_and_firmware() {
    let folder = TempDir::new().unwrap();
    let saved = folder.path().join("saved.snap");
    assert_eq!(on(FOLDER, &format!("snapshot '{}'", saved.display())).stderr, "");
    assert_eq!(readings(&load(&saved)), readings(&load(FOLDER)));
    assert!(readings(&load(&saved)).iter().any(|line| line.contains("CORE01")));
}

#[test]
fn modules_go_with_any_of_the_topologies() {
    for kind in TOPOLOGIES {
        let hot = content("cables").replace("55C", "77C");
        let folder = folder_of(&[(&format!("a.{kind}"), content(kind)), ("a.cables", hot)]);
        let checked = on(folder.path(), "check --only module --json");
        assert_eq!(findings(&checked).len(), 1, "{checked:?}");
        assert!(checked.stdout.contains("77.0 C, over the limit of 75.0 C"), "{checked:?}");
    }
}

#[test]
fn check_finds_a_dim_lane_once_though_both_ports_of_its_module_list_it() {
    let dim = with_cables(content("cables").replace("65534.000", "65524.000"));
    let checked = on(dim, "check --only module --json");
    let found = findings(&checked);
    assert!(found.len() == 1 && found[0].contains("Dim light on lane 2 at core/1"), "{found:?}");
    assert!(checked.stdout.contains("-12.00 dBm, under the limit of -8.00 dBm"), "{checked:?}");
}

#[test]
fn a_list_of_modules_reads_alike_however_it_was_saved() {
    let windows = format!("\u{feff}{}", content("cables").replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let mut packed = GzEncoder::new(Vec::new(), Compression::fast());
    packed.write_all(windows.as_bytes()).unwrap();
    for form in [windows.into_bytes(), utf16, packed.finish().unwrap()] {
        assert_eq!(readings(&load(with_cables(form))), readings(&load(FOLDER)));
    }
}

#[test]
fn an_earlier_runs_modules_are_used_unless_their_link_has_been_recabled() {
    let earlier = |serial_at_switch: &str| {
        let end = format!(
            "Port=1 Lid=0x0002 GUID=0x0002c90300000b00 Port Name=left\nSN: {serial_at_switch}\n"
        );
        let listed = content("cables").replace("2026-01-05", "2025-11-30");
        on(
            with_cables(listed.replacen(
                "Port=1 Lid=0x000b",
                &format!("{end}Port=1 Lid=0x000b"),
                1,
            )),
            "cables",
        )
    };
    let (same, recabled) = (earlier("DAC07"), earlier("OTHER"));
    assert!(
        same.stdout.contains("DAC07, DAC07-1") && !same.stderr.contains("left out"),
        "{same:?}"
    );
    assert!(same.stderr.contains("its modules and readings are of 2025-11-30"));
    assert!(recabled.stdout.contains("CORE01") && !recabled.stdout.contains("DAC07"));
    assert!(recabled.stderr.contains("left out: 1 link whose ends are of different cables"));
}

#[test]
fn a_damaged_list_of_modules_does_not_spoil_the_folder() {
    for (form, cause) in [
        (content("cables")[..900].into(), "is the file truncated?"),
        (b"\x1f\x8b\x08".into(), "truncated or corrupt"),
        (Vec::new(), "the file is empty"),
        (b"hello\n".into(), "it lists no port"),
    ] {
        let switches = on(with_cables(form), "ibswitches");
        assert_eq!((switches.status, switches.stdout.lines().count()), (0, 3));
        assert!(switches.stderr.contains("left out") && switches.stderr.contains(cause), "{cause}");
    }
    assert!(on(file("cables"), "ibswitches").stderr.contains("name the folder that holds it"));
}

#[test]
fn diff_tells_of_modules_and_firmware_between_runs() {
    let later = with_cables(content("cables").replace("CORE01", "CORE99"));
    let flashed = content("db_csv").replace("0x00000028,0x000003e8", "0x00000029,0x000003e8");
    fs::write(later.path().join("ibdiagnet2.db_csv"), flashed).unwrap();
    let expected = "\
module replaced core/1 (cage 1/1) and core/2 (cage 1/2): \
from serial CORE01 to CORE99
firmware        from 28.40.1000 to 28.41.1000 on 2 devices: alpha,gamma
";
    assert_eq!(run(&format!("diff {FOLDER} '{}'", later.path().display())).stdout, expected);
    assert_eq!(on(&later, &format!("diff {FOLDER}")).stdout, expected);
    let lacking = run(&format!("diff --json {FOLDER} {}", file("lst"))).json();
    assert_eq!(
        lacking["not_compared"],
        json!(["subnet_managers", "errors", "routes", "modules", "firmware"])
    );
}

#[test]
fn a_counter_that_the_file_lacks_is_null() {
    let text = content("db_csv").replacen("0122,2,0,0,0,0,3,", "0122,2,0,0,0,0,N/A,", 1);
    let folder = folder_of(&[("ibdiagnet2.db_csv", text)]);
    for line in ["perfquery --json 12", "perfquery --json 12 2"] {
        let counters = &on(folder.path(), line).json()["ports"][0]["counters"];
        assert_eq!(
            [&counters["receive_errors"], &counters["link_downed"]],
            [&json!(null), &json!(0)]
        );
    }
}

#[test]
fn a_folder_is_read_from_the_best_file_that_it_has() {
    let folder = folder_of(&[("Site.LST", content("lst")), ("._Site.LST", "\0\u{5}".into())]);
    assert_eq!(on(folder.path(), "ibswitches").stdout.lines().count(), 3);
    fs::write(folder.path().join("other.lst"), content("lst")).unwrap();
    assert!(on(folder.path(), "ibswitches").stderr.contains("it has several .lst files"));
    fs::write(folder.path().join("ibdiagnet2.db_csv"), content("db_csv")).unwrap();
    assert_eq!(on(folder.path(), "sminfo").status, 0);
    assert!(on(folder_of(&[]).path(), "ibswitches").stderr.contains("not ibdiagnet's"));
}

#[test]
fn files_that_an_earlier_run_left_in_the_folder_are_left_out() {
    let earlier = |extension| content(extension).replace("2026-01-05", "2025-11-30");
    let folder = folder_of(&[
        ("ibdiagnet2.db_csv", content("db_csv")),
        ("ibdiagnet2.net_dump", earlier("net_dump")),
        ("ibdiagnet2.fdbs", earlier("fdbs")),
    ]);
    let checked = on(folder.path(), "check");
    assert_eq!(checked.stderr.matches("left out: it is from the run of 2025-11-30").count(), 2);
    assert!(!checked.stdout.contains("disabled") && !checked.stdout.contains(" routes)"));
}

#[test]
fn a_database_that_an_earlier_run_left_gives_way_to_the_later_files() {
    let earlier = content("db_csv").replace("2026-01-05", "2025-11-30").replace("gamma", "old");
    let folder = folder_of(&[("ibdiagnet2.db_csv", earlier), ("ibdiagnet2.lst", content("lst"))]);
    let hosts = on(folder.path(), "ibhosts");
    assert!(hosts.stderr.contains("db_csv: left out: it is from the run of 2025-11-30"));
    assert!(hosts.stdout.contains("gamma"), "{hosts:?}");
}

#[test]
fn a_damaged_net_dump_does_not_spoil_the_folder() {
    let cut = content("net_dump")[..900].to_owned();
    let folder = folder_of(&[("ibdiagnet2.db_csv", content("db_csv")), ("a.net_dump", cut)]);
    let switches = on(folder.path(), "ibswitches");
    assert_eq!((switches.status, switches.stdout.lines().count()), (0, 3));
    assert!(switches.stderr.contains("a.net_dump: line ") && switches.stderr.contains("left out"));
}

#[test]
fn ibqueryerrors_does_without_the_counters_of_ports_that_have_no_cable() {
    let errors = on(FOLDER, "ibqueryerrors");
    assert_eq!((errors.status, errors.stderr.as_str()), (1, ""));
    assert!(errors.stdout.contains("12 ports checked, 3 ports have errors"), "{errors:?}");
    let without_counters = on(file("lst"), "ibqueryerrors");
    assert_eq!(without_counters.status, 255, "{without_counters:?}");
}

#[test]
fn two_ports_of_one_adapter_are_no_namesakes() {
    let names = |text: String| {
        let folder = folder_of(&[("ibdiagnet2.net_dump", text)]);
        on(folder.path(), "check --only duplicate-name").status
    };
    let twice = |other| content("net_dump").replace(other, "gamma mlx5_0");
    assert_eq!(names(twice("beta, \"the: old\" mlx4_0")), 0);
    assert_eq!(names(twice("alpha mlx5_0")), 1);
}
