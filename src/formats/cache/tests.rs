use proptest::prelude::*;

use super::*;
use crate::collect::discover;
use crate::fabric::{Fabric, Settings};
use crate::simulator::{Builder, Fault, Faulty};
use crate::wire::Key;

fn discovered(network: Faulty) -> Topology {
    let fabric = Fabric::new(Box::new(network), Settings::default());
    fabric.block_on(discover(&fabric, &Scope::default(), &|_| {})).unwrap()
}

fn written(topology: &Topology) -> Vec<u8> {
    let mut bytes = Vec::new();
    write(&mut bytes, topology).unwrap();
    bytes
}

fn small() -> Faulty {
    Faulty::new(Builder::fat_tree(2, 1, 1).build())
}

#[test]
fn the_header_is_that_of_rdma_core() {
    let topology = discovered(small());
    let origin = topology[NodeId(0)].guid().0.to_le_bytes();
    let counts = [0x2b, 0x83, 0xe7, 0x8f, 1, 0, 0, 0, 5, 0, 0, 0, 11, 0, 0, 0];
    let bytes = written(&topology);
    assert_eq!(bytes[..28], [&counts[..], &origin, &[4, 0, 0, 0]].concat());
    assert_eq!(bytes.len(), 28 + 5 * 207 + 11 * (9 + 95));
}

#[test]
fn every_truncation_is_named() {
    let bytes = written(&discovered(small()));
    for length in MAGIC.len()..bytes.len() {
        assert!(matches!(read(&bytes[..length]), Err(Error::Truncated(_))), "{length}");
    }
}

#[test]
fn other_files_and_versions_are_named() {
    let mut bytes = written(&discovered(small()));
    bytes[4] = 2;
    assert_eq!(read(&bytes), Err(Error::Version(2)));
    assert_eq!(read(b"# Topology file"), Err(Error::Foreign));
    assert_eq!(read(b""), Err(Error::Foreign));
}

#[test]
fn a_cable_to_nowhere_is_damage() {
    let mut bytes = written(&discovered(small()));
    *bytes.last_mut().unwrap() = 99;
    assert!(read(&bytes).unwrap_err().to_string().contains("a cable leads to port 99 of"));
}

#[test]
fn nodes_may_not_claim_ports_without_end() {
    let bytes = written(&discovered(small()));
    let (mut header, mut node) = (bytes[..28].to_vec(), bytes[28..28 + 207].to_vec());
    header[8..12].copy_from_slice(&100_000_u32.to_le_bytes());
    (node[4 + 64 + 9], node[206]) = (255, 0);
    let excess = TooLarge { what: "ports", limit: 1 << 22 };
    assert_eq!(read(&[header, node.repeat(16_385)].concat()).err(), Some(excess.into()));
}

#[test]
fn a_sweep_with_gaps_still_loads() {
    let network = small();
    let spine = network.subnet(|subnet| subnet.node("spine001"));
    network.at_node("node00002", Fault::Lose).rule(move |sent| {
        let is_first_port = sent.is::<PortInfo>() && sent.packet.mad.modifier() == 1;
        (sent.node == Some(spine) && is_first_port).then_some(Fault::Lose)
    });
    let topology = discovered(network);
    let loaded = read(&written(&topology)).unwrap();
    assert_eq!((topology.gaps.len(), loaded.node_count(), loaded.links().count()), (2, 4, 2));
}

#[test]
fn ports_may_share_a_guid() {
    let mut topology = discovered(small());
    for id in topology.node_ids() {
        topology[id].ports_mut().for_each(|(_, port)| port.guid = Guid(port.guid.0 >> 56));
    }
    let hosts =
        |topology: &Topology| [0, 4].map(|id| topology.peer(NodeId(id).port(PortNumber(1))));
    topology[NodeId(1)].ports_mut().for_each(|(_, port)| port.guid = Guid(1));
    assert_eq!(hosts(&read(&written(&topology)).unwrap()), hosts(&topology));
}

#[test]
fn no_m_key_is_stored() {
    let network = small();
    let key = Key(0x1122_3344_5566_7788);
    network.patch_attribute("leaf001", move |info: &mut PortInfo| info.set_m_key(key));
    let bytes = written(&discovered(network));
    assert!(!bytes.windows(8).any(|window| window == key.0.to_be_bytes()));
}

#[test]
fn an_m_key_in_a_cache_is_dropped_on_reading() {
    let topology = discovered(small());
    let mut bytes = written(&topology);
    let info = topology.ports().find_map(|(_, port)| port.info).unwrap();
    let at = bytes.windows(PortInfo::SIZE).position(|window| window == info.bytes()).unwrap();
    bytes[at..at + 8].fill(0x77);
    assert!(read(&bytes) == Ok(topology));
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_topology_reads_back(leaves in 1..5_u8, spines in 1..4_u8, hosts in 1..4_u8) {
        let topology = discovered(Faulty::new(Builder::fat_tree(leaves, spines, hosts).build()));
        prop_assert!(read(&written(&topology)).as_ref() == Ok(&topology));
    }

    #[test]
    fn what_is_read_from_a_damaged_file_can_be_saved_again(
        damage in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..60),
    ) {
        let mut bytes = written(&discovered(small()));
        for (at, byte) in damage {
            *at.get_mut(&mut bytes) = byte;
        }
        if let Ok(topology) = read(&bytes) {
            let again = read(&written(&topology)).map(|again| again.node_count());
            prop_assert_eq!(again, Ok(topology.node_count()));
        }
    }
}
