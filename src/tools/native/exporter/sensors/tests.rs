use std::collections::BTreeSet;
use std::pin::pin;
use std::time::Duration;

use futures_util::future::select;

use super::{COLLECTORS, Sensors};
use crate::cli::testing::{run, run_on};
use crate::collect::Scope;
use crate::collect::kinds::cables::Depth;
use crate::collect::sampler::{FabricSampler, SensorSampler};
use crate::fabric::{Fabric, Settings};
use crate::model::NameMap;
use crate::model::physical::Limits;
use crate::simulator::{Builder, Fault, Faulty, Subnet};
use crate::tools::native::exporter::tests::{assert_lines, metrics_with};
use crate::wire::smp::PortInfo;
use crate::wire::vendor::GeneralInfo;
use crate::wire::vendor::registers::{
    BitCounters, FanAlarms, ModulePage, PcieInfo, PowerSupplies, TemperatureSensor,
};
use crate::wire::{Class, MadStatus, Topic};

const INTERVAL: Duration = Duration::from_secs(300);

/// The cable to `far` is optical, the others are copper, and port 4 is empty.
fn subnet() -> Subnet {
    let builder = Builder::new().switch("leaf", 4).host("local", ("leaf", 1));
    let mut subnet = builder.host("far", ("leaf", 2)).host("other", ("leaf", 3)).build();
    let optical = subnet.port(("leaf", 2));
    subnet.fit_sensors(|port| port == optical);
    subnet
}

fn metrics(subnet: Subnet) -> String {
    metrics_with(&Faulty::new(subnet), "")
}

fn lines_with<'a>(text: &'a str, part: &str) -> Vec<&'a str> {
    let series = text.lines().filter_map(|line| line.strip_prefix("infiniband_"));
    series.filter(|line| line.contains(part)).collect()
}

#[test]
fn a_switch_has_treydock_s_names_and_values() {
    let mut subnet = subnet();
    let leaf = subnet.node("leaf");
    subnet.change_register(leaf, 0, |info: &mut GeneralInfo| {
        info.set_long_firmware_version([27, 2010, 202]);
        info.set_psid("MT_0000000063".into());
        info.set_uptime_seconds(86_400);
    });
    subnet.change_register(leaf, 0, |alarms: &mut FanAlarms| alarms.set_too_slow(1 << 3));
    subnet.change_register(leaf, 0, |all: &mut PowerSupplies| {
        let mut supplies = all.supplies();
        supplies[1].set_dc_state(0);
        all.set_supplies(supplies);
    });
    assert_lines(
        &metrics(subnet),
        &[
            r#"switch_hardware_info{guid="leaf",firmware_version="27.2010.0202",psid="MT_0000000063",part_number="MQM8700-HS2F",serial_number="DEMO000000",switch="leaf"} 1"#,
            r#"switch_uptime_seconds{guid="leaf"} 86400"#,
            r#"switch_temperature_celsius{guid="leaf"} 50"#,
            r#"switch_fan_status_info{guid="leaf",status="ERROR"} 1"#,
            r#"switch_fan_rpm{guid="leaf",fan="1"} 5500"#,
            r#"switch_power_supply_status_info{guid="leaf",psu="1",status="OK"} 1"#,
            r#"switch_power_supply_dc_power_status_info{guid="leaf",psu="1",status="ERROR"} 1"#,
            r#"switch_power_supply_fan_status_info{guid="leaf",psu="0",status="OK"} 1"#,
            r#"switch_power_supply_watts{guid="leaf",psu="0"} 170"#,
            r#"switch_collect_error{guid="leaf",collector="ibswinfo"} 0"#,
            r#"exporter_collect_errors{collector="ibswinfo"} 0"#,
            r#"switch_hardware_fault{guid="leaf",part="fans"} 1"#,
            r#"switch_hardware_fault{guid="leaf",part="supply1"} 1"#,
        ],
    );
}

#[test]
fn a_failing_cable_has_its_readings_and_one_verdict() {
    let mut subnet = subnet();
    let port = subnet.port(("leaf", 2));
    subnet.change_module(port, |module| {
        module.set_rx_power([1000, 1000, 50, 1000, 0, 0, 0, 0]);
        module.set_serial_number("a\"} 1\nb".into());
    });
    subnet.set_bit_error_rates(port, [1e-6; 4], 4e-9, 2e-13);
    let text = metrics(subnet);
    assert_lines(
        &text,
        &[
            r#"switch_port_raw_ber{guid="leaf",port="2"} 0.000001"#,
            r#"switch_port_effective_ber{guid="leaf",port="2"} 0.000000004"#,
            r#"switch_port_symbol_ber{guid="leaf",port="2"} 0.0000000000002"#,
            r#"switch_port_received_bit_total{guid="leaf",port="2"} 4590000000000000"#,
            r#"switch_port_raw_bit_errors_total{guid="leaf",port="2"} 4590000000"#,
            r#"switch_port_effective_bit_errors_total{guid="leaf",port="2"} 18360000"#,
            r#"switch_port_symbol_bit_errors_total{guid="leaf",port="2"} 918"#,
            r#"switch_port_module_info{guid="leaf",port="2",vendor="Demo Cables",part_number="DEMO-AOC-HDR-10",serial_number="a\"} 1 b",type="active cable",length_meters="10"} 1"#,
            r#"switch_port_module_temperature_celsius{guid="leaf",port="2"} 46"#,
            r#"switch_port_module_temperature_limit_celsius{guid="leaf",port="2",limit="low"} -10"#,
            r#"hca_port_module_voltage_volts{guid="far",port="1"} 3.29"#,
            r#"switch_port_module_rx_power_dbm{guid="leaf",port="2",lane="2"} -13.01"#,
            r#"switch_port_module_rx_power_limit_dbm{guid="leaf",port="2",limit="high"} 4"#,
            r#"hca_port_module_tx_power_dbm{guid="far",port="1",lane="0"} 0.97"#,
            r#"hca_port_module_tx_bias_amperes{guid="far",port="1",lane="0"} 0.0072"#,
        ],
    );
    let fault = r#"switch_port_cable_fault{guid="leaf",port="2",symptom="dim_lane",serial_number="a\"} 1 b"} 2"#;
    assert_eq!(lines_with(&text, "_fault{"), [fault]);
}

#[test]
fn copper_a_chassis_and_a_new_link_are_no_fault() {
    let mut subnet = subnet();
    let (leaf, copper) = (subnet.node("leaf"), subnet.port(("leaf", 3)));
    subnet.change_register(leaf, 0, |all: &mut PowerSupplies| *all = PowerSupplies::default());
    subnet.set_bit_error_rates(copper, [1e-5; 4], 1e-6, 1e-6);
    subnet.change_port_register(copper, |it: &mut BitCounters| it.set_milliseconds(60_000));
    let text = metrics(subnet);
    assert_lines(&text, &[r#"switch_port_symbol_ber{guid="leaf",port="3"} 0.000001"#]);
    for absent in ["_fault{", "power_supply", r#"celsius{guid="leaf",port="3""#] {
        assert_eq!(lines_with(&text, absent), [""; 0]);
    }
}

#[test]
fn a_site_s_limits_decide() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "ModuleTemperature=45.5\nChipTemperature=52.5\n").unwrap();
    let option = format!("--threshold-file {}", file.path().display());
    assert_eq!(
        lines_with(&metrics_with(&Faulty::new(subnet()), &option), "_fault{"),
        [
            r#"switch_port_cable_fault{guid="leaf",port="2",symptom="hot",serial_number="DC0000X002"} 1"#,
            r#"hca_hardware_fault{guid="other",part="sensor0"} 1"#,
        ]
    );
    let clash = run(&format!("--demo exporter {option} --output {}", file.path().display()));
    assert!(clash.stderr.contains("--output would overwrite"), "{clash:?}");
}

#[test]
fn an_adapter_has_its_temperature_and_its_pcie_link() {
    let mut subnet = subnet();
    let far = subnet.node("far");
    subnet.change_register(far, 0, |pcie: &mut PcieInfo| pcie.set_lanes_active(8));
    subnet.change_register(far, 0, |it: &mut TemperatureSensor| it.set_temperature(8 * 106));
    assert_lines(
        &metrics(subnet),
        &[
            r#"hca_temperature_celsius{guid="far"} 106"#,
            r#"hca_temperature_limit_celsius{guid="far"} 105"#,
            r#"hca_hardware_fault{guid="far",part="sensor0"} 2"#,
            r#"hca_pcie_generation{guid="far"} 4"#,
            r#"hca_pcie_lanes{guid="far"} 8"#,
            r#"hca_pcie_capable_lanes{guid="far"} 16"#,
            r#"hca_pcie_degraded{guid="far"} 1"#,
            r#"hca_pcie_degraded{guid="other"} 0"#,
        ],
    );
}

#[test]
fn a_sensor_that_stays_busy_is_no_slow_pcie_link() {
    let net = Faulty::new(subnet());
    let far = net.subnet(|subnet| subnet.node("far"));
    net.rule(move |sent| {
        let is_sensor = Topic::of::<TemperatureSensor>().subject_of(&sent.packet.mad).is_some();
        (is_sensor && sent.node == Some(far)).then_some(Fault::Refuse(MadStatus::BUSY))
    });
    assert_lines(
        &metrics_with(&net, ""),
        &[
            r#"hca_collect_error{guid="far",collector="ibswinfo"} 1"#,
            r#"hca_pcie_degraded{guid="far"} 0"#,
        ],
    );
}

#[test]
fn a_busy_module_costs_only_its_own_series() {
    let net = Faulty::new(subnet());
    let far = net.subnet(|subnet| subnet.node("far"));
    net.rule(move |sent| {
        let is_module = Topic::of::<ModulePage>().subject_of(&sent.packet.mad).is_some();
        (is_module && sent.node == Some(far)).then_some(Fault::Refuse(MadStatus::BUSY))
    });
    let text = metrics_with(&net, "");
    assert_lines(
        &text,
        &[
            r#"hca_collect_error{guid="far",collector="cables"} 1"#,
            r#"hca_collect_error{guid="far",collector="ibswinfo"} 0"#,
            r#"exporter_collect_errors{collector="cables"} 1"#,
            r#"hca_port_symbol_ber{guid="far",port="1"} 0"#,
        ],
    );
    assert_eq!(lines_with(&text, r#"module_info{guid="far""#), [""; 0]);
    assert!(run_on(net, "exporter --output -").stderr.contains("sensors are missing from far"));
}

#[test]
fn they_can_be_switched_off_and_their_absence_is_no_trouble() {
    let net = Faulty::new(subnet());
    assert!(!metrics_with(&net, "--sensor-interval 0").contains("sensor"));
    assert!(net.sent().iter().all(|sent| sent.packet.mad.class() != Class::MELLANOX));

    let bare = Faulty::new(Builder::fat_tree(2, 1, 2).build());
    let collected = run_on(bare.clone(), "exporter --output -");
    assert_eq!((collected.stderr.as_str(), bare.elapsed()), ("", Duration::ZERO));
    assert_eq!(lines_with(&collected.stdout, "collect_error{"), [""; 0]);
}

#[test]
fn planes_make_no_series_twice() {
    let mut subnet = Builder::planar_tree(2, 1, 2).build();
    subnet.fit_sensors(|_| true);
    let text = run_on(Faulty::new(subnet), "exporter --output -").stdout;
    assert_eq!(lines_with(&text, "switch_temperature_celsius{").len(), 3 * 4);
    let mut seen = BTreeSet::new();
    let mut series = lines_with(&text, "").into_iter().filter_map(|it| it.rsplit_once(' '));
    assert_eq!(series.find(|(name, _)| !seen.insert(*name)), None);
}

/// The exporter's loop, without its server.
struct Bench {
    net: Faulty,
    fabric: Fabric,
    sampler: FabricSampler,
    sensors: Sensors,
    /// Of the latest collection of counters.
    took: Duration,
}

impl Bench {
    fn on(subnet: Subnet) -> Self {
        let net = Faulty::new(subnet);
        let fabric = Fabric::new(Box::new(net.clone()), Settings::default());
        let slow = SensorSampler::new(&COLLECTORS.map(|it| it.0), Depth::Verdict, INTERVAL);
        let sampler = FabricSampler::new(Scope::default(), Some(100 * INTERVAL), slow);
        let sensors = Sensors::new(INTERVAL, Limits::default());
        Self { net, fabric, sampler, sensors, took: Duration::ZERO }
    }

    /// Waits, collects, and gives the sensors' metrics.
    fn after(&mut self, wait: Duration) -> String {
        let (fabric, due) = (&self.fabric, self.fabric.now() + wait);
        fabric
            .block_on(select(pin!(fabric.sleep_until(due)), pin!(self.sampler.sensors.advance())));
        fabric.block_on(fabric.sleep_until(due));
        self.collect()
    }

    fn collect(&mut self) -> String {
        let started = self.fabric.now();
        let collection = self.fabric.block_on(self.sampler.collect(&self.fabric)).unwrap();
        self.took = self.fabric.now() - started;
        let news = self.sampler.sensors.take_news();
        self.sensors.update(news, Some(&collection), &NameMap::default(), self.net.elapsed());
        let mut text = Vec::new();
        self.sensors.write(&mut text).unwrap();
        String::from_utf8(text).unwrap()
    }

    fn register_requests(&self) -> usize {
        self.net.sent().iter().filter(|sent| sent.packet.mad.class() == Class::MELLANOX).count()
    }
}

const ROUND: Duration = Duration::from_secs(15);

#[test]
fn they_are_read_at_their_own_interval() {
    let mut bench = Bench::on(subnet());
    assert!(bench.collect().contains("\ninfiniband_exporter_sensors_last_success 0\n"));
    let first = bench.after(ROUND);
    let requests = bench.register_requests();
    assert_lines(&first, &["exporter_sensors_last_success 15"]);
    for _ in 1..INTERVAL.as_secs() / ROUND.as_secs() {
        assert_eq!((bench.after(ROUND), bench.register_requests()), (first.clone(), requests));
    }
    assert_lines(&bench.after(ROUND), &["exporter_sensors_last_success 315"]);
    assert_eq!(bench.register_requests(), 2 * requests);
}

#[test]
fn slow_registers_hold_up_no_counters() {
    let mut subnet = Builder::fat_tree(8, 2, 8).build();
    subnet.fit_sensors(|_| true);
    let mut bench = Bench::on(subnet);
    let slow = Fault::Delay(Duration::from_millis(40));
    bench.net.rule(move |sent| (sent.packet.mad.class() == Class::MELLANOX).then_some(slow));
    bench.collect();
    let mut rounds = 0;
    while !bench.after(Duration::from_millis(100)).contains("_port_") {
        // At most the requests that a node has in hand, for its cables and its hardware.
        assert!(bench.took <= Duration::from_millis(80), "{:?}", bench.took);
        rounds += 1;
    }
    assert!(rounds > 5, "the pass was not interrupted");
    assert_eq!(lines_with(&bench.collect(), "port_module_info{").len(), 2 * (64 + 16));
}

#[test]
fn what_is_gone_is_dropped_before_the_next_pass() {
    let mut bench = Bench::on(subnet());
    let counts = |text: String| {
        ["port_symbol_ber{", "hca_temperature_celsius{"].map(|it| lines_with(&text, it).len())
    };
    bench.collect();
    assert_eq!(counts(bench.after(ROUND)), [6, 3]);
    bench.net.subnet(|subnet| subnet.unplug(subnet.port(("leaf", 2))));
    bench.after(ROUND);
    assert_eq!(counts(bench.after(ROUND)), [4, 2]);

    bench.net.rule(|sent| (sent.packet.mad.class() == Class::MELLANOX).then_some(Fault::Lose));
    bench.after(INTERVAL);
    let text = bench.after(ROUND);
    assert_lines(&text, &["exporter_sensors_last_success 15"]);
    let timeouts = lines_with(&text, "collect_timeout{");
    assert!(timeouts.len() == 6 && timeouts.iter().all(|it| it.ends_with(" 1")), "{text}");
    assert_eq!(counts(text), [0, 0]);
}

#[test]
fn readings_lapse_if_the_counters_leave_no_time() {
    let mut bench = Bench::on(subnet());
    bench.collect();
    bench.after(ROUND);
    assert!(bench.after(INTERVAL).contains("_port_"));
    bench.fabric.block_on(bench.fabric.sleep(3 * INTERVAL));
    assert!(!bench.collect().contains("_port_"));
    assert!(bench.after(ROUND).contains("_port_"));
}

#[test]
fn a_lid_that_leads_elsewhere_gives_no_readings() {
    let mut bench = Bench::on(subnet());
    let other = bench.net.subnet(|it| it.snapshot().topology.lid(it.port(("other", 1))).unwrap());
    bench.net.patch_attribute("far", move |info: &mut PortInfo| info.set_lid(other));
    bench.collect();
    let text = bench.after(ROUND);
    let temperatures = lines_with(&text, "hca_temperature_celsius{");
    let values: Vec<_> = temperatures.iter().filter_map(|it| it.rsplit(' ').next()).collect();
    assert_eq!(values, ["51", "53"]);
}
