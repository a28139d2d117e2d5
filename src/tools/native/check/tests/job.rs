//! `--hosts`.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::fabrics::{RAILS, THREE_TIERS, TWO_TIERS};
use super::routes::set_routes;
use super::*;
use crate::cli::testing::run;
use crate::model::sets::tally;
use crate::model::{Counter, NameMap, Snapshot};
use crate::simulator::Fault;
use crate::wire::smp::{SmState, UnicastBlock};
use crate::wire::{Guid, PortNumber};

fn narrow(mut subnet: Subnet, ends: &[(&str, u8)]) -> Subnet {
    ends.iter().for_each(|&end| subnet.run_at(subnet.port(end), "1xHDR".parse().unwrap()));
    subnet
}

impl Checked {
    /// Each finding's check, and the job's routes that it touches.
    fn touched(&self) -> Vec<String> {
        let findings = self.json["findings"].as_array().unwrap();
        findings
            .iter()
            .map(|it| format!("{} {}", text(&it["check"]), it["job"]["routes"]))
            .collect()
    }

    fn elsewhere(&self) -> u64 {
        self.json["job"]["elsewhere"].as_object().unwrap().values().flat_map(Value::as_u64).sum()
    }
}

/// The sending ports of each route among the hosts, followed one by one.
fn routes_among(snapshot: &Snapshot, hosts: &[String]) -> Vec<Vec<PortId>> {
    let topology = &snapshot.topology;
    let host_of = |port: PortId| NameMap::default().host_name(&topology[port.node]).ok();
    let ports = topology.end_ports().map(|(port, _)| port);
    let ports: Vec<_> =
        ports.filter(|&it| host_of(it).is_some_and(|it| hosts.contains(&it))).collect();
    let mut routes = Vec::new();
    for &from in &ports {
        for &to in ports.iter().filter(|&&to| host_of(to) != host_of(from)) {
            let mut route = vec![from];
            while let Some(next) = topology.peer(route[route.len() - 1]).filter(|&it| it != to) {
                let exit = snapshot.unicast[&next.node].port(topology.lid(to).unwrap());
                route.push(next.node.port(exit.unwrap()));
            }
            routes.push(route);
        }
    }
    routes
}

#[test]
fn shares_and_loads_are_those_of_following_each_route() {
    let mut random = fastrand::Rng::with_seed(16);
    for (design, host_count) in [(TWO_TIERS, 64), (RAILS, 16), (THREE_TIERS, 32)] {
        let mut subnet = design.builder().build();
        let links: Vec<_> = subnet.snapshot().topology.links().map(|(port, _)| port).collect();
        for port in random.choose_multiple(&links, 12) {
            subnet.run_at(*port, "1xHDR".parse().unwrap());
        }
        // These make one finding of many links.
        for port in random.choose_multiple(&links, links.len() / 2) {
            subnet.count(*port, Counter::ReceiveSwitchRelayErrors, 1000);
        }
        let hosts = random.choose_multiple((1..=host_count).map(|it| format!("gpu{it:03}")), 6);
        let snapshot = subnet.snapshot().clone();
        let (topology, routes) = (&snapshot.topology, routes_among(&snapshot, &hosts));
        let port_of = |it: &Value| {
            let guid = Guid(u64::from_str_radix(&text(&it["node_guid"])[2..], 16).unwrap());
            topology.by_guid(guid).unwrap().port(PortNumber(it["port"].as_u64().unwrap() as u8))
        };

        let only = "--interval 0 --only link-degraded,errors";
        let whole = check(subnet.clone(), only);
        let mut expected = BTreeMap::new();
        for finding in whole.json["findings"].as_array().unwrap() {
            let ports =
                BTreeSet::from_iter(finding["ports"].as_array().unwrap().iter().map(port_of));
            let ports =
                BTreeSet::from_iter(ports.into_iter().flat_map(|it| topology.link_ends(it)));
            let touched = routes.iter().filter(|route| route.iter().any(|it| ports.contains(it)));
            expected.insert(text(&finding["id"]), touched.count() as u64);
        }
        assert!(expected["errors:everyday"] > 0);
        let all = expected.len();
        expected.retain(|_, &mut routes| routes > 0);

        let job = check(subnet, &format!("{only} --hosts {}", hosts.join(",")));
        let findings = job.json["findings"].as_array().unwrap();
        let found =
            findings.iter().map(|it| (text(&it["id"]), it["job"]["routes"].as_u64().unwrap()));
        assert_eq!(BTreeMap::from_iter(found), expected);
        assert_eq!(job.elsewhere() as usize, all - expected.len());
        assert_eq!(job.json["job"]["routes"], routes.len());

        let trunks = routes.iter().flat_map(|route| &route[1..route.len() - 1]);
        let loads = tally(trunks.copied());
        let crowded = job.json["job"]["crowded_links"].as_array().unwrap();
        assert_eq!(crowded[0]["routes"], *loads.values().max().unwrap());
        crowded.iter().for_each(|link| assert_eq!(link["routes"], loads[&port_of(&link["from"])]));
    }
}

#[test]
fn trouble_elsewhere_is_counted_and_leaves_the_job_healthy() {
    let run = run("--demo check --hosts 'node[00034-00037]'");
    let first = run.stdout.lines().next().unwrap();
    assert!(first.starts_with("Healthy for 4 hosts and 12 routes; elsewhere "), "{first}");
    assert!(run.stdout.contains("leaf004  4      node[00034-00037]"), "{}", run.stdout);
    assert_eq!(run.status, 0);
}

#[test]
fn one_host_has_no_routes_and_still_its_findings() {
    let checked = check(narrow(tree(), &[("leaf001", 2), ("leaf001", 5)]), "--hosts node00002");
    checked.only("warning link-degraded").says("touches the job");
    assert_eq!(
        checked.finding(0).0["job"],
        json!({"routes": 0, "share": null, "hosts": ["node00002"]})
    );
}

#[test]
fn a_broken_route_counts_only_if_it_is_the_jobs() {
    let mut subnet = tree();
    set_routes(&mut subnet, &[("leaf002", 9, UnicastBlock::NO_ROUTE)]);
    assert_eq!(check(subnet.clone(), "--hosts node0000[5-6,9]").touched(), ["route 2"]);
    check(subnet.clone(), "--hosts node000[05-06,10]").assert_healthy();
    check(subnet, "--hosts node0000[1,9]").assert_healthy();

    let mut subnet = tree();
    set_routes(&mut subnet, &[("leaf002", 9, 8), ("spine004", 9, 2)]);
    assert_eq!(check(subnet, "--hosts node0000[5,9]").touched(), ["route 1"]);
}

#[test]
fn a_lost_uplink_touches_the_routes_that_leave_its_leaf() {
    let mut subnet = TWO_TIERS.builder().build();
    subnet.unplug(subnet.port(("leaf02", 21)));
    subnet.sweep();
    let job = |list| check(subnet.clone(), &format!("--skip route-balance --hosts {list}"));
    assert_eq!(job("gpu0[01,09-10]").touched(), ["uplinks 4"]);
    job("gpu0[09-16]").assert_healthy();
    job("gpu0[01-08,17-24]").assert_healthy();
}

#[test]
fn a_hung_spine_touches_only_jobs_that_leave_their_leaf() {
    let mut subnet = tree();
    subnet.hang(subnet.node("spine002"));
    check(subnet.clone(), "--hosts node0000[1-4]").assert_healthy();
    let stale = check(subnet.clone(), "--hosts node000[01-16]");
    assert_eq!(stale.touched(), [format!("unresponsive {}", 16 * 12 / 4)]);
    subnet.sweep();
    assert_eq!(check(subnet, "--hosts node0000[1,5]").touched(), ["unresponsive 2"]);
}

#[test]
fn a_hung_host_has_its_routes_though_none_can_be_followed() {
    let mut subnet = tree();
    subnet.hang(subnet.node("node00002"));
    let checked = check(subnet.clone(), "--hosts node0000[1-4]");
    checked.only("error unresponsive").says("50% of the job's routes (6 of 12)");
    assert_eq!(checked.json["job"]["local_routes"], 12);
    check(subnet.clone(), "--hosts node0000[1,3-5]").assert_healthy();
    let unasked = check(subnet, "--only uplinks --hosts node0000[1-4]");
    unasked.only("error adapters").says("node00002");
}

#[test]
fn hosts_behind_a_hung_leaf_are_its_finding() {
    let mut subnet = tree();
    subnet.hang(subnet.node("leaf002"));
    let checked = check(subnet.clone(), "--hosts node0000[1,5-6]");
    checked
        .only("error unresponsive")
        .says("100% of the job's routes (6 of 6), at node[00005-00006]");
    check(subnet, "--hosts node0000[1,9]").assert_healthy();
}

#[test]
fn a_host_that_is_not_there_is_an_error_and_a_list_of_none_cannot_be_checked() {
    let checked = check(tree(), "--hosts node000[15-18]");
    checked.only("error adapters").says("node[00017-00018]").says("(10 of 12)");
    for list in ["gpu[1-4]", "spine001", "node[1-", "n[1-100001]"] {
        let checked = check(tree(), &format!("--hosts {list}"));
        assert!(checked.status == 3 && checked.json["error"].is_object(), "{checked:?}");
    }
}

#[test]
fn a_switch_stands_for_its_hosts() {
    let checked = check(tree(), "--hosts leaf002/[1-2] --hosts node00001");
    assert_eq!(checked.json["job"]["hosts"], json!(["node00001", "node00005", "node00006"]));
    assert_eq!(checked.json["job"]["local_routes"], 2);
}

#[test]
fn a_host_that_has_lost_a_rail_is_the_jobs_and_its_neighbours_are_not() {
    let mut subnet = RAILS.builder().build();
    subnet.unplug(subnet.port(("leaf02", 3)));
    subnet.sweep();
    check(subnet.clone(), "--hosts gpu00[2-3]").only("warning adapters").says("100% of the job");
    let healthy = run_on(Faulty::new(subnet), "check --hosts gpu00[4-5]");
    assert!(healthy.stdout.starts_with("Healthy for 2 hosts and 32 routes; elsewhere 1 warning"));
    assert!(healthy.stdout.contains("leaf[01-04]  2      gpu[004-005]"), "{}", healthy.stdout);

    let mut subnet = RAILS.builder().build();
    (1..=28).for_each(|port| subnet.unplug(subnet.port(("leaf06", port))));
    subnet.sweep();
    check(subnet.clone(), "--hosts gpu0[09-10]").only("warning uplinks").says("probably absent");
    check(subnet, "--hosts gpu00[1-2]").assert_healthy();
}

#[test]
fn a_second_master_touches_every_job() {
    let mut subnet = tree();
    subnet.start_manager(subnet.port(("node00016", 1)), SmState::Master, 1);
    assert_eq!(check(subnet, "--hosts node0000[2-3]").touched(), ["sm 2"]);
}

#[test]
fn where_routes_are_not_certain_any_shortest_way_may_be_the_jobs() {
    let bad = [("leaf001", 5), ("leaf001", 6), ("leaf001", 7), ("leaf003", 5)];
    let mut subnet = narrow(tree(), &bad);
    let job = "--only link-degraded --hosts node0000[1,5]";
    let saved = NamedTempFile::new().unwrap();
    fs::write(&saved, run_on(Faulty::new(subnet.clone()), "ibnetdiscover").stdout).unwrap();
    let without_tables = run(&format!("{} check --json {job}", option("fabric", &saved)));
    let without_tables = Checked { json: without_tables.json(), status: without_tables.status };
    assert_eq!(without_tables.touched(), ["link-degraded null"; 3]);
    assert_eq!((without_tables.elsewhere(), without_tables.status), (1, 1));

    assert!(check(subnet.clone(), job).touched().len() < 3);
    subnet.set_adaptive_routing(subnet.node("leaf001"), true);
    let adaptive = check(subnet, job);
    assert_eq!((adaptive.touched().len(), adaptive.elsewhere()), (3, 1));
    adaptive.finding(2).says("adaptive routing is on");
}

#[test]
fn a_plane_that_is_down_touches_its_host() {
    let mut subnet = Builder::planar_tree(2, 2, 2).build();
    subnet.unplug(subnet.plane(("leaf002", 1), 2));
    subnet.sweep();
    let checked = check(subnet.clone(), "--hosts node0000[1-3]");
    checked.only("warning link-degraded").says("(12 of 20)");
    check(subnet, "--hosts node0000[1-2,4]").assert_healthy();
}

#[test]
fn ignored_findings_are_not_counted_elsewhere_and_tables_show_shares() {
    let subnet = narrow(tree(), &[1, 2, 3, 4].map(|port| ("leaf002", port)));
    let ignored = file(text(&check(subnet.clone(), "").finding(0).0["id"]));
    let ignoring = format!("--hosts node0000[1-2] {}", option("ignore", &ignored));
    assert_eq!(check(subnet.clone(), &ignoring).elsewhere(), 3);
    let table = run_on(Faulty::new(subnet), "check --hosts leaf002").stdout;
    assert!(table.contains("JOB'S ROUTES") && table.matches("  50%\n").count() == 4, "{table}");
}

#[test]
fn a_switch_stands_for_its_hung_hosts_too() {
    let mut subnet = tree();
    subnet.hang(subnet.node("node00006"));
    for list in ["leaf002", "leaf002/2"] {
        assert_eq!(
            check(subnet.clone(), &format!("--hosts {list}")).kinds(),
            ["error unresponsive"]
        );
    }
    subnet.sweep();
    assert_eq!(check(subnet, "--hosts leaf002").touched(), ["unresponsive 6"]);
}

#[test]
fn a_hung_rail_is_its_hosts_after_the_manager_has_forgotten_it() {
    let mut subnet = RAILS.builder().build();
    subnet.hang(subnet.node("gpu003 mlx5_1"));
    subnet.sweep();
    let checked = check(subnet.clone(), "--hosts gpu00[2-3]");
    assert_eq!(checked.only("error unresponsive").0["job"]["hosts"], json!(["gpu003"]));
    check(subnet, "--hosts gpu00[4-5]").assert_healthy();
}

#[test]
fn a_stalled_leaf_is_shown_with_the_hosts_that_it_hides() {
    let fabric = Faulty::new(tree());
    let leaf = fabric.subnet(|subnet| subnet.node("leaf002"));
    fabric.rule(move |sent| {
        (sent.node == Some(leaf) && sent.is::<PortInfo>()).then_some(Fault::Lose)
    });
    let checked = check_on(&fabric, "--hosts node0000[1,5-6]");
    assert_eq!(checked.kinds(), ["error adapters", "warning unresponsive"]);
    checked.finding(0).says("last seen on leaf002/[1-2]");
}

#[test]
fn the_baseline_and_the_plan_know_what_a_job_has_lost() {
    let before = snapshot_of(RAILS.builder().host("store mlx5_0", ("leaf01", 20)).build());
    let mut subnet = RAILS.builder().build();
    subnet.unplug(subnet.port(("leaf02", 3)));
    subnet.sweep();
    for (name, check_name) in [("baseline", "changed"), ("plan", "cabling")] {
        let job =
            |list| check(subnet.clone(), &format!("{} --hosts {list}", option(name, &before)));
        assert_eq!(job("gpu00[2-3]").touched(), [format!("{check_name} 24")]);
        assert_eq!(
            job("gpu002,store.example.org").kinds(),
            ["error adapters".into(), format!("warning {check_name}")]
        );
    }
    let job =
        |list| check(subnet.clone(), &format!("{} --hosts {list}", option("baseline", &before)));
    job("store").finding(0).says("last seen on leaf01/20");
    job("gpu00[4,9]").assert_healthy();
}

#[test]
fn no_fault_of_a_switch_or_cable_misses_a_job_of_all_hosts() {
    let whole = THREE_TIERS.builder().build();
    let before = snapshot_of(whole.clone());
    let lose = |switches: &[&str]| {
        let mut subnet = whole.clone();
        for switch in switches {
            (1..=40).for_each(|port| subnet.unplug(subnet.port((switch, port))));
        }
        subnet.sweep();
        subnet
    };
    let cores = ["core01", "core02", "core03", "core04"];
    for subnet in [lose(&cores[..1]), lose(&cores), lose(&["spine06"])] {
        for options in [String::new(), option("baseline", &before), option("plan", &before)] {
            let checked =
                check(subnet.clone(), &format!("--interval 0 {options} --hosts gpu[001-032]"));
            assert!(checked.status > 0 && checked.elsewhere() == 0, "{:#}", checked.json["job"]);
        }
    }
}
