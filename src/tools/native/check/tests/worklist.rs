use super::*;
use crate::wire::smp::Mtu;

const HEADER: &str =
    "severity,a_name,a_port,a_label,a_guid,b_name,b_port,b_label,b_guid,action,id\n";

fn worklist(subnet: Subnet, options: &str) -> Vec<Vec<String>> {
    let list = file("stale");
    check(subnet, &format!("{options} {}", option("worklist", &list)));
    let text = fs::read_to_string(list).unwrap();
    assert!(text.starts_with(HEADER), "{text}");
    let rows = csv::Reader::from_reader(text.as_bytes()).into_records();
    rows.map(|row| row.unwrap().iter().map(String::from).collect()).collect()
}

fn slow(subnet: &mut Subnet, end: (&str, u8), rate: &str) {
    subnet.run_at(subnet.port(end), rate.parse().unwrap());
}

#[test]
fn with_nothing_to_do_there_is_only_the_header() {
    assert_eq!(worklist(tree(), "").len(), 0);
}

#[test]
fn a_row_has_both_ends_and_its_names_stay_text() {
    let builder = Builder::new().quantum_2("leaf").host("me", ("leaf", 1));
    let mut subnet = builder.host("=1+1 mlx5_0", ("leaf", 27)).build();
    slow(&mut subnet, ("leaf", 27), "1xHDR");
    let rows = worklist(subnet, "");
    let (leaf, host) = ("0x0c42a10300000100", "0xb8599f0300000200");
    assert_eq!(rows.len(), 1);
    assert_eq!(
        rows[0][..9],
        ["warning", "leaf", "27", "cage 14/1", leaf, "'=1+1/mlx5_0", "1", "", host]
    );
    assert!(rows[0][9].starts_with("It runs at 1xHDR, not 4x"), "{rows:?}");
    assert_eq!(rows[0][10], format!("link-degraded:{leaf}/27"));
}

#[test]
fn a_cable_is_one_row_the_worst_is_first_and_an_ignored_one_is_left_out() {
    let faulty = || {
        let mut subnet = tree();
        slow(&mut subnet, ("leaf002", 1), "2xHDR");
        slow(&mut subnet, ("leaf003", 1), "1xSDR");
        change_port(&mut subnet, ("leaf002", 1), |info| info.set_neighbor_mtu_bytes(Mtu(3)));
        subnet
    };
    let rows = worklist(faulty(), "");
    assert_eq!(Vec::from_iter(rows.iter().map(|row| &row[1])), ["leaf003", "leaf002"]);
    assert_eq!(
        rows[1][10],
        "link-degraded:0x0c42a10300000200/1 link-mismatch:0x0c42a10300000200/1"
    );
    let known = file(&rows[0][10]);
    assert_eq!(worklist(faulty(), &option("ignore", &known)), rows[1..]);
}

#[test]
fn a_lost_cable_has_both_ends_and_a_lost_switch_has_no_rows() {
    let saved = snapshot_of(tree());
    for kind in ["baseline", "plan"] {
        let mut subnet = tree();
        subnet.unplug(subnet.port(("leaf002", 6)));
        let rows = worklist(subnet, &option(kind, &saved));
        let mut ends: Vec<_> = rows.iter().flat_map(|row| [&row[1..3], &row[5..7]]).collect();
        ends.sort();
        assert_eq!(ends, [["leaf002", "6"], ["spine002", "2"]], "{kind}");
    }
    let mut subnet = tree();
    (5..=8).for_each(|port| subnet.unplug(subnet.port(("leaf004", port))));
    assert_eq!(worklist(subnet, &option("baseline", &saved)).len(), 0);
}

#[test]
fn a_path_that_cannot_be_written_is_refused_before_anything_is_sent() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path().display();
    for command in ["check --worklist", "check --html"] {
        for path in [format!("{folder}"), format!("{folder}/no/file"), format!("{folder}/no/")] {
            let fabric = Faulty::new(tree());
            let run = run_on(fabric.clone(), &format!("{command} {path}"));
            assert!(run.status != 0 && run.stderr.contains("cannot write"), "{run:?}");
            assert!(fabric.sent().is_empty(), "{command} {path}");
        }
    }
}

#[test]
fn the_planes_of_a_cable_are_one_row() {
    let mut subnet = Builder::planar_tree(3, 2, 2).build();
    subnet.unplug(subnet.plane(("leaf002", 1), 2));
    subnet.count(subnet.plane(("leaf002", 1), 3), crate::model::Counter::SymbolError, 5000);
    let limits = file("SymbolErrorCounter=10\n");
    let rows = worklist(subnet, &option("threshold-file", &limits));
    assert_eq!(rows.len(), 1, "{rows:?}");
    assert_eq!(rows[0][1..4], ["leaf002", "1", "sw1p1, inferred"]);
    assert!(rows[0][10].contains("link-degraded:") && rows[0][10].contains("errors:"), "{rows:?}");
}

#[test]
fn an_end_that_the_fabric_lacks_is_in_the_plans_words() {
    let rows = "a,mlx5_0,gone,Port 9\nb,mlx5_0,gone,Port 1/14/1\n";
    let plan = file(&format!("#StartDevice,StartPort,EndDevice,EndPort\n{rows}"));
    let mut rows = worklist(tree(), &option("plan", &plan));
    rows.sort();
    assert_eq!(rows[0][1..9], ["a mlx5_0", "", "", "", "gone", "9", "", ""]);
    assert_eq!([&rows[1][1], &rows[1][5]], ["b mlx5_0", "gone"]);
    assert!(rows[1][7].contains("14/1"), "{rows:?}");
}

#[test]
fn no_output_overwrites_an_input() {
    let input = snapshot_of(tree());
    let content = fs::read(&input).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let [link, member] = ["link", "ibdiagnet2.lst"].map(|name| folder.path().join(name));
    std::os::unix::fs::symlink(&input, &link).unwrap();
    fs::write(&member, "kept").unwrap();
    let options = ["plan", "baseline", "ignore", "threshold-file", "fabric", "node-name-map"];
    let mut cases = Vec::from(options.map(|name| (option(name, &input), &link)));
    cases.push((format!("--fabric {}", folder.path().display()), &member));
    for (reading, path) in cases {
        for output in ["--worklist", "--html", "--pcap"] {
            let fabric = Faulty::new(tree());
            let run =
                run_on(fabric.clone(), &format!("check {reading} {output} {}", path.display()));
            assert!(run.stderr.contains(&format!("{output} would overwrite")), "{run:?}");
            assert_eq!((run.status, fabric.sent().len()), (3, 0));
        }
    }
    assert_eq!((fs::read(&input).unwrap(), fs::read(&member).unwrap()), (content, b"kept".into()));
}
