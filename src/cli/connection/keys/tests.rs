use std::cell::Cell;
use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use tempfile::TempDir;

use crate::cli::Surroundings;
use crate::cli::testing::{Run, run_in, run_on};
use crate::model::{Keyring, NodeId};
use crate::simulator::{Builder, Fault, Faulty};
use crate::wire::{Class, Key};

/// A fabric whose nodes ignore a request without their own key, and the files that give those.
struct Guarded {
    network: Faulty,
    folder: TempDir,
    /// All keys change with it.
    generation: Rc<Cell<u64>>,
    wrong_keys: Rc<Cell<usize>>,
}

fn key(generation: u64, class: Class, node: NodeId) -> u64 {
    0x5ec2_e700_0000_0000 | generation << 24 | u64::from(class.0) << 16 | u64::from(node.0)
}

impl Guarded {
    fn new() -> Self {
        let guarded = Self {
            network: Faulty::new(Builder::fat_tree(3, 2, 2).build()),
            folder: tempfile::tempdir().unwrap(),
            generation: Rc::default(),
            wrong_keys: Rc::default(),
        };
        let (generation, wrong_keys) = (guarded.generation.clone(), guarded.wrong_keys.clone());
        guarded.network.rule(move |sent| {
            let mad = &sent.packet.mad;
            let class = mad.class().undirected();
            let is_wrong = Keyring::CLASSES.contains(&class)
                && mad.key() != Some(Key(key(generation.get(), class, sent.node?)));
            wrong_keys.update(|count| count + usize::from(is_wrong));
            is_wrong.then_some(Fault::Lose)
        });
        for (name, text) in guarded.files(0) {
            fs::write(guarded.folder.path().join(name), text).unwrap();
        }
        guarded
    }

    fn files(&self, generation: u64) -> [(&'static str, String); 5] {
        let names = ["guid2mkey", "guid2vskey", "guid2cckey", "guid2lid", "neighbors"];
        let mut files = names.map(|name| (name, String::new()));
        let topology = self.network.subnet(|subnet| subnet.snapshot().topology.clone());
        for (id, port) in topology.end_ports() {
            for (class, (_, text)) in Keyring::CLASSES.into_iter().zip(&mut files) {
                writeln!(text, "{} {:#x}\n", port.guid, key(generation, class, id.node)).unwrap();
            }
            let lid = topology.lid(id).unwrap();
            writeln!(files[3].1, "{} {lid} {lid}\n", port.guid).unwrap();
        }
        for (id, port) in topology.ports() {
            if let Some(peer) = port.peer {
                let far = topology.port(peer).unwrap().guid;
                writeln!(files[4].1, "{}:{} {far}:{}\n", port.guid, id.number, peer.number)
                    .unwrap();
            }
        }
        files
    }

    fn path(&self) -> &Path {
        self.folder.path()
    }

    /// `DIR` stands for the folder.
    fn run(&self, line: &str) -> Run {
        run_on(self.network.clone(), &line.replace("DIR", self.path().to_str().unwrap()))
    }
}

#[test]
fn each_request_carries_its_own_nodes_key() {
    let guarded = Guarded::new();
    let lines = [
        "ibnetdiscover",
        "smpquery nodeinfo 3",
        "smpquery -D portinfo 0,1 1",
        "smpquery -c nodeinfo 7 0,1",
        "vendstat -N 3",
        "ibccquery CI 3",
        "check --interval 0",
        "snapshot --full DIR/snapshot",
    ];
    for line in lines {
        let run = guarded.run(&format!("{line} --keys DIR"));
        assert_eq!((run.status, guarded.wrong_keys.get()), (0, 0), "{line}: {run:?}");
    }
}

#[test]
fn no_key_is_stored_or_shown() {
    let guarded = Guarded::new();
    let run = guarded.run("snapshot --full --json --keys DIR --pcap DIR/capture DIR/snapshot");
    assert!(run.status == 0 && !format!("{run:?}").contains("5ec2e7"), "{run:?}");
    for name in ["capture", "snapshot"] {
        let bytes = crate::formats::read_bytes(&guarded.path().join(name), 1 << 30).unwrap();
        assert!(!bytes.windows(4).any(|it| it == [0x5e, 0xc2, 0xe7, 0]), "{name}");
    }
}

#[test]
fn a_local_port_that_ignores_us_points_to_the_option() {
    for line in ["ibnetdiscover", "check", "smpquery -D nodeinfo 0", "smpquery nodeinfo leaf01"] {
        let run = Guarded::new().run(line);
        assert!(run.status != 0 && run.stderr.contains("give --keys"), "{line}: {run:?}");
    }
}

#[test]
fn a_port_that_the_files_lack_gets_the_default_key_and_hides_nothing() {
    let guarded = Guarded::new();
    let all = guarded.run("ibhosts --keys DIR").stdout;
    let (leaf, local) = guarded.network.subnet(|subnet| {
        let topology = &subnet.snapshot().topology;
        let local = topology.origin.unwrap();
        (topology.peer(local).unwrap().node, topology.port(local).unwrap().guid)
    });
    let cables = fs::read_to_string(guarded.path().join("neighbors")).unwrap();
    let others = cables.lines().filter(|line| !line.starts_with(&local.to_string()));
    fs::write(guarded.path().join("neighbors"), Vec::from_iter(others).join("\n")).unwrap();
    let run = guarded.run(&format!("ibhosts --keys DIR -y {:#x}", key(0, Class::SMP, leaf)));
    assert_eq!((run.stdout, guarded.wrong_keys.get()), (all, 0));
}

#[test]
fn the_keys_of_another_subnet_stay_at_home_and_an_explicit_key_wins_over_the_configuration() {
    let guarded = Guarded::new();
    let conf = format!("keys_dir={}", guarded.path().display());
    fs::write(guarded.path().join("conf"), conf).unwrap();
    let key_sent = |line: &str| {
        let run = guarded.run(line);
        (guarded.network.sent().last().unwrap().packet.mad.key().unwrap().0, run.stderr)
    };
    assert_eq!(key_sent("smpquery -y 7 -z DIR/conf nodeinfo 3").0, 7);
    assert_ne!(key_sent("smpquery -y 7 --keys DIR nodeinfo 3").0, 7);

    for (name, text) in guarded.files(0) {
        fs::write(guarded.path().join(name), text.replace("0xb859", "0xb858")).unwrap();
    }
    let (key, warning) = key_sent("smpquery -z DIR/conf nodeinfo 3");
    assert!(key == 0 && warning.contains("are of another subnet"), "{warning}");
}

#[test]
fn a_malformed_file_stops_whatever_needs_a_key_before_it_is_sent() {
    let guarded = Guarded::new();
    fs::write(guarded.path().join("guid2vskey"), "\n0x1 0x5ec2e7!\n").unwrap();
    fs::write(guarded.path().join("conf"), format!("keys_dir={}", guarded.path().display()))
        .unwrap();
    for line in ["ibhosts -z DIR/conf", "perfquery --keys DIR 3", "vendstat -z DIR/conf -N 3"] {
        let run = guarded.run(line);
        assert_ne!(run.status, 0);
        assert!(run.stderr.contains("guid2vskey: line 2: the key is not a number"), "{run:?}");
        assert!(!run.stderr.contains("5ec2e7"), "{run:?}");
    }
    assert!(guarded.network.sent().is_empty());
    assert_eq!(guarded.run("perfquery -z DIR/conf 3 1").status, 0);
    assert_eq!(
        crate::cli::testing::run(&format!("--demo ibhosts -z {}/conf", guarded.path().display()))
            .status,
        0
    );
}

#[test]
fn a_command_that_runs_on_follows_the_files_and_outlives_a_bad_one() {
    let guarded = Guarded::new();
    let (folder, files) = (guarded.path().to_owned(), guarded.files(1));
    let (lids, generation) = (folder.join("guid2lid"), guarded.generation.clone());
    guarded.network.after(Duration::from_millis(1500), move |_| fs::write(lids, "?").unwrap());
    guarded.network.after(Duration::from_millis(3500), move |_| {
        for (name, text) in files {
            fs::write(folder.join("new"), text).unwrap();
            fs::rename(folder.join("new"), folder.join(name)).unwrap();
        }
        generation.set(1);
    });
    // The clock makes a change when the first packet after it is sent.
    let run = guarded.run("sample --keys DIR --interval 1 --count 6 3");
    assert_eq!(run.stderr.matches("the keys stay as they were").count(), 1, "{run:?}");
    assert_eq!((run.status, guarded.wrong_keys.get()), (0, 0), "{run:?}");
    let last = guarded.network.sent().into_iter().rfind(|it| it.packet.mad.class().is_smp());
    let last = last.unwrap();
    assert_eq!(last.packet.mad.key(), Some(Key(key(1, Class::SMP, last.node.unwrap()))));
}

#[test]
fn a_service_takes_its_keys_and_its_configuration_as_credentials() {
    let guarded = Guarded::new();
    let etc = tempfile::tempdir().unwrap();
    // Not even root can read a folder as a file.
    fs::create_dir_all(etc.path().join("infiniband-diags/ibdiag.conf")).unwrap();
    let run = || {
        let surroundings = Surroundings {
            etc: Some(etc.path().into()),
            credentials: Some(guarded.path().into()),
            transport: Some(Box::new(guarded.network.clone())),
            ..Surroundings::default()
        };
        run_in(surroundings, "exporter --output -")
    };
    let unread = run();
    assert!(unread.stderr.contains("ibdiag.conf: Is a directory"), "{unread:?}");
    fs::write(guarded.path().join("ibdiag.conf"), "keys_dir=/var/cache/closed").unwrap();
    let passed = run();
    assert_eq!((passed.status, &*passed.stderr, guarded.wrong_keys.get()), (0, "", 0));
}
