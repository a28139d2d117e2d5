//! The fixtures are what rdma-core 65 and OpenSM wrote for the lab's mixed fabric.

use std::collections::BTreeSet;

use proptest::prelude::*;

use super::*;
use crate::model::{Facts, Topology, UnicastTable};
use crate::wire::{Guid, Lid, PortNumber};

macro_rules! fixture {
    ($name:literal) => {
        include_str!(concat!("../../../tests/fixtures/mixed/", $name))
    };
}

const PLAIN: &str = fixture!("ibnetdiscover.txt");
const TOPOLOGIES: [&str; 5] = [
    PLAIN,
    fixture!("ibnetdiscover-p.txt"),
    fixture!("ibnetdiscover-g.txt"),
    fixture!("ibnetdiscover-f.txt"),
    fixture!("opensm-subnet.lst"),
];
const TABLES: [&str; 3] =
    [fixture!("dump_fts.txt"), fixture!("opensm-lfts.dump"), fixture!("opensm.fdbs")];

fn topology(text: &str) -> Result<Topology, ParseError> {
    Ok(fabric(text)?.snapshot.topology)
}

/// Each end of each cable, with all that every format says of it.
pub(super) fn cables(text: &str) -> Result<BTreeSet<String>, ParseError> {
    let topology = topology(text)?;
    let end = |id| {
        let (guid, lid) = (topology.port(id).unwrap().guid, topology.lid(id).unwrap_or_default());
        format!(
            "{:?} {guid} {} {lid}",
            topology[id.node].description.unwrap_or_default(),
            id.number
        )
    };
    let rate = |id| topology.rate(id).map(|rate| rate.to_string()).unwrap_or_default();
    Ok(topology
        .ports()
        .filter_map(|(id, port)| Some(format!("{} {} {}", end(id), rate(id), end(port.peer?))))
        .collect())
}

fn routes(text: &str) -> Result<Routes, ParseError> {
    let mut reader = RoutesReader::default();
    reader.read(text)?;
    reader.finish()
}

fn tables(text: &str) -> Result<Vec<UnicastTable>, ParseError> {
    let mut snapshot = fabric(PLAIN).unwrap().snapshot;
    routes(text)?.add_to(&mut snapshot)?;
    Ok(snapshot.unicast.into_values().collect())
}

#[test]
fn every_format_gives_the_same_fabric() {
    let expected = cables(PLAIN).unwrap();
    assert_eq!(expected.len(), 26);
    let fdr10 = "\"node002 HCA-1\" 0x0002c90300003001 1 4 4xFDR10 \"SwitchX -  Mellanox Technologies\" 0x0002c90300020000 2 21";
    assert!(expected.contains(fdr10), "{expected:#?}");
    for text in TOPOLOGIES.into_iter().chain([include_str!("../../../tests/lab/cases/mixed.topo")])
    {
        assert_eq!(cables(text).unwrap(), expected);
    }
    for fabric in TOPOLOGIES.map(|text| topology(text).unwrap()) {
        assert_eq!(fabric.port(fabric.origin.unwrap()).unwrap().guid, Guid(0xb859_9f03_0000_1001));
    }
}

#[test]
fn each_reader_says_what_its_text_holds() {
    let facts = |text| fabric(text).unwrap().snapshot.facts;
    let listed = Facts::MODELS | Facts::SYSTEM_GUIDS | Facts::ACTIVE_RATES | Facts::WHOLE_ADAPTERS;
    let most = listed | Facts::LMCS;
    assert_eq!(TOPOLOGIES.map(facts), [most, Facts::ACTIVE_RATES, most, most, listed]);
    let for_ibsim = "devid=0x0\nswitchguid=0x1\nSwitch 2 \"alone\"\n";
    assert_eq!(facts(for_ibsim), Facts::LMCS | Facts::WHOLE_ADAPTERS);
}

#[test]
fn every_format_gives_the_same_tables() {
    let expected = tables(TABLES[0]).unwrap();
    assert_eq!(
        (expected.len(), expected[0].port(Lid(4)), expected[0].port(Lid(9))),
        (4, Some(PortNumber(10)), None)
    );
    for text in TABLES {
        assert_eq!(tables(text).unwrap(), expected);
    }
}

#[test]
fn a_terminal_capture_reads_like_the_clean_file() {
    let capture = |text: &str| {
        format!(
            "=~= PuTTY log =~=\n[root@login ~]# tool\n{}ibwarn: [7] x\n[root@login ~]# ",
            text.replace('\t', "").replace(' ', "\u{a0}").replace("0x", "\x1b[1;31m0x\x1b[0m")
        )
    };
    for text in TOPOLOGIES {
        assert_eq!(cables(&capture(text)), cables(text));
    }
    for text in TABLES {
        assert_eq!(tables(&capture(text)), tables(text));
    }
}

#[test]
fn a_description_may_hold_anything() {
    let awkward = r#"a" # base port 0 lid 9 "b"#;
    let fabric = topology(&PLAIN.replace("MF0;leaf1:MQM8700/U1", awkward)).unwrap();
    let leaf = &fabric[fabric.by_guid(Guid(0x0c42_a103_0001_0000)).unwrap()];
    assert_eq!(
        (&*leaf.description.unwrap().text(), leaf.lid(PortNumber(0))),
        (awkward, Some(Lid(20)))
    );
    assert!(leaf.switch.unwrap().enhanced_port0());
}

#[test]
fn losing_any_cable_line_is_an_error() {
    for text in TOPOLOGIES {
        let is_cable = |line: &&str| line.starts_with(['[', '{']) || line.ends_with("' )");
        for line in text.lines().filter(is_cable) {
            assert!(topology(&text.replacen(&format!("{line}\n"), "", 1)).is_err(), "{line}");
        }
    }
}

#[test]
fn a_truncated_file_is_never_half_a_fabric() {
    let whole = cables(PLAIN).unwrap();
    for text in TOPOLOGIES {
        assert_eq!(cables(text.trim_end()).as_ref(), Ok(&whole));
        for length in (0..text.len()).filter(|at| at % 29 == 0 || at + 100 > text.len()) {
            let cut = &text[..length];
            assert!(cables(cut).ok().is_none_or(|cables| cables == whole), "{cut}");
        }
    }
    for text in TABLES {
        let cut = tables(&text[..text.len() - 60]).unwrap_err();
        assert!(cut.line.is_some(), "{cut}");
    }
}

#[test]
fn contradictions_name_their_line() {
    let moved = PLAIN.replacen("\"S-0002c90300020000\"[5]", "\"S-0002c90300020000\"[6]", 1);
    assert_eq!(
        topology(&moved).unwrap_err().to_string(),
        "line 14: port 5 of 0x0002c90300020000 is cabled to port 1 of 0x0002c90300007000, but line 96 says otherwise"
    );
    assert!(topology(&PLAIN.repeat(2)).unwrap_err().message.contains("described a second time"));
    assert_eq!(topology(&PLAIN.replacen("lmc 0", "lmc 8", 1)).unwrap_err().line, Some(10));
    let gapped =
        "Unicast lids [0x0-0x2] of switch Lid 1 guid 0x1 (a):\n0x0001 002\n2 valid lids dumped";
    assert_eq!(routes(gapped).unwrap_err().line, Some(3));
    let foreign = tables(&TABLES[0].replace("0x0002c90300020000", "0x1")).unwrap_err();
    assert!(
        foreign.to_string().starts_with("line 1: the fabric has no switch 0x0000000000000001"),
        "{foreign}"
    );
}

#[test]
fn tables_are_refused_as_soon_as_they_pass_a_limit() {
    let complaint = |text: String| routes(&text).unwrap_err().to_string();
    assert_eq!(
        complaint("\n".repeat(2 << 20)),
        "line 1048577: there are more than the limit of 1048576 lines that are no table's entries"
    );
    let heading = "Unicast lids [0-9] of switch Lid 1 guid 0x1 ('a'):\n";
    assert_eq!(
        complaint(format!("{heading}0x0001 002\n0x0001 003\n")),
        "line 3: the table has LID 1 already"
    );
    assert_eq!(
        complaint(heading.to_owned() + &"0x0001 255\n".repeat(50_000)),
        "line 49154: the table has more entries than there are LIDs"
    );
}

#[test]
fn multicast_tables_are_read_from_marks_and_masks() {
    let heading =
        "Multicast mlids [0xc000-0xc001] of switch Lid 20 guid 0x0c42a10300010000 (leaf):\n";
    for rows in [" MLid\n0xc001        x x \n", " MLid       Port Mask\n0xc001      0006\n"] {
        let mut snapshot = fabric(PLAIN).unwrap().snapshot;
        routes(&format!("{heading}{rows}1 valid mlids dumped \n"))
            .unwrap()
            .add_to(&mut snapshot)
            .unwrap();
        let ports = snapshot.multicast.values().next().unwrap()[&Lid(0xc001)];
        assert_eq!(ports.iter().collect::<Vec<_>>(), [PortNumber(1), PortNumber(2)]);
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_damaged_file_is_refused_or_consistent(
        which in 0..8_usize,
        edits in prop::collection::vec((any::<prop::sample::Index>(), "[\\[\\]\"'(){}#=0-9a-fx é\n]{0,3}", 0..4_usize), 1..4),
    ) {
        let mut text: Vec<char> = TOPOLOGIES.iter().chain(&TABLES).nth(which).unwrap().chars().collect();
        for (at, inserted, removed) in edits {
            let at = at.index(text.len() - removed);
            text.splice(at..at + removed, inserted.chars());
        }
        let text = String::from_iter(text);
        prop_assert!(tables(&text).map_or(true, |tables| tables.len() <= 4));
        for fabric in topology(&text).iter() {
            prop_assert!(fabric.links().all(|(near, far)| fabric.peer(far) == Some(near)));
        }
    }
}
