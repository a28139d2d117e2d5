use std::collections::BTreeSet;

use proptest::prelude::*;

use crate::cli::testing::run;
use crate::formats::ParseError;
use crate::formats::import::fabric;
use crate::model::{Facts, Topology};
use crate::wire::Guid;
use crate::wire::smp::NodeType;

const PLAIN: &str = r#"Router: edge:
      0x0000000000000031      3    1[  ] ==( 4X  10.0 Gbps (FDR10) Active/  LinkUp)==>      11    2[  ] "right" ( )
Switch: 0x00000000000000b0 right:
          11    1[  ] ==( 4X      25.78125 Gbps Active/  LinkUp)==>       2    2[  ] "login mlx5_0" ( )
          11    2[  ] ==( 4X  10.0 Gbps (FDR10) Active/  LinkUp)==>       3    1[  ] "edge" ( )
          11    3[  ] ==(                Down/Disabled)==>             [  ] "" ( )
          11    4[13] ==( 2X        53.125 Gbps Active/  LinkUp)==>      10    4[  ] "left" ( )
Switch: 0x00000000000000a0 left:
          10    1[  ] ==( 4X        106.25 Gbps Active/  LinkUp)==>       1    1[  ] "login mlx5_0" ( )
          10    2[  ] ==(                Down/ Polling)==>             [  ] "" ( )
          10    3[  ] ==( 1X           2.5 Gbps Initialize/  LinkUp)==>      "Port not available"
          10    4[  ] ==( 2X        53.125 Gbps Active/  LinkUp)==>      11    4[13] "right" ( )
CA: login mlx5_0:
      0x0000000000000011      1    1[  ] ==( 4X        106.25 Gbps Active/  LinkUp)==>      10    1[  ] "left" ( )
      0x0000000000000012      2    2[  ] ==( 4X      25.78125 Gbps Active/  LinkUp)==>      11    1[  ] "right" ( )
"#;

const LINES: &str = r#"0x0000000000000031 "          edge"  3 1[  ] ==( 4X 10.0 Gbps (FDR10) Active/  LinkUp)==>  0x00000000000000b0 11 2[  ] "right" ( )
0x00000000000000b0 "         right" 11 1[  ] ==( 4X 25.78125 Gbps Active/  LinkUp)==>  0x0000000000000012 2 2[  ] "login mlx5_0" ( )
0x00000000000000b0 "         right" 11 2[  ] ==( 4X 10.0 Gbps (FDR10) Active/  LinkUp)==>  0x0000000000000031 3 1[  ] "edge" ( )
0x00000000000000b0 "         right" 11 3[  ] ==(     Down/Disabled)==>    [  ] "" ( )
0x00000000000000b0 "         right" 11 4[13] ==( 2X 53.125 Gbps Active/  LinkUp)==>  0x00000000000000a0 10 4[  ] "left" ( )
0x00000000000000a0 "          left" 10 1[  ] ==( 4X 106.25 Gbps Active/  LinkUp)==>  0x0000000000000011 1 1[  ] "login mlx5_0" ( )
0x00000000000000a0 "          left" 10 2[  ] ==(     Down/ Polling)==>    [  ] "" ( )
0x00000000000000a0 "          left" 10 3[  ] ==( 1X 2.5 Gbps Initialize/  LinkUp)==>      "Port not available"
0x00000000000000a0 "          left" 10 4[  ] ==( 2X 53.125 Gbps Active/  LinkUp)==>  0x00000000000000b0 11 4[13] "right" ( )
0x0000000000000011 "  login mlx5_0"  1 1[  ] ==( 4X 106.25 Gbps Active/  LinkUp)==>  0x00000000000000a0 10 1[  ] "left" ( )
0x0000000000000012 "  login mlx5_0"  2 2[  ] ==( 4X 25.78125 Gbps Active/  LinkUp)==>  0x00000000000000b0 11 1[  ] "right" ( )
"#;

fn topology(text: &str) -> Result<Topology, ParseError> {
    Ok(fabric(text)?.snapshot.topology)
}

/// Each external port: its states, rate, peer and gaps.
fn ports(text: &str) -> Result<BTreeSet<String>, ParseError> {
    let topology = topology(text)?;
    let name = |id| format!("{:x}/{}", topology.key(id).0.0, topology.key(id).1);
    let external = topology.ports().filter(|(id, _)| id.number.0 != 0);
    let lines = external.map(|(id, port)| {
        let mut words = vec![name(id)];
        words.extend(port.info.map(|info| format!("{}/{}", info.state(), info.physical_state())));
        words.extend(topology.rate(id).map(|rate| rate.to_string()));
        words.extend(port.peer.map(name));
        let gaps = topology.gaps.iter().filter(|gap| gap.port == id);
        words.extend(gaps.map(|gap| format!("no {}", gap.missing.kind())));
        words.join(" ")
    });
    Ok(lines.collect())
}

fn only(text: &str, keep: impl Fn(&str) -> bool) -> String {
    text.split_inclusive('\n').filter(|line| keep(line)).collect()
}

fn row(own: &str, far: &str) -> String {
    format!("{own}[  ] ==( 1X 212.5 Gbps Active/  LinkUp)==> {far}\n")
}

#[test]
fn both_forms_give_every_port() {
    let expected = [
        "11/1 Active/LinkUp 4xNDR a0/1",
        "12/2 Active/LinkUp 4xEDR b0/1",
        "31/1 Active/LinkUp 4xFDR10 b0/2",
        "a0/1 Active/LinkUp 4xNDR 11/1",
        "a0/2 Down/Polling",
        "a0/3 Initialize/LinkUp 1xSDR no peer",
        "a0/4 Active/LinkUp 2xHDR b0/4",
        "b0/1 Active/LinkUp 4xEDR 12/2",
        "b0/2 Active/LinkUp 4xFDR10 31/1",
        "b0/3 Down/Disabled",
        "b0/4 Active/LinkUp 2xHDR a0/4",
    ];
    for (text, router) in [(PLAIN, NodeType::Router), (LINES, NodeType::Adapter)] {
        assert_eq!(Vec::from_iter(ports(text).unwrap()), expected);
        let imported = fabric(text).unwrap();
        assert_eq!(imported.warnings, []);
        assert_eq!(imported.snapshot.facts, Facts::ACTIVE_RATES | Facts::DOWN_STATES);
        let topology = imported.snapshot.topology;
        assert_eq!(topology.key(topology.origin.unwrap()).0, Guid(0x11));
        assert_eq!(topology.switches().count(), 2);
        let edge = &topology[topology.by_guid(Guid(0x31)).unwrap()];
        assert_eq!((edge.kind(), &*edge.description.unwrap().text()), (router, "edge"));
    }
}

#[test]
fn other_versions_and_mailers_change_nothing() {
    let edits = [
        ("Switch: ", "Switch "),
        ("LinkUp)", "LinkUp) (HOQ:16 VL_Stall:7)"),
        ("25.78125", "25.78"),
        ("4X 106", "4X106"),
        ("Initialize/", "Init / "),
        ("  Down/", " 4X 2.5 Gbps   Down/"),
        ("\"Port not available\"", "[  ] \"\" ( )"),
        ("\n", "\r\n> "),
        ("left", "a \"b\" 9 9[ ]: ==> (c)"),
    ];
    for text in [PLAIN, LINES] {
        for (old, new) in edits {
            assert_eq!(ports(&text.replace(old, new)), ports(text), "{new}");
        }
        let collapse = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ") + "\n";
        let collapsed: String = text.lines().map(collapse).collect();
        assert_eq!(ports(&format!("$ iblinkinfo\n{collapsed}$ ")), ports(text));
    }
}

#[test]
fn what_is_not_recorded_is_said() {
    let warnings = fabric(&PLAIN.replace(" 2.5 Gbps", " 7 Gbps")).unwrap().warnings;
    assert_eq!(warnings.iter().map(|it| it.line).collect::<Vec<_>>(), [Some(11)]);
}

#[test]
fn what_a_link_could_be_is_printed_again_and_is_a_finding() {
    let fdr10 = "( Could be FDR10 (Found link at QDR but expected speed is FDR10))";
    for (active, remark, finding) in [
        ("2X 53.125", "(Could be 4X )", "2xHDR, but both ends support 4xHDR"),
        ("2X 53.125", "( Could be 106.25 Gbps)", "2xHDR, but both ends support 2xNDR"),
        ("1X 2.5", "(Could be 4X Could be 10.0 Gbps)", "1xSDR, but both ends support 4xQDR"),
        ("4X 10.0", fdr10, "4xQDR, but both ends support 4xFDR10"),
    ] {
        let text = PLAIN.replace("2X        53.125", active);
        let text = text.replace("4[  ] \"left\" ( )", &format!("4[  ] \"left\" {remark}"));
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        let on_file = |line| run(&format!("--fabric '{}' {line}", file.path().display()));
        assert_eq!(on_file("iblinkinfo").stdout.matches(remark).count(), 2, "{remark}");
        let checked = on_file("check --only link-degraded --json").json();
        let findings = checked["findings"].as_array().unwrap();
        let [_silent_link, found] = &findings[..] else { panic!("{checked}") };
        assert!(found["message"].as_str().unwrap().ends_with(finding), "{found}");
    }
}

#[test]
fn shared_lids_and_names_are_told_apart_by_the_other_end() {
    let listing = |lid: u16, second_port: u8| {
        let host = |guid, port| {
            "CA: HCA-1:\n".to_owned()
                + &row(&format!("{guid} {lid} 1"), &format!("{lid} {port}[] \"sw\""))
        };
        let to = |port, far: &str| row(&format!("{lid} {port}"), &format!("{lid} {far}"));
        [
            host("0x2", second_port),
            "Switch: 0xb sw:\n".into(),
            to(second_port, "1[] \"HCA-1\""),
            to(3 - second_port, &format!("{}[] \"sw\"", 2)),
            "Switch: 0xa sw:\n".into(),
            to(1, "1[] \"HCA-1\""),
            to(2, &format!("{}[] \"sw\"", 3 - second_port)),
            host("0x1", 1),
        ]
        .concat()
    };
    for lid in [0, 7, 65535] {
        let found = ports(&listing(lid, 2)).unwrap();
        for cable in ["1/1 a/1", "2/1 b/2", "a/2 b/1"] {
            assert!(found.contains(&cable.replace(' ', " Active/LinkUp 1xXDR ")), "{found:?}");
        }
        let error = ports(&listing(lid, 1)).unwrap_err();
        assert!(error.line == Some(10) && error.message.contains("iblinkinfo -l"), "{error}");
    }
}

#[test]
fn planes_are_one_adapter() {
    let mut text = String::new();
    for plane in 1..=4 {
        let chip = format!("0xa{plane} \"chip\" {plane}");
        text += &row(&format!("{chip} 1"), &format!("0x1 9 {plane}[] \"gpu\""));
        text += &format!("{chip} 2[] ==( Down/ Polling)==> [] \"\" ( )\n");
        text +=
            &row(&format!("0x1 \"gpu\" 9 {plane}"), &format!("0xa{plane} {plane} 1[] \"chip\""));
    }
    let topology = topology(&text).unwrap();
    assert_eq!((topology.node_count(), topology.switches().count()), (5, 4));
}

#[test]
fn a_port_that_did_not_answer_is_a_gap() {
    let zeros = "undefined (0)     Extended speed NoChange/NoChange";
    let silent = PLAIN.replacen(" 4X  10.0 Gbps (FDR10) Active/  LinkUp", zeros, 1);
    assert!(ports(&silent).unwrap().contains("31/1 b0/2 no port_info"));
    let unlisted = only(PLAIN, |line| !line.contains("Disabled"));
    assert!(ports(&unlisted).unwrap().contains("b0/3 no port_info"));
    assert_eq!(fabric(&unlisted).unwrap().warnings.len(), 1);
}

#[test]
fn a_partial_listing_says_what_to_run() {
    let is_switchs = |line: &str| line.starts_with("Switch") || line.starts_with("        ");
    let partial = [
        only(PLAIN, is_switchs),
        only(PLAIN, |line| !is_switchs(line)),
        only(PLAIN, |line| line.starts_with("Switch") || line.contains("Down/")),
        only(PLAIN, |line| line.contains("LinkUp")),
        only(PLAIN, |line| !line.contains("Polling")),
        only(LINES, |line| line.contains("Down/")),
        only(LINES, |line| line.contains("LinkUp")),
        only(LINES, |line| line.contains("left")).replace("11 4[13]", "11 14[13]"),
        only(LINES, |line| line.contains("not available")),
    ];
    for text in partial {
        let error = ports(&text).unwrap_err();
        assert!(error.line.is_some() && error.message.contains(super::RUN_INSTEAD), "{error}");
    }
}

#[test]
fn contradictions_name_their_line() {
    let line = |text: String| ports(&text).unwrap_err().line;
    assert_eq!(line(PLAIN.repeat(2)), Some(17));
    assert_eq!(line(PLAIN.replace("11    3[", "12    3[")), Some(6));
    assert_eq!(line(PLAIN.replace("3    1[  ] \"edge\"", "3    2[  ] \"edge\"")), Some(2));
    assert_eq!(line(LINES.replace("==>  0x0000000000000031", "==>  0x32")), Some(1));
}

#[test]
fn a_truncated_listing_is_never_half_a_fabric() {
    for text in [PLAIN, LINES] {
        let whole = ports(text).unwrap();
        for at in 0..text.len() {
            for part in [&text[..at], &text[at..]] {
                assert!(ports(part).ok().is_none_or(|found| found == whole), "{part}");
            }
        }
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_damaged_listing_is_refused_or_consistent(
        text in prop::sample::select(&[PLAIN, LINES][..]),
        edits in prop::collection::vec((any::<prop::sample::Index>(), "[\\[\\]\"():/=>0-9x é\n]{0,3}", 0..4_usize), 1..4),
    ) {
        let mut text: Vec<char> = text.chars().collect();
        for (at, inserted, removed) in edits {
            let at = at.index(text.len() - removed);
            text.splice(at..at + removed, inserted.chars());
        }
        for fabric in topology(&String::from_iter(text)).iter() {
            prop_assert_eq!(fabric.links().count(), 4);
            prop_assert!(fabric.links().all(|(near, far)| fabric.peer(far) == Some(near)));
        }
    }
}
