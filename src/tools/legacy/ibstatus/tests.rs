use crate::cli::testing::{run, run_with_sysfs};
use crate::sys::sysfs::testing::Tree;

#[test]
fn a_port_is_shown_in_the_kernels_words() {
    let tree = Tree::empty().port("mlx5_0", 1, &[]).port("mlx5_0", 2, &[("state", "2: INIT")]);
    tree.remove("infiniband/mlx5_0/ports/2/rate");
    assert_eq!(
        run_with_sysfs(&tree, "ibstatus mlx5_0:2").stdout,
        "Infiniband device 'mlx5_0' port 2 status:\n\
         \tdefault gid:\t fe80:0000:0000:0000:0002:c903:0000:0002\n\
         \tbase lid:\t 0x14\n\
         \tsm lid:\t\t 0x1\n\
         \tstate:\t\t 2: INIT\n\
         \tphys state:\t 5: LinkUp\n\
         \trate:\t\t unknown\n\
         \tlink_layer:\t InfiniBand\n\n"
    );
    assert_eq!(run_with_sysfs(&tree, "ibstatus").stdout.matches("status:").count(), 2);
}

#[test]
fn ports_come_in_the_order_of_the_legacy_script() {
    let tree = Tree::empty().port("mlx5_0", 2, &[]).port("mlx5_0", 10, &[]);
    let stdout = run_with_sysfs(&tree, "ibstatus").stdout;
    assert!(stdout.starts_with("Infiniband device 'mlx5_0' port 10 status:"), "{stdout}");
}

#[test]
fn what_is_absent_is_fatal() {
    let none = run_with_sysfs(&Tree::empty(), "ibstatus");
    assert_eq!((none.status, none.stdout.as_str()), (255, "Fatal error:  No devices\n"));
    let other = run_with_sysfs(&Tree::empty().port("mlx5_10", 1, &[]), "ibstatus mlx5_1");
    assert!(other.stdout.starts_with("Fatal error:  device 'mlx5_1': sys files"), "{other:?}");
    assert_eq!(other.status, 255);
}

#[test]
fn the_demo_has_an_adapter() {
    let stdout = run("--demo ibstatus").stdout;
    assert!(stdout.contains("\trate:\t\t 200 Gb/sec (4X HDR)\n"), "{stdout}");
}
