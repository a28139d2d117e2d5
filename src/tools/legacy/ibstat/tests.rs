use serde_json::json;

use crate::cli::testing::{run, run_with_sysfs};
use crate::sys::sysfs::testing::Tree;

fn two_adapters() -> Tree {
    Tree::empty().port("mlx5_10", 1, &[]).port("mlx5_1", 1, &[])
}

#[test]
fn a_port_is_shown_alone_or_under_its_adapter() {
    let tree = two_adapters();
    let lines = "State: Active\nPhysical state: LinkUp\nRate: 200\nBase lid: 20\nLMC: 0\n\
                 SM lid: 1\nCapability mask: 0xa651e848\nPort GUID: 0x0002c90300000002\n\
                 Link layer: InfiniBand\n";
    let adapter = "CA 'mlx5_1'\n\tCA type: MT4123\n\tNumber of ports: 1\n\
                   \tFirmware version: 20.31.1014\n\tHardware version: 0x0\n\
                   \tNode GUID: 0x0002c90300001000\n\tSystem image GUID: 0x0002c90300001003\n";
    let indented: String = lines.lines().flat_map(|line| ["\t\t", line, "\n"]).collect();
    let stdout = |line| run_with_sysfs(&tree, line).stdout;
    assert_eq!(stdout("ibstat mlx5_1 1"), format!("CA: 'mlx5_1'\nPort 1:\n{lines}"));
    assert_eq!(stdout("ibstat mlx5_1"), format!("{adapter}\tPort 1:\n{indented}"));
    assert_eq!(stdout("ibstat -s mlx5_1 1"), adapter);
}

#[test]
fn lists_are_in_the_order_of_the_names() {
    let tree = two_adapters().port("iwarp0", 1, &[]);
    tree.write("infiniband/iwarp0/node_type", "4: RNIC");
    assert_eq!(run_with_sysfs(&tree, "ibstat -l").stdout, "mlx5_1\nmlx5_10\n");
    assert_eq!(
        run_with_sysfs(&tree, "ibstat -p --json").json(),
        json!({"port_guids": ["0x0002c90300000002", "0x0002c90300000001"]})
    );
}

#[test]
fn an_unreadable_rate_is_zero_and_hides_nothing() {
    let tree = two_adapters();
    tree.remove("infiniband/mlx5_1/ports/1/rate");
    tree.write("infiniband/mlx5_10/ports/1/rate", "40 Gb/sec (4X FDR10)");
    let stdout = run_with_sysfs(&tree, "ibstat").stdout;
    let rates: Vec<_> = stdout.lines().filter_map(|line| line.split("Rate: ").nth(1)).collect();
    assert_eq!(rates, ["0", "40 (FDR10)"]);
}

#[test]
fn a_switch_has_port_zero() {
    let stdout = run_with_sysfs(&Tree::empty().port("sx", 0, &[]), "ibstat").stdout;
    assert!(stdout.starts_with("Switch 'sx'\n") && stdout.contains("\tPort 0:\n"), "{stdout}");
}

#[test]
fn what_is_absent_is_named() {
    for (tree, line, status, words) in [
        (Tree::empty(), "ibstat", 0, "no InfiniBand device was found"),
        (two_adapters(), "ibstat mlx5", 255, "this host has mlx5_1, mlx5_10"),
        (two_adapters(), "ibstat mlx5_1 2", 0, "mlx5_1 has no port 2"),
        (two_adapters(), "ibstat mlx5_1 1x", 255, "\"1x\""),
    ] {
        let run = run_with_sysfs(&tree, line);
        assert!(run.status == status && run.stdout.is_empty(), "{run:?}");
        assert!(run.stderr.contains(words), "{run:?}");
    }
}

#[test]
fn json_is_frozen() {
    let tree = Tree::empty().port("mlx5_0", 1, &[("sm_lid", "0x0")]);
    tree.remove("infiniband/mlx5_0/hw_rev");
    let port = json!({
        "port": 1,
        "state": "active",
        "physical_state": "link_up",
        "rate": "4xHDR",
        "rate_bits_per_second": 200_000_000_000_u64,
        "lid": 20,
        "lmc": 0,
        "sm_lid": null,
        "capability_mask": 0xa651_e848_u32,
        "gid": "fe80::2:c903:0:1",
        "port_guid": "0x0002c90300000001",
        "link_layer": "InfiniBand",
    });
    let device = json!({
        "name": "mlx5_0",
        "node_type": "adapter",
        "model": "MT4123",
        "firmware_version": "20.31.1014",
        "hardware_version": null,
        "node_guid": "0x0002c90300001000",
        "system_guid": "0x0002c90300001003",
        "ports": [port],
    });
    for line in ["ibstat --json", "ibstat --json mlx5_0 1", "ibstatus --json"] {
        assert_eq!(run_with_sysfs(&tree, line).json(), json!({"devices": [device]}));
    }
}

#[test]
fn a_snapshot_shows_the_adapter_that_it_was_taken_from() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("fabric.snap");
    run(&format!("--demo snapshot {}", path.display()));
    let demo = run("--demo ibstat").stdout;
    assert!(demo.contains("Rate: 200\n\t\tBase lid: 1\n"), "{demo}");
    assert_eq!(run(&format!("--fabric {} ibstat", path.display())).stdout, demo);
}
