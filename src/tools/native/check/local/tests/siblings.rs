use super::Machine;

const HDR100: (&str, &str) = ("rate", "100 Gb/sec (2X HDR)");
const EDR: (&str, &str) = ("rate", "100 Gb/sec (4X EDR)");
const OTHER_SUBNET: (&str, &str) = ("sm_lid", "0x9");
const GEN3: &str = "8.0 GT/s PCIe";

#[test]
fn a_port_slower_than_most_of_its_kind_is_a_warning() {
    let host = Machine::with(2);
    host.set_port("mlx5_1", &[EDR]);
    assert_eq!(host.verdict(""), "1 mlx5_1 at 4xEDR, not 4xHDR");
    host.set_port("mlx5_1", &[("rate", "200 Gb/sec (2X NDR)")]);
    assert!(host.findings("").is_empty());
}

#[test]
fn a_slower_port_that_may_be_meant_so_drains_nothing() {
    let host = Machine::with(3);
    host.set_port("mlx5_2", &[EDR, OTHER_SUBNET]);
    assert_eq!(host.findings(""), ["info link-degraded:unlike:mlx5_2/1"]);
    host.set("mlx5_2", "board_id", "MT_0000000225");
    assert!(host.findings("").is_empty());

    let split = Machine::with(1).add("mlx5_1", 1, &[HDR100]).add("mlx5_2", 1, &[HDR100]);
    assert_eq!(split.run("").status, 0);
}

#[test]
fn lost_lanes_are_a_fault_on_any_subnet_and_a_fallback_in_any_number() {
    let host = Machine::with(3);
    host.set_port("mlx5_2", &[HDR100, OTHER_SUBNET]);
    assert_eq!(host.verdict(""), "1 mlx5_2 at 2xHDR, not 4xHDR");
    for device in ["mlx5_1", "mlx5_2"] {
        host.set_port(device, &[("rate", "10 Gb/sec (4X SDR)")]);
    }
    assert_eq!(host.verdict(""), "1 mlx5_[1-2] at 4xSDR, not 4xHDR");
}

#[test]
fn the_expected_rate_holds_for_every_kind_and_for_speeds_with_no_name() {
    let host = Machine::with(1).add("mlx5_1", 1, &[("rate", "1600 Gb/sec (4X GDR)")]);
    host.set("mlx5_1", "hca_type", "MT4199");
    assert_eq!(host.verdict("--expect 4xNDR"), "1 mlx5_0 at 4xHDR, not 4xNDR");
    host.set_port("mlx5_1", &[("rate", "100 Gb/sec (4X ODD)")]);
    assert_eq!(host.verdict("--expect 4xHDR"), "1 mlx5_1 at 100 Gb/s, not 4xHDR");
}

#[test]
fn firmware_is_compared_within_a_model_and_psid() {
    let host = Machine::with(3);
    host.set("mlx5_2", "fw_ver", "20.100.1");
    assert_eq!(host.verdict(""), "1 mlx5_2 firmware 20.100.1, not 20.31.1014");
    assert_eq!(host.verdict("--exclude mlx5_0"), "1 mlx5_1 firmware 20.31.1014, not 20.100.1");
    host.set("mlx5_2", "board_id", "DEL0000000010");
    host.remove("mlx5_0/fw_ver");
    let run = host.run("");
    assert_eq!(run.status, 0);
    assert!(run.stdout.ends_with("Incomplete firmware: the firmware of mlx5_0 is unknown\n"));
}

#[test]
fn pcie_is_held_to_what_the_card_and_its_slot_can_both_do() {
    let host = Machine::with(4);
    host.set_pcie("mlx5_0", "current", "16 GT/s", 8);
    host.set_pcie("mlx5_1", "current", GEN3, 16);
    let line = "1 mlx5_0 PCIe Gen4 x8, not Gen4 x16; mlx5_1 PCIe Gen3 x16, not Gen4 x16";
    assert_eq!(host.verdict(""), line);
    host.set_pcie("mlx5_0", "../max", "16 GT/s", 8);
    host.set_pcie("mlx5_1", "../max", GEN3, 16);
    assert_eq!(host.findings(""), ["info pcie:slot:mlx5_0", "info pcie:slot:mlx5_1"]);
}

#[test]
fn links_that_are_all_slow_alike_matter_if_they_hold_their_ports_back() {
    let (host, devices) = (Machine::with(3), ["mlx5_0", "mlx5_1", "mlx5_2"]);
    devices.iter().for_each(|device| host.set_pcie(device, "current", GEN3, 16));
    assert_eq!(host.verdict(""), "1 mlx5_[0-2] PCIe Gen3 x16, not Gen4 x16");
    devices.iter().for_each(|device| host.set_port(device, &[HDR100]));
    assert_eq!(host.verdict(""), "0 Healthy, 3 notes (6 checks of 3 adapters: mlx5_[0-2])");
}
