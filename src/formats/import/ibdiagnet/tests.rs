//! The fixtures describe one made-up fabric, in the layouts of ibdiagnet 2.10.

use std::collections::BTreeSet;
use std::time::Duration;

use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::formats::import::fabric;
use crate::formats::import::tests::cables;
use crate::model::{Counter, DataKind, Facts, Missing, PortId, Snapshot};
use crate::wire::smp::{PhysicalState, SmState};
use crate::wire::vendor::Version;
use crate::wire::{Guid, Key, PKey, PortNumber};

macro_rules! fixture {
    ($extension:literal) => {
        include_str!(concat!("../../../../tests/fixtures/ibdiagnet2/ibdiagnet2.", $extension))
    };
}

pub(super) const DATABASE: &str = fixture!("db_csv");
const NET_DUMP: &str = fixture!("net_dump");
const LIST: &str = fixture!("lst");
const RECORDS: &str = fixture!("ibnetdiscover");
const FILES: [&str; 4] = [DATABASE, NET_DUMP, LIST, RECORDS];

pub(super) const CORE: u64 = 0x0002_c903_0000_0a00;
pub(super) const LEFT: u64 = 0x0002_c903_0000_0b00;
const RIGHT: u64 = 0x0002_c903_0000_0c00;
pub(super) const ALPHA: u64 = 0x0002_c903_0000_0110;
pub(super) const BETA: u64 = 0x0002_c903_0000_0120;
pub(super) const GAMMA: u64 = 0x0002_c903_0000_0130;

#[track_caller]
fn read(text: &str) -> Snapshot {
    fabric(text).unwrap().snapshot
}

#[track_caller]
fn complaint(text: &str) -> String {
    fabric(text).unwrap_err().to_string()
}

pub(super) fn port(snapshot: &Snapshot, guid: u64, number: u8) -> PortId {
    snapshot.topology.by_key((Guid(guid), PortNumber(number))).unwrap()
}

#[track_caller]
pub(super) fn edited(text: &str, old: &str, new: &str) -> String {
    assert!(text.contains(old), "{old}");
    text.replacen(old, new, 1)
}

fn with_lines(text: &str, change: impl Fn(&str) -> String) -> String {
    text.lines().map(|line| change(line) + "\n").collect()
}

fn without_lines(text: &str, is_dropped: impl Fn(&str) -> bool) -> String {
    text.split_inclusive('\n').filter(|line| !is_dropped(line)).collect()
}

fn without_section(text: &str, name: &str) -> String {
    let (before, rest) = text.split_once(&format!("START_{name}\n")).unwrap();
    [before, rest.split_once(&format!("END_{name}\n")).unwrap().1].concat()
}

#[test]
fn the_four_files_give_the_same_fabric_and_time() {
    let expected = cables(DATABASE).unwrap();
    assert_eq!(expected.len(), 12);
    let fdr10 = r#""beta, \"the: old\" mlx4_0" 0x0002c90300000122 2 12 4xFDR10 "Quantum-2"#;
    assert!(expected.iter().any(|cable| cable.starts_with(fdr10)), "{expected:#?}");
    for text in FILES {
        assert_eq!(cables(text).unwrap(), expected);
        assert_eq!(read(text).taken, "2026-01-05T09:00:00Z".parse().ok());
        assert!(fabric(text).unwrap().warnings.is_empty());
    }
}

#[test]
fn each_file_says_what_it_holds() {
    let listed = Facts::MODELS | Facts::SYSTEM_GUIDS | Facts::ACTIVE_RATES | Facts::WHOLE_ADAPTERS;
    let expected = [
        listed | Facts::LMCS | Facts::DETAILS,
        Facts::ACTIVE_RATES | Facts::DOWN_STATES,
        listed,
        listed | Facts::LMCS,
    ];
    assert_eq!(FILES.map(|text| read(text).facts), expected);
    let without_mtus = read(&edited(DATABASE, ",NMTU,", ",Other,"));
    assert_eq!(without_mtus.facts, listed | Facts::LMCS);
}

#[test]
fn a_port_or_switch_that_lacks_a_value_gives_no_zero_as_a_fact() {
    let lids = |new: &str| edited(DATABASE, ",1,13,1065032,", &format!(",{new},1065032,"));
    assert_eq!(complaint(&lids("1,N/A")), "line 34: in PORTS, the row has no LID");
    assert_eq!(read(&lids("N/A,13")).facts, read(DATABASE).facts - Facts::DETAILS);
    let of_switch_port = edited(DATABASE, "0x0000000000000000,0,0,0,", "0,N/A,N/A,N/A,");
    assert_eq!(read(&of_switch_port), read(DATABASE));
    let switch_lost = without_lines(DATABASE, |line| line.starts_with("0x0002c90300000b00,49152"));
    assert_eq!(read(&switch_lost).facts, read(DATABASE).facts - Facts::DETAILS - Facts::LMCS);
    let warnings = fabric(&switch_lost).unwrap().warnings;
    assert_eq!(warnings[0].to_string(), "line 38: the section SWITCHES has 2 of its 3 rows");
}

#[test]
fn a_file_that_is_quoted_in_a_mail_reads_the_same() {
    for text in FILES {
        assert_eq!(read(&with_lines(text, |line| format!("> > {line}"))), read(text));
    }
}

#[test]
fn a_second_kind_of_file_in_the_text_is_not_passed_over_in_silence() {
    let warnings = fabric(&[RECORDS, LIST].concat()).unwrap().warnings;
    let [warning] = &warnings[..] else { panic!("{warnings:?}") };
    assert!(
        warning.message.contains("another kind") && warning.line > Some(RECORDS.lines().count())
    );
}

#[test]
fn labels_come_from_every_file_that_has_them() {
    for text in [DATABASE, NET_DUMP, RECORDS] {
        let labels = read(text).topology.labels;
        let label = |guid, number| labels.get(&(Guid(guid), PortNumber(number))).map(|it| &**it);
        assert_eq!(
            [label(LEFT, 4), label(ALPHA, 1), label(LEFT, 5)],
            [Some("1/2/2"), Some("B59D0F0/0/0/1"), None]
        );
    }
    assert!(read(LIST).topology.labels.is_empty());
}

#[test]
fn the_net_dump_knows_a_disabled_port() {
    let snapshot = read(NET_DUMP);
    let state = |number| snapshot.port_info(port(&snapshot, RIGHT, number)).unwrap();
    assert_eq!(
        [2, 3].map(|number| state(number).physical_state()),
        [PhysicalState::Disabled, PhysicalState::Polling]
    );
}

#[test]
fn the_database_gives_counters_and_their_change() {
    let snapshot = read(DATABASE);
    let failing = port(&snapshot, LEFT, 1);
    let value = |port, counter| snapshot.counters[&port].value(counter);
    assert_eq!(value(failing, Counter::SymbolError), Some(70_000));
    assert_eq!(value(failing, Counter::TransmitDataWords), Some(1 << 40));
    assert_eq!(value(port(&snapshot, BETA, 2), Counter::ReceiveErrors), Some(3));
    let movement = &snapshot.movements[&failing];
    assert_eq!(movement.increase(Counter::SymbolError).unwrap().at_least, 25);
    assert_eq!(movement.duration, Duration::from_secs(10));
}

#[test]
fn the_pause_is_the_command_lines_or_one_second_or_unknown() {
    let pause = |text: String| read(&text).movements.values().next().unwrap().duration.as_secs();
    assert_eq!(pause(edited(DATABASE, "--pm_pause_time 10", "--pm_pause_time=300 -r")), 300);
    assert_eq!(pause(edited(DATABASE, "--pm_pause_time 10", "-r")), 1);
    assert_eq!(pause(without_section(DATABASE, "RUN_INFO")), 0);
}

#[test]
fn a_counter_with_no_value_is_unknown_and_not_zero() {
    for unknown in ["N/A", "-1", "0xfffffffffffffffe"] {
        let row = format!("0x0002c90300000122,2,0,0,0,0,{unknown},");
        let imported = fabric(&edited(DATABASE, "0x0002c90300000122,2,0,0,0,0,3,", &row)).unwrap();
        let reading = &imported.snapshot.counters[&port(&imported.snapshot, BETA, 2)];
        assert_eq!(reading.value(Counter::ReceiveErrors), None);
        assert_eq!(reading.value(Counter::SymbolError), Some(0));
        assert!(imported.warnings[0].message.contains("no value for PortRcvErrors"));
    }
}

#[test]
fn the_database_gives_firmware_partitions_and_managers() {
    let snapshot = read(DATABASE);
    let firmware = snapshot.firmware(port(&snapshot, LEFT, 0).node).unwrap();
    assert_eq!(firmware.firmware_version(), Version([31, 2012, 1024]));
    assert_eq!(firmware.psid(), "PSID_PLAIN");
    let pkeys = snapshot.pkeys(port(&snapshot, GAMMA, 1)).unwrap();
    assert!(pkeys.contains(&PKey(0xffff)) && pkeys.contains(&PKey(0x0042)), "{pkeys:?}");
    let managers: Vec<_> =
        snapshot.subnet_managers().map(|(at, info)| (at, info.state(), info.priority())).collect();
    assert_eq!(managers, [(port(&snapshot, CORE, 0), SmState::Master, 12)]);
}

#[test]
fn keys_are_dropped_on_reading_and_never_quoted() {
    let snapshot = read(DATABASE);
    assert_eq!(snapshot, read(&DATABASE.replace("0x5ec2e75ec2e75ec2", "0")));
    assert_eq!(snapshot.port_info(port(&snapshot, CORE, 0)).unwrap().m_key(), Key(0));
    let slipped = edited(DATABASE, "PortNum,MKey,", "MKey,PortNum,");
    assert_eq!(complaint(&slipped), "line 21: in PORTS, PortNum is too large");
}

#[test]
fn what_a_run_skipped_is_not_recorded() {
    for (section, kind) in [
        ("PM_INFO", DataKind::COUNTERS),
        ("NODES_INFO", DataKind::FIRMWARE),
        ("PKEY", DataKind::PKEYS),
        ("SM_INFO", DataKind::SUBNET_MANAGERS),
    ] {
        assert!(read(DATABASE).kinds.contains(kind));
        assert!(!read(&without_section(DATABASE, section)).kinds.contains(kind), "{section}");
    }
}

#[test]
fn a_cabled_port_without_its_row_did_not_answer() {
    let row = "0x0002c90300000130,0x0002c90300000130,1,0x5ec2";
    let snapshot = read(&without_lines(DATABASE, |line| line.starts_with(row)));
    let gaps: Vec<_> = snapshot.topology.gaps.iter().map(|gap| (gap.port, gap.missing)).collect();
    assert_eq!(gaps, [(port(&snapshot, GAMMA, 1), Missing::PortInfo)]);
}

#[test]
fn a_database_saved_by_a_spreadsheet_or_another_version_reads_the_same() {
    let clean = DATABASE.replace("beta, \"the: old\"", "beta");
    let forms = [
        clean.replace(',', ";"),
        clean.replace(',', "\t"),
        clean.replace(',', ", "),
        with_lines(&clean, |line| format!("{line},,,")),
        clean.replace("NodeGUID", " nodeguid").replace("LinkWidthActv", "link_width_actv"),
        edited(&clean, "START_LINKS", "START_NEW\na,b\n1\nEND_NEW\n\nSTART_LINKS"),
    ];
    for form in forms {
        assert_eq!(read(&form), read(&clean), "{form}");
    }
    let escaped = edited(DATABASE, "\"the: old\"", "\"\"the: old\"\"");
    assert_eq!(read(&escaped), read(DATABASE));
}

#[test]
fn a_truncated_file_is_refused_with_its_line() {
    let whole = cables(DATABASE).unwrap();
    for text in FILES {
        let (heading, closing) = (text.find("\n\n").unwrap() + 60, text.trim_end().len() - 32);
        for length in (heading..closing).step_by(23) {
            let fault = fabric(&text[..length]).expect_err(&text[..length]);
            assert!(fault.line.is_some() || fault.message.contains("no nodes"), "{fault}");
        }
        assert_eq!(cables(text.trim_end()).as_ref(), Ok(&whole));
    }
    let cut = &DATABASE[..DATABASE.find("END_PM_INFO").unwrap()];
    assert_eq!(complaint(cut), "line 82: the section PM_INFO has no end; is the file truncated?");
}

#[test]
fn a_file_without_ibdiagnets_heading_reads_but_not_if_cut_within_a_line() {
    let whole: BTreeSet<String> = cables(DATABASE).unwrap();
    for text in [NET_DUMP, LIST, RECORDS] {
        let bare = without_lines(text, |line| line.starts_with("# "));
        assert_eq!(cables(&bare).as_ref(), Ok(&whole));
        let last = bare.trim_end().rfind('\n').unwrap() + 1;
        for length in last + 4..bare.trim_end().len() {
            let cut = &bare[..length];
            assert!(cables(cut).ok().is_none_or(|cables| cables == whole), "{cut}");
        }
    }
    let row = "  1/1/2 : 2";
    let bare = without_lines(NET_DUMP, |line| line.starts_with("# "));
    let cut = &bare[..bare.find(row).unwrap() + row.len()];
    assert!(complaint(cut).starts_with("line 5: the row lacks"), "{}", complaint(cut));
}

#[test]
fn contradictions_name_their_line() {
    let link = "0x0002c90300000c00,1,0x0002c90300000130,1\n";
    let cases = [
        (edited(DATABASE, link, "0x0002c90300000c00,1,0x99,1\n"), "is not in the section NODES"),
        (edited(DATABASE, link, "0x0002c90300000b00,1,0x0002c90300000130,1\n"), "already"),
        (edited(DATABASE, link, "0x0002c90300000c00,9,0x0002c90300000130,1\n"), "of 5 ports"),
        (edited(DATABASE, link, "0x0002c90300000c00,1\n"), "has 2 cells, and the header 4"),
        (edited(DATABASE, ",1,2,0x0042", ",9,2,0x0042"), "room for only 64 P_Keys"),
        (edited(DATABASE, "NodeGuid2", "Other"), "LINKS has no column NodeGuid2"),
        (DATABASE.repeat(2), "are there two runs?"),
        (edited(NET_DUMP, "a00 : 1/1/2 : 1", "a00 : 1/1/1 : 1"), "says otherwise"),
        (edited(NET_DUMP, "a00 : 1/1/2 : 1", "a00 : 1/9/2 : 1"), "has no port \"1/9/2\""),
        (edited(NET_DUMP, "1/2/1 : 3", "1/1/1 : 3"), "has the label of port 1"),
        (edited(LIST, "LID:0001 PN:02", "LID:0001 PN:01"), "says otherwise"),
    ];
    for (text, cause) in cases {
        let complaint = complaint(&text);
        assert!(complaint.starts_with("line ") && complaint.contains(cause), "{complaint}");
    }
}

#[test]
fn a_chip_of_a_director_keeps_its_own_guid() {
    let old = "sysimgguid=0x2c90300000b00\nswitchguid=0x2c90300000b00(2c90300000b00)";
    let text = edited(RECORDS, old, "sysimgguid=0x77\nswitchguid=0x77(77)");
    assert_eq!(cables(&text), cables(RECORDS));
    let snapshot = read(&text);
    assert_eq!(snapshot.topology[port(&snapshot, LEFT, 0).node].info.system_guid(), Guid(0x77));
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_damaged_file_is_refused_or_consistent(
        text in select(&FILES[..]),
        edits in prop::collection::vec((any::<Index>(), "[,:;\"/(){}#0-9a-fx é\n-]{0,3}", 0..4_usize), 1..4),
    ) {
        let mut text: Vec<char> = text.chars().collect();
        for (at, inserted, removed) in edits {
            let at = at.index(text.len() - removed);
            text.splice(at..at + removed, inserted.chars());
        }
        let text = String::from_iter(text);
        match fabric(&text) {
            Err(fault) => prop_assert!(fault.line.is_none_or(|line| line <= text.lines().count())),
            Ok(imported) => {
                let Snapshot { topology, counters, .. } = imported.snapshot;
                prop_assert!(topology.links().all(|(near, far)| topology.peer(far) == Some(near)));
                prop_assert!(counters.keys().all(|&port| topology.port(port).is_some()));
            }
        }
    }

    #[test]
    fn the_order_of_a_databases_sections_makes_no_difference(
        sections in Just(DATABASE.split("\n\n").collect::<Vec<_>>()).prop_shuffle(),
    ) {
        prop_assert_eq!(read(&sections.join("\n\n")), read(DATABASE));
    }
}
