use super::*;
use crate::wire::Route;
use crate::wire::smp::{NodeInfo, NodeType};

#[derive(Default)]
struct Rack(Topology);

impl Rack {
    fn switch(&mut self, (vendor, device): (u32, u16), system: u64, description: &str) -> NodeId {
        let mut info = NodeInfo::default();
        info.set_node_type(NodeType::Switch);
        info.set_node_guid(Guid(0x100 * (self.0.node_count() as u64 + 1)));
        info.set_system_guid(Guid(system));
        info.set_vendor_id(vendor);
        info.set_device_id(device);
        info.set_port_count(36);
        let mut node = Node::new(info, Route::LOCAL);
        node.description = Some(description.into());
        self.0.add(node).unwrap()
    }
}

fn board(model: &str, role: Role, slot: u8, chip: u8) -> Board {
    Board { model: Some(model.to_owned()), role, slot, chip }
}

#[test]
fn a_mellanox_chip_says_where_it_sits() {
    let mut rack = Rack::default();
    let [line, spine, odd, lost] = ["L07:x/U1", "S02/U1", "U1", "L99/U1"]
        .map(|place| rack.switch((mellanox::VENDOR, 0xbd36), 7, &format!("MF0;a:IS5600/{place}")));
    let grouping = Grouping::of(&rack.0);
    let (spines, lines) = ([(2, spine)].into(), [(7, line)].into());
    assert_eq!(grouping.chassis, [Chassis { guid: Guid(7), spines, lines, others: vec![odd] }]);
    assert_eq!(grouping.number_of(lost), None);
    assert_eq!(grouping.boards.get(line), Some(&board("IS5600", Role::Line, 7, 1)));
    let socket = |port| grouping.boards.external_port(&rack.0, line.port(PortNumber(port)));
    assert_eq!([socket(18), socket(19)], [Some(18), None]);
}

#[test]
fn a_voltaire_chip_is_placed_by_its_cabling() {
    let mut rack = Rack::default();
    let [spine, line] =
        [0x5a08, 0x5a09].map(|device| rack.switch((voltaire::VENDOR, device), 0, ""));
    rack.0.connect(spine.port(PortNumber(6)), line.port(PortNumber(5)));
    let grouping = Grouping::of(&rack.0);
    assert_eq!(grouping.boards.get(spine), Some(&board("ISR9288", Role::Spine, 2, 2)));
    assert_eq!(grouping.boards.get(line), Some(&board("ISR9288", Role::Line, 3, 2)));
    assert_eq!((grouping.chassis[0].guid, grouping.number_of(line)), (Guid(0xff), Some(1)));
    assert_eq!(grouping.boards.external_port(&rack.0, line.port(PortNumber(16))), Some(24));
}

#[test]
fn a_voltaire_chip_with_no_backplane_link_is_in_no_chassis() {
    let mut rack = Rack::default();
    rack.switch((voltaire::VENDOR, 0x5a08), 0, "");
    assert_eq!(Grouping::of(&rack.0).chassis, []);
}

#[test]
fn chassis_numbers_go_past_255() {
    let mut rack = Rack::default();
    let nodes: Vec<_> = (2..602).map(|n| rack.switch((mellanox::VENDOR, 0), n / 2, "")).collect();
    let alone = rack.switch((mellanox::VENDOR, 0), 1000, "");
    let grouping = Grouping::of(&rack.0);
    assert_eq!([nodes[0], alone].map(|id| grouping.number_of(id)), [Some(300), None]);
}
