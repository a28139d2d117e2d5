use super::*;

const HEADER: &str = "#StartDevice,StartPort,EndDevice,EndPort,LinkType\n";
const PLAN: &str = "A,A mlx5_0,LEAF,Port 1,Data\n\
                    B,mlx5_0,LEAF,Port 2,Data\n\
                    LEAF,Port 3,C,Port 1,Data\n\
                    LEAF,Port 8,CORE,Blade 7_Port 2/20,Data\n\
                    CORE,Blade 7_Port 2/20,LEAF,Port 8,Data\n";

/// The hosts on these ports of a leaf, which has a cable to a port of a director.
fn fabric(ports: &[u8], core_port: u8) -> Subnet {
    let switches =
        Builder::new().switch("MF0;leaf:MQM8700/U1", 8).switch("MF0;core:MCS8500/L07/U2", 40);
    let plug = |it: Builder, (host, &port)| it.host(&format!("{host} mlx5_0"), ("leaf", port));
    ('a'..).zip(ports).fold(switches, plug).cable(("leaf", 8), ("core", core_port)).build()
}

fn against(rows: &str, subnet: Subnet) -> Checked {
    check(subnet, &option("plan", &file(&format!("{HEADER}{rows}"))))
}

#[test]
fn a_fabric_as_planned_is_healthy() {
    against(PLAN, fabric(&[1, 2, 3], 20)).assert_healthy();
}

#[test]
fn a_missing_cable_is_named_by_its_line() {
    let checked = against(PLAN, fabric(&[1, 2], 20));
    assert_eq!(checked.only("warning cabling").says("missing").says("line 4").ports(), ["leaf/3"]);
}

#[test]
fn a_misplaced_cable_is_one_finding_though_it_is_planned_from_both_ends() {
    let checked = against(PLAN, fabric(&[1, 2, 3], 21));
    let found = checked.only("warning cabling").says("misplaced");
    assert_eq!(found.ports(), ["core/20", "core/21", "leaf/8"]);
}

#[test]
fn two_swapped_cables_are_one_swap() {
    let checked = against(PLAN, fabric(&[1, 3, 2], 20));
    let found = checked.only("warning cabling").says("swapped");
    assert_eq!(found.ports(), ["b/1", "c/1", "leaf/2", "leaf/3"]);
}

#[test]
fn three_cables_in_rotation_are_no_swap() {
    let checked = against(PLAN, fabric(&[2, 3, 1], 20));
    assert_eq!(checked.kinds(), ["warning cabling"; 3]);
    (0..3).for_each(|index| _ = checked.finding(index).says("misplaced"));
}

#[test]
fn cables_beyond_the_plan_are_information() {
    let checked = against(PLAN, fabric(&[1, 2, 3, 4, 5], 20));
    checked.only("info cabling").says("2 cables");
    assert_eq!(checked.status, 0);
}

#[test]
fn an_absent_switch_is_one_finding() {
    let rows: String = (1..=6).map(|port| format!("h{port},mlx5_0,other,Port {port}\n")).collect();
    let checked = against(&format!("{PLAN}{rows}"), fabric(&[1, 2, 3], 20));
    checked.only("warning cabling").says("other is not in the fabric, so 6 cables");
}

#[test]
fn a_hung_host_is_not_also_a_missing_cable() {
    let mut subnet = fabric(&[1, 2, 3], 20);
    subnet.hang(subnet.node("c"));
    against(PLAN, subnet).only("error unresponsive");
}

#[test]
fn a_hung_leaf_is_not_also_absent_from_a_plan_of_the_hosts() {
    let rows = (1..=4).map(|port| format!("node{:05},mlx5_0,LEAF002,Port {port}\n", port + 4));
    let mut subnet = tree();
    subnet.hang(subnet.node("leaf002"));
    let checked = against(&String::from_iter(rows), subnet);
    assert_eq!(checked.kinds(), ["error unresponsive", "info cabling"]);
}

#[test]
fn a_saved_fabric_is_a_plan() {
    let saved = snapshot_of(fabric(&[1, 2, 3], 20));
    check(fabric(&[1, 2, 3], 20), &option("plan", &saved)).assert_healthy();
    check(fabric(&[2, 1, 3], 20), &option("plan", &saved)).only("warning cabling").says("swapped");
}

#[test]
fn a_bad_plan_is_refused_before_anything_is_sent() {
    for (content, cause) in [
        (format!("{HEADER}{PLAN}LEAF,Port x,C,Port 1\n"), "line 7: \"Port x\" is not a port"),
        (PLAN.to_owned(), "header StartDevice,StartPort"),
    ] {
        let fabric = Faulty::new(tree());
        let checked = check_on(&fabric, &option("plan", &file(&content)));
        assert!(text(&checked.json["error"]["message"]).contains(cause), "{checked:?}");
        assert_eq!((checked.status, fabric.sent().len()), (3, 0));
    }
}

#[test]
fn the_links_inside_a_chassis_are_no_cables() {
    let (line, other, spine) =
        ("MF0;core:MCS8500/L01/U1", "MF0;core:MCS8500/L02/U1", "MF0;core:MCS8500/S01/U1");
    let chassis = || {
        let chips = Builder::new().switch(line, 4).switch(other, 4).switch(spine, 4);
        chips.host("a", (line, 1)).cable((line, 3), (spine, 1)).cable((other, 3), (spine, 2))
    };
    let plan = "a,Port 1,core,Blade 1_Port 1/1,Data\n";
    against(plan, chassis().build()).assert_healthy();
    let looped = against(plan, chassis().cable((line, 2), (other, 2)).build());
    looped.only("info cabling").says("does not mention 1 cable").says("core/L01/U1/2");
}

#[test]
fn an_absent_switch_of_a_saved_plan_has_a_short_name_and_a_host_list() {
    let saved = snapshot_of(tree());
    let options = format!("--only cabling {}", option("plan", &saved));
    let mut subnet = tree();
    (1..=4).for_each(|port| subnet.unplug(subnet.port(("spine004", port))));
    let checked = check(subnet, &options);
    let found = checked.only("warning cabling").says("\"spine004 is not in the fabric");
    assert_eq!(found.0["evidence"], serde_json::json!(["it is planned on leaf[001-004]/8"]));
}
