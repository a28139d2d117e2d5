use super::*;
use crate::wire::smp::{Capabilities, NodeInfo, PhysicalState, PortInfo, PortState};
use crate::wire::{Lid, Route};

#[derive(Default)]
struct Sketch(Topology);

impl Sketch {
    fn node(&mut self, kind: NodeType, description: &str, system: u64, ports: u8) -> NodeId {
        let mut info = NodeInfo::default();
        let guid = Guid(0x100 * (self.0.node_count() as u64 + 1));
        info.set_node_type(kind);
        info.set_node_guid(guid);
        info.set_port_guid(guid);
        info.set_system_guid(Guid(system));
        info.set_port_count(ports);
        info.set_local_port(PortNumber(1));
        let mut node = Node::new(info, Route::LOCAL);
        node.description = Some(description.into());
        for number in (0..=ports).filter(|_| kind == NodeType::Switch) {
            node.port_entry(PortNumber(number)).unwrap().info = Some(port_info());
        }
        self.0.add(node).unwrap()
    }

    fn chips(&mut self, model: &str, system: u64) -> [NodeId; 4] {
        let name = |chip| format!("MF0;leaf:{model}/U{chip}");
        [1, 2, 3, 4].map(|chip| self.node(NodeType::Switch, &name(chip), system, 149))
    }

    /// Its ports lead to these, and all have the LID 7 and one GUID.
    fn adapter(&mut self, ports: u8, rate: &str, peers: &[PortId]) -> NodeId {
        let id = self.node(NodeType::Adapter, "host", 0, ports);
        for (number, &peer) in (1..).zip(peers) {
            self.link(at(id, number), peer, rate);
            self.info(at(id, number)).set_lid(Lid(7));
        }
        id
    }

    fn link(&mut self, a: PortId, b: PortId, rate: &str) {
        assert!(self.0.connect(a, b));
        for end in [a, b] {
            let info = self.info(end);
            info.set_state(PortState::Active);
            info.set_physical_state(PhysicalState::LinkUp);
            info.set_rate(rate.parse().unwrap());
        }
    }

    fn info(&mut self, port: PortId) -> &mut PortInfo {
        self.0[port.node].port_entry(port.number).unwrap().info.get_or_insert_with(port_info)
    }

    fn give_own_guids(&mut self, adapter: NodeId) {
        self.0[adapter].ports_mut().for_each(|(number, port)| port.guid.0 += u64::from(number.0));
    }
}

fn port_info() -> PortInfo {
    let mut info = PortInfo::default();
    info.set_capability_mask(Capabilities::all().bits() as u32);
    info.set_capability_mask2((Capabilities::all().bits() >> 32) as u16);
    info.set_state(PortState::Down);
    info.set_physical_state(PhysicalState::Polling);
    info
}

fn at(node: NodeId, number: u8) -> PortId {
    node.port(PortNumber(number))
}

#[test]
fn four_chips_are_a_switch_and_four_planes_a_port() {
    let mut sketch = Sketch::default();
    let (chips, namesake) = (sketch.chips("Q3400_RA", 1), sketch.chips("Q3400_RA", 2));
    let host = sketch.adapter(4, "1xXDR", &chips.map(|chip| at(chip, 9)));
    let planes = Planes::of(&sketch.0);
    assert_eq!([planes.chips(chips[2]), planes.chips(namesake[3])], [chips, namesake]);
    assert_eq!(planes.planes_of(at(host, 3)), [1, 2, 3, 4].map(|number| at(host, number)));
    assert_eq!([at(host, 3), at(chips[2], 9)].map(|it| sketch.0.plane(it)), [Some(Plane(3)); 2]);
    assert_eq!(
        planes.named_cable(&NameMap::default(), at(chips[2], 9)).to_string(),
        "MF0;leaf:Q3400_RA port 9 (sw5p1, inferred) <-> host port 1"
    );
    assert_eq!(planes.rate(at(host, 2)).unwrap().to_string(), "4xXDR");
    let merged = planes.merged();
    assert_eq!((merged.node_count(), merged.links().count()), (3, 1));
}

#[test]
fn a_cable_knows_the_planes_that_it_lacks() {
    let mut sketch = Sketch::default();
    let chips = sketch.chips("Q3400_RA", 1);
    let host = sketch.adapter(4, "1xXDR", &[]);
    sketch.link(at(host, 3), at(chips[2], 9), "1xXDR");
    // Up, with a far end that is silent.
    sketch.info(at(chips[3], 9)).set_state(PortState::Active);
    sketch.info(at(chips[3], 9)).set_physical_state(PhysicalState::LinkUp);
    let planes = Planes::of(&sketch.0);
    let cable = planes.cable(at(chips[0], 9)).unwrap();
    assert_eq!(cable.lacking, [1, 2, 4].map(Plane));
    assert_eq!(planes.planes_down(&cable), [1, 2].map(Plane));
    assert_eq!(planes.whole_port(at(host, 3)), at(host, 1));
}

#[test]
fn one_socket_makes_planes_of_ports_whose_guids_differ() {
    let mut sketch = Sketch::default();
    let chips = sketch.chips("Q3400_RA", 1);
    let host = sketch.adapter(4, "1xSDR", &chips.map(|chip| at(chip, 9)));
    sketch.give_own_guids(host);
    assert_eq!(sketch.0.first_plane(at(host, 4)), at(host, 1));
}

#[test]
fn mistakes_are_not_planes() {
    let mut sketch = Sketch::default();
    let chips = sketch.chips("Q3400_RA", 1);
    let old = sketch.node(NodeType::Switch, "MF0;old:MQM8700/U1", 2, 40);
    let cloned = sketch.adapter(2, "1xHDR", &[at(old, 1), at(old, 2)]);
    let cloned_on_chips = sketch.adapter(2, "4xNDR", &[at(chips[0], 1), at(chips[1], 2)]);
    let one_lid = sketch.adapter(4, "1xXDR", &[at(chips[0], 3), at(chips[1], 4)]);
    sketch.give_own_guids(one_lid);
    let two_lids = sketch.adapter(4, "1xXDR", &[at(chips[0], 5), at(chips[1], 5)]);
    sketch.info(at(two_lids, 2)).set_lid(Lid(8));
    for host in [cloned, cloned_on_chips, one_lid, two_lids] {
        assert_eq!(sketch.0.adapter_planes(at(host, 2)), [at(host, 2)], "{host:?}");
        assert!(Planes::of(&sketch.0).cable(at(host, 2)).unwrap().lacking.is_empty());
    }
}

#[test]
fn the_boards_of_a_director_are_not_chips() {
    for model in ["MCS8500/L05", "MCS8500", "Q3400_RA/L01"] {
        let mut sketch = Sketch::default();
        let boards = sketch.chips(model, 1);
        sketch.link(at(boards[0], 35), at(boards[1], 36), "4xHDR");
        assert!(!sketch.0.has_planes() && sketch.0.external_links().count() == 1, "{model}");
    }
}

#[test]
fn switches_that_nothing_tells_apart_stay_chips() {
    let mut sketch = Sketch::default();
    let chips = [sketch.chips("Q3400_RA", 0), sketch.chips("Q3400_RA", 0)];
    assert_eq!(Planes::of(&sketch.0).chips(chips[1][1]), [chips[1][1]]);
}

#[test]
fn a_chip_that_gave_no_name_is_not_missing() {
    let mut sketch = Sketch::default();
    let chips = sketch.chips("Q3400_RA", 1);
    sketch.0[chips[1]].description = None;
    let planes = Planes::of(&sketch.0);
    assert_eq!((planes.chips(chips[0]), planes.missing_chips().count()), (chips.to_vec(), 0));
}

#[test]
fn the_ring_and_the_router_are_inside_the_switch() {
    let mut sketch = Sketch::default();
    let (chips, other) = (sketch.chips("Q3400_RA", 1), sketch.chips("Q3400_RA", 2));
    let router = sketch.node(NodeType::Router, "MF0;leaf:Q3400_RA/RT", 1, 1);
    sketch.link(at(chips[0], 145), at(chips[1], 146), "1xSDR");
    sketch.link(at(chips[2], 149), at(router, 1), "1xSDR");
    sketch.link(at(chips[0], 144), at(other[0], 144), "1xXDR");
    assert_eq!(Vec::from_iter(sketch.0.external_links()), [(at(chips[0], 144), at(other[0], 144))]);
    assert!(sketch.0.is_internal_node(router));
    assert_eq!(sketch.0.merged().node_count(), 2);
}

#[test]
fn merging_loses_no_device() {
    let mut sketch = Sketch::default();
    let chips = sketch.chips("Q3400_RA", 1);
    sketch.adapter(1, "2xNDR", &[at(chips[0], 9)]);
    sketch.adapter(1, "2xNDR", &[at(chips[1], 9)]);
    assert_eq!(sketch.0.merged().links().count(), 2);
}

#[test]
fn a_ring_is_inside_whatever_its_chips_are_called() {
    let mut sketch = Sketch::default();
    let chips = sketch.chips("mapped", 1);
    sketch.link(at(chips[0], 145), at(chips[1], 146), "1xSDR");
    assert_eq!(sketch.0.external_links().count(), 0);
}

#[test]
fn a_chip_with_another_name_or_none_is_still_of_its_switch() {
    for name in [None, Some(""), Some("MF0;renamed:Q3400_RA/U2")] {
        let mut sketch = Sketch::default();
        let chips = sketch.chips("Q3400_RA", 1);
        let host = sketch.adapter(4, "1xXDR", &chips.map(|chip| at(chip, 9)));
        sketch.give_own_guids(host);
        sketch.0[chips[1]].description = name.map(Into::into);
        assert_eq!(Planes::of(&sketch.0).chips(chips[0]), chips, "{name:?}");
        assert_eq!(sketch.0.adapter_planes(at(host, 2)).len(), 4, "{name:?}");
    }
}
