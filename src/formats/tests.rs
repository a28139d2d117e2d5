//! The readers of files that people write by hand take any bytes, and blame only lines that exist.

use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::config::Config;
use super::thresholds::Thresholds;
use super::{ParseError, decode_text, ignore, name_map, plan};

fn damaged(sample: &'static str) -> impl Strategy<Value = Vec<u8>> {
    let byte = prop_oneof![select(&b"\"#=,;_/ 0x9\r\n\xe2\xff"[..]), any::<u8>()];
    let edit = (any::<Index>(), 0..3_usize, prop::collection::vec(byte, 0..4));
    prop::collection::vec(edit, 1..6).prop_map(move |edits| {
        let mut bytes = sample.as_bytes().to_vec();
        for (at, removed, inserted) in edits {
            let at = at.index(bytes.len() - removed);
            bytes.splice(at..at + removed, inserted);
        }
        bytes
    })
}

fn text_of(bytes: &[u8]) -> String {
    decode_text(bytes, u64::MAX).unwrap()
}

fn names_a_line_of(text: &str, fault: &ParseError) -> bool {
    fault.line.is_some_and(|line| (1..=text.lines().count()).contains(&line))
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_name_map(bytes in damaged("# site\n0x0002c90300001000 \"rack #1\"\n0x2 “né” # note\n")) {
        let text = text_of(&bytes);
        prop_assert!(name_map::parse(&text).1.iter().all(|fault| names_a_line_of(&text, fault)));
    }

    #[test]
    fn a_configuration(bytes in damaged("CA=mlx5_1\nPort=2\ntimeout=90\nm_key=0x10\nMLX_EPI=false\n")) {
        let text = text_of(&bytes);
        let faults = Config::default().apply(&text).unwrap_or_else(|fault| vec![fault]);
        prop_assert!(faults.iter().all(|fault| names_a_line_of(&text, fault)));
    }

    #[test]
    fn thresholds(bytes in damaged("SymbolErrorCounter=10 # cables\nPortXmitWait=0x10\n")) {
        let text = text_of(&bytes);
        prop_assert!(Thresholds::parse(&text).err().is_none_or(|fault| names_a_line_of(&text, &fault)));
    }

    #[test]
    fn an_ignore_file(bytes in damaged("sm:no-master # for now\n“errors:0xAB/1”,\n")) {
        prop_assert!(ignore::parse(&text_of(&bytes)).all(|(_, id)| !id.contains(['#', '\n'])));
    }

    #[test]
    fn a_cabling_plan(bytes in damaged(
        "#StartDevice,StartPort,EndDevice,EndPort\nn1,n1 mlx5_0,leaf,Port 1\n\n\
         leaf,Port 21,\"core\",Blade 16_Port 2/20\nleaf,22,core,Port 3\n\
         leaf,1/14/1,core,Port sw2p1\nleaf,2/1,,\n",
    )) {
        let file = tempfile::NamedTempFile::new()?;
        std::fs::write(&file, &bytes)?;
        prop_assert!(plan::load(file.path(), &drop).ok().is_none_or(|plan| plan != Default::default()));
    }
}
