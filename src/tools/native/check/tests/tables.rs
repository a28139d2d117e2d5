//! How many findings, and many names, are told in the text.

use super::*;
use crate::wire::Lid;

fn report(subnet: Subnet, options: &str) -> String {
    run_on(Faulty::new(subnet), &format!("check {options}")).stdout
}

fn with_rates(rates: &[&str]) -> Subnet {
    let mut subnet = Builder::tree(1, 0, 60, 1, 64).build();
    for (port, rate) in (2..).zip(rates) {
        subnet.run_at(subnet.port(("leaf001", port)), rate.parse().unwrap());
    }
    subnet
}

#[test]
fn four_of_a_kind_are_a_table_with_the_worst_first() {
    let text = report(with_rates(&["2xHDR", "2xHDR", "1xSDR", "1xHDR"]), "--only link-degraded");
    let expected = "
warning  4 links run below their rate
         PORT       PEER              RATE   SHOULD BE  ID
         leaf001/4  node00004/mlx5_0  1xSDR  4xHDR      link-degraded:0x0c42a10300000100/4
         leaf001/5  node00005/mlx5_0  1xHDR  4xHDR      link-degraded:0x0c42a10300000100/5
         leaf001/2  node00002/mlx5_0  2xHDR  4xHDR      link-degraded:0x0c42a10300000100/2
         leaf001/3  node00003/mlx5_0  2xHDR  4xHDR      link-degraded:0x0c42a10300000100/3
         > See what both ends allow, and retrain each link. If it stays so, reseat or replace its \
cable. For the first: `ibdiag ibportstate leaf001 4 reset`.
         see --json and --html for the details of each
";
    assert!(text.contains(expected), "{text}");
    let three = report(with_rates(&["2xHDR"; 3]), "--only link-degraded");
    assert_eq!(three.matches("> Retrain it").count(), 3, "{three}");
}

#[test]
fn a_long_table_is_in_natural_order_and_counts_what_it_leaves_out() {
    let text = report(with_rates(&["1xHDR"; 55]), "--only link-degraded");
    let ports =
        text.lines().filter_map(|line| line.trim().strip_prefix("leaf001/")?.split(' ').next());
    assert!(ports.map(|port| port.parse::<u8>().unwrap()).eq(2..=51), "{text}");
    assert!(text.contains("55 links run") && text.contains("and 5 more: see --json"), "{text}");
}

#[test]
fn many_findings_that_make_no_table_are_cut_short() {
    let mut subnet = Builder::fat_tree(1, 0, 26).build();
    for host in 2..=26 {
        let end = (&*format!("node{host:05}"), 1);
        change_port(&mut subnet, end, |info| info.set_sm_lid(Lid(100 + host)));
    }
    let text = report(subnet, "--only sm");
    assert_eq!(text.matches("id sm:").count(), 20);
    assert!(text.contains("\nand 5 more of sm: see --json and --html for them all.\n"), "{text}");
}

#[test]
fn a_switch_without_a_lid_is_its_own_finding_and_hosts_are_a_list() {
    let hosts = ["a1 mlx5_0", "a1 mlx5_1", "a2 mlx5_0", "a2 mlx5_1", "b mlx5_0", "b mlx5_1"];
    let leaf = Builder::new().switch("leaf", 8).host("me", ("leaf", 8));
    let builder = (1..).zip(hosts).fold(leaf, |it, (port, host)| it.host(host, ("leaf", port)));
    let mut subnet = builder.switch("edge", 2).cable(("edge", 1), ("leaf", 7)).build();
    for end in hosts[..5].iter().map(|&host| (host, 1)).chain([("edge", 0)]) {
        change_port(&mut subnet, end, |info| info.set_lid(Lid(0xffff)));
    }
    let checked = check(subnet, "--only no-lid");
    assert_eq!(checked.kinds(), ["error no-lid"; 2]);
    assert_eq!(checked.finding(0).says("The switch edge has no LID").ports(), ["edge/0"]);
    let hosts = checked.finding(1).says("5 ports").says(": a[1-2],b/mlx5_0\"");
    // As in 0.1.0, where one finding had all six.
    assert_eq!(hosts.0["id"], "no-lid:d4b13a6b80a79e38");
}

#[test]
fn an_adapter_with_two_cabled_ports_has_their_numbers() {
    let builder = Builder::new().switch("leaf", 4).host("me", ("leaf", 1));
    let builder = builder.node(crate::wire::smp::NodeType::Adapter, "n mlx4_0", 2);
    let builder = builder.cable(("leaf", 2), ("n mlx4_0", 1)).cable(("leaf", 3), ("n mlx4_0", 2));
    let mut subnet = builder.build();
    subnet.run_at(subnet.port(("leaf", 2)), "1xHDR".parse().unwrap());
    check(subnet, "").only("warning link-degraded").says("leaf/2 <-> n/mlx4_0/1 runs");
}
