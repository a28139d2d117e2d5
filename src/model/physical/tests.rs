use super::module::{LanePair, PowerUnit};
use super::*;
use crate::model::{NodeId, Snapshot};
use crate::simulator::Builder;
use crate::wire::vendor::GeneralInfo;
use crate::wire::vendor::registers::*;
use crate::wire::{Attribute, Layout, PortNumber};

/// An attribute from the dwords of its register, each with its offset in bytes.
fn register<A: Layout>(dwords: &[(usize, u32)]) -> A {
    at(12, dwords)
}

fn at<L: Layout>(start: usize, dwords: &[(usize, u32)]) -> L {
    let mut bytes = [0; 232];
    for &(offset, dword) in dwords {
        bytes[start + offset..][..4].copy_from_slice(&dword.to_be_bytes());
    }
    L::from_bytes(&bytes)
}

struct Switch(Snapshot);

impl Switch {
    fn new() -> Self {
        Self(Builder::tree(1, 1, 1, 1, 4).build().snapshot().clone())
    }

    fn with<A: Attribute>(mut self, index: u32, register: A) -> Self {
        self.0.answers.set(NodeId(0).port(PortNumber::MANAGEMENT), index, &register);
        self
    }

    fn hardware(&self) -> Hardware {
        self.0.hardware(NodeId(0))
    }
}

// The numbers in the next three tests are those that real switches gave, as published with
// SckyzO/ibswinfo. The serial numbers are invented.

#[test]
fn a_real_quantum_2_gives_its_firmware_heat_fans_and_supplies() {
    let general = [(0, 0xa0_d2f2), (0x1c, 0x3e_4785), (0x44, 0x1f), (0x48, 0x7de), (0x4c, 0x824)];
    let general: GeneralInfo = at(8, &general);
    assert_eq!(general.firmware_version().to_string(), "31.2014.2084");
    assert_eq!(general.uptime_seconds(), 4_081_541);

    let supply = |start: usize, watts: u32| {
        let text =
            [(16, *b"SN01"), (48, *b"MTEF"), (52, *b"-PSF"), (56, *b"-AC-"), (60, *b"K\0\0\0")];
        let text = text.map(|(offset, text)| (offset, u32::from_be_bytes(text)));
        let all = [(0, 0x5000_0010), (4, 2), (8, watts), (12, 1)].into_iter().chain(text);
        all.map(move |(offset, dword)| (start + offset, dword))
    };
    let supplies = Vec::from_iter(supply(0, 0x8000_0124).chain(supply(80, 0x8000_012c)));
    let heat = [(4, 0x1c8), (8, 0x1d0), (0xc, 0x348), (0x10, 0x2f8), (0x18, 0x6173_6963)];
    let hardware = Switch::new()
        .with(0, register::<PowerSupplies>(&supplies))
        .with(0, register::<TemperatureSensor>(&heat))
        .with(0, register::<FanMap>(&[(0, 0x44), (4, 0x1f << 26 | 0x3fe << 16 | 1)]))
        .hardware();

    let chip = hardware.chip().unwrap();
    let heat = Gauge { value: Celsius(57.0), low: None, high: Some(Celsius(105.0)) };
    assert_eq!((chip.temperature_celsius, chip.peak_celsius), (heat, Some(Celsius(58.0))));
    assert_eq!(chip.name.as_deref(), Some("asic"));
    let fans = hardware.fans.unwrap();
    assert_eq!(Vec::from_iter(fans.iter().map(|it| it.fan)), Vec::from_iter(1..=14));
    let sound = |supply, watts| Supply {
        supply,
        is_present: true,
        has_power: true,
        is_fan_ok: Some(true),
        watts: Some(watts),
        part_number: Some("MTEF-PSF-AC-K".into()),
        serial_number: Some("SN01".into()),
    };
    assert_eq!(hardware.supplies, Some(vec![sound(0, 292), sound(1, 300)]));
}

#[test]
fn a_real_supply_is_present_whatever_its_second_digit() {
    let supplies = register::<PowerSupplies>(&[(0, 0x5100_0010), (4, 2), (8, 0x8000_00ec)]);
    let supply = &Switch::new().with(0, supplies).hardware().supplies.unwrap()[0];
    assert_eq!((supply.is_present, supply.has_power, supply.watts), (true, true, Some(236)));
}

#[test]
fn a_real_switch_in_a_chassis_has_no_fans_or_supplies_of_its_own() {
    let switch = Switch::new().with(0, PowerSupplies::default()).with(0, FanMap::default());
    assert_eq!((switch.hardware().fans, switch.hardware().supplies), (Some(vec![]), Some(vec![])));
    assert_eq!(Switch::new().hardware(), Hardware::default());
}

#[test]
fn text_loses_its_padding_and_whatever_steers_a_terminal() {
    assert_eq!(device_text(b"\0\0A1").as_deref(), Some("A1"));
    assert_eq!(device_text(b"Maker   \0junk").as_deref(), Some("Maker"));
    assert_eq!(device_text(b"a\x1b[2J\nb\xc3").as_deref(), Some("a [2J b\u{fffd}"));
    for empty in [&b"\0\0"[..], b"   ", b"\xff\xff", b""] {
        assert_eq!(device_text(empty), None);
    }
}

fn module(unit: PowerUnit, dwords: &[(usize, u32)]) -> Module {
    let pair = LanePair { receive: 1, transmit: 0 };
    Module::new(&at(0, dwords), Some(unit), &[pair]).unwrap()
}

#[test]
fn a_length_has_a_scale_only_in_cmis() {
    let length = |dword| module(PowerUnit::Microwatts, &[(4, dword)]).length_meters;
    let lengths = [0x100f_0800, 0x1043_0800, 0x1085_0600, 0x10c2_0700, 0x1064_0000, 0x2000_0800];
    assert_eq!(
        lengths.map(length),
        [1.5, 3.0, 50.0, 200.0, 100.0].map(Some).into_iter().chain([None]).collect::<Vec<_>>()[..]
    );
}

#[test]
fn readings_have_signs_and_scales() {
    let common = [(4, 0x2000_0000), (0x4c, 0xfb80_80e8), (0x70, 3500 << 16), (0x98, 1 << 10)];
    let fine =
        module(PowerUnit::Microwatts, &[&common[..], &[(0x50, 100), (0x8c, 2000 << 16)]].concat());
    assert_eq!(fine.temperature_celsius.unwrap().value, Celsius(-4.5));
    assert_eq!(fine.voltage_volts, Some(Gauge { value: Volts(3.3), low: None, high: None }));
    let lane = &fine.lanes[0];
    assert_eq!(lane.tx_bias_milliamps.unwrap().value, Milliamps(14.0));
    assert_eq!(lane.rx_power_dbm.unwrap().value, Dbm(-10.0));
    assert_eq!(lane.tx_power_dbm.unwrap().value, Dbm::NO_LIGHT);

    let coarse =
        module(PowerUnit::WholeDbm, &[(4, 0x2000_0000), (0x50, 0xfff3), (0x88, 0x0004_fff6)]);
    let received = Gauge { value: Dbm(-13.0), low: Some(Dbm(-10.0)), high: Some(Dbm(4.0)) };
    assert_eq!(
        (coarse.lanes[0].rx_power_dbm, coarse.lanes[0].tx_power_dbm),
        (Some(received), None)
    );
}

#[test]
fn a_rate_of_no_errors_is_zero_and_an_empty_one_is_unknown() {
    let page = |dwords: &[(usize, u32)]| BitErrors::new(&at(20, dwords), 4, false);
    let errors = page(&[(0x60, 0x0803), (0x64, 0xff0f)]).unwrap();
    assert_eq!(
        [errors.raw_ber, errors.effective_ber, errors.symbol_ber],
        [Some(Ber(3e-8)), Some(Ber::ZERO), None]
    );
    assert_eq!(page(&[(4, 1000)]), None);
    assert_eq!([3e-8, 1.5e-12, 0.0].map(|it| Ber(it).to_string()), ["3e-8", "1.5e-12", "0"]);
}

#[test]
fn an_edr_chip_has_effective_errors_in_place_of_symbol_errors() {
    let errors =
        BitErrors::new(&at(20, &[(0x14, 7), (0x64, 0x0c01), (0x68, 0x0101)]), 4, true).unwrap();
    assert_eq!((errors.effective_errors, errors.symbol_errors), (7, None));
    assert_eq!(errors.final_ber(), Some(Ber(1e-12)));
}

#[test]
fn an_interval_has_its_own_rates_unless_the_counters_were_cleared() {
    let reading = |ms, bits, raw, symbol| {
        let dwords = [(4, ms), (0xc, bits), (0x14, symbol), (0x24, raw), (0x60, 0x0801)];
        BitErrors::new(&at(20, &dwords), 2, false).unwrap()
    };
    let (earlier, later) = (reading(5000, 1000, 10, 1), reading(7500, 3000, 30, 3));
    let recent = later.since(&earlier);
    assert_eq!((recent.seconds, recent.raw_errors_by_lane), (2.5, vec![20, 0]));
    assert_eq!((recent.raw_ber, recent.symbol_ber), (Some(Ber(0.01)), Some(Ber(0.001))));
    assert_eq!(earlier.since(&later), earlier);
    assert_eq!(later.since(&later).raw_ber, None);
}
