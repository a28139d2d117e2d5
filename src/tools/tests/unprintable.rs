//! No output passes on a character that acts on a terminal, wherever the name came from.

use std::fs;

use crate::cli::testing::{Run, run, run_on};
use crate::model::Counter;
use crate::simulator::{Builder, Faulty};
use crate::text::is_unprintable;

const MARKS: &str = "\x1b\x7f\u{9b}\u{202e}\u{2028}\u{200b}\u{e0041}";

/// `OUT` is a file to write, `PLAN` a plan that is not followed, and `PLAIN` a snapshot of other names.
const COMMANDS: &[&str] = &[
    "check --interval 0 --html OUT",
    "check --interval 0 --plan PLAN",
    "diff PLAIN",
    "find host",
    "find hosst",
    "path 1 2",
    "sample --count 1 --interval 0.01 1",
    "sample --count 1 --interval 0.01 --csv 1",
    "top --interval 0.01",
    "exporter --output OUT",
    "topology --format slurm",
    "topology --format dot",
    "topology --format svg",
    "ibnetdiscover",
    "ibnetdiscover -p",
    "iblinkinfo",
    "ibnodes",
    "ibqueryerrors -r",
    "ibroute 3",
    "ibtracert 1 2",
    "ibportstate --dry-run 3 2 disable",
    "smpquery nodedesc 2",
    "smpquery nodedesc hosst",
    "saquery",
];

/// Two hosts of one name, the second with a slow link and errors.
fn fabric(marks: &str) -> Faulty {
    let (leaf, host) = (format!("leaf{marks}1"), format!("host{marks}1 mlx5_0"));
    let builder = Builder::new().switch(&leaf, 4).host(&host, (&leaf, 1)).host(&host, (&leaf, 2));
    let mut subnet = builder.build();
    let port = subnet.port((&leaf, 2));
    subnet.run_at(port, "1xSDR".parse().unwrap());
    subnet.count(port, Counter::SymbolError, 60_000);
    Faulty::new(subnet)
}

/// Runs each command as text and as JSON.
fn assert_harmless(run: impl Fn(&str) -> Run) {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name).display().to_string();
    let plan = format!("a{MARKS}b,1,c{MARKS}d,2\n");
    fs::write(path("plan"), plan).unwrap();
    assert_eq!(run_on(fabric(""), &format!("snapshot {}", path("plain"))).status, 0);
    for command in COMMANDS {
        let with_path = |line: String, word: &str| line.replace(word, &path(&word.to_lowercase()));
        let line = ["OUT", "PLAN", "PLAIN"].into_iter().fold(command.to_string(), with_path);
        for line in [format!("{line} --json"), line] {
            let Run { stdout, stderr, .. } = run(&line);
            let all = stdout + &stderr + &fs::read_to_string(path("out")).unwrap_or_default();
            let is_harmful = |c| is_unprintable(c) && c != '\n' && c != '\t';
            assert!(!all.contains(is_harmful), "{line}: {all:?}");
            assert!(line.ends_with("--json") || !all.contains("Usage:"), "{line}: {all}");
        }
    }
}

#[test]
fn descriptions_are_harmless() {
    assert_harmless(|line| run_on(fabric(MARKS), line));
    let described = run_on(fabric(MARKS), "--json smpquery nodedesc 2").json();
    assert!(described.to_string().contains("\u{9b}\u{202e}"), "{described}");
}

#[test]
fn names_from_a_map_are_harmless() {
    let map = tempfile::NamedTempFile::new().unwrap();
    let guids = ["0x0c42a10300000100", "0xb8599f0300000100", "0xb8599f0300000200", MARKS];
    fs::write(&map, guids.map(|guid| format!("{guid} \"host{MARKS}1\"\n")).concat()).unwrap();
    let option = format!("--node-name-map {}", map.path().display());
    assert_harmless(|line| run_on(fabric(""), &format!("{line} {option}")));
}

#[test]
fn names_from_a_file_are_harmless() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let text = run_on(fabric("@@"), "ibnetdiscover").stdout;
    fs::write(&file, text.replace("@@", MARKS)).unwrap();
    let run = |line: &str| run(&format!("--fabric {} {line}", file.path().display()));
    assert_eq!(run("find host").status, 0);
    assert_harmless(run);
}
