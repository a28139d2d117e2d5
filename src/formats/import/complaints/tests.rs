use proptest::prelude::*;

use crate::formats::import::fabric;

const RECORDS: &str = r#"# Initiated from node 0000000000000010 port 0000000000000012
Switch	8 "S-00000000000000b0"		# "" base port 0 lid 0 lmc 0
[7]	"S-00000000000000a0"[7]		# "left" lid 4 ?????
Switch	8 "S-00000000000000a0"		# "left" base port 0 lid 4 lmc 0
[1]	"H-0000000000000010"[2](12) 		# "alpha" lid 1 4xQDR
[7]	"S-00000000000000b0"[7]		# "" lid 0 4xQDR
Ca	2 "H-0000000000000010"		# "alpha"
[2](12) 	"S-00000000000000a0"[1]		# lid 1 lmc 0 "left" lid 4 4xQDR
"#;

const PORTS: [&str; 6] = [
    "SW 5 2 0xb0 4x SDR 'right'\n",
    "SW 5 1 0xb0 4x QDR - SW 4 1 0xa0 ( 'right' - 'left' )\n",
    "SW 4 3 0xa0 4x QDR - CA 1 1 0x11 ( 'left' - 'alpha' )\n",
    "SW 4 2 0xa0 4x SDR 'left'\n",
    "SW 4 1 0xa0 4x QDR - SW 5 1 0xb0 ( 'left' - 'right' )\n",
    "CA 1 1 0x11 4x QDR - SW 4 3 0xa0 ( 'alpha' - 'left' )\n",
];

fn timeout(path: &str, attribute: &str) -> String {
    format!(
        "src/query_smp.c:195; umad (DR path slid 0; dlid 0; {path} Attr {attribute}) \
         bad status 110; Connection timed out\n"
    )
}

/// The gaps, and then the lines that are warned of.
fn outcome(text: &str) -> Vec<String> {
    let imported = fabric(text).unwrap();
    let topology = &imported.snapshot.topology;
    let gaps = topology.gaps.iter().map(|gap| {
        let (guid, number) = topology.key(gap.port);
        format!("{:x}/{number} {}", guid.0, gap.missing.kind())
    });
    gaps.chain(imported.warnings.iter().map(|it| format!("line {}", it.line.unwrap()))).collect()
}

#[test]
fn a_silent_peer_is_a_gap_in_each_tools_words() {
    let route = "DR path slid 0; dlid 0; 0,2,3";
    let complaints = [
        timeout("0,2,3", "0x11:0"),
        timeout("0,2,3", "0x11:0").replace("src/", "/build/rdma-core/libibnetdisc/").repeat(2),
        format!("query_smp.c:193; mad ({route} Attr 0x11:0) bad status 0xc\n"),
        format!("src/ibnetdisc.c:411; Query remote node ({route}) failed, skipping port\n"),
        format!(
            "ibwarn: [9] _do_madrpc: recv failed: Connection timed out\n\
             ibwarn: [9] mad_rpc: _do_madrpc failed; dport ({route})\n\
             ibwarn: [9] handle_port: NodeInfo on {route} failed, skipping port\n"
        ),
        "ibnetdiscover: warning: part of the fabric could not be read:\n  left (0x00000000000000a0) \
         port 3: the link is up, but the node at its far end does not answer\n"
            .into(),
    ];
    for complaint in complaints {
        assert_eq!(outcome(&format!("{complaint}{RECORDS}")), ["a0/3 peer"], "{complaint}");
        let topology = fabric(&format!("{RECORDS}{complaint}")).unwrap().snapshot.topology;
        assert!(topology.may_lead_further(topology.gaps[0].port));
    }
}

#[test]
fn other_attributes_are_gaps_where_the_file_lacks_them() {
    let of = |path, attribute| outcome(&(timeout(path, attribute) + RECORDS));
    assert_eq!(of("0,2,7", "0x10:0"), ["b0/0 description"]);
    assert_eq!(of("0,2,7", "0x12:0"), ["b0/0 switch_info"]);
    assert_eq!(of("0,2", "0x15:5"), ["a0/5 port_info"]);
    assert_eq!(of("0,2,7", "0x15:0"), Vec::from_iter((0..=8).map(|n| format!("b0/{n} port_info"))));
    for attribute in ["0x10:0", "0x15:0", "0x15:7", "0x15:9", "0xff90:1"] {
        assert_eq!(of("0,2", attribute), ["line 1"], "{attribute}");
    }
}

#[test]
fn a_route_that_the_file_does_not_bear_out_blames_no_port() {
    for path in ["0", "0,1,3", "0,2,7", "0,2,9", "0,2,0", "0,2,3,1", "0,2,1,2,3"] {
        assert_eq!(outcome(&(timeout(path, "0x11:0") + RECORDS)), ["line 1"], "{path}");
    }
    let complaint = timeout("0,2,3", "0x11:0");
    for (old, new) in [("(DR", "(Lid 4 DR"), ("slid 0", "slid 1"), ("110", "22"), ("# Init", "#")] {
        assert_eq!(
            outcome(&format!("{complaint}{RECORDS}").replace(old, new)),
            ["line 1"],
            "{new}"
        );
    }
}

#[test]
fn a_route_from_the_adapters_other_port_blames_no_port() {
    let cable = "[1]\t\"H-0000000000000010\"[1](11)\n";
    let both =
        RECORDS.replacen("[7]", &format!("{cable}[7]"), 1) + "[1](11) \"S-00000000000000b0\"[1]\n";
    assert_eq!(outcome(&(timeout("0,2,3", "0x11:0") + &both)), ["a0/3 peer"]);
    assert_eq!(outcome(&(timeout("0,1,3", "0x11:0") + &both)), ["line 1"]);
}

#[test]
fn a_refusal_quotes_what_the_tool_said() {
    let alone = "# Initiated from node 10 port 11\nCa 1 \"H-0000000000000010\" # \"alpha\"\n";
    let failed = "ibnetdiscover: iberror: failed: discover failed\n";
    for (text, quoted) in
        [(timeout("0,1", "0x11:0") + alone, "0,1 Attr"), (failed.into(), "discover")]
    {
        let message = fabric(&text).unwrap_err().message;
        let (_, quotation) = message.split_once("On line 1, the tool complained:").unwrap();
        assert!(quotation.contains(quoted), "{message}");
    }
}

#[test]
fn the_order_of_a_port_list_gives_its_start_until_it_is_sorted() {
    let (complaint, mut lines) = (timeout("0,1,2", "0x11:0"), PORTS);
    assert_eq!(outcome(&(complaint.clone() + &lines.concat())), ["a0/2 peer"]);
    // As by GUID, which puts the adapter first. From the last switch, the route would fit too.
    lines.reverse();
    assert_eq!(outcome(&(complaint + &lines.concat())), ["line 1"]);
}

#[test]
fn warnings_are_few_and_errors_keep_their_lines() {
    let many = "ibwarn: [1] x\n".repeat(1000);
    assert_eq!(outcome(&format!("{many}{RECORDS}")).len(), 6);
    let broken = RECORDS.replace("ft\" base", "ibwarn: [1] x\nft\" base");
    assert_eq!(fabric(&broken.replace("lid 1 lmc 0", "lid 1 lmc 9")).unwrap_err().line, Some(9));
}

#[test]
fn a_description_is_no_complaint() {
    assert_eq!(outcome(&format!("ibwarn: [1] cannot open \"x\"\n{RECORDS}")), ["line 1"]);
    assert!(outcome(&RECORDS.replace("alpha", "ibwarn: [1] x")).is_empty());
    assert!(outcome(&PORTS.concat().replace("right", "ibwarn: [1] x")).is_empty());
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_complaint_may_split_any_line(at in 0..RECORDS.len()) {
        let complaint = timeout("0,2,3", "0x11:0");
        let mut text = RECORDS.to_owned();
        text.insert_str(at, &complaint);
        let read = |text: &str| fabric(text).unwrap().snapshot.topology;
        prop_assert_eq!(read(&text), read(&(complaint + RECORDS)));
    }
}
