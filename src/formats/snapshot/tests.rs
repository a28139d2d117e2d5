use std::sync::{Arc, LazyLock};
use std::time::Duration;

use proptest::prelude::*;
use proptest::sample::Index;

use super::*;
use crate::cli::testing::{run, run_on};
use crate::model::physical::Celsius;
use crate::model::{Answer, Counter, Gap, Increase, Missing, Movement, NodeId, Question};
use crate::simulator::{Builder, Offline, Subnet};
use crate::wire::smp::{GuidBlock, PKeyBlock};
use crate::wire::vendor::Version;
use crate::wire::vendor::registers::Fec;
use crate::wire::{Guid, Key, Lid, MadStatus, PortNumber};

const M_KEY: u64 = 0x5ec2_e75e_c2e7_5ec2;

/// Small, but with something of every kind.
fn example() -> Snapshot {
    let members = [("node00001", 1), ("node00002", 1)];
    let builder = Builder::fat_tree(2, 1, 1).link_rate(("node00002", 1), "4xFDR10");
    let mut subnet = builder.multicast_group(Lid(0xc001), members).build();
    let port = subnet.port(("leaf002", 1));
    subnet.count(port, Counter::SymbolError, 77);
    let mut snapshot = subnet.snapshot().clone();
    snapshot.taken = "2026-01-02T03:04:05Z".parse().ok();
    snapshot.answers.insert(Question::of::<PKeyBlock>(port, 0), Answer::Silent);
    let refusal = Answer::Refused(MadStatus::INVALID_VALUE);
    snapshot.answers.insert(Question::of::<GuidBlock>(port, 1), refusal);
    let gaps = [
        Missing::Peer,
        Missing::BeyondReach,
        Missing::DuplicateGuid(Guid(7)),
        Missing::PortInfo,
        Missing::Description,
        Missing::SwitchInfo,
    ];
    snapshot.topology.gaps = gaps.map(|missing| Gap { port, missing }).into();
    snapshot.topology.labels = Arc::new([(snapshot.topology.key(port), "1/1/1".into())].into());
    snapshot.counters.get_mut(&port).unwrap().unknown.insert(Counter::TransmitWait);
    let rise = Increase { at_least: 25, reset: true, saturated: false };
    let moved = |counter| (counter == Counter::SymbolError).then_some(rise);
    snapshot.movements.insert(port, Movement::new(Duration::from_millis(1500), moved));
    snapshot
}

static BODY: LazyLock<Vec<u8>> = LazyLock::new(|| encode::body(&example()));

fn packed(body: &[u8]) -> Vec<u8> {
    let mut file = Vec::new();
    pack(body, &mut file).unwrap();
    file
}

fn section(name: &str, content: &[u8]) -> Vec<u8> {
    [&[name.len() as u8], name.as_bytes(), &(content.len() as u32).to_be_bytes(), content].concat()
}

fn complaint(snapshot: &Snapshot) -> String {
    read(&packed(&encode::body(snapshot))).unwrap_err().to_string()
}

#[test]
fn everything_reads_back() {
    assert_eq!(read(&packed(&BODY)), Ok(example()));
}

/// Taken in the lab, of mixed.topo with mixed.registers. It is never to be written again.
#[test]
fn a_saved_fabric_keeps_its_registers() {
    let snapshot = read(include_bytes!("../../../tests/fixtures/mixed/registers.snap")).unwrap();
    let leaf = snapshot.topology.by_guid(Guid(0x0c42_a103_0001_0000)).unwrap();
    let port = snapshot.physical(leaf.port(PortNumber(9)));
    let module = port.module.unwrap();
    assert_eq!(module.serial_number.as_deref(), Some("LABCABLE0009"));
    assert_eq!(module.temperature_celsius.unwrap().value, Celsius(45.5));
    assert_eq!(module.lanes[2].rx_power_dbm.unwrap().value.to_string(), "-13.01 dBm");
    assert_eq!(port.fec, Some(Fec::Rs271Plr));
    assert_eq!(snapshot.firmware(leaf).unwrap().firmware_version(), Version([27, 2012, 2200]));

    let spine = snapshot.topology.by_guid(Guid(0x0c42_a103_0003_0000)).unwrap();
    let hardware = snapshot.hardware(spine);
    assert_eq!(hardware.serial_number.as_deref(), Some("LAB0000022"));
    assert_eq!(hardware.chip().unwrap().temperature_celsius.value, Celsius(107.0));
    assert_eq!(hardware.fans.unwrap()[2].rpm, Some(900));

    // A replay must also recognise the requests, by the selectors in the file.
    let replayed = run("--fabric tests/fixtures/mixed/registers.snap cables leaf1/9").stdout;
    for value in ["LABCABLE0009", "-13.01 dBm", "2e-5", "3e-9", "4e-12"] {
        assert!(replayed.contains(value), "{value}: {replayed}");
    }
}

#[test]
fn no_key_is_written() {
    let mut snapshot = example();
    for (_, port) in snapshot.topology[NodeId(0)].ports_mut() {
        port.info.as_mut().unwrap().set_m_key(Key(M_KEY));
    }
    assert_eq!(encode::body(&snapshot), *BODY);
}

#[test]
fn a_file_cut_anywhere_is_truncated() {
    let file = packed(&BODY);
    for length in (1..file.len()).filter(|at| at % 7 == 0 || !(40..file.len() - 12).contains(at)) {
        assert!(is_snapshot(&file[..length]));
        assert_eq!(read(&file[..length]), Err(Error::Truncated), "{length}");
    }
}

#[test]
fn the_header_is_checked_before_anything_is_unpacked() {
    let with = |at: usize, byte: u8| {
        let mut header = packed(&[])[..28].to_vec();
        header[at] = byte;
        read(&header).unwrap_err()
    };
    assert_eq!(with(12, b'\n'), Error::Mangled);
    assert_eq!(with(19, 3), Error::Newer(3));
    assert!(with(23, 1).to_string().ends_with("limit of 1073741824 bytes when unpacked"));
}

#[test]
fn a_list_that_is_too_long_is_refused_at_its_count() {
    let body = section("topology", &131_073_u32.to_be_bytes());
    assert_eq!(read(&packed(&body)), Err(TooLarge { what: "nodes", limit: 131_072 }.into()));
}

#[test]
fn nothing_may_follow_the_end() {
    assert!(matches!(read(&[packed(&BODY), vec![0]].concat()), Err(Error::Corrupt(_))));
    assert_eq!(read(&packed(&[&BODY[..], &[0]].concat())), Err(Error::Truncated));
}

#[test]
fn sections_and_kinds_of_a_later_release_are_passed_over() {
    let mut later = example();
    later.kinds.0.push("modules".into());
    let body = [section("events", b"\xff\0 anything"), encode::body(&later), section("more", &[])];
    assert_eq!(read(&packed(&body.concat())), Ok(later));
}

#[test]
fn sections_must_be_whole_and_single() {
    let complaint = |body: &[&[u8]]| read(&packed(&body.concat())).unwrap_err().to_string();
    assert!(
        complaint(&[&BODY, &section("unicast", &[0; 4])]).ends_with("the section unicast twice")
    );
    assert!(complaint(&[&section("unicast", &[0; 5])]).ends_with("is shorter than it says"));
    assert!(complaint(&[&section("unicast", &[0; 4])]).ends_with("the section about or topology"));
    assert!(
        complaint(&[&BODY, &section("events", &[0; 9])[..12]]).ends_with("shorter than it says")
    );
}

#[test]
fn contradictions_are_named() {
    let mut twins = example();
    let guid = twins.topology[NodeId(0)].guid();
    twins.topology[NodeId(1)].info.set_node_guid(guid);
    assert!(complaint(&twins).ends_with("two nodes have the GUID 0x0c42a10300000100"));

    let mut shrunk = example();
    shrunk.topology[NodeId(0)].info.set_port_count(1);
    assert!(complaint(&shrunk).ends_with("node 0x0c42a10300000100 has no port 2"));

    let mut routed = example();
    routed.unicast.insert(NodeId(3), Default::default());
    assert!(complaint(&routed).ends_with("has routes, but is no switch"));

    let mut dangling = example();
    dangling.unicast.insert(NodeId(9), Default::default());
    assert!(complaint(&dangling).ends_with("it refers to node 9 of 5"));
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_damaged_file_is_refused_or_reads_the_same(at: Index, bit in 0..8) {
        let mut file = packed(&BODY);
        *at.get_mut(&mut file) ^= 1_u8 << bit;
        // gzip does not check the time and the system in its own header.
        prop_assert!(read(&file).ok().is_none_or(|snapshot| snapshot == example()));
    }

    /// With a good checksum, so that the nonsense gets as far as it can.
    #[test]
    fn whatever_loads_can_be_used(changes in prop::collection::vec(any::<(Index, u8)>(), 1..6)) {
        let mut body = BODY.clone();
        for (at, byte) in changes {
            *at.get_mut(&mut body) = byte;
        }
        let Ok(snapshot) = read(&packed(&body)) else { return Ok(()) };
        prop_assert_eq!(&read(&packed(&encode::body(&snapshot))).unwrap().topology.gaps, &snapshot.topology.gaps);
        let Ok(subnet) = Subnet::saved(snapshot) else { return Ok(()) };
        let run = run_on(Offline::with_virtual_clock(subnet), "snapshot --full /dev/null");
        prop_assert!(run.status == 0 || !run.stderr.is_empty());
    }
}
