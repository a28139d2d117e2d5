use super::{DOWN, Machine, NO_SMI};

fn passed_over(host: &Machine) -> String {
    let run = host.run("--adapters 1 --expect 4xHDR");
    assert_eq!(run.status, 0, "{run:?}");
    run.stdout.lines().nth(1).unwrap().to_owned()
}

#[test]
fn devices_of_other_networks_are_passed_over() {
    let ethernet = [("link_layer", "Ethernet"), ("lid", "0x0")];
    let host = Machine::with(1).add("mlx5_bond_0", 1, &ethernet).add("rxe0", 1, &ethernet);
    let host = host.add("efa_0", 1, &[("link_layer", "Unknown")]).add("opap1s0", 1, DOWN);
    host.set("opap1s0", "device/uevent", "DRIVER=hfi1\nPCI_CLASS=20800");
    let line = "Passed over mlx5_bond_0,rxe0 (Ethernet), efa_0,opap1s0 (not InfiniBand)";
    assert_eq!(passed_over(&host), line);
}

#[test]
fn an_nvlink_bridge_is_no_adapter_unless_it_is_named() {
    let host = Machine::with(1).add("mlx5_1", 1, &[("rate", "100 Gb/sec (2X HDR)")]);
    host.set("mlx5_1", "board_id", "MT_0000001121");
    assert_eq!(passed_over(&host), "Passed over mlx5_1 (NVLink bridge)");
    assert_eq!(host.verdict("-C mlx5_1 --expect 4xHDR"), "1 mlx5_1 at 2xHDR, not 4xHDR");
}

#[test]
fn a_virtual_function_is_checked_only_where_its_card_is_out_of_sight() {
    let host = Machine::with(1).add("mlx5_1", 1, DOWN);
    host.set("mlx5_1", "device/physfn/infiniband/mlx5_0/fw_ver", "");
    assert_eq!(passed_over(&host), "Passed over mlx5_1 (virtual)");

    let guest = Machine::with(0).add("mlx5_0", 1, &[NO_SMI]);
    guest.set_pcie("mlx5_0", "current", "Unknown", 0);
    guest.remove("mlx5_0/ports/1/counters");
    let expected = "Healthy (6 checks of 1 adapter: mlx5_0)\n\
                    Skipped pcie: no adapter gave its PCIe link\n\
                    Incomplete errors: counters are missing on mlx5_0\n";
    assert_eq!(guest.run("--adapters 1").stdout, expected);
}

#[test]
fn an_xdr_adapter_counts_once_and_needs_all_its_planes() {
    let gid = ("gids/0", "fe80:0000:0000:0000:0002:c903:0000:0077");
    let whole = Machine::with(0).add("mlx5_0", 1, &[gid, NO_SMI, ("rate", "800 Gb/sec (4X XDR)")]);
    let plane = [gid, ("rate", "200 Gb/sec (1X XDR)")];
    let host = (1..=4).fold(whole, |host, port| host.add("smi0", port, &plane));
    assert_eq!(passed_over(&host), "Passed over smi0/[1-4] (planes of another port)");
    host.set("smi0", "ports/3/state", "1: DOWN");
    assert_eq!(host.verdict("--adapters 1"), "1 mlx5_0 plane 3 down");
    assert_eq!(host.run("--exclude smi0/3").status, 0);
    assert_eq!(host.verdict("--exclude mlx5_0"), "2 no InfiniBand adapter");
    host.set_port("mlx5_0", DOWN);
    assert_eq!(host.verdict(""), "2 mlx5_0 down");
}
