use proptest::prelude::*;

use super::*;
use crate::model::NoExit;
use crate::wire::PortNumber;

const IBERROR: &str = "ibroute: iberror: failed: dump tables: linear forwarding table get failed\n";
const GAVE_UP: &str = "SubnGet() failed; MAD status 0x0 AM 0x1\n";

fn read(text: &str) -> Result<Routes, ParseError> {
    let mut reader = RoutesReader::default();
    reader.read(text)?;
    reader.finish()
}

fn exit(routes: &Routes, guid: u64, lid: u16) -> Result<u8, NoExit> {
    let ListedTable { table, top, .. } = &routes.unicast[&Guid(guid)];
    table.exit(Lid(lid), *top, 8).map(|PortNumber(port)| port)
}

fn warnings(routes: &Routes) -> Vec<String> {
    routes.warnings.iter().map(ToString::to_string).collect()
}

/// With no count at its end.
fn ibroute(guid: u64, top: u16, lids: &[u16]) -> String {
    let entries: String = lids.iter().map(|lid| format!("{lid:#06x} 003 : (x: 'a')\n")).collect();
    format!("Unicast lids [0x0-{top:#x}] of switch Lid 4 guid {guid:#x} (leaf):\n{entries}")
}

fn fdbs_table(guid: u64, private: u8, top: u16) -> String {
    let entry = |lid| match lid {
        2 => "0x0002 : UNREACHABLE\n".to_owned(),
        _ => format!("{lid:#06x} : 00{guid}  : 00   : yes\n"),
    };
    format!(
        "osm_ucast_mgr_dump_ucast_routes: Switch {guid:#018x}\nPLFT_NUM: {private}\n\
         LID    : Port : Hops : Optimal\n{}\n",
        (1..=top).map(entry).collect::<String>()
    )
}

fn fdbs(tables: &[String]) -> String {
    format!("# File created at   : today\n\n{}\n# File closed at : today\n", tables.concat())
}

#[test]
fn a_table_that_reaches_its_last_lid_outlives_an_error() {
    let text = [&ibroute(1, 5, &[1, 5]), IBERROR, &ibroute(2, 5, &[5]), IBERROR].concat();
    let routes = read(&text).unwrap();
    assert_eq!([1, 2, 5].map(|lid| exit(&routes, 1, lid)), [Ok(3), Err(NoExit::NoEntry), Ok(3)]);
    assert_eq!(
        warnings(&routes),
        [
            "line 1: switch 0x0000000000000001 and 1 other: the dump ends in an error, but the table reaches its last LID"
        ]
    );
    assert!(read(&text.replace(IBERROR, "")).unwrap_err().message.contains("truncated"));
}

#[test]
fn a_table_that_stops_short_is_unread_from_there() {
    let (short, whole) = (ibroute(1, 200, &[1, 60]), ibroute(2, 9, &[9]) + "1 valid lids dumped\n");
    let split = short.replace("0x003c", &format!("0x0{GAVE_UP}03c"));
    for parts in [[&short, IBERROR], [&short, GAVE_UP], [GAVE_UP, &short], [&split, ""]] {
        let routes = read(&(parts.concat() + &whole)).unwrap();
        assert_eq!(
            [60, 61, 64, 200].map(|lid| exit(&routes, 1, lid)),
            [Ok(3), Err(NoExit::NoEntry), Err(NoExit::Unread), Err(NoExit::Unread)]
        );
        assert!(matches!(&*warnings(&routes), [only] if only.ends_with("routes are unknown")));
    }
    let empty = read(&(ibroute(1, 5, &[]) + IBERROR)).unwrap();
    assert_eq!(exit(&empty, 1, 1), Err(NoExit::Unread));
}

#[test]
fn blocks_that_the_tool_did_not_read_are_unread() {
    let failure = "SubnGet(LFT) failed on switch 'leaf' DR path slid 0; dlid 0; 0,1 Node GUID 0x1 \
                   SMA LID 4; MAD status 0x0 AM 0x1\n";
    let routes = read(&[failure, &ibroute(1, 192, &[1, 65, 129]), "3 valid lids dumped"].concat());
    assert_eq!(
        [1, 65, 129, 191, 192].map(|lid| exit(routes.as_ref().unwrap(), 1, lid)),
        [Ok(3), Err(NoExit::Unread), Ok(3), Err(NoExit::NoEntry), Err(NoExit::Unread)]
    );
}

#[test]
fn ibdiagnets_switches_have_tops_of_their_own() {
    let tables = [fdbs_table(1, 0, 5), fdbs_table(2, 0, 3)];
    for text in [fdbs(&tables), tables.concat()] {
        let routes = read(&text).unwrap();
        assert_eq!(
            [1, 2, 5].map(|lid| exit(&routes, 1, lid)),
            [Ok(1), Err(NoExit::NoEntry), Ok(1)]
        );
        assert_eq!([3, 5].map(|lid| exit(&routes, 2, lid)), [Ok(2), Err(NoExit::NoEntry)]);
        assert_eq!(routes.warnings, []);
    }
    assert!(read(tables.concat().trim_end()).is_err());
}

#[test]
fn a_switch_with_private_tables_is_left_out() {
    let headed = [0, 1, 2].map(|number| fdbs_table(1, number, 4)).concat();
    let heading = format!("\n{}", headed.lines().next().unwrap());
    for private in [headed.replace(&heading, ""), headed] {
        let routes = read(&fdbs(&[private, fdbs_table(2, 0, 4)])).unwrap();
        assert_eq!(routes.unicast.keys().collect::<Vec<_>>(), [&Guid(2)]);
        assert!(matches!(&*warnings(&routes), [only] if only.contains("0001: one table cannot")));
    }
}

#[test]
fn a_truncated_fdbs_is_refused() {
    let text = fdbs(&[fdbs_table(1, 0, 5), fdbs_table(2, 0, 5)]);
    for length in 0..text.find("closed").unwrap() {
        assert!(read(&text[..length]).is_err(), "{length}");
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_complaint_may_split_any_line(at in any::<prop::sample::Index>()) {
        let mut text = ibroute(1, 9, &[1, 9]) + "2 valid lids dumped\n";
        text.insert_str(at.index(text.len()), "ibwarn: [12] mad_rpc: _do_madrpc failed; dport (Lid 9)\n");
        let routes = read(&text).unwrap();
        prop_assert_eq!([1, 2, 9].map(|lid| exit(&routes, 1, lid)), [Ok(3), Err(NoExit::NoEntry), Ok(3)]);
    }
}
