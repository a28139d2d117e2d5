use std::time::Duration;

use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::crossterm::event::KeyCode;
use serde_json::json;

use super::bit_errors::PortBers;
use super::monitor::{HISTORY, Monitor};
use super::screen::Screen;
use super::view::View;
use crate::cli::testing::run_on;
use crate::collect::Scope;
use crate::collect::sampler::FabricSampler;
use crate::fabric::{Fabric, Settings};
use crate::model::{Counter, NameMap};
use crate::simulator::{Builder, Faulty};
use crate::wire::perf::PerfCapabilities;
use crate::wire::smp::PhysicalState;
use crate::wire::{Class, PortNumber};

/// One link is half full, one congested and one faulty.
fn net() -> Faulty {
    let builder = Builder::new().switch("MF0;leaf:MQM8700/U1", 5).switch("spine", 2);
    let builder = builder.cable(("leaf", 4), ("spine", 1)).host("local", ("leaf", 1));
    let mut subnet = builder.host("busy", ("leaf", 2)).host("bad \x1b[2J", ("leaf", 3)).build();
    subnet.keep_counting(subnet.port(("leaf", 2)), Counter::TransmitDataWords, 3_125_000_000);
    subnet.keep_counting(subnet.port(("spine", 1)), Counter::TransmitWait, 5000);
    subnet.keep_counting(subnet.port(("bad", 1)), Counter::SymbolError, 2);
    Faulty::new(subnet)
}

struct Bench {
    net: Faulty,
    fabric: Fabric,
    sampler: FabricSampler,
    monitor: Monitor,
    view: View,
}

impl Bench {
    fn after(collections: usize) -> Self {
        Self::on(net(), collections)
    }

    fn on(net: Faulty, collections: usize) -> Self {
        let fabric = Fabric::new(Box::new(net.clone()), Settings::default());
        let monitor = Monitor::new(NameMap::default());
        let sampler = FabricSampler::new(Scope::default(), None, PortBers::sampler());
        let mut bench = Self { net, fabric, sampler, monitor, view: View::default() };
        (0..collections).for_each(|_| bench.collect());
        bench
    }

    fn collect(&mut self) {
        self.fabric.block_on(self.fabric.sleep(Duration::from_secs(1)));
        let collection = self.fabric.block_on(self.sampler.collect(&self.fabric));
        let bers = self.sampler.sensors.take_news().map(PortBers::new);
        self.monitor.update(collection.map_err(|error| error.to_string()), bers);
        self.fabric.block_on(self.sampler.sensors.advance());
    }

    fn press(&mut self, keys: &str) -> &mut Self {
        for key in keys.chars() {
            let code = match key {
                '\n' => KeyCode::Enter,
                '\x1b' => KeyCode::Esc,
                letter => KeyCode::Char(letter),
            };
            self.view.press(code.into(), &self.monitor, &self.view.list.links(&self.monitor));
        }
        self
    }

    /// Each line, with its runs of blanks as one.
    fn draw(&self, width: u16, height: u16) -> Vec<String> {
        let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
        let links = self.view.list.links(&self.monitor);
        let screen =
            Screen { monitor: &self.monitor, view: &self.view, links: &links, source: None };
        let cells = &terminal.draw(|frame| screen.draw(frame)).unwrap().buffer.content;
        let line = |cells: &[ratatui::buffer::Cell]| {
            let text: String = cells.iter().map(|cell| cell.symbol()).collect();
            text.split_whitespace().collect::<Vec<_>>().join(" ")
        };
        cells.chunks(usize::from(width).max(1)).map(line).collect()
    }

    fn first_row(&self) -> String {
        self.draw(80, 24).swap_remove(3)
    }
}

#[test]
fn each_order_brings_its_link_to_the_top() {
    let mut bench = Bench::after(3);
    assert_eq!(bench.first_row(), "leaf/2 busy/1 4xHDR 100G 0 50% 0 0");
    assert_eq!(bench.press("w").first_row(), "leaf/4 spine/1 4xHDR 0 0 0% 5.00k 0");
    assert_eq!(bench.press("e").first_row(), "leaf/3 bad [2J/1 4xHDR 0 0 0% 0 6 +4");
    assert_eq!(bench.draw(80, 24)[22], "bad [2J/1: SymbolErrorCounter 6");
    assert!(bench.press("n").first_row().starts_with("leaf/1 local/1"));
}

#[test]
fn a_filter_takes_every_letter_and_leads_to_its_switch() {
    let mut bench = Bench::after(2);
    assert_eq!(bench.press("/qq").first_row(), "");
    assert!(!bench.view.has_quit);
    assert!(bench.press("\x1b/SPI\n").first_row().starts_with("spine/1 leaf/4"));
    assert!(bench.press("\n").draw(80, 24)[0].contains("Switch spine"));
    assert!(bench.press("\n").draw(80, 24)[0].contains("Switch MF0;leaf"));
    assert!(bench.press("\x1b").draw(80, 24)[1].ends_with("Filter: SPI"));
    assert!(bench.press("q").view.has_quit);
}

#[test]
fn a_switch_opens_into_its_ports_and_their_history() {
    let mut bench = Bench::after(4);
    let screen = bench.press("\n").draw(80, 24);
    assert_eq!(screen[4], "2 busy/1 4xHDR 100G 0 50% 0 0 ▄▄▄");
    assert_eq!(screen[7], "5 down 0 0 - 0 0");
    (0..2 * HISTORY).for_each(|_| bench.collect());
    assert_eq!(bench.draw(200, 24)[19].matches('▄').count(), HISTORY);
}

#[test]
fn a_lost_local_port_is_said_and_shows_no_stale_rates() {
    let mut bench = Bench::after(2);
    let mut set = |state| {
        bench.net.subnet(|subnet| subnet.set_physical_state(subnet.port(("leaf", 1)), state));
        bench.collect();
        bench.draw(80, 24).join("\n")
    };
    let down = set(PhysicalState::Disabled);
    assert!(down.contains("the local port is down") && !down.contains("100G"), "{down}");
    assert!(set(PhysicalState::Polling).contains("100G 0 50%"));
}

#[test]
fn no_terminal_is_too_small() {
    for mut bench in [Bench::after(0), Bench::after(2)] {
        for keys in ["", "jjjjjjjj\n"] {
            bench.press(keys);
            for (width, height) in [(0, 0), (1, 1), (7, 4), (50, 20), (62, 3)] {
                assert_eq!(bench.draw(width, height).len(), usize::from(height));
            }
        }
    }
}

#[test]
fn a_narrow_window_keeps_the_names_and_cuts_no_figure() {
    let mut bench = Bench::after(3);
    assert_eq!(bench.draw(66, 8)[3], "leaf/2 busy/1 100G 50% 0 0");
    assert_eq!(bench.press("w").draw(34, 8)[3], "leaf/4 spine/1 5.00k");
    assert_eq!(bench.draw(22, 8)[3], "leaf/4 spi…/1 5.00k");
    assert!(!bench.draw(9, 8)[3].contains('k'));
}

#[test]
fn a_narrow_window_drops_a_label_before_it_cuts_a_name() {
    let subnet = Builder::new().quantum_2("leaf").host("local", ("leaf", 3)).build();
    let mut bench = Bench::on(Faulty::new(subnet), 2);
    assert!(bench.draw(120, 8)[3].starts_with("leaf/3 (cage 2/1) local/1 "));
    assert!(bench.draw(34, 8)[3].starts_with("leaf/3 local/1 "));
    assert!(bench.press("\n").draw(120, 24)[5].starts_with("3 (cage 2/1) local/1 "));
    for width in 0..60 {
        assert!(!bench.draw(width, 24).concat().contains("(cage…"), "{width}");
    }
}

#[test]
fn a_pipe_gets_one_table() {
    assert_eq!(
        run_on(net(), "top --limit 2").stdout,
        "PORT    PEER     RATE   OUT b/s  IN b/s  USE  WAIT/s  ERRORS  BER\n\
         leaf/2  busy/1   4xHDR     100G       0  50%       0       0    -\n\
         leaf/1  local/1  4xHDR        0       0   0%       0       0    -\n"
    );
}

#[test]
fn the_json_is_frozen() {
    let net = net();
    let info = |name| net.subnet(|subnet| subnet.snapshot().topology[subnet.node(name)].info);
    let end = |node, name, port, lid| {
        let (node_guid, port_guid) = (info(node).node_guid(), info(node).port_guid());
        json!({"node_guid": node_guid, "name": name, "port": port, "label": null, "port_guid": port_guid, "lid": lid})
    };
    let link = json!({
        "from": end("leaf", "MF0;leaf:MQM8700/U1", 2, 4), "to": end("busy", "busy", 1, 2),
        "rate": "4xHDR", "transmit_bytes_per_second": 12.5e9, "receive_bytes_per_second": 0.0,
        "utilisation": 0.5, "transmit_wait_per_second": 0.0, "errors": 0, "new_errors": 0,
        "saturated": false, "reset": false, "ber": null,
    });
    let report = run_on(net.clone(), "top --json --filter busy").json();
    assert_eq!(report, json!({"links": [link], "unreachable_nodes": 0, "unreadable_nodes": 0}));
}

#[test]
fn the_other_end_stands_in_for_a_saturated_counter() {
    let net = net();
    net.subnet(|subnet| {
        subnet.set_perf_capabilities(subnet.node("leaf"), PerfCapabilities::empty());
        subnet.count(subnet.port(("leaf", 2)), Counter::TransmitDataWords, u64::MAX);
        subnet.keep_counting(subnet.port(("busy", 1)), Counter::ReceiveDataWords, 1000);
    });
    let sent = || {
        let link = &run_on(net.clone(), "top --json --filter busy").json()["links"][0];
        json!([link["transmit_bytes_per_second"], link["saturated"], link["utilisation"].is_null()])
    };
    assert_eq!(sent(), json!([4000.0, false, false]));
    net.subnet(|subnet| {
        subnet.count(subnet.port(("busy", 1)), Counter::ReceiveDataWords, u64::MAX)
    });
    assert_eq!(sent(), json!([null, true, true]));
}

#[test]
fn a_link_whose_peer_has_hung_is_listed_with_its_errors() {
    let net = net();
    net.subnet(|subnet| {
        subnet.hang(subnet.node("busy"));
        subnet.count(subnet.port(("leaf", 2)), Counter::SymbolError, 900);
    });
    let link = &run_on(net, "top --json --sort errors").json()["links"][1];
    assert_eq!(json!([link["from"]["port"], link["to"], link["errors"]]), json!([2, null, 900]));
}

#[test]
fn a_saturated_wait_comes_before_no_wait() {
    let net = net();
    net.subnet(|subnet| {
        subnet.set_perf_capabilities(subnet.node("busy"), PerfCapabilities::TRANSMIT_WAIT);
        subnet.count(subnet.port(("busy", 1)), Counter::TransmitWait, u64::MAX);
    });
    assert_eq!(run_on(net, "top --json --sort wait").json()["links"][1]["to"]["name"], "busy");
}

#[test]
fn a_cable_s_planes_are_one_link() {
    let mut subnet = Builder::planar_tree(1, 0, 2).build();
    subnet.unplug(subnet.plane(("leaf001", 2), 1));
    for plane in 2..=4 {
        let port = subnet.plane(("leaf001", 2), plane);
        subnet.keep_counting(port, Counter::TransmitDataWords, 3_125_000_000);
    }
    let table = run_on(Faulty::new(subnet), "top").stdout;
    let words = |row: &str| row.split_whitespace().collect::<Vec<_>>().join(" ");
    let rows: Vec<_> = table.lines().skip(1).map(words).collect();
    let expected = [
        "leaf001/2 (sw1p2, inferred) node00002 mlx5_0/1 3xXDR 300G 0 50% 0 1 -",
        "leaf001/1 (sw1p1, inferred) node00001 mlx5_0/1 4xXDR 0 0 0% 0 0 -",
    ];
    assert_eq!(rows, expected);
}

/// The receiver at `busy` has bit errors.
fn net_with_registers() -> Faulty {
    let net = net();
    net.subnet(|subnet| {
        subnet.fit_sensors(|_| false);
        subnet.set_bit_error_rates(subnet.port(("busy", 1)), [1e-6; 4], 1e-9, 2e-13);
    });
    net
}

#[test]
fn a_link_has_the_ber_of_its_worse_end() {
    let links = &run_on(net_with_registers(), "top --json --sort ber").json()["links"];
    assert_eq!(json!([links[0]["ber"], links[1]["ber"]]), json!([2e-13, 0.0]));

    let mut bench = Bench::on(net_with_registers(), 2);
    assert!(bench.draw(100, 24)[3].starts_with("leaf/2 busy/1 4xHDR 100G 0 50% 0 0 2e-13"));
    assert_eq!(bench.first_row(), "leaf/2 busy/1 4xHDR 100G 0 50% 0 0");
    assert_eq!(bench.draw(80, 24)[22], "busy/1: BER 2e-13, no errors");
    assert!(bench.press("b").first_row().starts_with("leaf/2 busy/1 100G 0 50% 0 0 2e-13"));
    assert!(!Bench::after(2).draw(200, 24)[2].contains("BER"));
}

#[test]
fn bers_are_read_once_a_minute_and_go_with_their_link() {
    let mut bench = Bench::on(net_with_registers(), 1);
    let requests = |bench: &Bench| {
        bench.net.sent().iter().filter(|it| it.packet.mad.class() == Class::MELLANOX).count()
    };
    let first = requests(&bench);
    (0..59).for_each(|_| bench.collect());
    assert_eq!(requests(&bench), first);
    bench.collect();
    assert_eq!(requests(&bench), 2 * first);

    let ber = |bench: &Bench| {
        let leaf = bench.monitor.topology.switch_ids().next().unwrap();
        bench.monitor.link(leaf.port(PortNumber(2))).ber.map(|it| it.0)
    };
    assert_eq!(ber(&bench), Some(2e-13));
    bench.net.subnet(|subnet| subnet.unplug(subnet.port(("leaf", 2))));
    (0..2).for_each(|_| bench.collect());
    assert_eq!(ber(&bench), None);
}
