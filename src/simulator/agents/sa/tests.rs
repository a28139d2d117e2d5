use super::*;
use crate::model::Snapshot;
use crate::simulator::{Builder, agents, demo};
use crate::wire::sa::{PathRate, Selector};
use crate::wire::{Lid, PKey, Sl};

fn ask<R: Record>(subnet: &mut Subnet, method: Method, query: &Query<R>) -> Records<R> {
    let request = query.request(subnet.sm_lid().into(), method).encode(0).mad;
    let reply = agents::answer(subnet, subnet.local, &request)?;
    Ok(if method == Method::GET {
        vec![reply.attribute()]
    } else {
        sa::read_table(&reply).unwrap()
    })
}

fn table<R: Record>(subnet: &mut Subnet, query: &Query<R>) -> Records<R> {
    ask(subnet, Method::GET_TABLE, query)
}

fn path(from: u16, to: u16) -> Query<PathRecord> {
    Query::all()
        .with(PathRecord::set_source_lid, Lid(from))
        .with(PathRecord::set_destination_lid, Lid(to))
}

fn saved(change: impl FnOnce(&mut Snapshot)) -> Subnet {
    let mut snapshot = demo(Default::default()).snapshot;
    change(&mut snapshot);
    Subnet::saved(snapshot).unwrap()
}

#[test]
fn a_get_wants_exactly_one_record() {
    let mut subnet = demo(Default::default());
    let mut get =
        |query| ask(&mut subnet, Method::GET, &query).map(|found: Vec<NodeRecord>| found[0].lid());
    assert_eq!(
        get(Query::all().with(NodeRecord::set_description, "node00007 mlx5_0".into())),
        Ok(Lid(7))
    );
    assert_eq!(
        get(Query::all().with(NodeRecord::set_lid, Lid(99))),
        Err(Refusal::NoRecords.into())
    );
    assert_eq!(get(Query::all()), Err(Refusal::TooManyRecords.into()));
}

#[test]
fn a_path_is_as_slow_as_its_slowest_link() {
    let builder = Builder::new().switch("s", 4).host("a", ("s", 1)).host("b", ("s", 2));
    let mut subnet = builder.link_rate(("s", 2), "1xEDR").build();
    let [a, b] = ["a", "b"].map(|name| subnet.topology().lid(subnet.port((name, 1))).unwrap().0);
    let mut rates = |query| {
        let paths: Vec<PathRecord> = table(&mut subnet, &query).unwrap();
        paths.iter().map(|path| path.rate_gbps().megabits().unwrap()).collect::<Vec<_>>()
    };
    let limited = |selector| {
        let query = path(a, b).with(PathRecord::set_rate_selector, selector);
        query.with(PathRecord::set_rate_gbps, PathRate::at_most(25_000).unwrap())
    };
    assert_eq!(rates(path(a, b)), [25_000]);
    assert_eq!(rates(limited(Selector::LessThan)), [20_000]);
    assert!(rates(limited(Selector::GreaterThan)).is_empty());
}

#[test]
fn a_path_needs_a_shared_partition() {
    let mut subnet = demo(Default::default());
    let mut count = |from, to| {
        table(&mut subnet, &path(from, to).with(PathRecord::set_pkey, PKey(0x8001))).unwrap().len()
    };
    assert_eq!([count(4, 5), count(3, 4)], [1, 0]);
}

#[test]
fn what_a_saved_fabric_lacks_is_not_made_up() {
    fn is_lacking<R: Record>(subnet: &mut Subnet, query: &Query<R>) -> bool {
        matches!(table(subnet, query), Err(NoAttribute::NotRecorded(_)))
    }
    let whole = &mut saved(|_| {});
    assert!(!is_lacking(whole, &path(3, 40)));
    assert!(is_lacking::<MemberRecord>(whole, &Query::all()));
    assert!(is_lacking::<ServiceRecord>(whole, &Query::all()));
    assert!(is_lacking::<SlToVlRecord>(whole, &Query::all()));

    let unrouted = &mut saved(|snapshot| snapshot.unicast.clear());
    assert!(is_lacking(unrouted, &path(3, 40)));
    assert!(is_lacking::<UnicastRecord>(unrouted, &Query::all()));
    assert!(is_lacking::<GuidRecord>(
        &mut saved(|snapshot| snapshot.kinds.remove(DataKind::GUIDS)),
        &Query::all()
    ));

    let mut levelled = saved(|_| {});
    let (local, topology) = (levelled.local, &mut levelled.snapshot.topology);
    topology[local.node].port_entry(local.number).unwrap().info.as_mut().unwrap().set_sm_sl(Sl(4));
    assert!(is_lacking(&mut levelled, &path(3, 40)));
}

#[test]
fn a_bare_topology_still_turns_a_gid_into_a_lid() {
    let mut subnet = saved(|snapshot| {
        let facts = snapshot.facts - crate::model::Facts::DETAILS;
        *snapshot = Snapshot { facts, ..snapshot.topology.clone().into() }
    });
    let query = Query::all()
        .with(PathRecord::set_source_gid, subnet.gid(subnet.local))
        .with(PathRecord::set_destination_gid, subnet.gid(subnet.port(("node00040", 1))));
    assert_eq!(ask(&mut subnet, Method::GET, &query).unwrap()[0].destination_lid(), Lid(40));
    assert!(matches!(table(&mut subnet, &query), Err(NoAttribute::NotRecorded(_))));
}
