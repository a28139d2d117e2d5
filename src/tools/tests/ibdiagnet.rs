//! The commands on the files of an ibdiagnet run.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::cli::testing::{Run, run};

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
        for line in ["check", "dump_fts", "iblinkinfo", "perfquery -x 2 1 --json", "sminfo"] {
            assert_eq!(on(saved, line).stdout, on(FOLDER, line).stdout, "{line}");
        }
    }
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
