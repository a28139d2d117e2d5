//! Plans with labels, and with ports that are to have no cable.

use super::*;

const HEADER: &str = "StartDevice,StartPort,EndDevice,EndPort,State,Domain\n";
const PLAN: &str = "leaf,Port 1/1/1,a mlx5_0,Port 1,Active,In-Scope\n\
                    leaf,14/1,b mlx5_0,Port B184D0F0/0/0/1,Active,In-Scope\n";

/// Hosts `a`, `b` and so on, at these ports of the switch `leaf`.
fn hosts_on(switch: Builder, ports: &[u8]) -> Subnet {
    let plug = |it: Builder, (host, &port)| it.host(&format!("{host} mlx5_0"), ("leaf", port));
    ('a'..).zip(ports).fold(switch, plug).build()
}

fn hold(rows: &str, subnet: Subnet) -> Checked {
    check(subnet, &option("plan", &file(&format!("{HEADER}{rows}"))))
}

fn against(rows: &str, ports: &[u8]) -> Checked {
    hold(rows, hosts_on(Builder::new().quantum_2("leaf"), ports))
}

#[test]
fn a_fabric_as_its_labels_plan_it_is_healthy() {
    against(PLAN, &[1, 27]).assert_healthy();
}

#[test]
fn a_cable_in_the_wrong_cage_is_one_finding_though_another_row_has_its_number() {
    let checked = against(&format!("{PLAN}b mlx5_0,1,leaf,27\n"), &[1, 28]);
    checked.only("warning cabling").says("planned leaf/27 (cage 14/1)").says("leaf/28 (cage 14/2)");
}

#[test]
fn a_finding_keeps_its_id_however_the_label_is_spelt() {
    let id = |plan: &str| against(plan, &[1, 28]).only("warning cabling").0["id"].clone();
    assert_eq!(id(PLAN), id(&PLAN.replace("14/1", "Port 1/14/1")));
}

#[test]
fn a_mismatch_says_if_it_rests_on_an_inferred_label() {
    let split = |ports| hosts_on(Builder::new().switch("leaf", 81), ports);
    hold(PLAN, split(&[1, 27])).assert_healthy();
    hold(PLAN, split(&[1, 28])).only("warning cabling").says("port 27, which is only inferred");
}

#[test]
fn labels_that_a_switch_lacks_are_one_finding_and_no_missing_cables() {
    let checked = hold(PLAN, hosts_on(Builder::new().switch("leaf", 41), &[1, 27]));
    let found = checked.only("warning cabling").says("2 ports of the plan cannot be checked");
    found.says("no labels are known for its model").says("line 3");
    let checked = against(&format!("{PLAN}leaf,33/1,,\n"), &[1, 27]);
    checked.only("warning cabling").says("leaf has no cage 33/1");
}

#[test]
fn a_port_that_is_meant_to_be_empty_is_a_finding_only_with_a_cable() {
    for row in ["leaf,2/1,,", "leaf,Port 3,,,Disabled,Disconnected", "leaf,3,c,mlx5_0,Disabled"] {
        let plan = format!("{PLAN}{row}\n");
        against(&plan, &[1, 27]).assert_healthy();
        let checked = against(&plan, &[1, 27, 3]);
        let found = checked.only("warning cabling").says("meant to be empty").says("line 4");
        assert_eq!(found.ports(), ["c/1", "leaf/3"], "{row}");
    }
}

#[test]
fn a_cable_that_has_strayed_into_an_empty_port_is_one_finding() {
    against(&format!("{PLAN}leaf,2/1,,\n"), &[1, 3]).only("warning cabling").says("misplaced");
}

#[test]
fn a_port_at_the_plan_s_boundary_may_have_a_cable_or_none() {
    for row in ["leaf,2/1,,,Active,Boundary", "leaf,2/1,c,mlx5_0,No-discover,Boundary"] {
        against(&format!("{PLAN}{row}\n"), &[1, 27]).assert_healthy();
        against(&format!("{PLAN}{row}\n"), &[1, 27, 3]).assert_healthy();
    }
}

#[test]
fn a_label_fits_a_switch_with_planes() {
    let rows = "leaf001,sw1p1,node00001,mlx5_0\nleaf001,Port sw1p2,node00002,mlx5_0\n";
    let subnet = || Builder::planar_tree(1, 1, 2).build();
    hold(rows, subnet()).only("info cabling").says("does not mention 1 cable");
    let swapped = hold(&rows.replace("sw1p1", "1/2").replace("sw1p2", "1/1"), subnet());
    swapped.finding(0).says("swapped").says("only inferred");
}
