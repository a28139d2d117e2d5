use proptest::prelude::*;
use proptest::sample::select;

use super::*;
use crate::wire::smp::NodeType;

const QUANTUM: u16 = 0xd2f0;
const QUANTUM_2: u16 = 0xd2f2;
const QUANTUM_X800: u16 = 0xd2f4;
const NO_FILE: &BTreeMap<PortKey, String> = &BTreeMap::new();

fn switch(device_id: u16, ports: u8) -> NodeInfo {
    let mut info = NodeInfo::default();
    info.set_node_type(NodeType::Switch);
    info.set_node_guid(Guid(5));
    info.set_vendor_id(0x02c9);
    info.set_device_id(device_id);
    info.set_port_count(ports);
    info
}

fn file(labels: &[(u8, &str)]) -> BTreeMap<PortKey, String> {
    labels.iter().map(|&(port, text)| ((Guid(5), PortNumber(port)), text.to_owned())).collect()
}

fn shown(panel: &FrontPanel, port: u8) -> String {
    PortLabel::after(port, panel.label(PortNumber(port)).as_ref())
}

fn number(panel: &FrontPanel, text: &str) -> Option<u8> {
    Some(panel.port(&Label::parse(text).unwrap())?.0.0)
}

#[test]
fn each_model_has_its_rule() {
    for (device_id, ports, port, expected) in [
        (QUANTUM_2, 65, 0, "0"),
        (QUANTUM_2, 65, 1, "1 (cage 1/1)"),
        (QUANTUM_2, 65, 27, "27 (cage 14/1)"),
        (QUANTUM_2, 65, 64, "64 (cage 32/2)"),
        (QUANTUM_2, 65, 65, "65"),
        (QUANTUM_2, 64, 27, "27 (cage 14/1, inferred)"),
        (QUANTUM_2, 129, 7, "7 (cage 1/2/2/1, inferred)"),
        (QUANTUM_2, 129, 129, "129"),
        (QUANTUM_2, 36, 1, "1"),
        (QUANTUM, 41, 27, "27"),
        (QUANTUM, 81, 28, "28 (cage 14/2, inferred)"),
        (QUANTUM, 81, 81, "81"),
        (QUANTUM_X800, 149, 1, "1 (sw1p1, inferred)"),
        (QUANTUM_X800, 149, 144, "144 (sw72p2, inferred)"),
        (QUANTUM_X800, 149, 145, "145"),
        (0xc738, 65, 1, "1"),
    ] {
        let panel = FrontPanel::new(&switch(device_id, ports), None, NO_FILE);
        assert_eq!(shown(&panel, port), expected, "{device_id:#x} with {ports} ports");
    }
}

#[test]
fn another_maker_s_switch_and_an_adapter_have_no_labels() {
    let (mut foreign, mut adapter) = (switch(QUANTUM_2, 65), switch(QUANTUM_2, 65));
    foreign.set_vendor_id(0x119f);
    adapter.set_node_type(NodeType::Adapter);
    assert_eq!(shown(&FrontPanel::new(&foreign, None, NO_FILE), 1), "1");
    assert_eq!(shown(&FrontPanel::new(&adapter, None, &file(&[(1, "B1D0F0/0/0/1")])), 1), "1");
}

#[test]
fn the_description_tells_the_model_only_where_no_device_id_does() {
    for (device_id, description, expected) in [
        (0, "MF0;leaf:MQM9700/U1", "3 (cage 2/1)"),
        (0, "Quantum-2 Mellanox Technologies", "3 (cage 2/1)"),
        (0, "MF0;QM9700:SX6036/U1", "3"),
        (0, "next to the QM9700", "3"),
        (0xc738, "MF0;leaf:MQM9700/U1", "3"),
    ] {
        let panel = FrontPanel::new(&switch(device_id, 65), Some(&description.into()), NO_FILE);
        assert_eq!(shown(&panel, 3), expected, "{description}");
    }
}

#[test]
fn a_file_s_label_is_a_fact_and_the_rule_fills_in_while_they_agree() {
    let labels = file(&[(3, "sw2p1")]);
    let panel = FrontPanel::new(&switch(QUANTUM_X800, 149), None, &labels);
    assert_eq!([shown(&panel, 3), shown(&panel, 4)], ["3 (sw2p1)", "4 (sw2p2, inferred)"]);
}

#[test]
fn a_file_that_contradicts_the_rule_puts_it_aside() {
    let labels = file(&[(1, "1/2/1"), (2, "A7"), (4, "\x1b[2J")]);
    let panel = FrontPanel::new(&switch(QUANTUM_2, 65), None, &labels);
    let all = [1, 2, 3, 4].map(|port| shown(&panel, port));
    assert_eq!(all, ["1 (cage 2/1)", "2 (cage A7)", "3", "4 (cage  [2J)"]);
    let numbers = ["2/1", "cage a7", "1/1", "3/1"].map(|text| number(&panel, text));
    assert_eq!(numbers, [Some(1), Some(2), None, None]);
}

#[test]
fn a_label_has_several_spellings_and_a_number_is_none() {
    let panel = FrontPanel::new(&switch(QUANTUM_2, 65), None, NO_FILE);
    for text in ["14/1", "1/14/1", "cage 14/1", " CAGE 1/14/1 ", "sw14p1", "SW14P1"] {
        assert_eq!(number(&panel, text), Some(27), "{text}");
    }
    for text in ["33/1", "0/1", "14/0", "14/3", "2/14/1", "1/14/1/1", "255/255", "cage 14"] {
        assert_eq!(number(&panel, text), None, "{text}");
    }
    for text in
        ["27", "0x1b", "", "/", "14/", "14/+1", "256/1", "1/1/1/1/1", "sw14", "cage7", "cagé"]
    {
        assert_eq!(Label::parse(text), None, "{text}");
    }
}

#[test]
fn json_has_only_the_labels_that_are_known() {
    let json = |ports| {
        let panel = FrontPanel::new(&switch(QUANTUM_2, ports), None, NO_FILE);
        serde_json::to_string(&panel.label(PortNumber(27))).unwrap()
    };
    assert_eq!([json(65), json(64)], ["\"1/14/1\"", "null"]);
}

fn any_switch() -> impl Strategy<Value = NodeInfo> {
    let ports = prop_oneof![4 => select(&[64, 65, 80, 81, 128, 129, 149][..]), 1 => any::<u8>()];
    (select(&[QUANTUM, QUANTUM_2, QUANTUM_X800][..]), ports)
        .prop_map(|(id, ports)| switch(id, ports))
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_label_leads_back_to_its_port_in_text_in_json_and_from_a_file(info in any_switch()) {
        let panel = FrontPanel::new(&info, None, NO_FILE);
        for port in PortNumber::external(info.port_count()) {
            let Some(PortLabel { label, certainty }) = panel.label(port) else { continue };
            let in_full = label.in_full().to_string();
            let recorded = file(&[(port.0, &in_full)]);
            let of_no_model = FrontPanel::new(&switch(1, info.port_count()), None, &recorded);
            for text in [label.to_string(), in_full.clone()] {
                let read = Label::parse(&text).unwrap();
                prop_assert_eq!(panel.port(&read), Some((port, certainty)));
                prop_assert_eq!(of_no_model.port(&read), Some((port, Certainty::Known)));
            }
        }
    }

    #[test]
    fn text_leads_only_to_a_port_with_that_label(
        info in any_switch(),
        text in "(cage )?(1/)?[0-9]{1,3}(/[0-3]){1,2}|sw[0-9]{1,3}p[0-3]|\\PC{0,8}",
    ) {
        let panel = FrontPanel::new(&info, None, NO_FILE);
        if let Some(wanted) = Label::parse(&text) {
            let has_it = |&port: &_| panel.label(port).is_some_and(|own| own.label.is(&wanted));
            let ports: Vec<_> = PortNumber::external(info.port_count()).filter(has_it).collect();
            prop_assert_eq!(ports, Vec::from_iter(panel.port(&wanted).map(|(port, _)| port)));
        }
    }
}
