use super::*;
use crate::sys::sysfs::testing::Tree;

type File = (&'static str, &'static str);

const ETHERNET: File = ("link_layer", "Ethernet");
const DOWN: File = ("state", "1: DOWN");
const INIT: File = ("state", "2: INIT");
const NO_GUID: File = ("gids/0", "fe80:0000:0000:0000:0000:0000:0000:0000");
const SHARED_GUID: File = ("gids/0", "fe80:0000:0000:0000:0002:c903:0000:aaaa");
const NO_QP0: File = ("cap_mask", "0xa651ec48");

fn selection(device: Option<&str>, port: Option<u8>) -> Selection {
    Selection { device: device.map(str::to_owned), port: port.map(PortNumber), needs_smi: true }
}

/// The port for SMPs, or the error's message.
fn chosen(tree: &Tree, device: Option<&str>, port: Option<u8>) -> String {
    match select(&tree.sysfs(), &selection(device, port)) {
        Ok(interfaces) => interfaces.smi.unwrap().to_string(),
        Err(error) => error.to_string(),
    }
}

#[track_caller]
fn assert_says(message: &str, words: &str) {
    assert!(message.contains(words), "{message}");
}

#[test]
fn ethernet_and_guid_zero_are_passed_over() {
    let tree = Tree::empty().port("a", 1, &[ETHERNET]).port("b", 1, &[NO_GUID]);
    assert_says(&chosen(&tree, None, None), "b port 1 has GUID 0, a port 1 is Ethernet (RoCE)");
    assert_eq!(chosen(&tree.port("c", 1, &[]), None, None), "c port 1");
}

#[test]
fn an_active_port_is_preferred_to_one_that_is_only_up() {
    let tree = Tree::empty().port("a", 1, &[DOWN]).port("a", 2, &[INIT]).port("b", 1, &[INIT]);
    assert_eq!(chosen(&tree, None, None), "a port 2");
    assert_eq!(chosen(&tree, None, Some(1)), "b port 1");
    assert_eq!(chosen(&tree.port("c", 1, &[]), None, Some(0)), "c port 1");
}

#[test]
fn a_down_port_is_used_only_when_named() {
    let disabled = [DOWN, ("phys_state", "3: Disabled")];
    let tree = Tree::empty().port("a", 1, &disabled).port("a", 2, &disabled).port("b", 1, &[DOWN]);
    let error = select(&tree.sysfs(), &selection(None, None)).unwrap_err();
    assert!(matches!(error, Error::PortDown(_)));
    assert_says(&chosen(&tree, None, None), "check the cable");
    assert_says(&chosen(&tree, Some("a"), None), "`ibportstate -C a -P 1 -D 0 1 enable`");
    assert_eq!(chosen(&tree, Some("a"), Some(2)), "a port 2");
    assert_eq!(chosen(&tree, Some("a:2"), None), "a port 2");
    assert_eq!(chosen(&tree, Some("b"), None), "b port 1");
}

#[test]
fn names_are_exact_among_any_number_of_devices() {
    let tree = (0..200).fold(Tree::empty(), |tree, n| tree.port(&format!("mlx5_{n}"), 1, &[]));
    for number in [1, 10, 199] {
        let name = format!("mlx5_{number}");
        let port = select(&tree.sysfs(), &selection(Some(&name), None)).unwrap().gsi;
        let file = tree.sysfs().umad_file(&port).unwrap();
        assert_eq!(file.to_str().unwrap(), format!("/dev/infiniband/umad{number}"));
    }
    assert_says(&chosen(&tree, Some("mlx5"), None), "no InfiniBand device \"mlx5\"");
    assert_says(&chosen(&tree, Some("mlx5"), None), "and 192 more");
}

#[test]
fn a_switch_is_reached_through_port_zero() {
    let tree = Tree::empty().port("sx", 0, &[]);
    assert_eq!(chosen(&tree, None, None), "sx port 0");
    assert_eq!(chosen(&tree, Some("sx"), Some(0)), "sx port 0");
    assert_says(&chosen(&tree, Some("sx"), Some(1)), "there is no port 1");
}

#[test]
fn either_name_of_a_split_adapter_gives_both_halves() {
    let tree = Tree::empty()
        .port("mlx5_0", 1, &[SHARED_GUID, NO_QP0])
        .port("smi0", 1, &[SHARED_GUID, DOWN])
        .port("smi0", 2, &[SHARED_GUID]);
    for device in [None, Some("mlx5_0"), Some("smi0")] {
        let Interfaces { smi, gsi } = select(&tree.sysfs(), &selection(device, None)).unwrap();
        assert_eq!([smi.unwrap().to_string(), gsi.to_string()], ["smi0 port 2", "mlx5_0 port 1"]);
    }
}

#[test]
fn a_virtual_function_serves_commands_that_need_no_smps() {
    let tree = Tree::empty().port("a", 1, &[NO_QP0]);
    assert_eq!(select(&tree.sysfs(), &Selection::default()).unwrap().smi, None);
    assert_says(&chosen(&tree, None, None), "no QP0");
    assert_says(&chosen(&tree, Some("a"), Some(1)), "no QP0");
    assert_eq!(chosen(&tree.port("b", 1, &[]), None, None), "b port 1");
}

#[test]
fn a_host_without_infiniband_is_told_so() {
    assert_eq!(chosen(&Tree::empty(), None, None), NO_DEVICE);
    let tree = Tree::empty().port("iwarp0", 1, &[]);
    tree.write("infiniband/iwarp0/node_type", "4: RNIC");
    assert_eq!(chosen(&tree, Some("mlx5_0"), Some(1)), NO_DEVICE);
}
