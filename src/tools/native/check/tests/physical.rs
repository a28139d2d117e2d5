use serde_json::json;

use super::*;
use crate::model::Counter;
use crate::simulator::{Fault, Sent};
use crate::wire::smp::VendorCapabilities;
use crate::wire::vendor::registers::*;
use crate::wire::{Class, MadStatus, Topic};

const UPLINK: (&str, u8) = ("leaf001", 5);
const ITS_PEER: (&str, u8) = ("spine001", 1);
const DIM: [u16; 8] = [1000, 1000, 50, 1000, 0, 0, 0, 0];

/// Hosts have copper cables, and switches optical ones.
fn fitted() -> Subnet {
    let mut subnet = tree();
    subnet.fit_sensors(|_| false);
    subnet
}

fn with_module(end: (&str, u8), change: impl FnOnce(&mut ModuleInfo)) -> Subnet {
    let mut subnet = fitted();
    subnet.change_module(subnet.port(end), change);
    subnet
}

fn with_rates(mut subnet: Subnet, effective: f64, symbol: f64, minutes: u64) -> Subnet {
    let port = subnet.port(UPLINK);
    subnet.set_bit_error_rates(port, [1e-9, 1e-5, 1e-9, 1e-9], effective, symbol);
    subnet.change_port_register(port, |it: &mut BitCounters| it.set_milliseconds(minutes * 60_000));
    subnet
}

fn advice(found: Found<'_>) -> &str {
    text(&found.0["advice"])
}

#[test]
fn a_dim_lane_and_its_bit_errors_are_one_finding_and_one_row_of_the_worklist() {
    let subnet = with_rates(with_module(UPLINK, |it| it.set_rx_power(DIM)), 3e-9, 4e-12, 200);
    let (serial, worklist) = ("DC0000X005", file(""));
    let checked = check(subnet.clone(), &option("worklist", &worklist));
    let found = checked.only("error ber").says("lane 2 receives -13.01 dBm").says(serial);
    found.says("the symbol BER is 4e-12").says("the effective BER is 3e-9");
    assert_eq!(found.ports(), ["leaf001/5", "spine001/1"]);
    assert!(advice(found).starts_with("Suspect the end at leaf001/5, serial DC0000X005."));
    let rows = fs::read_to_string(&worklist).unwrap();
    assert!(rows.lines().count() == 2 && rows.contains(serial), "{rows}");

    check(subnet.clone(), "--skip ber").only("warning module");
    check(subnet, "--only ber").only("error ber").says("the symbol BER is 4e-12");
}

#[test]
fn a_weak_laser_puts_the_blame_on_the_end_that_sends() {
    let mut subnet = with_module(UPLINK, |it| it.set_rx_power(DIM));
    subnet.change_module(subnet.port(ITS_PEER), |it| it.set_tx_power(DIM));
    let checked = check(subnet, "");
    let found = checked.only("warning module").says("spine001/1: lane 2 transmits -13.01 dBm");
    assert!(advice(found).starts_with("Suspect the end at spine001/1"));
}

#[test]
fn a_cable_whose_counters_rise_keeps_its_id_and_gains_the_cause() {
    let mut subnet = with_module(UPLINK, |it| it.set_rx_power(DIM));
    subnet.keep_counting(subnet.port(UPLINK), Counter::SymbolError, 5);
    let checked = check(subnet, "");
    let found =
        checked.only("error errors").says("SymbolErrorCounter rose").says("lane 2 receives");
    assert_eq!(found.0["id"], "errors:0x0c42a10300000100/5");
    assert!(advice(found).contains("serial DC0000X005"));
}

#[test]
fn a_port_has_only_its_own_lanes_of_a_module_that_two_share() {
    let shared = |first_lane: Option<u8>| {
        let mut subnet = with_module(UPLINK, |module| {
            module.set_form_factor(FormFactor::Osfp);
            module.set_rx_power([1000, 1000, 1000, 1000, 1000, 50, 1000, 1000]);
            module.set_tx_power([1000; 8]);
            module.set_tx_bias([3500; 8]);
        });
        if let Some(first) = first_lane {
            subnet.change_port_register(subnet.port(UPLINK), |mapping: &mut LaneMapping| {
                let mut lanes = mapping.lanes();
                lanes.iter_mut().zip(first..).for_each(|(lane, number)| lane.set_transmit(number));
                mapping.set_lanes(lanes);
                mapping.set_width(4);
            });
        }
        check(subnet, "")
    };
    shared(Some(4)).only("warning module").says("lane 1 receives");
    shared(Some(0)).assert_healthy();
    shared(None).assert_healthy();
}

#[test]
fn firmware_that_gives_whole_dbm_is_read_as_such() {
    let mut subnet = fitted();
    let port = subnet.port(("node00001", 1));
    let optical = subnet.snapshot().answers.blocks::<ModulePage>(subnet.port(("spine001", 0)));
    let mut module = optical.filter_map(|it| it.1.layout::<ModulePage>()).last().unwrap().module();
    module.set_rx_power(DIM);
    let module = module.in_whole_dbm();
    subnet.change_port_register(port, |page: &mut ModulePage| page.set_module(module));
    subnet.change_port_register(port, |page: &mut CoarseModulePage| page.set_module(module));
    check(subnet, "").only("warning module").says("-13.00 dBm, under the limit of -10.00 dBm");
}

#[test]
fn empty_readings_and_passive_copper_are_no_alarm() {
    let changes: [fn(&mut ModuleInfo); 5] = [
        |it| it.set_rx_power([0; 8]),
        |it| it.set_tx_bias([0; 8]),
        |it| it.set_voltage(0),
        |it| it.set_temperature_limits(AlarmLimits::default()),
        |it| {
            it.set_kind(ModuleType::PassiveCopper);
            it.set_rx_power(DIM);
        },
    ];
    for change in changes {
        check(with_module(UPLINK, change), "").assert_healthy();
    }
}

#[test]
fn a_port_that_is_down_needs_no_light_but_may_be_hot_or_broken() {
    let down = |change: fn(&mut Subnet, PortId)| {
        let mut subnet = with_module(UPLINK, |it| it.set_rx_power(DIM));
        let port = subnet.port(UPLINK);
        subnet.unplug(port);
        change(&mut subnet, port);
        check(subnet, "--only module,ber")
    };
    down(|subnet, port| subnet.diagnose(port, 57, "Signal not detected")).assert_healthy();
    let hot = down(|subnet, port| subnet.change_module(port, |it| it.set_temperature(83 * 256)));
    hot.only("warning module").says("83.0 C, over the limit of 80.0 C");
    let broken = down(|subnet, port| subnet.diagnose(port, 1027, "Bad EEPROM"));
    broken.only("warning module").says("Bad EEPROM");
    let pulled = down(|subnet, port| {
        let reason = DownReason::Unplugged;
        subnet.change_module(port, |it| it.set_kind(ModuleType::Unplugged));
        subnet.change_port_register(port, |it: &mut LinkDownPage| it.set_local_reason(reason));
        subnet.change_port_register(port, |it: &mut LinkEvents| it.set_link_downs(7));
    });
    pulled.only("info module").says("leaf001/5 has gone down 7 times");
}

#[test]
fn bit_errors_are_judged_by_their_rate_and_by_how_long_they_were_counted() {
    for (effective, symbol, minutes, expected) in [
        (4e-12, 4e-15, 200, None),
        (0.0, 7e-15, 200, Some("warning ber")),
        (0.0, 2e-14, 200, Some("error ber")),
        (7e-12, 0.0, 200, Some("warning ber")),
        (0.0, 2e-14, 25, None),
        (0.0, 1e-13, 25, Some("error ber")),
        (1e-8, 1e-10, 11, None),
    ] {
        let checked = check(with_rates(fitted(), effective, symbol, minutes), "");
        assert_eq!(checked.kinds(), Vec::from_iter(expected), "{effective} {symbol} {minutes}");
        let is_admitted = checked.json["incomplete"].to_string().contains("too briefly");
        assert_eq!(is_admitted, minutes < 12);
    }
    check(with_rates(fitted(), 0.0, 1e-12, 200), "").finding(0).says("Bit errors on lane 1");
}

#[test]
fn the_limit_depends_on_retransmission_and_on_the_speed() {
    let mut subnet = with_rates(fitted(), 1e-13, 0.0, 200);
    check(subnet.clone(), "").assert_healthy();
    let port = subnet.port(UPLINK);
    subnet.change_port_register(port, |page: &mut OperationPage| page.set_fec(Fec::Rs544));
    check(subnet.clone(), "").only("error ber");

    subnet.run_at(port, "4xEDR".parse().unwrap());
    check(subnet.clone(), "--only ber").assert_healthy();
    check(with_rates(subnet, 3e-12, 0.0, 200), "--only ber").only("warning ber");
}

#[test]
fn a_site_has_its_own_limits() {
    let checked = |subnet, limits| check(subnet, &option("threshold-file", &file(limits)));
    checked(with_rates(fitted(), 0.0, 2e-14, 200), "SymbolBER = 1e-13").assert_healthy();
    checked(with_rates(fitted(), 0.0, 2e-14, 5), "berminutes=5").only("error ber");
    checked(with_rates(fitted(), 0.0, 0.0, 200), "RawBER=2e-6").only("warning ber");
    checked(with_module(UPLINK, |it| it.set_rx_power(DIM)), "RxPower=-14").assert_healthy();
    let warm = with_module(UPLINK, |it| it.set_temperature(70 * 256));
    checked(warm, "ModuleTemperature=65").only("warning module");
    assert_eq!(checked(fitted(), "ChipTemperature=57.5").kinds(), ["warning hardware"; 2]);
    for bad in ["SymbolBER=1e14", "RxPower=NaN", "ChipTemperature="] {
        assert_eq!(checked(fitted(), bad).status, 3, "{bad}");
    }
}

#[test]
fn each_failing_part_of_a_switch_is_a_finding() {
    let mut subnet = fitted();
    let spine = subnet.node("spine002");
    subnet.change_register(spine, 0, |it: &mut TemperatureSensor| it.set_temperature(107 * 8));
    subnet.change_register(spine, 0, |it: &mut FanAlarms| it.set_too_slow(1 << 3));
    subnet.change_register(spine, 5, |it: &mut FanSpeed| it.set_rpm(0));
    subnet.change_register(spine, 0, |it: &mut PowerSupplies| {
        let mut supplies = it.supplies();
        supplies[1].set_dc_state(0);
        it.set_supplies(supplies);
    });
    let checked = check(subnet, "");
    assert_eq!(checked.kinds(), ["error hardware", "warning hardware", "warning hardware"]);
    checked.finding(0).says("In spine002, the chip is at 107.0 C").says("serial DEMO000005");
    checked.finding(1).says("fan 3 is too slow at 5500 rpm and fan 5 has stopped");
    checked.finding(2).says("supply 1 (serial DEMOPSU0051) has no power");
}

#[test]
fn a_switch_that_its_chassis_powers_and_cools_is_no_alarm() {
    let mut subnet = fitted();
    let spine = subnet.node("spine002");
    subnet.change_register(spine, 0, |it: &mut PowerSupplies| *it = PowerSupplies::default());
    for fan in 1..=6 {
        subnet.change_register(spine, fan, |it: &mut FanSpeed| it.set_rpm(0));
    }
    check(subnet, "").assert_healthy();
}

#[test]
fn a_slow_pcie_link_is_a_warning_unless_it_is_built_so() {
    let slowed = |hosts: u8, slot_speed: u16| {
        let mut subnet = fitted();
        for host in 1..=hosts {
            subnet.change_register(
                subnet.node(&format!("node{host:05}")),
                0,
                |it: &mut PcieInfo| {
                    it.set_speed_active(4);
                    it.set_peer_speed(slot_speed);
                },
            );
        }
        check(subnet, "")
    };
    slowed(1, 0).only("warning pcie").says("node00001/mlx5_0 is Gen3 x16, and could be Gen4 x16");
    assert_eq!(slowed(4, 16).kinds(), ["warning pcie"; 4]);
    slowed(1, 4).assert_healthy();
    slowed(16, 0).only("info pcie").says("16 adapters");
}

#[test]
fn registers_that_are_announced_and_not_given_are_a_warning_and_refused_ones_are_not() {
    let is_module =
        |sent: &Sent| Topic::of::<ModulePage>().subject_of(&sent.packet.mad) == Some((0, 4));
    let with = |fault: Fault| {
        let fabric = Faulty::new(fitted());
        let leaf = fabric.subnet(|it| it.node("leaf001"));
        fabric.rule(move |sent| (sent.node == Some(leaf) && is_module(sent)).then_some(fault));
        check_on(&fabric, "")
    };
    let busy = with(Fault::Refuse(MadStatus::BUSY));
    assert_eq!(busy.only("warning module").says("stays busy").ports(), ["leaf001/5"]);
    assert_eq!(busy.json["summary"]["seen"]["cable_readings"]["read"], 63);
    let refused = with(Fault::Refuse(MadStatus(0x14)));
    refused.assert_healthy();
    assert_eq!(
        refused.json["incomplete"][0]["reason"],
        "the module is unknown at 1 port: leaf001/5"
    );

    let guarded = Faulty::new(fitted());
    guarded.rule(|sent| (sent.packet.mad.class() == Class::MELLANOX).then_some(Fault::Lose));
    let checked = check_on(&guarded, "");
    assert!(advice(checked.only("warning module").says("24 nodes")).contains("VS_Keys"));
}

#[test]
fn what_a_device_refused_or_ignored_is_admitted() {
    let unmapped = Faulty::new(fitted());
    unmapped.rule(|sent| {
        let subject = Topic::of::<PortMapping>().subject_of(&sent.packet.mad);
        subject.map(|_| Fault::Refuse(MadStatus(0x14)))
    });
    let json = check_on(&unmapped, "").json;
    assert_eq!(json["summary"]["seen"]["cable_readings"], json!({"read": 16, "expected": 64}));
    assert!(json["incomplete"].to_string().contains("bit errors are unknown at 48 ports"));

    let deaf = |to: fn(&Sent) -> bool| {
        let fabric = Faulty::new(with_module(UPLINK, |it| it.set_rx_power(DIM)));
        let leaf = fabric.subnet(|it| it.node("leaf001"));
        fabric.rule(move |sent| (sent.node == Some(leaf) && to(sent)).then_some(Fault::Lose));
        check_on(&fabric, "")
    };
    deaf(|sent| sent.is::<VendorCapabilities>()).only("warning module").says("lane 2");
    let unseen =
        deaf(|sent| sent.is::<VendorCapabilities>() || sent.packet.mad.class() == Class::MELLANOX);
    assert!(
        unseen.json["incomplete"]
            .to_string()
            .contains("no answer about registers from 1 device: leaf001")
    );
}

#[test]
fn a_hot_module_that_two_ports_share_is_one_finding() {
    let with_serials = |serials: [&str; 2]| {
        let mut subnet = fitted();
        for (port, serial) in (5..).zip(serials) {
            subnet.change_module(subnet.port(("leaf001", port)), |module| {
                module.set_temperature(83 * 256);
                module.set_serial_number(serial.into());
            });
        }
        check(subnet, "")
    };
    with_serials(["TWIN", "TWIN"]).only("warning module").says("leaf001/6 has the same module");
    assert_eq!(with_serials(["ONE", "OTHER"]).kinds(), ["warning module"; 2]);
}

#[test]
fn ignoring_a_warm_module_hides_no_later_errors() {
    let (warm, ignored) = (
        with_module(UPLINK, |it| it.set_temperature(83 * 256)),
        file("module:0x0c42a10300000100/5"),
    );
    check(warm.clone(), &option("ignore", &ignored)).assert_healthy();
    check(with_rates(warm, 0.0, 1e-12, 200), &option("ignore", &ignored)).only("error ber");
}

#[test]
fn microwatts_are_known_by_their_size_if_the_other_page_is_refused() {
    let fabric = Faulty::new(with_module(UPLINK, |it| it.set_rx_power(DIM)));
    fabric.rule(|sent| {
        let subject = Topic::of::<CoarseModulePage>().subject_of(&sent.packet.mad);
        subject.map(|_| Fault::Refuse(MadStatus::INVALID_VALUE))
    });
    check_on(&fabric, "").only("warning module").says("-13.01 dBm");
}

#[test]
fn a_fabric_without_registers_is_healthy_and_says_what_was_skipped() {
    let checked = check(tree(), "");
    checked.assert_healthy();
    assert!(["module", "ber", "hardware", "pcie"].iter().all(|check| checked.skips(check)));
    assert_eq!(check(tree(), "--only ber").status, 3);
}
