//! Names are addresses, in every command.

use crate::cli::testing::{run, run_on};
use crate::model::NodeId;
use crate::simulator::{Builder, Fault, Faulty, Sent};
use crate::wire::smp::{NodeType, PortInfo};
use crate::wire::{Lid, Method};

/// Commands on the demo, where `HOST` and `SWITCH` stand in each place that takes a LID.
const PLACES: &[&str] = &[
    "smpquery nodeinfo HOST",
    "smpquery -c nodedesc SWITCH 0,2",
    "smpquery -s MANAGER -G nodedesc 0xb8599f0300000401",
    "smpdump HOST 0x11",
    "perfquery -E HOST 1",
    "ibportstate SWITCH 3",
    "ibaddr HOST",
    "vendstat -i HOST 1",
    "sminfo --dry-run MANAGER 3",
    "ibroute SWITCH",
    "ibroute SWITCH MANAGER HOST",
    "dump_fts MANAGER HOST",
    "ibtracert HOST SWITCH",
    "path SWITCH HOST",
    "ibsysstat HOST host",
    "ibccquery CI HOST",
    "ibccconfig --dry-run CS HOST 0 0x3 150 1 0 0",
    "saquery NR HOST",
    "saquery PIR SWITCH/3",
    "saquery LR SWITCH/3 HOST/1",
    "saquery -O HOST",
    "saquery PR --slid HOST --dlid MANAGER",
    "saquery --src-to-dst HOST:MANAGER",
];

#[test]
fn wherever_a_lid_goes_a_name_does_the_same() {
    for line in PLACES {
        let with = |[host, switch, manager]: [&str; 3]| {
            let line =
                line.replace("HOST", host).replace("SWITCH", switch).replace("MANAGER", manager);
            let run = run(&format!("--demo {line}"));
            assert_eq!(run.status, 0, "{line}: {}", run.stderr);
            run.stdout
        };
        assert_eq!(with(["NODE00003", "leaf001", "node00001"]), with(["3", "101", "1"]), "{line}");
    }
}

/// Its times differ from run to run.
#[test]
fn ibping_takes_a_name() {
    let run = run("--demo ibping -c 1 node00003");
    assert!(run.status == 0 && run.stdout.contains("(Lid 3)"), "{run:?}");
}

/// gpu01 has two adapters, and storage one with two ports, whose LIDs are 4 and 5.
fn builder() -> Builder {
    Builder::new()
        .switch("MF0;leaf1:MQM8700/U1", 8)
        .host("login mlx5_0", ("leaf1", 1))
        .host("gpu01 mlx5_0", ("leaf1", 2))
        .host("gpu01 mlx5_1", ("leaf1", 3))
        .node(NodeType::Adapter, "storage mlx5_0", 2)
        .cable(("storage", 1), ("leaf1", 4))
        .cable(("storage", 2), ("leaf1", 5))
}

#[test]
fn a_number_costs_no_extra_packet_and_a_mistyped_one_none_at_all() {
    for (address, packets) in
        [("3", 1), ("0x3", 1), ("3.0", 0), ("1-4", 0), ("0x3g", 0), ("09", 0), ("70000", 0)]
    {
        let fabric = Faulty::new(builder().build());
        run_on(fabric.clone(), &format!("smpquery nodeinfo {address}"));
        assert_eq!(fabric.sent().len(), packets, "{address}");
    }
}

#[test]
fn an_ambiguous_name_gets_the_candidates_and_changes_nothing() {
    let fabric = Faulty::new(builder().build());
    let run = run_on(fabric.clone(), "--json ibportstate gpu01 1 disable");
    assert_eq!((run.status, run.json()["error"]["kind"].as_str()), (255, Some("ambiguous_name")));
    assert!(
        run.stderr.contains("gpu01 mlx5_0 (LID 2,") && run.stderr.contains("gpu01 mlx5_1 (LID 3,"),
        "{}",
        run.stderr
    );
    let is_discovery =
        |sent: &Sent| sent.packet.mad.method() == Method::GET && !sent.packet.peer.lid.is_unicast();
    assert!(fabric.sent().iter().all(is_discovery));
}

#[test]
fn an_unknown_name_gets_suggestions() {
    let run = run_on(Faulty::new(builder().build()), "perfquery lgoin");
    assert_eq!(run.stdout, "perfquery: iberror: failed: can't resolve destination port lgoin\n");
    assert!(run.status == 255 && run.stderr.contains("did you mean 'login'?"), "{}", run.stderr);
}

#[test]
fn the_port_operand_chooses_among_an_adapters_ports() {
    let heading = |line| {
        run_on(Faulty::new(builder().build()), line).stdout.lines().next().unwrap().to_owned()
    };
    assert!(heading("perfquery storage").contains("Lid 4 port 0"));
    assert!(heading("perfquery storage 2").contains("Lid 5 port 2"));
    assert_eq!(heading("smpquery sl2vl storage 2"), "# SL2VL table: Lid 5");
}

#[test]
fn without_a_subnet_manager_a_name_is_a_directed_route() {
    let unmanaged = |line| run_on(Faulty::new(builder().without_manager().build()), line);
    assert_eq!(
        unmanaged("--json smpquery nodeinfo 'gpu01 mlx5_1'").json()["address"]["directed_route"],
        "0,1,3"
    );
    assert_eq!(
        unmanaged("--json smpquery -c nodeinfo leaf1 0,2").json()["address"]["directed_route"],
        "0,1,2"
    );
    assert_eq!(
        unmanaged("--json ibportstate storage 2").json()["port"]["address"]["directed_route"],
        "0,1,5"
    );
    assert_eq!(unmanaged("--json perfquery storage").json()["error"]["kind"], "no_lid");
}

#[test]
fn the_name_map_gives_names_to_every_command() {
    let map = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&map, "\u{feff}0xb8599f0300000300 \"Rack #1 GPU\"\r\n").unwrap();
    let run =
        run(&format!("--demo ibaddr -L --node-name-map {} 'rack #1 gpu'", map.path().display()));
    assert_eq!(run.stdout, "LID start 3 end 3\n");
}

/// LID 1 leads to login, but storage claims it too.
fn with_clashing_lids() -> Faulty {
    let fabric = Faulty::new(builder().build());
    fabric.patch_attribute("storage", |info: &mut PortInfo| info.set_lid(Lid(1)));
    fabric
}

fn nodes_set(fabric: &Faulty) -> Vec<Option<NodeId>> {
    let sets = fabric.sent().into_iter().filter(|sent| sent.packet.mad.method() == Method::SET);
    sets.map(|sent| sent.node).collect()
}

#[test]
fn a_change_by_name_never_goes_to_another_node_with_the_same_lid() {
    let fabric = with_clashing_lids();
    assert_eq!(run_on(fabric.clone(), "ibportstate storage 1 mtu 2").status, 0);
    assert_eq!(nodes_set(&fabric), [Some(fabric.subnet(|subnet| subnet.node("storage")))]);

    let fabric = with_clashing_lids();
    let reset = run_on(fabric.clone(), "perfquery -R storage 1");
    assert_eq!((reset.status, nodes_set(&fabric)), (255, vec![]));
    assert!(reset.stderr.contains("login mlx5_0 has it too"), "{}", reset.stderr);
    assert_eq!(run_on(with_clashing_lids(), "perfquery -R login 1").status, 0);
}

#[test]
fn a_name_is_a_directed_route_when_no_route_leads_to_its_lid() {
    let fabric = Faulty::new(builder().build());
    fabric.rule(|sent| sent.packet.peer.lid.is_unicast().then_some(Fault::Lose));
    let query = run_on(fabric.clone(), "--json smpquery nodeinfo leaf1");
    assert_eq!(query.json()["address"]["directed_route"], "0,1");
    assert!(fabric.elapsed().as_secs() < 1);
}
